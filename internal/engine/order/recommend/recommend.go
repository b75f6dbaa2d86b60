// Package recommend chooses an order for data whose samples may depend on one another, by the
// method of Li, Adalı and Calhoun (2007). Dependence spreads the noise's eigenvalues, which the plain
// criteria read as signal, so they are given a subsample that is as good as independent.
package recommend

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/icad-project/icad/internal/engine/order"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
)

// Options tune the estimate.
type Options struct {
	Layout Layout
	// Subsample asks for the plain criteria on every so-manyth sample along each axis. Zero lets the data decide.
	Subsample int
	// Variance is the share for the estimate of that name.
	Variance float64
}

// Estimates holds each criterion's order.
type Estimates struct {
	AIC             int `json:"aic"`
	KIC             int `json:"kic"`
	MDL             int `json:"mdl"`
	Laplace         int `json:"laplace"`
	Variance        int `json:"variance"`
	MarchenkoPastur int `json:"marchenko_pastur"`
}

// Curves holds each criterion's value at every order from 0. Lower is better, except for the share of the variance.
type Curves struct {
	AIC      []float64 `json:"aic"`
	KIC      []float64 `json:"kic"`
	MDL      []float64 `json:"mdl"`
	Laplace  []float64 `json:"laplace"`
	Variance []float64 `json:"variance"`
}

// Result is a recommendation with its evidence.
type Result struct {
	Recommended int       `json:"recommended"`
	Reason      string    `json:"reason"`
	Estimates   Estimates `json:"estimates"`
	Curves      Curves    `json:"curves"`
	// Subsample is the step between the samples that the criteria saw, and EffectiveSamples their number.
	Subsample        int `json:"subsample"`
	EffectiveSamples int `json:"effective_samples"`
	// Edge is the level that eigenvalues of white noise stay under, with that many samples.
	Edge float64 `json:"marchenko_pastur_edge"`
	// Corrected holds the subsample's eigenvalues over their Marchenko-Pastur quantiles, unless the criteria are plain.
	Corrected     []float64 `json:"corrected_eigenvalues,omitempty"`
	NoiseVariance float64   `json:"noise_variance"`

	Warnings []fault.Warning `json:"-"`
}

// Order estimates the number of sources in the data behind a spectrum.
func Order(ctx context.Context, s *whiten.Spectrum, opts Options) (*Result, error) {
	e := &estimation{full: s, layout: opts.Layout, sample: s.Criteria(), Result: Result{Subsample: 1}}
	e.layout.samples = s.Samples
	var err error
	if opts.Subsample > 0 {
		err = e.plain(ctx, opts.Subsample)
	} else {
		err = e.automatic(ctx)
	}
	if err != nil {
		return nil, err
	}
	whole := s.Criteria()
	e.Curves.Laplace, e.Curves.Variance = e.sample.Laplace(), whole.Shares()
	e.Estimates.Laplace, e.Estimates.Variance = order.Curve(e.Curves.Laplace).Minimum(), whole.ByVariance(opts.Variance)
	// The edge belongs to the subsample's size, and is drawn over the eigenvalues of all the data.
	e.Estimates.MarchenkoPastur, e.Edge = order.Spectrum{Values: s.Values, Samples: e.sample.Samples}.MarchenkoPastur()
	if e.EffectiveSamples = int(e.sample.Samples); s.Samples <= len(s.Mean) {
		e.EffectiveSamples = s.Samples
	}
	err = e.conclude(ctx)
	e.NoiseVariance = s.NoiseVariance(e.Recommended)
	return &e.Result, err
}

// estimation is the work in progress. sample is the subsample's spectrum.
type estimation struct {
	Result
	full   *whiten.Spectrum
	layout Layout
	sample order.Spectrum
	// independent is true when the subsample was found to be as good as independent.
	independent bool
}

func (e *estimation) plain(ctx context.Context, step int) (err error) {
	if e.Subsample = step; step > 1 {
		if left := slices.Max(e.layout.counts(step)); left <= len(e.full.Mean) {
			return TooSparse(step, left, len(e.full.Mean))
		}
		if e.sample, err = e.subsampled(ctx, step, 1); err != nil {
			return err
		}
	}
	e.Reason = "the minimum of MDL"
	e.judge(e.sample, order.Curve.Minimum)
	e.Recommended = e.Estimates.MDL
	return nil
}

// TooSparse is the error for a step that leaves too few samples.
func TooSparse(step, samples, channels int) error {
	return fault.Invalidf("subsample", "%d leaves %d samples, which is no more than the %d channels; use a smaller step", step, samples, channels)
}

func (e *estimation) judge(s order.Spectrum, best func(order.Curve) int) {
	aic, kic, mdl := s.AIC(), s.KIC(), s.MDL()
	e.Curves.AIC, e.Curves.KIC, e.Curves.MDL = aic, kic, mdl
	e.Estimates.AIC, e.Estimates.KIC, e.Estimates.MDL = best(aic), best(kic), best(mdl)
}

