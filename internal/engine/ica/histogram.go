package ica

import (
	"math"
	"slices"
)

// bin is the share of the samples that fell in it, and their mean.
type bin struct{ share, at float64 }

// histogram summarises a unit-variance component by its occupied bins, in rising order, and
// the width of its bulk. Bins widen with the logarithm of the distance from the median,
// read off a float's bits, so they resolve the bulk however far the tails reach.
func histogram(y []float32) (occupied []bin, bulk float64) {
	var probe [127]float32
	for i := range probe {
		probe[i] = y[(2*i+1)*len(y)/(2*len(probe))]
	}
	slices.Sort(probe[:])
	centre, width := probe[63], max(probe[111]-probe[15], 0.1) // A source that is mostly one value has no width.
	const octaveBits, octaves = 6, 16
	const side = octaves << octaveBits
	var bins [2 * side]struct{ count, sum float32 }
	offset := width / 4
	for _, v := range y {
		d := v - centre
		size := math.Float32frombits(math.Float32bits(d) &^ (1 << 31))
		step := min(side-1, (math.Float32bits(size+offset)-math.Float32bits(offset))>>(23-octaveBits))
		b := &bins[(side+(step^uint32(int32(math.Float32bits(d))>>31)))%(2*side)]
		b.count++
		b.sum += d
	}
	occupied = make([]bin, 0, 512)
	for _, b := range &bins {
		if b.count > 0 {
			occupied = append(occupied, bin{float64(b.count) / float64(len(y)), float64(centre + b.sum/b.count)})
		}
	}
	return occupied, float64(width)
}

// quantiles returns the values below which the given rising shares of a histogram lie.
func quantiles(bins []bin, shares []float64) []float64 {
	values := make([]float64, len(shares))
	i, below := 0, bins[0].share/2
	for q, share := range shares {
		for ; i+1 < len(bins) && below+(bins[i].share+bins[i+1].share)/2 < share; i++ {
			below += (bins[i].share + bins[i+1].share) / 2
		}
		if values[q] = bins[i].at; i+1 < len(bins) {
			values[q] += max(0, share-below) / ((bins[i].share + bins[i+1].share) / 2) * (bins[i+1].at - bins[i].at)
		}
	}
	return values
}

// negativeEntropy estimates E[ln p] of a unit-variance component, up to a constant, from a
// smoothed histogram. It is too rough to descend on, but it compares distant turns well.
func negativeEntropy(y []float32) (sum float64) {
	const bins, reach = 256, 8
	var counts [bins + 2]float32
	for _, v := range y {
		counts[1+max(0, min(bins-1, int(v*(bins/(2*reach))+bins/2)))]++
	}
	// Each round of smoothing adds half a squared bin to the kernel's variance.
	for range int(200 * math.Pow(float64(len(y)), -0.4)) {
		previous := counts[0]
		for i := 1; i <= bins; i++ {
			previous, counts[i] = counts[i], (previous+2*counts[i]+counts[i+1])/4
		}
	}
	for _, count := range counts {
		if p := float64(count) / float64(len(y)); p > 1e-7 {
			sum += p * math.Log(p)
		}
	}
	return sum
}
