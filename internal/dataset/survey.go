package dataset

import (
	"context"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/fault"
)

// The spacing of floating-point values, as a share of their size.
const (
	SingleStep = 0x1p-23
	DoubleStep = 0x1p-52
)

// WriteUpload is WriteMatrix for values that come from outside. In the same pass it
// refuses infinities, and records in t each channel's range and missing cells.
func WriteUpload(ctx context.Context, w io.Writer, t *Table) error {
	s := &survey{channels: t.Channels}
	single, err := writeMatrix(ctx, w, t.Values, s)
	if err != nil {
		return err
	}
	rows, _ := t.Values.Dims()
	_, t.Sparse = t.Values.(engine.SparseMatrix)
	t.Missing = 0
	for j := range t.Channels {
		total := s.total(j)
		if t.Sparse && total.stored < rows {
			total.min, total.max = min(total.min, 0), max(total.max, 0)
		}
		c := &t.Channels[j]
		c.Min, c.Max, c.Missing = 0, 0, total.missing
		if total.min <= total.max {
			c.Min, c.Max = total.min, total.max
		}
		if scaled, ok := t.Values.(*Scaled); ok && total.min <= total.max {
			gain, offset := scaled.At(j)
			low, high := physical(total.min, gain, offset), physical(total.max, gain, offset)
			if c.Min, c.Max = min(low, high), max(low, high); math.IsInf(low, 0) || math.IsInf(high, 0) {
				return fault.Invalidf("", "channel %q is infinite once the header's scale is applied; the header is damaged", c.Name)
			}
		}
		t.Missing += c.Missing
		// Values that all fit float32 were rounded to it, even if they were then saved wider.
		if single && c.Step == 0 {
			c.RelativeStep = max(c.RelativeStep, SingleStep)
		}
	}
	return nil
}

// tally sums up some of a channel's values.
type tally struct {
	min, max float64
	missing  int64
	// stored counts the cells that a sparse matrix holds.
	stored int
}

// survey gathers tallies from several cores, each of which borrows its own set.
type survey struct {
	channels []Channel
	mu       sync.Mutex
	idle     [][]tally
}

func emptyTally() tally { return tally{min: math.Inf(1), max: math.Inf(-1)} }

func (s *survey) borrow() []tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.idle); n > 0 {
		set := s.idle[n-1]
		s.idle = s.idle[:n-1]
		return set
	}
	return slices.Repeat([]tally{emptyTally()}, len(s.channels))
}

func (s *survey) giveBack(set []tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, set)
}

func (s *survey) total(channel int) tally {
	total := emptyTally()
	for _, set := range s.idle {
		t := set[channel]
		total = tally{min(total.min, t.min), max(total.max, t.max), total.missing + t.missing, total.stored + t.stored}
	}
	return total
}

// widen takes in a value that is missing or outside the range so far. It reports whether v is allowed.
func (t *tally) widen(v float64) bool {
	switch {
	case math.IsInf(v, 0):
		return false
	case math.IsNaN(v):
		t.missing++
	default:
		t.min, t.max = min(t.min, v), max(t.max, v)
	}
	return true
}

func surveyDense[F kernel.Float](s *survey, values []F, start int) error {
	if s == nil {
		return nil
	}
	set := s.borrow()
	defer s.giveBack(set)
	if sum := kernel.Sum(values); sum-sum == 0 { // No value is missing or infinite.
		surveyFinite(set, values)
		return nil
	}
	for row := start; len(values) > 0; row, values = row+1, values[len(set):] {
		for j, value := range values[:len(set)] {
			t, v := &set[j], float64(value)
			if inRange := v >= t.min && v <= t.max; !inRange && !t.widen(v) {
				return s.infinite(row, j)
			}
		}
	}
	return nil
}

var extremeBuffers Pool[byte]

// surveyFinite takes several short rows as one long one, so that they fill the vectors.
func surveyFinite[F kernel.Float](set []tally, values []F) {
	const minRun = 512
	run := min(len(values), max(1, minRun/len(set))*len(set))
	buffer := extremeBuffers.Get(16 * run)
	defer extremeBuffers.Put(buffer)
	low, high := FromBytes[F](*buffer)[:run], FromBytes[F](*buffer)[run:2*run]
	copy(low, values)
	copy(high, values)
	for x := range slices.Chunk(values, run) {
		kernel.Extremes(low, high, x)
	}
	for ; len(low) > 0; low, high = low[len(set):], high[len(set):] {
		for j := range set {
			set[j].min, set[j].max = min(set[j].min, float64(low[j])), max(set[j].max, float64(high[j]))
		}
	}
}

func (s *survey) addSparse(m *engine.CSR, start int) error {
	if s == nil {
		return nil
	}
	set := s.borrow()
	defer s.giveBack(set)
	for row := range m.Rows {
		for p := m.RowStart[row]; p < m.RowStart[row+1]; p++ {
			t, v := &set[m.Columns[p]], m.Values[p]
			t.stored++
			if inRange := v >= t.min && v <= t.max; !inRange && !t.widen(v) {
				return s.infinite(start+row, int(m.Columns[p]))
			}
		}
	}
	return nil
}

func (s *survey) infinite(row, col int) error {
	return fault.Invalidf("", "row %d, column %d (counted from 0; channel %q) is infinite; replace it with a number, or with NaN if it is missing",
		row, col, s.channels[col].Name)
}
