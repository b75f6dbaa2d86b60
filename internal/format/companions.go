package format

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/fault"
)

// RecordingFiles lists the files to upload for a path on this machine: the file itself,
// and then those beside it that its header names. A folder stands for the 10x matrix in it.
// What is wrong with the files, or missing from them, is left for Import to report.
func RecordingFiles(ctx context.Context, path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		if path, err = matrixInFolder(path); err != nil {
			return nil, err
		}
	} else if !info.Mode().IsRegular() {
		return []string{path}, nil // A pipe can be read only once.
	}
	names, err := companionNames(ctx, path)
	if err != nil && fault.CodeOf(err) == "" {
		return nil, err
	}
	paths := []string{path}
	if len(names) == 0 {
		return paths, nil
	}
	// Only the header's own folder is searched, so a header cannot have other files sent away.
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		for _, match := range []func(string) bool{
			func(s string) bool { return s == baseName(name) },
			func(s string) bool { return strings.EqualFold(strings.TrimSuffix(s, ".gz"), baseName(name)) },
		} {
			if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() && match(e.Name()) }); i >= 0 {
				if found := filepath.Join(filepath.Dir(path), entries[i].Name()); found != filepath.Clean(path) && !slices.Contains(paths, found) {
					paths = append(paths, found)
				}
				break
			}
		}
	}
	return paths, nil
}

func matrixInFolder(folder string) (string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(strings.TrimSuffix(e.Name(), ".gz"), ".mtx") })
	if len(entries) != 1 {
		return "", fault.Invalidf("", "%s is a folder with %d .mtx files, where a 10x folder has one; name the files instead", folder, len(entries))
	}
	return filepath.Join(folder, entries[0].Name()), nil
}

func companionNames(ctx context.Context, path string) ([]string, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	opts, release := Options{}.withWorkspace()
	defer release()
	file := File{Name: filepath.Base(path), SectionReader: io.NewSectionReader(opened, 0, info.Size())}
	if file, err = gunzipStart(file); err != nil {
		return nil, err
	}
	format, err := recognize(file)
	if err != nil || format.Companions == nil {
		return nil, err
	}
	return format.Companions(ctx, file, opts)
}
