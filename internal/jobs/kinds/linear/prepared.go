package linear

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/prepare"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Prepared is a job's data as they are fitted, with their spectrum.
type Prepared struct {
	*Input
	// Samples has a column for each of Channels, except in a group of NIfTI series,
	// where Fit has one for each subject's principal components.
	Samples  *prepare.Samples
	Spectrum *whiten.Spectrum

	limits kind.Limits
	recipe prepare.Recipe
	// raw summarises the fitted rows as they are stored.
	raw      view.Summary
	subjects []subject
	// evened is true when each recording of a group had its own mean removed.
	evened bool
}

// prepareShare is the part of a job's progress that Prepare reports.
const prepareShare = 0.1

// Needs says what a job will ask of its prepared data.
type Needs struct {
	// Signals is true if it will call Whiten, which may be faster if what was read is kept.
	Signals bool
	// WholeSpectrum is true if it looks beyond the components that its parameters ask for.
	WholeSpectrum bool
}

// Prepare follows PreparationParams, and reads the data for their spectrum.
func Prepare(ctx context.Context, req *kind.Request, needs Needs) (*Prepared, error) {
	in, err := resolve(req)
	if err != nil {
		return nil, err
	}
	p := &Prepared{Input: in, limits: req.Limits}
	if err := p.maskChannels(ctx); err != nil {
		return nil, err
	}
	footprint, count := p.footprint(req.Limits), request(p.params).Count
	whole := func(ctx context.Context, x engine.Matrix) (*whiten.Moments, error) {
		return whiten.Measure(ctx, x, needs.Signals && footprint.retains, req.Progress.Between(0, prepareShare))
	}
	measure, reduces := whole, footprint.reduces && !needs.WholeSpectrum
	if reduces {
		measure = whiten.MeasureMeans
	}
	req.Progress.Report("preparing", 0)
	moments, err := p.measure(ctx, measure)
	if err != nil {
		return nil, err
	}
	opts, err := p.spectrumOptions()
	if err != nil {
		return nil, err
	}
	if reduces {
		p.Spectrum, err = moments.Leading(ctx, opts, count, footprint.retains)
		if p.Spectrum == nil && err == nil && moments.Samples > len(moments.Mean) {
			moments, err = whole(ctx, p.Samples.Fit)
		}
	}
	if p.Spectrum == nil && err == nil {
		p.Spectrum, err = moments.Spectrum(ctx, opts)
	}
	if err != nil {
		return nil, err
	}
	p.warn()
	return p, nil
}

// measure prepares the samples, and does so again if that leaves some channel constant.
func (p *Prepared) measure(ctx context.Context, measure func(context.Context, engine.Matrix) (*whiten.Moments, error)) (*whiten.Moments, error) {
	for {
		if err := p.takeSamples(ctx); err != nil {
			return nil, err
		}
		moments, err := measure(ctx, p.Samples.Fit)
		if err != nil {
			return nil, err
		}
		p.raw = moments.Summary
		if p.altered() {
			if p.raw, err = view.Summarise(ctx, view.Rows(view.Columns(p.Table.Values, p.Channels), p.Samples.Kept, 1)); err != nil {
				return nil, err
			}
		}
		var constant []int
		for j, deviation := range p.raw.Deviation {
			if p.subjects == nil && (deviation == 0 || moments.Deviation[j] == 0) {
				constant = append(constant, j)
			}
		}
		if len(constant) == 0 {
			return moments, nil
		}
		if err := p.dropConstant(constant); err != nil {
			return nil, err
		}
	}
}

// altered reports whether the fitted samples are anything but the kept rows as they are stored.
func (p *Prepared) altered() bool {
	return p.Spatial() || p.evened || p.Samples.Step > 1 || p.recipe.TemporalWhitening > 0 || p.recipe.Band != prepare.Band{}
}

