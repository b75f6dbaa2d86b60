package nmf

import (
	"math"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// band cuts a run of rows into tiles. Its sums hide those of Data.
type band struct {
	*Data
	placed []placedTile
	sums
	wide                   []float64
	x, w, product, passing []float32
}

type placedTile struct {
	axis  Axis
	panel int
	tile
}

func (b *band) place(axis Axis, panel int, t tile) (err error) {
	if t.cells = len(t.x); b.spill != nil {
		t, err = b.spill.write(t)
	}
	b.placed = append(b.placed, placedTile{axis, panel, t})
	return err
}

// read fills dst with rows of m, a few at a time to keep the float64 copy small.
func (b *band) read(dst []float32, m scaled, start int) error {
	for step := max(1, readCells/b.Cols); len(dst) > 0; start += step {
		b.wide = resized(b.wide, min(len(dst), step*b.Cols))
		if err := m.ReadRows(b.wide, start); err != nil {
			return err
		}
		kernel.Scale(b.wide, min(1/m.by, math.MaxFloat64), b.wide)
		kernel.Convert(dst, b.wide)
		dst = dst[len(b.wide):]
	}
	return nil
}

// addSums counts cells in runs that are short enough for float32.
func (b *band) addSums(x, w []float32) {
	const run = 1024
	b.product = resized(b.product, run)
	for i := 0; i < len(x); i += run {
		values := x[i:min(len(x), i+run)]
		weighted, weight := values, float32(len(values))
		if w != nil {
			weighted, weight = b.product[:len(values)], kernel.Sum(w[i:][:len(values)])
			kernel.Times(weighted, values, w[i:])
		}
		b.weight += float64(weight)
		b.total += float64(kernel.Sum(weighted))
		b.squares += float64(kernel.Dot(weighted, values))
	}
}

func (b *band) cutDense(m, weights scaled, start, end int) error {
	b.x = resized(b.x, (end-start)*b.Cols)
	err := b.read(b.x, m, start)
	if err == nil && b.weighted {
		err = b.fillGaps(weights, start)
	}
	if err != nil {
		return err
	}
	b.addSums(b.x, b.w)
	var free []float32
	if b.spill == nil {
		free = kernel.New[float32](2, len(b.x)+len(b.w)).Data
	}
	cut := func(cells []float32, axis Axis, row, col int) []float32 {
		if cells == nil {
			return nil
		}
		part := kernel.Wrap(cells, end-start, b.Cols).RowRange(row*lanes-start, min(end, (row+1)*lanes)-start).
			ColRange(col*lanes, min(b.Cols, (col+1)*lanes))
		kept := free[: part.Rows*part.Cols : part.Rows*part.Cols]
		if free = free[len(kept):]; axis == Mixing {
			kernel.Copy(kernel.Wrap(kept, part.Rows, part.Cols), part)
		} else {
			kernel.Transpose(kernel.Wrap(kept, part.Cols, part.Rows), part)
		}
		return kept
	}
	for _, axis := range []Axis{Sources, Mixing} {
		for row := start / lanes; row*lanes < end; row++ {
			for col := 0; col*lanes < b.Cols; col++ {
				if b.spill != nil { // The tile only passes through.
					free = aligned(&b.passing, 2*lanes*lanes)
				}
				panels := [...]int{row, col}
				t := tile{far: panels[axis.Other()], x: cut(b.x, axis, row, col), w: cut(b.w, axis, row, col)}
				if err := b.place(axis, panels[axis], t); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// cellList is a sparse matrix as three parallel lists.
type cellList struct {
	place [2][]int32 // by Axis: the row and the column
	x     []float32
}

// sorted returns the cells in a stable order by key, which is below keys, and where each key's cells start.
func (l cellList) sorted(keys int, key []int32, shift uint, first int32) (cellList, []int) {
	starts := make([]int, keys+2)
	for _, v := range key {
		starts[(v-first)>>shift+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	n := len(l.x)
	out := cellList{[2][]int32{make([]int32, n), make([]int32, n)}, make([]float32, n)}
	for p, v := range key {
		next := &starts[(v-first)>>shift+1]
		out.place[0][*next], out.place[1][*next], out.x[*next] = l.place[0][p], l.place[1][p], l.x[p]
		*next++
	}
	return out, starts[:keys+1]
}

// cutSparse lists each tile's cells in the order of the other axis. The kernels then
// walk the fixed factor forwards, and seldom add to one lane twice running.
func (b *band) cutSparse(m engine.Matrix, start, end int) error {
	const laneBits = 6
	block, err := ReadSparse(m, start, end)
	if err != nil {
		return err
	}
	n := block.NonZeros()
	byRow := cellList{[2][]int32{make([]int32, 0, n), make([]int32, 0, n)}, make([]float32, 0, n)}
	for i := range block.Rows {
		for p := block.RowStart[i]; p < block.RowStart[i+1]; p++ {
			byRow.place[Sources] = append(byRow.place[Sources], int32(start+i)) //nolint:gosec // Datasets have fewer rows.
			byRow.place[Mixing] = append(byRow.place[Mixing], block.Columns[p])
			byRow.x = append(byRow.x, float32(block.Values[p]/b.scale()))
		}
	}
	b.addSums(byRow.x, nil)
	b.weight = float64(end-start) * float64(b.Cols)
	byColumn, _ := byRow.sorted(b.Cols, byRow.place[Mixing], 0, 0)
	for axis, list := range []cellList{Sources: byColumn, Mixing: byRow} {
		first, count := [...]int{start, 0}[axis], [...]int{end - start, b.Cols}[axis]
		list, starts := list.sorted(parallel.Pieces(count, lanes), list.place[axis], laneBits, int32(first)) //nolint:gosec // As above.
		near, far := list.place[axis], list.place[1-axis]
		for p := range near {
			near[p] %= lanes
		}
		for i, to := range starts[1:] {
			if from := starts[i]; from < to {
				t := tile{x: list.x[from:to], at: kernel.Pattern{Near: near[from:to], Far: far[from:to]}}
				if err := b.place(Axis(axis), first/lanes+i, t); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
