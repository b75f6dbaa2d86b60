package format

import (
	"context"
	"regexp"
	"strconv"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/delimited"
)

var gctFormat = &Format{
	Name:       "gct",
	MediaTypes: []string{"text/x-gct"},
	Extensions: []string{".gct"},
	Recognize:  func(head []byte) bool { return gctHeader.Match(withoutBOM(head)) },
	Takes:      RowsOption,
	Read:       readGCT,
}

// A GCT file is a table of tabs under two lines: the version, and the counts of rows and of
// columns. Version 1.3 adds the counts of the columns that describe rows, and of the rows that describe columns.
var gctHeader = regexp.MustCompile(`^#1\.[23][\t ]*(?:\r\n|\r|\n)(\d{1,10})[\t ]+(\d{1,10})(?:[\t ]+(\d{1,4})[\t ]+(\d{1,4}))?[\t ]*[\r\n]`)

func readGCT(ctx context.Context, main File, _ []File, opts Options) (*dataset.Table, error) {
	head, err := main.head()
	if err != nil {
		return nil, err
	}
	match := gctHeader.FindSubmatch(withoutBOM(head))
	if match == nil {
		return nil, fault.Invalidf("", "a GCT file begins with the line #1.2 or #1.3, and then a line with its numbers of rows and columns")
	}
	counts := [4]int{2: 1} // Version 1.2 has the one column Description.
	for i, text := range match[1:] {
		if n, err := strconv.Atoi(string(text)); err == nil {
			counts[i] = n
		}
	}
	settings := opts.delimited()
	settings.Separator, settings.HeaderLine, settings.DataLine, settings.LabelColumns = '\t', 3, 4+counts[3], 1+counts[2]
	table, err := delimited.Read(ctx, main.SectionReader, settings)
	if err != nil {
		return nil, err
	}
	if rows, cols := table.Values.Dims(); rows != counts[0] || cols != counts[1] {
		return nil, fault.Invalidf("", "line 2 promises %d rows and %d columns of numbers, but the file holds %d and %d; it is cut short, or was edited and line 2 needs correcting",
			counts[0], counts[1], rows, cols)
	}
	table.LayoutAssumed = false
	return table, nil
}
