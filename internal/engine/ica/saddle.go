package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// pastSaddles runs a solver until no pair of its components improves by a
// 45° turn (Tichavský, Koldovský and Oja 2006). Two sources mixed equally are a
// stationary point, where a solver can stop as if it had converged. Later stages
// start from the answer of the first, so only the first is tested.
func (s *stage) pastSaddles(ctx context.Context, f shape, solve func() error) error {
	gaussian := f.gaussian()
	// distance is how far E[f] lies from a Gaussian's, whose sum these solvers maximise.
	distance := func(y []float32) float64 {
		total := 0.0
		for start := 0; start < len(y); start += blockSamples {
			_, sum := applyScore(f, y[start:min(len(y), start+blockSamples)])
			total += sum
		}
		return math.Abs(total/float64(len(y)) - gaussian.mean)
	}
	const rounds = 4
	for round := 0; ; round++ {
		if err := solve(); err != nil || !s.first || s.noise != nil || s.exhausted() || round == rounds {
			return err
		}
		solved := mat.DenseCopyOf(s.Unmixing)
		linalg.UnitRows(s.Unmixing) // A likelihood leaves each component at a scale of its own.
		turned, err := s.turnPairs(ctx, 2, distance, func(before, after float64, _ int) bool { return after > 1.1*before })
		if err != nil || !turned {
			s.Unmixing = solved
			return err
		}
	}
}

// turnPairs tries a quarter turn's worth of angles on the pairs of components that
// look most dependent, and keeps the turns that are clearly better. merit scores
// one component, and may overwrite it.
func (s *stage) turnPairs(ctx context.Context, angles int, merit func(y []float32) float64, clearlyBetter func(before, after float64, samples int) bool) (turned bool, err error) {
	pairs, err := s.suspects(ctx)
	if err != nil {
		return false, err
	}
	const together = 6 // Pairs that share one reading of the data.
	k, samples := s.components(), min(s.z.Cols, enoughSamples)
	gain, angle := make([]float64, len(pairs)), make([]float64, len(pairs))
	scratch := func() kernel.Mat[float32] { return kernel.NewPadded[float32](2*min(together, len(pairs))+2, samples) }
	err = parallel.ForWith(ctx, parallel.Pieces(len(pairs), together), scratch, func(y kernel.Mat[float32], piece int) error {
		first, last := parallel.Piece(piece, len(pairs), together)
		rows, u, v := kernel.New[float32](2*(last-first), k), y.Row(y.Rows-2), y.Row(y.Rows-1)
		for i := range rows.Rows {
			kernel.Convert(rows.Row(i), s.Unmixing.RawRowView(pairs[first+i/2][i%2]))
		}
		project(y.RowRange(0, rows.Rows), rows, s.z)
		for p := first; p < last; p++ {
			var before float64
			for a := range angles {
				theta := math.Pi / 2 * float64(a) / float64(angles)
				copy(u, y.Row(2*(p-first)))
				copy(v, y.Row(2*(p-first)+1))
				kernel.Rotate(u, v, float32(math.Cos(theta)), float32(math.Sin(theta)))
				if after := merit(u) + merit(v); a == 0 {
					before = after
				} else if after-before > gain[p] && clearlyBetter(before, after, samples) {
					gain[p], angle[p] = after-before, theta
				}
			}
		}
		return nil
	})
	// The best turns go first, and a component turns once.
	for moved := make([]bool, k); ; {
		best := -1
		for p, pair := range pairs {
			if gain[p] > 0 && !moved[pair[0]] && !moved[pair[1]] && (best < 0 || gain[p] > gain[best]) {
				best = p
			}
		}
		if best < 0 {
			return turned, err
		}
		i, j := pairs[best][0], pairs[best][1]
		kernel.Rotate(s.Unmixing.RawRowView(i), s.Unmixing.RawRowView(j), math.Cos(angle[best]), math.Sin(angle[best]))
		moved[i], moved[j], turned = true, true, true
	}
}

// suspects pairs each component with the one that depends on it most, going by the
// correlations of three bounded functions of each. So k pairs are tried, not k².
func (s *stage) suspects(ctx context.Context) ([][2]int, error) {
	const functions = 3
	k := s.components()
	y := kernel.NewPadded[float32](k, min(s.z.Cols, 4096))
	project(y, kernel.ToSingle(s.Unmixing), s.z)
	gram, err := meanGram(ctx, y, functions*k+1, func(u, block kernel.Mat[float32]) kernel.Mat[float32] {
		for i := range k {
			odd, even, third := u.Row(functions*i), u.Row(functions*i+1), u.Row(functions*i+2)
			copy(odd, block.Row(i))
			kernel.Tanh(odd)
			kernel.Times(even, odd, odd)
			kernel.Affine(third, 1, even, -0.65) // About uncorrelated with tanh y.
			kernel.Times(third, third, odd)
		}
		kernel.Affine(u.Row(functions*k), 0, block.Row(0), 1)
		return u
	})
	if err != nil {
		return nil, err
	}
	mean := gram.RawRowView(functions * k)
	covariance := func(a, b int) float64 { return gram.At(a, b) - mean[a]*mean[b] }
	dependence := mat.NewDense(k, k, nil)
	for a := range functions * k {
		for b := range functions * k {
			i, j, c := a/functions, b/functions, covariance(a, b)
			dependence.RawRowView(i)[j] += c * c / (covariance(a, a)*covariance(b, b) + 1e-12)
		}
	}
	var pairs [][2]int
	partner := make([]int, k)
	for i := range k {
		partner[i] = -1
		for j, d := range dependence.RawRowView(i) {
			if j != i && !s.settled(i, j) && (partner[i] < 0 || d > dependence.At(i, partner[i])) {
				partner[i] = j
			}
		}
		if j := partner[i]; j > i || j >= 0 && partner[j] != i {
			pairs = append(pairs, [2]int{i, j})
		}
	}
	return pairs, nil
}
