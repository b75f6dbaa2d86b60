package recommend

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/serial"
	"github.com/icad-project/icad/internal/engine/view"
)

const (
	// A standardised series counts as independent when its entropy rate passes enoughEntropy, in nats.
	// White Gaussian noise has whiteEntropy, which is ½·ln 2πe.
	enoughEntropy, whiteEntropy = 1.41, 1.4189385
	// witnesses is the number of minor components that are measured, out of candidates.
	witnesses, candidates = 12, 16
	// A series is first measured on shortStretch samples, and on more if that leaves under enoughSteps of its step.
	shortStretch, longStretch, enoughSteps = 1 << 12, 1 << 19, 200
	// spareSamples is how many times more samples than directions a subsample must keep.
	spareSamples = 1.5
)

// depth returns the least step, from the given one up, at which most minor components (those after the given order)
// are as good as independent. If no step that leaves enough samples gets there, it returns the widest, and false.
func (e *estimation) depth(ctx context.Context, order, from int) (step int, independent bool, err error) {
	widest := max(1, sort.Search(e.layout.samples, func(i int) bool {
		return float64(e.layout.samples) <= spareSamples*float64(len(e.full.Mean))*float64(e.layout.phases(i+1))
	}))
	var f *field
	passes := func(step int) bool {
		if stretch := e.stretch(step); err == nil && (f == nil || stretch > f.samples) {
			f, err = e.minorComponents(ctx, order, stretch)
		}
		var rates []float64
		if err == nil {
			rates, err = f.entropyRates(ctx, step, e.layout.phases(step))
		}
		slices.Sort(rates)
		return err != nil || rates[len(rates)/2] > enoughEntropy
	}
	// The step grows by half until it passes, and the gap to the last that failed is then halved.
	failed := from - 1
	for step = from; !passes(step); failed, step = step, min(widest, step+1+step/2) {
		if step >= widest {
			return step, false, nil
		}
	}
	for step-failed > 1+step/16 {
		if middle := (failed + step) / 2; passes(middle) {
			step = middle
		} else {
			failed = middle
		}
	}
	return step, true, err
}

// stretch returns how many samples to measure a step on.
func (e *estimation) stretch(step int) int {
	length := shortStretch
	for length < enoughSteps*step && length < longStretch {
		length *= 8
	}
	if e.layout.Voxels != nil {
		return e.layout.samples
	}
	return min(length, e.layout.samples)
}

// field holds some signals of unit variance on their grid, with zeros where there is no sample. Each
// line is followed by enough zeros that a shift along any axis is a shift of the whole array.
type field struct {
	signals [][]float32
	// present is 1 where there is a sample.
	present []float32
	// reach is the longest lag along each axis, and size the length of the arrays.
	reach, strides [3]int
	samples, size  int
}

// minorComponents returns the most Gaussian of the components in the middle of the floor.
func (e *estimation) minorComponents(ctx context.Context, order, samples int) (*field, error) {
	n := len(e.full.Values)
	first := min(order+max(0, n-order-candidates)/2, max(0, n-3))
	last := min(n, first+candidates)
	start := (e.layout.samples - samples) / 2
	signals, err := e.full.Signals(ctx, first, last, view.Spans{{Start: start, End: start + samples}})
	if err != nil {
		return nil, err
	}
	rows, kurtosis := make([]int, signals.Rows), make([]float64, signals.Rows)
	for i := range rows {
		x := signals.Row(i)
		kernel.Affine(x, 1, x, -kernel.Sum(x)/float64(samples))
		kernel.Scale(x, math.Sqrt(float64(samples)/max(kernel.Dot(x, x), 1e-12)), x)
		rows[i], kurtosis[i] = i, math.Abs(kernel.Moments(x)[3]/float64(samples)-3)
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(kurtosis[a], kurtosis[b]) })
	f := e.layout.newField(samples)
	f.present = f.spread(&e.layout, slices.Repeat([]float64{1}, samples))
	for _, row := range rows[:min(witnesses, len(rows))] {
		f.signals = append(f.signals, f.spread(&e.layout, signals.Row(row)))
	}
	return f, nil
}

// farthestVoxel is the longest lag that is measured in a volume.
const farthestVoxel = 24

func (l *Layout) newField(samples int) *field {
	if l.Voxels == nil {
		return &field{reach: [3]int{samples / 2}, strides: [3]int{1}, samples: samples, size: samples}
	}
	f := &field{samples: samples, size: 1}
	for axis, length := range l.Shape {
		f.reach[axis], f.strides[axis] = min(farthestVoxel, length/2), f.size
		f.size *= length + f.reach[axis]
	}
	f.size = f.strides[2] * l.Shape[2]
	return f
}

func (f *field) spread(l *Layout, values []float64) []float32 {
	grid := make([]float32, f.size)
	if l.Voxels == nil {
		kernel.Convert(grid, values)
		return grid
	}
	for sample, v := range values {
		p := l.place(sample)
		grid[p[0]+f.strides[1]*p[1]+f.strides[2]*p[2]] = float32(v)
	}
	return grid
}

// entropyRates returns each signal's entropy rate after subsampling, which is whiteEntropy plus half the
// mean logarithm of its spectrum. In a volume that is summed over the axes, as for a separable smoothing.
func (f *field) entropyRates(ctx context.Context, step, phases int) ([]float64, error) {
	window := max(8, min(64, int(math.Sqrt(float64(f.samples/phases)))))
	grid, rates := serial.NewGrid(window), slices.Repeat([]float64{whiteEntropy}, len(f.signals))
	shifted := func(x []float32, by int) float64 { return float64(kernel.Dot(x[by:], x[:len(x)-by])) }
	for axis, stride := range f.strides {
		pairs := make([]float64, min(window, f.reach[axis]/step+1))
		for lag := 1; lag < len(pairs); lag++ {
			pairs[lag] = shifted(f.present, lag*step*stride)
		}
		err := parallel.For(ctx, len(f.signals), func(i int) error {
			rho := make([]float64, window)
			rho[0] = 1
			for lag, count := range pairs {
				if count > 0 {
					rho[lag] = shifted(f.signals[i], lag*step*stride) / count
					// Chance correlations lower the rate of independent samples too, which in short data would fail every step.
					weight := serial.Parzen(float64(lag) / float64(window))
					rates[i] += weight * weight * max(1, float64(phases)/2) / count / 2
				}
			}
			for _, power := range grid.Spectrum(rho) {
				rates[i] += math.Log(max(power, 1e-3)) / float64(2*grid.Len())
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return rates, nil
}
