package format

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
)

// writeJSON writes {"shape", "columns", "row_names", "sample_rate", "data"}, and then end.
func writeJSON(ctx context.Context, w io.Writer, table *dataset.Table, end string) error {
	rows, cols := table.Values.Dims()
	head, err := json.Marshal(struct {
		Shape      [2]int   `json:"shape"`
		Columns    []string `json:"columns"`
		RowNames   []string `json:"row_names,omitempty"`
		SampleRate float64  `json:"sample_rate,omitempty"`
	}{[2]int{rows, cols}, columnNames(table), table.RowNames, table.SampleRate})
	if err != nil {
		return err
	}
	if _, err := w.Write(append(bytes.TrimSuffix(head, []byte("}")), `,"data":[`...)); err != nil {
		return err
	}
	err = writeRows(ctx, w, table.Values, func(dst []byte, values []float64, start int) []byte {
		for row := range slices.Chunk(values, cols) {
			if start++; start > 1 {
				dst = append(dst, ',')
			}
			dst = append(appendNumbers(append(dst, '['), row, ',', "null"), ']')
		}
		return dst
	})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, "]}"+end)
	return err
}

// writeJSONBundle writes an object with a matrix under each table's name, and the channels' names.
func writeJSONBundle(ctx context.Context, w io.Writer, tables []NamedTable) error {
	names, err := json.Marshal(bundleChannelNames(tables))
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, `{"channel_names":%s`, names); err != nil {
		return err
	}
	for _, t := range tables {
		key, err := json.Marshal(t.Name)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, ",%s:", key); err != nil {
			return err
		}
		if err := writeJSON(ctx, w, t.Table, ""); err != nil {
			return err
		}
	}
	_, err = io.WriteString(w, "}\n")
	return err
}
