package ica

import (
	"cmp"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/fault"
)

// watchGaussians gives up, once the stage has dragged on, on turning Gaussian
// components among themselves: there the contrast is only sampling noise, with no
// right answer. significance is each component's departure from a Gaussian, in
// standard errors. It reports whether it gave up on any.
func (s *stage) watchGaussians(significance func() []float64) bool {
	patience := max(10, min(s.MaxIterations/3, s.searchIterations()+map[bool]int{true: 140}[s.last]))
	if spent := s.Iterations - s.began; spent == 0 || spent%patience != 0 {
		return false
	}
	z := significance()
	weakest := make([]int, len(z))
	for i := range weakest {
		weakest[i] = i
	}
	slices.SortFunc(weakest, func(i, j int) int { return cmp.Compare(math.Abs(z[i]), math.Abs(z[j])) })
	for g := len(z); g >= 2; g-- {
		// Searching g Gaussian dimensions finds about 2√g standard errors by chance.
		if math.Abs(z[weakest[g-1]]) > 2*math.Sqrt(float64(g))+1.5 {
			continue
		}
		s.gaussian = make([]bool, len(z))
		for _, i := range weakest[:g] {
			s.gaussian[i] = true
		}
		s.Warnings = []fault.Warning{fault.Warnf("gaussian_subspace",
			"%d components are no further from Gaussian than chance allows, so only their span is determined; convergence was judged on the rest", g)}
		return true
	}
	return false
}

// settled reports whether the turn between components i and j has been given up.
func (s *stage) settled(i, j int) bool { return s.gaussian != nil && s.gaussian[i] && s.gaussian[j] }

// significance turns the result of nonGaussianity into standard errors.
func (s *stage) significance(f shape, kappa []float64) []float64 {
	z := make([]float64, len(kappa))
	kernel.Scale(z, math.Sqrt(s.samples())/f.gaussian().spread, kappa)
	return z
}

// warnOfLightTails warns when a model for heavy tails was fitted to components that
// clearly have light ones, which it mixes instead of separating.
func (s *stage) warnOfLightTails(significance []float64, remedy string) {
	// The fit pushes Gaussian components towards heavy tails, so little of this is chance.
	light, evidence := 0, 0.0
	for _, z := range significance {
		if z < -1 {
			light, evidence = light+1, evidence-z
		}
	}
	if evidence > 4*math.Sqrt(float64(light)) {
		s.Warnings = append(s.Warnings, fault.Warnf("sub_gaussian",
			"this model cannot separate sources with lighter tails than a Gaussian, and %d of the components have them; %s", light, remedy))
	}
}
