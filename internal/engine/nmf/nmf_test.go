package nmf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/cluster"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

var losses = []Loss{Frobenius, KL, L1}

func filled(rows, cols int, cell func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return cell(i, j) }, m)
	return m
}

func product(sources, mixing mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Mul(sources, mixing.T())
	return &m
}

// planted returns Poisson counts around a matrix of rank k, whose factors have the given share of entries above zero.
func planted(seed uint64, rows, cols, k int, share, gain float64) *mat.Dense {
	rng := rand.New(rand.NewPCG(seed, 1))
	entry := func(_, _ int) float64 {
		if rng.Float64() > share {
			return 0
		}
		return rng.ExpFloat64()
	}
	means := product(filled(rows, k, entry), filled(cols, k, entry))
	return filled(rows, cols, func(i, j int) float64 {
		if means.At(i, j) == 0 {
			return 0
		}
		return distuv.Poisson{Lambda: gain * means.At(i, j), Src: rng}.Rand()
	})
}

// problems covers each way in which the engine holds data.
func problems() map[string]Problem {
	rng := rand.New(rand.NewPCG(2, 2))
	dense := planted(1, 150, 70, 8, 0.6, 5)
	return map[string]Problem{
		"dense":    {X: engine.InMemory(dense)},
		"sparse":   {X: engine.InMemory(planted(1, 200, 150, 8, 0.1, 5))},
		"weighted": {X: engine.InMemory(dense), Weights: engine.InMemory(filled(150, 70, func(_, _ int) float64 { return float64(rng.IntN(3)) / 2 }))},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fit(t *testing.T, p Problem, opts Options) (*Data, *Result) {
	t.Helper()
	if p.Loss = opts.Loss; opts.MaxIterations == 0 {
		opts.MaxIterations = 300
	}
	d := must(p.Load(t.Context()))
	return d, must(Fit(t.Context(), d, opts))
}

func eachCase(t *testing.T, losses []Loss, test func(t *testing.T, p Problem, loss Loss)) {
	t.Helper()
	for name, p := range problems() {
		for _, loss := range losses {
			t.Run(name+"/"+string(loss), func(t *testing.T) { test(t, p, loss) })
		}
	}
}

func weightsOf(p Problem) *mat.Dense {
	if p.Weights != nil {
		return must(engine.ReadAll(p.Weights))
	}
	rows, cols := p.X.Dims()
	return filled(rows, cols, func(_, _ int) float64 { return 1 })
}

func TestFiguresMatchTheirDefinitions(t *testing.T) {
	eachCase(t, losses, func(t *testing.T, p Problem, loss Loss) {
		_, result := fit(t, p, Options{Components: 7, Loss: loss, MaxIterations: 30})
		x, w, model := must(engine.ReadAll(p.X)).RawMatrix().Data, weightsOf(p).RawMatrix().Data, product(result.Factors[0], result.Factors[1])
		var value, squaredError, squares float64
		for i, y := range model.RawMatrix().Data {
			if w[i] > 0 {
				value, squaredError, squares = value+w[i]*loss.ofCell(x[i], y), squaredError+w[i]*(x[i]-y)*(x[i]-y), squares+w[i]*x[i]*x[i]
			}
		}
		if want := math.Sqrt(squaredError / squares); math.Abs(result.RelativeError/want-1) > 1e-4 || !(math.Abs(result.LossValue/value-1) < 1e-4) {
			t.Errorf("error %g and loss %g, want %g and %g", result.RelativeError, result.LossValue, want, value)
		}
	})
}

// The conditions of Karush, Kuhn and Tucker: no entry has a downhill direction within its bound.
func TestSolveReachesTheOptimum(t *testing.T) {
	for _, k := range []int{3, 9} {
		eachCase(t, losses[:2], func(t *testing.T, p Problem, loss Loss) {
			d, fitted := fit(t, p, Options{Components: k, Loss: loss, MaxIterations: 10, Penalties: Penalties{0.05, 0.02}})
			fitted.Criterion.Tether = 0 // The slopes below are those of the observed cells.
			result := must(Solve(t.Context(), d, Sources, fitted.Factors[Mixing], fitted.Criterion, Effort{}))
			x, w, sources, mixing := must(engine.ReadAll(p.X)), weightsOf(p), result.Factors[Sources], result.Factors[Mixing]
			model, penalty := product(sources, mixing), result.Criterion
			sources.Apply(func(i, c int, a float64) float64 {
				up, down := 0.0, penalty.Linear[c]+penalty.Ridge[c]*a
				for j, y := range model.RawRowView(i) {
					if b := w.At(i, j) * mixing.At(j, c); loss == KL {
						up, down = up+b*x.At(i, j)/max(y, 1e-300), down+b
					} else {
						up, down = up+b*x.At(i, j), down+b*y
					}
				}
				if slope := (down - up) / down; slope < -5e-3 || (slope > 5e-3 && a > 1e-3*mat.Norm(sources.RowView(i), 2)) {
					t.Fatalf("k = %d: entry (%d, %d) is %g with relative slope %g", k, i, c, a, slope)
				}
				return a
			}, sources)
		})
	}
}

func TestMultiplicativeRulesNeverRaiseTheLoss(t *testing.T) {
	// A rise would end the fit, so the rules pass only by lasting all these steps.
	const steps = 40
	for _, penalties := range []Penalties{{}, {0.1, 0.05}} {
		eachCase(t, losses, func(t *testing.T, p Problem, loss Loss) {
			_, result := fit(t, p, Options{Components: 6, Loss: loss, Solver: Multiplicative, Init: Random, MaxIterations: steps, Tolerance: 1e-12, Penalties: penalties})
			if slices.Reverse(result.History); len(result.History) != steps || !slices.IsSorted(result.History) {
				t.Errorf("with penalties %v the losses, from the last, are %v", penalties, result.History)
			}
		})
	}
}

func TestSolversAgree(t *testing.T) {
	eachCase(t, losses[:2], func(t *testing.T, p Problem, loss Loss) {
		_, first := fit(t, p, Options{Components: 8, Loss: loss})
		for _, solver := range []Solver{HALS, Extrapolated, Multiplicative} {
			_, result := fit(t, p, Options{Components: 8, Loss: loss, Solver: solver, Tolerance: 1e-6, MaxIterations: 1000, Restarts: 2})
			if ratio := result.LossValue / first.LossValue; math.Abs(ratio-1) > 0.02 {
				t.Errorf("%s ends at %g times the default's loss", solver, ratio)
			}
		}
	})
}

// No matrix of rank k is closer than the truncated SVD, and planted data come close to that bound.
func TestDefaultsComeCloseToTheBoundOfTheSVD(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	for _, shape := range [][3]int{{1500, 90, 6}, {80, 1100, 10}, {400, 20, 5}} {
		rows, cols, k := shape[0], shape[1], shape[2]
		entry := func(_, _ int) float64 { return rng.ExpFloat64() }
		x := product(filled(rows, k, entry), filled(cols, k, entry))
		x.Apply(func(_, _ int, v float64) float64 { return v + rng.Float64() }, x)
		var svd mat.SVD
		svd.Factorize(x, mat.SVDNone)
		bound := floats.Norm(svd.Values(nil)[k:], 2) / mat.Norm(x, 2)
		_, result := fit(t, Problem{X: engine.InMemory(x)}, Options{Components: k, Loss: Frobenius, MaxIterations: 2000})
		if ratio := result.RelativeError / bound; ratio < 0.9999 || ratio > 1.01 || result.StoppedBy == OutOfSteps {
			t.Errorf("%v: %g times the bound, stopped by %s", shape, ratio, result.StoppedBy)
		}
	}
}

func scratch(t *testing.T) func() (File, error) {
	t.Helper()
	return func() (File, error) {
		file, err := os.CreateTemp(t.TempDir(), "")
		t.Cleanup(func() { _ = file.Close() })
		return file, err
	}
}

func TestSameBytesOnAnyCoresAndFromDisk(t *testing.T) {
	defer parallel.SetCores(parallel.SetCores(1))
	cases := problems()
	cases["tall"] = Problem{X: engine.InMemory(planted(3, 9000, 20, 4, 0.7, 5))}
	cases["wide and sparse"] = Problem{X: engine.InMemory(planted(3, 300, 2000, 8, 0.1, 5))}
	for name, p := range cases {
		for _, loss := range losses {
			opts := Options{Components: 7, Loss: loss, MaxIterations: 4}
			if loss == L1 && name != "dense" {
				continue
			}
			parallel.SetCores(1)
			_, want := fit(t, p, opts)
			parallel.SetCores(3)
			spilled := p
			spilled.Scratch = scratch(t)
			if _, got := fit(t, spilled, opts); !mat.Equal(got.Factors[0], want.Factors[0]) || !mat.Equal(got.Factors[1], want.Factors[1]) {
				t.Errorf("%s, %s: the factors differ", name, loss)
			}
		}
	}
}

func TestNoResultDependsOnScale(t *testing.T) {
	eachCase(t, losses, func(t *testing.T, p Problem, loss Loss) {
		opts := Options{Components: 4, Loss: loss, MaxIterations: 20, Penalties: Penalties{0.05, 0.01}}
		x := must(engine.ReadAll(p.X))
		_, want := fit(t, p, opts)
		for _, gain := range []float64{1e-13, 1e13, 1e-150} {
			p.X = engine.InMemory(filled(x.RawMatrix().Rows, x.RawMatrix().Cols, func(i, j int) float64 { return gain * x.At(i, j) }))
			_, got := fit(t, p, opts)
			if math.Abs(got.RelativeError/want.RelativeError-1) > 1e-4 || !mat.EqualApprox(got.Factors[Mixing], want.Factors[Mixing], 1e-5) {
				t.Errorf("× %g: error %g, want %g", gain, got.RelativeError, want.RelativeError)
			}
		}
	})
}

func TestPenaltiesMakeTheirFactorSparser(t *testing.T) {
	p := problems()["dense"]
	zeros := func(m *mat.Dense) (n int) {
		for _, v := range m.RawMatrix().Data {
			if v == 0 {
				n++
			}
		}
		return n
	}
	_, plain := fit(t, p, Options{Components: 8, Loss: Frobenius})
	for axis, penalties := range []Penalties{{0.5, 0}, {0, 0.5}} {
		_, result := fit(t, p, Options{Components: 8, Loss: Frobenius, Penalties: penalties})
		if got, before := zeros(result.Factors[axis]), zeros(plain.Factors[axis]); 2*got < 3*before {
			t.Errorf("factor %d has %d zeros with its penalty, and %d without", axis, got, before)
		}
	}
}

func TestOddShapesGiveFiniteFactors(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for trial := range 150 {
		rows, cols, share := 1+rng.IntN(70), 1+rng.IntN(12), rng.Float64()
		x := filled(rows, cols, func(i, j int) float64 {
			switch u := rng.Float64(); {
			case i+j == 0 || trial%7 == 0:
				return 1
			case u > 0.95 && trial%3 == 0:
				return math.NaN()
			case u < share*share:
				return math.Exp(float64(trial%9) * rng.NormFloat64())
			}
			return 0
		})
		opts := Options{Components: 1 + rng.IntN(min(rows, cols)), Loss: losses[rng.IntN(3)], Solver: []Solver{"", HALS, Multiplicative, Extrapolated}[rng.IntN(4)], MaxIterations: 100}
		t.Run(fmt.Sprint(trial), func(t *testing.T) {
			_, result := fit(t, Problem{X: engine.InMemory(x)}, opts)
			all := slices.Concat(result.Factors[0].RawMatrix().Data, result.Factors[1].RawMatrix().Data, result.Shares, result.History, []float64{result.LossValue, result.RelativeError})
			if slices.ContainsFunc(all, func(v float64) bool { return !(v >= 0) || math.IsInf(v, 0) }) || (opts.Loss == Frobenius && result.RelativeError > 1) {
				t.Errorf("%d × %d, %+v: error %g, loss %g", rows, cols, opts, result.RelativeError, result.LossValue)
			}
		})
	}
}

func TestFitStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := problems()["dense"]
	reports := 0
	_, err := Fit(ctx, must(p.Load(ctx)), Options{Components: 8, Loss: KL, MaxIterations: 1000, Progress: func(string, float64) { reports++; cancel() }})
	if !errors.Is(err, context.Canceled) || reports != 1 {
		t.Errorf("got %v after %d iterations", err, reports)
	}
}

func TestCopheneticMatchesItsDefinition(t *testing.T) {
	const n = 30
	rng := rand.New(rand.NewPCG(5, 5))
	labels := filled(n, 9, func(i, _ int) float64 { return float64((i%3 + rng.IntN(5)/3) % 3) })
	shares, similarity := must(engine.ReadAll(ConsensusMatrix(labels))), kernel.New[float32](n, n)
	kernel.Copy(similarity, kernel.FromDense(shares))
	var direct, joined []float64
	members := cluster.Tree(make([]cluster.Merge, n-1)).Cut(n)
	for _, m := range must(cluster.AverageLinkage(t.Context(), similarity)) {
		for _, a := range members[m.A] {
			for _, b := range members[m.B] {
				direct, joined = append(direct, shares.At(a, b)), append(joined, float64(m.Similarity))
			}
		}
		members[m.A] = append(members[m.A], members[m.B]...)
	}
	if got, want := must(newConsensus(t.Context(), labels, 3, 0)).Cophenetic, stat.Correlation(direct, joined, nil); math.Abs(got-want) > 1e-5 {
		t.Errorf("got %g, want %g", got, want)
	}
}

func TestHeldOutCellsFindAPlantedRank(t *testing.T) {
	for name, x := range map[string]*mat.Dense{"dense": planted(6, 120, 40, 4, 0.6, 10), "sparse": planted(6, 300, 200, 4, 0.15, 5)} {
		for _, loss := range losses[:2] {
			if testing.Short() && loss != KL {
				continue
			}
			p := Problem{X: engine.InMemory(x), Loss: loss}
			if loss == KL {
				p.Scratch = scratch(t) // The folds take turns in one file.
			}
			d := must(p.Load(t.Context()))
			opts := RankOptions{Options: Options{Loss: loss, MaxIterations: 200, Tolerance: 1e-5}, Ranks: []int{2, 3, 4, 5, 6}, Runs: 2, Over: Mixing, Norm: L2Norm}
			if got := must(CompareRanks(t.Context(), p, d, opts)); got.Recommended != 4 || d.sparse != (name == "sparse") {
				t.Errorf("%s, %s: %s", name, loss, got.Reason)
			}
		}
	}
}
