// Package realdata finds the public recordings that some tests use. They cannot be
// redistributed, so they live outside the repository, in the folder that
// ICAD_TEST_DATA names. The package imports nothing of icad's, so any test can use it.
package realdata

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns where the file with a slash-separated name is, or skips the test when
// ICAD_TEST_DATA is unset. A folder that lacks the file fails the test.
func Path(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("ICAD_TEST_DATA")
	if root == "" {
		t.Skipf("needs the public data file %s: set ICAD_TEST_DATA to the folder that holds it", name)
	}
	path := filepath.Join(root, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("ICAD_TEST_DATA: %v", err)
	}
	return path
}

// Read returns the contents of the file that Path finds.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
