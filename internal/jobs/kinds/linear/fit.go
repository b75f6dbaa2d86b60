package linear

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/unmix"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Choose decides the number of components, as the components parameter asks.
func (p *Prepared) Choose(ctx context.Context) (whiten.Choice, error) {
	r, most := request(p.params), mostComponents(p.params, p.limits)
	choose := p.Spectrum.Choose
	if r.Rule == whiten.Auto && p.Table.Volume != nil && p.Spectrum.KnownNoise == 0 {
		choose = p.chooseForVolume
	}
	choice, err := choose(ctx, r)
	if r.Rule != whiten.Auto && choice.Count > most {
		return choice, overLimit(choice.Count, most)
	}
	return choice.AtMost(most, "this server allows for the method"), err
}

// Whitened is prepared data, reduced and whitened for a solver.
type Whitened struct {
	*Prepared
	Choice    whiten.Choice
	Transform *whiten.Transform
	Data      ica.Data
}

// Whiten reduces the data to the chosen number of components. It may be called again with another choice.
func (p *Prepared) Whiten(ctx context.Context, choice whiten.Choice) (*Whitened, error) {
	if n := len(p.Spectrum.Values); choice.Count > n {
		return nil, fault.Invalidf("components", "asked for %d but the data have rank %d; use %[2]d or fewer", choice.Count, n)
	}
	transform, err := p.Spectrum.Transform(ctx, method(p.params), choice.Count)
	if err != nil {
		return nil, err
	}
	w := &Whitened{Prepared: p, Choice: choice, Transform: transform, Data: ica.Data{Breaks: p.Samples.Breaks}}
	if method(p.params) == whiten.BiasCorrected {
		w.Data.Noise, w.Data.UnitNoise = transform.Noise(), transform.UnitNoise
		if p.Spectrum.KnownNoise == 0 {
			w.Data.NoiseDimensions = p.Spectrum.Directions() - choice.Count
		}
	}
	w.Data.Z, err = p.Spectrum.Project(ctx, transform.Filters)
	return w, err
}

// Options returns the solver's options, with the start that init_job_id asks for.
func (w *Whitened) Options(ctx context.Context, progress engine.Progress) (ica.Options, error) {
	p := w.params
	init, err := w.warmStart(ctx)
	return ica.Options{
		Algorithm: param.Get[string](p, "algorithm"), Seed: uint64(param.Get[int](p, "seed")),
		MaxIterations: param.Get[int](p, "max_iterations"), Tolerance: param.Get[float64](p, "tolerance"), Init: init,
		Orthogonal: param.Get[bool](p, "orthogonal"), Extended: param.Get[bool](p, "extended"), Deflation: param.Get[bool](p, "deflation"),
		Nonlinearity: param.Get[string](p, "nonlinearity"), Contrast: param.Get[string](p, "contrast"), Retraction: param.Get[string](p, "retraction"),
		Lags: param.Get[[]int](p, "lags"), Inference: param.Get[string](p, "inference"), Progress: progress,
	}, err
}

// Solve runs the job's algorithm once.
func (w *Whitened) Solve(ctx context.Context, progress engine.Progress) (*ica.Result, error) {
	if w.Choice.Count == 1 {
		return &ica.Result{Unmixing: linalg.Identity(1), Converged: true}, nil
	}
	opts, err := w.Options(ctx, progress)
	if err != nil {
		return nil, err
	}
	return ica.Fit(ctx, w.Data, opts)
}

// Result is the result of an ica job. Kinds that build on it embed it.
type Result struct {
	Algorithm        string  `json:"algorithm"`
	Whitening        string  `json:"whitening"`
	Components       int     `json:"components"`
	ComponentsReason string  `json:"components_reason"`
	Converged        bool    `json:"converged"`
	Iterations       int     `json:"iterations"`
	Residual         float64 `json:"residual"`
	// History holds the residual after each iteration.
	History           []float64 `json:"history"`
	NoiseVariance     float64   `json:"noise_variance,omitempty"`
	ReferenceChannels []string  `json:"reference_channels,omitempty"`
	SuggestedExclude  []int     `json:"suggested_exclude"`
	Fit
}

// Fitted is one finished model.
type Fitted struct {
	// Separation tells which row of the solver's matrix each component is.
	Separation *unmix.Separation
	Result     Result
	Components []kind.Component
	// Warnings are those of this model. Prepared.Warnings has those of the data.
	Warnings []fault.Warning

	stored storedModel
}

