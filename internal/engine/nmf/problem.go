package nmf

import (
	"context"

	"github.com/icad-project/icad/internal/engine"
)

// Problem is a matrix to be factored, before it is laid out.
type Problem struct {
	X engine.Matrix
	// Weights may be nil.
	Weights engine.Matrix
	// Loss is taken from the data when it is empty.
	Loss Loss
	// Scratch, if set, makes a file for each layout, so that the data need not fit in memory.
	Scratch func() (File, error)
}

// Load surveys X, settles the loss, and lays X out.
func (p *Problem) Load(ctx context.Context) (*Data, error) {
	summary, err := Survey(ctx, p.X)
	if err != nil {
		return nil, err
	}
	if p.Loss == "" {
		p.Loss = summary.DefaultLoss()
	}
	return p.load(ctx, p.X, summary)
}

// load lays out a matrix of the shape of X, which it surveys first if summary is nil.
func (p *Problem) load(ctx context.Context, x engine.Matrix, summary *Summary) (d *Data, err error) {
	if summary == nil {
		summary, err = Survey(ctx, x)
	}
	layout := Layout{Weights: p.Weights, Loss: p.Loss}
	if err == nil && p.Scratch != nil {
		layout.Scratch, err = p.Scratch()
	}
	if err != nil {
		return nil, err
	}
	return Load(ctx, x, summary, layout)
}
