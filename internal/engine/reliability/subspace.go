package reliability

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/cluster"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

// Stable is the stability, and the cosine of a principal angle, above which a component or a span can be trusted.
const Stable = 0.9

// Subspace is a group of unstable components that runs mix with one another.
type Subspace struct {
	Components []int `json:"components"`
	// Angles are the principal angles between two runs' spans of them, in degrees and rising, each the median over pairs of runs.
	Angles []float64 `json:"principal_angles"`
	// Stable is true when even the largest angle is small: the runs agree on the span, and only turn within it.
	Stable bool `json:"stable"`
}

func (s *study) findSubspaces(ctx context.Context) error {
	model := s.directions(s.Fit.Unmixing)
	overlap := linalg.Product(s.Estimates, model.T())
	overlap.MulElem(overlap, overlap)
	var unstable []int
	for component, stability := range s.Stability {
		if stability < Stable {
			unstable = append(unstable, component)
		}
	}
	// confusion is how much one estimate is likely to hold of both of two components.
	confusion := linalg.Product(overlap.T(), overlap)
	confusion.Scale(1/float64(s.Runs), confusion)
	// In a large Gaussian subspace each pair has only a small share of the mixing, but no pair has much more.
	enough := make([]float64, s.k)
	for _, i := range unstable {
		confusion.Set(i, i, 0)
		enough[i] = min(0.08, 0.6*floats.Max(confusion.RawRowView(i)))
	}
	s.Subspaces = []Subspace{}
	for _, group := range cluster.Connected(len(unstable), func(a, b int) bool {
		i, j := unstable[a], unstable[b]
		return confusion.At(i, j) > max(enough[i], enough[j])
	}) {
		for at, a := range group {
			group[at] = unstable[a]
		}
		angles, err := s.anglesBetweenRuns(ctx, spanOf(model, group))
		if err != nil {
			return err
		}
		s.Subspaces = append(s.Subspaces, Subspace{group, angles, math.Cos(angles[len(angles)-1]*math.Pi/180) > Stable})
	}
	return nil
}

// spanOf returns an orthonormal basis for some rows of a matrix.
func spanOf(vectors *mat.Dense, rows []int) *mat.Dense {
	basis := mat.NewDense(len(rows), vectors.RawMatrix().Cols, nil)
	for i, row := range rows {
		basis.SetRow(i, vectors.RawRowView(row))
		linalg.Orthonormalise(basis.RawRowView(i), kernel.FromDense(basis).RowRange(0, i))
	}
	return basis
}

// nearestSpan returns the span of the estimates of one run that lie most within span, as many as it has dimensions.
func (s *study) nearestSpan(run int, span *mat.Dense) *mat.Dense {
	within, rows := linalg.UnitRows(linalg.Product(s.run(run), span.T())), make([]int, s.k)
	floats.ArgsortStable(within, rows)
	return spanOf(s.run(run), rows[s.k-span.RawMatrix().Rows:])
}

// anglesBetweenRuns takes the runs two by two, which for split-half are the halves of each split.
func (s *study) anglesBetweenRuns(ctx context.Context, span *mat.Dense) ([]float64, error) {
	pairs := s.Runs / 2
	angles := mat.NewDense(span.RawMatrix().Rows, pairs, nil)
	for pair := range pairs {
		cosines := linalg.Product(s.nearestSpan(2*pair, span), s.nearestSpan(2*pair+1, span).T())
		eigen, err := linalg.EigenSym(ctx, linalg.Product(cosines, cosines.T()))
		if err != nil {
			return nil, err
		}
		for i, square := range eigen.Values {
			angles.Set(i, pair, math.Acos(math.Sqrt(min(1, max(0, square))))*180/math.Pi)
		}
	}
	medians := make([]float64, span.RawMatrix().Rows)
	for i := range medians {
		slices.Sort(angles.RawRowView(i))
		medians[i] = angles.At(i, pairs/2)
	}
	return medians, nil
}
