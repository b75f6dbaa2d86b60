package whiten

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/icad-project/icad/internal/fault"
)

// Rules by which the data decide the number of components.
const (
	Auto    = "auto"
	Rank    = "rank"
	AIC     = "aic"
	MDL     = "mdl"
	Laplace = "laplace"
)

// SamplesPerComponent is the fewest samples for which Auto keeps one more component.
const SamplesPerComponent = 10

// Request asks for components by one of Count, Share (of the variance) and Rule.
type Request struct {
	Count int
	Share float64
	Rule  string
	// WhiteFloorOnly stops Auto from dropping Gaussian directions with structure in time, which lags can separate.
	WhiteFloorOnly bool
	// NeedsFloor makes Auto settle for MDL's word, because the noise is to be estimated from what is dropped.
	NeedsFloor bool
}

// KeepsVanishing reports whether the request can reach directions that are vanishingly small.
func (r Request) KeepsVanishing() bool { return r.Count > 0 || r.Rule == Rank }

// Choice is a number of components, with its reason in words.
type Choice struct {
	Count  int
	Reason string
	// OnlyNoise is true when nothing stands above a flat Gaussian floor.
	OnlyNoise bool
	Warnings  []fault.Warning
}

// Choose decides how many components to keep.
func (s *Spectrum) Choose(ctx context.Context, r Request) (Choice, error) {
	n, criteria := len(s.Values), s.Criteria()
	switch {
	case r.Count > n:
		return Choice{}, fault.Invalidf("components", "asked for %d but the data have rank %d; use %d or fewer", r.Count, n, n)
	case r.Count > 0:
		return Choice{Count: r.Count, Reason: "as requested"}, nil
	case r.Share > 0:
		return Choice{Count: max(1, criteria.ByVariance(r.Share)), Reason: fmt.Sprintf("the fewest that keep %g%% of the variance", 100*r.Share)}, nil
	case r.Rule == Rank:
		return Choice{Count: n, Reason: "the rank of the data"}, nil
	case r.Rule == AIC:
		return s.ByCriterion("AIC", criteria.AIC().Minimum()), nil
	case r.Rule == MDL:
		return s.ByCriterion("MDL", criteria.MDL().Minimum()), nil
	case r.Rule == Laplace:
		return s.ByCriterion("the Laplace evidence", criteria.Laplace().Minimum()), nil
	}
	choice, err := s.auto(ctx, r)
	return choice.AtMost(max(1, s.Samples/SamplesPerComponent), fmt.Sprintf("%d samples support", s.Samples)), err
}

// ByCriterion turns a criterion's order into a choice of at least one component.
func (s *Spectrum) ByCriterion(name string, order int) Choice {
	n := len(s.Values)
	switch {
	case order == 0:
		return Choice{Count: 1, Reason: name + " finds no signal, and one is the fewest", Warnings: []fault.Warning{
			fault.Warnf("no_signal", "%s finds nothing above a flat floor, so only one component is kept. If the data are already white, use components \"auto\"", name),
		}}
	case order >= n-1 && n < len(s.Mean):
		// A floor of one direction is no floor: what the criterion missed is that the others are null.
		return Choice{Count: n, Reason: "the rank of the data, in which " + name + " finds no noise floor"}
	}
	return Choice{Count: order, Reason: "the minimum of " + name}
}

// AtMost caps a choice, with a warning. Why completes "the most that …".
func (c Choice) AtMost(most int, why string) Choice {
	if c.Count > most {
		c.Warnings = append(c.Warnings, fault.Warnf("components_capped",
			"kept %d components of %d, the most that %s; some sources may be merged or lost", most, c.Count, why))
		c.Count, c.Reason = most, "the most that "+why
	}
	return c
}

// auto drops only what cannot be a source, since too few components merge sources and a few too many do no harm.
func (s *Spectrum) auto(ctx context.Context, r Request) (Choice, error) {
	floor, err := s.Floor(ctx)
	n, k := len(s.Values), floor.Signals
	isFloor := floor.IsWhite || (floor.IsNoise && !r.WhiteFloorOnly)
	choice := Choice{Count: n, Reason: "every direction, since none is null or part of a flat Gaussian floor", OnlyNoise: isFloor && k == 0}
	switch {
	case isFloor && k > 0:
		choice.Count, choice.Reason = k, fmt.Sprintf("the other %d directions are a flat Gaussian floor", n-k)
	case r.NeedsFloor && s.KnownNoise == 0 && k > 0 && k < n-1:
		choice.Count, choice.Reason = k, "the minimum of MDL, which leaves a floor from which to estimate the noise"
	case choice.OnlyNoise:
		choice.Reason = "the rank of the data, in which nothing stands above a flat Gaussian floor"
	case n < len(s.Mean) && s.Covariance != nil:
		choice.Reason = fmt.Sprintf("the other %d of the %d directions are at the rounding level of the upload, or vanishingly small", len(s.Mean)-n, len(s.Mean))
	}
	if r.NeedsFloor && s.KnownNoise > 0 {
		// White noise fills a band up to the Marchenko-Pastur edge, which itself fluctuates.
		edge := s.KnownNoise * math.Pow(1+(math.Sqrt(float64(n))+3)/math.Sqrt(float64(s.Samples)), 2)
		if above := max(1, floats.Count(func(v float64) bool { return v > edge }, s.Values)); above < choice.Count {
			choice.Count, choice.Reason = above, "the directions that stand above the given noise"
		}
	}
	return choice, err
}
