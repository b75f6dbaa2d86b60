package format

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

var (
	shownAsTruth = regexp.MustCompile(`^(TRUE|FALSE)$`)
	shownAsDate  = regexp.MustCompile(`\d:\d|\d[-/.]\d+[-/.]\d|\d[- ][A-Z][a-z]{2}|^[A-Z][a-z]{2,8}[- ]\d`)
)

// speller tells dates and truth values, which a sheet stores as numbers, from numbers. Only
// the way that a cell is shown tells, and that is slow to find, so few cells are looked at.
type speller struct {
	epoch time.Time
	// dates and truths mark whole columns, by their cells near the top.
	dates, truths map[int]bool
	// shown trails behind the stored rows, and has read up to row at.
	shown *excelize.Rows
	at    int
	cells []string
	// falseAlarms counts, for each column, the numbers that might have been dates or truth values and were not.
	falseAlarms map[alarm]int
}

type alarm struct {
	form *regexp.Regexp
	col  int
}

func newSpeller(book *excelize.File, sheet string, top [][]string) (*speller, error) {
	s := &speller{epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC), dates: map[int]bool{}, truths: map[int]bool{}, falseAlarms: map[alarm]int{}}
	if props, err := book.GetWorkbookProps(); err == nil && props.Date1904 != nil && *props.Date1904 {
		s.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	shown, err := preview(book, sheet, false)
	if err != nil {
		return nil, err
	}
	// Most of a column decides, because a date above the table is no part of it.
	dateVotes, truthVotes := map[int]int{}, map[int]int{}
	vote := map[bool]int{true: 1, false: -1}
	for i := range min(len(top), len(shown)) {
		for j := range min(len(top[i]), len(shown[i])) {
			if isNumber(top[i][j]) {
				dateVotes[j] += vote[shownAsDate.MatchString(shown[i][j])]
				truthVotes[j] += vote[shownAsTruth.MatchString(shown[i][j])]
				s.dates[j], s.truths[j] = dateVotes[j] > 0, truthVotes[j] > 0
			}
		}
	}
	s.shown, err = book.Rows(sheet)
	return s, err
}

// spell returns the text for a stored cell. Rows count from 1, and come in order.
func (s *speller) spell(row, col int, cell string) string {
	// A spreadsheet takes a typed 1.3 for the first of March, and stores a whole number like these.
	const year1950, year2100 = 18264, 73051
	switch {
	case (cell == "0" || cell == "1") && (s.truths[col] || s.isShownAs(shownAsTruth, row, col)):
		return strconv.FormatBool(cell == "1")
	case !s.dates[col] && (len(cell) != 5 || strings.Contains(cell, ".")):
		return cell
	}
	days, err := strconv.ParseFloat(cell, 64)
	switch {
	case err != nil || !(days >= 0 && days < 3e6):
	case s.dates[col] || days >= year1950 && days < year2100 && s.isShownAs(shownAsDate, row, col):
		return formatDate(days, s.epoch)
	}
	return cell
}

// isShownAs stops looking in a column whose numbers keep turning out to be just numbers.
func (s *speller) isShownAs(form *regexp.Regexp, row, col int) bool {
	const mostAlarms = 8
	suspicion := alarm{form, col}
	if s.falseAlarms[suspicion] >= mostAlarms {
		return false
	}
	if s.at < row {
		for ; s.at < row; s.at++ {
			s.shown.Next()
		}
		s.cells, _ = s.shown.Columns() // The same row has just been read as it is stored.
	}
	if col < len(s.cells) && form.MatchString(s.cells[col]) {
		return true
	}
	s.falseAlarms[suspicion]++
	return false
}

func formatDate(days float64, epoch time.Time) string {
	whole, fraction := math.Modf(days)
	t := epoch.AddDate(0, 0, int(whole)).Add(time.Duration(fraction * 24 * float64(time.Hour)))
	if whole == 0 {
		return t.Round(time.Microsecond).Format("15:04:05.999999")
	}
	// A day count near 45,000 with 16 digits is good to about a microsecond.
	return t.Round(10 * time.Microsecond).Format("2006-01-02 15:04:05.99999")
}
