package reliability

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/cluster"
	"github.com/icad-project/icad/internal/engine/kernel"
)

// repeat makes the runs of ICASSO and RAICAR. Those that differ only in their start share the data's whitening.
func (s *study) repeat(ctx context.Context) error {
	if s.Resample == Init {
		return s.runAll(ctx, func(int, *resampler) (*Sample, error) { return s.whole(), nil })
	}
	s.BlockLength = s.blockLength()
	return s.runAll(ctx, func(run int, scratch *resampler) (*Sample, error) {
		return scratch.take(ctx, bootstrap(s.random(run), s.Z.Cols, s.BlockLength))
	})
}

// icasso is the method of Himberg, Hyvärinen and Esposito (2004): cluster all the
// estimates, and score each cluster by how tight and how isolated it is.
func (s *study) icasso(ctx context.Context) error {
	if err := s.repeat(ctx); err != nil {
		return err
	}
	tree, err := cluster.AverageLinkage(ctx, s.similarity)
	if err != nil {
		return err
	}
	if err := s.compare(ctx); err != nil { // Clustering used the matrix up.
		return err
	}
	clusters := tree.Cut(s.k)
	centrotypes, quality := mat.NewDense(s.k, len(s.Variances), nil), make([]float64, s.k)
	for c, members := range clusters {
		centrotypes.SetRow(c, s.Estimates.RawRowView(s.centrotype(members)))
		quality[c] = s.qualityIndex(members)
	}
	return s.adopt(ctx, clusters, centrotypes, quality)
}

// qualityIndex is the mean similarity inside a cluster less the mean to the rest. A lone estimate scores 0.
func (s *study) qualityIndex(members []int) float64 {
	if len(members) == 1 {
		return 0
	}
	var inside, outside float64
	for _, a := range members {
		row := s.similarity.Row(a)
		outside += float64(kernel.Sum(row))
		for _, b := range members {
			outside -= float64(row[b])
			if b != a {
				inside += float64(row[b])
			}
		}
	}
	size := len(members)
	return inside/float64(size*(size-1)) - outside/float64(size*max(1, s.similarity.Rows-size))
}

func (s *study) embed(ctx context.Context) (err error) {
	s.Embedding, err = cluster.Embed(ctx, s.random(-1), s.similarity, s.groups())
	return err
}

// groups lists the estimates of each component.
func (s *study) groups() [][]int {
	groups := make([][]int, s.k)
	for estimate, component := range s.Component {
		groups[component] = append(groups[component], estimate)
	}
	return groups
}
