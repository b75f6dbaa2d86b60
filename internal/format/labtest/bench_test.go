package labtest

import (
	"encoding/binary"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/format"
)

// samples returns, for each format, the files of a recording or an image of a usual size.
func samples(b *testing.B) map[string][]format.File {
	var names []string
	for j := range 64 {
		names = append(names, strconv.Itoa(j))
	}
	table, _ := noise(100_000, 500, names...)
	const volumes = 50
	all := map[string][]format.File{"nii": {
		file("a.hdr", nifti1(binary.LittleEndian, "ni1", 64, 64, 36, volumes)),
		file("a.img", strings.Repeat("\x01\x02\x03\x04", 64*64*36*volumes/2)),
	}}
	for name := range precision {
		all[name] = write(b, name, table)
	}
	return all
}

// BenchmarkFormats times the formats alone. bench/ times them through the daemon, against peers.
func BenchmarkFormats(b *testing.B) {
	for name, files := range samples(b) {
		table := read(b, files...)
		perValue := func(b *testing.B, table *dataset.Table) {
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*table.Samples*len(table.Channels)), "ns/value")
		}
		b.Run("read/"+name, func(b *testing.B) {
			for b.Loop() {
				_, err := format.Import(b.Context(), slices.Clone(files), format.Options{}, io.Discard, io.Discard)
				check(b, err)
			}
			perValue(b, table)
		})
		b.Run("write/"+name, func(b *testing.B) {
			f, _ := format.Lookup(name)
			for b.Loop() {
				check(b, f.Write(b.Context(), io.Discard, "data", table))
			}
			perValue(b, table)
		})
	}
}
