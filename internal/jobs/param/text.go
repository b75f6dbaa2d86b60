package param

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// longestRun bounds what "first-last" may expand to.
const longestRun = 1 << 16

// FromText turns parameters as a query or a command line spells them into the JSON
// that Parse checks. Lists are JSON, or else separated by commas: "Fp1,Fp2,7" for
// channels, "1,2,5-10" for whole numbers, "0:250,1000:1500" for ranges. Text that
// fits no type passes through as a string, for Parse to refuse.
func FromText(defs []Param, given map[string]string) Raw {
	raw := make(Raw, len(given))
	for name, text := range given {
		p, _ := Find(defs, name)
		raw[name] = p.textToJSON(strings.TrimSpace(text))
	}
	return raw
}

func (p Param) textToJSON(text string) json.RawMessage {
	if _, fits := p.decode([]byte(text)); fits && json.Valid([]byte(text)) {
		return []byte(text)
	}
	var value any = text
	switch {
	case slices.Contains(p.Choices, text), strings.HasPrefix(text, "["):
	case slices.Contains(p.Types, Channels):
		value = splitChannels(text)
	case slices.Contains(p.Types, Ranges):
		value = orText(text, splitRanges)
	case slices.Contains(p.Types, Integers):
		value = orText(text, SplitIntegers)
	case slices.Contains(p.Types, Boolean):
		value = orText(text, func(s string) (bool, bool) { b, err := strconv.ParseBool(s); return b, err == nil })
	case slices.Contains(p.Types, Number), slices.Contains(p.Types, Integer):
		value = orText(text, func(s string) (float64, bool) { x, err := strconv.ParseFloat(s, 64); return x, err == nil })
	}
	encoded, err := json.Marshal(value)
	if err != nil { // NaN or an infinity.
		return []byte(strconv.Quote(text))
	}
	return encoded
}

func orText[T any](text string, parse func(string) (T, bool)) any {
	if value, ok := parse(text); ok {
		return value
	}
	return text
}

// SplitIntegers reads a list such as "0,3,5-8", in which a run includes both its ends.
func SplitIntegers(text string) ([]int, bool) {
	var list []int
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRun := strings.Cut(item, "-")
		if !isRun {
			to = from
		}
		first, last, ok := twoIntegers(from, to)
		if !ok || last < first || last-first >= longestRun-len(list) {
			return nil, false
		}
		for i := range last - first + 1 {
			list = append(list, first+i)
		}
	}
	return list, true
}

func splitRanges(text string) ([][2]int, bool) {
	var ranges [][2]int
	for item := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(item, ":")
		start, end, ok := twoIntegers(from, to)
		if !ok {
			return nil, false
		}
		ranges = append(ranges, [2]int{start, end})
	}
	return ranges, true
}

func twoIntegers(a, b string) (first, second int, ok bool) {
	first, errFirst := strconv.Atoi(strings.TrimSpace(a))
	second, errSecond := strconv.Atoi(strings.TrimSpace(b))
	return first, second, errFirst == nil && errSecond == nil
}

func splitChannels(text string) []any {
	channels := []any{}
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if position, err := strconv.Atoi(item); err == nil {
			channels = append(channels, position)
		} else if item != "" {
			channels = append(channels, item)
		}
	}
	return channels
}
