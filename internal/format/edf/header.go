// Package edf reads and writes the European Data Format (Kemp et al. 1992), EDF+
// (Kemp and Olivan 2003) and BioSemi's 24-bit variant of both, BDF.
//
// A file is a text header and a run of equal records. Each record holds a fixed
// number of integer codes of each signal in turn.
package edf

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/icad-project/icad/internal/fault"
)

// Variant is EDF or BDF.
type Variant struct {
	name  string
	magic string
	// width is the bytes in one code.
	width int
}

// The two variants.
var (
	EDF = Variant{"EDF", "0       ", 2}
	BDF = Variant{"BDF", "\xffBIOSEMI", 3}
)

func (v Variant) codeRange() (lowest, highest float64) {
	half := float64(int(1) << (8*v.width - 1))
	return -half, half - 1
}

func (v Variant) annotationLabel() string { return v.name + " Annotations" }

const (
	// blockSize is the size of the fixed header, and of each signal's share of the rest.
	blockSize  = 256
	labelWidth = 16
	// numberWidth is the characters that the header allows a number.
	numberWidth = 8
	maxSignals  = 9999
	maxNumber   = 99_999_999
)

// The widths of the fixed header's fields, and of each signal's, in file order.
var (
	fixedWidths  = []int{8, 80, 80, 8, 8, 8, 44, 8, 8, 4}
	signalWidths = []int{labelWidth, 80, 8, 8, 8, 8, 8, 80, 8, 32}
)

// Recognize reports whether a file starts like this variant. Text can start with a
// zero and seven spaces too, so the header must have no line end, and state its own size.
func (v Variant) Recognize(head []byte) bool {
	if v == BDF || len(head) < blockSize {
		return bytes.HasPrefix(head, []byte(v.magic)) && (v == BDF || !bytes.ContainsAny(head, "\r\n"))
	}
	size, err := strconv.Atoi(DecodeText(head[184:192]))
	return DecodeText(head[:8]) == "0" && err == nil && size > 0 && size%blockSize == 0 && !bytes.ContainsRune(head[:blockSize], '\n')
}

type header struct {
	Variant
	// start is the whole second in which the first record begins, or zero.
	start         time.Time
	discontinuous bool
	// records is -1 if the recorder never closed the file.
	records  int
	duration float64
	signals  []signal
}

type signal struct {
	label, unit                                      string
	physicalMin, physicalMax, digitalMin, digitalMax float64
	// samples counts the codes in one record, and at is their offset in it.
	samples int
	at      int64
}

func (s signal) isAnnotations() bool {
	return s.label == EDF.annotationLabel() || s.label == BDF.annotationLabel()
}

// scaling returns the map from codes to physical values.
func (s signal) scaling() (gain, offset float64) {
	gain = (s.physicalMax - s.physicalMin) / (s.digitalMax - s.digitalMin)
	return gain, s.physicalMin - gain*s.digitalMin
}

func (h *header) size() int64 { return int64(blockSize * (1 + len(h.signals))) }

// placeSignals sets each signal's offset and returns the size of a record.
func (h *header) placeSignals() (recordSize int64) {
	for i := range h.signals {
		h.signals[i].at = recordSize
		recordSize += int64(h.signals[i].samples * h.width)
	}
	return recordSize
}

func (v Variant) invalid(format string, args ...any) error {
	return fault.Invalidf("", "the "+v.name+" file "+format, args...)
}

// DecodeText decodes a field or an annotation, less its padding. Whatever their
// files declare, recorders write either UTF-8 or, for "µV", the Windows code page.
func DecodeText(b []byte) string {
	if !utf8.Valid(b) {
		b, _ = charmap.Windows1252.NewDecoder().Bytes(b) // Every byte decodes.
	}
	return strings.Trim(string(b), " \x00")
}

// numbers parses numeric fields, and remembers the first that is not one.
type numbers struct {
	Variant
	err error
}

func (p *numbers) real(field, what string) float64 {
	v, err := strconv.ParseFloat(strings.Replace(field, ",", ".", 1), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		p.fail(field, what)
	}
	return v
}

func (p *numbers) whole(field, what string, least int) int {
	v := p.real(field, what)
	if v != math.Trunc(v) || v < float64(least) || v > maxNumber {
		p.fail(field, what)
		return 0
	}
	return int(v)
}

func (p *numbers) fail(field, what string) {
	if p.err == nil {
		p.err = p.invalid("has a damaged header: %s is %q", what, field)
	}
}

// readFields reads a header block in which each field is repeated n times.
func readFields(file *io.SectionReader, at int64, widths []int, n int) ([][]string, error) {
	b := make([]byte, blockSize*n)
	if got, err := file.ReadAt(b, at); got < len(b) {
		return nil, err
	}
	items := make([][]string, n)
	for _, width := range widths {
		for i := range items {
			items[i], b = append(items[i], DecodeText(b[:width])), b[width:]
		}
	}
	return items, nil
}

