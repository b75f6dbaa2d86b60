package nmf

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Model is a factorisation X ≈ sources·mixingᵀ, in the data's units.
type Model struct {
	// Factors has the T×k sources and the m×k mixing, by Axis.
	Factors   [2]*mat.Dense
	Criterion Criterion
	// LossValue leaves out any penalty.
	LossValue float64
	// RelativeError is ‖X − model‖/‖X‖ over the observed cells, with their weights, whatever the loss.
	RelativeError float64
	// Shares divides the explained part of Σx² among the components, by each one's overlap with the whole model.
	Shares []float64
	// SolveSteps is the most steps that Solve took for a row, and Solved whether all met the tolerance.
	SolveSteps int
	Solved     bool
}

// measure returns a Model with its figures. Component c of f is number order[c].
func (s *workshop) measure(ctx context.Context, axis Axis, f [2]factor, o *objective, order []int) (*Model, error) {
	p, err := s.begin(ctx, axis, f[axis.Other()])
	if err != nil {
		return nil, err
	}
	squaredError, err := p.eachPanel(ctx, f[axis], func(w *worker) error { return w.overTiles(ctx, false, (*worker).addError) })
	sources, err2 := gram[float64](ctx, f[Sources])
	mixing, err3 := gram[float64](ctx, f[Mixing])
	if err := cmp.Or(err, err2, err3); err != nil {
		return nil, err
	}
	model, modelSquares := &Model{Shares: make([]float64, s.k)}, kernel.Dot(sources.Data, mixing.Data)
	if s.sparse {
		squaredError = max(0, squaredError+modelSquares)
	}
	model.RelativeError = math.Sqrt(squaredError * reciprocal(s.squares))
	for c, number := range order {
		overlap := kernel.Dot(sources.Row(c), mixing.Row(c)) * reciprocal(modelSquares)
		model.Shares[number] = overlap * max(0, 1-model.RelativeError*model.RelativeError)
	}
	loss := squaredError / 2
	if o.loss != Frobenius {
		sharp := &objective{loss: o.loss, knee: leastModel, sums: o.sums}
		loss, err = p.eachPanel(ctx, f[axis], func(w *worker) error { return w.differentiate(ctx, sharp, wants{loss: true}) })
	}
	model.LossValue = s.inDataUnits(o.loss, loss)
	return model, err
}

func (d *Data) inDataUnits(loss Loss, value float64) float64 {
	if value <= 0 {
		return 0
	}
	return min(value*loss.unit(d.scale()), math.MaxFloat64)
}

// Norm is a measure of a component's size.
type Norm string

// The norms.
const (
	L2Norm  Norm = "l2"
	L1Norm  Norm = "l1"
	MaxNorm Norm = "max"
)

// columnNorms measures each column of a non-negative matrix, with no overflow.
func columnNorms(m *mat.Dense, norm Norm) []float64 {
	rows, k := m.Dims()
	norms, scaled := make([]float64, k), make([]float64, k)
	if norm == MaxNorm {
		for i := range rows {
			for c, v := range m.RawRowView(i) {
				norms[c] = max(norms[c], v)
			}
		}
		return norms
	}
	for i := range rows {
		kernel.Axpy(norms, 1, m.RawRowView(i))
	}
	if norm == L1Norm {
		return norms
	}
	gains, squares := make([]float64, k), make([]float64, k)
	for c, sum := range norms {
		gains[c] = 1 / max(sum, 1e-300)
	}
	for i := range rows {
		kernel.Times(scaled, m.RawRowView(i), gains)
		kernel.Times(scaled, scaled, scaled)
		kernel.Axpy(squares, 1, scaled)
	}
	for c := range norms {
		norms[c] *= math.Sqrt(squares[c])
	}
	return norms
}

// Normalise gives each component of one factor unit size, and the other factor the scale.
func (m *Model) Normalise(axis Axis, norm Norm) {
	var gains [2][]float64
	gains[axis.Other()] = columnNorms(m.Factors[axis], norm)
	for _, size := range gains[axis.Other()] {
		gain := 0.0
		if size > 0 {
			gain = 1 / size
		}
		gains[axis] = append(gains[axis], gain)
	}
	for a, f := range m.Factors {
		for i := range f.RawMatrix().Rows {
			kernel.Times(f.RawRowView(i), f.RawRowView(i), gains[a])
		}
	}
}

// sortByShare numbers the components by falling share.
func (m *Model) sortByShare() {
	order := inOrder(len(m.Shares))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(m.Shares[b], m.Shares[a]) })
	spare := make([]float64, len(order))
	reorder := func(x []float64) {
		for c := range copy(spare, x) {
			x[c] = spare[order[c]]
		}
	}
	reorder(m.Shares)
	reorder(m.Criterion.Linear)
	reorder(m.Criterion.Ridge)
	for _, f := range m.Factors {
		for i := range f.RawMatrix().Rows {
			reorder(f.RawRowView(i))
		}
	}
}
