package whiten

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/order"
	"github.com/icad-project/icad/internal/engine/view"
)

const (
	// significance is the p-value under which a tail is not taken for noise.
	significance = 1e-5
	// shortestFloor is the fewest directions whose being equal means anything.
	shortestFloor = 3
	// The tests of a tail's distribution look at no more of it than this.
	testedDirections = 48
	testedSamples    = 1 << 15
)

// Floor is what lies below the signals in a spectrum.
type Floor struct {
	// Signals is MDL's order, with dependent samples counted for what they are worth.
	Signals int
	// IsNoise is true when the other directions are of one size and Gaussian, and IsWhite when they are also independent over time.
	IsNoise, IsWhite bool
}

// Criteria returns the spectrum as the order criteria take it. Wide data swap the roles of samples and channels.
func (s *Spectrum) Criteria() order.Spectrum {
	return order.Spectrum{Values: s.Values, Samples: float64(max(s.Samples, len(s.Mean)))}
}

// Floor looks for a flat Gaussian floor. Directions that are merely equal, as in data
// that are already white, are not one.
func (s *Spectrum) Floor(ctx context.Context) (Floor, error) {
	criteria, n := s.Criteria(), len(s.Values)
	// Noise on the channels reaches most directions. A few sources on many channels look flat too, but leave the rest null.
	if fills := 2*n > min(len(s.Mean), s.Samples); !fills || n < shortestFloor || s.Covariance == nil {
		k := criteria.MDL().Minimum()
		if !fills {
			k = n
		}
		flat := IsFlat(s.Values[k:], criteria.Samples-float64(k))
		return Floor{Signals: k, IsNoise: flat, IsWhite: flat}, nil
	}
	smallest, err := s.Signals(ctx, n-shortestFloor, n, view.Spread(s.Samples, testedSamples/4, 8))
	if err != nil {
		return Floor{}, err
	}
	dependence := dependence(smallest)
	criteria.Samples = max(criteria.Samples/dependence, float64(n))
	floor := Floor{Signals: criteria.MDL().Minimum()}
	if dependence > 1.01 {
		criteria.Samples *= 0.85 // The dependence is only an estimate.
	}
	if !IsFlat(s.Values[floor.Signals:], criteria.Samples-float64(floor.Signals)) {
		return floor, nil
	}
	tail, err := s.sampleTail(ctx, floor.Signals)
	if err != nil {
		return Floor{}, err
	}
	floor.IsNoise = isGaussian(tail, float64(tail.Cols)/dependence)
	floor.IsWhite = floor.IsNoise && isWhite(tail)
	return floor, nil
}

// IsGaussianFrom tests whether the directions after the first k are Gaussian, when so many samples are worth one.
func (s *Spectrum) IsGaussianFrom(ctx context.Context, k int, dependence float64) (bool, error) {
	if s.Samples <= len(s.Mean) {
		return true, nil // Whitened wide data show nothing of their distribution.
	}
	tail, err := s.sampleTail(ctx, k)
	return err == nil && isGaussian(tail, float64(tail.Cols)/dependence), err
}

// sampleTail samples the directions after the first k. A long tail is taken from its middle, since the ends gather what chance made extreme.
func (s *Spectrum) sampleTail(ctx context.Context, k int) (view.Block, error) {
	n := len(s.Values)
	start := k + max(0, n-k-testedDirections)/2
	return s.Signals(ctx, start, min(n, start+testedDirections), view.Spread(s.Samples, testedSamples, 8))
}

func autocorrelation(x []float64, lag int, energy float64) float64 {
	return kernel.Dot(x[lag:], x[:len(x)-lag]) / energy
}

// dependence returns 1 + 2Σρ², the number of samples that are worth one independent
// sample to a covariance. The sum stops where the autocorrelations ρ sink into chance.
func dependence(signals view.Block) float64 {
	total, chance := 0.0, 3/math.Sqrt(float64(signals.Cols))
	for i := range signals.Rows {
		x := signals.Row(i)
		energy := kernel.Dot(x, x)
		for lag, quiet := 1, 0; lag < min(200, len(x)/4) && quiet < 4; lag++ {
			if rho := autocorrelation(x, lag, energy); math.Abs(rho) > chance {
				total, quiet = total+rho*rho, 0
			} else {
				quiet++
			}
		}
	}
	return 1 + 2*total/float64(signals.Rows)
}

func isPlausible(chiSquared, degrees float64) bool {
	return distuv.ChiSquared{K: degrees}.Survival(chiSquared) > significance
}

// IsFlat is John's test of sphericity, which holds for many dimensions too (Ledoit and Wolf 2002).
func IsFlat(values []float64, samples float64) bool {
	if len(values) < shortestFloor || samples <= 0 {
		return false
	}
	d := float64(len(values))
	relative := floats.ScaleTo(make([]float64, len(values)), d/floats.Sum(values), values)
	return isPlausible(max(0, samples/2*(floats.Dot(relative, relative)-d)), d*(d+1)/2-1)
}

// isGaussian tests white signals z by their third and fourth cumulants with r² = |z|²,
// which no rotation changes: so it sees sources that are still mixed.
func isGaussian(z view.Block, samples float64) bool {
	d, n := float64(z.Rows), float64(z.Cols)
	radii, squares := make([]float64, z.Cols), make([]float64, z.Cols)
	for i := range z.Rows {
		kernel.Times(squares, z.Row(i), z.Row(i))
		kernel.Axpy(radii, 1, squares)
	}
	meanRadius := kernel.Sum(radii) / n
	kernel.Affine(radii, 1, radii, -(d + 4))
	// The cumulant matrix is E[(r² − d − 4)zzᵀ] − E[r² − d − 2]·I, and the skewness E[(r² − d − 2)z].
	var skewness, trace, spread float64
	for i := range z.Rows {
		kernel.Times(squares, z.Row(i), radii)
		skewness += math.Pow((kernel.Sum(squares)+2*kernel.Sum(z.Row(i)))/n, 2)
		own := kernel.Dot(squares, z.Row(i))/n - (meanRadius - d - 2)
		trace, spread = trace+own, spread+own*own
		for j := range i {
			spread += 2 * math.Pow(kernel.Dot(squares, z.Row(j))/n, 2)
		}
	}
	// In short data a sample's own term widens the last statistic, as fewer degrees of freedom would.
	degrees := d*(d+1)/2 - 1
	widening := 1 + (2*degrees+100)/samples
	return isPlausible(samples*trace*trace/(8*d*(d+2)), 1) &&
		isPlausible(samples*skewness/(2*(d+2)), d) &&
		isPlausible(samples*max(0, spread-trace*trace/d)/(4*(d+4))/widening, degrees/widening)
}

// isWhite is the portmanteau test of Box and Pierce, over all the signals.
func isWhite(z view.Block) bool {
	lags, total := max(1, min(20, z.Cols/10)), 0.0
	for i := range z.Rows {
		energy := kernel.Dot(z.Row(i), z.Row(i))
		for lag := 1; lag <= lags; lag++ {
			total += math.Pow(autocorrelation(z.Row(i), lag, energy), 2)
		}
	}
	return isPlausible(float64(z.Cols)*total, float64(lags*z.Rows))
}
