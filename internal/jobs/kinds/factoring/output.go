package factoring

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/unmix"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
)

const stateVersion = 1

// state is what later downloads and jobs need. Its tags are a stored format.
type state struct {
	// Factoring is the version, and 0 in the state of any other kind.
	Factoring int `json:"factoring"`
	// Channels are the fitted ones.
	Channels view.Spans `json:"channels"`
	// Criterion is how the factor Solved followed from the other. Only NMF models have one.
	Criterion *nmf.Criterion `json:"criterion,omitempty"`
	Solved    nmf.Axis       `json:"solved,omitempty"`
	// Weights is the id of the dataset of weights, if there was one.
	Weights string `json:"weights,omitempty"`
	// Recommended is the rank that a download means when it names none, and 0 if the job has one model.
	Recommended int `json:"recommended,omitempty"`
}

func readState(job *kind.Finished) (state, error) {
	var version struct{ Factoring int }
	var s state
	if json.Unmarshal(job.State, &version) != nil || version.Factoring == 0 {
		return s, nil //nolint:nilerr // Another kind's state can have any shape.
	}
	if version.Factoring > stateVersion {
		return s, fault.Newf(fault.Conflict, "job %s was stored by a newer icad; upgrade this one", job.ID)
	}
	return s, json.Unmarshal(job.State, &s)
}

// storedName tells apart the matrices of a rank survey.
func storedName(name string, rank int) string {
	if rank == 0 {
		return name
	}
	return fmt.Sprintf("%s_%d", name, rank)
}

// output collects what a job leaves behind.
type output struct {
	*input
	kind.Output
	state state
}

func (in *input) newOutput() *output {
	return &output{
		input: in, Output: kind.Output{Stored: map[string]*dataset.Table{}},
		state: state{Factoring: stateVersion, Channels: view.SpansOf(in.channels)},
	}
}

func (o *output) finish(result any) *kind.Output {
	o.Result, o.State, o.Warnings = result, o.state, o.warnings
	return &o.Output
}

func columnsNamed(names []string) []dataset.Channel {
	channels := make([]dataset.Channel, len(names))
	for c, name := range names {
		channels[c].Name = name
	}
	return channels
}

func numbered(prefix string, k int) []string {
	names := make([]string, k)
	for c := range names {
		names[c] = fmt.Sprint(prefix, c)
	}
	return names
}

// keep stores a matrix with no row names, which downloads take from the dataset.
func (o *output) keep(name string, values engine.Matrix, columns []string) {
	rows, _ := values.Dims()
	o.Stored[name] = &dataset.Table{Meta: dataset.Meta{Samples: rows, Channels: columnsNamed(columns), NamedChannels: true}, Values: values}
}

func (o *output) list(name string, rank, rows, cols int, inModel bool) {
	o.Matrices = append(o.Matrices, kind.MatrixInfo{Name: name, Rank: rank, Shape: [2]int{rows, cols}, InModel: inModel})
}

// addFactors stores and lists a pair of factors, with zeros for the channels that were left out.
func (o *output) addFactors(factors [2]*mat.Dense, suffix string, rank int, names []string) {
	const mostInModel = 1 << 20 // cells; larger sources are a download of their own
	mixing, k := factors[nmf.Mixing], len(names)
	if cols := len(o.data.Channels); len(o.channels) < cols {
		mixing = mat.NewDense(cols, k, nil)
		for i, j := range o.channels {
			mixing.SetRow(j, factors[nmf.Mixing].RawRowView(i))
		}
	}
	for axis, f := range [2]*mat.Dense{factors[nmf.Sources], mixing} {
		name, rows := factorNames[axis]+suffix, f.RawMatrix().Rows
		o.keep(storedName(name, rank), engine.InMemory(f), names)
		o.list(name, rank, rows, k, nmf.Axis(axis) == nmf.Mixing || rows*k <= mostInModel)
	}
}

// listWhole lists matrices of the dataset's shape, which are computed as they are downloaded.
func (o *output) listWhole(rank int, names ...string) {
	for _, name := range names {
		o.list(name, rank, o.data.Samples, len(o.data.Channels), false)
	}
}

