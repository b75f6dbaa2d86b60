package recommend

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/order"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
)

// Layout says which samples are neighbours. The zero Layout is a series in time.
type Layout struct {
	// Voxels gives each sample's place on a grid of this Shape, whose first axis runs fastest.
	Shape  [3]int
	Voxels []int

	samples int
}

func (l *Layout) place(sample int) [3]int {
	v := l.Voxels[sample]
	return [3]int{v % l.Shape[0], v / l.Shape[0] % l.Shape[1], v / l.Shape[0] / l.Shape[1]}
}

// steps returns the step along each axis, which cannot pass its length.
func (l *Layout) steps(step int) [3]int {
	if l.Voxels == nil {
		return [3]int{min(step, l.samples), 1, 1}
	}
	return [3]int{min(step, l.Shape[0]), min(step, l.Shape[1]), min(step, l.Shape[2])}
}

// phases returns the number of subsamples into which a step divides the samples.
func (l *Layout) phases(step int) int {
	s := l.steps(step)
	return s[0] * s[1] * s[2]
}

// phase returns the subsample that a sample belongs to.
func (l *Layout) phase(step, sample int) int {
	if l.Voxels == nil {
		return sample % step
	}
	p, s := l.place(sample), l.steps(step)
	return p[0]%s[0] + s[0]*(p[1]%s[1]+s[1]*(p[2]%s[2]))
}

// counts returns the size of each subsample.
func (l *Layout) counts(step int) []int {
	counts := make([]int, l.phases(step))
	for sample := range l.samples {
		counts[l.phase(step, sample)]++
	}
	return counts
}

// mostPhases subsamples, each with another offset, have their spectra averaged. One alone, if
// small, would leave the answer to chance, and could miss a source that covers few samples.
const mostPhases = 8

// subsampled returns the mean spectrum of up to the given number of subsamples.
func (e *estimation) subsampled(ctx context.Context, step, wanted int) (order.Spectrum, error) {
	if step == 1 {
		return e.full.Criteria(), nil
	}
	m := len(e.full.Mean)
	const plenty, mostCells = 32, 1 << 20 // Samples for each channel, and cells in all the covariances.
	wanted = min(wanted, parallel.Pieces(plenty*m*e.layout.phases(step), e.layout.samples), mostCells/(m*m))
	phases := e.fullestPhases(step, max(1, wanted))
	sums, err := e.phaseSums(ctx, step, phases)
	if err != nil {
		return order.Spectrum{}, err
	}
	spectra := make([]order.Spectrum, len(phases))
	err = parallel.For(ctx, len(phases), func(i int) (err error) {
		spectra[i], err = e.spectrumOf(ctx, sums.RowRange(i*(m+1), (i+1)*(m+1)))
		return err
	})
	if err != nil {
		return order.Spectrum{}, err
	}
	mean := order.Spectrum{Values: make([]float64, len(e.full.Values))}
	for _, s := range spectra {
		kernel.Axpy(mean.Values, 1/float64(len(spectra)), s.Values)
		mean.Samples += s.Samples
	}
	mean.Samples /= float64(len(spectra))
	return mean, nil
}

// fullestPhases returns an even spread, from the first, of the subsamples that have no fewer samples than their share.
func (e *estimation) fullestPhases(step, wanted int) []int {
	counts := e.layout.counts(step)
	var full []int
	for phase, count := range counts {
		if count >= e.layout.samples/len(counts) && count > len(e.full.Mean) {
			full = append(full, phase)
		}
	}
	chosen := make([]int, min(wanted, len(full)))
	for i := range chosen {
		chosen[i] = full[i*len(full)/len(chosen)]
	}
	return chosen
}

// phaseSums reads the data once. It returns, one above the other, each subsample's sums of products
// of the channels and a last channel of ones, whose products are the sums and the count.
func (e *estimation) phaseSums(ctx context.Context, step int, phases []int) (view.Block, error) {
	x, m := e.full.Centred(), len(e.full.Mean)
	slot := make([]int, e.layout.phases(step))
	for i, phase := range phases {
		slot[phase] = i + 1
	}
	type part struct{ sums, picked view.Block }
	newSums := func() view.Block { return kernel.New[float64](len(phases)*(m+1), m+1) }
	const batch = 64
	pieces, total := view.Pieces(x), newSums()
	return total, parallel.Reduce(ctx, len(pieces), func() part { return part{newSums(), kernel.New[float64](len(phases)*batch, m+1)} },
		func(p part, piece int) error {
			p.sums.Clear()
			waiting := make([]int, len(phases))
			flush := func(i int) {
				kernel.TGramAdd(p.sums.RowRange(i*(m+1), (i+1)*(m+1)), p.picked.RowRange(i*batch, i*batch+waiting[i]))
				waiting[i] = 0
			}
			err := view.Visit(x, pieces[piece], func(block view.Block, start int) error {
				for row := range block.Rows {
					if i := slot[e.layout.phase(step, start+row)] - 1; i >= 0 {
						to := p.picked.Row(i*batch + waiting[i])
						to[copy(to, block.Row(row))] = 1
						if waiting[i]++; waiting[i] == batch {
							flush(i)
						}
					}
				}
				return ctx.Err()
			})
			for i := range phases {
				flush(i)
			}
			return err
		}, func(p part) { kernel.Axpy(total.Data, 1, p.sums.Data) })
}

// spectrumOf turns one subsample's sums into as many eigenvalues as the whole data have.
func (e *estimation) spectrumOf(ctx context.Context, sums view.Block) (order.Spectrum, error) {
	kernel.Mirror(sums)
	m, divisors := len(e.full.Mean), e.full.Divisors
	totals, covariance := sums.Row(m), mat.NewDense(m, m, nil)
	for i := range m {
		row := covariance.RawRowView(i)
		kernel.Axpy(sums.Row(i), -totals[i]/totals[m], totals)
		kernel.Scale(row, 1/totals[m]/divisors[i], sums.Row(i)[:m])
		floats.Div(row, divisors)
	}
	eigen, err := linalg.EigenSym(ctx, covariance)
	if err != nil {
		return order.Spectrum{}, err
	}
	values := eigen.Values[:len(e.full.Values)]
	for i, v := range values { // A direction that the subsample misses must not reach zero.
		values[i] = math.Max(v, 1e-6*e.full.Values[i])
	}
	return order.Spectrum{Values: values, Samples: totals[m]}, nil
}
