package factor

import "github.com/icad-project/icad/internal/engine/nmf"

// Size is what the memory of a fit depends on.
type Size struct {
	Rows, Cols int
	// NonZeros matters only to the Poisson model.
	NonZeros, Missing int64
	Options
	Cores int
}

func (s Size) entries() int64 { return int64(s.Rows+s.Cols) * int64(s.Bound+1) }

// busy is how many chains, or streams of independent draws, run at once.
func (s Size) busy() int64 {
	if s.Chains == 0 {
		return int64(min(s.Cores, independentStreams))
	}
	return int64(min(s.Cores, s.Chains))
}

// collecting is the memory of the kept draws, the monitor, each chain's aligned draws and sums, and the result.
func (s Size) collecting() int64 {
	kept := int64(keptDraws(int(s.entries()), s.Level) + s.Chains + independentStreams)
	series := int64(2*watchedEntries+3*s.Bound+1) * int64(s.Chains*min(s.Draws, mostRead)+mostKept)
	return 4*kept*s.entries() + 8*series + 8*s.entries()*(5+4*s.busy()) + 64*s.busy()*int64(s.Bound*s.Bound)
}

// heldFits is how many approximations the search holds at once.
const heldFits = 5

// GaussianBytes is the peak memory of NewGaussian and Fit.
func (s Size) GaussianBytes() int64 {
	const spareAxes = 8
	cells, states := int64(s.Rows+16)*int64(s.Cols), heldFits+s.busy()
	copies, w := int64(2), int64(s.Bound+1) // The data are copied once to weigh the offset, and for each state that fills gaps.
	if s.Missing > 0 {
		copies += states
	}
	axes := 2 * int64(s.Rows+s.Cols) * (2*w + spareAxes)
	blocks := 2 * int64(s.Cores) * (int64(s.Cols)*w + (int64(s.Cols)+w)*int64(min(s.Rows, blockWidth(s.Cols))))
	return 8*(copies*cells+2*s.Missing+axes+states*(2*s.entries()+8*w*int64(s.Cols))+blocks) + s.collecting()
}

// PoissonBytes is the peak memory of NewPoisson and Fit.
func (s Size) PoissonBytes() int64 {
	start := nmf.Size{Rows: s.Rows, Cols: s.Cols, Components: s.Bound, NonZeros: s.NonZeros, Loss: nmf.KL}
	data, padded := 12*s.NonZeros+16*s.Missing, int64(s.Bound+15)&^15
	if isDense(s.NonZeros, s.Rows, s.Cols) {
		data, start.Weighted = data+2*4*int64(s.Rows)*int64(s.Cols), s.Missing > 0
	}
	pass := 4 * padded * (2*int64(s.Rows+s.Cols) + (2*int64(s.Cores)+1)*int64(s.Cols))
	chain := pass + 8*6*s.entries() + 16*int64(s.Cores*s.Cols*s.Bound)
	return data + start.DataBytes() + start.WorkBytes(s.Cores) + heldFits*(pass+16*s.entries()) + s.busy()*chain + s.collecting()
}
