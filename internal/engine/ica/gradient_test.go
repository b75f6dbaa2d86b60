package ica

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

func skewedSignals(rng *rand.Rand, k, samples int) *signals {
	z := kernel.NewPadded[float32](k, samples)
	for i := range z.Data {
		z.Data[i] = float32(rng.ExpFloat64() - 1)
	}
	return &signals{z: z, precise: true}
}

func TestGradientsAgreeWithFiniteDifferences(t *testing.T) {
	const k, h = 4, 1e-5
	rng := rand.New(rand.NewPCG(1, 2))
	data, w := skewedSignals(rng, k, 1300), linalg.RandomRotation(rng, k)
	fitted := &learned{scores: make([]*kernel.Spline, k)}
	if err := fitted.fit(t.Context(), data, w); err != nil {
		t.Fatal(err)
	}
	mixedSigns := signs{weights: []float64{1, -1, -1, 1}, extended: true}
	for name, o := range map[string]objective{
		"orthogonal Picard": &rotation{f: named("logcosh"), signs: mixedSigns, retract: linalg.Exp},
		"negentropy":        &rotation{f: named("exp"), signs: mixedSigns, squared: true, retract: linalg.Exp},
		"kurtosis":          &rotation{f: named("cube"), signs: mixedSigns, squared: true, retract: linalg.Exp},
		"logistic":          &likelihood{newSigns(k, 2, false)},
		"extended":          &likelihood{mixedSigns},
		"adaptive":          fitted,
	} {
		d := &descent{stage: &stage{signals: data}, objective: o}
		direction := linalg.RandomRotation(rng, k)
		if _, orthogonal := o.(*rotation); orthogonal {
			direction.Sub(direction, mat.DenseCopyOf(direction.T()))
		}
		var at [3]*point
		for i, length := range []float64{0.2, -h, h} {
			var step mat.Dense
			step.Scale(length, direction)
			from := w // The first move leaves the orthogonal matrices, where the objective may.
			if i > 0 {
				from = at[0].w
			}
			var err error
			if at[i], err = d.evaluate(t.Context(), o.move(from, &step)); err != nil {
				t.Fatal(err)
			}
		}
		got, want := kernel.Dot(linalg.Cells(at[0].gradient), linalg.Cells(direction)), (at[2].loss-at[1].loss)/(2*h)
		if !(math.Abs(got-want) < 1e-6*math.Abs(want)) {
			t.Errorf("%s: the gradient gives a slope of %.9g, and differences give %.9g", name, got, want)
		}
	}
}

func TestFittedScoresApproachTheTruth(t *testing.T) {
	rng, y := rand.New(rand.NewPCG(3, 4)), make([]float32, 50_000)
	const unit = math.Pi / 1.7320508075688772 // The logistic law's scale at unit variance.
	for name, c := range map[string]struct {
		draw  func() float64
		score func(float64) float64
	}{
		"Gaussian": {rng.NormFloat64, func(v float64) float64 { return v }},
		"logistic": {
			func() float64 { return math.Log(rng.ExpFloat64()/rng.ExpFloat64()) / unit },
			func(v float64) float64 { return unit * math.Tanh(unit*v/2) },
		},
		"two modes": {
			func() float64 { return math.Copysign(0.8, rng.NormFloat64()) + 0.6*rng.NormFloat64() },
			func(v float64) float64 { return (v - 0.8*math.Tanh(0.8*v/0.36)) / 0.36 },
		},
	} {
		for i := range y {
			y[i] = float32(c.draw())
		}
		spline, squaredError, information := fitScore(y), 0.0, 0.0
		for _, v := range y {
			_, score, _ := spline.At(float64(v))
			squaredError += math.Pow(score-c.score(float64(v)), 2)
			information += math.Pow(c.score(float64(v)), 2)
		}
		if lost := squaredError / information; !(lost < 0.005) {
			t.Errorf("%s: the fitted score loses %.2f%% of Fisher's information", name, 100*lost)
		}
	}
}

// BenchmarkFusedPass counts only the two products as work, as a comparison with sgemm needs.
func BenchmarkFusedPass(b *testing.B) {
	const k, samples = 64, 300_000
	rng := rand.New(rand.NewPCG(1, 2))
	data, w := &signals{z: skewedSignals(rng, k, samples).z}, linalg.RandomRotation(rng, k)
	for b.Loop() {
		if _, err := data.pass(b.Context(), w, shape{family: logCoshScore}.everywhere); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(4*k*k*samples*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}
