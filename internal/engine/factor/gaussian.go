package factor

import (
	"context"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
)

// GaussianPrior completes the model, on data whose pooled variance is 1:
//
//	x_ij = offset_j + Σ_c b_ic·a_ic·y_jc + noise_ij
//	b_ic ~ Bernoulli(π_c)      a_ic ~ N(m_c, τ_c²)      y_jc, offset_j ~ N(0, 1)
//	noise_ij ~ N(0, 1/ψ_j)     ψ_j ~ Gamma(ν, ν·σ²)
type GaussianPrior struct {
	// On and Off are the beta prior of π.
	On, Off float64
	// Precision is the prior of 1/τ², and m ~ N(0, MeanSpread·τ²).
	Precision  Gamma
	MeanSpread float64
	// Noise is the prior of σ², and Pooling that of ν, which is large when the channels are equally noisy.
	Noise   Gamma
	Pooling ShapePrior
}

// DefaultGaussianPrior leaves every scale to the data.
var DefaultGaussianPrior = GaussianPrior{On: 1, Off: 1, Precision: Gamma{0.1, 1e-8}, MeanSpread: 10, Noise: Gamma{0.1, 0.1}, Pooling: AnyShape}

// leastNoise is the variance below which noise drowns in the rounding of sums and stored draws.
const leastNoise = 1e-10

// Gaussian is the factor model with Bernoulli selection.
type Gaussian struct {
	prior GaussianPrior
	// x has a row for each channel, less its centre and divided by its gain. A missing cell holds the channel's mean.
	x     matrix
	scale Units
	// gaps lists the missing cells of each block of samples, and observed counts the others in each channel.
	gaps     [][]cell
	observed []float64
	offset   bool
	// logConstant is the part of the log likelihood that the model does not change, with the data in their own units.
	logConstant float64
	// axes are the leading principal components, a row each, with unit length over the samples.
	axes matrix
}

type cell struct{ row, col int32 }

// NewGaussian loads x, no channel of which is constant. Kinds gives each channel's unit and type.
func NewGaussian(ctx context.Context, x engine.Matrix, kinds []string, prior GaussianPrior) (*Gaussian, error) {
	signals, err := view.Signals(ctx, x)
	if err != nil {
		return nil, err
	}
	m := signals.Rows
	g := &Gaussian{prior: prior, x: signals, offset: true, observed: make([]float64, m), scale: Units{Centres: make([]float64, m), Gains: make([]float64, m)}}
	g.gaps = make([][]cell, parallel.Pieces(signals.Cols, blockWidth(m)))
	deviations := make([]float64, m)
	for j := range m {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		deviations[j] = g.standardise(j)
	}
	for _, group := range whiten.ScaleAuto.Of(deviations, kinds).Groups {
		pooled := 0.0
		for _, j := range group.Channels {
			pooled = math.Hypot(pooled, deviations[j]/math.Sqrt(float64(len(group.Channels))))
		}
		for _, j := range group.Channels {
			g.scale.Gains[j] = pooled
			g.logConstant -= g.observed[j] * (math.Log(pooled) + math.Log(2*math.Pi)/2)
			kernel.Scale(g.x.Row(j), deviations[j]/pooled, g.x.Row(j))
		}
	}
	return g, nil
}

// standardise centres a channel, notes its gaps, and divides it by the deviation that it returns.
func (g *Gaussian) standardise(j int) float64 {
	row, largest, sum, width := g.x.Row(j), 0.0, 0.0, blockWidth(g.x.Rows)
	for i, v := range row {
		if math.IsNaN(v) {
			g.gaps[i/width] = append(g.gaps[i/width], cell{int32(i), int32(j)})
		} else {
			largest, sum = max(largest, v, -v), sum+v/float64(len(row))
			g.observed[j]++
		}
	}
	centre := sum * (float64(len(row)) / g.observed[j])
	for i, v := range row {
		if row[i] = v/largest - centre/largest; math.IsNaN(v) {
			row[i] = 0
		}
	}
	deviation := math.Sqrt(squares(row) / g.observed[j])
	kernel.Scale(row, 1/deviation, row)
	g.scale.Centres[j] = centre
	return deviation * largest
}

// blockWidth is how many samples are worked on together.
func blockWidth(channels int) int { return min(1024, max(128, (1<<15)/channels&^15)) }

func (g *Gaussian) block(b int) (start, end int) {
	return parallel.Piece(b, g.x.Cols, blockWidth(g.x.Rows))
}

func (g *Gaussian) hasGaps() bool { return slices.Min(g.observed) < float64(g.x.Cols) }

func (g *Gaussian) units() Units { return g.scale }

// width is the number of rows in the factors.
func (g *Gaussian) width(k int) int {
	if g.offset {
		return k + 1
	}
	return k
}

// DropOffset leaves the channels' means to the components.
func (g *Gaussian) DropOffset() {
	for j, centre := range g.scale.Centres {
		kernel.Affine(g.x.Row(j), 1, g.x.Row(j), centre/g.scale.Gains[j])
	}
	g.offset, g.axes, g.scale.Centres = false, matrix{}, make([]float64, g.x.Rows)
}

// assess measures shares of the variance, and with an offset, the error against the centred data.
func (g *Gaussian) assess(ctx context.Context, at *state) ([]float64, float64, error) {
	s, y, total, variance, squaredError := at.factors[sources], at.factors[mixing], 0.0, 0.0, 0.0
	for j := range g.x.Rows {
		total, variance = total+squares(g.x.Row(j)), variance+centredSquares(g.x.Row(j))
	}
	type part struct {
		model        matrix
		squaredError float64
	}
	err := parallel.Reduce(ctx, len(g.gaps), func() *part { return &part{model: kernel.New[float64](g.x.Rows, min(g.x.Cols, blockWidth(g.x.Rows)))} },
		func(p *part, b int) error {
			start, end := g.block(b)
			residual := kernel.Wrap(p.model.Data, g.x.Rows, end-start)
			kernel.TMul(residual, y, s.ColRange(start, end))
			for j := range residual.Rows {
				kernel.Sub(residual.Row(j), residual.Row(j), g.x.Row(j)[start:end])
			}
			for _, gap := range g.gaps[b] {
				residual.Row(int(gap.col))[int(gap.row)-start] = 0
			}
			p.squaredError = squares(residual.Data)
			return nil
		}, func(p *part) { squaredError += p.squaredError })
	shares, sum := make([]float64, at.k), tiniest
	for c := range shares {
		shares[c] = centredSquares(s.Row(c)) * squares(y.Row(c))
		sum += shares[c]
	}
	kernel.Scale(shares, max(tiniest, 1-squaredError/variance)/sum, shares)
	return shares, math.Sqrt(squaredError / total), err
}

func centredSquares(x []float64) float64 {
	sum := kernel.Sum(x)
	return max(0, squares(x)-sum*sum/float64(len(x)))
}
