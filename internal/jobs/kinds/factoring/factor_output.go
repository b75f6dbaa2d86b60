package factoring

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/factor"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
)

// The factor kind's own matrices. Units and each factor's draws are stored for the reconstruction's bounds, and are not listed.
const (
	lower, upper                    = "_lower", "_upper"
	meanName, noiseName, tracesName = "mean", "noise_variance", "traces"
	unitsName, drawsOf              = "units", "draws_of_"
)

type factorResult struct {
	Model     string `json:"model"`
	Inference string `json:"inference"`
	// Components counts the factors' columns. They are all active, unless the data support none.
	Components       int               `json:"components"`
	ActiveComponents int               `json:"active_components"`
	Spans            map[string]string `json:"spans"`
	Offset           *bool             `json:"offset,omitempty"`
	Loose            []int             `json:"loose_components,omitempty"`
	RelativeError    float64           `json:"relative_error"`
	CredibleLevel    float64           `json:"credible_level"`
	// ELBO is the variational lower bound of the best fit, in nats. Recommended is the best of the ranks that were asked for.
	ELBO        float64        `json:"elbo"`
	Ranks       []rankEvidence `json:"ranks"`
	Recommended int            `json:"recommended,omitempty"`
	// Converged means, for Gibbs sampling, that the chains have mixed.
	Converged  bool      `json:"converged"`
	Iterations int       `json:"iterations,omitempty"`
	History    []float64 `json:"history,omitempty"`
	// The result's own chainCheck is the worst of all that is watched.
	chainCheck
	ByComponent []chainCheck `json:"chains_by_component,omitempty"`
}

type rankEvidence struct {
	Rank int     `json:"rank"`
	ELBO float64 `json:"elbo"`
}

// chainCheck is factor.Mixing under its public names.
type chainCheck struct {
	RHat           float64 `json:"r_hat,omitempty"`
	EffectiveDraws float64 `json:"effective_draws,omitempty"`
}

func (in *input) factorResultOf(fit *factor.Result, opts factor.Options) factorResult {
	r := factorResult{
		Model: param.Get[string](in.Params, modelName), Inference: param.Get[string](in.Params, inferenceName), Components: len(fit.Shares),
		Spans: spans, Loose: fit.Loose, RelativeError: fit.RelativeError, CredibleLevel: opts.Level, ELBO: fit.History[len(fit.History)-1],
	}
	if !fit.Empty {
		r.ActiveComponents = r.Components
	}
	if r.Model == gaussian {
		r.Offset = new(fit.Offset != nil)
	}
	var best factor.Evidence
	for _, e := range fit.Evidence {
		if opts.Ranks != nil && !slices.Contains(opts.Ranks, e.Rank) {
			continue
		}
		if r.Ranks = append(r.Ranks, rankEvidence(e)); opts.Ranks != nil && (best.Rank == 0 || e.ELBO > best.ELBO) {
			best, r.Recommended = e, e.Rank
		}
	}
	if fit.Chains == nil {
		r.Converged, r.Iterations, r.History = fit.Converged, fit.Iterations, fit.History[:min(len(fit.History), mostHistory)]
		return r
	}
	r.Converged, r.chainCheck = hasMixed(fit.Chains.Mixing), chainCheck(fit.Chains.Mixing)
	for _, m := range fit.Chains.Components {
		r.ByComponent = append(r.ByComponent, chainCheck(m))
	}
	return r
}

func (o *output) addPosterior(fit *factor.Result) {
	names := numbered(componentPrefix, len(fit.Shares))
	o.addFactors(fit.Mean, "", 0, names)
	o.addFactors(fit.Lower, lower, 0, names)
	o.addFactors(fit.Upper, upper, 0, names)
	o.listWhole(0, reconstruction, reconstruction+lower, reconstruction+upper, cleaned)
	if fit.NoiseVariance != nil {
		o.addRow(meanName, fit.Offset)
		o.addRow(noiseName, fit.NoiseVariance)
	}
	for axis, draws := range fit.Draws.Factors {
		_, n := draws.Dims()
		o.keep(drawsOf+factorNames[axis], draws, numbered("", n))
	}
	units := mat.NewDense(len(o.channels), 2, nil)
	units.SetCol(0, fit.Draws.Centres)
	units.SetCol(1, fit.Draws.Gains)
	o.keep(unitsName, engine.InMemory(units), []string{"centre", "gain"})
	if fit.Chains != nil {
		o.addTraces(fit.Chains, names)
	}
}

