// Package unmix turns a solver's answer into a linear model of the channels, and
// computes from a model the sources and the cleaned recording.
package unmix

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
)

// Component is one source of a model.
type Component struct {
	Statistics
	// Row is its place in the solver's matrix.
	Row int
	// Share is the part of the scaled data's variance that it explains.
	Share float64
}

// Separation is a solver's answer with the order and the signs settled.
type Separation struct {
	whiten.Axes
	// Rotation is the solver's k×k matrix, with its rows as the components have them.
	Rotation   *mat.Dense
	Components []Component
}

// Arrange combines whitening with a solver's k×k matrix for the whitened signals z.
// Components fall by explained variance, or by kurtosis, and each pattern's largest entry is positive.
func Arrange(ctx context.Context, scaling whiten.Scaling, whitening whiten.Axes, z kernel.Mat[float32], solved *mat.Dense, byKurtosis bool) (*Separation, error) {
	k, cols := whitening.Filters.Dims()
	var inverse mat.Dense
	if math.IsNaN(mat.Sum(solved)) || inverse.Inverse(solved) != nil {
		return nil, fault.Invalidf("algorithm", "the solver ended with components that are not distinct; try fewer components, or another algorithm")
	}
	patterns := linalg.Product(inverse.T(), whitening.Patterns)
	statistics, err := Describe(ctx, z, solved)
	if err != nil {
		return nil, err
	}
	s := &Separation{Rotation: mat.NewDense(k, k, nil), Components: make([]Component, k)}
	for i := range k {
		s.Components[i] = Component{Statistics: statistics[i], Row: i, Share: scaling.Share(patterns.RawRowView(i))}
	}
	slices.SortStableFunc(s.Components, func(a, b Component) int {
		if byKurtosis {
			return cmp.Compare(b.Kurtosis, a.Kurtosis)
		}
		return cmp.Compare(b.Share, a.Share)
	})
	s.Patterns = mat.NewDense(k, cols, nil)
	for i, c := range s.Components {
		sign := scaling.Sign(patterns.RawRowView(c.Row))
		kernel.Scale(s.Patterns.RawRowView(i), sign, patterns.RawRowView(c.Row))
		kernel.Scale(s.Rotation.RawRowView(i), sign, solved.RawRowView(c.Row))
		s.Components[i].Skewness *= sign
	}
	s.Filters = linalg.Product(s.Rotation, whitening.Filters)
	return s, nil
}
