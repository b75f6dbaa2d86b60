package linear

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/jointdiag"
	"github.com/icad-project/icad/internal/engine/prepare"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

// noiseAwareDefault is the algorithm after bias-corrected whitening, where the usual default cannot work.
const noiseAwareDefault = "gaussian_moments"

func algorithmIs(params param.Values, names ...string) bool {
	return slices.Contains(names, param.Get[string](params, "algorithm"))
}

// method returns the whitening that a job of any kind asks for.
func method(params param.Values) whiten.Method {
	if params.Has("algorithm") {
		return whiten.Method(param.Get[string](params, "whitening"))
	}
	return whiten.Method(param.Get[string](params, "method"))
}

func request(params param.Values) whiten.Request {
	return whiten.Request{
		Count: param.Get[int](params, "components"), Share: param.Get[float64](params, "components"), Rule: param.Get[string](params, "components"),
		WhiteFloorOnly: algorithmIs(params, "sobi", "amuse"), NeedsFloor: method(params) == whiten.BiasCorrected,
	}
}

// mostComponents returns the limit on components for the job's algorithm.
func mostComponents(params param.Values, limits kind.Limits) int {
	most := cmp.Or(limits.Components, math.MaxInt)
	if algorithmIs(params, "jade") {
		return min(most, cmp.Or(limits.JADEComponents, most))
	}
	return most
}

// PlanSpectrum is the Plan of a kind that calls Prepare, but does not whiten the data in memory.
func PlanSpectrum(ctx context.Context, req *kind.Request) (memory int64, err error) {
	in, err := plan(ctx, req)
	if err != nil {
		return 0, err
	}
	return in.footprint(req.Limits).spectrum, nil
}

// Estimate is what PlanICA foresees.
type Estimate struct {
	// Memory is the peak of one fit, in bytes. Signals and Solver are the parts of it that the whitened signals and the solver take.
	Memory, Signals, Solver int64
	// Components and Samples are the most that the fit can have.
	Components, Samples int
}

// PlanICA checks ICAParams against the datasets, and fills in the defaults that depend on others.
func PlanICA(ctx context.Context, req *kind.Request) (Estimate, error) {
	if err := settleAlgorithm(req.Params); err != nil {
		return Estimate{}, err
	}
	in, err := plan(ctx, req)
	if err == nil {
		err = in.checkLags()
	}
	if err == nil {
		_, err = in.references()
	}
	if err == nil {
		err = in.planWarmStart(ctx, req.Limits)
	}
	if err != nil {
		return Estimate{}, err
	}
	f := in.footprint(req.Limits)
	return Estimate{Memory: f.spectrum + f.signals + f.solver, Signals: f.signals, Solver: f.solver, Components: f.components, Samples: in.Table.Samples}, nil
}

// plan refuses what it can of the parameters that lead to a spectrum and a number of components.
func plan(ctx context.Context, req *kind.Request) (*Input, error) {
	in, err := resolve(req)
	if err != nil {
		return nil, err
	}
	recipe, err := in.recipe()
	if err != nil {
		return nil, err
	}
	if _, err := in.maskDataset(ctx); err != nil {
		return nil, err
	}
	if in.Spatial() && len(in.Members) > 1 && !req.Params.Has(SubjectComponents.Name) {
		req.Params[SubjectComponents.Name] = max(2*request(req.Params).Count, 30, min(100, 1000/len(in.Members)))
	}
	if err := cmp.Or(in.checkComponents(req.Limits), in.checkNoise()); err != nil || in.Spatial() {
		return in, err
	}
	return in, in.refuseMissing(ctx, everyRow(in.Table.Samples).Without(recipe.Excluded))
}

// columns returns the most columns that the fitted samples can have.
func (in *Input) columns() int {
	if in.params.Has(SubjectComponents.Name) {
		return min(len(in.Channels), len(in.Members)*min(len(in.Channels), param.Get[int](in.params, SubjectComponents.Name)))
	}
	return len(in.Channels)
}

