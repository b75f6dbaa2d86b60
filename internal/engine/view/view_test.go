package view

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/simulate"
)

func randomSpans(r *rand.Rand, n, count int) []Span {
	spans := make([]Span, count)
	for i := range spans {
		start := r.IntN(n)
		spans[i] = Span{start, min(n, start+r.IntN(n/4))}
	}
	return spans
}

func TestWithoutRemovesJustTheHoles(t *testing.T) {
	r := simulate.Rand(1)
	for range 500 {
		first, second := randomSpans(r, 40, 3), randomSpans(r, 40, 3)
		holes := slices.Concat(first, second)
		got := Spans{{0, 40}}.Without(first).Without(second)
		want := slices.DeleteFunc(Spans{{0, 40}}.Positions(), func(p int) bool {
			return slices.ContainsFunc(holes, func(h Span) bool { return h.Start <= p && p < h.End })
		})
		crosses := func(s Span) bool {
			return slices.ContainsFunc(holes, func(h Span) bool { return s.Start < h.Start && h.Start < s.End })
		}
		if !slices.Equal(got.Positions(), want) || slices.ContainsFunc(got, crosses) {
			t.Fatalf("without %v left %v", holes, got)
		}
	}
}

func TestAChainOfViewsMatchesItsDefinitionInAnyRange(t *testing.T) {
	r := simulate.Rand(2)
	for range 30 {
		rows, cols, step := 200+r.IntN(3000), 2+r.IntN(70), 1+r.IntN(3)
		x, picked := simulate.Noise(r, rows, cols), r.Perm(cols)[:1+r.IntN(cols)]
		spans := Spans{{0, rows}}.Without(randomSpans(r, rows, 3))
		shift, weights := simulate.Noise(r, 1, len(picked)).RawRowView(0), simulate.Noise(r, 1+r.IntN(30), len(picked))
		var cells []float64
		for _, span := range spans {
			for i := span.Start; i < span.End; i += step {
				for at, j := range picked {
					cells = append(cells, x.At(i, j)-shift[at])
				}
			}
		}
		centred := mat.NewDense(len(cells)/len(picked), len(picked), cells)
		var want mat.Dense
		want.Augment(simulate.Mix(centred, weights), centred)

		shifted := Shifted(Columns(Rows(engine.InMemory(x), spans, step), picked), shift)
		chain := Beside(Product(shifted, weights), shifted)
		n, width := chain.Dims()
		start := r.IntN(n)
		got := mat.NewDense(1+r.IntN(n-start), width, nil)
		if err := chain.ReadRows(got.RawMatrix().Data, start); err != nil || !mat.EqualApprox(got, want.Slice(start, start+got.RawMatrix().Rows, 0, width), 1e-12) {
			t.Fatalf("rows from %d of %d×%d, step %d, are wrong (%v)", start, rows, cols, step, err)
		}
		summary, err := Summarise(t.Context(), shifted)
		mean, deviation := stat.PopMeanStdDev(mat.Col(nil, 0, centred), nil)
		if err != nil || !mat.EqualApprox(mat.NewVecDense(2, []float64{summary.Mean[0], summary.Deviation[0]}), mat.NewVecDense(2, []float64{mean, deviation}), 1e-12) {
			t.Fatalf("summary %v (%v), want %g and %g first", summary, err, mean, deviation)
		}
	}
}
