package linear

import (
	"context"
	"slices"

	"github.com/icad-project/icad/internal/jobs/kind"
)

// ICA returns the ica kind.
func ICA() *kind.Kind {
	return &kind.Kind{
		Name: "ica", Summary: "Separate the channels into independent components.",
		Params: ICAParams(), Groups: true, Run: runICA, Matrix: Matrix,
		Plan: func(ctx context.Context, req *kind.Request) (int64, error) {
			estimate, err := PlanICA(ctx, req)
			return estimate.Memory, err
		},
	}
}

func runICA(ctx context.Context, req *kind.Request) (*kind.Output, error) {
	p, err := Prepare(ctx, req, Needs{Signals: true})
	if err != nil {
		return nil, err
	}
	choice, err := p.Choose(ctx)
	if err != nil {
		return nil, err
	}
	w, err := p.Whiten(ctx, choice)
	if err != nil {
		return nil, err
	}
	solved, err := w.Solve(ctx, req.Progress.Between(prepareShare, 0.95))
	if err != nil {
		return nil, err
	}
	req.Progress.Report("describing components", 0.95)
	fitted, err := w.Model(ctx, solved)
	if err != nil {
		return nil, err
	}
	out := &kind.Output{Result: fitted.Result, Warnings: slices.Concat(p.Warnings, fitted.Warnings)}
	fitted.AddTo(out, 0)
	return out, nil
}
