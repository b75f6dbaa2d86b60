package unmix

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
)

// DualRegression (Beckmann, Mackay, Filippini and Smith 2009) regresses each volume of
// a series on the maps, which gives the time courses as Patterns. Regressing each voxel
// on those gives the subject's own maps, and Filters does that. Both inputs have a row
// for each voxel, and the series' rows have no mean.
func DualRegression(ctx context.Context, maps, series engine.Matrix) (whiten.Axes, error) {
	summary, err := view.Summarise(ctx, maps)
	if err != nil {
		return whiten.Axes{}, err
	}
	both, k := view.Beside(view.Shifted(maps, summary.Mean), series), len(summary.Mean)
	_, cols := both.Dims()
	newSums := func() view.Block { return kernel.New[float64](k, cols) }
	sums, pieces := newSums(), view.Pieces(both)
	err = parallel.Reduce(ctx, len(pieces), newSums, func(part view.Block, i int) error {
		clear(part.Data)
		return view.Visit(both, pieces[i], func(block view.Block, _ int) error {
			kernel.TMulAdd(part, block.ColRange(0, k), block)
			return nil
		})
	}, func(part view.Block) { kernel.Axpy(sums.Data, 1, part.Data) })
	if err != nil {
		return whiten.Axes{}, err
	}
	axes := whiten.Axes{Filters: new(mat.Dense), Patterns: new(mat.Dense)}
	if !solveNormal(axes.Patterns, kernel.ToDense(sums.ColRange(0, k)), kernel.ToDense(sums.ColRange(k, cols))) ||
		!solveNormal(axes.Filters, linalg.Product(axes.Patterns, axes.Patterns.T()), axes.Patterns) {
		return axes, fault.Invalidf("model_job_id", "the maps' time courses in this series are not distinct, so they cannot be told apart; use a model with fewer components")
	}
	return axes, nil
}

// solveNormal stores gram⁻¹·b in dst, and reports whether the regressors are independent.
func solveNormal(dst, gram, b *mat.Dense) bool {
	var factor mat.Cholesky
	return factor.Factorize(mat.NewSymDense(gram.RawMatrix().Rows, linalg.Cells(gram))) && factor.Cond() < 1e13 && factor.SolveTo(dst, b) == nil
}
