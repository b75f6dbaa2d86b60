package delimited

import (
	"bytes"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/fault"
)

// top is the sample, taken apart: what comes before the table, its header, and its first rows.
type top struct {
	dialect
	preamble, rows []record
	// offset and line are where the rows begin.
	offset, line int
	// names and units are nil if the file has none.
	names, units []string
	// shortHeader is true for R's write.table, which gives the row names no heading.
	shortHeader bool
	// commented is true when the names were in a comment, which may be mere prose.
	commented bool
	// width counts the columns, and numeric marks those that mostly hold numbers.
	width    int
	numeric  []bool
	warnings []fault.Warning
}

// findTable tells the rows of data from what lies above them. A row with a bad cell
// must count as data, so that it is refused and not skipped as a title.
func findTable(d dialect, records []record) (*top, error) {
	t := &top{dialect: d}
	if !t.findNumericColumns(records) {
		return nil, noNumbers(records)
	}
	start := slices.IndexFunc(records, t.isClean)
	if start < 0 {
		start = len(records)
	}
	for i := start - 1; i >= 0 && (records[i].comment || t.isDamagedRow(records[i]) || i > 0 && t.isRowBelowNames(records[i], records[i-1])); i-- {
		if !records[i].comment {
			start = i
		}
	}
	if start == len(records) {
		return nil, noNumbers(records)
	}
	if start+1 < len(records) && !t.hasHeading(records[:start]) && t.isNumberedHeader(records[start], records[start+1:]) {
		t.names = texts(records[start].cells)
		t.warnings = append(t.warnings, fault.Warnf("numeric_header",
			"line %d holds numbers but was read as the column names; if it is data, put a line of names above it", records[start].line))
		start++
	}
	t.preamble = records[:start]
	if start > 0 && t.isLengthRow(records[start]) {
		t.warnSkipped(records[start])
		start++
	}
	t.rows = slices.DeleteFunc(slices.Clone(records[start:]), func(r record) bool { return r.comment && !t.isClean(r) })
	if len(t.rows) == 0 {
		return nil, noNumbers(records)
	}
	if t.names == nil {
		t.findNames()
	}
	t.offset, t.line = t.rows[0].offset, t.rows[0].line
	if t.names != nil && !t.commented { // Empty rows below the names may be missing samples.
		t.offset, t.line = records[start-1].end, records[start-1].nextLine
	}
	return t, nil
}

func noNumbers(records []record) error {
	records = slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.comment })
	if len(records) == 0 {
		return fault.Invalidf("", "the file holds only blank lines and comments")
	}
	last := records[len(records)-1]
	return fault.Invalidf("", "the file has no rows of numbers (line %d begins %.40q); cells must be plain numbers, separated by commas, tabs, semicolons or spaces",
		last.line, last.cells[0])
}

// findNumericColumns goes by the later records that hold numbers, which are past any header.
func (t *top) findNumericColumns(records []record) bool {
	body := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.comment || !slices.Contains(r.kinds, numberCell) })
	if len(body) == 0 {
		return false
	}
	if len(body) > 4 {
		body = body[len(body)/3:]
	}
	widths := map[int]int{}
	for _, r := range body {
		width := len(r.cells)
		if n := r.filled(); n < width && slices.ContainsFunc(r.cells[n:], startsRemark) {
			width = n
		}
		widths[width]++
	}
	if t.width, _ = mostCommon(widths); len(widths) == len(body) && len(body) > 1 && len(body) <= 4 {
		t.width = len(body[0].cells) // With no majority, blame the later rows.
	}
	t.numeric = make([]bool, t.width)
	for j := range t.numeric {
		balance := 0
		for i := range body {
			switch _, kind := body[i].at(j); kind {
			case numberCell:
				balance += 2
			case textCell:
				balance--
			case missingCell:
			}
		}
		t.numeric[j] = balance > 0
	}
	return slices.Contains(t.numeric, true)
}

