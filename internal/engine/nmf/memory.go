package nmf

// Size is what the memory of a fit depends on.
type Size struct {
	Rows, Cols, Components int
	// An empty Loss counts as KL, and NonZeros may be an upper bound.
	NonZeros int64
	Loss     Loss
	// Weighted is true with weights or missing cells.
	Weighted bool
}

func (s Size) sparse() bool {
	return (&Summary{Rows: s.Rows, Cols: s.Cols, NonZeros: s.NonZeros}).IsSparse(s.Loss, s.Weighted)
}

// DataBytes is what Load keeps in memory, or else in its scratch file.
func (s Size) DataBytes() int64 {
	const bothAxes, cell, listedCell = 2, 4, 12
	cells := int64(s.Rows) * int64(s.Cols)
	switch {
	case s.sparse():
		return bothAxes * listedCell * s.NonZeros
	case s.Weighted:
		return bothAxes * 2 * cell * cells
	default:
		return bothAxes * cell * cells
	}
}

// WorkBytes is the peak memory of Load and Fit on some cores, apart from DataBytes.
func (s Size) WorkBytes(cores int) int64 {
	k, entries := int64(s.Components), int64(s.Rows+s.Cols+2*lanes)
	// The descent holds two float32 copies of the factors, and a sketch with spare components. Under KL it
	// has one more. The result, in float64 beside one in float32, is no larger. Mixing has further copies.
	each := 4 * max(3*k+spareDirections, 2*(k+spareDirections))
	if s.Loss != Frobenius {
		each += 4 * k
	}
	factors := entries*each + int64(s.Cols)*16*k
	const tileBytes = 160
	tiles, band := 2*int64(s.Rows/lanes+1)*int64(s.Cols/lanes+1), 4*int64(denseBand(s.Cols))*int64(s.Cols)
	if s.Weighted {
		band *= 2
	}
	band += 16 * int64(max(readCells, s.Cols))
	if s.sparse() {
		height := sparseBand(s.Rows, s.NonZeros)
		tiles, band = int64(s.Rows/lanes+(s.Rows/height+1)*(s.Cols/lanes+1)), 64*s.NonZeros*int64(height)/int64(s.Rows+1)
		factors += entries * 4 * (k + 16)
	}
	panel := 4 * lanes * (17*k + 8*lanes)
	if k <= mostCurved && (s.Loss != Frobenius || s.Weighted) {
		panel += 4 * lanes * k * k
	}
	// Each core may be two pieces ahead of the one that is being merged.
	return factors + tiles*tileBytes + 2*int64(cores)*(band+panel) + 64*k*k
}
