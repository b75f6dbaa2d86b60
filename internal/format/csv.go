package format

import (
	"context"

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

// isText allows the odd control character, which the reader then reports in its place.
func isText(head []byte) bool {
	text, controls := withoutBOM(head), 0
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
