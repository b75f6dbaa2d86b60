package nmf

import (
	"context"
	"errors"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// Problem is a matrix to be factored, before it is laid out.
type Problem struct {
	X engine.Matrix
	// Weights multiplies each cell's loss. It may be nil.
	Weights engine.Matrix
	// Loss is taken from the data when it is empty.
	Loss Loss
	// Scratch, if set, makes a file for each layout, so that the data need not fit in memory.
	Scratch func() (File, error)
}

// Load surveys X, settles the loss, and lays X out.
func (p *Problem) Load(ctx context.Context) (*Data, error) { return p.load(ctx, p.X) }

// load is Load for another matrix of the shape of X.
func (p *Problem) load(ctx context.Context, x engine.Matrix) (*Data, error) {
	weights, err := scaledWeights(ctx, p.Weights)
	if err != nil {
		return nil, err
	}
	if p.Weights != nil {
		x = withoutWeightless(x, p.Weights)
	}
	s, err := Survey(ctx, x)
	if err != nil {
		return nil, err
	}
	if p.Loss == "" {
		p.Loss = s.DefaultLoss()
	}
	d := &Data{Summary: s, loss: p.Loss, weighted: p.Weights != nil || s.Missing > 0, sparse: s.IsSparse(p.Loss, p.Weights != nil)}
	if p.Scratch != nil {
		d.spill = &spill{}
		if d.spill.file, err = p.Scratch(); err != nil {
			return nil, err
		}
	}
	return d, d.layOut(ctx, x, weights)
}

func scaledWeights(ctx context.Context, weights engine.Matrix) (scaled, error) {
	if weights == nil {
		return scaled{}, nil
	}
	s, err := Survey(ctx, weights)
	if negative, ok := errors.AsType[*NegativeCell](err); ok {
		return scaled{}, fault.Invalidf("weights_dataset_id", "%v; weights must be zero or more", negative)
	}
	if err == nil && s.Largest == 0 {
		err = fault.Invalidf("weights_dataset_id", "every weight is zero, so there is nothing to fit")
	}
	return scaled{weights, s.Largest}, err
}
