package format

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"

	"github.com/icad-project/icad/internal/dataset"
)

// npzWriter keeps its first error, so that a list of members reads as one.
type npzWriter struct {
	archive *zip.Writer
	err     error
}

func (z *npzWriter) add(name string, write func(io.Writer) error) {
	if z.err != nil {
		return
	}
	// Measurements hardly compress, and a fixed date gives the same bytes every time.
	member, err := z.archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
	if z.err = err; err == nil {
		z.err = write(member)
	}
}

// addTexts stores names as fixed-width UTF-32, which loads without pickle.
func (z *npzWriter) addTexts(name string, texts []string) {
	z.add(name, func(w io.Writer) error {
		width := 1
		for _, text := range texts {
			width = max(width, utf8.RuneCountInString(text))
		}
		out, padded := bufio.NewWriter(w), make([]rune, width)
		_, _ = out.Write(appendNPYHeader(nil, fmt.Sprintf("<U%d", width), fmt.Sprintf("%d,", len(texts)))) // Flush reports any error.
		for _, text := range texts {
			clear(padded[copy(padded, []rune(text)):])
			_, _ = out.Write(dataset.AsBytes(padded))
		}
		return out.Flush()
	})
}

func (z *npzWriter) close() error {
	if z.err != nil {
		return z.err
	}
	return z.archive.Close()
}

func writeNPZ(ctx context.Context, w io.Writer, name string, table *dataset.Table) error {
	z := &npzWriter{archive: zip.NewWriter(w)}
	z.add(name, func(w io.Writer) error { return writeNPY(ctx, w, table.Values) })
	for _, list := range listsBeside(table) {
		z.addTexts(list.name, list.texts)
	}
	if table.SampleRate > 0 {
		z.add("sample_rate", func(w io.Writer) error {
			_, err := w.Write(append(appendNPYHeader(nil, "<f8", ""), dataset.AsBytes([]float64{table.SampleRate})...))
			return err
		})
	}
	return z.close()
}

func writeNPZBundle(ctx context.Context, w io.Writer, tables []NamedTable) error {
	z := &npzWriter{archive: zip.NewWriter(w)}
	for _, t := range tables {
		z.add(t.Name, func(w io.Writer) error { return writeNPY(ctx, w, t.Values) })
	}
	for _, list := range listsOfBundle(tables) {
		z.addTexts(list.name, list.texts)
	}
	return z.close()
}
