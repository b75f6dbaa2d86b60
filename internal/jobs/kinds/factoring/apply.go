package factoring

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Apply returns the part of the apply kind that serves NMF models.
func Apply() *kind.Kind {
	return &kind.Kind{
		Plan: func(ctx context.Context, req *kind.Request) (int64, error) {
			a, err := newApplication(ctx, req)
			if err != nil {
				return 0, err
			}
			return a.memory, a.checkNonNegative(ctx)
		},
		Run: func(ctx context.Context, req *kind.Request) (*kind.Output, error) {
			a, err := newApplication(ctx, req)
			if err != nil {
				return nil, err
			}
			defer a.close()
			return a.run(ctx)
		},
		Matrix: matrix,
	}
}

// openModel opens the NMF model of the job that a parameter names.
func (in *input) openModel(ctx context.Context, field string) (*stored, error) {
	job, err := in.Library.Job(ctx, param.Get[string](in.Params, field))
	if err != nil {
		return nil, err
	}
	model, err := openStored(ctx, job, 0)
	if err == nil && model.Criterion == nil {
		err = fault.Invalidf(field, "job %s is of kind %s, whose result cannot be used here; name an nmf job", job.ID, job.Kind)
	}
	return model, err
}

// application is an NMF model on its way to a dataset.
type application struct {
	*input
	model *stored
	// fixed is the model's factor that is kept, and rows its entry for each fitted one.
	fixed  nmf.Axis
	rows   []int
	memory int64
}

func newApplication(ctx context.Context, req *kind.Request) (a *application, err error) {
	own := *req // The solver is not a parameter of apply, so it is chosen in a copy of them.
	own.Params = maps.Clone(req.Params)
	own.Params[solverName] = auto
	a = &application{input: &input{Request: &own, data: req.Datasets[0]}}
	if a.model, err = a.openModel(ctx, modelJobID); err != nil {
		return nil, err
	}
	if err := a.match(); err != nil {
		return nil, err
	}
	if a.data.ID == a.model.data.ID { // The weights belong to these very cells.
		if err := a.openWeights(ctx, a.model.Weights); err != nil {
			return nil, err
		}
	}
	a.memory = a.fitMemory(len(a.model.job.Components), a.model.Criterion.Loss)
	return a, nil
}

// match keeps the model's mixing if the dataset has its channels. Genes and mutation
// types are usually rows, so new samples come as new channels: then it keeps the sources.
func (a *application) match() (err error) {
	fitted := a.model.Channels.Positions()
	columns, gains, warnings, mismatch := linear.MatchChannels(&a.model.data.Meta, fitted, a.data)
	// Channels that are only numbered match by chance, so named rows count for more.
	channelsMatch := mismatch == nil && ((a.data.NamedChannels && a.model.data.NamedChannels) || a.data.ID == a.model.data.ID)
	byRows, byName := a.align(&a.model.data.Meta, nmf.Sources, nmf.Sources)
	if rowsMatch := byRows.rows != nil && len(byRows.absent) == 0; rowsMatch && (a.model.Solved == nmf.Mixing || (byName && !channelsMatch)) {
		a.fixed, a.rows = nmf.Sources, byRows.rows
		a.channels, err = common.SelectChannels(&a.data.Meta, nil)
		return err
	}
	if mismatch != nil {
		return mismatch
	}
	order := upTo(len(columns))
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(columns[i], columns[j]) })
	a.fixed, a.rows, a.channels, a.warnings = nmf.Mixing, pick(fitted, order), pick(columns, order), warnings
	if slices.ContainsFunc(gains, func(gain float64) bool { return gain != 1 }) {
		a.gains = pick(gains, order)
	}
	return nil
}

func (a *application) run(ctx context.Context) (*kind.Output, error) {
	values, names, err := a.model.read(ctx, factorNames[a.fixed])
	if err != nil {
		return nil, err
	}
	criterion := *a.model.Criterion
	if a.fixed == a.model.Solved { // The penalty was on the factor that is now given.
		criterion.Linear, criterion.Ridge = nil, nil
	}
	_, d, err := a.load(ctx, criterion.Loss)
	if err != nil {
		return nil, err
	}
	if a.fixed == nmf.Sources {
		a.warn("matched_by_rows", "the dataset has the model's rows, so the model's sources were kept and a mixing row was fitted for each channel")
	}
	return a.solve(ctx, d, givenFactor{a.fixed, pickRows(values, a.rows), names, criterion}, nmf.Effort{})
}