// automatic measures the dependence in components that are surely noise: at first those below plain
// MDL's order, which is too high if anything. The very smallest are the whitest by selection, so once
// a lower order is in sight the measure is taken again, from the middle of the longer floor.
func (e *estimation) automatic(ctx context.Context) (err error) {
	e.independent = true
	for round := 0; round < 2 && e.full.Samples > len(e.full.Mean) && e.independent && (round == 0 || e.Subsample > 1); round++ {
		rough := order.Spectrum{Values: e.full.Values, Samples: e.sample.Samples / float64(e.layout.phases(e.Subsample))}
		if e.Subsample, e.independent, err = e.depth(ctx, rough.MDL().Minimum(), e.Subsample); err != nil {
			return err
		}
	}
	if e.sample, err = e.subsampled(ctx, e.Subsample, mostPhases); err != nil {
		return err
	}
	e.judgeCorrected()
	e.Reason = "the first minimum of MDL, on all the samples, since they are as good as independent"
	switch {
	case !e.independent:
		e.Reason = fmt.Sprintf("the first minimum of MDL, on the sparsest subsample that has enough samples, with a step of %d", e.Subsample)
		e.warnf("dependent_samples", "samples %d apart still depend on one another, and a wider step would leave too few, so the order may be too high", e.Subsample)
	case e.Subsample > 1:
		e.Reason = fmt.Sprintf("the first minimum of MDL, on samples %d apart, since nearer ones depend on one another", e.Subsample)
	case e.full.Samples <= len(e.full.Mean):
		e.Reason = "the first minimum of MDL, on all the samples, since there are too few to leave any out"
	}
	e.addWeakSources()
	return nil
}

// addWeakSources sets Recommended. The correction divides a weak source's eigenvalue by the largest quantiles,
// and can sink it. So all the data's eigenvalues are judged as they are,
// as if they came from the subsample's few samples. That order is taken if a flat floor lies at or just beyond it.
func (e *estimation) addWeakSources() {
	e.Recommended = e.Estimates.MDL
	plain := order.Spectrum{Values: e.full.Values, Samples: e.sample.Samples}.MDL().Minimum()
	const weakerStill = 2
	if plain > e.Recommended && (e.isFlatFrom(plain) || e.isFlatFrom(min(plain+weakerStill, len(e.full.Values)))) {
		e.Reason = fmt.Sprintf("%s, is %d, but weaker sources stand out of the uncorrected eigenvalues", e.Reason, e.Recommended)
		e.Recommended = plain
	}
}

// judgeCorrected takes out the spread that white noise has in so few samples.
func (e *estimation) judgeCorrected() {
	quantiles := order.NoiseQuantiles(len(e.sample.Values), e.sample.Samples)
	e.Corrected = floats.DivTo(quantiles, e.sample.Values, quantiles)
	slices.SortFunc(e.Corrected, func(a, b float64) int { return cmp.Compare(b, a) })
	// The first minimum guards against a tail that tilts or ends in a cliff. But many sources of one
	// strength make a minimum before them too, which a later one with a flat floor overrules.
	e.judge(order.Spectrum{Values: e.Corrected, Samples: e.sample.Samples}, func(c order.Curve) int {
		if lowest := c.Minimum(); e.isFlatFrom(lowest) && !e.isFlatFrom(c.FirstMinimum()) {
			return lowest
		}
		return c.FirstMinimum()
	})
}

// isFlatFrom counts all the data as only the subsample's samples, which allows for the dependence that is left in it.
func (e *estimation) isFlatFrom(k int) bool {
	return whiten.IsFlat(e.full.Values[k:], e.sample.Samples-float64(k))
}

// conclude keeps the criteria's order, unless the spectrum has no floor for them to have found. The rank is then the
// safe answer, since too few components merge sources. In a volume or in wide data it would be no answer at all.
func (e *estimation) conclude(ctx context.Context) error {
	n, k := len(e.full.Values), e.Recommended
	// Some sources that are too weak to count may lie on the floor.
	slopes := n-k > 2 && !e.isFlatFrom(k) && !e.isFlatFrom(k+(n-k-2)/3)
	hasFloor := n-k >= 2 && (!slopes || e.layout.Voxels != nil || e.full.Samples <= len(e.full.Mean) || !e.independent)
	if hasFloor && (k == 0 || n-k == 2) { // Sources can be equal too: if already white, or two of them by chance.
		var err error
		if hasFloor, err = e.full.IsGaussianFrom(ctx, k, float64(e.full.Samples)/e.sample.Samples); err != nil {
			return err
		}
	}
	switch {
	case !hasFloor:
		e.Recommended, e.Reason = n, "the rank of the data, whose spectrum has no floor of noise"
		e.warnf("no_floor", "the spectrum has no flat floor of noise, so the criteria have nothing to find: there may be %d sources, or more than the channels can show", n)
		return nil
	case slopes:
		e.warnf("no_floor", "the spectrum has no flat floor: the %d eigenvalues below the order still slope. The order is then a scale of description, not a count; compare several with a sweep job", n-k)
	case k == 0:
		e.warnf("no_signal", "nothing stands above a flat Gaussian floor: the data look like pure noise")
	}
	steady := []int{e.Estimates.KIC, e.Estimates.MDL, e.Estimates.Laplace, e.Estimates.MarchenkoPastur}
	if slices.Max(steady)-slices.Min(steady) > max(1, k/5) {
		e.warnf("criteria_disagree", "the criteria disagree: KIC says %d, MDL %d, Laplace %d and Marchenko-Pastur %d. Some sources may be near the noise; compare these orders with a sweep job",
			steady[0], steady[1], steady[2], steady[3])
	}
	return nil
}

func (e *estimation) warnf(code, format string, args ...any) {
	e.Warnings = append(e.Warnings, fault.Warnf(code, format, args...))
}
