package delimited

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
	"github.com/icad-project/icad/internal/format/decimal"
)

const (
	// Row names and events are held in memory, so there is a limit to them. The
	// columns that they come from are kept whole, among the ignored ones.
	maxRowNames = 1 << 21
	maxEvents   = 100_000

	// A row of bare separators is how a spreadsheet saves an empty row, and how pandas
	// saves a missing sample. People leave one or two; longer runs are missing samples.
	maxSpacerRows = 2
)

// collector joins the parts in order.
type collector struct {
	*layout
	opts    *Options
	learned *lessons

	values, aside, times Spool
	channels, rows       int
	// nextLine is the number of the next part's first line.
	nextLine       int
	names          []string
	rounding       []decimal.Rounding
	numbers, words []int
	events         []note
	blocks         []labChartBlock
	// emptyRun counts the empty rows since the last full one, and spacers those that were skipped.
	emptyRun, spacers int
}

func newCollector(l *layout, opts *Options, learned *lessons) *collector {
	c := &collector{
		layout: l, opts: opts, learned: learned, nextLine: l.line,
		values: opts.NewSpool(), aside: opts.NewSpool(), times: opts.NewSpool(),
		rounding: l.probed, numbers: make([]int, len(l.columns)), words: make([]int, len(l.columns)),
	}
	for _, column := range l.columns {
		if column.role == channelRole {
			c.channels++
		}
	}
	return c
}

func (c *collector) collect(p *part) error {
	if p.problem != nil {
		return c.explain(p.problem)
	}
	written := 0
	for _, n := range p.notes {
		if err := c.writeRows(p, written, n.row); err != nil {
			return err
		}
		written = n.row
		c.takeNote(n)
	}
	if err := c.writeRows(p, written, p.rows); err != nil {
		return err
	}
	for j := range c.rounding {
		c.rounding[j].Merge(p.rounding[j])
		c.numbers[j] += p.numbers[j]
		c.words[j] += p.words[j]
	}
	if c.nextLine += p.lines; c.rows <= maxRowNames {
		c.names = append(c.names, p.rowNames...)
	}
	if _, err := c.times.Write(dataset.AsBytes(p.times)); err != nil {
		return err
	}
	_, err := c.aside.Write(p.aside)
	return err
}

// writeRows spools rows [from, to) of a part, after settling the empty rows before them.
func (c *collector) writeRows(p *part, from, to int) error {
	if from == to {
		return nil
	}
	// With a time or a name on each row, a missing sample would have kept its own.
	if c.emptyRun > maxSpacerRows && len(p.aside) == 0 {
		missing := dataset.AsBytes(slices.Repeat([]float64{math.NaN()}, c.channels))
		for ; c.emptyRun > 0; c.emptyRun, c.rows = c.emptyRun-1, c.rows+1 {
			if _, err := c.values.Write(missing); err != nil {
				return err
			}
		}
	}
	if len(p.aside) == 0 {
		c.spacers += c.emptyRun
	}
	c.emptyRun, c.rows = 0, c.rows+to-from
	_, err := c.values.Write(dataset.AsBytes(p.values[from*c.channels : to*c.channels]))
	return err
}

func (c *collector) takeNote(n note) {
	switch n.kind {
	case emptyRowNote:
		c.emptyRun++
	case eventNote:
		if n.row = c.rows; len(c.events) < maxEvents {
			c.events = append(c.events, n)
		}
	case settingNote:
		if n.cells[0] == "Interval=" || len(c.blocks) == 0 {
			c.blocks = append(c.blocks, labChartBlock{sample: c.rows, line: c.nextLine + n.line})
		}
		c.blocks[len(c.blocks)-1].set(n.cells)
	}
}

// explain turns a problem into the user's error or, where the sample could not have known, into another pass.
func (c *collector) explain(p *problem) error {
	line := c.nextLine + p.line
	if p.column < 0 {
		return fault.Invalidf("", "line %d %s", line, p.message)
	}
	column, place := c.columns[p.column], fmt.Sprintf("line %d, column %d", line, p.column+1)
	if column.name != "" {
		place += fmt.Sprintf(" (%.40q)", column.name)
	}
	if column.name != "" && column.name == string(p.text) {
		p.message = "repeats the header, as when files are joined; remove the line, or upload each file by itself"
	}
	err := fault.Invalidf("", "%s: %.40q %s", place, p.text, p.message)
	_, kind := c.number(p.text)
	switch {
	case c.learned.retries == maxRetries:
		return err
	case !c.markSeen && markEvidence(p.text) == firmComma:
		c.learned.decimalComma = true
	case column.role == emptyRole && kind != textCell:
		c.learned.filled[p.column] = true
	case column.unsure && kind == textCell && column.role != asideRole && !looksMeasured(p.text):
		c.learned.text[p.column], c.learned.firstText[p.column] = true, err
	default:
		return err
	}
	return errRetry
}

