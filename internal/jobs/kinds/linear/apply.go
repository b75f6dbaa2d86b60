package linear

import (
	"context"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/unmix"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

const modelJobID = "model_job_id"

// Apply returns the apply kind. A model that is not linear goes to the Plan, Run and Matrix of other, which may be nil.
func Apply(other *kind.Kind) *kind.Kind {
	isOthers := func(job *kind.Finished) bool {
		s, err := readState(job)
		return err == nil && s.Linear == 0 && other != nil
	}
	return &kind.Kind{
		Name: "apply", Summary: "Put a fitted model to another dataset. On NIfTI series this is dual regression.",
		Params: []param.Param{{
			Name: modelJobID, Types: types(param.JobID), Required: true, Group: common.GroupModel,
			Description: "The finished job whose model to use. Channels are matched by name, and units converted.",
		}},
		Plan: func(ctx context.Context, req *kind.Request) (int64, error) {
			job, err := modelJob(ctx, req)
			if err != nil {
				return 0, err
			}
			if isOthers(job) {
				return other.Plan(ctx, req)
			}
			a, err := newApplication(ctx, req, job)
			if err != nil {
				return 0, err
			}
			return a.memory(), nil
		},
		Run: func(ctx context.Context, req *kind.Request) (*kind.Output, error) {
			job, err := modelJob(ctx, req)
			if err != nil {
				return nil, err
			}
			if isOthers(job) {
				return other.Run(ctx, req)
			}
			a, err := newApplication(ctx, req, job)
			if err != nil {
				return nil, err
			}
			return a.run(ctx)
		},
		Matrix: func(ctx context.Context, job *kind.Finished, name string, query kind.Query) (*dataset.Table, error) {
			if isOthers(job) {
				return other.Matrix(ctx, job, name, query)
			}
			return Matrix(ctx, job, name, query)
		},
	}
}

func modelJob(ctx context.Context, req *kind.Request) (*kind.Finished, error) {
	return req.Library.Job(ctx, param.Get[string](req.Params, modelJobID))
}

// application is a linear model on its way to a dataset.
type application struct {
	// Input has the dataset, with the model's channels.
	*Input
	job   *kind.Finished
	model storedModel
	// maps holds the model's sources when they are to be regressed on a series, and is nil otherwise.
	maps *dataset.Table
}

func newApplication(ctx context.Context, req *kind.Request, job *kind.Finished) (*application, error) {
	d := req.Datasets[0]
	a := &application{Input: &Input{params: param.Values{"missing": "skip"}}, job: job}
	err := a.join(req.Datasets)
	if err == nil {
		a.model, err = loadOnly(ctx, job, modelJobID)
	}
	switch {
	case err != nil:
		return nil, err
	case a.model.Mask != nil:
		return a, a.planDualRegression(ctx)
	case a.Spatial():
		return nil, fault.Invalidf(modelJobID, "the dataset has voxels as samples, but the model was not fitted to voxels; for a temporal model, upload the series with rows=channels")
	}
	if a.model.Model, a.Warnings, err = a.model.on(d, modelJobID); err != nil {
		return nil, err
	}
	a.Channels = a.model.Columns
	for _, c := range pick(d.Channels, a.Channels) {
		if c.Missing == int64(d.Samples) {
			return nil, fault.Invalidf(modelJobID, "channel %q, which the model uses, is missing in every sample; fit the model without it", c.Name)
		}
	}
	return a, nil
}

func (a *application) memory() int64 {
	k, rows, cols := int64(a.model.Count()), int64(a.Table.Samples), int64(len(a.Table.Channels))
	return 16<<20 + 4*k*rows + 64*k*cols + 32*rows
}

type applyResult struct {
	ModelJobID string `json:"model_job_id"`
	// Method is "unmixing" or "dual_regression".
	Method     string `json:"method"`
	Components int    `json:"components"`
	// SuggestedExclude is the model's own, since the components are the same.
	SuggestedExclude []int `json:"suggested_exclude"`
}

func (a *application) run(ctx context.Context) (*kind.Output, error) {
	result := applyResult{ModelJobID: a.job.ID, Method: "unmixing", Components: a.model.Count(), SuggestedExclude: append([]int{}, a.model.Suggested...)}
	missing, err := a.missingRows(ctx, a.Channels)
	if err != nil {
		return nil, err
	}
	rows := everyRow(a.Table.Samples).Without(missing)
	if a.maps != nil {
		result.Method = "dual_regression"
		if rows, err = a.regress(ctx, missing); err != nil {
			return nil, err
		}
	} else if len(missing) > 0 {
		a.Warnings = append(a.Warnings, fault.Warnf("missing_skipped", "%d of the %d samples have a missing cell; their sources are missing, and cleaned leaves them as they are", missing.Len(), a.Table.Samples))
	}
	if rows.Len() == 0 {
		return nil, fault.Invalidf(modelJobID, "every sample has a missing cell in some channel that the model uses")
	}
	components, err := a.describe(ctx, rows)
	if err != nil {
		return nil, err
	}
	out := &kind.Output{Result: result, Components: describe(components), Warnings: a.Warnings}
	a.model.meta = &a.Table.Meta
	a.model.addTo(out, 0, false)
	return out, nil
}

// describe measures the model's components in some rows of the dataset.
func (a *application) describe(ctx context.Context, rows view.Spans) ([]unmix.Component, error) {
	x := view.Columns(view.Rows(a.Table.Values, rows, 1), a.Channels)
	if a.Spatial() {
		x = a.timeCourses(x)
	}
	moments, err := whiten.MeasureMeans(ctx, x)
	if err != nil {
		return nil, err
	}
	if constant := moments.Constant(); len(constant) > 0 && rows.Len() > 1 && a.Table.Volume == nil {
		a.Warnings = append(a.Warnings, fault.Warnf("constant_channels", "the model uses channels that are constant here, so its sources are distorted: %s", common.List(a.names(pick(a.Channels, constant)))))
	}
	z, err := moments.Project(ctx, a.model.Filters)
	if err != nil {
		return nil, err
	}
	statistics, err := unmix.Describe(ctx, z, linalg.Identity(z.Rows))
	scale := whiten.Scale(param.Get[string](a.job.Params, "scale"))
	if !slices.Contains([]whiten.Scale{whiten.ScaleChannel, whiten.ScaleNone}, scale) {
		scale = whiten.ScaleAuto
	}
	scaling, components := scale.Of(moments.Deviation, channelKinds(pick(a.Table.Channels, a.Channels))), make([]unmix.Component, len(statistics))
	for i, s := range statistics {
		if components[i].Statistics = s; s.Variance > 0 {
			components[i].Share = s.Variance * scaling.Share(a.model.Patterns.RawRowView(i))
		}
	}
	return components, err
}
