package delimited

import (
	"bytes"
	"math"
	"regexp"
	"strings"

	"github.com/icad-project/icad/internal/format/decimal"
)

type cellKind uint8

const (
	missingCell cellKind = iota
	numberCell
	textCell
)

func isMissing(text []byte) bool {
	switch string(text) {
	case "NA", "NaN", "nan", "NAN", "-nan", "-NaN", "na", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None":
		return true
	}
	return false
}

func infinityOrText(text []byte) (decimal.Number, cellKind) {
	if word := bytes.TrimLeft(text, "+-"); bytes.EqualFold(word, []byte("inf")) || bytes.EqualFold(word, []byte("infinity")) {
		return decimal.Number{Value: math.Inf(1)}, numberCell
	}
	return decimal.Number{}, textCell
}

var (
	spreadsheetError = regexp.MustCompile(`^#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)`)
	// dressedNumber is a measurement that is not a plain number: it has a unit, a
	// currency or a bound, or its sign or marks are out of place.
	dressedNumber = regexp.MustCompile(`^([-+]?[$€£<>≤≥~(] ?[-+]?[\d.,]+\)?|[-+]?\d[\d.,]* ?[-%€]|[-+]?\d[\d.,]* [\pL°/]{1,5}|[-+]?\d*[.,]\d+([eE][-+]?\d+)?[\pL°/]{0,5}|\(?[-+]?[\d.]+([eE][-+]?\d+)?[-+][\d.]+([eE][-+]?\d+)?[ij]\)?)$`)

	// These match a number with its thousands set apart, whose decimal mark is a point or a comma.
	groupedWithPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d+)?$`)
	groupedWithComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d+)?$`)
	fortranExponent  = regexp.MustCompile(`^[-+]?\d*\.\d+[dD][-+]\d+$`)

	typography = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
)

// respell undoes a number's typography: the true minus sign, grouped thousands, and Fortran's D for E.
func (d *dialect) respell(text []byte) []byte {
	if bytes.IndexByte(text, ':') >= 0 || len(text) > 64 { // Clock times and prose are common, and are none of these.
		return text
	}
	s := typography.Replace(string(text))
	grouped, other := groupedWithPoint, ","
	if d.mark == ',' {
		grouped, other = groupedWithComma, "."
	}
	switch {
	case grouped.MatchString(s) && (d.grouped || !strings.Contains(s, other)):
		s = strings.Map(func(r rune) rune {
			if strings.ContainsRune(other+"' ", r) {
				return -1
			}
			return r
		}, s)
	case fortranExponent.MatchString(s):
		s = strings.Replace(strings.ToLower(s), "d", "e", 1)
	}
	return []byte(s)
}

// looksMeasured reports whether a cell that is not a number was meant as one.
func looksMeasured(text []byte) bool {
	return dressedNumber.Match(text) || spreadsheetError.Match(text)
}

// formulaStarts are the characters with which a spreadsheet takes a cell for a formula.
const formulaStarts = "=+-@\t\r"

// AppendText appends a name or a label as one CSV cell that a spreadsheet will show
// as text. What would be a formula gets a leading apostrophe, which Read removes.
func AppendText(dst []byte, text string, separator byte) []byte {
	if bare := strings.TrimLeft(text, "'"); bare != "" && strings.IndexByte(formulaStarts, bare[0]) >= 0 {
		if _, end := decimal.Parse([]byte(text), 0, '.'); end < len(text) {
			text = "'" + text
		}
	}
	return appendCell(dst, []byte(text), separator)
}

// unescape undoes AppendText's apostrophe.
func unescape(text []byte) []byte {
	if len(text) > 1 && text[0] == '\'' {
		if bare := bytes.TrimLeft(text, "'"); len(bare) > 0 && strings.IndexByte(formulaStarts, bare[0]) >= 0 {
			return text[1:]
		}
	}
	return text
}

// appendCell quotes a cell if any reader could take part of it for a separator or a comment.
func appendCell(dst, text []byte, separator byte) []byte {
	for _, c := range text {
		if c == separator || c < ' ' || c == '"' || c == '\'' && text[len(text)-1] == c || c == '#' || c == '%' || c == '!' || c == ';' {
			return append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
		}
	}
	return append(dst, text...)
}
