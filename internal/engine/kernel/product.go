package kernel

import "github.com/icad-project/icad/internal/engine/kernel/simd"

const (
	// outerRows is the height of the assembly's tile.
	outerRows = 6
	// panelBytes of b stay in the first cache while every row of a passes over them.
	panelBytes = 32 << 10
	// runBytes of each row go into one inner product, so that a's tile stays in the first cache.
	runBytes = 4 << 10
)

// Mul stores a·b in c. It is fastest when the rows of b and c are long.
func Mul[F Float](c, a, b Mat[F]) {
	mustMatch(c.Rows == a.Rows && c.Cols == b.Cols && a.Cols == b.Rows)
	outer(c, a.whole(), a.Stride, 1, b, false, false)
}

// MulAdd adds a·b to c.
func MulAdd[F Float](c, a, b Mat[F]) {
	mustMatch(c.Rows == a.Rows && c.Cols == b.Cols && a.Cols == b.Rows)
	outer(c, a.whole(), a.Stride, 1, b, true, false)
}

// TMulAdd adds aᵀ·b to c.
func TMulAdd[F Float](c, a, b Mat[F]) {
	mustMatch(c.Rows == a.Cols && c.Cols == b.Cols && a.Rows == b.Rows)
	outer(c, a.whole(), 1, a.Stride, b, true, false)
}

// MulTAdd adds a·bᵀ to c: every row of a dotted with every row of b. It is
// fastest when those rows are long, and wastes nothing when they are few.
func MulTAdd[F Float](c, a, b Mat[F]) {
	mustMatch(c.Rows == a.Rows && c.Cols == b.Rows && a.Cols == b.Cols)
	inner(c, a, b, false)
}

// GramAdd adds a·aᵀ to the upper triangle of c, in half the time of MulTAdd.
// Cells below the diagonal are left undefined; Mirror fills them.
func GramAdd[F Float](c, a Mat[F]) {
	mustMatch(c.Rows == a.Rows && c.Cols == a.Rows)
	inner(c, a, a, true)
}

// TGramAdd is GramAdd for aᵀ·a.
func TGramAdd[F Float](c, a Mat[F]) {
	mustMatch(c.Rows == a.Cols && c.Cols == a.Cols)
	outer(c, a.whole(), 1, a.Stride, a, true, true)
}

// Mirror copies the upper triangle of c to the lower.
func Mirror[F Float](c Mat[F]) {
	for i := range c.Rows {
		for j := range i {
			c.Data[i*c.Stride+j] = c.Data[j*c.Stride+i]
		}
	}
}

// outer sums outer products. Cell (i, p) of the left factor is a[i·aRow + p·aStep].
func outer[F Float](c Mat[F], a []F, aRow, aStep int, b Mat[F], add, upper bool) {
	if !add && (b.Rows == 0 || !simd.On()) {
		c.Clear()
	}
	if c.Rows == 0 || c.Cols == 0 || b.Rows == 0 {
		return
	}
	if !simd.On() {
		outerPortable(c, a, aRow, aStep, b, upper)
		return
	}
	cData, bData, size, lanes := c.whole(), b.whole(), sizeOf[F](), simd.Lanes[F]()
	tile := 4 * lanes
	run := evenRun(b.Rows, panelBytes/(tile*size), 1)
	width := max(1, panelBytes/(run*size)/tile) * tile
	// Rows go in bands, so that a band of a stays in the second cache while the panels of b change.
	const band = 40 * outerRows
	for p := 0; p < b.Rows; p += run {
		depth, adding := min(run, b.Rows-p), 0
		if add || p > 0 {
			adding = 1
		}
		for top := 0; top < c.Rows; top += band {
			for left := 0; left < c.Cols; left += width {
				right := min(c.Cols, left+width)
				for i := top; i < min(c.Rows, top+band) && (!upper || i < right); i += outerRows {
					j := left
					if upper {
						j = max(left, i&^(lanes-1))
					}
					simd.Outer(&cData[i*c.Stride+j], c.Stride*size, &a[i*aRow+p*aStep], aRow*size, aStep*size,
						&bData[p*b.Stride+j], b.Stride*size, min(outerRows, c.Rows-i), right-j, depth, adding)
				}
			}
		}
	}
}

func inner[F Float](c, a, b Mat[F], upper bool) {
	if c.Rows == 0 || c.Cols == 0 || a.Cols == 0 {
		return
	}
	if !simd.On() {
		innerPortable(c, a, b, upper)
		return
	}
	cData, aData, bData, size, rows := c.whole(), a.whole(), b.whole(), sizeOf[F](), simd.InnerRows()
	run := evenRun(a.Cols, runBytes/size, simd.Lanes[F]())
	// The rows of b go in bands that stay in the second cache.
	band := (256 << 10) / (run * size) &^ 3
	for p := 0; p < a.Cols; p += run {
		for left := 0; left < c.Cols; left += band {
			right := min(c.Cols, left+band)
			for i := 0; i < c.Rows && (!upper || i < right); i += rows {
				j := left
				if upper {
					j = max(left, i)
				}
				simd.Inner(&cData[i*c.Stride+j], c.Stride*size, &aData[i*a.Stride+p], a.Stride*size,
					&bData[j*b.Stride+p], b.Stride*size, min(rows, c.Rows-i), right-j, min(run, a.Cols-p))
			}
		}
	}
}

// evenRun cuts n into equal runs of about most or less, so that no short one is left over.
func evenRun(n, most, multiple int) int {
	runs := (n + most - 1) / most
	return ((n+runs-1)/runs + multiple - 1) / multiple * multiple
}
