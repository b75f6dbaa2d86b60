package factoring

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

// input is the part of a dataset that a job factors.
type input struct {
	*kind.Request
	data *kind.Dataset
	// channels are in rising order. Gains, if any, take each to a model's unit.
	channels []int
	gains    []float64
	weights  engine.Matrix
	warnings []fault.Warning
	scratch  []*os.File
}

func newInput(ctx context.Context, req *kind.Request) (in *input, err error) {
	in = &input{Request: req, data: req.Datasets[0]}
	if in.channels, err = common.SelectChannels(&in.data.Meta, req.Params); err != nil {
		return nil, err
	}
	return in, in.openWeights(ctx, param.Get[string](req.Params, weightsID))
}

func (in *input) openWeights(ctx context.Context, id string) error {
	if id == "" {
		return nil
	}
	weights, err := in.Library.Dataset(ctx, id)
	if err != nil {
		return err
	}
	if d := in.data; weights.Samples != d.Samples || len(weights.Channels) != len(d.Channels) {
		return fault.Invalidf(weightsID, "the weights are %d × %d and the data %d × %d; give one weight for each cell",
			weights.Samples, len(weights.Channels), d.Samples, len(d.Channels))
	}
	for axis := range axisNames {
		own, theirs := namesAlong(&in.data.Meta, nmf.Axis(axis)), namesAlong(&weights.Meta, nmf.Axis(axis))
		if own != nil && theirs != nil && !slices.Equal(own, theirs) {
			return fault.Invalidf(weightsID, "the weights name their %s differently from the data, or in another order; make them the same", axisNames[axis])
		}
	}
	if i := slices.IndexFunc(in.channels, func(j int) bool { return weights.Channels[j].Min < 0 }); i >= 0 {
		return fault.Invalidf(weightsID, "column %d (from 0) holds a negative weight; weights must be zero or more", in.channels[i])
	}
	in.weights = view.Columns(weights.Values, in.channels)
	return nil
}

// namesAlong returns the names that a file gives along an axis, or nil.
func namesAlong(meta *dataset.Meta, axis nmf.Axis) []string {
	if axis == nmf.Sources && len(meta.RowNames) > 0 {
		return meta.RowNames
	} else if axis == nmf.Mixing && meta.NamedChannels {
		return meta.ChannelNames()
	}
	return nil
}

// length returns the number of fitted entries along an axis.
func (in *input) length(axis nmf.Axis) int { return [...]int{in.data.Samples, len(in.channels)}[axis] }

// nameOf names fitted entry i of an axis.
func (in *input) nameOf(axis nmf.Axis, i int) string {
	if axis == nmf.Mixing {
		return in.data.Channels[in.channels[i]].Name
	} else if len(in.data.RowNames) > 0 {
		return in.data.RowNames[i]
	}
	return fmt.Sprint(i)
}

// matrix returns the fitted channels, which stay sparse if they are stored so.
func (in *input) matrix() engine.Matrix {
	x := in.data.Values
	sparse, isSparse := x.(engine.SparseMatrix)
	switch {
	case len(in.channels) == len(in.data.Channels) && in.gains == nil:
		return x
	case !isSparse && in.gains == nil:
		return view.Columns(x, in.channels)
	case !isSparse:
		return view.Scaled(view.Columns(x, in.channels), in.gains)
	}
	places, gains := make([]int32, len(in.data.Channels)), make([]float64, len(in.data.Channels))
	for i, j := range in.channels {
		if places[j], gains[j] = int32(i), 1; in.gains != nil { //nolint:gosec // A sparse matrix numbers its columns in int32.
			gains[j] = in.gains[i]
		}
	}
	return nmf.SparseView{Source: x, Cols: len(in.channels), Bound: sparse.NonZeros(), Map: func(_ int, col int32, v float64) (int32, float64) {
		if gains[col] == 0 {
			return 0, 0
		}
		return places[col], v * gains[col]
	}}
}

func (in *input) missing() (cells int64) {
	for _, j := range in.channels {
		cells += in.data.Channels[j].Missing
	}
	return cells
}

// checkNonNegative refuses data with a negative value, which it only searches for if the upload saw one, or with no positive one.
func (in *input) checkNonNegative(ctx context.Context) error {
	if slices.ContainsFunc(in.channels, func(j int) bool { return in.data.Channels[j].Min < 0 }) {
		_, err := nmf.Survey(ctx, in.matrix())
		return in.explain(err)
	}
	if !slices.ContainsFunc(in.channels, func(j int) bool { return in.data.Channels[j].Max > 0 }) {
		return fault.Invalidf("", "every value is zero or missing, so there is nothing to factor")
	}
	return nil
}

