package factoring

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

// NMF returns the nmf kind.
func NMF() *kind.Kind {
	return &kind.Kind{
		Name: "nmf", Summary: "Factor a non-negative matrix into non-negative parts, such as gene programmes, signatures or topics.",
		Params: slices.Concat([]param.Param{
			{
				Name: componentsName, Types: []param.Type{param.Integer}, Min: new(1.0), Group: common.GroupModel,
				Description: "The number of components. It is needed unless a dictionary or init_job_id gives it; nmf_rank helps to choose it.",
			},
			{
				Name: dictionaryID, Types: []param.Type{param.DatasetID}, Group: common.GroupModel,
				Description: "A dataset that holds one factor, so that only the other is fitted. It is matched by name to the rows or the channels.",
			},
		}, fitParams(), []param.Param{common.InitJobID}),
		Plan: planNMF, Run: runNMF, Matrix: matrix,
	}
}

func planNMF(ctx context.Context, req *kind.Request) (int64, error) {
	in, err := newInput(ctx, req)
	if err == nil {
		err = in.checkNonNegative(ctx)
	}
	switch {
	case err != nil:
		return 0, err
	case req.Params.Has(dictionaryID):
		return in.planRefit(ctx)
	case req.Params.Has(common.InitJobID.Name):
		err = in.planResume(ctx)
	case !req.Params.Has(componentsName):
		err = fault.Invalidf(componentsName, "give the number of components; an nmf_rank job can recommend one")
	default:
		setDefaults(req.Params, param.Values{"init": string(nmf.NNDSVD)})
	}
	if err != nil {
		return 0, err
	}
	setDefaults(req.Params, fitDefaults)
	setDefaults(req.Params, param.Values{normalizeName: "mixing_l2"})
	k := param.Get[int](req.Params, componentsName)
	return in.fitMemory(k, in.givenLoss()), in.checkRank(componentsName, k)
}

// inherit sets the number of components from the parameter that decides it.
func (in *input) inherit(k int, from string) error {
	if given := param.Get[int](in.Params, componentsName); given != 0 && given != k {
		return fault.Invalidf(componentsName, "is %d, but %s has %d; leave it out", given, from, k)
	}
	in.Params[componentsName] = k
	return nil
}

func (in *input) planResume(ctx context.Context) error {
	if in.Params.Has("init") {
		return fault.Invalidf("init", "has no effect with init_job_id; give one of them")
	}
	start, err := in.startFrom(ctx)
	if err != nil {
		return err
	}
	return in.inherit(start.RawMatrix().Cols, "the model of init_job_id")
}

// startFrom returns the mixing of the job that init_job_id names, on the fitted channels, or nil.
func (in *input) startFrom(ctx context.Context) (*mat.Dense, error) {
	field := common.InitJobID.Name
	if !in.Params.Has(field) {
		return nil, nil //nolint:nilnil // There is nothing to start from.
	}
	model, err := in.openModel(ctx, field)
	if err != nil {
		return nil, err
	}
	mixing, _, err := model.read(ctx, factorNames[nmf.Mixing])
	if err != nil {
		return nil, err
	}
	rows, absent := positionsOf(in.names(nmf.Mixing), model.data.ChannelNames())
	if len(absent) > 0 {
		return nil, fault.Invalidf(field, "that job's model lacks channels that are fitted here: %s", common.List(absent))
	}
	return pickRows(mixing, rows), nil
}

// fitResult is the result of a job that has one NMF model.
type fitResult struct {
	Components int      `json:"components"`
	Loss       nmf.Loss `json:"loss"`
	Solver     string   `json:"solver"`
	// Spans names the axis of the dataset along which each factor runs.
	Spans         map[string]string `json:"spans"`
	RelativeError float64           `json:"relative_error"`
	LossValue     float64           `json:"loss_value"`
	Converged     bool              `json:"converged"`
	Iterations    int               `json:"iterations"`
	StoppedBy     nmf.StopReason    `json:"stopped_by,omitempty"`
	Tolerance     float64           `json:"tolerance,omitempty"`
	// History has the loss, with any penalty, after each iteration, and Starts the lowest of each start.
	History []float64 `json:"history,omitempty"`
	Starts  []float64 `json:"starts,omitempty"`
	// Fixed names the factor that was given, and ComponentNames has the names that came with it.
	Fixed          string   `json:"fixed,omitempty"`
	ComponentNames []string `json:"component_names,omitempty"`
	ModelJobID     string   `json:"model_job_id,omitempty"`
}

