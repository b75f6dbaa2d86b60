package factor

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
)

// world is a tiny model that can be run forward as well as sampled. Forward draws use gonum's generators, not this package's.
type world interface {
	drawUnknowns(rng *rand.Rand)
	// drawDataAndSweep draws data given the unknowns, and then the unknowns given the data.
	drawDataAndSweep(t *testing.T, rng *rand.Rand)
	statistics() []float64
}

// geweke returns the largest z-score between draws from the prior and a chain that alternates
// between data and unknowns (Geweke 2004). The two agree only if every conditional is right.
func geweke(t *testing.T, w world, steps int) float64 {
	const batches = 50
	rng := stream(7, 0)
	batchMeans := func(step func()) *mat.Dense {
		means := mat.NewDense(batches, len(w.statistics()), nil)
		for n := range steps {
			step()
			floats.AddScaled(means.RawRowView(n*batches/steps), batches/float64(steps), w.statistics())
		}
		return means
	}
	w.drawUnknowns(rng)
	forward, chained := batchMeans(func() { w.drawUnknowns(rng) }), batchMeans(func() { w.drawDataAndSweep(t, rng) })
	var scores []float64
	for s := range w.statistics() {
		a, aVariance := stat.MeanVariance(mat.Col(nil, s, forward), nil)
		b, bVariance := stat.MeanVariance(mat.Col(nil, s, chained), nil)
		scores = append(scores, math.Abs(a-b)/math.Sqrt((aVariance+bVariance)/batches))
	}
	t.Logf("z-scores %.1f", scores)
	return slices.Max(scores)
}

const worldRows, worldCols, worldRank = 5, 3, 2

var worldGap = cell{row: 1, col: 2}

func gammaOf(rng *rand.Rand, g Gamma) float64 {
	return distuv.Gamma{Alpha: g.Shape, Beta: g.Rate, Src: rng}.Rand()
}

func shapeOf(rng *rand.Rand, p ShapePrior) float64 {
	return p.Least * math.Pow(p.Most/p.Least, rng.Float64())
}

func meanOf(x []float64, f func(float64) float64) (mean float64) {
	for _, v := range x {
		mean += f(v) / float64(len(x))
	}
	return mean
}

func squash(v float64) float64 { return v * v / (1 + v*v) }

type gaussianWorld struct {
	truth GaussianPrior
	*gaussianChain
}

var tameGaussian = GaussianPrior{On: 3, Off: 1, Precision: Gamma{4, 4}, MeanSpread: 1, Noise: Gamma{4, 3}, Pooling: ShapePrior{2, 20}}

// newGaussianWorld draws from truth, and samples as if the prior were believed.
func newGaussianWorld(truth, believed GaussianPrior, offset bool) *gaussianWorld {
	g := &Gaussian{
		prior: believed, x: kernel.New[float64](worldCols, worldRows), offset: offset,
		gaps: [][]cell{{worldGap}}, observed: []float64{worldRows, worldRows, worldRows - 1},
	}
	at := newState(worldRank, g.width(worldRank), worldRows, worldCols)
	return &gaussianWorld{truth, &gaussianChain{gaussianState: newGaussianState(g, at, make([]float64, worldCols)), slabs: make([]slab, worldRank)}}
}

func (w *gaussianWorld) drawUnknowns(rng *rand.Rand) {
	for n := range w.loadings.Data {
		w.loadings.Data[n] = rng.NormFloat64()
	}
	kernel.Affine(w.scores.Data, 0, w.scores.Data, 1)
	for c := range w.k {
		chance, precision := distuv.Beta{Alpha: w.truth.On, Beta: w.truth.Off, Src: rng}.Rand(), gammaOf(rng, w.truth.Precision)
		mean := rng.NormFloat64() * math.Sqrt(w.truth.MeanSpread/precision)
		w.slabs[c] = slab{logOn: math.Log(chance), logOff: math.Log1p(-chance)}.with(precision, mean)
		for i := range worldRows {
			if w.scores.Row(c)[i] = 0; rng.Float64() < chance {
				w.scores.Row(c)[i] = mean + rng.NormFloat64()/math.Sqrt(precision)
			}
		}
	}
	w.noise, w.pooling = gammaOf(rng, w.truth.Noise), shapeOf(rng, w.truth.Pooling)
	for j := range w.precisions {
		w.precisions[j] = gammaOf(rng, Gamma{w.pooling, w.pooling * w.noise})
	}
}

