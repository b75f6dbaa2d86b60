// Package delimited reads tables of numbers from text, as people and programs save them.
//
// It judges the layout from a sample of the first rows: the separator (sniff.go), the decimal
// mark (mark.go), the header (header.go, names.go), and what each column is (columns.go,
// devices.go). It then parses the rows in chunks on all cores (parse.go) and spools
// them in order (collect.go). Every row must fit the layout, or the file is refused.
package delimited

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
)

// Spool is scratch space that is written once and then read.
type Spool interface {
	io.Writer
	Section() *io.SectionReader
}

// Options adjust Read. Only NewSpool is required.
type Options struct {
	NewSpool func() Spool
	// IndexColumn is the upload option: "none", or columns to set aside.
	IndexColumn string
	// Transposed says that rows will become channels, so columns have no rounding or time of their own.
	Transposed bool
	// MaxColumns, unless 0, bounds the table's width.
	MaxColumns int

	// The rest are for formats that fix their layout.

	// Separator, unless 0, is not guessed.
	Separator byte
	// HeaderLine and DataLine, unless 0, are the lines of the names and of the first row.
	HeaderLine, DataLine int
	// LabelColumns counts the leading columns that are no channels. The first names the rows.
	LabelColumns int
	// Ragged allows a row to end at its last filled cell.
	Ragged bool
}

// lessons are what a failed pass learned from rows beyond the sample.
type lessons struct {
	// text marks the columns that hold text after all, and filled those that are not empty.
	text, filled map[int]bool
	decimalComma bool
	// firstText is the error that made each text column one.
	firstText map[int]error
	retries   int
}

var errRetry = errors.New("read the file again")

// maxRetries keeps the time in step with the file's size.
const maxRetries = 4

// Read parses a text file. The table's values are valid as long as the spools are.
func Read(ctx context.Context, file *io.SectionReader, opts Options) (*dataset.Table, error) {
	text, err := readSample(file)
	if err != nil {
		return nil, err
	}
	learned := &lessons{text: map[int]bool{}, filled: map[int]bool{}, firstText: map[int]error{}}
	for ; ; learned.retries++ {
		l, err := findLayout(text, &opts, learned)
		if err != nil {
			return nil, err
		}
		c := newCollector(l, &opts, learned)
		if err = parseAll(ctx, file, c); err == nil {
			return c.table()
		}
		if !errors.Is(err, errRetry) {
			return nil, err
		}
	}
}

// readSample returns the start of the text: enough lines to judge by, even if they are long.
func readSample(file *io.SectionReader) (text []byte, err error) {
	chunks := NewChunks(Decode(file))
	for lines := 0; lines < 4 && len(text) < maxLine || lines < minSampleRecords && len(text) < 2<<20; {
		chunk, err := chunks.Next(nil)
		if err != nil || len(chunk) == 0 {
			return text, err
		}
		text, lines = append(text, chunk...), lines+countLines(chunk)
	}
	return text, nil
}

func findLayout(text []byte, opts *Options, learned *lessons) (*layout, error) {
	d := dialect{separator: opts.Separator}
	if err := checkWidth(text, opts.MaxColumns); err != nil {
		return nil, err
	}
	if d.separator == 0 {
		d.separator = findSeparator(text)
	}
	records := d.sample(text, maxSampleRecords+opts.DataLine)
	if err := d.findMark(records); err != nil {
		return nil, err
	}
	if learned.decimalComma {
		d.mark, d.markSeen = ',', true
	}
	d.classify(records)
	find := findTable
	if opts.HeaderLine > 0 {
		find = opts.fixedTable
	}
	t, err := find(d, records)
	if err != nil {
		return nil, err
	}
	return newLayout(t, opts, learned)
}

// checkWidth refuses a line of too many cells before they are split.
func checkWidth(text []byte, most int) error {
	for line := range bytes.Lines(text) {
		if most == 0 || len(line) <= most {
			continue
		}
		cells := 0
		for i, c := range line {
			if c == '\r' {
				cells = 0
			} else if c == ',' || c == ';' || c == '\t' || c == '|' || c == ' ' && i > 0 && line[i-1] > ' ' && line[i-1] != ',' {
				cells++
			}
			if cells > most {
				return fault.Newf(fault.TooLarge, "a line has more than the limit of %d cells; save one sample on each line, or use a binary format", most)
			}
		}
	}
	return nil
}

// fixedTable is findTable for a format that says where its header is.
func (o *Options) fixedTable(d dialect, records []record) (*top, error) {
	t := &top{dialect: d}
	for _, r := range records {
		if r.line == o.HeaderLine {
			t.names, t.width = texts(r.cells), len(r.cells)
		} else if r.line >= o.DataLine {
			t.rows = append(t.rows, r)
		}
	}
	if t.names == nil || t.rows == nil {
		return nil, fault.Invalidf("", "the file needs column names on line %d and rows from line %d on; it may be cut short", o.HeaderLine, o.DataLine)
	}
	t.offset, t.line = t.rows[0].offset, t.rows[0].line
	return t, nil
}

func parseAll(ctx context.Context, file *io.SectionReader, c *collector) error {
	r := Decode(file)
	if _, err := io.CopyN(io.Discard, r, int64(c.offset)); err != nil {
		return err
	}
	chunks := &Chunks{r: r, separator: c.separator}
	var lent []*buffers
	var mu sync.Mutex
	defer func() {
		for _, b := range lent {
			spareBuffers.Put(b)
		}
	}()
	return Pipeline(ctx, chunks, func(p *part, text []byte) {
		if p.buffers == nil {
			p.buffers, _ = spareBuffers.Get().(*buffers)
			mu.Lock()
			lent = append(lent, p.buffers)
			mu.Unlock()
		}
		p.layout, p.text = c.layout, text
		p.parse()
	}, c.collect)
}
