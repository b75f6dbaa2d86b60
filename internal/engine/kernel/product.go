package kernel

// Mul stores a·b in c. It is fastest when the rows of b and c are long.
func Mul[F Float](c, a, b Mat[F]) { c.Clear(); MulAdd(c, a, b) }

// MulAdd adds a·b to c.
func MulAdd[F Float](c, a, b Mat[F]) {
	mustMatch(c.Rows == a.Rows && c.Cols == b.Cols && a.Cols == b.Rows)
	for i := range c.Rows {
		for p, v := range a.Row(i) {
			Axpy(c.Row(i), v, b.Row(p))
		}
	}
}

// TMulAdd adds aᵀ·b to c.
func TMulAdd[F Float](c, a, b Mat[F]) {
	mustMatch(c.Rows == a.Cols && c.Cols == b.Cols && a.Rows == b.Rows)
	for p := range a.Rows {
		for i, v := range a.Row(p) {
			Axpy(c.Row(i), v, b.Row(p))
		}
	}
}

// MulTAdd adds a·bᵀ to c: every row of a dotted with every row of b. It is
// fastest when those rows are long, and wastes nothing when they are few.
func MulTAdd[F Float](c, a, b Mat[F]) {
	mustMatch(c.Rows == a.Rows && c.Cols == b.Rows && a.Cols == b.Cols)
	for i := range c.Rows {
		for j := range c.Cols {
			c.Row(i)[j] += Dot(a.Row(i), b.Row(j))
		}
	}
}

// GramAdd adds a·aᵀ to the upper triangle of c, in half the time of MulTAdd.
// Cells below the diagonal are left undefined; Mirror fills them.
func GramAdd[F Float](c, a Mat[F]) { MulTAdd(c, a, a) }

// TGramAdd is GramAdd for aᵀ·a.
func TGramAdd[F Float](c, a Mat[F]) { TMulAdd(c, a, a) }

// Mirror copies the upper triangle of c to the lower.
func Mirror[F Float](c Mat[F]) {
	for i := range c.Rows {
		for j := range i {
			c.Data[i*c.Stride+j] = c.Data[j*c.Stride+i]
		}
	}
}
