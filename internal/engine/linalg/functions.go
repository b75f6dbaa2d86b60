package linalg

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Product returns a·b.
func Product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

// Identity returns the k×k identity.
func Identity(k int) *mat.Dense {
	eye := mat.NewDense(k, k, nil)
	AddIdentity(eye, 1)
	return eye
}

// AddIdentity adds c to the diagonal of the square matrix a.
func AddIdentity(a *mat.Dense, c float64) {
	for i := range a.RawMatrix().Rows {
		a.RawRowView(i)[i] += c
	}
}

// Cells returns the storage of a matrix that is no view into another.
func Cells(a *mat.Dense) []float64 {
	raw := a.RawMatrix()
	if raw.Stride != raw.Cols {
		panic("linalg: the matrix has gaps between its rows")
	}
	return raw.Data[:raw.Rows*raw.Cols]
}

// UnitRows scales each row of a to unit length, and returns the lengths that they had.
func UnitRows(a *mat.Dense) []float64 {
	lengths := make([]float64, a.RawMatrix().Rows)
	for i := range lengths {
		row := a.RawRowView(i)
		if lengths[i] = math.Sqrt(kernel.Dot(row, row)); lengths[i] > 0 {
			kernel.Scale(row, 1/lengths[i], row)
		}
	}
	return lengths
}

// RandomRotation draws a k×k orthogonal matrix, uniformly.
func RandomRotation(rng *rand.Rand, k int) *mat.Dense {
	q := mat.NewDense(k, k, nil)
	for i := range Cells(q) {
		Cells(q)[i] = rng.NormFloat64()
	}
	OrthonormaliseRows(q)
	return q
}

// OrthonormaliseRows applies Orthonormalise to each row of a in turn, against those above it.
func OrthonormaliseRows(a *mat.Dense) {
	rows := kernel.FromDense(a)
	for i := range rows.Rows {
		Orthonormalise(rows.Row(i), rows.RowRange(0, i))
	}
}

// Orthonormalise makes v a unit vector at right angles to the orthonormal rows of
// basis. Gram-Schmidt runs twice, which is enough for full precision.
func Orthonormalise(v []float64, basis kernel.Mat[float64]) {
	for range 2 {
		for i := range basis.Rows {
			kernel.Axpy(v, -kernel.Dot(v, basis.Row(i)), basis.Row(i))
		}
		kernel.Scale(v, 1/math.Sqrt(kernel.Dot(v, v)), v)
	}
}

// normBound is at least the spectral norm of a, and near it when a is near diagonal.
func normBound(a *mat.Dense) float64 { return math.Sqrt(mat.Norm(a, 1) * mat.Norm(a, math.Inf(1))) }

// Polar returns (aaᵀ)^(−1/2)·a, the orthogonal matrix nearest to the square matrix a.
// It uses products alone: the scaled Newton-Schulz iteration of Chen and Chow (2014).
func Polar(a *mat.Dense) *mat.Dense {
	k, _ := a.Dims()
	x, next, gram := mat.DenseCopyOf(a), mat.NewDense(k, k, nil), mat.NewDense(k, k, nil)
	kernel.Scale(Cells(x), 1/min(normBound(x), math.Sqrt(kernel.Dot(Cells(x), Cells(x)))), Cells(x))
	// least guesses at the smallest singular value. A wrong guess only costs steps.
	least := 1.0
	for i := range k {
		least = min(least, max(1e-6, 0.7*math.Sqrt(kernel.Dot(x.RawRowView(i), x.RawRowView(i)))))
	}
	for range 60 {
		gram.Mul(x.T(), x)
		AddIdentity(gram, -1)
		defect := math.Sqrt(kernel.Dot(Cells(gram), Cells(gram)))
		if math.IsNaN(defect) {
			break
		}
		if defect < 1e-4 {
			least = 1
		}
		boost := math.Sqrt(3 / (1 + least + least*least))
		least = boost * least * (3 - boost*boost*least*least) / 2
		kernel.Scale(Cells(gram), -boost*boost*boost/2, Cells(gram))
		AddIdentity(gram, boost*(3-boost*boost)/2)
		next.Mul(x, gram)
		if x, next = next, x; defect < 1e-7 { // That step squared the defect.
			return x
		}
	}
	// a is singular, or nearly.
	var svd mat.SVD
	var u, v mat.Dense
	if math.IsNaN(mat.Sum(a)) || !svd.Factorize(a, mat.SVDThin) {
		return mat.DenseCopyOf(a)
	}
	svd.UTo(&u)
	svd.VTo(&v)
	return Product(&u, v.T())
}

// Exp returns the exponential of a square matrix, by scaling, a Taylor series and squaring.
func Exp(a *mat.Dense) *mat.Dense {
	k, _ := a.Dims()
	norm := normBound(a)
	_, exponent := math.Frexp(norm)
	squarings := max(0, exponent+2)
	terms := 1
	for size, term := math.Ldexp(norm, -squarings), 1.0; term*size/float64(terms) > 1e-15 && terms < 20; terms++ {
		term *= size / float64(terms)
	}
	sum, next := Identity(k), mat.NewDense(k, k, nil)
	for n := terms - 1; n >= 1; n-- {
		next.Mul(a, sum)
		kernel.Scale(Cells(sum), math.Ldexp(1/float64(n), -squarings), Cells(next))
		AddIdentity(sum, 1)
	}
	for range squarings {
		next.Mul(sum, sum)
		sum, next = next, sum
	}
	return sum
}

// LogAbsDet returns ln |det a| as a sum of logarithms, which is −Inf for a singular matrix.
func LogAbsDet(a *mat.Dense) (sum float64) {
	lu := mat.DenseCopyOf(a).RawMatrix()
	lapack64.Getrf(lu, make([]int, lu.Rows))
	for i := range lu.Rows {
		sum += math.Log(math.Abs(lu.Data[i*lu.Stride+i]))
	}
	return sum
}

// SymmetricPower returns a^p for a symmetric positive definite matrix. Eigenvalues
// at the level of rounding are lifted to it.
func SymmetricPower(ctx context.Context, a *mat.Dense, p float64) (*mat.Dense, error) {
	eigen, err := EigenSym(ctx, a)
	if err != nil {
		return nil, err
	}
	rows, err := eigen.Leading(ctx, len(eigen.Values))
	if err != nil {
		return nil, err
	}
	for i, value := range eigen.Values {
		kernel.Scale(rows.RawRowView(i), math.Pow(max(value, 0x1p-52*eigen.Values[0]), p/2), rows.RawRowView(i))
	}
	return Product(rows.T(), rows), nil
}
