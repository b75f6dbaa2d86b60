package format

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// These time the formats alone, for profiling. bench/ times them through the daemon, against peers.

func benchmarkText(rows, cols int, form byte, digits int) string {
	rng := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for i := range rows * cols {
		text = append(strconv.AppendFloat(text, 20*rng.NormFloat64(), form, digits, 64), ",\n"[(i%cols+1)/cols])
	}
	return string(text)
}

func BenchmarkImport(b *testing.B) {
	singles := func(n int) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = rand.Float32()
		}
		return values
	}
	for _, c := range []struct {
		name, rows string
		content    func() string
	}{
		{"fixed", "", func() string { return benchmarkText(50_000, 64, 'f', 4) }},
		{"full", "", func() string { return benchmarkText(50_000, 64, 'e', 18) }},
		{"whole", "", func() string { return benchmarkText(50_000, 64, 'f', 0) }},
		{"wide", "", func() string { return benchmarkText(100, 20_000, 'f', 3) }},
		{"small", "", func() string { return benchmarkText(200, 6, 'g', -1) }},
		{"timed", "", func() string {
			return lines("time,a,b,c,d", 30_000, func(i int) string { return fmt.Sprintf("%.3f,%d.5,12.25,-3.125,%d", float64(i)/256, i%91, i%7) })
		}},
		{"json", "", func() string {
			return "[[" + replace(strings.TrimSpace(benchmarkText(50_000, 32, 'g', -1)), "\n", "], [", ",", ", ") + "]]"
		}},
		{"mtx", "", func() string {
			return lines("%%MatrixMarket matrix coordinate integer general\n20000 5000 3000000", 3e6, func(i int) string {
				return fmt.Sprint(1+i%600*33+rand.IntN(33), 1+i/600, 1+rand.IntN(9))
			})
		}},
		{"npy", "", func() string { return npy("<f4", "300000, 64", singles(64*300_000)) }},
		{"transposed", "channels", func() string { return npy("<f4", "64, 300000", singles(64*300_000)) }},
		{"wav", "", func() string { return wav(wavPCM, 4, 16, singles(6e6)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			path, content := filepath.Join(b.TempDir(), "input"), c.content()
			must(b, os.WriteFile(path, []byte(content), 0o600))
			file, err := os.Open(path)
			must(b, err)
			defer file.Close()
			files, opts := []File{{SectionReader: io.NewSectionReader(file, 0, int64(len(content)))}}, Options{Rows: c.rows, Scratch: b.TempDir()}
			b.SetBytes(int64(len(content)))
			defer parallel.Enter()()
			for b.Loop() {
				_, err := Import(b.Context(), files, opts, io.Discard, io.Discard)
				must(b, err)
			}
		})
	}
}

// samples returns, for each format, the files of a recording or an image of a usual size.
func recordings(b *testing.B) map[string][]File {
	var names []string
	for j := range 64 {
		names = append(names, strconv.Itoa(j))
	}
	table, _ := noise(100_000, 500, names...)
	const volumes = 50
	all := map[string][]File{"nii": {
		named("a.hdr", nifti1(binary.LittleEndian, "ni1", 64, 64, 36, volumes)),
		named("a.img", strings.Repeat("\x01\x02\x03\x04", 64*64*36*volumes/2)),
	}}
	for name := range precision {
		all[name] = write(b, name, table)
	}
	return all
}

// BenchmarkFormats times the formats alone. bench/ times them through the daemon, against peers.
func BenchmarkFormats(b *testing.B) {
	for name, files := range recordings(b) {
		table := read(b, files...)
		perValue := func(b *testing.B, table *dataset.Table) {
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*table.Samples*len(table.Channels)), "ns/value")
		}
		b.Run("read/"+name, func(b *testing.B) {
			for b.Loop() {
				_, err := Import(b.Context(), slices.Clone(files), Options{}, io.Discard, io.Discard)
				must(b, err)
			}
			perValue(b, table)
		})
		b.Run("write/"+name, func(b *testing.B) {
			f, _ := Lookup(name)
			for b.Loop() {
				must(b, f.Write(b.Context(), io.Discard, "data", table))
			}
			perValue(b, table)
		})
	}
}