func (w *gaussianWorld) drawDataAndSweep(t *testing.T, rng *rand.Rand) {
	kernel.TMul(w.filled, w.loadings, w.scores)
	for n := range w.filled.Data {
		w.filled.Data[n] += rng.NormFloat64() / math.Sqrt(w.precisions[n/worldRows])
	}
	w.filled.Row(int(worldGap.col))[worldGap.row] = 0
	for j := range w.channelSquares {
		w.channelSquares[j] = squares(w.filled.Row(j))
	}
	w.rng = rng
	if err := w.sweep(t.Context(), false); err != nil {
		t.Fatal(err)
	}
}

func (w *gaussianWorld) statistics() []float64 {
	s, y, slab := w.scores, w.loadings, w.slabs[0]
	mean := slab.pull / slab.precision
	return []float64{
		math.Log(w.noise), math.Log(w.pooling), meanOf(w.precisions, math.Log), math.Log(w.precisions[worldGap.col]),
		math.Exp(slab.logOn), math.Log(slab.precision), squash(mean), math.Tanh(mean * kernel.Sum(s.Row(0))),
		meanOf(s.Row(1), squash), meanOf(s.Row(1), func(v float64) float64 { return min(1, 1e100*v*v) }), squash(s.Row(0)[worldGap.row]),
		meanOf(y.Row(0), squash), meanOf(y.Row(y.Rows-1), squash), squash(kernel.Dot(y.Row(0), y.Row(y.Rows-1))), squash(kernel.Dot(s.Row(0), s.Row(1))),
		math.Tanh(kernel.Dot(s.Row(0), s.Row(1)) * kernel.Dot(y.Row(0), y.Row(1))),
	}
}

type poissonWorld struct {
	truth PoissonPrior
	*poissonChain
	// nonZeros is claimed for every set of data, so that all are laid out alike.
	nonZeros int64
}

var tamePoisson = PoissonPrior{Shapes: [2]ShapePrior{{0.5, 4}, {0.5, 4}}, Smallness: Gamma{6, 6}}

func newPoissonWorld(t *testing.T, truth, believed PoissonPrior, nonZeros int64) *poissonWorld {
	w := &poissonWorld{truth: truth, nonZeros: nonZeros}
	s := poissonState{
		Poisson: &Poisson{counts: w.load(t, mat.NewDense(worldRows, worldCols, nil)), prior: believed}, k: worldRank,
		factors: [2]matrix{kernel.New[float64](worldRows, worldRank), kernel.New[float64](worldCols, worldRank)}, shapes: [2]float64{3, 3}, smallness: []float64{1, 1},
	}
	w.poissonChain = newPoissonChain(s, nil)
	return w
}

