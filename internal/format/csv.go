package format

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/format/delimited"
)

var (
	// csvFormat reads delimited text of every kind, whatever its separator.
	csvFormat = &Format{
		Name:       "csv",
		MediaTypes: []string{"text/csv"},
		Extensions: []string{".csv", ".txt", ".text", ".dat", ".asc"},
		Recognize:  isText,
		Takes:      RowsOption | IndexColumnOption,
		Read:       readDelimited(0),
		Write:      writeDelimited(','),
	}
	tsvFormat = &Format{
		Name:       "tsv",
		MediaTypes: []string{"text/tab-separated-values"},
		Extensions: []string{".tsv", ".tab"},
		Takes:      RowsOption | IndexColumnOption,
		Read:       readDelimited('\t'),
		Write:      writeDelimited('\t'),
	}
)

// decodeHead returns the start of a file as UTF-8.
func decodeHead(head []byte) []byte {
	text, _ := io.ReadAll(delimited.Decode(io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head))))) // Memory cannot fail.
	return text
}

// isText allows the odd control character, which the reader then reports in its place.
func isText(head []byte) bool {
	text, controls := decodeHead(head), 0
	for _, c := range text {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' {
			controls++
		}
	}
	return controls <= 1+len(text)/100
}

func (o Options) delimited() delimited.Options {
	return delimited.Options{
		NewSpool:    func() delimited.Spool { return o.newSpool() },
		IndexColumn: o.IndexColumn,
		Transposed:  o.Rows == "channels",
		MaxColumns:  MaxChannels,
	}
}

func readDelimited(separator byte) func(context.Context, File, []File, Options) (*dataset.Table, error) {
	return func(ctx context.Context, main File, _ []File, opts Options) (*dataset.Table, error) {
		settings := opts.delimited()
		settings.Separator = separator
		return delimited.Read(ctx, main.SectionReader, settings)
	}
}

func writeDelimited(separator byte) func(context.Context, io.Writer, string, *dataset.Table) error {
	return func(ctx context.Context, w io.Writer, _ string, table *dataset.Table) error {
		labels, err := openLabels(table)
		if err != nil {
			return err
		}
		defer labels.close()
		var line []byte
		for _, name := range slices.Concat(labels.names, columnNames(table)) {
			line = append(delimited.AppendText(line, name, separator), separator)
		}
		if _, err := w.Write(append(bytes.TrimSuffix(line, []byte{separator}), '\n')); err != nil {
			return err
		}
		_, cols := table.Values.Dims()
		return encodeRows(ctx, table.Values, func(dst []byte, values []float64, _ int) []byte {
			for row := range slices.Chunk(values, cols) {
				// Missing is NaN, because a row of empty cells would be taken for no row.
				dst = append(appendNumbers(dst, row, separator, "NaN"), '\n')
			}
			return dst
		}, func(rows []byte) (err error) {
			if len(labels.names) > 0 {
				if line, err = labels.prefix(line[:0], rows, separator); err != nil {
					return err
				}
				rows = line
			}
			_, err = w.Write(rows)
			return err
		})
	}
}

// labels are the columns that come before the values: the ignored ones, or else the row names.
type labels struct {
	names []string
	next  func() ([]string, error)
	close func()
}

func openLabels(table *dataset.Table) (labels, error) {
	rows, _ := table.Values.Dims()
	switch {
	case table.OpenIgnored != nil && len(table.IgnoredColumns) > 0:
		cells, err := table.OpenIgnored()
		if err != nil {
			return labels{}, err
		}
		r := csv.NewReader(cells)
		r.ReuseRecord, r.FieldsPerRecord = true, len(table.IgnoredColumns)
		return labels{names: table.IgnoredColumns, next: r.Read, close: func() { _ = cells.Close() }}, nil
	case len(table.RowNames) == rows:
		row := 0
		return labels{names: []string{"name"}, close: func() {}, next: func() ([]string, error) {
			row++
			return table.RowNames[row-1 : row], nil
		}}, nil
	}
	return labels{close: func() {}}, nil
}

// prefix appends rows to dst, each after its labels.
func (l labels) prefix(dst, rows []byte, separator byte) ([]byte, error) {
	for row := range bytes.Lines(rows) {
		cells, err := l.next()
		if err != nil {
			return nil, fmt.Errorf("read the ignored columns: %w", err)
		}
		for _, cell := range cells {
			dst = append(delimited.AppendText(dst, strings.ToValidUTF8(cell, "\uFFFD"), separator), separator)
		}
		dst = append(dst, row...)
	}
	return dst, nil
}

// appendNumbers appends values in the fewest digits that read back exactly.
func appendNumbers(dst []byte, values []float64, separator byte, missing string) []byte {
	for j, v := range values {
		if j > 0 {
			dst = append(dst, separator)
		}
		switch whole := int64(v); {
		case math.IsNaN(v) || math.IsInf(v, 0):
			dst = append(dst, missing...)
		case math.Abs(v) < 1e15 && float64(whole) == v && (whole != 0 || !math.Signbit(v)):
			dst = strconv.AppendInt(dst, whole, 10)
		default:
			dst = strconv.AppendFloat(dst, v, 'g', -1, 64)
		}
	}
	return dst
}

// columnNames names every column of a table, even one that was made with no channels.
func columnNames(table *dataset.Table) []string {
	_, cols := table.Values.Dims()
	names := append(table.ChannelNames(), make([]string, max(0, cols-len(table.Channels)))...)
	for j, name := range names {
		if name == "" {
			names[j] = defaultName(j)
		}
	}
	return names
}
