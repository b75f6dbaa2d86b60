package linear

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/order/recommend"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
)

// RecommendOrder is the order job's estimate. In a NIfTI series it is the voxels that
// depend on their neighbours, whether they are the samples or the channels.
func (p *Prepared) RecommendOrder(ctx context.Context, opts recommend.Options) (*recommend.Result, error) {
	switch volume := p.Table.Volume; {
	case p.Spatial():
		opts.Layout = recommend.Layout{Shape: volume.Shape, Voxels: p.Samples.Kept.Positions()}
		if p.subjects != nil && opts.Subsample == 0 {
			return p.recommendForGroup(ctx, opts)
		}
	case volume != nil && opts.Subsample == 0 && len(p.Channels) > p.Spectrum.Samples:
		opts.Layout = recommend.Layout{Shape: volume.Shape, Voxels: p.Channels}
		return p.recommendOverChannels(ctx, opts)
	}
	return recommend.Order(ctx, p.Spectrum, opts)
}

// recommendForGroup judges the stack of subjects, where a source that is weak in each can
// still show. A stack too wide for a sparse enough subsample gives way to the subjects' median.
func (p *Prepared) recommendForGroup(ctx context.Context, opts recommend.Options) (*recommend.Result, error) {
	r, err := recommend.Order(ctx, p.Spectrum, opts)
	if err != nil || !slices.ContainsFunc(r.Warnings, func(w fault.Warning) bool { return w.Code == "dependent_samples" }) {
		return r, err
	}
	own := make([]*recommend.Result, len(p.subjects))
	for i, s := range p.subjects {
		spectrum, err := p.subjectSpectrum(ctx, i, s.series)
		if err != nil {
			return nil, err
		}
		if own[i], err = recommend.Order(ctx, spectrum, opts); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(own, func(a, b *recommend.Result) int { return a.Recommended - b.Recommended })
	median := own[len(own)/2]
	r.Recommended, r.Warnings = min(median.Recommended, len(p.Spectrum.Values)), median.Warnings
	r.Reason = "the median of the subjects' own orders, since there are too few independent voxels to judge them together"
	r.NoiseVariance = p.Spectrum.NoiseVariance(r.Recommended)
	return r, nil
}

// recommendOverChannels judges the transposed data, whose eigenvalues are the same but for a factor.
func (p *Prepared) recommendOverChannels(ctx context.Context, opts recommend.Options) (*recommend.Result, error) {
	gains := make([]float64, len(p.Channels))
	for j, divisor := range p.Spectrum.Divisors {
		gains[j] = 1 / divisor
	}
	voxels, err := view.Signals(ctx, view.Scaled(p.Spectrum.Centred(), gains))
	if err != nil {
		return nil, err
	}
	transposed := mat.NewDense(voxels.Rows, voxels.Stride, voxels.Data).Slice(0, voxels.Rows, 0, voxels.Cols).(*mat.Dense)
	moments, err := whiten.Measure(ctx, engine.InMemory(transposed), false, nil)
	if err != nil {
		return nil, err
	}
	if len(moments.Constant()) > 0 {
		return recommend.Order(ctx, p.Spectrum, recommend.Options{Variance: opts.Variance})
	}
	spectrum, err := moments.Spectrum(ctx, whiten.Options{Scale: whiten.ScaleNone})
	if err != nil {
		return nil, err
	}
	r, err := recommend.Order(ctx, spectrum, opts)
	if err != nil {
		return nil, err
	}
	r.Recommended = min(r.Recommended, len(p.Spectrum.Values))
	r.Edge *= float64(voxels.Rows) / float64(voxels.Cols)
	r.NoiseVariance = p.Spectrum.NoiseVariance(r.Recommended)
	return r, nil
}

// volumeOrderBytes is the memory that RecommendOrder takes on a NIfTI series.
func (in *Input) volumeOrderBytes() int64 {
	const perVoxel = 300 // Some minor components, as they are read and on their grid.
	if in.Spatial() {
		return perVoxel * int64(in.Table.Samples)
	}
	return int64(len(in.Table.Channels)) * (perVoxel + 8*int64(in.Table.Samples))
}

// chooseForVolume is the rule auto for NIfTI, whose smooth noise never looks like a flat floor.
func (p *Prepared) chooseForVolume(ctx context.Context, _ whiten.Request) (whiten.Choice, error) {
	r, err := p.RecommendOrder(ctx, recommend.Options{})
	if err != nil {
		return whiten.Choice{}, err
	}
	choice := whiten.Choice{Count: r.Recommended, Reason: r.Reason, Warnings: r.Warnings}
	if r.Recommended == 0 {
		choice.Count, choice.Reason, choice.OnlyNoise = len(p.Spectrum.Values), "the rank of the data, in which nothing stands above the noise", true
	}
	samples := p.Spectrum.Samples
	return choice.AtMost(max(1, samples/whiten.SamplesPerComponent), fmt.Sprintf("%d samples support", samples)), nil
}
