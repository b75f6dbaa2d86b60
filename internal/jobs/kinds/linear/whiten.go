package linear

import (
	"context"
	"slices"

	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Whiten returns the whiten kind.
func Whiten() *kind.Kind {
	noiseVariance := noiseVarianceParam
	noiseVariance.When = &param.Condition{Name: "method", In: []string{string(whiten.BiasCorrected)}}
	model := []param.Param{{
		Name: "method", Types: types(param.Choice), Choices: methods, Default: string(whiten.PCA), Group: common.GroupModel,
		Description: "pca gives the principal components; zca the signals closest to the channels; cholesky makes each from one channel and those before it; bias_corrected whitens the noise-free part.",
	}, componentsParam, noiseVariance, noiseCovarianceParam}
	return &kind.Kind{
		Name: "whiten", Summary: "Turn the channels into uncorrelated signals of unit variance, and reduce their number.",
		Params: slices.Concat(model, PreparationParams(), []param.Param{SubjectComponents, common.Seed}),
		Groups: true, Plan: planWhiten, Run: runWhiten, Matrix: Matrix,
	}
}

func planWhiten(ctx context.Context, req *kind.Request) (int64, error) {
	in, err := plan(ctx, req)
	if err != nil {
		return 0, err
	}
	r, known := request(req.Params), req.Params.Has("noise_variance") || req.Params.Has("noise_covariance")
	if r.NeedsFloor && !known && (r.Count == in.columns() || r.Rule == whiten.Rank) {
		return 0, fault.Invalidf("components", "bias_corrected estimates the noise from the directions that it drops, and this keeps them all; ask for fewer, or give noise_variance")
	}
	return in.footprint(req.Limits).spectrum, nil
}

type whitenResult struct {
	Method           whiten.Method `json:"method"`
	Components       int           `json:"components"`
	ComponentsReason string        `json:"components_reason"`
	NoiseVariance    float64       `json:"noise_variance"`
	// ExplainedVariance is each signal's share of the whole.
	ExplainedVariance []float64 `json:"explained_variance"`
	Fit
}

func runWhiten(ctx context.Context, req *kind.Request) (*kind.Output, error) {
	stretched := *req
	stretched.Progress = req.Progress.Between(0, 0.9/prepareShare)
	p, err := Prepare(ctx, &stretched, Needs{})
	if err != nil {
		return nil, err
	}
	choice, err := p.Choose(ctx)
	if err != nil {
		return nil, err
	}
	t, err := p.Spectrum.Transform(ctx, method(req.Params), choice.Count)
	if err != nil {
		return nil, err
	}
	result := whitenResult{Method: method(req.Params), Components: choice.Count, ComponentsReason: choice.Reason, NoiseVariance: p.reportedNoise(t.NoiseVariance), Fit: p.Fit()}
	for i := range choice.Count {
		result.ExplainedVariance = append(result.ExplainedVariance, p.Spectrum.Share(t.Patterns.RawRowView(i)))
	}
	out := &kind.Output{Result: result, Warnings: slices.Concat(p.Warnings, choice.Warnings)}
	if choice.OnlyNoise {
		out.Warnings = append(out.Warnings, fault.Warnf("no_signal", "the data look like pure Gaussian noise of one size in every direction, so all are kept and none means more than another"))
	}
	if result.Method == whiten.BiasCorrected && t.NoiseVariance == 0 {
		out.Warnings = append(out.Warnings, noFloorWarning)
	}
	p.store(t.Axes).addTo(out, 0, true)
	return out, nil
}