func (in *Input) checkComponents(limits kind.Limits) error {
	r, most := request(in.params), mostComponents(in.params, limits)
	switch rank := min(in.columns(), in.Table.Samples-1); {
	case r.Share >= 1:
		return fault.Invalidf("components", "%g is neither a whole number nor a share of the variance below 1", r.Share)
	case r.Count > rank:
		return fault.Invalidf("components", "asked for %d, but with %d varying channels to fit and %d samples the rank is at most %d; use %[4]d or fewer", r.Count, in.columns(), in.Table.Samples, rank)
	case r.Count > most:
		return overLimit(r.Count, most)
	}
	return nil
}

func overLimit(count, most int) error {
	return fault.Invalidf("components", "%d is over this server's limit of %d for the method; use %[2]d or fewer", count, most)
}

func (in *Input) checkNoise() error {
	variance, covariance := in.params.Has("noise_variance"), in.params.Has("noise_covariance")
	switch {
	case variance && covariance:
		return fault.Invalidf("noise_covariance", "give either this or noise_variance, not both")
	case (variance || covariance) && in.params.Has(SubjectComponents.Name):
		return fault.Invalidf("noise_variance", "known noise does not apply to a group of NIfTI series, whose subjects are each reduced and rescaled; leave it out")
	}
	_, err := in.noiseCovariance()
	return err
}

// settleAlgorithm fills in the algorithm, its whitening and its defaults, and refuses pairs that cannot work.
func settleAlgorithm(p param.Values) error {
	const corrected = string(whiten.BiasCorrected)
	whitening := param.Get[string](p, "whitening")
	if !p.Has("algorithm") {
		if p["algorithm"] = ica.Algorithms[0].Name; whitening == corrected {
			p["algorithm"] = noiseAwareDefault
		}
		for _, def := range solverParams() {
			if def.When != nil && def.Default != nil && algorithmIs(p, def.When.In...) {
				p[def.Name] = def.Default
			}
		}
	}
	noiseAware := algorithmIs(p, "gaussian_moments", "probabilistic")
	unconstrained := algorithmIs(p, "adaptive", "infomax") || (algorithmIs(p, "picard") && !param.Get[bool](p, "orthogonal"))
	switch {
	case whitening == "" && (noiseAware || (!unconstrained && (p.Has("noise_variance") || p.Has("noise_covariance")))):
		p["whitening"] = corrected
	case whitening == "":
		p["whitening"] = string(whiten.PCA)
	case noiseAware && whitening != corrected:
		return fault.Invalidf("whitening", "%s works on bias_corrected whitening, not %s; leave whitening out", p["algorithm"], whitening)
	case unconstrained && whitening == corrected:
		return fault.Invalidf("whitening", "bias_corrected needs an algorithm that keeps to rotations, and unconstrained %s would undo it; use gaussian_moments, jade, fastica or orthogonal picard", p["algorithm"])
	}
	if param.Get[string](p, "contrast") == "kurtosis" {
		if param.Get[string](p, "nonlinearity") == "exp" {
			return fault.Invalidf("nonlinearity", "the kurtosis contrast always uses cube; leave nonlinearity out")
		}
		p["nonlinearity"] = "cube"
	}
	algorithm := ica.Algorithms[slices.IndexFunc(ica.Algorithms, func(a ica.Algorithm) bool { return a.Name == p["algorithm"] })]
	p["max_iterations"] = cmp.Or(param.Get[int](p, "max_iterations"), algorithm.MaxIterations)
	p["tolerance"] = cmp.Or(param.Get[float64](p, "tolerance"), algorithm.Tolerance)
	return nil
}

