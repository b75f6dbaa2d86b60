// Package linalg holds the small dense steps that methods share. Importing it
// also puts icad's products behind gonum's.
package linalg

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Eigen is the spectrum of a symmetric matrix, from which any number of leading
// eigenvectors can be had afterwards at their own cost.
type Eigen struct {
	// Values are in falling order.
	Values  []float64
	vectors mat.Dense
}

// EigenSym decomposes the symmetric matrix a, which it leaves as it is.
func EigenSym(_ context.Context, a *mat.Dense) (*Eigen, error) {
	n, _ := a.Dims()
	var eig mat.EigenSym
	if !eig.Factorize(mat.NewSymDense(n, mat.DenseCopyOf(a).RawMatrix().Data), true) {
		return nil, errors.New("the eigenvalue iteration did not converge")
	}
	e := &Eigen{Values: eig.Values(nil)}
	slices.Reverse(e.Values)
	eig.VectorsTo(&e.vectors)
	return e, nil
}

// Leading returns the first k eigenvectors as the rows of a k×n matrix.
func (e *Eigen) Leading(_ context.Context, k int) (*mat.Dense, error) {
	n := len(e.Values)
	rows := mat.NewDense(k, n, nil)
	for i := range k {
		mat.Col(rows.RawRowView(i), n-1-i, &e.vectors)
	}
	return rows, nil
}