// addRow stores a value for each fitted channel, and zeros for the rest.
func (o *output) addRow(name string, values []float64) {
	row := mat.NewDense(1, len(o.data.Channels), nil)
	for i, v := range values {
		row.Set(0, o.channels[i], v)
	}
	o.keep(name, engine.InMemory(row), o.data.ChannelNames())
	o.list(name, 0, 1, len(o.data.Channels), true)
}

// addTraces stores a row for each draw that was read, chain after chain.
func (o *output) addTraces(d *factor.Diagnosis, components []string) {
	names, draws := slices.Concat([]string{"chain", "draw", "log_likelihood"}, components), d.Likelihoods.Cols
	traces, taken := mat.NewDense(d.Likelihoods.Rows*draws, len(names), nil), param.Get[int](o.Params, "draws")
	for i, likelihood := range d.Likelihoods.Data {
		row := traces.RawRowView(i)
		row[0], row[1], row[2] = float64(i/draws), float64(((i%draws+1)*taken-1)/draws), likelihood
		for c, sizes := range d.Sizes {
			row[3+c] = sizes.Data[i]
		}
	}
	o.keep(tracesName, engine.InMemory(traces), names)
	o.list(tracesName, 0, len(d.Likelihoods.Data), len(names), false)
}

// factorMatrix serves what only the factor kind has, and leaves the rest to matrix.
func factorMatrix(ctx context.Context, job *kind.Finished, name string, query kind.Query) (*dataset.Table, error) {
	if err := checkQuery(job, name, query); err != nil {
		return nil, err
	}
	s, err := openStored(ctx, job, 0)
	if err != nil {
		return nil, err
	}
	var values engine.Matrix
	switch {
	case name == meanName || name == noiseName || name == tracesName:
		return s.table(ctx, name)
	case name == reconstruction && query.Components == nil:
		values, err = s.posteriorMean(ctx)
	case name == reconstruction+lower:
		values, err = s.posteriorBound(ctx, factor.Lower)
	case name == reconstruction+upper:
		values, err = s.posteriorBound(ctx, factor.Upper)
	default:
		return matrix(ctx, job, name, query)
	}
	return s.likeData(values), err
}

// posteriorMean is sources·mixingᵀ, plus any offset.
func (s *stored) posteriorMean(ctx context.Context) (engine.Matrix, error) {
	product, err := s.product(ctx, componentsName, nil)
	if err != nil || s.job.Params[modelName] == poisson {
		return product, err
	}
	mean, _, err := s.read(ctx, meanName)
	if err != nil {
		return nil, err
	}
	mean.Scale(-1, mean)
	return view.Shifted(product, mean.RawRowView(0)), nil
}

// posteriorBound takes in posteriorMean, as the factors' bounds take in theirs.
func (s *stored) posteriorBound(ctx context.Context, side factor.Side) (engine.Matrix, error) {
	units, _, err := s.read(ctx, unitsName)
	if err != nil {
		return nil, err
	}
	draws := factor.Draws{Units: factor.Units{Centres: mat.Col(nil, 0, units), Gains: mat.Col(nil, 1, units)}}
	for _, axis := range []nmf.Axis{nmf.Sources, nmf.Mixing} {
		table, err := s.table(ctx, drawsOf+factorNames[axis])
		if err != nil {
			return nil, err
		}
		draws.Factors[axis] = table.Values
	}
	bound, err := draws.Bound(ctx, side, param.Get[float64](s.job.Params, levelName))
	if err != nil {
		return nil, err
	}
	mean, err := s.posteriorMean(ctx)
	if err != nil {
		return nil, err
	}
	cols, fitted, sign := len(s.data.Channels), s.Channels.Positions(), float64(side)
	return view.Map(view.Beside(mean, bound), cols, func(dst, src view.Block, _ int) {
		kernel.Copy(dst, src.ColRange(0, cols))
		for i := range dst.Rows {
			for place, j := range fitted {
				if v := src.Row(i)[cols+place]; sign*v < sign*dst.Row(i)[j] {
					dst.Row(i)[j] = v
				}
			}
		}
	}), nil
}
