package linear

import (
	"slices"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/unmix"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
)

// samplesPerWeight is the fewest samples for each of the k² weights that give a steady decomposition.
const samplesPerWeight = 10

var noFloorWarning = fault.Warnf("no_noise_floor",
	"every direction is kept, so none is left from which to estimate the noise, and nothing was corrected; give noise_variance, or ask for fewer components")

// modelWarnings says what a careful analyst would about a model.
func (w *Whitened) modelWarnings(solved *ica.Result, components []unmix.Component, noise float64) (warnings []fault.Warning) {
	warnf := func(code, format string, args ...any) {
		warnings = append(warnings, fault.Warnf(code, format, args...))
	}
	k, samples := len(components), w.Spectrum.Samples
	if !solved.Converged {
		warnf("not_converged", "the fit did not converge: after %d iterations the residual is %.3g, against a tolerance of %g. Raise max_iterations, or ask for fewer components",
			solved.Iterations, solved.Residual, w.params["tolerance"])
	}
	var gaussian, spikes, spikeRows []int
	for i, c := range components {
		if c.NearGaussian {
			gaussian = append(gaussian, i)
		}
		if c.Spike >= 0 {
			spikes, spikeRows = append(spikes, i), append(spikeRows, w.Samples.Row(c.Spike))
		}
	}
	switch {
	case algorithmIs(w.params, "sobi", "amuse"): // Lags separate Gaussian sources too.
	case len(gaussian) == k && k > 1:
		warnf("near_gaussian", "all %d components are near Gaussian, as in pure noise, so they mean nothing: any rotation of them fits as well. If the sources differ in their spectra, use sobi", k)
	case len(gaussian) > 1:
		warnf("near_gaussian", "components %s are near Gaussian, so they may be any mixture of one another; the others are not affected", common.List(gaussian))
	}
	for _, rows := range solved.Confounded {
		var group []int
		for i, c := range components {
			if slices.Contains(rows, c.Row) {
				group = append(group, i)
			}
		}
		warnf("similar_spectra", "components %s have nearly the same autocorrelations at these lags, so %s cannot tell them apart and they may be mixed; try other lags, or an algorithm that uses their distributions",
			common.List(group), w.params["algorithm"])
	}
	if needed := samplesPerWeight * k * k; samples < needed {
		warnf("few_samples", "%d samples are few for %d components, which want %d or more; the weaker ones may be unreliable. Ask for fewer components, or check them with a reliability job", samples, k, needed)
	}
	if len(spikes) > 0 {
		warnf("spike", "components %s each consist mostly of one spike, at samples %s; leave those out with exclude_samples or reject_amplitude", common.List(spikes), common.List(spikeRows))
	}
	if method(w.params) == whiten.BiasCorrected && noise == 0 {
		warnings = append(warnings, noFloorWarning)
	}
	return warnings
}
