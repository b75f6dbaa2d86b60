package reliability

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/view"
)

// mostBlocks is the number of stretches from which the halves of one recording are dealt.
const mostBlocks = 20

// splitHalf fits both halves of several splits, and gives each component the least correlation that
// it reached between halves. One split would not do: it can match Gaussian components by chance.
func (s *study) splitHalf(ctx context.Context) error {
	s.Runs -= s.Runs % 2
	parts, count := s.Spans, s.Datasets
	if count < 2 {
		count = min(mostBlocks, max(2, s.Z.Cols/s.blockLength())) &^ 1
		parts, s.BlockLength = make(view.Spans, count), s.Z.Cols/count
		for i := range parts {
			parts[i] = view.Span{Start: i * s.Z.Cols / count, End: (i + 1) * s.Z.Cols / count}
		}
	}
	err := s.runAll(ctx, func(run int, scratch *resampler) (*Sample, error) {
		dealt := s.random(run / 2).Perm(count)
		half := [2][]int{dealt[:count/2], dealt[count/2:]}[run%2]
		if slices.Sort(half); s.Subset != nil {
			return s.Subset(ctx, half)
		}
		var spans []view.Span
		for _, part := range half {
			spans = append(spans, parts[part])
		}
		return scratch.take(ctx, spans)
	})
	if err != nil {
		return err
	}
	opts := s.Solver
	opts.Progress = opts.Progress.Between(0.9, 0.98)
	if s.Fit, err = solve(ctx, s.Data.Data, opts); err != nil {
		return err
	}
	s.Stability, s.Component = slices.Repeat([]float64{1}, s.k), make([]int, s.Runs*s.k)
	for run := 0; run < s.Runs && ctx.Err() == nil; run += 2 {
		s.tieHalves(run, run+1)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, members := range s.groups() {
		s.Centrotypes = append(s.Centrotypes, s.centrotype(members))
	}
	return nil
}

// tieHalves matches two runs with each other, and then each matched pair with a component of the whole data.
func (s *study) tieHalves(first, second int) {
	model, between := s.directions(s.Fit.Unmixing), Similarity(s.run(first), s.run(second))
	toFirst, toSecond, partner := Similarity(model, s.run(first)), Similarity(model, s.run(second)), score.Assign(between)
	var toPair mat.Dense
	toPair.Apply(func(component, a int, v float64) float64 { return v + toSecond.At(component, partner[a]) }, toFirst)
	for component, a := range score.Assign(&toPair) {
		b := partner[a]
		s.Component[first*s.k+a], s.Component[second*s.k+b] = component, component
		// Halves that agree with each other but not with the model do not vouch for it.
		s.Stability[component] = min(s.Stability[component], between.At(a, b), toPair.At(component, a)/2)
	}
}
