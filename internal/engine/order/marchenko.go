package order

import "math"

// tracyWidom is the 99.5% point of the law by which the largest noise eigenvalue fluctuates.
const tracyWidom = 2.42

// MarchenkoPastur counts the eigenvalues that white noise cannot explain, and returns the
// edge that the rest stay under. Each is tested in turn against the level of those
// left, with Johnstone's (2001) centre and spread for the largest of them.
func (s Spectrum) MarchenkoPastur() (order int, edge float64) {
	tails := tailSums(s.Values)
	for k, value := range s.Values {
		dims, samples := float64(len(s.Values)-k), max(1, s.Samples-float64(k))
		p, n := math.Sqrt(dims-0.5), math.Sqrt(samples-0.5)
		centre, spread := (n+p)*(n+p), (n+p)*math.Cbrt(1/n+1/p)
		order, edge = k, tails[k]/dims*(centre+tracyWidom*spread)/samples
		if value <= edge {
			break
		}
	}
	return order, edge
}

// NoiseQuantiles returns the eigenvalues, in falling order, to expect of unit white
// noise in m dimensions, by the Marchenko-Pastur law. There must be at least m samples.
func NoiseQuantiles(m int, samples float64) []float64 {
	// With x = a − b·cos θ, the law has a closed form in θ from 0 to π.
	root := math.Sqrt(float64(m) / samples)
	a, b := 1+root*root, 2*root
	below := func(theta float64) float64 {
		sin, cos := math.Sincos(theta / 2)
		turn := math.Atan2((1+root)*sin, (1-root)*cos)
		return 2 / math.Pi * (2*sin*cos/b + (a*theta-2*(1-root*root)*turn)/(b*b))
	}
	quantiles := make([]float64, m)
	for i := range quantiles {
		share, theta := (float64(m-i)-0.5)/float64(m), math.Pi/2
		for step := math.Pi / 4; step > 1e-6; step /= 2 {
			theta += math.Copysign(step, share-below(theta))
		}
		quantiles[i] = a - b*math.Cos(theta)
	}
	return quantiles
}