// describe sets the job's components.
func (o *output) describe(ctx context.Context, factors [2]*mat.Dense, shares []float64) error {
	statistics, err := distributions(ctx, factors[nmf.Sources])
	if err != nil {
		return err
	}
	features, samples := o.leading(nmf.Mixing, factors[nmf.Mixing]), o.leading(nmf.Sources, factors[nmf.Sources])
	for c, s := range statistics {
		o.Components = append(o.Components, kind.Component{
			Index: c, ExplainedVariance: shares[c], Kurtosis: s.Kurtosis, Skewness: s.Skewness, NearGaussian: s.NearGaussian,
			LeadingFeatures: features[c], LeadingSamples: samples[c],
		})
	}
	return nil
}

// distributions describes each column of sources.
func distributions(ctx context.Context, sources *mat.Dense) ([]unmix.Statistics, error) {
	rows, k := sources.Dims()
	z, column := kernel.NewPadded[float32](k, rows), make([]float64, rows)
	for c := range k {
		largest := 0.0
		for _, v := range mat.Col(column, c, sources) {
			largest = max(largest, v, -v)
		}
		if largest > 0 {
			kernel.Scale(column, 1/largest, column)
			kernel.Affine(column, 1, column, -kernel.Sum(column)/float64(rows))
			kernel.Convert(z.Row(c), column)
		}
	}
	return unmix.Describe(ctx, z, linalg.Identity(k))
}

// leading names the heaviest entries of each component of a factor.
func (in *input) leading(axis nmf.Axis, factor *mat.Dense) [][]kind.Loading {
	const most = 15
	rows, k := factor.Dims()
	size := func(i, c int) float64 { return max(factor.At(i, c), -factor.At(i, c)) }
	heaviest, least := make([][]int, k), make([]float64, k)
	for i := range rows {
		for c, v := range factor.RawRowView(i) {
			if v = max(v, -v); v <= least[c] {
				continue
			}
			at, _ := slices.BinarySearchFunc(heaviest[c], v, func(other int, v float64) int { return cmp.Or(cmp.Compare(v, size(other, c)), -1) })
			if heaviest[c] = slices.Insert(heaviest[c], at, i); len(heaviest[c]) >= most {
				heaviest[c], least[c] = heaviest[c][:most], size(heaviest[c][most-1], c)
			}
		}
	}
	loadings := make([][]kind.Loading, k)
	for c, entries := range heaviest {
		for _, i := range entries {
			const vanishing = 1e-8 // The KL solvers keep entries just above zero.
			if size(i, c) > vanishing*size(entries[0], c) {
				loadings[c] = append(loadings[c], kind.Loading{Name: in.nameOf(axis, i), Weight: factor.At(i, c)})
			}
		}
	}
	return loadings
}

// along describes a matrix that has a row for each entry of an axis of the dataset.
func along(data *dataset.Table, axis nmf.Axis, columns []dataset.Channel, values engine.Matrix) *dataset.Table {
	if axis == nmf.Mixing {
		meta := linear.ChannelsDown(&data.Meta, columns)
		meta.Samples = len(data.Channels)
		return &dataset.Table{Meta: meta, Values: values}
	}
	meta := dataset.Meta{
		Samples: data.Samples, Channels: columns, NamedChannels: true, RowNames: data.RowNames, SampleRate: data.SampleRate,
		IgnoredColumns: data.IgnoredColumns, Annotations: data.Annotations, Segments: data.Segments, Start: data.Start,
	}
	if data.Volume != nil && !data.Volume.VoxelsAreChannels {
		meta.Volume, meta.SampleRate = data.Volume, 0
	}
	return &dataset.Table{Meta: meta, Values: values, OpenIgnored: data.OpenIgnored}
}

// spans says which axis of the dataset each factor spans.
var spans = map[string]string{factorNames[nmf.Sources]: axisNames[nmf.Sources], factorNames[nmf.Mixing]: axisNames[nmf.Mixing]}
