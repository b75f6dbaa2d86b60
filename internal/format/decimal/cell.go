package decimal

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Parse finds a number's end only by reading it, so the processor cannot start on the
// next one early. With the ends found first, by CellEnds, it works on several at once.

// A word holds eight bytes of text, the first in its lowest bits.
const (
	ones = 0x0101010101010101
	tops = 0x80 * ones
)

// notDigits sets the top bit of each byte that is 10 or more. Digits are below that once they are XORed with '0'.
func notDigits(word uint64) uint64 { return (word | (word&^tops + 0x76*ones)) & tops }

// joinDigits turns eight digits into a number by joining neighbours: pairs, fours, and all eight.
func joinDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// CellEnds returns the position of every separator and control character in text, in the storage of ends.
func CellEnds(ends []int32, text []byte, separator byte) []int32 {
	ends, separators, at := ends[:0], uint64(separator)*ones, 0
	for ; at+64 <= len(text); at += 64 {
		block, found := (*[64]byte)(text[at:]), uint64(0)
		for k := 0; k < 64; k += 8 {
			word := binary.LittleEndian.Uint64(block[k:])
			low := word &^ tops
			// The sums set a byte's top bit if it differs from the separator, and if it is at least a space.
			others := ((low^separators)+0x7f*ones)&(low+0x60*ones) | word
			found = found>>8 | ^others&tops*0x0002040810204081&(0xff<<56) // The product gathers the top bits.
		}
		ends = slices.Grow(ends, 64)
		n, room := len(ends), (*[64]int32)(ends[len(ends):len(ends)+64])
		ends = ends[:n+bits.OnesCount64(found)]
		for k := 0; found != 0; k += 4 { // Writing a few too many is cheaper than a branch for each.
			four := (*[4]int32)(room[k&60:])
			four[0], found = int32(at+bits.TrailingZeros64(found)), found&(found-1)
			four[1], found = int32(at+bits.TrailingZeros64(found)), found&(found-1)
			four[2], found = int32(at+bits.TrailingZeros64(found)), found&(found-1)
			four[3], found = int32(at+bits.TrailingZeros64(found)), found&(found-1)
		}
	}
	for ; at < len(text); at++ {
		if text[at] == separator || text[at] < ' ' {
			ends = append(ends, int32(at))
		}
	}
	return ends
}

// lastBytes returns the word that ends at b[end], XORed with '0', with all but its last length bytes cleared.
func lastBytes(b []byte, end, length int) uint64 {
	return (binary.LittleEndian.Uint64(b[end-8:]) ^ '0'*ones) & (math.MaxUint64 << ((64 - 8*length) & 63))
}

// ParseIndex reads a cell of up to eight digits that is not at the very start of b. For any other it gives -1.
func ParseIndex(b []byte, start, end int) int {
	if uint(end-start-1) < 8 && end >= 8 {
		if word := lastBytes(b, end, end-start); notDigits(word) == 0 {
			return int(joinDigits(word))
		}
	}
	return -1
}

// ParseCells reads numbers into dst, and adds each to the same place of rounding. The first
// starts at b[start], and each of the others after the separator that ends the one before.
// It stops before a cell that is not one plain, finite number, and after one that ends with
// anything but the separator. It returns how many it read.
func ParseCells(dst []float64, rounding []Rounding, b []byte, start int, ends []int32, separator, mark byte) int {
	dst = dst[:min(len(dst), len(ends))]
	for k := 0; ; k++ {
		if k += parseShort(dst[k:], rounding[k:], b, start, ends[k:], separator, mark); k > 0 {
			if start = int(ends[k-1]) + 1; k == len(dst) || b[start-1] != separator {
				return k
			}
		}
		// Long numbers come in runs too.
		for ; ; k++ {
			end := int(ends[k])
			for start < end && b[start] == ' ' {
				start++
			}
			n, stop := Parse(b, start, mark)
			if stop != end || stop == start || math.IsInf(n.Value, 0) {
				return k
			}
			dst[k] = n.Value
			rounding[k].Add(n)
			if k+1 == len(dst) || b[end] != separator {
				return k + 1
			}
			if start = end + 1; int(ends[k+1])-start <= 8 {
				break
			}
		}
	}
}

// parseShort is ParseCells for numbers of up to eight characters after the sign, and
// no exponent. It makes no calls, so that its variables stay in registers.
func parseShort(dst []float64, rounding []Rounding, b []byte, start int, ends []int32, separator, mark byte) int {
	ends, rounding = ends[:len(dst)], rounding[:len(dst)]
	for k := range dst {
		end := int(ends[k])
		if b[start] == ' ' {
			start++
		}
		negative := is(b[start] == '-')
		length := end - start - negative
		if uint(length-1) >= 8 || end < 8 {
			return k
		}
		word := lastBytes(b, end, length)
		point := notDigits(word) >> 7
		points := is(point != 0)
		if point&(point-1) != 0 || word&(0xff*point) != uint64(mark^'0')*point || length == points {
			return k
		}
		// Move the digits before the mark up over it.
		before := point - uint64(points)
		word = word&before<<8 | word&^(before|0xff*point)
		place, digits := -int32(bits.LeadingZeros64(point)>>3&7), int32(8-bits.TrailingZeros64(word)>>3)
		if rounding[k].widenedBy(digits, place) && digits > 0 {
			return k // This is rare, and left to the caller.
		}
		dst[k] = float64(int64(joinDigits(word))) / signedPowers[(8*negative-int(place))&15]
		if start = end + 1; b[end] != separator {
			return k + 1
		}
	}
	return len(dst)
}

var signedPowers = [16]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, -1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7}