// tally counts what a record has in the numeric columns. Words are texts that were not meant as numbers.
func (t *top) tally(r record) (columns, numbers, texts, words int) {
	for j, numeric := range t.numeric {
		if !numeric {
			continue
		}
		columns++
		if text, kind := r.at(j); kind == numberCell {
			numbers++
		} else if kind == textCell {
			texts++
			if !looksMeasured(text) {
				words++
			}
		}
	}
	return columns, numbers, texts, words
}

// isClean reports whether a record is surely a row of data.
func (t *top) isClean(r record) bool {
	columns, numbers, texts, _ := t.tally(r)
	if r.comment && (t.numeric[0] || len(r.cells) < t.width) {
		return false
	}
	return texts == 0 && 2*numbers > columns
}

// isLengthRow recognises the line on which AcqKnowledge gives each channel's number of samples, and no time.
func (t *top) isLengthRow(r record) bool {
	lengths := t.rowValues(r)
	return r.kinds[0] == missingCell && t.numeric[0] && len(lengths) > 1 && lengths[0] >= 100 && !isFraction(lengths[0]) &&
		slices.Min(lengths) == slices.Max(lengths)
}

// isDamagedRow reports whether a record just above the clean rows is data too.
func (t *top) isDamagedRow(r record) bool {
	columns, numbers, texts, words := t.tally(r)
	isSetting := r.kinds[0] == textCell && (r.filled() <= 3 && r.filled() < t.width-1 || bytes.HasSuffix(r.cells[0], []byte("=")) || bytes.HasSuffix(r.cells[0], []byte(":")))
	switch {
	case r.kinds[0] == textCell && t.numeric[0] && isIndexName(string(r.cells[0])), isSetting && !looksMeasured(r.cells[0]):
		return false
	case texts == 0:
		// Missing cells make a row of data, unless it is a title over a column of labels.
		return numbers > 0 || len(r.cells) >= t.width && (r.filled() > 1 || r.kinds[0] == missingCell)
	case t.separator == ' ' && len(r.cells) != t.width:
		return words == 0
	case 2*words > columns || numbers == 0 && words > 0:
		return false
	}
	// Names may be whole numbers; a fraction among them is a value.
	return 2*words < columns || slices.ContainsFunc(r.cells, func(text []byte) bool { e := markEvidence(text); return e != notANumber && e != noMark })
}

// isRowBelowNames settles a record that is half numbers and half words: under a full line of names, it is data.
func (t *top) isRowBelowNames(r, above record) bool {
	columns, numbers, _, words := t.tally(r)
	_, _, _, names := t.tally(above)
	return numbers > 0 && numbers == words && names == columns && !above.comment && !repeats(above.cells) && !isIndexName(string(r.cells[0]))
}

// isHeading reports whether a record has a cell for most numeric columns, and none too many.
func (t *top) isHeading(r record) bool {
	columns, numbers, texts, _ := t.tally(r)
	if t.separator == ' ' && (len(r.cells) < t.width-1 || len(r.cells) > t.width) {
		return false
	}
	return 2*(numbers+texts) >= columns && (r.filled() > 1 || t.width <= 2) && !separatorLine.Match(append(slices.Clip(r.cells[0]), '\n'))
}

func (t *top) hasHeading(above []record) bool {
	return slices.ContainsFunc(above, func(r record) bool { return !r.comment && t.isHeading(r) })
}

func (t *top) rowValues(r record) (values []float64) {
	for j, text := range r.cells {
		if r.kinds[j] == numberCell {
			n, _ := t.number(text)
			values = append(values, n.Value)
		}
	}
	return values
}

func texts(cells [][]byte) []string {
	out := make([]string, len(cells))
	for j, text := range cells {
		out[j] = strings.ToValidUTF8(string(unescape(text)), "\uFFFD")
	}
	return out
}

// columnValues returns the numbers in column j of some records.
func (t *top) columnValues(records []record, j int) []float64 {
	var values []float64
	for i := range records {
		if text, kind := records[i].at(j); kind == numberCell {
			n, _ := t.number(text)
			values = append(values, n.Value)
		}
	}
	return values
}
