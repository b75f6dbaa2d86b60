package assess

import (
	"context"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/reliability"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Reliability returns the reliability kind.
func Reliability() *kind.Kind {
	own := []param.Param{{
		Name: "method", Types: []param.Type{param.Choice}, Choices: []string{reliability.ICASSO, reliability.RAICAR, reliability.SplitHalf}, Default: reliability.ICASSO, Group: common.GroupModel,
		Description: "icasso clusters the estimates of many runs; raicar aligns the runs and ranks the components; split_half asks whether a component comes back in separate halves of the data.",
	}, {
		Name: "runs", Types: []param.Type{param.Integer}, Min: new(2.0), Max: new(1000.0), Default: 20, Group: common.GroupModel,
		Description: "How many fits to compare. For split_half it is even: two for each split.",
	}, {
		Name: "resample", Types: []param.Type{param.Choice}, Choices: []string{reliability.Init, reliability.Bootstrap, reliability.Both}, Default: reliability.Both, Group: common.GroupModel,
		When:        &param.Condition{Name: "method", In: []string{reliability.ICASSO, reliability.RAICAR}},
		Description: "What differs between runs: the starting point, the samples (drawn with replacement, in blocks if they depend on one another), or both.",
	}}
	return &kind.Kind{
		Name: "reliability", Summary: "Separate the channels many times, and report which components come back.",
		Params: slices.Concat(own, linear.ICAParams()), Groups: true, Plan: planReliability, Run: runReliability, Matrix: reliabilityMatrix,
	}
}

// reserveFor returns how many principal components beyond the first k a resample may choose from.
func reserveFor(k int) int { return 4 + k/4 }

func planReliability(ctx context.Context, req *kind.Request) (int64, error) {
	fit, err := linear.PlanICA(ctx, req)
	runs, resample := param.Get[int](req.Params, "runs"), param.Get[string](req.Params, "resample")
	switch {
	case err != nil:
		return 0, err
	case req.Params["method"] == reliability.SplitHalf && runs%2 == 1:
		return 0, fault.Invalidf("runs", "split_half fits two halves for each split, so %d is odd; use %d", runs, runs+1)
	case resample == reliability.Init && req.Params["algorithm"] == "amuse":
		return 0, fault.Invalidf("resample", "amuse has no starting point, so every run would be the same; use bootstrap")
	}
	estimates, width := int64(runs*fit.Components), int64(fit.Components+reserveFor(fit.Components))
	samples, atOnce := int64(fit.Samples), int64(min(runs, parallel.Cores()))
	// The similarities, the estimates, and a solver for each core.
	memory := fit.Memory + 4*estimates*estimates + 32*estimates*width + (atOnce-1)*fit.Solver
	if resample != reliability.Init {
		// The reserve, and each resample with the list of its spans.
		reserve, sample := 4*samples*int64(reserveFor(fit.Components)), 4*samples*width
		memory += reserve + max(sample, atOnce*min(sample, reliability.ParallelRunBytes)) + 16*samples*atOnce
	}
	return memory, nil
}

func runReliability(ctx context.Context, req *kind.Request) (*kind.Output, error) {
	// Resamples are reduced along principal axes. ZCA and Cholesky only turn those, which is one more random start.
	principal := *req
	whitening := param.Get[string](req.Params, "whitening")
	if principal.Params = maps.Clone(req.Params); whitening != string(whiten.BiasCorrected) {
		principal.Params["whitening"] = string(whiten.PCA)
	}
	p, err := linear.Prepare(ctx, &principal, linear.Needs{Signals: true, WholeSpectrum: true})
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
	opts := reliability.Options{Method: param.Get[string](req.Params, "method"), Resample: param.Get[string](req.Params, "resample"), Runs: param.Get[int](req.Params, "runs")}
	if opts.Solver, err = w.Options(ctx, req.Progress.Between(0.1, 0.97)); err != nil {
		return nil, err
	}
	data, err := studyData(ctx, w, opts)
	if err != nil {
		return nil, err
	}
	assessed, err := reliability.Assess(ctx, data, opts)
	if err != nil {
		return nil, err
	}
	fitted, err := w.Model(ctx, assessed.Fit)
	if err != nil {
		return nil, err
	}
	fitted.Result.Whitening = whitening
	return reliabilityOutput(p, fitted, assessed, opts, data.Datasets), nil
}

// studyData adds to the whitened signals what the method's resamples need.
func studyData(ctx context.Context, w *linear.Whitened, opts reliability.Options) (reliability.Data, error) {
	data, k, values := reliability.Data{Data: w.Data}, w.Choice.Count, w.Spectrum.Values
	bySubject := opts.Method == reliability.SplitHalf && len(w.Members) > 1 && w.Spatial()
	width := min(len(values), k+reserveFor(k))
	if bySubject {
		width = len(values)
	} else if opts.Resample == reliability.Init {
		width = k
	}
	data.Variances = slices.Clone(values[:width])
	for i := range k {
		data.Variances[i] = 1 / w.Transform.UnitNoise.At(i, i)
	}
	if opts.Method == reliability.SplitHalf && len(w.Members) > 1 && !bySubject {
		data.Spans = memberSpans(w.Prepared)
		data.Datasets = len(data.Spans)
	}
	if width == k && !bySubject {
		return data, nil
	}
	axes, err := w.Spectrum.Axes(ctx, width)
	if err != nil {
		return data, err
	}
	if !bySubject {
		data.Reserve, err = w.Spectrum.Project(ctx, mat.DenseCopyOf(axes.Filters.Slice(k, width, 0, len(w.Spectrum.Mean))))
		return data, err
	}
	axes.Patterns.Copy(w.Transform.Patterns)
	data.Datasets = len(w.Members)
	data.Subset = func(ctx context.Context, members []int) (*reliability.Sample, error) {
		own, filters, err := w.WhitenSubjects(ctx, members)
		if err != nil {
			return nil, err
		}
		return &reliability.Sample{Data: own, Basis: linalg.Product(filters, axes.Patterns.T())}, nil
	}
	return data, nil
}

// memberSpans returns where the recordings of a group lie among the fitted samples, leaving out any that have none.
func memberSpans(p *linear.Prepared) view.Spans {
	var spans view.Spans
	kept, at := p.Samples.Kept, 0
	for _, member := range p.Members {
		start := at
		for ; len(kept) > 0 && kept[0].Start < member.Place.End; kept = kept[1:] {
			at += parallel.Pieces(kept[0].Len(), p.Samples.Step)
		}
		if at > start {
			spans = append(spans, view.Span{Start: start, End: at})
		}
	}
	return spans
}
