package delimited

import (
	"math"
	"slices"
)

func isFraction(v float64) bool { return v != math.Trunc(v) }

// risesAlone reports whether an unnamed column is a time or an index. A few rows can
// rise evenly by chance, or because they are an example, so they need more to show.
func (t *top) risesAlone(j int) bool {
	values := t.columnValues(t.rows, j)
	if !risesEvenly(values) || len(values) < 8 && len(t.rows[0].cells) < 1000 && values[0] != 0 && !counts(values) {
		return false
	}
	for other := j + 1; other < len(t.numeric); other++ {
		if t.numeric[other] && (len(values) >= minSampleRecords || !risesEvenly(t.columnValues(t.rows, other))) {
			return true
		}
	}
	return false
}

// rises allows for the odd step back, as between epochs.
func rises(values []float64) bool {
	up := 0
	for i := 1; i < len(values); i++ {
		if values[i] > values[i-1] {
			up++
		}
	}
	return up > 0 && 10*up >= 9*(len(values)-1)
}

func counts(values []float64) bool {
	return len(values) > 1 && (values[0] == 0 || values[0] == 1) && values[1] == values[0]+1 && risesEvenly(values)
}

// areIdentifiers reports whether values are whole numbers that hardly repeat.
func areIdentifiers(values []float64) bool {
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	return 10*len(distinct) >= 9*len(values) && !slices.ContainsFunc(values, isFraction)
}

// risesEvenly reports whether values lie on a rising line, to within the rounding of a printed time.
func risesEvenly(values []float64) bool {
	if len(values) < 3 {
		return false
	}
	step := (values[len(values)-1] - values[0]) / float64(len(values)-1)
	slack := 0.01 * step
	if len(values) >= minSampleRecords {
		slack = step // 256 Hz in milliseconds steps by 3 and by 4.
	}
	for i, v := range values {
		if math.Abs(v-values[0]-float64(i)*step) > slack {
			return false
		}
	}
	return step > 0
}

// risesInEqualSteps is risesEvenly with room for the odd gap or restart.
func risesInEqualSteps(values []float64) bool {
	if len(values) < minSampleRecords {
		return false
	}
	steps := make([]float64, len(values)-1)
	for i := range steps {
		steps[i] = values[i+1] - values[i]
	}
	slices.Sort(steps)
	low, high := steps[len(steps)/20], steps[len(steps)-1-len(steps)/20]
	return low > 0 && high < 1.5*low
}
