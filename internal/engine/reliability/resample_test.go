package reliability

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/engine/view"
)

func noiseSignals(seed uint64, rows, samples int) kernel.Mat[float32] {
	z := kernel.NewPadded[float32](rows, samples)
	kernel.Copy(z, kernel.FromDense(simulate.Noise(simulate.Rand(seed), rows, samples)))
	return z
}

func TestAResampleIsWhitenedAfresh(t *testing.T) {
	for _, noise := range []*mat.Dense{nil, mat.NewDense(2, 2, []float64{0.1, 0, 0, 0.2})} {
		r := &resampler{Data: Data{Data: ica.Data{Z: noiseSignals(1, 2, 500), Noise: noise}, Reserve: noiseSignals(2, 3, 500), Variances: []float64{4, 2, 1.9, 1, 1}}}
		sample, err := r.take(t.Context(), bootstrap(simulate.Rand(3), 500, 7))
		if err != nil {
			t.Fatal(err)
		}
		got, err := ica.Covariance(t.Context(), sample.Z)
		want := linalg.Identity(2)
		if noise != nil {
			want.Add(want, sample.Noise)
		}
		if err != nil || !mat.EqualApprox(got, want, 1e-5) || sample.Z.Cols != 497 || math.Abs(sample.Basis.At(1, 2)) < 0.05 {
			t.Errorf("%d samples have covariance %v, want %v, in the basis %v (%v)", sample.Z.Cols, got, want, sample.Basis, err)
		}
	}
}

func TestJoinedSpansKeepEveryBreak(t *testing.T) {
	r := &resampler{Data: Data{Data: ica.Data{Breaks: []int{5, 20}}}}
	spans := []view.Span{{Start: 5, End: 8}, {Start: 8, End: 10}, {Start: 3, End: 7}, {Start: 18, End: 20}, {Start: 20, End: 22}}
	if got, want := r.breaksIn(spans), []int{5, 7, 9, 11}; !slices.Equal(got, want) {
		t.Errorf("breaks = %v, want %v", got, want)
	}
}

func TestQualityIndexLeavesOutSelfPairs(t *testing.T) {
	s := &study{similarity: kernel.Wrap([]float32{1, 0.75, 0.25, 0.75, 1, 0, 0.25, 0, 1}, 3, 3)}
	if pair, lone := s.qualityIndex([]int{0, 1}), s.qualityIndex([]int{2}); pair != 0.625 || lone != 0 {
		t.Errorf("indices are %g and %g, want 0.625 and 0", pair, lone)
	}
}

func TestLinksNameEachRelation(t *testing.T) {
	var got []string
	for _, link := range Links(mat.NewDense(4, 5, []float64{1, 0, 0, 0, 0, 0, 0.7, 0.7, 0, 0.1, 0, 0, 0, 0.6, 0.3, 0, 0, 0, 0.6, 0.2})) {
		got = append(got, link.Relation)
	}
	if want := []string{"same", "split", "split", "merge", "merge"}; !slices.Equal(got, want) {
		t.Errorf("relations = %v, want %v", got, want)
	}
}
