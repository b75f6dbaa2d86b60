// Package cluster groups items by their similarity, and draws them in the plane.
package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Merge joins two clusters, each named by its lowest member, which have this mean similarity. A < B.
type Merge struct {
	A, B       int
	Similarity float32
}

// Tree lists the n − 1 merges of n items, the most similar first.
type Tree []Merge

// AverageLinkage clusters by a symmetric matrix of similarities, which it overwrites.
// It follows chains of nearest neighbours (Murtagh 1983), and so takes n² steps.
func AverageLinkage(ctx context.Context, similarity kernel.Mat[float32]) (Tree, error) {
	n := similarity.Rows
	alive, size, formed := make([]int, n), slices.Repeat([]float32{1}, n), make([]int, n)
	for i := range alive {
		alive[i] = i
	}
	var tree Tree
	for chain := []int{0}; len(alive) > 1 && ctx.Err() == nil; {
		last := len(chain) - 1
		at, row, nearest := chain[last], similarity.Row(chain[last]), -1
		if last > 0 {
			nearest = chain[last-1] // It wins ties, so the chain cannot loop.
		}
		for _, j := range alive {
			if j != at && (nearest < 0 || row[j] > row[nearest]) {
				nearest = j
			}
		}
		if last == 0 || nearest != chain[last-1] {
			chain = append(chain, nearest)
			continue
		}
		a, b := min(at, nearest), max(at, nearest)
		merge := Merge{a, b, row[nearest]}
		for _, part := range []int{a, b} {
			if size[part] > 1 { // Rounding must not sort a merge before those of its parts.
				merge.Similarity = min(merge.Similarity, tree[formed[part]].Similarity)
			}
		}
		tree, formed[a] = append(tree, merge), len(tree)
		alive = slices.DeleteFunc(alive, func(j int) bool { return j == b })
		size[a] += size[b]
		rowA, rowB, share := similarity.Row(a), similarity.Row(b), size[b]/size[a]
		for _, j := range alive {
			rowA[j] += share * (rowB[j] - rowA[j])
			similarity.Row(j)[a] = rowA[j]
		}
		if chain = chain[:last-1]; len(chain) == 0 {
			chain = append(chain, a)
		}
	}
	slices.SortStableFunc(tree, func(x, y Merge) int { return cmp.Compare(y.Similarity, x.Similarity) })
	return tree, ctx.Err()
}

// Cut returns the members of k clusters. Within each, similar members stand together.
func (t Tree) Cut(k int) [][]int {
	members := make([][]int, len(t)+1)
	for i := range members {
		members[i] = []int{i}
	}
	for _, m := range t[:len(members)-k] {
		members[m.A], members[m.B] = append(members[m.A], members[m.B]...), nil
	}
	return slices.DeleteFunc(members, func(m []int) bool { return m == nil })
}