// takeSamples sets Samples.
func (p *Prepared) takeSamples(ctx context.Context) (err error) {
	if p.recipe, err = p.Input.recipe(); err != nil {
		return err
	}
	if p.Spatial() {
		return p.takeVoxels(ctx)
	}
	if p.recipe.Missing, err = p.missingRows(ctx, p.Channels); err != nil {
		return err
	}
	x := view.Columns(p.Table.Values, p.Channels)
	if len(p.Members) > 1 && p.recipe.Band.Highpass == 0 {
		evened, err := p.evenOffsets(ctx, x, everyRow(p.Table.Samples).Without(slices.Concat(p.recipe.Excluded, p.recipe.Missing)))
		if err != nil {
			return err
		}
		if p.evened = evened != nil; p.evened {
			x = evened
		}
	}
	p.Samples, err = prepare.Recording(ctx, x, p.recipe)
	return err
}

func (p *Prepared) spectrumOptions() (opts whiten.Options, err error) {
	opts = whiten.Options{Scale: whiten.Scale(param.Get[string](p.params, "scale")), KeepVanishing: request(p.params).KeepsVanishing()}
	if p.subjects != nil {
		return opts, nil
	}
	gain := p.Samples.NoiseGain
	opts.Kinds = channelKinds(pick(p.Table.Channels, p.Channels))
	for i, j := range p.Channels {
		size := math.Hypot(p.raw.Mean[i], p.raw.Deviation[i])
		step := roundingStep(p.Table.Channels[j], size)
		if p.recipe.Band != (prepare.Band{}) {
			step = max(step, 1e-10*size) // A recursive filter adds rounding of its own.
		}
		opts.Rounding = append(opts.Rounding, gain*step*step/12)
	}
	opts.NoiseVariance = gain * param.Get[float64](p.params, "noise_variance")
	if opts.NoiseCovariance, err = p.noiseCovariance(); opts.NoiseCovariance != nil {
		opts.NoiseCovariance.Scale(gain, opts.NoiseCovariance)
	}
	return opts, err
}

func channelKinds(channels []dataset.Channel) []string {
	kinds := make([]string, len(channels))
	for j, c := range channels {
		kinds[j] = c.Unit + "\x00" + string(c.Type)
	}
	return kinds
}

// roundingStep returns the spacing of a channel's stored values at their typical size.
func roundingStep(c dataset.Channel, size float64) float64 {
	// A relative step is at its widest just above a power of the base, and no value has
	// a wider spacing than the largest has.
	base := 10.0
	if fraction, _ := math.Frexp(c.RelativeStep); fraction == 0.5 {
		base = 2
	}
	decade := math.Pow(base, math.Floor(math.Log(max(-c.Min, c.Max))/math.Log(base)+1e-9))
	return max(c.Step, c.RelativeStep*min(size, decade))
}

// noiseCovariance returns the given covariance over the fitted channels, or nil.
func (in *Input) noiseCovariance() (*mat.Dense, error) {
	const name = "noise_covariance"
	given := param.Get[[][]float64](in.params, name)
	if given == nil {
		return nil, nil
	}
	selected, err := common.SelectChannels(&in.Table.Meta, in.params)
	if err != nil {
		return nil, err
	}
	places := slices.Clone(in.Channels)
	switch n := len(given); {
	case len(given[0]) != n || (n != len(selected) && n != len(in.Table.Channels)):
		return nil, fault.Invalidf(name, "is %d×%d, but must have a row and a column for each of the %d fitted channels", n, len(given[0]), len(selected))
	case n == len(selected):
		for i, j := range in.Channels {
			places[i], _ = slices.BinarySearch(selected, j)
		}
	}
	m := len(places)
	covariance, correlation := mat.NewDense(m, m, nil), mat.NewSymDense(m, nil)
	for a, i := range places {
		for b, j := range places {
			size := math.Sqrt(math.Abs(given[i][i])) * math.Sqrt(math.Abs(given[j][j]))
			if math.Abs(given[i][j]-given[j][i]) > 1e-5*size {
				return nil, fault.Invalidf(name, "is not symmetric: row %d, column %d holds %g, and its mirror %g", i, j, given[i][j], given[j][i])
			}
			covariance.Set(a, b, (given[i][j]+given[j][i])/2)
			if given[i][j] != 0 {
				correlation.SetSym(a, b, given[i][j]/size)
			}
		}
		correlation.SetSym(a, a, correlation.At(a, a)+1e-6) // So that a singular one passes.
	}
	if mat.Trace(covariance) <= 0 || !new(mat.Cholesky).Factorize(correlation) {
		return nil, fault.Invalidf(name, "is not a covariance: it is zero, or not positive semidefinite")
	}
	return covariance, nil
}

