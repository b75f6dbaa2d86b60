package kernel

// outerPortable is outer in plain Go. Taking four terms for two rows at once
// keeps the arithmetic ahead of the loads and stores.
func outerPortable[F Float](c Mat[F], a []F, aRow, aStep int, b Mat[F], upper bool) {
	for i := 0; i < c.Rows; i += 2 {
		first := 0
		if upper {
			first = i
		}
		p := 0
		for ; i+1 < c.Rows && p+4 <= b.Rows; p += 4 {
			u, v := a[i*aRow+p*aStep:], a[(i+1)*aRow+p*aStep:]
			u0, u1, u2, u3 := u[0], u[aStep], u[2*aStep], u[3*aStep]
			v0, v1, v2, v3 := v[0], v[aStep], v[2*aStep], v[3*aStep]
			top := c.Row(i)[first:]
			bottom, n := c.Row(i + 1)[first:][:len(top)], len(top)
			b0, b1, b2, b3 := b.Row(p)[first:][:n], b.Row(p + 1)[first:][:n], b.Row(p + 2)[first:][:n], b.Row(p + 3)[first:][:n]
			for j := range top {
				top[j] += (u0*b0[j] + u1*b1[j]) + (u2*b2[j] + u3*b3[j])
				bottom[j] += (v0*b0[j] + v1*b1[j]) + (v2*b2[j] + v3*b3[j])
			}
		}
		for ; p < b.Rows; p++ {
			for row := i; row < min(i+2, c.Rows); row++ {
				Axpy(c.Row(row)[first:], a[row*aRow+p*aStep], b.Row(p)[first:])
			}
		}
	}
}

// innerPortable is inner in plain Go, in tiles of 2×3 sums that stay in registers.
func innerPortable[F Float](c, a, b Mat[F], upper bool) {
	for i := 0; i < c.Rows; i += 2 {
		j := 0
		if upper {
			j = i
		}
		for ; i+1 < c.Rows && j+3 <= c.Cols; j += 3 {
			var s00, s01, s02, s10, s11, s12 F
			a0 := a.Row(i)
			n := len(a0)
			a1, b0, b1, b2 := a.Row(i + 1)[:n], b.Row(j)[:n], b.Row(j + 1)[:n], b.Row(j + 2)[:n]
			for p, u := range a0 {
				v := a1[p]
				s00, s01, s02 = s00+u*b0[p], s01+u*b1[p], s02+u*b2[p]
				s10, s11, s12 = s10+v*b0[p], s11+v*b1[p], s12+v*b2[p]
			}
			top, bottom := c.Row(i)[j:], c.Row(i + 1)[j:]
			top[0], top[1], top[2] = top[0]+s00, top[1]+s01, top[2]+s02
			bottom[0], bottom[1], bottom[2] = bottom[0]+s10, bottom[1]+s11, bottom[2]+s12
		}
		for ; j < c.Cols; j++ {
			for row := i; row < min(i+2, c.Rows); row++ {
				c.Row(row)[j] += Dot(a.Row(row), b.Row(j))
			}
		}
	}
}
