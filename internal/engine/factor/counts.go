package factor

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// LargestCount is where the rounding of single precision reaches a hundredth of a count's own noise.
const LargestCount = 1e10

// NotCount is the error for the first value of a matrix that is not a whole number from 0 to LargestCount. Places count from 0.
type NotCount struct {
	Row, Col int
	Value    float64
}

func (e *NotCount) Error() string {
	return fmt.Sprintf("row %d, column %d (both count from 0) holds %v, which is not a count", e.Row, e.Col, e.Value)
}

// CheckCounts returns how many cells are above zero, or a *NotCount.
func CheckCounts(ctx context.Context, x engine.Matrix) (nonZeros int64, err error) {
	err = visitCounts(ctx, x, func(_, _ int, v float64) {
		if v > 0 {
			nonZeros++
		}
	})
	return nonZeros, err
}

// visitCounts reads, in order, the cells that are missing or above zero.
func visitCounts(ctx context.Context, x engine.Matrix, visit func(row, col int, v float64)) error {
	rows, cols := x.Dims()
	stored := int64(rows) * int64(cols)
	if sparse, ok := x.(engine.SparseMatrix); ok {
		stored = sparse.NonZeros()
	}
	height := int(1 + (1<<16)*int64(rows)/(stored+1))
	for start := 0; start < rows && ctx.Err() == nil; start += height {
		block, err := nmf.ReadSparse(x, start, min(rows, start+height))
		if err != nil {
			return err
		}
		for i := range block.Rows {
			for p := block.RowStart[i]; p < block.RowStart[i+1]; p++ {
				if v := block.Values[p]; v < 0 || v > LargestCount || v > math.Floor(v) {
					return &NotCount{start + i, int(block.Columns[p]), v}
				} else if v != 0 {
					visit(start+i, int(block.Columns[p]), v)
				}
			}
		}
	}
	return ctx.Err()
}

// counts lists the cells of a matrix that are above zero, row by row.
type counts struct {
	length [2]int
	at     kernel.Pattern
	values []float32
	// bands cut the rows into pieces of work. Each gives the first row and the first cell, and the last is the end.
	bands [][2]int
	gaps  []cell
	// dense has every cell, with zeros in the gaps, if there are enough for that to be faster.
	dense kernel.Mat[float32]
	// total is Σ x, and saturated the log likelihood of a model that fits exactly.
	total, saturated float64
}

func isDense(nonZeros int64, rows, cols int) bool {
	return !(&nmf.Summary{Rows: rows, Cols: cols, NonZeros: nonZeros}).IsSparse(nmf.KL, false)
}

func loadCounts(ctx context.Context, x engine.Matrix, nonZeros int64) (*counts, error) {
	rows, cols := x.Dims()
	d := &counts{length: [2]int{rows, cols}, bands: [][2]int{{0, 0}}, values: make([]float32, 0, nonZeros)}
	d.at = kernel.Pattern{Near: make([]int32, 0, nonZeros), Far: make([]int32, 0, nonZeros)}
	if isDense(nonZeros, rows, cols) {
		d.dense = kernel.New[float32](rows, cols)
	}
	// Each band has sums of its own for every column, so it must be large enough to pay for them.
	bandCells, lastRow := max(1<<14, 4*cols), 0
	err := visitCounts(ctx, x, func(i, j int, v float64) {
		if math.IsNaN(v) {
			d.gaps = append(d.gaps, cell{int32(i), int32(j)})
			return
		}
		if i > lastRow && len(d.values)-d.bands[len(d.bands)-1][1] >= bandCells {
			d.bands = append(d.bands, [2]int{i, len(d.values)})
		}
		d.at.Near, d.at.Far, d.values, lastRow = append(d.at.Near, int32(i)), append(d.at.Far, int32(j)), append(d.values, float32(v)), i
		d.total, d.saturated = d.total+v, d.saturated+v*math.Log(v)-v-logFactorial(v)
		if d.dense.Rows > 0 {
			d.dense.Row(i)[j] = float32(v)
		}
	})
	d.bands = append(d.bands, [2]int{rows, len(d.values)})
	return d, err
}

// leastEntry keeps the products of factors in single precision clear of underflow.
const leastEntry = 1e-12

// pass compares the counts with a pair of factors, which have a row for each sample or channel.
type pass struct {
	*counts
	factors [2]kernel.Mat[float32]
	// slopes are the derivatives of Σ x·ln λ by each entry. Times the entry, that is the count that it is expected to take.
	slopes [2]kernel.Mat[float32]
	// fillsGaps makes the slopes of dense counts treat each missing cell as fitted exactly, so that it cancels against Σ λ over all cells.
	fillsGaps bool
	// across is the transpose of mixing, for dense counts.
	across kernel.Mat[float32]
	parts  shelf[*passPart]
}

type passPart struct {
	slopes kernel.Mat[float32]
	rates  []float32
	fit    float64
}

func (d *counts) newPass(k int) *pass {
	p := &pass{counts: d}
	for axis, n := range d.length {
		p.factors[axis], p.slopes[axis] = d.newFactor(n, k), d.newFactor(n, k)
	}
	p.across = kernel.New[float32](k, d.dense.Cols)
	return p
}

func (d *counts) newFactor(n, k int) kernel.Mat[float32] {
	if d.dense.Rows > 0 {
		return kernel.New[float32](n, k)
	}
	return kernel.NewGathered[float32](n, k)
}

// chunkCells of rates stay in the first cache.
const chunkCells = 2048

