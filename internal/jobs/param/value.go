package param

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// decode reads JSON as the first of p's types that it fits.
func (p Param) decode(text json.RawMessage) (any, bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // A seed may need all 63 bits.
	var tree any
	if decoder.Decode(&tree) != nil {
		return nil, false
	}
	// Where both are accepted, a whole number is an Integer.
	if n, ok := asInteger(tree); ok && slices.Contains(p.Types, Integer) {
		return n, true
	}
	for _, t := range p.Types {
		if value, ok := t.convert(tree); ok {
			return value, true
		}
	}
	return nil, false
}

func (t Type) convert(tree any) (value any, ok bool) {
	switch t {
	case Boolean:
		value, ok = tree.(bool)
	case Integer:
		return asInteger(tree)
	case Number:
		return asNumber(tree)
	case Choice:
		value, ok = tree.(string)
	case DatasetID, JobID:
		text, _ := tree.(string)
		id, err := uuid.Parse(text)
		return id.String(), err == nil
	case Integers:
		return listOf(tree, asInteger)
	case Channels:
		return listOf(tree, asChannel)
	case Ranges:
		return listOf(tree, asRange)
	case Matrix:
		return asMatrix(tree)
	}
	return value, ok
}

func asNumber(tree any) (float64, bool) {
	text, _ := tree.(json.Number)
	x, err := text.Float64()
	return x, err == nil
}

// asInteger takes 20.0 and 1e3 too, which is how R and MATLAB write whole numbers.
func asInteger(tree any) (int, bool) {
	text, _ := tree.(json.Number)
	if n, err := strconv.Atoi(string(text)); err == nil {
		return n, true
	}
	x, ok := asNumber(tree)
	return int(x), ok && x == math.Trunc(x) && math.Abs(x) < 1<<63
}

func asChannel(tree any) (any, bool) {
	if name, ok := tree.(string); ok {
		return name, true
	}
	position, ok := asInteger(tree)
	return position, ok && position >= 0
}

func asRange(tree any) ([2]int, bool) {
	ends, ok := listOf(tree, asInteger)
	if !ok || len(ends) != 2 {
		return [2]int{}, false
	}
	return [2]int(ends), 0 <= ends[0] && ends[0] < ends[1]
}

func asMatrix(tree any) ([][]float64, bool) {
	rows, ok := listOf(tree, func(row any) ([]float64, bool) { return listOf(row, asNumber) })
	ragged := slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != len(rows[0]) })
	return rows, ok && len(rows) > 0 && len(rows[0]) > 0 && !ragged
}

// listOf takes a lone member as a list of one, since R's jsonlite unboxes those.
func listOf[T any](tree any, member func(any) (T, bool)) ([]T, bool) {
	items, isList := tree.([]any)
	if !isList {
		items = []any{tree}
	}
	list := make([]T, len(items))
	for i, item := range items {
		var ok bool
		if list[i], ok = member(item); !ok {
			return nil, false
		}
	}
	return list, true
}

// admits reports whether a decoded value is within p's bounds and choices.
func (p Param) admits(value any) bool {
	switch v := value.(type) {
	case int:
		return p.inBounds(float64(v))
	case float64:
		return p.inBounds(v)
	case []int:
		return len(v) > 0 && !slices.ContainsFunc(v, func(n int) bool { return !p.inBounds(float64(n)) })
	case string:
		return !slices.Contains(p.Types, Choice) || slices.Contains(p.Choices, v)
	}
	return true
}

func (p Param) inBounds(x float64) bool {
	return (p.Min == nil || x >= *p.Min) && (p.Above == nil || x > *p.Above) && (p.Max == nil || x <= *p.Max)
}

// Accepts says in words which values p takes, for messages and the reference.
func (p Param) Accepts() string {
	var shapes []string
	for _, t := range p.Types {
		switch t {
		case Boolean:
			shapes = append(shapes, "true", "false")
		case Integer:
			if !slices.Contains(p.Types, Number) {
				shapes = append(shapes, "a whole number"+p.bounds())
			}
		case Number:
			shapes = append(shapes, "a number"+p.bounds())
		case Choice:
			for _, choice := range p.Choices {
				shapes = append(shapes, strconv.Quote(choice))
			}
		case DatasetID:
			shapes = append(shapes, "the id of a dataset")
		case JobID:
			shapes = append(shapes, "the id of a job")
		case Integers:
			shapes = append(shapes, "a list of one or more whole numbers"+p.bounds())
		case Channels:
			shapes = append(shapes, "a list of channel names or positions from 0")
		case Ranges:
			shapes = append(shapes, "a list of ranges [start, end) with 0 ≤ start < end")
		case Matrix:
			shapes = append(shapes, "a list of rows of numbers, all of one length")
		}
	}
	return alternatives(shapes)
}

func (p Param) bounds() string {
	var parts []string
	for _, bound := range []struct {
		word  string
		limit *float64
	}{{"of at least", p.Min}, {"above", p.Above}, {"up to", p.Max}} {
		if bound.limit != nil {
			parts = append(parts, fmt.Sprintf(" %s %.10g", bound.word, *bound.limit))
		}
	}
	return strings.Join(parts, " and")
}

// alternatives writes "a, b or c".
func alternatives(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
