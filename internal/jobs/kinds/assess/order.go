// Package assess holds the kinds of job that ask how many components there are and
// which of them can be trusted: order, reliability and sweep.
package assess

import (
	"context"
	"slices"

	"github.com/icad-project/icad/internal/engine/order/recommend"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Order returns the order kind.
func Order() *kind.Kind {
	own := []param.Param{{
		Name: "subsample", Types: []param.Type{param.Integer, param.Choice}, Choices: []string{"auto"}, Min: new(1.0), Max: new(1e9), Default: "auto", Group: common.GroupModel,
		Description: "auto finds the step at which samples are as good as independent, and corrects for how few are left. A number gives the plain criteria on every so-manyth sample (in NIfTI, along each axis).",
	}, {
		Name: "variance", Types: []param.Type{param.Number}, Above: new(0.0), Max: new(1.0), Default: 0.99, Group: common.GroupModel,
		Description: "The share of the variance that the estimate named variance keeps.",
	}}
	return &kind.Kind{
		Name: "order", Summary: "Estimate the number of sources, by several criteria.",
		Params: slices.Concat(own, linear.PreparationParams(), []param.Param{linear.SubjectComponents, common.Seed}),
		Groups: true, Plan: planOrder, Run: runOrder,
	}
}

func planOrder(ctx context.Context, req *kind.Request) (int64, error) {
	const subsamples = 64 << 20 // Their sums of products, and the minor components.
	memory, err := linear.PlanSpectrum(ctx, req)
	if err != nil {
		return 0, err
	}
	first, samples := req.Datasets[0], 0
	for _, d := range req.Datasets {
		samples += d.Samples
	}
	channels, err := common.SelectChannels(&first.Meta, req.Params)
	if step := param.Get[int](req.Params, "subsample"); err == nil && step > 1 && parallel.Pieces(samples, step) <= len(channels) {
		return 0, recommend.TooSparse(step, parallel.Pieces(samples, step), len(channels))
	}
	return memory + min(subsamples, 32*int64(samples)*int64(len(first.Channels))), nil
}

type orderResult struct {
	*recommend.Result
	linear.Fit
}

func runOrder(ctx context.Context, req *kind.Request) (*kind.Output, error) {
	reading := *req
	reading.Progress = req.Progress.Between(0, 5) // Preparation reports the first tenth, and here is half the work.
	p, err := linear.Prepare(ctx, &reading, linear.Needs{WholeSpectrum: true})
	if err != nil {
		return nil, err
	}
	req.Progress.Report("estimating the order", 0.5)
	r, err := p.RecommendOrder(ctx, recommend.Options{Subsample: param.Get[int](req.Params, "subsample"), Variance: param.Get[float64](req.Params, "variance")})
	if err != nil {
		return nil, err
	}
	return &kind.Output{Result: orderResult{r, p.Fit()}, Warnings: slices.Concat(p.Warnings, r.Warnings)}, nil
}
