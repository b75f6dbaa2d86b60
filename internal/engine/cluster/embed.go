package cluster

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// related is the distance under which two items attract each other.
const related = 0.75

// Embed places items in the plane, a row each, so that related ones lie √(1 − similarity) apart and the others no
// closer than that. Many clusters that are all equally far apart fit no plane, so as in curvilinear
// component analysis (Demartines and Hérault 1997) only short distances are kept. The groups give the start.
func Embed(ctx context.Context, rng *rand.Rand, similarity kernel.Mat[float32], groups [][]int) (*mat.Dense, error) {
	n, side := similarity.Rows, int(math.Ceil(math.Sqrt(float64(len(groups)))))
	points := make([]float64, 2*n)
	for g, members := range groups {
		for _, i := range members {
			points[2*i], points[2*i+1] = float64(g%side)+0.1*rng.NormFloat64(), float64(g/side)+0.1*rng.NormFloat64()
		}
	}
	rounds := max(2, min(30, 6_000_000/(n*n)))
	for round := range rounds {
		rate := 0.5 * math.Pow(0.04, float64(round)/float64(rounds-1))
		for _, pivot := range rng.Perm(n) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			moveAround(points, pivot, similarity.Row(pivot), rate)
		}
	}
	return mat.NewDense(n, 2, points), nil
}

// moveAround moves each point a share of the way to its proper distance from the pivot.
func moveAround(points []float64, pivot int, similarity []float32, rate float64) {
	x, y := points[2*pivot], points[2*pivot+1]
	for j, s := range similarity {
		dx, dy, wanted := points[2*j]-x, points[2*j+1]-y, max(0, 1-float64(s))
		if square := dx*dx + dy*dy; square > 1e-18 && (square < wanted || wanted < related*related) {
			stretch := rate * (math.Sqrt(wanted/square) - 1)
			points[2*j] += stretch * dx
			points[2*j+1] += stretch * dy
		}
	}
}
