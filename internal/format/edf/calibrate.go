package edf

import (
	"context"
	"math"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
)

// extent is the range of a channel's values. The bounds are NaN if a value is missing.
type extent struct {
	low, high  float64
	fractional bool
}

// blockCells is the values that are read at a time.
const blockCells = 1 << 16

// measure passes over the table once, since the header must state each channel's range.
func measure(ctx context.Context, table *dataset.Table) ([]extent, error) {
	rows, cols := table.Values.Dims()
	blockRows := max(1, blockCells/cols)
	empty := func(extents []extent) []extent {
		for j := range extents {
			extents[j] = extent{low: math.Inf(1), high: math.Inf(-1)}
		}
		return extents
	}
	type part struct {
		block   []float64
		extents []extent
	}
	total := empty(make([]extent, cols))
	err := parallel.Reduce(ctx, parallel.Pieces(rows, blockRows),
		func() part { return part{make([]float64, min(rows, blockRows)*cols), make([]extent, cols)} },
		func(p part, i int) error {
			start, end := parallel.Piece(i, rows, blockRows)
			block := p.block[:(end-start)*cols]
			if err := table.Values.ReadRows(block, start); err != nil {
				return err
			}
			for empty(p.extents); len(block) > 0; block = block[cols:] {
				widen(p.extents, block)
			}
			return nil
		},
		func(p part) {
			for j, e := range p.extents {
				total[j] = extent{min(total[j].low, e.low), max(total[j].high, e.high), total[j].fractional || e.fractional}
			}
		})
	return total, err
}

func widen(extents []extent, row []float64) {
	for j, v := range row[:len(extents)] {
		e := &extents[j]
		if !(v >= e.low && v <= e.high) {
			e.low, e.high = min(e.low, v), max(e.high, v)
		}
		if !e.fractional && v != math.Trunc(v) {
			e.fractional = true
		}
	}
}

// calibrate chooses the map from a channel's values to codes. Whole numbers stay
// exact if they fit, and anything else is spread over every code.
func (v Variant) calibrate(c dataset.Channel, e extent, sourceFormat string) (s signal, wraps bool, err error) {
	lowest, highest := v.codeRange()
	s = signal{unit: ascii(c.Unit, numberWidth), digitalMin: lowest, digitalMax: highest}
	span := highest - lowest
	switch {
	case !(math.Abs(e.low) < 1e300 && math.Abs(e.high) < 1e300):
		return s, false, fault.Invalidf("format", "%s cannot hold the missing values of channel %q; use mat, npy or csv", v.name, c.Name)
	case !e.fractional && e.low >= lowest && e.high <= highest:
		s.physicalMin, s.physicalMax = lowest, highest
	case v.holdsCodes(c.Name):
		return s, false, fault.Invalidf("format", "BDF needs channel %q to hold 24-bit whole numbers, and it does not; use edf, mat or npy", c.Name)
	case !e.fractional && e.high-e.low <= span && e.low > -1e7 && e.low+span <= maxNumber:
		s.physicalMin, s.physicalMax = e.low, e.low+span
	case sourceFormat == "bdf" && BDF.holdsCodes(c.Name):
		// BioSemi's trigger inputs are the low 16 bits; the rest is the amplifier's state.
		s.physicalMin, s.physicalMax, wraps = 0, span, true
	case !e.fractional && c.Type == dataset.Trigger:
		return s, false, fault.Invalidf("format", "the codes of channel %q run from %.0f to %.0f, which %s cannot hold exactly; use a wider format, such as mat",
			c.Name, e.low, e.high, v.name)
	default:
		s.physicalMin, s.physicalMax = fit(e.low, math.Floor), fit(e.high, math.Ceil)
		if s.physicalMin == s.physicalMax {
			s.physicalMax = fit(e.high+math.Abs(e.high), math.Ceil)
		}
	}
	return s, wraps, nil
}

// labels shortens names to what a header holds, and keeps them distinct.
func labels(channels []dataset.Channel) []string {
	out := make([]string, len(channels))
	taken := map[string]bool{"": true, EDF.annotationLabel(): true, BDF.annotationLabel(): true}
	for i, c := range channels {
		out[i] = ascii(c.Name, labelWidth)
		for n := i + 1; taken[out[i]]; n += len(channels) {
			suffix := "~" + strconv.Itoa(n)
			out[i] = ascii(c.Name, labelWidth-len(suffix)) + suffix
		}
		taken[out[i]] = true
	}
	return out
}

var spelledOut = strings.NewReplacer("µ", "u", "μ", "u", "°", "deg", "Ω", "Ohm", "Ω", "Ohm")

// ascii fits text to a header's field: accents go, and other characters become "_".
func ascii(s string, width int) string {
	s = strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Mn, r):
			return -1
		case r < ' ' || r > '~':
			return '_'
		}
		return r
	}, norm.NFKD.String(spelledOut.Replace(s)))
	return strings.TrimSpace(s[:min(len(s), width)])
}
