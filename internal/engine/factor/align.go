package factor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/score"
)

// gauge removes from draws what the likelihood cannot see: the components' scales, signs
// and labels, and any mixing of the loose ones. It never changes sources·mixingᵀ.
type gauge struct {
	reference   *state
	loose, held []int
}

func newGauge(reference *state, loose []int) gauge {
	g := gauge{reference: reference, loose: loose}
	for c := range reference.k {
		if !slices.Contains(loose, c) {
			g.held = append(g.held, c)
		}
	}
	reference.normalise()
	return g
}

// normalise gives each component's mixing unit length.
func (s *state) normalise() {
	for c := range s.k {
		if length := math.Sqrt(squares(s.factors[mixing].Row(c))); length > 0 {
			s.rescale(c, 1/length)
		}
	}
}

func (s *state) rescale(c int, by float64) {
	kernel.Scale(s.factors[mixing].Row(c), by, s.factors[mixing].Row(c))
	kernel.Scale(s.factors[sources].Row(c), 1/by, s.factors[sources].Row(c))
}

// align works in place. Spare is scratch space of the draw's shape.
func (g gauge) align(draw, spare *state) {
	draw.normalise()
	if len(g.held) > 0 {
		g.relabel(draw, spare)
	}
	if len(g.loose) > 0 {
		g.regress(draw, spare)
		draw.normalise()
	}
}

// relabel matches components to the reference by the angles between their mixing.
func (g gauge) relabel(draw, spare *state) {
	cosines := kernel.New[float64](draw.k, draw.k)
	kernel.MulTAdd(cosines, g.reference.factors[mixing].RowRange(0, draw.k), draw.factors[mixing].RowRange(0, draw.k))
	closeness := mat.NewDense(len(g.held), len(g.held), nil)
	for a, c := range g.held {
		for b, d := range g.held {
			closeness.Set(a, b, math.Abs(cosines.Row(c)[d]))
		}
	}
	matches := score.Assign(closeness)
	for axis, f := range draw.factors {
		copy(spare.factors[axis].Data, f.Data)
		for a, b := range matches {
			c, d := g.held[a], g.held[b]
			kernel.Scale(f.Row(c), math.Copysign(1, cosines.Row(c)[d]), spare.factors[axis].Row(d))
		}
	}
}

// regress replaces each loose source by the blend of them all, and of the offset, that is nearest to the reference's. It undoes that in mixing.
func (g gauge) regress(draw, spare *state) {
	s := draw.factors[sources]
	normal, overlaps := gram(s), kernel.New[float64](s.Rows, s.Rows)
	kernel.MulTAdd(overlaps, s, g.reference.factors[sources])
	for c := range s.Rows {
		const ridge = 1e-12
		normal.Row(c)[c] = normal.Row(c)[c]*(1+ridge) + tiniest
	}
	for _, c := range g.held {
		clear(overlaps.Row(c))
		clear(normal.Row(c))
		normal.ColRange(c, c+1).Clear()
		normal.Row(c)[c] = 1
	}
	var factored mat.Cholesky
	var weights, inverse mat.Dense
	if !factored.Factorize(mat.NewSymDense(s.Rows, normal.Data)) {
		return
	}
	_ = factored.SolveTo(&weights, kernel.ToDense(overlaps)) // It can only warn of the sources' unequal scales.
	blend := linalg.Identity(s.Rows)
	for _, c := range g.loose {
		blend.SetRow(c, mat.Col(nil, c, &weights))
	}
	if inverse.Inverse(blend) != nil { // The reference has a component that is all zeros.
		return
	}
	kernel.Mul(spare.factors[sources], kernel.FromDense(blend), s)
	kernel.TMul(spare.factors[mixing], kernel.FromDense(&inverse), draw.factors[mixing])
	draw.factors, spare.factors = spare.factors, draw.factors
}
