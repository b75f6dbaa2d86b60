package labtest

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"runtime"
	"testing"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/format/matfile"
)

// survive checks what must hold for any bytes: a refusal is the user's to read, memory
// follows the input and not its claims, and what is read can be stored and written again.
func survive(t *testing.T, name string, files ...format.File) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	table, err := tryImport(t, format.Options{Format: name, MaxBytes: 1 << 20}, files...)
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; err != nil && spent > 64<<20 {
		t.Errorf("allocated %d MiB to refuse it", spent>>20)
	}
	if err == nil {
		_, err = json.Marshal(table.Meta)
		check(t, err)
		f, _ := format.Lookup(table.Format)
		err = f.Write(t.Context(), io.Discard, "data", table)
	}
	if code := fault.CodeOf(err); err != nil && code != fault.Invalid && code != fault.TooLarge {
		t.Errorf("error = %v, which is not one for users", err)
	}
}

func fuzzOneFile(f *testing.F, name string, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content []byte) { survive(t, name, file("", content)) })
}

func FuzzEDF(f *testing.F) {
	fuzzOneFile(f, "edf", []byte(mixedEDF(-1)), []byte(discontinuousEDF("+10.75")))
}

func FuzzBDF(f *testing.F) { fuzzOneFile(f, "bdf", []byte(statusBDF())) }

func FuzzMAT(f *testing.F) {
	fuzzOneFile(f, "mat", labelledMAT(), nestedMAT(), compress(nestedMAT()), []byte(sparse4(3, 2)),
		contents(f, write(f, "mat", read(f, file("", sparse4(3, 2))))[0]))
}

func FuzzNIfTI(f *testing.F) {
	fuzzOneFile(f, "nii", []byte(singleNIfTI(binary.LittleEndian, 3, 2, 1, 2)), []byte(singleNIfTI(binary.BigEndian, 3, 4)))
}

func FuzzEEGLAB(f *testing.F) {
	f.Add(flatSet(counting(2, 2, 3), 2, 3), []byte{})
	f.Add(flatSet(matfile.Text("a.fdt"), 4, 1), make([]byte, 32))
	f.Fuzz(func(t *testing.T, set, fdt []byte) {
		files := []format.File{file("a.set", set), file("a.fdt", fdt)}
		survive(t, "eeglab", files[:1+min(1, len(fdt))]...)
	})
}

func FuzzBrainVision(f *testing.F) {
	f.Add(vhdr(binaryCommon, ""), vmrk, make([]byte, 1200))
	f.Add(vhdr("DataOrientation=VECTORIZED", "[ASCII Infos]\nSkipColumns=1"), vmrk, []byte("a 1.5 2\nb 3 4e1\n"))
	f.Fuzz(func(t *testing.T, header, markers string, data []byte) {
		survive(t, "brainvision", file("rest.vhdr", header), file("rest.vmrk", markers), file("rest.eeg", data))
	})
}

func TestEveryTruncationIsRefused(t *testing.T) {
	small, _ := noise(4, 2, "a", "b")
	for i, c := range []struct {
		format  string
		content []byte
	}{
		{"edf", []byte(discontinuousEDF("+10.75"))},
		{"bdf", []byte(statusBDF())},
		{"nii", []byte(singleNIfTI(binary.BigEndian, 3, 2, 1, 2))},
		{"mat", nestedMAT()},
		{"mat", compress(nestedMAT())},
		{"mat", []byte(sparse4(3, 2))},
		{"eeglab", contents(t, write(t, "set", small)[0])},
	} {
		for size := range c.content {
			if _, err := tryImport(t, format.Options{Format: c.format}, file("", c.content[:size])); fault.CodeOf(err) != fault.Invalid {
				t.Fatalf("file %d (%s), cut to %d of %d bytes: error = %v", i, c.format, size, len(c.content), err)
			}
		}
	}
}
