package nmf

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/cluster"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/view"
)

// MostClustered is the most items of a consensus that are clustered. Of more, a random sample is.
const MostClustered = 2000

// Consensus tells how alike several runs group the items of one axis (Brunet et al. 2004).
type Consensus struct {
	// Labels has a row for each item: its heaviest component in each run.
	Labels *mat.Dense
	// Cophenetic is the correlation between the consensus and its average-linkage tree.
	Cophenetic float64
	// Dispersion is 1 when every pair is always together or always apart, and 0 at even odds (Kim and Park 2007).
	Dispersion float64
	// Order lists the clustered items as the tree's leaves, and Clusters gives
	// the group of each of those when the tree is cut into as many as the rank.
	Order, Clusters []int
}

// ConsensusMatrix returns, for each pair of items, the share of runs that gave both one label.
// It is computed as it is read, because the labels are far smaller.
func ConsensusMatrix(labels *mat.Dense) engine.Matrix {
	n, _ := labels.Dims()
	return view.Func{Rows: n, Cols: n, Read: func(dst view.Block, start int) error {
		for i := range dst.Rows {
			for j := range n {
				dst.Row(i)[j] = agreement(labels.RawRowView(start+i), labels.RawRowView(j))
			}
		}
		return nil
	}}
}

func agreement(a, b []float64) float64 {
	same := 0
	for run, label := range a {
		if label == b[run] {
			same++
		}
	}
	return float64(same) / float64(len(a))
}

// label stores in column run of labels each item's heaviest component.
func label(labels *mat.Dense, run int, factor *mat.Dense) {
	for i := range factor.RawMatrix().Rows {
		labels.Set(i, run, float64(floats.MaxIdx(factor.RawRowView(i))))
	}
}

func newConsensus(ctx context.Context, labels *mat.Dense, rank int, seed uint64) (Consensus, error) {
	n, _ := labels.Dims()
	items := rand.New(rand.NewPCG(seed, 0)).Perm(n)[:min(n, MostClustered)] //nolint:gosec // A seeded sample.
	slices.Sort(items)
	together, spare := kernel.New[float32](len(items), len(items)), kernel.New[float32](len(items), len(items))
	c := Consensus{Labels: labels}
	for i, a := range items {
		for j, b := range items[:i+1] {
			share := float32(agreement(labels.RawRowView(a), labels.RawRowView(b)))
			together.Row(i)[j], together.Row(j)[i] = share, share
		}
		if err := ctx.Err(); err != nil {
			return c, err
		}
	}
	for _, share := range together.Data {
		c.Dispersion += float64((2*share-1)*(2*share-1)) / float64(len(together.Data))
	}
	copy(spare.Data, together.Data)
	tree, err := cluster.AverageLinkage(ctx, spare)
	if err != nil {
		return c, err
	}
	c.Cophenetic, c.Dispersion = cophenetic(tree, together), min(1, c.Dispersion)
	group := make([]int, len(items))
	for g, members := range tree.Cut(min(rank, len(items))) {
		for _, i := range members {
			group[i] = g
		}
	}
	for _, i := range tree.Cut(1)[0] {
		c.Order, c.Clusters = append(c.Order, items[i]), append(c.Clusters, group[i])
	}
	return c, nil
}

// cophenetic correlates each pair's similarity with the one at which the tree joins the pair.
// That one is the mean over the pairs that the merge joins, so this is the root of a variance ratio.
func cophenetic(tree cluster.Tree, similarity kernel.Mat[float32]) float64 {
	n := similarity.Rows
	pairs, sum, total, between := float64(n*(n-1)/2), 0.0, 0.0, 0.0
	for i := range n {
		for _, v := range similarity.Row(i)[:i] {
			sum += float64(v)
		}
	}
	mean, sizes := sum/pairs, slices.Repeat([]float64{1}, n)
	for i := range n {
		for _, v := range similarity.Row(i)[:i] {
			total += (float64(v) - mean) * (float64(v) - mean)
		}
	}
	for _, m := range tree {
		between += sizes[m.A] * sizes[m.B] * (float64(m.Similarity) - mean) * (float64(m.Similarity) - mean)
		sizes[m.A] += sizes[m.B]
	}
	if !(total > 1e-12*pairs) {
		return 1 // All pairs are alike, which any tree describes exactly.
	}
	return min(1, math.Sqrt(between/total))
}