// warn adds what preparation and the spectrum have shown.
func (p *Prepared) warn() {
	warnf := func(code, format string, args ...any) {
		p.Warnings = append(p.Warnings, fault.Warnf(code, format, args...))
	}
	temporal := p.Table.Volume != nil && !p.Spatial()
	if len(p.constant) > 0 && !temporal {
		warnf("constant_channels", "left out of the fit because they are constant: %s", common.List(p.names(slices.Sorted(slices.Values(p.constant)))))
	}
	if dependent := p.Spectrum.Dependent; len(dependent) > 0 && p.Table.Volume == nil {
		cause := "as after an average reference, or with fewer sources than channels"
		if len(dependent) < len(p.Channels) {
			cause = "as when one is a copy or an average of others"
		}
		warnf("dependent_channels", "these channels depend linearly on one another, %s: %s", cause, common.List(p.names(pick(p.Channels, dependent))))
	}
	if skipped := p.recipe.Missing.Len(); skipped > 0 {
		warnf("missing_skipped", "%d of the %d samples have a missing cell, and were left out of the fit; their sources are missing", skipped, p.Table.Samples)
	}
	if rejected := p.Samples.Rejected; 2*rejected > p.Table.Samples {
		warnf("mostly_rejected", "reject_amplitude dropped %d of the %d samples; raise it, or leave out the worst channels", rejected, p.Table.Samples)
	}
	if p.evened {
		warnf("offsets_differ", "the recordings differ in their means, so each had its own removed for the fit; their sources keep those offsets")
	}
}

// Fit is the part of a job's result that says what was fitted.
type Fit struct {
	Rank           int         `json:"rank"`
	Eigenvalues    []float64   `json:"eigenvalues"`
	Scale          ScaleResult `json:"scale"`
	FittedSamples  int         `json:"fitted_samples"`
	FittedChannels int         `json:"fitted_channels"`
	// RejectedSamples counts those that reject_amplitude dropped.
	RejectedSamples int `json:"rejected_samples,omitempty"`
}

// ScaleResult reports the scale parameter as it fell on the data.
type ScaleResult struct {
	Method string       `json:"method"`
	Groups []ScaleGroup `json:"groups"`
}

// ScaleGroup is some channels and what they were divided by. A lone group has them all, and lists none.
type ScaleGroup struct {
	Channels []string `json:"channels,omitempty"`
	Divisor  float64  `json:"divisor"`
}

// Fit describes the prepared data for a job's result.
func (p *Prepared) Fit() Fit {
	fit := Fit{
		Rank: p.Spectrum.Rank, Eigenvalues: p.Spectrum.Values, Scale: ScaleResult{Method: param.Get[string](p.params, "scale")},
		FittedSamples: p.Spectrum.Samples, FittedChannels: len(p.Channels), RejectedSamples: p.Samples.Rejected,
	}
	names := p.names(p.Channels)
	for _, group := range p.Spectrum.Groups {
		reported := ScaleGroup{Divisor: group.Divisor}
		if len(p.Spectrum.Groups) > 1 && p.subjects == nil {
			reported.Channels = pick(names, group.Channels)
		}
		fit.Scale.Groups = append(fit.Scale.Groups, reported)
	}
	return fit
}
