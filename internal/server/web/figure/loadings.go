package figure

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/icad-project/icad/internal/server/web/chart"
	"github.com/icad-project/icad/internal/server/web/series"
)

const (
	leadingCount = 15
	// mostBars is the longest column that is drawn as one bar an entry.
	mostBars = 200
)

var barStyle = chart.Style{Color: chart.Tint(chart.Blue, 0.75)}

// scaledMixing returns the loadings as the fit saw them, where it scaled channels apart.
// In their own units, channels in tesla would vanish beside those in volts.
func (m *model) scaledMixing() side {
	s, groups := m.mixing, m.result.Scale.Groups
	if len(groups) < 2 || len(s.names) != s.Samples {
		return s
	}
	byName := map[string]float64{}
	for _, group := range groups {
		for _, name := range group.Channels {
			byName[name] = group.Divisor
		}
	}
	s.quantity = "Loading, on the scaled data"
	for _, name := range s.names {
		s.divisors = append(s.divisors, cmp.Or(byName[name], 1))
	}
	return s
}

// listLoadings adds the bar charts of one side: all its entries where they fit, and its heaviest where they are many.
func (m *model) listLoadings(s side) {
	title := "Loadings"
	if s.matrix == m.sources.matrix {
		title = "Weights"
	}
	if s.Samples > 3*leadingCount {
		spec := Spec{Name: "leading-" + s.matrix, Title: "Leading " + s.noun + "s", Height: panelHeight + 20}
		m.figures = append(m.figures, m.bars(s, spec, heaviest))
	}
	if s.Samples <= mostBars {
		spec := Spec{Name: s.matrix, Title: title + " by " + s.noun, Height: panelHeight, Wide: s.Samples > leadingCount}
		m.figures = append(m.figures, m.bars(s, spec, func(values []float64) []int { return upTo(len(values)) }))
	} else {
		spec := Spec{Name: s.matrix, Title: title + " by " + s.noun, Height: 170, Wide: true}
		m.figures = append(m.figures, m.of(s, spec, func(values []float64, q Query) chart.Drawing {
			c := &chart.Chart{X: chart.Axis{Label: "Position of the " + s.noun, Whole: true}, Y: chart.Axis{Label: s.quantity}}
			addMergedBars(c, values, q.Width/2)
			return c
		}))
	}
}

func upTo(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

func heaviest(values []float64) []int {
	var rows []int
	for row, v := range values {
		at, _ := slices.BinarySearchFunc(rows, math.Abs(v), func(other int, size float64) int {
			return cmp.Or(cmp.Compare(size, math.Abs(values[other])), -1)
		})
		if at < leadingCount {
			rows = slices.Insert(rows[:min(len(rows), leadingCount-1)], at, row)
		}
	}
	return rows
}

// bars draws the chosen entries of a component by name, with a sampler's intervals where it has them.
func (m *model) bars(s side, spec Spec, choose func(values []float64) []int) figure {
	suffixes := []string{""}
	if m.hasMatrix(s.matrix + "_lower") {
		suffixes = append(suffixes, "_lower", "_upper")
	}
	return figure{Spec: spec, takes: takesComponent, draw: func(ctx context.Context, q Query) (chart.Drawing, error) {
		var rows []int
		picked := make([][]float64, len(suffixes))
		for i, suffix := range suffixes {
			values, err := m.values(ctx, s, suffix, q.Component)
			if err != nil {
				return nil, err
			}
			if i == 0 {
				rows = choose(values)
			}
			for _, row := range rows {
				picked[i] = append(picked[i], values[row])
			}
		}
		c := &chart.Chart{X: chart.Axis{Label: s.quantity}, Y: chart.Axis{Names: namesOf(s.names, rows)}}
		if len(rows) > leadingCount {
			c.X, c.Y = c.Y, c.X
		}
		positions := chart.Count(0, len(rows))
		c.Bars(positions, picked[0], 0.74, barStyle)
		if len(picked) > 1 {
			c.Whiskers(positions, picked[1], picked[2], chart.Style{Name: "Credible interval", Color: chart.Ink, Width: 1})
		}
		return c, nil
	}}
}

// namesOf returns the names at some positions, or their numbers where there are none.
func namesOf(names []string, positions []int) []string {
	picked := make([]string, len(positions))
	for i, at := range positions {
		if picked[i] = strconv.Itoa(at); at < len(names) {
			picked[i] = names[at]
		}
	}
	return picked
}

// addMergedBars draws at most the given number of bars, each reaching the extremes of the entries that it stands for.
func addMergedBars(c *chart.Chart, values []float64, most int) {
	step := (len(values)-1)/max(1, most) + 1
	var positions, heights []float64
	for start := 0; start < len(values); start += step {
		low, high := series.Range(values[start:min(start+step, len(values))])
		middle := float64(start) + float64(step-1)/2
		if low < 0 {
			positions, heights = append(positions, middle), append(heights, low)
		}
		if high > 0 {
			positions, heights = append(positions, middle), append(heights, high)
		}
	}
	thickness := float64(step)
	if len(values) <= most/3 {
		thickness = 0.74
	}
	c.X.Min, c.X.Max = -0.5, float64(len(values))-0.5
	c.Bars(positions, heights, thickness, barStyle)
}

func drawBareLoadings(values []float64, q Query) chart.Drawing {
	c := &chart.Chart{X: chart.Axis{Hidden: true}, Y: chart.Axis{Hidden: true}}
	addMergedBars(c, values, q.Width)
	c.RuleY(0, chart.Style{Color: chart.Grey, Width: 1})
	return c
}
