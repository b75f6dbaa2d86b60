package format

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/format/delimited"
)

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
