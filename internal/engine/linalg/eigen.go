package linalg

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// Eigen is the spectrum of a symmetric matrix, from which any number of leading
// eigenvectors can be had afterwards at their own cost.
//
// The method is LAPACK's: Householder reflections to a tridiagonal matrix, then
// implicit QL (Golub and Van Loan, section 8.3). gonum has it too, but turns
// columns one cell at a time, and always finds every vector.
type Eigen struct {
	// Values are in falling order.
	Values []float64
	// place says where on the diagonal QL leaves each of Values.
	place                 []int
	diagonal, offDiagonal []float64
	sweeps                []sweep
	// Row j of reflectors holds, after its diagonal, the v of the reflection I − vvᵀ.
	reflectors matrix
}

var errNotFinite = errors.New("linalg: the matrix holds a NaN or an infinity")

// EigenSym decomposes the symmetric matrix a. It reads the upper triangle, and leaves a as it is.
func EigenSym(ctx context.Context, a *mat.Dense) (*Eigen, error) {
	n, _ := a.Dims()
	e := &Eigen{diagonal: make([]float64, n), offDiagonal: make([]float64, n), reflectors: kernel.NewPadded[float64](n, n)}
	largest := 0.0
	for i := range n {
		for _, v := range a.RawRowView(i)[i:] {
			largest = max(largest, math.Abs(v))
		}
	}
	if math.IsNaN(largest) || math.IsInf(largest, 0) {
		return nil, errNotFinite
	}
	// A power of two brings the entries near 1 without rounding, so that no square overflows.
	_, exponent := math.Frexp(max(largest, 0x1p-1000))
	for i := range n {
		kernel.Scale(e.reflectors.Row(i)[i:], math.Ldexp(1, -exponent), a.RawRowView(i)[i:])
	}
	if err := e.tridiagonalise(ctx); err != nil {
		return nil, err
	}
	values, err := e.implicitQL(ctx)
	if err != nil {
		return nil, err
	}
	for i := range n {
		e.place = append(e.place, i)
	}
	slices.SortStableFunc(e.place, func(i, j int) int { return cmp.Compare(values[j], values[i]) })
	for _, i := range e.place {
		e.Values = append(e.Values, math.Ldexp(values[i], exponent))
	}
	return e, nil
}

// negligible is far below the rounding of entries near 1, and its square is still a normal number.
const negligible = 0x1p-200

// sweep is one QL step: the rotations of planes (i, i+1), for i falling from top.
type sweep struct {
	top   int
	turns [][2]float64
}

// implicitQL returns the tridiagonal matrix's eigenvalues, and keeps its steps in sweeps.
func (e *Eigen) implicitQL(ctx context.Context) ([]float64, error) {
	d, off, n := e.diagonal, e.offDiagonal, len(e.diagonal)
	for low, steps := 0, 0; low < n; {
		high := low
		for high < n-1 && math.Abs(off[high]) > 0x1p-53*(math.Abs(d[high])+math.Abs(d[high+1]))+0x1p-62 {
			high++
		}
		if high == low {
			low++
			continue
		}
		if steps++; steps > 30*n {
			return nil, errors.New("linalg: the eigenvalue iteration did not converge")
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// Wilkinson's shift, and then the bulge is chased from the bottom of the block to its top.
		half := (d[low+1] - d[low]) / (2 * off[low])
		g := d[high] - d[low] + off[low]/(half+math.Copysign(math.Sqrt(half*half+1), half))
		cos, sin, moved := 1.0, 1.0, 0.0
		turns := make([][2]float64, 0, high-low)
		for i := high - 1; i >= low; i-- {
			bulge, b := sin*off[i], cos*off[i]
			r := math.Sqrt(bulge*bulge + g*g)
			if cos, sin = 1, 0; r > negligible {
				cos, sin = g/r, bulge/r
			}
			off[i+1] = r
			g = d[i+1] - moved
			r = (d[i]-g)*sin + 2*cos*b
			moved = sin * r
			d[i+1], g = g+moved, cos*r-b
			turns = append(turns, [2]float64{cos, sin})
		}
		d[low], off[low], off[high] = d[low]-moved, g, 0
		e.sweeps = append(e.sweeps, sweep{high - 1, turns})
	}
	return d, nil
}

// Leading returns the first k eigenvectors.
func (e *Eigen) Leading(ctx context.Context, k int) (*mat.Dense, error) { return e.Vectors(ctx, 0, k) }

// Vectors returns the k eigenvectors [start, end) as the rows of a k×n matrix. It undoes
// the rotations and reflections on just those k unit vectors, so it costs n²k.
func (e *Eigen) Vectors(ctx context.Context, start, end int) (*mat.Dense, error) {
	const strip = 64
	n, k := len(e.Values), end-start
	rows := mat.NewDense(k, n, nil)
	return rows, parallel.For(ctx, parallel.Pieces(k, strip), func(piece int) error {
		first, last := parallel.Piece(piece, k, strip)
		x, along := kernel.NewPadded[float64](n, last-first), kernel.New[float64](1, last-first)
		for j, i := range e.place[start+first : start+last] {
			x.Row(i)[j] = 1
		}
		for _, s := range slices.Backward(e.sweeps) {
			for j, turn := range slices.Backward(s.turns) {
				kernel.Rotate(x.Row(s.top-j), x.Row(s.top-j+1), turn[0], turn[1])
			}
		}
		for j := n - 2; j >= 0; j-- {
			v, below := e.reflectors.RowRange(j, j+1).ColRange(j+1, n), x.RowRange(j+1, n)
			kernel.Mul(along, v, below)
			kernel.Scale(along.Data, -1, along.Data)
			kernel.TMulAdd(below, v, along)
		}
		kernel.Transpose(kernel.FromDense(rows).RowRange(first, last), x)
		return nil
	})
}