// componentPrefix starts the names of the columns of fitted factors.
const componentPrefix = "C"

func runNMF(ctx context.Context, req *kind.Request) (*kind.Output, error) {
	in, err := newInput(ctx, req)
	if err != nil {
		return nil, err
	}
	defer in.close()
	if req.Params.Has(dictionaryID) {
		return in.refit(ctx)
	}
	problem, d, err := in.load(ctx, in.givenLoss())
	if err != nil {
		return nil, err
	}
	opts := fitOptions(req.Params, problem.Loss)
	if opts.StartFrom, err = in.startFrom(ctx); err != nil {
		return nil, err
	}
	opts.Progress = req.Progress.Between(0.02, 1)
	fit, err := nmf.Fit(ctx, d, opts)
	if err != nil {
		return nil, err
	}
	fit.Normalise(normalisation(req.Params))
	if fit.StoppedBy == nmf.OutOfSteps {
		in.warn("not_converged", "the loss was still falling after %d iterations; raise max_iterations, or go on from this job with init_job_id", len(fit.History))
	}
	if err := in.checkEmpty(fit.Shares, opts.Penalties); err != nil {
		return nil, err
	}
	result := in.resultOf(fit.Model, fit.Solver)
	result.Converged, result.Iterations, result.StoppedBy = fit.StoppedBy != nmf.OutOfSteps, len(fit.History), fit.StoppedBy
	result.Tolerance, result.History, result.Starts = fit.Tolerance, fit.History[:min(len(fit.History), mostHistory)], fit.Starts
	out := in.newOutput()
	out.addModel(fit.Model, 0, numbered(componentPrefix, opts.Components))
	err = out.adopt(ctx, fit.Model, nmf.Sources)
	return out.finish(result), err
}

// mostHistory keeps a result small, whatever max_iterations is.
const mostHistory = 10_000

func (in *input) resultOf(model *nmf.Model, solver nmf.Solver) fitResult {
	if in.Params[solverName] == online {
		solver = online
	}
	return fitResult{
		Components: len(model.Shares), Loss: model.Criterion.Loss, Solver: string(solver), Spans: spans,
		RelativeError: model.RelativeError, LossValue: model.LossValue,
	}
}

// checkEmpty tells of components that explain nothing.
func (in *input) checkEmpty(shares []float64, penalties nmf.Penalties) error {
	empty := slices.Index(shares, 0)
	switch {
	case empty == 0 && penalties != nmf.Penalties{}:
		return fault.Invalidf(penaltyNames[slices.Index(penalties[:], slices.Max(penalties[:]))], "the penalty is so strong that every entry is zero; lower it")
	case empty > 0:
		in.warn("empty_components", "only the first %d of the %d components are used; the data's rank may be lower, a penalty may have removed the rest, or more restarts may find a use for them", empty, len(shares))
	}
	return nil
}

func (o *output) addModel(model *nmf.Model, rank int, names []string) {
	o.addFactors(model.Factors, "", rank, names)
	o.listWhole(rank, reconstruction, cleaned)
}

// adopt makes a model the job's own, which its components describe and other jobs can use. Solved is the factor that its criterion is for.
func (o *output) adopt(ctx context.Context, model *nmf.Model, solved nmf.Axis) error {
	o.state.Criterion, o.state.Solved, o.state.Weights = &model.Criterion, solved, param.Get[string](o.Params, weightsID)
	return o.describe(ctx, model.Factors, model.Shares)
}