// explain puts the dataset's own places and names on a negative cell.
func (in *input) explain(err error) error {
	cell, ok := errors.AsType[*nmf.NegativeCell](err)
	if !ok {
		return err
	}
	names := fmt.Sprintf("channel %q", in.nameOf(nmf.Mixing, cell.Col))
	if len(in.data.RowNames) > 0 {
		names = fmt.Sprintf("%q in %s", in.data.RowNames[cell.Row], names)
	}
	return fault.Invalidf("", "the value at row %d, column %d (%s; both count from 0) is negative: %g. This model needs values of zero or more; "+
		"clip or shift them, or leave the channel out with exclude_channels", cell.Row, in.channels[cell.Col], names, cell.Value)
}

// checkRank refuses more components than the settings or the matrix allow.
func (in *input) checkRank(field string, k int) error {
	if k > in.Limits.Components {
		return fault.Invalidf(field, "asked for %d components, and the limit is %d", k, in.Limits.Components)
	}
	if rows, cols := in.length(nmf.Sources), in.length(nmf.Mixing); k > min(rows, cols) {
		return fault.Invalidf(field, "asked for %d components, but a %d × %d matrix has a rank of at most %d", k, rows, cols, min(rows, cols))
	}
	return nil
}

// checkRanks sorts the ranks parameter and returns the largest.
func (in *input) checkRanks() (int, error) {
	ranks := slices.Compact(slices.Sorted(slices.Values(param.Get[[]int](in.Params, ranksName))))
	if len(ranks) == 0 {
		return 0, fault.Invalidf(ranksName, "list one rank or more")
	}
	in.Params[ranksName] = ranks
	return ranks[len(ranks)-1], in.checkRank(ranksName, ranks[len(ranks)-1])
}

// nonZeros bounds the number of cells that are not zero.
func (in *input) nonZeros() int64 {
	if sparse, ok := in.data.Values.(engine.SparseMatrix); ok {
		return sparse.NonZeros()
	}
	return int64(in.data.Samples) * int64(len(in.channels))
}

// size describes a fit for a memory estimate. An undecided loss counts as KL, which needs the most.
func (in *input) size(k int, loss nmf.Loss) nmf.Size {
	return nmf.Size{
		Rows: in.data.Samples, Cols: len(in.channels), Components: k, NonZeros: in.nonZeros(),
		Loss: loss, Weighted: in.weights != nil || in.missing() > 0,
	}
}

// baseBytes covers a job's buffers for reading and storing.
const baseBytes = 4 << 20

// planMemory returns a job's memory, and makes an automatic solver online if the data would not fit.
func (in *input) planMemory(data, work int64) int64 {
	work += baseBytes
	if in.Params[solverName] == auto && data+work > in.Limits.Memory {
		in.Params[solverName] = online
	}
	if in.Params[solverName] == online {
		return work
	}
	return data + work
}

func (in *input) fitMemory(k int, loss nmf.Loss) int64 {
	size := in.size(k, loss)
	return in.planMemory(size.DataBytes(), size.WorkBytes(parallel.Cores()))
}

// givenLoss returns the loss parameter, or "" if the data decide.
func (in *input) givenLoss() nmf.Loss {
	if loss := param.Get[string](in.Params, "loss"); loss != auto {
		return nmf.Loss(loss)
	}
	return ""
}

// load lays the matrix out, on disk for the online solver. The caller defers close.
func (in *input) load(ctx context.Context, loss nmf.Loss) (nmf.Problem, *nmf.Data, error) {
	in.Progress.Report("reading", 0)
	problem := nmf.Problem{X: in.matrix(), Weights: in.weights, Loss: loss}
	if in.Params[solverName] == online {
		problem.Scratch = in.scratchFile
	}
	d, err := problem.Load(ctx)
	if missing := in.missing(); err == nil && missing > 0 {
		in.warn("missing_masked", "%d of the %d cells are missing. They were left out of the fit; reconstruction holds the model's estimates of them", missing, d.Rows*d.Cols)
	}
	if err == nil && problem.Loss == nmf.L1 && 2*d.NonZeros < int64(d.Rows)*int64(d.Cols)-d.Missing {
		in.warn("mostly_zero", "most cells are zero, so the l1 loss takes many of the others for outliers and leaves them unexplained; kl suits sparse counts")
	}
	return problem, d, in.explain(err)
}

func (in *input) scratchFile() (nmf.File, error) {
	dir, err := in.Scratch()
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "tiles")
	if err == nil {
		in.scratch = append(in.scratch, file)
	}
	return file, err
}

func (in *input) close() {
	for _, file := range in.scratch {
		_ = file.Close() // Nothing in it outlives the job.
	}
}

func (in *input) warn(code, format string, args ...any) {
	in.warnings = append(in.warnings, fault.Warnf(code, format, args...))
}
