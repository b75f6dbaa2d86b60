package view

import (
	"cmp"
	"slices"
)

// Span is the rows [Start, End).
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Len returns the number of rows.
func (s Span) Len() int { return s.End - s.Start }

// Spans are in rising order and do not overlap. Two that touch stay apart, which marks a boundary.
type Spans []Span

// SpansOf gathers rising positions into as few spans as hold them.
func SpansOf(positions []int) Spans {
	var spans Spans
	for _, p := range positions {
		spans = spans.Append(Span{p, p + 1})
	}
	return spans
}

// Append adds a later span, joining it to the last if they touch.
func (s Spans) Append(next Span) Spans {
	if n := len(s); n > 0 && s[n-1].End >= next.Start {
		s[n-1].End = max(s[n-1].End, next.End)
		return s
	}
	return append(s, next)
}

// Len returns the number of rows.
func (s Spans) Len() (n int) {
	for _, span := range s {
		n += span.Len()
	}
	return n
}

// Positions lists every row.
func (s Spans) Positions() []int {
	positions := make([]int, 0, s.Len())
	for _, span := range s {
		for p := span.Start; p < span.End; p++ {
			positions = append(positions, p)
		}
	}
	return positions
}

// Without removes holes, which may come in any order and overlap. An empty hole cuts a span in two.
func (s Spans) Without(holes []Span) Spans {
	holes = slices.SortedFunc(slices.Values(holes), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var rest Spans
	covered := 0
	for _, span := range s {
		start := max(span.Start, covered)
		for ; len(holes) > 0 && holes[0].Start < span.End; holes = holes[1:] {
			if holes[0].Start > start {
				rest = append(rest, Span{start, holes[0].Start})
			}
			covered = max(covered, holes[0].End)
			start = max(start, covered)
		}
		if start < span.End {
			rest = append(rest, Span{start, span.End})
		}
	}
	return rest
}

// Cut splits the spans into pieces of at most size rows.
func (s Spans) Cut(size int) Spans {
	var pieces Spans
	for _, span := range s {
		for start := span.Start; start < span.End; start += size {
			pieces = append(pieces, Span{start, min(span.End, start+size)})
		}
	}
	return pieces
}

// Search returns the index of the first span that ends after row.
func (s Spans) Search(row int) int {
	i, _ := slices.BinarySearchFunc(s, row+1, func(span Span, end int) int { return cmp.Compare(span.End, end) })
	return i
}

// Spread returns up to count equal stretches, evenly spaced over n rows, with about total rows in all.
func Spread(n, total, count int) Spans {
	if total >= n {
		return Spans{{0, n}}
	}
	count = min(count, total)
	spans := make(Spans, count)
	for i := range spans {
		start := i * (n / count)
		spans[i] = Span{start, start + total/count}
	}
	return spans
}
