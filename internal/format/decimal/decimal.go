// Package decimal reads decimal numbers from the middle of a text, and keeps what
// strconv forgets: how many digits each was written with, which tells its rounding.
package decimal

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"sync"
)

// Number is a value as it was written.
type Number struct {
	// Value is the nearest float64, which is infinite for a number that is too large.
	Value float64
	// Digits counts the significant digits, trailing zeros included. It is 0 for zero.
	Digits int32
	// Place is the power of ten of the last digit.
	Place int32
}

// maxDigits is how many digits always fit a uint64.
const maxDigits = 19

// Parse reads the number that starts at b[start], whose decimal mark is mark. It
// returns the position after the number, which is start if there is none.
func Parse(b []byte, start int, mark byte) (n Number, end int) {
	if start >= len(b) {
		return n, start
	}
	// Signs are as good as random, so they are taken without a branch.
	i, negative := start, is(b[start] == '-')
	i += negative + is(b[start] == '+')
	first := i
	var mantissa uint64
	for ; i < len(b) && b[i]-'0' < 10; i++ {
		mantissa = mantissa*10 + uint64(b[i]-'0')
	}
	written, place := i-first, 0
	if i < len(b) && b[i] == mark {
		point := i + 1
		mantissa, i = appendDigits(mantissa, b, point)
		written, place = written+i-point, point-i
	}
	if written == 0 {
		return n, start
	}
	digits, fits := countDigits(mantissa), true
	if written > maxDigits {
		digits = len(bytes.ReplaceAll(bytes.TrimLeft(b[first:i], "0.,"), []byte{mark}, nil))
		fits = digits <= maxDigits
	}
	if i+1 < len(b) && b[i]|0x20 == 'e' {
		var exponent int
		exponent, i = parseExponent(b, i)
		place += exponent
	}
	value, ok := nearest(mantissa, place)
	if !ok || !fits {
		// The syntax was checked above, and on overflow ParseFloat gives the infinity that is wanted.
		value, _ = strconv.ParseFloat(string(bytes.ReplaceAll(b[first:i], []byte{mark}, []byte{'.'})), 64)
	}
	value = math.Float64frombits(math.Float64bits(value) | uint64(negative)<<63)
	return Number{Value: value, Digits: int32(digits), Place: int32(place)}, i
}

func is(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// appendDigits extends a mantissa by the digits at b[i], up to eight at a time.
func appendDigits(mantissa uint64, b []byte, i int) (uint64, int) {
	for i+8 <= len(b) {
		word := binary.LittleEndian.Uint64(b[i:]) ^ '0'*ones
		n := bits.TrailingZeros64(notDigits(word)) / 8
		mantissa, i = mantissa*integerPowers[n]+joinDigits(word<<(64-8*n)), i+n
		if n < 8 {
			return mantissa, i
		}
	}
	for ; i < len(b) && b[i]-'0' < 10; i++ {
		mantissa = mantissa*10 + uint64(b[i]-'0')
	}
	return mantissa, i
}

// parseExponent reads what follows the e at b[at]. With no digits there, the e is not part of the number.
func parseExponent(b []byte, at int) (exponent, end int) {
	negative := is(b[at+1] == '-')
	first := at + 1 + negative + is(b[at+1] == '+')
	for end = first; end < len(b) && b[end]-'0' < 10; end++ {
		exponent = min(exponent*10+int(b[end]-'0'), 1e8)
	}
	if end == first {
		return 0, at
	}
	return exponent * (1 - 2*negative), end
}

var integerPowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

func countDigits(n uint64) int {
	guess := bits.Len64(n) * 1233 >> 12 // 1233/4096 is just under log₁₀ 2.
	return guess + is(n >= integerPowers[guess])
}

// nearest returns the float64 nearest to mantissa × 10^place, or false where that takes more arithmetic.
func nearest(mantissa uint64, place int) (float64, bool) {
	// Both operands are exact, so the one rounding is the right one (Clinger, 1990).
	if mantissa < 1<<53 && place <= 0 && place >= -maxDigits {
		return float64(int64(mantissa)) / exactPowers[-place], true
	}
	if mantissa == 0 || place < -maxPlace || place > maxPlace {
		return 0, mantissa == 0
	}
	// Multiply by the power's leading 128 bits (Eisel and Lemire, 2021). The product's
	// leading 128 bits are at most 2 too small, which matters only next to a tie.
	power, shift := &widePowers()[place+maxPlace], bits.LeadingZeros64(mantissa)
	high, low := bits.Mul64(mantissa<<shift, power.high)
	middle, _ := bits.Mul64(mantissa<<shift, power.low)
	low, carry := bits.Add64(low, middle, 0)
	high += carry
	spare := 10 + int(high>>63) // The bits of high below the 53 that are kept.
	half := uint64(1) << (spare - 1)
	if rest := high & (2*half - 1); rest == half && low == 0 || rest == half-1 && low >= math.MaxUint64-1 {
		return 0, false
	}
	kept := (high>>(spare-1) + 1) >> 1
	exponent := power.exponent - shift + spare + 52
	// The leading bit of kept adds 1 to the exponent, or 2 if rounding carried.
	return math.Float64frombits(uint64(exponent+1022)<<52 + kept), true
}

var exactPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// maxPlace keeps nearest far from overflow and from subnormal numbers.
const maxPlace = 64

// widePower is a power of ten, rounded down to the fraction 0.(high low) × 2^exponent.
type widePower struct {
	high, low uint64
	exponent  int
}

var widePowers = sync.OnceValue(func() *[2*maxPlace + 1]widePower {
	var table [2*maxPlace + 1]widePower
	const scale = 512 // Enough bits for 10^-maxPlace to keep 128 of its own.
	for i := range table {
		place := int64(i - maxPlace)
		n, ten := new(big.Int).Lsh(big.NewInt(1), scale), new(big.Int).Exp(big.NewInt(10), big.NewInt(max(place, -place)), nil)
		if place < 0 {
			n.Quo(n, ten)
		} else {
			n.Mul(n, ten)
		}
		length := n.BitLen()
		leading := n.Rsh(n, uint(length-128)).Bytes()
		table[i] = widePower{binary.BigEndian.Uint64(leading), binary.BigEndian.Uint64(leading[8:]), length - scale}
	}
	return &table
})
