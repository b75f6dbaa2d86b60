package figure

import (
	"context"
	"fmt"
	"strconv"

	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/server/web/chart"
)

// kinds says how each kind of job is shown, beyond its components. A kind that is
// not listed still gets its summary, its components and its report.
var kinds = map[string]struct {
	title   string
	figures func(*Study) []figure
	// figuresFirst is true where those figures are the job's answer.
	figuresFirst bool
}{
	"whiten": {"Whitening", (*Study).whitenFigures, true},
	"ica":    {"ICA", (*Study).icaFigures, false},
	"apply":  {"Applied model", nil, false},
}

// result holds what the figures use of any kind's result, under its public names.
type result struct {
	Version          string    `json:"icad_version"`
	Algorithm        string    `json:"algorithm"`
	Method           string    `json:"method"`
	Components       int       `json:"components"`
	Rank             int       `json:"rank"`
	Converged        *bool     `json:"converged"`
	Iterations       int       `json:"iterations"`
	History          []float64 `json:"history"`
	Eigenvalues      []float64 `json:"eigenvalues"`
	NoiseVariance    float64   `json:"noise_variance"`
	SuggestedExclude []int     `json:"suggested_exclude"`
}

func (s *Study) summary() []Fact {
	r, facts := &s.result, []Fact{}
	add := func(label, value string) {
		if value != "" && value != "0" {
			facts = append(facts, Fact{label, value})
		}
	}
	add("Method", r.Method)
	add("Algorithm", r.Algorithm)
	add("Components", strconv.Itoa(r.Components))
	add("Rank", strconv.Itoa(r.Rank))
	add("Noise variance", chart.Number(r.NoiseVariance, 3))
	if r.Converged != nil {
		add("Converged", map[bool]string{true: "yes", false: "no"}[*r.Converged])
	}
	add("Iterations", strconv.Itoa(r.Iterations))
	return facts
}

const overviewHeight = 250

// plain makes a figure that needs nothing but the job's result.
func plain(name, title, caption string, draw func() chart.Drawing) figure {
	spec := Spec{Name: name, Title: title, Caption: caption, Height: overviewHeight}
	return figure{Spec: spec, draw: func(context.Context, Query) (chart.Drawing, error) { return draw(), nil }}
}

func (s *Study) whitenFigures() []figure { return s.eigenvalueFigure() }

func (s *Study) icaFigures() []figure {
	return append(s.eigenvalueFigure(), s.convergenceFigure("Residual")...)
}

func (s *Study) eigenvalueFigure() []figure {
	values := s.result.Eigenvalues
	if len(values) == 0 {
		return nil
	}
	return []figure{plain("eigenvalues", "Eigenvalues", "The variance along each principal direction.", func() chart.Drawing {
		c := &chart.Chart{X: chart.Axis{Label: "Direction", Whole: true}, Y: chart.Axis{Label: "Variance", Log: true}}
		c.Curve(chart.Count(1, len(values)), values, chart.Style{Color: chart.Blue})
		if kept := s.result.Components; kept > 0 && kept < len(values) {
			c.RuleX(float64(kept)+0.5, chart.Style{Name: fmt.Sprintf("%d kept", kept), Color: chart.Ink, Width: 1, Dashed: true})
		}
		return c
	})}
}

func (s *Study) convergenceFigure(quantity string) []figure {
	history := s.result.History
	if len(history) < 2 {
		return nil
	}
	return []figure{plain("convergence", "Convergence", "", func() chart.Drawing {
		c := &chart.Chart{X: chart.Axis{Label: "Iteration", Whole: true}, Y: chart.Axis{Label: quantity, Log: true}}
		c.Curve(chart.Count(1, len(history)), history, chart.Style{Color: chart.Blue})
		if tolerance := param.Get[float64](s.job.Params, "tolerance"); tolerance > 0 {
			c.RuleY(tolerance, chart.Style{Name: "Tolerance", Color: chart.Ink, Width: 1, Dashed: true})
		}
		return c
	})}
}