func (w *poissonWorld) load(t *testing.T, x *mat.Dense) *counts {
	x.Set(int(worldGap.row), int(worldGap.col), math.NaN())
	rows := &engine.CSR{Rows: worldRows, Cols: worldCols, RowStart: []int{0, 3, 6, 9, 12, 15}, Columns: slices.Repeat([]int32{0, 1, 2}, worldRows), Values: x.RawMatrix().Data}
	d, err := loadCounts(t.Context(), rows, w.nonZeros)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func (w *poissonWorld) drawUnknowns(rng *rand.Rand) {
	w.shapes = [2]float64{shapeOf(rng, w.truth.Shapes[sources]), shapeOf(rng, w.truth.Shapes[mixing])}
	for c := range w.k {
		w.smallness[c] = gammaOf(rng, w.truth.Smallness)
		for axis, smallness := range []float64{w.smallness[c], 1} {
			for i := range w.length[axis] {
				w.factors[axis].Row(i)[c] = gammaOf(rng, Gamma{w.shapes[axis], w.shapes[axis] * smallness})
			}
		}
	}
}

func (w *poissonWorld) rate(i, j int) float64 {
	return kernel.Dot(w.factors[sources].Row(i), w.factors[mixing].Row(j))
}

func (w *poissonWorld) drawDataAndSweep(t *testing.T, rng *rand.Rand) {
	x := mat.NewDense(worldRows, worldCols, nil)
	x.Apply(func(i, j int, _ float64) float64 { return distuv.Poisson{Lambda: w.rate(i, j), Src: rng}.Rand() }, x)
	*w.counts, w.rng = *w.load(t, x), rng
	if err := w.sweep(t.Context(), false); err != nil {
		t.Fatal(err)
	}
}

func (w *poissonWorld) statistics() []float64 {
	s, y := w.factors[sources], w.factors[mixing]
	return []float64{
		math.Log(w.shapes[sources]), math.Log(w.shapes[mixing]), meanOf(w.smallness, math.Log),
		meanOf(s.Data, math.Log), meanOf(s.Data, squash), meanOf(y.Data, math.Log), meanOf(y.Data, squash),
		squash(w.rate(0, 0)), squash(w.rate(int(worldGap.row), int(worldGap.col))), squash(s.Data[0] * w.smallness[0]), squash(y.Data[0] / y.Data[1]),
	}
}

func TestSamplersKeepTheJointDistribution(t *testing.T) {
	steps := 30_000
	if testing.Short() {
		steps = 2000
	}
	const dense, sparse = worldRows * worldCols, 0
	for name, w := range map[string]world{
		"gaussian":             newGaussianWorld(tameGaussian, tameGaussian, false),
		"gaussian with offset": newGaussianWorld(tameGaussian, tameGaussian, true),
		"dense counts":         newPoissonWorld(t, tamePoisson, tamePoisson, dense),
		"sparse counts":        newPoissonWorld(t, tamePoisson, tamePoisson, sparse),
	} {
		if z := geweke(t, w, steps); !(z < 4) {
			t.Errorf("%s: the chain leaves the prior by %.1f standard errors", name, z)
		}
	}
}

func TestTheJointTestSeesOneCountTooMany(t *testing.T) {
	gaussian, poisson := tameGaussian, tamePoisson
	gaussian.Precision.Shape++
	poisson.Smallness.Shape++
	for name, w := range map[string]world{
		"gaussian": newGaussianWorld(tameGaussian, gaussian, false), "poisson": newPoissonWorld(t, tamePoisson, poisson, 0),
	} {
		if z := geweke(t, w, 4000); z < 4 {
			t.Errorf("%s: a wrong conditional moves the chain by only %.1f standard errors", name, z)
		}
	}
}

// The evidence of a tiny matrix is the mean likelihood over the prior. The bound must lie below it, and not far.
func TestLowerBoundsLieJustBelowTheEvidence(t *testing.T) {
	const draws = 40_000
	x := mat.NewDense(worldRows, worldCols, []float64{2, 0, 1, 3, 1, math.NaN(), 0, 0, 1, 4, 2, 2, 1, 1, 0})
	check := func(name string, model Model, w world, logDensity func(i, j int) float64) {
		starts, err := model.start(t.Context(), worldRank, 1)
		if err != nil {
			t.Fatal(err)
		}
		fit := newOptimum(starts[len(starts)-1])
		if err := fit.climb(t.Context(), 500, 1e-9, nil); err != nil {
			t.Fatal(err)
		}
		rng, logs := stream(3, 0), make([]float64, draws)
		for n := range logs {
			w.drawUnknowns(rng)
			for at, v := range x.RawMatrix().Data {
				if !math.IsNaN(v) {
					logs[n] += logDensity(at/worldCols, at%worldCols)
				}
			}
		}
		if evidence := floats.LogSumExp(logs) - math.Log(draws); fit.elbo() > evidence || fit.elbo() < evidence-8 {
			t.Errorf("%s: the bound is %.2f, and the evidence %.2f", name, fit.elbo(), evidence)
		}
	}
	normal, counting := tameGaussian, tamePoisson
	normal.Pooling, counting.Shapes = ShapePrior{5, 5}, [2]ShapePrior{{2, 2}, {2, 2}}

	g, err := NewGaussian(t.Context(), engine.InMemory(x), nil, normal)
	if err != nil {
		t.Fatal(err)
	}
	g.DropOffset()
	gw, gain := newGaussianWorld(normal, normal, false), g.scale.Gains[0]
	check("gaussian", g, gw, func(i, j int) float64 {
		mean := gw.scores.Row(0)[i]*gw.loadings.Row(0)[j] + gw.scores.Row(1)[i]*gw.loadings.Row(1)[j]
		return distuv.Normal{Mu: gain * mean, Sigma: gain / math.Sqrt(gw.precisions[j])}.LogProb(x.At(i, j))
	})

	p, err := NewPoisson(t.Context(), engine.InMemory(x), counting)
	if err != nil {
		t.Fatal(err)
	}
	pw := newPoissonWorld(t, p.prior, p.prior, 0)
	check("poisson", p, pw, func(i, j int) float64 { return distuv.Poisson{Lambda: pw.rate(i, j)}.LogProb(x.At(i, j)) })
}