// Model orders, signs and describes the components of a solver's answer for Data.
func (w *Whitened) Model(ctx context.Context, solved *ica.Result) (*Fitted, error) {
	separation, err := unmix.Arrange(ctx, w.Spectrum.Scaling, w.Transform.Axes, w.Data.Z, solved.Unmixing, param.Get[string](w.params, "sort") == "kurtosis")
	if err != nil {
		return nil, err
	}
	f := &Fitted{Separation: separation, Components: describe(separation.Components), stored: w.store(separation.Axes)}
	noise := w.Transform.NoiseVariance
	if solved.NoiseScale > 0 && noise > 0 {
		noise *= solved.NoiseScale
	} else if solved.NoiseScale > 0 {
		noise = solved.NoiseScale
	}
	f.Result = Result{
		Algorithm: param.Get[string](w.params, "algorithm"), Whitening: string(method(w.params)), Components: w.Choice.Count, ComponentsReason: w.Choice.Reason,
		Converged: solved.Converged, Iterations: solved.Iterations, Residual: solved.Residual, History: append([]float64{}, solved.History...),
		NoiseVariance: w.reportedNoise(noise), Fit: w.Fit(),
	}
	if noise > 0 {
		f.stored.noise = linalg.Product(linalg.Product(separation.Rotation, w.Transform.UnitNoise), separation.Rotation.T())
		f.stored.noise.Scale(noise, f.stored.noise)
		f.stored.NoiseGain, f.stored.Corrected = w.Samples.NoiseGain, method(w.params) == whiten.BiasCorrected
	}
	f.Warnings = slices.Concat(w.Choice.Warnings, w.modelWarnings(solved, separation.Components, noise), solved.Warnings)
	err = w.correlateReferences(ctx, f)
	f.stored.Suggested = f.Result.SuggestedExclude
	return f, err
}

// reportedNoise gives back a known variance as it came, since the spectrum may hold it in other units.
func (p *Prepared) reportedNoise(variance float64) float64 {
	if given := param.Get[float64](p.params, "noise_variance"); given > 0 {
		return given
	}
	return variance
}

func describe(components []unmix.Component) []kind.Component {
	described := make([]kind.Component, len(components))
	for i, c := range components {
		described[i] = kind.Component{Index: i, ExplainedVariance: c.Share, Kurtosis: c.Kurtosis, Skewness: c.Skewness, NearGaussian: c.NearGaussian}
	}
	return described
}

// startingModel returns the model that init_job_id names, over the table's channels, or nil.
func (in *Input) startingModel(ctx context.Context) (*unmix.Model, error) {
	const name = "init_job_id"
	if !in.params.Has(name) {
		return nil, nil
	}
	job, err := in.library.Job(ctx, param.Get[string](in.params, name))
	if err != nil {
		return nil, err
	}
	stored, err := loadOnly(ctx, job, name)
	if err != nil {
		return nil, err
	}
	model, _, err := stored.on(&kind.Dataset{ID: in.Members[0].ID, Name: in.Members[0].Name, Table: in.Table}, name)
	return &model, err
}

// planWarmStart makes the number of components that of the starting model.
func (in *Input) planWarmStart(ctx context.Context, limits kind.Limits) error {
	model, err := in.startingModel(ctx)
	if model == nil || err != nil {
		return err
	}
	if r := request(in.params); r.Count != model.Count() && r.Rule != whiten.Auto {
		return fault.Invalidf("components", "the model of init_job_id has %d components, and a fit that starts from it must have as many; leave components out", model.Count())
	}
	in.params["components"] = model.Count()
	if _, err := in.placesOf(model.Columns); err != nil {
		return err
	}
	return in.checkComponents(limits)
}

// placesOf returns where the starting model's channels stand among the fitted ones.
func (in *Input) placesOf(channels []int) ([]int, error) {
	places := make([]int, len(channels))
	for i, j := range channels {
		var fitted bool
		if places[i], fitted = slices.BinarySearch(in.Channels, j); !fitted {
			return nil, fault.Invalidf("init_job_id", "that model uses channel %q, which this job does not fit; fit the same channels", in.Table.Channels[j].Name)
		}
	}
	return places, nil
}

// warmStart returns the matrix that takes the whitened signals to the starting model's sources, or nil.
func (w *Whitened) warmStart(ctx context.Context) (*mat.Dense, error) {
	model, err := w.startingModel(ctx)
	if model == nil || err != nil {
		return nil, err
	}
	if model.Columns, err = w.placesOf(model.Columns); err != nil {
		return nil, err
	}
	start := linalg.Product(model.Widen(model.Filters, len(w.Channels)), w.overChannels(w.Transform.Axes).Patterns.T())
	linalg.UnitRows(start)
	if model.Count() != w.Choice.Count || !(mat.Cond(start, 1) < 1e8) {
		return nil, fault.Invalidf("init_job_id", "that model's %d components do not span the %d that are fitted here; leave init_job_id out", model.Count(), w.Choice.Count)
	}
	return start, nil
}

func componentName(prefix string, index int) string { return fmt.Sprintf("%s%d", prefix, index) }
