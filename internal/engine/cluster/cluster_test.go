package cluster

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/simulate"
)

func similarities(n int, of func(i, j int) float32) kernel.Mat[float32] {
	s := kernel.New[float32](n, n)
	for i := range n {
		for j := range i {
			s.Row(j)[i] = of(i, j)
		}
		s.Row(i)[i] = 1
	}
	kernel.Mirror(s)
	return s
}

func TestAverageLinkageAlwaysJoinsTheMostSimilarClusters(t *testing.T) {
	r := simulate.Rand(1)
	for n := 1; n < 25; n++ {
		s := similarities(n, func(int, int) float32 { return r.Float32() })
		tree, err := AverageLinkage(t.Context(), similarities(n, func(i, j int) float32 { return s.Row(i)[j] }))
		if err != nil || len(tree) != n-1 {
			t.Fatalf("%d items: %d merges, %v", n, len(tree), err)
		}
		for step, merge := range tree {
			clusters, best := tree.Cut(n-step), float32(0)
			for a, first := range clusters {
				for _, second := range clusters[:a] {
					var sum float32
					for _, i := range first {
						for _, j := range second {
							sum += s.Row(i)[j]
						}
					}
					best = max(best, sum/float32(len(first)*len(second)))
				}
			}
			if math.Abs(float64(best-merge.Similarity)) > 1e-5 {
				t.Fatalf("%d items, step %d: merged at %g, but the best is %g", n, step, merge.Similarity, best)
			}
		}
	}
}

func TestEmbedKeepsClustersApartAndShowsTheirSize(t *testing.T) {
	const k, each = 12, 10
	s := similarities(k*each, func(i, j int) float32 {
		switch {
		case i/each != j/each:
			return 0
		case i < each:
			return 0.84
		}
		return 0.99
	})
	tree, err := AverageLinkage(t.Context(), similarities(k*each, func(i, j int) float32 { return s.Row(i)[j] }))
	if err != nil {
		t.Fatal(err)
	}
	points, err := Embed(t.Context(), simulate.Rand(2), s, tree.Cut(k))
	if err != nil {
		t.Fatal(err)
	}
	distances := map[float32][]float64{}
	for i := range k * each {
		for j, similarity := range s.Row(i)[:i] {
			distances[similarity] = append(distances[similarity], floats.Distance(points.RawRowView(i), points.RawRowView(j), 2))
		}
	}
	if apart, loose, tight := slices.Min(distances[0]), slices.Max(distances[0.84]), slices.Max(distances[0.99]); apart < 0.8 || loose < 0.4 || loose > 0.7 || tight > 0.2 {
		t.Errorf("clusters are %.2f apart, the loose one %.2f wide and the tight ones %.2f", apart, loose, tight)
	}
}

func TestConnectedFollowsChains(t *testing.T) {
	got := Connected(7, func(i, j int) bool { return i+j == 5 && i*j == 0 || i*j == 15 || i*j == 2 })
	if want := "[[0 3 5] [1 2]]"; fmt.Sprint(got) != want {
		t.Errorf("groups = %v, want %s", got, want)
	}
}