func readHeader(file *io.SectionReader, v Variant) (*header, error) {
	if file.Size() < blockSize {
		return nil, v.invalid("is cut short: it has %d bytes, and the header alone takes %d", file.Size(), blockSize)
	}
	fixed, err := readFields(file, 0, fixedWidths, 1)
	if err != nil {
		return nil, err
	}
	f, p := fixed[0], numbers{Variant: v}
	if isBDF := strings.HasSuffix(f[0], "BIOSEMI"); isBDF != (v == BDF) {
		return nil, v.invalid("does not start as one; leave out the format option")
	}
	h := &header{
		Variant:       v,
		start:         parseStart(f[2], f[3], f[4]),
		discontinuous: strings.HasPrefix(f[6], "EDF+D") || strings.HasPrefix(f[6], "BDF+D"),
		records:       p.whole(f[7], "the number of records", -1),
		duration:      p.real(f[8], "the duration of a record"),
	}
	count, size := p.whole(f[9], "the number of signals", 1), p.whole(f[5], "its size", 0)
	switch due := blockSize * (1 + count); {
	case p.err != nil:
		return nil, p.err
	case size != due:
		return nil, v.invalid("has a damaged header: it states a size of %d bytes, but %d signals take %d", size, count, due)
	case file.Size() < int64(due):
		return nil, v.invalid("is cut short: it has %d bytes, and the header of %d signals takes %d", file.Size(), count, due)
	}
	fields, err := readFields(file, blockSize, signalWidths, count)
	if err != nil {
		return nil, err
	}
	for i, f := range fields {
		of := fmt.Sprintf(" of signal %d (%s)", i+1, f[0])
		s := signal{label: f[0], unit: f[2], samples: p.whole(f[8], "the number of samples"+of, 1)}
		if !s.isAnnotations() {
			s.physicalMin, s.physicalMax = p.real(f[3], "the physical minimum"+of), p.real(f[4], "the physical maximum"+of)
			s.digitalMin, s.digitalMax = p.real(f[5], "the digital minimum"+of), p.real(f[6], "the digital maximum"+of)
		}
		h.signals = append(h.signals, s)
	}
	return h, p.err
}

// unknownStart is what EDF+ says to write for a recording with no date.
var unknownStart = time.Date(1985, 1, 1, 0, 0, 0, 0, time.UTC)

var (
	threeNumbers = regexp.MustCompile(`^(\d+)\D+(\d+)\D+(\d+|yy)$`)
	fullYear     = regexp.MustCompile(`^Startdate \d\d-[A-Za-z]{3}-(\d{4})`)
)

// parseStart returns zero for a date that is withheld or makes no sense.
func parseStart(recording, date, clock string) time.Time {
	d, c := threeNumbers.FindStringSubmatch(date), threeNumbers.FindStringSubmatch(clock)
	if d == nil || c == nil {
		return time.Time{}
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // Only "yy" fails, and then the full year follows.
		return n
	}
	year := 1985 + (number(d[3])+15)%100
	if y := fullYear.FindStringSubmatch(recording); y != nil {
		year = number(y[1])
	}
	t := time.Date(year, time.Month(number(d[2])), number(d[1]), number(c[1]), number(c[2]), number(c[3]), 0, time.UTC)
	if t.Equal(unknownStart) || t.Day() != number(d[1]) || int(t.Month()) != number(d[2]) || t.Year() > 9000 {
		return time.Time{}
	}
	return t
}

func (h *header) encode() []byte {
	start, date := unknownStart, "X"
	if !h.start.IsZero() {
		start, date = h.start, strings.ToUpper(h.start.Format("02-Jan-2006"))
	}
	kind := h.name + "+C"
	if h.discontinuous {
		kind = h.name + "+D"
	}
	b := appendFields(nil, fixedWidths, [][]string{{
		h.magic, "X X X X", "Startdate " + date + " X X icad", start.Format("02.01.06"), start.Format("15.04.05"),
		strconv.FormatInt(h.size(), 10), kind, strconv.Itoa(h.records), spell(h.duration), strconv.Itoa(len(h.signals)),
	}})
	var signals [][]string
	for _, s := range h.signals {
		signals = append(signals, []string{
			s.label, "", s.unit, spell(s.physicalMin), spell(s.physicalMax), spell(s.digitalMin), spell(s.digitalMax),
			"", strconv.Itoa(s.samples), "",
		})
	}
	return appendFields(b, signalWidths, signals)
}

func appendFields(b []byte, widths []int, items [][]string) []byte {
	for f, width := range widths {
		for _, item := range items {
			b = append(append(b, item[f]...), strings.Repeat(" ", width-len(item[f]))...)
		}
	}
	return b
}

// spell writes v exactly, in the plainest way that fits a numeric field if any does.
func spell(v float64) string {
	plain := strconv.FormatFloat(v+0, 'f', -1, 64)
	if len(plain) <= numberWidth {
		return plain
	}
	if bare, ok := strings.CutPrefix(plain, "0."); ok && len(bare) < numberWidth {
		return "." + bare
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(v, 'e', -1, 64), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	power, _ := strconv.Atoi(exponent) // FormatFloat wrote it.
	return whole + fraction + "E" + strconv.Itoa(power-len(fraction))
}

// fit rounds v, by math.Floor, Ceil or Round, to the most digits that a numeric field holds.
func fit(v float64, round func(float64) float64) float64 {
	if len(spell(v)) <= numberWidth {
		return v
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(v, 'e', -1, 64), "e")
	m, _ := strconv.ParseFloat(mantissa, 64)
	power, _ := strconv.Atoi(exponent)
	for decimals := numberWidth - 1; ; decimals-- {
		// Going through text gives the float that a reader of the field will get.
		r, _ := strconv.ParseFloat(fmt.Sprintf("%.0fe%d", round(m*math.Pow10(decimals)), power-decimals), 64)
		if len(spell(r)) <= numberWidth || decimals == 0 {
			return r
		}
	}
}