func (c *collector) table() (*dataset.Table, error) {
	t := &dataset.Table{Meta: dataset.Meta{Samples: c.rows, Warnings: c.warnings}}
	if err := c.describeColumns(t); err != nil {
		return nil, err
	}
	if len(c.names) == c.rows {
		t.RowNames = c.names
	}
	var err error
	if t.Values, err = array.New(c.values.Section(), array.Layout{Type: array.Float64, Rows: c.rows, Cols: c.channels}); err != nil {
		return nil, err
	}
	if err := refuseTotalRow(t); err != nil {
		return nil, err
	}
	if aside := c.aside.Section(); len(t.IgnoredColumns) > 0 {
		t.OpenIgnored = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(aside, 0, aside.Size())), nil }
	}
	if c.spacers > 0 {
		t.Warnings = append(t.Warnings, fault.Warnf("empty_rows", "%d rows of empty cells were skipped; if they stand for missing samples, write NaN in them", c.spacers))
	}
	if slices.ContainsFunc(t.Channels, func(c dataset.Channel) bool { return strings.ContainsRune(c.Name+c.Unit, '\uFFFD') }) {
		t.Warnings = append(t.Warnings, fault.Warnf("text_encoding", "the header is not UTF-8, so some of its letters were lost; the values are not affected. Save the file as UTF-8 to keep them"))
	}
	t.LayoutAssumed = c.time < 0 && c.device == noDevice
	if c.opts.Transposed {
		if c.device != noDevice || c.time >= 0 && c.columns[c.time].name != "" {
			return nil, fault.Invalidf("rows", "each row of this file has a time, so its rows are samples; leave it out, or add index_column=none")
		}
		return t, nil
	}
	return t, c.describeTime(&t.Meta)
}

func (c *collector) describeColumns(t *dataset.Table) error {
	var pooled decimal.Rounding
	for j, column := range c.columns {
		if column.role == channelRole {
			pooled.Merge(c.rounding[j])
		}
	}
	for j, column := range c.columns {
		switch {
		case column.role == channelRole:
			channel, rounding := dataset.Channel{Name: column.name, Unit: column.unit, Type: column.kind}, c.rounding[j]
			if c.opts.Transposed {
				rounding = pooled
			}
			channel.Step, channel.RelativeStep = rounding.Steps()
			t.Channels = append(t.Channels, channel)
		case column.role == textRole && c.numbers[j] > c.words[j]:
			return cmp.Or(c.learned.firstText[j], fault.Invalidf("",
				"column %d (%.40q) begins with text at line %d, but holds %d numbers further down; leave its missing cells empty, or set it aside with index_column",
				j+1, column.name, c.line, c.numbers[j]))
		case column.role != emptyRole:
			t.IgnoredColumns = append(t.IgnoredColumns, c.label(j))
		}
	}
	return nil
}

func (c *collector) describeTime(meta *dataset.Meta) error {
	var err error
	switch {
	case len(c.blocks) > 0:
		err = joinLabChartBlocks(meta, c.blocks)
	case c.time >= 0 && (c.device.name != openBCI || c.rate == 0): // OpenBCI stamps packets as they arrive.
		column := timeColumn{times: c.times.Section(), clock: c.clock, unit: c.timeUnit}
		if column.resolution, _ = c.rounding[c.time].Steps(); c.rate > 0 && c.timeUnit == 0 {
			break // The stated rate is surer than a guess at the unit.
		}
		err = column.describe(meta, c.label(c.time))
	}
	if meta.SampleRate = cmp.Or(meta.SampleRate, c.rate); meta.SampleRate > 0 {
		for _, event := range c.events {
			text := strings.ToValidUTF8(event.cells[0], "\uFFFD")
			meta.Annotations = append(meta.Annotations, dataset.Annotation{Onset: float64(event.row) / meta.SampleRate, Text: text})
		}
	}
	return err
}

var totalName = regexp.MustCompile(`(?i)^(grand )?(totals?|sum|mean|average):?$`)

// refuseTotalRow refuses a last row that is named as the sum or the mean of the others, and is.
func refuseTotalRow(t *dataset.Table) error {
	rows, cols := t.Values.Dims()
	if rows < 3 || len(t.RowNames) < rows || !totalName.MatchString(t.RowNames[rows-1]) {
		return nil
	}
	row, sum := make([]float64, cols), 0.0
	for i := range rows {
		if err := t.Values.ReadRows(row, i); err != nil {
			return err
		}
		if i < rows-1 && !math.IsNaN(row[0]) {
			sum += row[0]
		}
	}
	if near := func(v float64) bool { return math.Abs(row[0]-v) <= 0.01*math.Abs(v) }; near(sum) || near(sum/float64(rows-1)) {
		return fault.Invalidf("", "the last row, %q, sums up the others and is not a sample; remove it", t.RowNames[rows-1])
	}
	return nil
}
