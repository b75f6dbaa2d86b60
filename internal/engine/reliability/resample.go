package reliability

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/serial"
	"github.com/icad-project/icad/internal/engine/view"
)

// blockLength returns how many successive samples must be drawn together for a resample to vary as
// much as a new recording would. ICA depends on the signals' power as well as their values, so both count.
func (s *study) blockLength() int {
	const tested, mostSignals, lags = 1 << 14, 16, 256
	n := min(s.Z.Cols, tested)
	var memories []float64
	power := make([]float32, n)
	for i := 0; i < s.k; i += parallel.Pieces(s.k, mostSignals) {
		x := s.Z.Row(i)[(s.Z.Cols-n)/2:][:n]
		for t, v := range x {
			power[t] = min(v*v, 9) // One spike must not decide it.
		}
		kernel.Affine(power, 1, power, -kernel.Sum(power)/float32(n))
		memories = append(memories, max(serial.Memory(x, lags), serial.Memory(power, lags)))
	}
	slices.Sort(memories)
	length := 1
	if memory := memories[len(memories)/2]; memory > 1.2 {
		length = max(1, min(int(4*memory), s.Z.Cols/mostBlocks))
	}
	if s.usesLags() {
		lag := slices.Max(append([]int{1}, s.Solver.Lags...))
		length = min(s.Z.Cols, max(length, 2*lag, min(16*lag, s.Z.Cols/mostBlocks)))
	}
	return length
}

// bootstrap draws n samples with replacement, in blocks that wrap around the end, in rising order.
func bootstrap(rng *rand.Rand, n, length int) []view.Span {
	draws := make([]uint8, n)
	for range max(1, n/length) {
		draws[rng.IntN(n)]++
	}
	spans := make([]view.Span, 0, n/length+8)
	for start, count := range draws {
		for range count {
			spans = append(spans, view.Span{Start: start, End: min(n, start+length)})
			if start+length > n {
				spans = append(spans, view.Span{End: start + length - n})
			}
		}
	}
	return spans
}

// resampler makes samples in a buffer that it reuses.
type resampler struct {
	Data
	buffer kernel.Mat[float32]
	// keepsTime is true when samples need their Breaks.
	keepsTime bool
}

// take returns the given spans of the data, reduced and whitened afresh.
func (r *resampler) take(ctx context.Context, spans []view.Span) (*Sample, error) {
	signals, err := r.gather(ctx, spans)
	if err != nil {
		return nil, err
	}
	covariance, err := ica.Covariance(ctx, signals)
	if err != nil {
		return nil, err
	}
	sample, err := r.whitening(ctx, covariance)
	if err != nil {
		return nil, err
	}
	if sample.Z = signals.RowRange(0, r.Z.Rows); r.keepsTime {
		sample.Breaks = r.breaksIn(spans)
	}
	return sample, ica.MultiplyInPlace(ctx, sample.Basis, signals)
}

// gather copies and centres the spans of every signal.
func (r *resampler) gather(ctx context.Context, spans []view.Span) (kernel.Mat[float32], error) {
	if r.buffer.Rows == 0 {
		r.buffer = kernel.NewPadded[float32](r.Z.Rows+r.Reserve.Rows, r.Z.Cols)
	}
	signals := r.buffer.ColRange(0, view.Spans(spans).Len())
	return signals, parallel.For(ctx, signals.Rows, func(i int) error {
		var from []float32
		if i < r.Z.Rows {
			from = r.Z.Row(i)
		} else {
			from = r.Reserve.Row(i - r.Z.Rows)
		}
		to, at := signals.Row(i), 0
		for _, span := range spans {
			if span.Len() == 1 { // A call to copy would take most of the time.
				to[at] = from[span.Start]
			} else {
				copy(to[at:], from[span.Start:span.End])
			}
			at += span.Len()
		}
		kernel.Affine(to, 1, to, -kernel.Sum(to)/float32(len(to)))
		return nil
	})
}

// breaksIn returns where the joined spans do not follow on in time.
func (r *resampler) breaksIn(spans []view.Span) []int {
	var breaks []int
	at := 0
	for i, span := range spans {
		next := sort.SearchInts(r.Breaks, span.Start)
		if next < len(r.Breaks) && r.Breaks[next] == span.Start {
			if next++; i > 0 {
				breaks = append(breaks, at)
			}
		} else if i > 0 && spans[i-1].End != span.Start {
			breaks = append(breaks, at)
		}
		for ; next < len(r.Breaks) && r.Breaks[next] < span.End; next++ {
			breaks = append(breaks, at+r.Breaks[next]-span.Start)
		}
		at += span.Len()
	}
	return breaks
}

// whitening returns a sample, without its signals, for a resample with this covariance. Of all the
// whitening matrices it takes the one nearest to the data's own, so that one start means the same in every run.
func (r *resampler) whitening(ctx context.Context, covariance *mat.Dense) (*Sample, error) {
	k := r.Z.Rows
	basis, err := r.principalSubspace(ctx, covariance)
	if err != nil {
		return nil, err
	}
	within := func(a mat.Matrix) *mat.Dense { return linalg.Product(linalg.Product(basis, a), basis.T()) }
	unitNoise := mat.NewDiagDense(len(r.Variances), nil)
	for i, variance := range r.Variances {
		unitNoise.SetDiag(i, 1/variance)
	}
	signal, level := within(covariance), 0.0
	if r.Noise != nil {
		level = r.Noise.At(0, 0) * r.Variances[0]
		noise := within(unitNoise)
		noise.Scale(level, noise)
		signal.Sub(signal, noise)
	}
	function, err := linalg.Functions(ctx, signal)
	if err != nil {
		return nil, err
	}
	// A resample can miss a source that is only a few bursts. That run then has a component of little variance.
	basis = linalg.Product(function(func(v float64) float64 { return 1 / math.Sqrt(max(v, 1e-4)) }), basis)
	basis = linalg.Product(linalg.Polar(mat.DenseCopyOf(basis.Slice(0, k, 0, k))).T(), basis)
	sample := &Sample{Data: ica.Data{NoiseDimensions: r.NoiseDimensions, UnitNoise: within(unitNoise)}, Basis: basis}
	if r.Noise != nil {
		sample.Noise = mat.DenseCopyOf(sample.UnitNoise)
		sample.Noise.Scale(level, sample.Noise)
	}
	return sample, nil
}

// principalSubspace returns orthonormal weights that span a resample's first k principal components.
func (r *resampler) principalSubspace(ctx context.Context, covariance *mat.Dense) (*mat.Dense, error) {
	k := r.Z.Rows
	if r.Reserve.Rows == 0 {
		return linalg.Identity(k), nil
	}
	size := func(i int) float64 { return math.Sqrt(r.Variances[i] / r.Variances[0]) }
	var scaled mat.Dense
	scaled.Apply(func(i, j int, v float64) float64 { return v * size(i) * size(j) }, covariance)
	eigen, err := linalg.EigenSym(ctx, &scaled)
	if err != nil {
		return nil, err
	}
	weights, err := eigen.Leading(ctx, k)
	if err != nil {
		return nil, err
	}
	weights.Apply(func(_, j int, v float64) float64 { return v * size(j) }, weights)
	linalg.OrthonormaliseRows(weights)
	return weights, nil
}
