package delimited

import (
	"bytes"
	"regexp"
)

// A file's layout is judged from its first records. The sample ends once it has
// sampleCells cells and minSampleRecords records, or else maxSampleRecords records.
const (
	sampleCells      = 4000
	minSampleRecords = 40
	maxSampleRecords = 1000
	maxSampleCells   = 50_000
)

// record is one row of the sample.
type record struct {
	// offset is where it starts in the text, and line its number from 1.
	offset, line int
	// end and nextLine are the same for whatever follows it.
	end, nextLine int
	cells         [][]byte
	kinds         []cellKind
	comment       bool
}

// sample splits the first records of text, leaving out empty ones.
func (d *dialect) sample(text []byte, most int) []record {
	var records []record
	cells, counted := 0, 0
	for i, line := 0, 1; i < len(text) && counted < most; {
		if next, _, ok := d.emptyRecord(text, i); ok {
			i, line = next, line+1
			continue
		}
		r := record{offset: i, line: line, comment: d.isComment(text, i)}
		r.cells, i = d.split(text, i)
		line += countLines(text[r.offset:i])
		r.end, r.nextLine = i, line
		if records = append(records, r); !r.comment {
			cells, counted = cells+len(r.cells), counted+1
		}
		if cells > sampleCells && counted >= minSampleRecords || cells > maxSampleCells && counted >= 4 {
			break
		}
	}
	return records
}

var separatorLine = regexp.MustCompile(`^"?sep=(.)"?[\r\n]`)

// findSeparator picks the separator that makes the most of the sample's digits into
// whole numbers. So 1,5;2,5 is two numbers, and not three cells of which one is "5;2".
func findSeparator(text []byte) byte {
	if m := separatorLine.FindSubmatch(text[:min(len(text), 16)]); m != nil && bytes.ContainsAny(m[1], ",;|\t") {
		return m[1][0]
	}
	best, bestScore := byte(','), 0.0
	for _, separator := range []byte("\t;,| ") {
		if bytes.IndexByte(text, separator) < 0 && (separator != ' ' || bytes.IndexByte(text, '\t') < 0) {
			continue
		}
		d := dialect{separator: separator}
		records := d.sample(text, maxSampleRecords/5)
		score, widths := 0.0, map[int]int{}
		for _, r := range records {
			if !r.comment && len(r.cells) > 1 {
				score += digitScore(r.cells)
				widths[len(r.cells)]++
			}
		}
		// Columns lined up with runs of tabs give rows of many widths.
		if _, count := mostCommon(widths); separator == '\t' && len(widths) > 2 && 10*count < 7*len(records) {
			score /= 2
		}
		if separator == ' ' { // Spaces are also found within cells, so they need to win clearly.
			score *= 0.6
		}
		if score > bestScore {
			best, bestScore = separator, score
		}
	}
	return best
}

var inNumbers = [0x80]bool{'+': true, '-': true, '.': true, ',': true, 'e': true, 'E': true, ';': true, '|': true, ' ': true, '\t': true}

// digitScore counts the digits in cells that are numbers, less those in cells that are several numbers.
func digitScore(cells [][]byte) (score float64) {
	for _, text := range cells {
		digits, others := 0, 0
		for _, c := range text {
			if c-'0' < 10 {
				digits++
			} else if c < 0x80 && !inNumbers[c] {
				others++
			}
		}
		switch {
		case digits == 0 || others > 0:
		case markEvidence(text) != notANumber:
			score += float64(digits)
		case bytes.ContainsAny(text, ",;| \t"):
			score -= float64(digits)
		}
	}
	return score
}

func mostCommon(counts map[int]int) (value, count int) {
	for v, n := range counts {
		if n > count || n == count && v > value {
			value, count = v, n
		}
	}
	return value, count
}

// classify fills in the kinds of the records' cells.
func (d *dialect) classify(records []record) {
	for i := range records {
		r := &records[i]
		r.kinds = make([]cellKind, len(r.cells))
		for j, text := range r.cells {
			_, r.kinds[j] = d.number(text)
		}
	}
}

// at returns the record's cell j, which is empty past its end.
func (r *record) at(j int) ([]byte, cellKind) {
	if j >= len(r.cells) {
		return nil, missingCell
	}
	return r.cells[j], r.kinds[j]
}

// filled returns the record's width without its trailing empty cells and its trailing comment.
func (r *record) filled() int {
	n := len(r.cells)
	for j := 1; j < n; j++ {
		if startsRemark(r.cells[j]) && r.kinds[j-1] != textCell {
			n = j
		}
	}
	for n > 0 && len(r.cells[n-1]) == 0 {
		n--
	}
	return n
}

// startsRemark reports whether a cell after a row's values begins a comment.
func startsRemark(text []byte) bool {
	return len(text) > 0 && text[0] == '#' && !spreadsheetError.Match(text)
}
