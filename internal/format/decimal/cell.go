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

// ParseCell is Parse for a number that must fill b[start:end], and that b goes on after.
func ParseCell(b []byte, start, end int, mark byte) (n Number, ok bool) {
	negative := is(b[start] == '-')
	if length := end - start - negative; uint(length-1) < 8 && end >= 8 {
		word := lastBytes(b, end, length)
		point := notDigits(word) >> 7
		if point&(point-1) == 0 && word&(0xff*point) == uint64(mark^'0')*point && length > is(point != 0) {
			// Move the digits before the mark up over it.
			before := point - uint64(is(point != 0))
			word = word&before<<8 | word&^(before|0xff*point)
			decimals := bits.LeadingZeros64(point) >> 3 & 7
			value := float64(int64(joinDigits(word))) / exactPowers[decimals]
			return Number{
				Value:  math.Float64frombits(math.Float64bits(value) | uint64(negative)<<63),
				Digits: int32(8 - bits.TrailingZeros64(word)>>3), Place: int32(-decimals),
			}, true
		}
	}
	n, stop := Parse(b, start, mark)
	return n, stop == end && end > start
}