// run renews the slopes. If measure is set it returns Σ ln(λ^x/x!): the log likelihood without its −Σ λ.
func (p *pass) run(ctx context.Context, measure bool) (fit float64, err error) {
	k, work := p.factors[mixing].Cols, p.sparseBand
	if p.dense.Rows > 0 {
		work = p.denseBand
		kernel.Transpose(p.across, p.factors[mixing])
	}
	clear(p.slopes[mixing].Data)
	defer p.parts.restock()
	err = parallel.Reduce(ctx, len(p.bands)-1, func() *passPart {
		return p.parts.take(func() *passPart {
			return &passPart{slopes: p.newFactor(p.length[mixing], k), rates: make([]float32, max(4*chunkCells, 12*p.dense.Cols))}
		})
	}, func(part *passPart, b int) error {
		clear(part.slopes.Data)
		part.fit = 0
		work(part, p.bands[b], p.bands[b+1], measure)
		return nil
	}, func(part *passPart) {
		kernel.Axpy(p.slopes[mixing].Data, 1, part.slopes.Data)
		fit += part.fit
	})
	if measure && p.dense.Rows > 0 {
		fit += kernel.Dot(columnSums(p.factors[sources]), columnSums(p.factors[mixing]))
	}
	return fit + p.saturated, err
}

// divide replaces rates by counts/rates.
func (part *passPart) divide(rates, counts []float32, measure bool) {
	const least = leastEntry * leastEntry
	if !measure {
		kernel.Quotient(rates, counts, least)
		return
	}
	for start := 0; start < len(counts); start += chunkCells {
		end := min(len(counts), start+chunkCells)
		part.fit -= kernel.Divergence(rates[start:end], counts[start:end], least)
	}
}

func (p *pass) denseBand(part *passPart, from, to [2]int, measure bool) {
	y, m := p.factors[mixing], p.dense.Cols
	for start, height := from[0], len(part.rates)/m; start < to[0]; start += height {
		end := min(to[0], start+height)
		s, rates := p.factors[sources].RowRange(start, end), kernel.Wrap(part.rates, end-start, m)
		kernel.Mul(rates, s, p.across)
		part.divide(rates.Data, p.dense.Data[start*m:end*m], measure)
		if p.fillsGaps {
			n, _ := slices.BinarySearchFunc(p.gaps, start, func(gap cell, row int) int { return int(gap.row) - row })
			for ; n < len(p.gaps) && int(p.gaps[n].row) < end; n++ {
				rates.Data[(int(p.gaps[n].row)-start)*m+int(p.gaps[n].col)] = 1
			}
		}
		kernel.Mul(p.slopes[sources].RowRange(start, end), rates, y)
		kernel.TMulAdd(part.slopes, rates, s)
	}
}

func (p *pass) sparseBand(part *passPart, from, to [2]int, measure bool) {
	s, y := p.factors[sources], p.factors[mixing]
	p.slopes[sources].RowRange(from[0], to[0]).Clear()
	for start := from[1]; start < to[1]; start += chunkCells {
		end := min(to[1], start+chunkCells)
		rates, at := part.rates[:end-start], kernel.Pattern{Near: p.at.Near[start:end], Far: p.at.Far[start:end]}
		if kernel.SampledDots(rates, s, y, at); measure {
			part.fit += kernel.Moments(rates)[0]
		}
		part.divide(rates, p.values[start:end], measure)
		kernel.SparseMulAdd(p.slopes[sources], y, at, rates)
		kernel.SparseMulAdd(part.slopes, s, kernel.Pattern{Near: at.Far, Far: at.Near}, rates)
	}
}

func columnSums[F kernel.Float](m kernel.Mat[F]) []float64 {
	const together = 16 // Rows are few cells long, so many are added as one vector.
	width := m.Stride * min(together, m.Rows)
	room := make([]float64, 2*width)
	sums, wide := room[:width], room[width:]
	for cells := range slices.Chunk(m.Data[:m.Rows*m.Stride], width) {
		kernel.Convert(wide[:len(cells)], cells)
		kernel.Axpy(sums[:len(cells)], 1, wide[:len(cells)])
	}
	for start := m.Stride; start < width; start += m.Stride {
		for c, v := range sums[start:][:m.Cols] {
			sums[c] += v
		}
	}
	return sums[:m.Cols:m.Cols]
}

// exposures returns, for each entry of one factor, the sum of the other over the observed
// cells: the derivative of Σ λ. With no gaps every row is the same, and they share storage.
func exposures[F kernel.Float](d *counts, axis nmf.Axis, other kernel.Mat[F]) matrix {
	whole := matrix{Data: columnSums(other), Rows: d.length[axis], Cols: other.Cols}
	if len(d.gaps) == 0 {
		return whole
	}
	own := clone(whole)
	for _, gap := range d.gaps {
		place := [2]int{int(gap.row), int(gap.col)}
		row := own.Row(place[axis])
		for c, v := range other.Row(place[axis.Other()]) {
			row[c] = max(0, row[c]-float64(v))
		}
	}
	return own
}

// expectedTotal is Σ λ over the observed cells, given one factor and its exposures.
func expectedTotal[F kernel.Float](f kernel.Mat[F], exposure matrix) (total float64) {
	if exposure.Stride == 0 {
		return kernel.Dot(columnSums(f), exposure.Data)
	}
	for i := range f.Rows {
		for c, e := range exposure.Row(i) {
			total += e * float64(f.Row(i)[c])
		}
	}
	return total
}

func (p *pass) expectedTotal() float64 {
	return expectedTotal(p.factors[mixing], exposures(p.counts, mixing, p.factors[sources]))
}
