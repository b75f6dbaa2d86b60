package decimal

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
)

// agrees checks that Parse gives the bits that strconv does for the text that it took.
func agrees(t *testing.T, text string) (end int) {
	t.Helper()
	n, end := Parse([]byte(text), 0, '.')
	// The second reading finds the rounding already known, and so takes the short way if it can.
	row, values, rounding := []byte("-1.5,1234567890,"+text+",\n"), make([]float64, 3), make([]Rounding, 3)
	var wantRounding Rounding
	wantRounding.Add(n)
	for range 2 {
		count := ParseCells(values, rounding, row, 0, CellEnds(nil, row, ','), ',', '.')
		whole := end > 0 && row[16+end] == ',' && !math.IsInf(n.Value, 0)
		if whole && (count != 3 || math.Float64bits(values[2]) != math.Float64bits(n.Value) || rounding[2] != wantRounding) ||
			!whole && count == 3 && row[16] != ' ' && row[16+end] > ' ' {
			t.Fatalf("%q: ParseCells read %v with %+v, and Parse %+v", text, values[:count], rounding[2], n)
		}
	}
	want, _ := strconv.ParseFloat(text[:end], 64)
	if math.Float64bits(n.Value) != math.Float64bits(want) {
		t.Fatalf("%q: got %v, want %v", text, n.Value, want)
	}
	return end
}

func TestParseIsExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 200_000 {
		v := rng.NormFloat64() * math.Pow10(rng.IntN(60)-30)
		if i%10 == 0 {
			v = math.Float64frombits(rng.Uint64() &^ (1 << 52))
		}
		text := strconv.FormatFloat(v, "efg"[i%3], rng.IntN(24)-1, 64)
		if end := agrees(t, text+",12345678"[:i%9]); end != len(text) {
			t.Fatalf("%q: stopped at %d", text, end)
		}
	}
}

func TestParseRoundsTiesAndTheirNeighbours(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		v := math.Ldexp(1+rng.Float64(), 48+rng.IntN(16))
		tie := new(big.Float).SetPrec(80).Add(big.NewFloat(v), big.NewFloat((math.Nextafter(v, 2*v)-v)/2))
		for _, digits := range []int{16, 17, 18, 25} {
			agrees(t, tie.Text('e', digits))
		}
	}
}

func TestParseKeepsDigitsAndStopsInTheRightPlace(t *testing.T) {
	for text, want := range map[string]struct {
		Number
		end int
	}{
		"-12.50;": {Number{-12.5, 4, -2}, 6}, "0.0040": {Number{0.004, 2, -4}, 6}, "+.5e3x": {Number{500, 1, 2}, 5},
		"7.": {Number{7, 1, 0}, 2}, "3e": {Number{3, 1, 0}, 1}, "3e+,": {Number{3, 1, 0}, 1}, "1e999": {Number{math.Inf(1), 1, 999}, 5},
		"0.00000000000000000000012": {Number{1.2e-22, 2, -23}, 25}, "0x10": {Number{}, 1}, "1.2.3": {Number{1.2, 2, -1}, 3}, "1/2": {Number{1, 1, 0}, 1}, "-": {}, ".": {}, "e5": {}, "": {},
	} {
		agrees(t, text)
		if n, end := Parse([]byte(text), 0, '.'); n != want.Number || end != want.end {
			t.Errorf("%q: got %+v up to %d, want %+v", text, n, end, want)
		}
	}
	if n, _ := Parse([]byte("1,2345678901234567890123"), 0, ','); n.Value != 1.2345678901234567890123 {
		t.Errorf("with a decimal comma: %v", n.Value)
	}
}

func TestRoundingFromDigits(t *testing.T) {
	const single, double = dataset.SingleStep, dataset.DoubleStep
	for column, want := range map[string][2]float64{
		"0.1446 -21.7770 0.0040 0":              {1e-4, single},
		"1.5 -21.777 3":                         {1e-3, single},
		"9990.12 10010.1 0.123456":              {0, 1e-5},
		"1.23456e-13 -9.87e-13":                 {1e-18, single},
		"120 7 -3000":                           {1, single},
		"0 1 1 0":                               {0, single},
		"0.12345678901234568 3.141592653589793": {0, double},
		"10000.123047 10001.099609":             {1e-6, single},
		"10000.123456 10001.099609":             {1e-6, double},
	} {
		var r Rounding
		for _, text := range strings.Fields(column) {
			var part Rounding
			n, _ := Parse([]byte(text), 0, '.')
			part.Add(n)
			part.Probe(n)
			r.Merge(part)
		}
		if step, relative := r.Steps(); [2]float64{step, relative} != want {
			t.Errorf("%s: steps %g and %g, want %g", column, step, relative, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1.5", "-0", "9007199254740993", "1.7976931348623159e308", "4.9e-324", "123456789012345678901e-30"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { agrees(t, text) })
}
