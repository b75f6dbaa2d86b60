package delimited

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/fault"
)

var labelHeading = regexp.MustCompile(`(?i)^(names?|genes?|symbol|probe|features?|channels?|labels?|type|term|id_ref)$`)

// isNumberedHeader recognises column names that are numbers, such as pandas's 0, 1, 2 or a spectrum's wavelengths.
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
	case t.isScale(r, below):
		return true
	case r.kinds[0] != numberCell && !t.numeric[0]:
		// An empty corner is a heading only above labels. Otherwise the table is just not at the left edge.
		labelled := slices.ContainsFunc(below, func(r record) bool { return len(r.cells[0]) > 0 })
		return first == "" && labelled || isIndexName(first) || labelHeading.MatchString(first) || counts && len(names) >= 4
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

// isScale reports whether a record's numbers rise evenly from left to right, where those of the
// rows below do not. Four small whole numbers can do that by chance, so those must count from 0.
func (t *top) isScale(r record, below []record) bool {
	scale := t.rowValues(r)
	if len(scale) < 4 || len(below) < 8 || !risesEvenly(scale) {
		return false
	}
	alike, fractions := 0, false
	for _, row := range below {
		values := t.rowValues(row)
		if risesEvenly(values) {
			alike++
		}
		fractions = fractions || slices.ContainsFunc(values, isFraction)
	}
	step := scale[1] - scale[0]
	for j := 2; j < len(scale); j++ {
		if math.Abs(scale[j]-scale[j-1]-step) > 1e-6*step {
			return false // A smooth row of data can come near a line, but not this near.
		}
	}
	return 20*alike < len(below) && (len(scale) > 4 || fractions || scale[0] == 0 && step == 1)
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
	for j := 0; j < len(t.names) && t.separator == ' '; j++ {
		t.names[j] = strings.TrimRight(t.names[j], ",;")
	}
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
	units, written := 0, false
	for _, text := range r.cells {
		if unitCell.Match(text) {
			units, written = units+1, written || len(text) > 0
		}
	}
	return 3*units >= 2*len(r.cells) && written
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
