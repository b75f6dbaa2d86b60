package delimited

import (
	"bytes"
	"slices"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/decimal"
)

// evidence is what one cell says about the decimal mark.
type evidence int

const (
	notANumber evidence = iota
	noMark
	firmPoint
	firmComma
	// 1.234 and 1,234 are each a fraction in one country and a thousand in another.
	likelyPoint
	likelyComma
	evidenceKinds
)

func markEvidence(text []byte) evidence {
	for _, mark := range []byte(".,") {
		if _, end := decimal.Parse(text, 0, mark); end == len(text) && end > 0 && text[end-1] != ',' {
			return plainEvidence(bytes.TrimLeft(text, "+-"), mark)
		}
	}
	if len(text) == 0 || text[0] > '9' && text[0] < 0x80 || text[len(text)-1] == ',' {
		return notANumber
	}
	_, point := (&dialect{mark: '.', grouped: true}).number(text)
	_, comma := (&dialect{mark: ',', grouped: true}).number(text)
	switch {
	case point != numberCell && comma != numberCell:
		return notANumber
	case comma != numberCell:
		return firmPoint
	case point != numberCell:
		return firmComma
	case bytes.IndexByte(text, '.') >= 0:
		return likelyPoint
	case bytes.IndexByte(text, ',') >= 0:
		return likelyComma
	}
	return noMark
}

// plainEvidence is markEvidence for a number with no sign and at most one mark.
func plainEvidence(number []byte, mark byte) evidence {
	at := bytes.IndexByte(number, mark)
	couldGroup := at >= 1 && at <= 3 && len(number) == at+4 && number[0] != '0' && number[at+1] <= '9' && number[at+2] <= '9'
	switch {
	case at < 0:
		return noMark
	case couldGroup && mark == '.':
		return likelyPoint
	case couldGroup:
		return likelyComma
	case mark == '.':
		return firmPoint
	}
	return firmComma
}

// findMark settles the decimal mark, or refuses a file that reads well with either.
func (d *dialect) findMark(records []record) error {
	var counts [evidenceKinds]int
	var example [evidenceKinds]struct {
		line int
		text []byte
	}
	for _, r := range records {
		for _, text := range r.cells {
			if e := markEvidence(text); !r.comment {
				if counts[e]++; counts[e] == 1 {
					example[e].line, example[e].text = r.line, text
				}
			}
		}
	}
	d.mark, d.markSeen = '.', true
	d.grouped = counts[firmPoint] == 0 || counts[firmComma] == 0
	// Semicolons are what spreadsheets turn to where the comma is the decimal mark.
	continental := d.separator == ';'
	var doubt evidence
	switch {
	case counts[firmComma] > counts[firmPoint]:
		d.mark = ','
	case counts[firmPoint] > 0:
	case counts[likelyComma] > 0 && continental && counts[likelyPoint] == 0:
		d.mark = ','
	case counts[likelyComma] > 0:
		doubt = likelyComma
	case counts[likelyPoint] > 0 && continental && counts[noMark] > counts[likelyPoint]/2,
		counts[likelyPoint] >= minSampleRecords && d.separator != ',' && mixesWholeNumbers(records):
		doubt = likelyPoint
	default:
		d.markSeen, d.grouped = counts[likelyPoint] > 0, false
	}
	if doubt != notANumber {
		return fault.Invalidf("", "line %d: the mark in %q may be a decimal mark or a thousands separator, and no other number settles it; save the file with commas between cells, decimal points, and no thousands separators",
			example[doubt].line, example[doubt].text)
	}
	if d.separator == ',' && !d.markSeen {
		return refuseSplitDecimals(records)
	}
	return nil
}

// mixesWholeNumbers reports whether a column has both 1.234 and, often, a bare 567. Fixed
// decimals would not leave the second, and trimmed ones would leave a 1.5 somewhere.
func mixesWholeNumbers(records []record) bool {
	marked, bare := map[int]int{}, map[int]int{}
	for _, r := range records {
		for j, text := range r.cells {
			if e := markEvidence(text); e == likelyPoint {
				marked[j]++
			} else if e == noMark && string(text) != "0" {
				bare[j]++
			}
		}
	}
	for j, n := range marked {
		if 50*bare[j] > n && bare[j] > 1 {
			return true
		}
	}
	return false
}

// refuseSplitDecimals refuses whole numbers that are the halves of decimals, as in 12,05,-3,40:
// every second one has no sign, and only those have leading zeros.
func refuseSplitDecimals(records []record) error {
	var found error
	for _, r := range records {
		if r.comment || slices.ContainsFunc(r.cells, func(text []byte) bool { return markEvidence(text) != noMark }) {
			continue
		}
		for j, text := range r.cells {
			padded := len(text) > 1 && text[0] == '0'
			switch {
			case len(r.cells)%2 != 0 || j%2 == 0 && padded || j%2 == 1 && text[0] == '-':
				return nil
			case padded && found == nil:
				found = fault.Invalidf("", "line %d: \"%s,%s\" may be two numbers or one with a decimal comma; use decimal points, separate the cells with semicolons, or drop the leading zeros",
					r.line, r.cells[j-1], text)
			}
		}
	}
	return found
}
