package array

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

func TestEveryLayoutReadsTheSameCells(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{1, 1}, {5, 3}, {5000, 19}, {7, 6000}, {1500, 70}} {
		for variant := range 4 {
			l := Layout{Start: 3, Type: Int16, Rows: shape[0], Cols: shape[1], ColumnMajor: variant&1 != 0, BigEndian: variant&2 != 0}
			codes := make([]int16, l.Rows*l.Cols)
			for i := range codes {
				codes[i] = int16(rng.Uint32())
			}
			want := func(row, col int) float64 {
				at := row*l.Cols + col
				if l.ColumnMajor {
					at = col*l.Rows + row
				}
				return float64(codes[at])
			}
			file, _ := binary.Append([]byte("abc"), []binary.ByteOrder{binary.LittleEndian, binary.BigEndian}[variant/2], codes)
			m, err := New(bytes.NewReader(file), l)
			if err != nil {
				t.Fatal(err)
			}
			checkRuns(t, rng, m, want)
			checkRuns(t, rng, m.Transpose(), func(row, col int) float64 { return want(col, row) })
		}
	}
}

func checkRuns(t *testing.T, rng *rand.Rand, m engine.Matrix, want func(row, col int) float64) {
	t.Helper()
	rows, cols := m.Dims()
	for try := range 4 {
		start, n := 0, rows
		if try > 0 {
			start = rng.IntN(rows)
			n = 1 + rng.IntN(rows-start)
		}
		got := make([]float64, n*cols)
		if err := m.ReadRows(got, start); err != nil {
			t.Fatal(err)
		}
		for i, v := range got {
			if w := want(start+i/cols, i%cols); v != w {
				t.Fatalf("%d × %d: cell (%d, %d) is %v, want %v", rows, cols, start+i/cols, i%cols, v, w)
			}
		}
	}
}

func TestDecodeTheTypesThatGoLacks(t *testing.T) {
	got := make([]float64, 5)
	Decode(got, []byte{0x3c, 0, 0xc5, 0, 0x7b, 0xff, 0, 1, 0xfc, 0}, Float16, true)
	if want := [5]float64{1, -5, 65504, 0x1p-24, math.Inf(-1)}; [5]float64(got) != want {
		t.Errorf("float16: got %v, want %v", got, want)
	}
	Decode(got[:3], []byte{0, 0, 0x80, 0xff, 0xff, 0xff, 1, 2, 3}, Int24, false)
	if want := [3]float64{-1 << 23, -1, 0x030201}; [3]float64(got) != want {
		t.Errorf("int24: got %v, want %v", got[:3], want)
	}
}

func TestIsSingleOnlyWhereFloat32IsExact(t *testing.T) {
	for _, c := range []struct {
		Type
		gain, offset float64
		want         bool
	}{
		{Float32, 1, 0, true}, {Int24, 0x1p-23, 0, true}, {Uint8, 0x1p-7, -1, true},
		{Int32, 1, 0, false}, {Int32, 0.5, 0, false}, {Int16, 0.1, 0, false}, {Int16, 1, 1e9, false}, {Int16, 1, 0.1, false},
	} {
		m := (&Matrix{layout: Layout{Type: c.Type}}).Scaled([]float64{c.gain}, c.offset)
		if got := m.(engine.SingleMatrix).IsSingle(); got != c.want {
			t.Errorf("%+v: IsSingle = %v", c, got)
		}
	}
}

func TestALayoutLargerThanItsFileIsRefused(t *testing.T) {
	for _, l := range []Layout{{Rows: 3, Cols: 3}, {Rows: 1 << 62, Cols: 4}, {Rows: 1, Cols: 1, Start: 99}, {Rows: -1, Cols: -1}} {
		l.Type = Float64
		if _, err := New(bytes.NewReader(make([]byte, 64)), l); fault.CodeOf(err) != fault.Invalid {
			t.Errorf("%+v: %v", l, err)
		}
	}
}
