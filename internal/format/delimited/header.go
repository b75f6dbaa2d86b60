package delimited

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/fault"
)

// top is the sample, taken apart: what comes before the table, its header, and its first rows.
type top struct {
	dialect
	preamble, rows []record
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
	for i := start - 1; i >= 0 && (records[i].comment || t.isDamagedRow(records[i])); i-- {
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
	t.rows = slices.DeleteFunc(slices.Clone(records[start:]), func(r record) bool { return r.comment && !t.isClean(r) })
	if len(t.rows) == 0 {
		return nil, noNumbers(records)
	}
	if t.names == nil {
		t.findNames()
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
		switch text, kind := r.at(j); {
		case kind == numberCell:
			numbers++
		case kind == textCell:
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

var labelHeading = regexp.MustCompile(`(?i)^(names?|genes?|symbol|probe|features?|channels?|labels?|type|term|id_ref)$`)

// isNumberedHeader recognises column names that are numbers, such as pandas's 0, 1, 2.
func (t *top) isNumberedHeader(r record, below []record) bool {
	first, names := string(r.cells[0]), r.cells[:r.filled()]
	if r.kinds[0] != numberCell {
		names = names[1:]
	}
	counts := len(names) > 0
	for j, name := range names {
		counts = counts && (string(name) == strconv.Itoa(j) || r.kinds[0] != numberCell && string(names[0]) == "1" && string(name) == strconv.Itoa(j+1))
	}
	switch {
	case r.kinds[0] != numberCell && !t.numeric[0]:
		return first == "" || isIndexName(first) || labelHeading.MatchString(first) || counts && len(names) >= 4
	case r.kinds[0] != numberCell:
		return first == "" && (counts || risesEvenly(t.columnValues(below, 0)))
	case !counts || risesEvenly(t.columnValues(append([]record{r}, below...), 0)):
		return false
	}
	// pandas writes every float with a point, so a row without any is not one of them.
	return len(names) >= 5 || len(names) >= 2 && !slices.ContainsFunc(below, func(r record) bool {
		return slices.ContainsFunc(r.cells, func(text []byte) bool { return markEvidence(text) == noMark && !bytes.ContainsAny(text, "eE") })
	})
}

var unitCell = regexp.MustCompile(`^(|-+|\*|\[.*\]|\(.*\)|%|°[CF]?|a\.?u\.?|(?i:units?|sec|seconds?|msec|min|counts?|(micro|milli)?volts?|deg|bpm|none|n/a)|[fpnuµμ\x{FFFD}mkM]?(V|T|A|s|S|Hz|Pa|g|m|L|N|T/c?m|m/s|L/s|L/min)|uv|mv|mmHg|cmH2O)$`)

// findNames takes the names, and any units below them, from the end of the preamble.
func (t *top) findNames() {
	var headings []record // From the lowest up.
	for _, r := range slices.Backward(t.preamble) {
		if r.comment {
			continue
		}
		if !t.isHeading(r) && (len(headings) > 0 || !isUnits(r)) {
			break
		}
		headings = append(headings, r)
	}
	if len(headings) > 1 && (isUnits(headings[0]) || repeats(headings[0].cells) && !repeats(headings[1].cells) && headings[1].filled() >= headings[0].filled()) {
		if isUnits(headings[0]) {
			t.units = texts(headings[0].cells)
		} else {
			t.warnSkipped(headings[0])
		}
		headings = headings[1:]
	}
	if len(headings) == 0 {
		t.findNamesInComment()
		return
	}
	t.names = texts(headings[0].cells)
	if len(headings) > 1 && headings[1].filled() >= headings[0].filled() {
		t.warnSkipped(headings[1])
	}
}

func (t *top) warnSkipped(r record) {
	t.warnings = append(t.warnings, fault.Warnf("skipped_line", "line %d is neither the column names nor data, and was skipped", r.line))
}

// findNamesInComment reads a header as numpy.savetxt writes it.
func (t *top) findNamesInComment() {
	if len(t.preamble) == 0 {
		return
	}
	r := t.preamble[len(t.preamble)-1]
	names := texts(r.cells)
	names[0] = strings.TrimSpace(strings.TrimLeft(names[0], "#%/!"))
	if names[0] == "" && t.separator == ' ' {
		names = names[1:]
	}
	switch {
	case !r.comment:
		t.warnSkipped(r)
	case len(names) == t.width && t.width > 1 && !slices.Contains(r.kinds[1:], numberCell) && !strings.ContainsAny(strings.Join(names, ""), ":="):
		t.names, t.commented = names, true
	}
}

func isUnits(r record) bool {
	units := 0
	for _, text := range r.cells {
		if unitCell.Match(text) {
			units++
		}
	}
	return 3*units >= 2*len(r.cells) && r.filled() > 0
}

func repeats(cells [][]byte) bool {
	seen := map[string]bool{}
	for _, text := range cells {
		if seen[string(text)] && len(text) > 0 {
			return true
		}
		seen[string(text)] = true
	}
	return false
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