func (in *Input) checkLags() error {
	if !algorithmIs(in.params, "sobi", "amuse") {
		return nil
	}
	lags := param.Get[[]int](in.params, "lags")
	switch samples := in.Table.Samples / max(1, param.Get[int](in.params, "decimate")); {
	case in.Spatial():
		return fault.Invalidf("algorithm", "%s works on lags, which make no sense across voxels; use another algorithm, or upload with rows=channels for temporal ICA", in.params["algorithm"])
	case algorithmIs(in.params, "amuse") && len(lags) > 1:
		return fault.Invalidf("lags", "amuse takes one lag, not %d; sobi takes several", len(lags))
	case len(lags) > 0 && slices.Max(lags) >= samples:
		return fault.Invalidf("lags", "lag %d reaches past the %d samples", slices.Max(lags), samples)
	case algorithmIs(in.params, "amuse") && in.params.Has(common.InitJobID.Name):
		return fault.Invalidf(common.InitJobID.Name, "amuse has an exact answer and no starting point; leave it out")
	}
	return nil
}

// footprint is the memory that a job's stages take, in bytes.
type footprint struct {
	spectrum, signals, solver int64
	components                int
	// retains is true when the first reading of the data is to be kept, and become the signals.
	retains bool
	// reduces is true when so few components are wanted that it pays to look for those alone.
	reduces bool
}

func (in *Input) footprint(limits kind.Limits) footprint {
	r, p := request(in.params), in.params
	rows, cols := in.Table.Samples/max(1, param.Get[int](p, "decimate"))+1, in.columns()
	f := footprint{components: cmp.Or(r.Count, min(cols, rows, mostComponents(p, limits)))}
	if r.Rule == whiten.Auto {
		f.components = min(f.components, max(1, rows/whiten.SamplesPerComponent))
	}
	t, m, k := int64(rows), int64(cols), int64(f.components)
	const blocks, squares, models = 8 << 20, 10, 8 // Buffers, m×m matrices and k×m matrices.
	f.spectrum = blocks + 8*squares*min(m, t)*min(m, t) + 8*models*k*int64(len(in.Table.Channels))
	if m >= t {
		f.spectrum += max(4*m*t, min(8*m*t, whiten.WideDoubleBytes)) + 1024*m // The data, and long rows in buffers.
	}
	if in.Table.Volume != nil {
		f.spectrum += in.volumeOrderBytes()
	}
	if in.params.Has(SubjectComponents.Name) {
		volumes := int64(slices.MaxFunc(in.Members, func(a, b Member) int { return a.Place.Len() - b.Place.Len() }).Place.Len())
		f.spectrum += 8 * squares * volumes * volumes
	}
	references, _ := in.references()
	filters := p.Has("highpass_hz") || p.Has("lowpass_hz")
	for _, hasEdge := range []bool{p.Has("highpass_hz"), p.Has("lowpass_hz"), len(references) > 0, len(references) > 0} {
		if hasEdge && !in.Spatial() { // The band for eyes has two edges.
			f.spectrum += prepare.StateBytes(in.Table.Samples, cols)
		}
	}
	f.solver = 8 * 64 * k * k
	if algorithmIs(p, "jade") {
		f.solver += jointdiag.StackBytes(f.components, f.components*(f.components+1)/2)
	} else if algorithmIs(p, "probabilistic") {
		f.solver += 8 * k * t // The corrected signals, and each sample's mode or draw.
	} else if algorithmIs(p, "sobi") {
		f.solver += jointdiag.StackBytes(f.components, max(100, len(param.Get[[]int](p, "lags"))))
	}
	fits := limits.Memory == 0 || f.spectrum+f.solver+4*m*t <= limits.Memory
	f.reduces = whiten.IsLargeReduction(rows, cols, r.Count)
	f.retains, f.signals = fits && m < t && (2*k > m || filters || in.Spatial() || f.reduces), 4*k*t
	if f.retains && f.reduces {
		f.spectrum += 4 * m * t
	} else if f.retains {
		f.signals = 4 * m * t
	}
	return f
}
