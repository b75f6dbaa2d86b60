package delimited

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/icad-project/icad/internal/format/decimal"
)

// part is one chunk of text and what was parsed from it. Its rows and lines count from 0.
type part struct {
	*layout
	text []byte

	*buffers
	// nextEnd is the first of ends that has not been passed.
	nextEnd int

	rows, lines int
	rowNames    []string
	// rounding, numbers and words have an entry for each column of the file. Rounding
	// covers every chunk that the part has held, so that it seldom has to change.
	rounding       []decimal.Rounding
	numbers, words []int
	notes          []note
	// problem is the first bad cell or row. Parsing stops there.
	problem *problem
}

// buffers are a part's large slices. Making them anew would be a fifth of the work on a small file.
type buffers struct {
	// ends lists the places in the text at which a plain cell could end.
	ends          []int32
	values, times []float64
	// aside holds the columns that are set aside, as CSV.
	aside []byte
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

// note is something that came before a row, or with it, and that is not a value.
type note struct {
	kind      noteKind
	row, line int
	cells     []string
}

type noteKind uint8

const (
	emptyRowNote noteKind = iota
	eventNote
	settingNote
)

// problem is a fault in the text. Its column is -1 if it is about a whole row.
type problem struct {
	line, column int
	text         []byte
	message      string
}

func (p *part) parse() {
	p.rows, p.problem = 0, nil
	p.values, p.aside, p.rowNames, p.times, p.notes = p.values[:0], p.aside[:0], p.rowNames[:0], p.times[:0], p.notes[:0]
	if p.rounding == nil {
		p.rounding, p.numbers, p.words = make([]decimal.Rounding, len(p.columns)), make([]int, len(p.columns)), make([]int, len(p.columns))
	}
	p.ends, p.nextEnd = decimal.CellEnds(p.ends, p.text, p.separator), 0
	p.values = slices.Grow(p.values, len(p.ends)+1)
	clear(p.numbers)
	clear(p.words)
	p.lines = 0
	for i := 0; i < len(p.text) && p.problem == nil; p.lines++ {
		if c := p.text[i]; c-'0' >= 10 && c != '-' {
			if next, skipped := p.skipLine(i); skipped {
				i = next
				continue
			}
		}
		i = p.parseRow(i)
	}
}

// skipLine steps over a line that is not a row of data.
func (p *part) skipLine(i int) (next int, skipped bool) {
	if next, separators, ok := p.emptyRecord(p.text, i); ok {
		if separators > 0 && separators >= len(p.columns)-1 {
			p.addNote(emptyRowNote)
		}
		return next, true
	}
	if p.isComment(p.text, i) {
		line, next := lineAt(p.text, i)
		// In a column of labels, a mark may just begin a label.
		cells, _ := p.split(p.text[i:next], 0)
		return next, p.columns[0].role == channelRole || len(cells) < max(2, len(p.columns)) || p.time == 0 || bytes.HasPrefix(line, []byte("# "))
	}
	if p.device.name == labChart {
		if line, next := lineAt(p.text, i); isLabChartSetting(line) {
			cells, _ := p.split(p.text[i:next], 0)
			p.addNote(settingNote, texts(cells)...)
			return next, true
		}
	}
	return i, false
}

func (p *part) addNote(kind noteKind, cells ...string) {
	p.notes = append(p.notes, note{kind: kind, row: p.rows, line: p.lines, cells: cells})
}

// parseRow reads the record at i, and returns the start of the next.
func (p *part) parseRow(i int) int {
	b, last := p.text, false
	before := struct{ values, aside int }{len(p.values), len(p.aside)}
	for j := 0; j < len(p.columns); j++ {
		if !last && p.runs[j].length > 0 {
			if j, i, last = p.parseNumbers(j, i); j == len(p.columns) {
				break
			}
		}
		var text []byte
		if !last {
			start := i
			if text, i, last = p.cell(b, i); b[p.skipPadding(b, start)] == '"' && bytes.ContainsAny(text, "\r\n") {
				p.lines += countLines(text)
			}
		} else if p.columns[j].role == channelRole && !p.ragged {
			p.problem = &problem{line: p.lines, column: -1, message: fmt.Sprintf("has %d cells where the table has %d; the row is incomplete, or the file is cut short", j, p.filledColumns())}
			return i
		}
		if p.takeCell(j, text); p.problem != nil {
			return i
		}
	}
	if !last {
		i = p.parseExtra(i)
	}
	if len(p.aside) > before.aside {
		if len(p.aside) == before.aside+1 { // A blank line would be no record.
			p.aside = append(p.aside[:before.aside], `"",`...)
		}
		p.aside[len(p.aside)-1] = '\n'
	}
	if p.device.name == mindMonitor && p.columns[len(p.columns)-1].events && allMissing(p.values[before.values:]) {
		// Mind Monitor gives each event a row of its own.
		p.values, p.aside, p.times = p.values[:before.values], p.aside[:before.aside], p.times[:min(len(p.times), p.rows)]
		p.rowNames = p.rowNames[:min(len(p.rowNames), p.rows)]
		return i
	}
	p.rows++
	return i
}

// run is a stretch of columns whose plain numbers can be read in one go.
type run struct {
	// length counts the columns from this one to the end of the stretch. It is 0 for text.
	length int
	aside  bool
}

func (l *layout) findRuns() []run {
	runs := make([]run, len(l.columns)+1)
	for j, c := range slices.Backward(l.columns) {
		aside := c.role == asideRole && l.mark == '.' && j != l.nameColumn && !c.events && (j != l.time || !l.clock)
		if aside || c.role == channelRole {
			if runs[j] = (run{1, aside}); runs[j+1].aside == aside {
				runs[j].length += runs[j+1].length
			}
		}
	}
	return runs
}

// parseNumbers reads plain numbers from column j on, which starts at i. It stops
// at the end of the row, or before a cell of any other kind.
func (p *part) parseNumbers(j, i int) (nextColumn, next int, last bool) {
	b := p.text
	for !last && p.runs[j].length > 0 {
		if p.separator == ' ' {
			i = p.skipPadding(b, i)
		}
		k := p.nextEnd
		for int(p.ends[k]) < i {
			k++
		}
		p.values = slices.Grow(p.values, p.runs[j].length)
		ends, values := p.ends[k:], p.values[len(p.values):][:p.runs[j].length]
		n := decimal.ParseCells(values, p.rounding[j:], b, i, ends, p.separator, p.mark)
		if p.nextEnd = k + n; n == 0 {
			break
		}
		after, isLast, ok := p.afterCell(b, int(ends[n-1]))
		if !ok { // The last cell goes on, past a control character.
			if n, p.nextEnd = n-1, k; n == 0 {
				break
			}
			after = int(ends[n-1]) + 1
		}
		if p.runs[j].aside {
			p.copyAside(j, i, ends[:n], values)
		} else {
			p.values = p.values[:len(p.values)+n]
		}
		j, i, last = j+n, after, isLast
	}
	return j, i, last
}

// copyAside sets aside numbers as they were written.
func (p *part) copyAside(j, start int, ends []int32, values []float64) {
	for k, end := range ends {
		p.aside = append(append(p.aside, p.text[p.skipPadding(p.text, start):end]...), ',')
		if start = int(end) + 1; j+k == p.time {
			p.times = append(p.times, values[k])
		}
	}
}

// takeCell deals with any cell that parseNumbers does not.
func (p *part) takeCell(j int, text []byte) {
	c := &p.columns[j]
	if c.role == emptyRole {
		if len(text) > 0 {
			p.problem = &problem{line: p.lines, column: j, text: text, message: "is in a column that has no name and is empty above"}
		}
		return
	}
	if c.role != channelRole {
		p.setAside(j, text)
		return
	}
	switch n, kind := p.number(text); {
	case kind == missingCell:
		p.values = append(p.values, math.NaN())
	case kind == textCell:
		p.problem = &problem{line: p.lines, column: j, text: text, message: p.whyNoNumber(text)}
	case math.IsInf(n.Value, 0):
		p.problem = &problem{line: p.lines, column: j, text: text, message: "is infinite; replace it with a number, or leave it empty if it is missing"}
	default:
		p.values = append(p.values, n.Value)
		p.rounding[j].Add(n)
	}
}

func (p *part) whyNoNumber(text []byte) string {
	switch {
	case markEvidence(text) != notANumber:
		return fmt.Sprintf("does not have the decimal mark of the other numbers, which is %q; use one mark throughout", string(p.mark))
	case spreadsheetError.Match(text):
		return "is a spreadsheet's error, not a number; correct the formula, or leave the cell empty if it is missing"
	}
	return "is not a plain number; correct it, leave it empty if it is missing, or set the column aside with index_column"
}

func (p *part) setAside(j int, text []byte) {
	c := &p.columns[j]
	if isTime := j == p.time && !p.clock; isTime || c.role == textRole || p.mark != '.' {
		n, kind := p.number(text)
		switch kind {
		case missingCell:
		case numberCell:
			p.numbers[j]++
			if p.mark != '.' && j != p.nameColumn { // Downloads have decimal points.
				text = bytes.ReplaceAll(p.respell(text), []byte{p.mark}, []byte{'.'})
			}
		case textCell:
			p.words[j]++
		}
		if isTime {
			p.takeTime(j, text, n, kind)
		}
	}
	if j == p.time && p.clock {
		seconds, _ := parseClock(text)
		p.times = append(p.times, seconds)
	}
	text = unescape(text)
	if j == p.nameColumn {
		p.rowNames = append(p.rowNames, string(bytes.ToValidUTF8(text, []byte("\uFFFD"))))
	}
	if c.events && len(bytes.Trim(text, "0.")) > 0 {
		p.addNote(eventNote, string(text))
	}
	p.aside = append(appendCell(p.aside, text, ','), ',')
}

func (p *part) takeTime(j int, text []byte, n decimal.Number, kind cellKind) {
	switch {
	case kind == missingCell:
		p.times = append(p.times, math.NaN())
	case kind == textCell || math.IsInf(n.Value, 0):
		p.problem = &problem{line: p.lines, column: j, text: text, message: "is not a time like the others in its column; correct it, or remove the row"}
	default:
		p.times = append(p.times, n.Value)
		p.rounding[j].Add(n)
	}
}

// parseExtra reads what follows a row's last column: empty cells, or a comment.
func (p *part) parseExtra(i int) int {
	for n, last := len(p.columns)+1, false; !last; n++ {
		start := i
		var text []byte
		if text, i, last = p.cell(p.text, i); startsRemark(text) {
			remark, next := lineAt(p.text, start)
			p.addNote(eventNote, string(bytes.TrimSpace(bytes.TrimLeft(remark, "#* \t"))))
			return next
		}
		if len(text) > 0 {
			p.problem = &problem{line: p.lines, column: -1, message: fmt.Sprintf(
				"has %.40q in cell %d, but the table has %d columns; look for a stray separator, or for a decimal or thousands comma", text, n, p.filledColumns())}
			break
		}
	}
	return i
}

func (l *layout) filledColumns() int {
	n := len(l.columns)
	for l.columns[n-1].role == emptyRole {
		n--
	}
	return n
}

func allMissing(values []float64) bool {
	for _, v := range values {
		if !math.IsNaN(v) {
			return false
		}
	}
	return true
}
