package assess_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
)

type params = icadtest.Params

func start(t *testing.T) *icadtest.Server {
	return icadtest.Start(t, func(c *daemon.Config) { c.Temporary = true })
}

func laplace(n int) []simulate.Density { return simulate.Repeat(simulate.Laplace, n) }

func changed(x mat.Matrix, f func(i, j int, v float64) float64) *mat.Dense {
	var y mat.Dense
	y.Apply(f, x)
	return &y
}

func warned(job *client.Job, code string) bool { return icadtest.Warning(job.Warnings, code) != "" }

func wantRefused(t *testing.T, s *icadtest.Server, kind, id string, p params, parts ...string) {
	t.Helper()
	detail := s.SubmitRefused(kind, id, p).Detail
	for _, part := range parts {
		if !strings.Contains(detail, part) {
			t.Errorf("%s %v: %q does not say %q", kind, p, detail, part)
		}
	}
}

var grid = [3]int{16, 16, 16}

// blobs returns n sparse, smooth maps on the grid.
func blobs(r *rand.Rand, n int) *mat.Dense {
	return simulate.Smooth(simulate.Sources(r, grid[0]*grid[1]*grid[2], simulate.Repeat(simulate.Sparse(0.003), n)...), grid, 1)
}

// scan uploads 60 volumes of the maps in smooth noise, as NIfTI.
func scan(s *icadtest.Server, r *rand.Rand, maps *mat.Dense, options string) string {
	const volumes = 60
	voxels, n := maps.Dims()
	noise := simulate.Smooth(simulate.Noise(r, voxels, volumes), grid, 1.2)
	series := changed(simulate.Mix(maps, simulate.Noise(r, volumes, n)), func(i, j int, v float64) float64 { return 1000 + v + noise.At(i, j) })
	return s.Upload(icadtest.NIfTI(grid, series), options).ID
}
