package format

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/format/edf"
)

var (
	edfFormat = edfVariant("edf", edf.EDF)
	bdfFormat = edfVariant("bdf", edf.BDF)
)

func edfVariant(name string, variant edf.Variant) *Format {
	return &Format{
		Name:       name,
		MediaTypes: []string{"application/x-" + name},
		Extensions: []string{"." + name},
		Recognize:  variant.Recognize,
		Read: func(ctx context.Context, main File, _ []File, opts Options) (*dataset.Table, error) {
			table, err := variant.Read(ctx, main.SectionReader)
			if err != nil {
				return nil, err
			}
			for j := range table.Channels {
				c := &table.Channels[j]
				// EDF holds any signal, but BDF comes from EEG amplifiers.
				if c.Type = cmp.Or(c.Type, typeFromLabel(c.Name)); c.Type == "" && variant == edf.BDF && c.Unit != "" {
					c.Type = typeByUnit(c.Unit)
				}
			}
			// Bringing slow channels up to the fastest rate is a kind of unpacking.
			return table, opts.charge(max(0, int64(table.Samples)*int64(2*len(table.Channels))-main.Size()))
		},
		Write: func(ctx context.Context, w io.Writer, _ string, table *dataset.Table) error {
			if err := requireTimeSeries(strings.ToUpper(name), &table.Meta); err != nil {
				return err
			}
			return variant.Write(ctx, w, table)
		},
	}
}
