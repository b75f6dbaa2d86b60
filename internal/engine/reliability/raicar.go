package reliability

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

// raicar is the method of Yang, LaConte, Weng and Hu (2008): align the runs' components, score each
// aligned group by its correlations above a threshold, and average it.
func (s *study) raicar(ctx context.Context) error {
	if err := s.repeat(ctx); err != nil {
		return err
	}
	groups, err := s.align(ctx)
	if err != nil {
		return err
	}
	s.Threshold = s.valley()
	averages, index := mat.NewDense(s.k, len(s.Variances), nil), make([]float64, s.k)
	for g, members := range groups {
		centre := s.Estimates.RawRowView(s.centrotype(members))
		for i, a := range members {
			estimate := s.Estimates.RawRowView(a)
			kernel.Axpy(averages.RawRowView(g), math.Copysign(1, kernel.Dot(estimate, centre)), estimate)
			for _, b := range members[:i] {
				if correlation := float64(s.similarity.Row(a)[b]); correlation > s.Threshold {
					index[g] += correlation / float64(s.Runs*(s.Runs-1)/2)
				}
			}
		}
	}
	linalg.UnitRows(averages)
	return s.adopt(ctx, groups, averages, index)
}

// align makes k groups with one estimate from each run. Each starts from the most correlated
// pair that is left, and takes from every other run its best match to either.
func (s *study) align(ctx context.Context) ([][]int, error) {
	n := s.similarity.Rows
	taken, partner := make([]bool, n), make([]int, n)
	// best returns the free estimate, in the runs that wanted allows, that is most like a.
	best := func(a int, wanted func(run int) bool) int {
		found, row := -1, s.similarity.Row(a)
		for run := range s.Runs {
			for b := run * s.k; wanted(run) && b < (run+1)*s.k; b++ {
				if !taken[b] && (found < 0 || row[b] > row[found]) {
					found = b
				}
			}
		}
		return found
	}
	likeness := func(a, b int) float32 { return s.similarity.Row(a)[b] }
	groups := make([][]int, s.k)
	for g := range groups {
		first := -1
		for a := 0; a < n && ctx.Err() == nil; a++ {
			if taken[a] {
				continue
			}
			if g == 0 || taken[partner[a]] {
				partner[a] = best(a, func(run int) bool { return run != a/s.k })
			}
			if first < 0 || likeness(a, partner[a]) > likeness(first, partner[first]) {
				first = a
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		second := partner[first]
		groups[g] = []int{first, second}
		for run := range s.Runs {
			if run == first/s.k || run == second/s.k {
				continue
			}
			only := func(r int) bool { return r == run }
			match := best(first, only)
			if other := best(second, only); likeness(second, other) > likeness(first, match) {
				match = other
			}
			groups[g] = append(groups[g], match)
		}
		for _, member := range groups[g] {
			taken[member] = true
		}
	}
	return groups, nil
}

// valley returns the lowest point of the smoothed histogram of correlations between runs, which lies
// between the peak of unrelated pairs near 0 and that of repeats near 1.
func (s *study) valley() float64 {
	const bins, reach, low, high = 100, 5, 50, 90
	var counts [bins + 1]int
	for a := range s.similarity.Rows {
		for _, correlation := range s.similarity.Row(a)[:a/s.k*s.k] {
			counts[min(bins, uint(correlation*bins))]++
		}
	}
	lowest, fewest := low, math.MaxInt
	for bin := low; bin <= high; bin++ {
		nearby := 0
		for _, count := range counts[bin-reach : bin+reach] {
			nearby += count
		}
		if nearby < fewest {
			lowest, fewest = bin, nearby
		}
	}
	return float64(lowest) / bins
}
