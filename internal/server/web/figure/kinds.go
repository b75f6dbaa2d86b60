package figure

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/server/web/chart"
)

// presentation says how a kind of job is shown, beyond its components.
type presentation struct {
	title string
	// describe adds the facts and the figures that only this kind has.
	describe func(*Study) error
	// figuresFirst is true where those figures are the job's answer.
	figuresFirst bool
}

// kinds is the table. A kind that is missing from it still gets a summary, its components and a report.
var kinds = map[string]presentation{
	"whiten":      {"Whitening", with(describeWhitening), true},
	"order":       {"Model order", with(describeOrder), true},
	"ica":         {"ICA", with(describeICA), false},
	"reliability": {"Reliability", with(describeReliability), true},
	"sweep":       {"Order sweep", with(describeSweep), true},
	"nmf":         {"NMF", with(describeNMF), false},
	"nmf_rank":    {"NMF ranks", with(describeRanks), true},
	"factor":      {"Factor model", with(describeFactor), false},
	"apply":       {title: "Applied model"},
}

// with hands a function the job's result, decoded as the type that it asks for.
func with[R any](describe func(*Study, R)) func(*Study) error {
	return func(s *Study) error {
		var r R
		if err := json.Unmarshal(s.job.Result, &r); err != nil {
			return fmt.Errorf("reading the result of job %s: %w", s.job.ID, err)
		}
		describe(s, r)
		return nil
	}
}

// result is what several kinds' results have in common.
type result struct {
	Version          string   `json:"icad_version"`
	Algorithm        string   `json:"algorithm"`
	Method           string   `json:"method"`
	Components       int      `json:"components"`
	Rank             int      `json:"rank"`
	Converged        *bool    `json:"converged"`
	Iterations       int      `json:"iterations"`
	SuggestedExclude []int    `json:"suggested_exclude"`
	ComponentNames   []string `json:"component_names"`
	Scale            struct {
		Groups []struct {
			Channels []string `json:"channels"`
			Divisor  float64  `json:"divisor"`
		} `json:"groups"`
	} `json:"scale"`
}

func describeCommon(s *Study, r result) {
	s.result = r
	s.note("Method", r.Method)
	s.note("Algorithm", r.Algorithm)
	s.noteCount("Components", r.Components)
	s.noteCount("Rank", r.Rank)
	if r.Converged != nil {
		s.note("Converged", map[bool]string{true: "yes", false: "no"}[*r.Converged])
	}
	s.noteCount("Iterations", r.Iterations)
}

// note adds a fact to the summary, unless it is empty.
func (s *Study) note(label, value string) {
	if value != "" {
		s.summary = append(s.summary, Fact{label, value})
	}
}

func (s *Study) noteCount(label string, n int) {
	if n != 0 {
		s.note(label, strconv.Itoa(n))
	}
}

const overviewHeight = 280

// guide is the look of a threshold or a limit.
func guide(name string) chart.Style {
	return chart.Style{Name: name, Color: chart.Ink, Width: 1, Dashed: true}
}

// plot adds a figure of the whole fit that needs nothing but the job's result.
func (s *Study) plot(spec Spec, draw func() *chart.Chart) {
	s.plotStored(spec, func(context.Context) (*chart.Chart, error) { return draw(), nil })
}

// plotStored adds one that reads the job's matrices.
func (s *Study) plotStored(spec Spec, draw func(context.Context) (*chart.Chart, error)) {
	if spec.Height == 0 {
		spec.Height = overviewHeight
	}
	s.overview = append(s.overview, figure{Spec: spec, draw: func(ctx context.Context, _ Query) (chart.Drawing, error) { return draw(ctx) }})
}

type spectrumResult struct {
	Eigenvalues []float64 `json:"eigenvalues"`
}

func (r spectrumResult) chart() *chart.Chart {
	c := &chart.Chart{X: chart.Axis{Label: "Principal component", Whole: true}, Y: chart.Axis{Label: "Variance of the scaled data", Log: true}}
	c.Curve(chart.Count(1, len(r.Eigenvalues)), r.Eigenvalues, chart.Style{Color: chart.Blue})
	return c
}

func (s *Study) plotEigenvalues(r spectrumResult) {
	s.plot(Spec{Name: "eigenvalues", Title: "Eigenvalues"}, func() *chart.Chart {
		c := r.chart()
		if kept := s.result.Components; kept < len(r.Eigenvalues) {
			c.RuleX(float64(kept)+0.5, guide(fmt.Sprintf("%d kept", kept)))
		}
		return c
	})
}

func (s *Study) plotCumulativeShare(shares []float64, first int) {
	s.plot(Spec{Name: "variance", Title: "Explained variance"}, func() *chart.Chart {
		c := &chart.Chart{X: chart.Axis{Label: "Components", Whole: true}, Y: chart.Axis{Label: "Share of the variance (%)", Max: 103}}
		percents := make([]float64, len(shares))
		for i, share := range shares {
			percents[i] = 100 * share
		}
		c.Curve(chart.Count(first, len(shares)), percents, chart.Style{Color: chart.Blue})
		if asked := param.Get[float64](s.job.Params, "variance"); asked > 0 {
			c.RuleY(100*asked, guide("Share asked for"))
		}
		return c
	})
}

type whiteningResult struct {
	spectrumResult
	ExplainedVariance []float64 `json:"explained_variance"`
	NoiseVariance     float64   `json:"noise_variance"`
}

func describeWhitening(s *Study, r whiteningResult) {
	if r.NoiseVariance > 0 {
		s.note("Noise variance", chart.Number(r.NoiseVariance, 3))
	}
	s.plotEigenvalues(r.spectrumResult)
	s.plotCumulativeShare(floats.CumSum(r.ExplainedVariance, r.ExplainedVariance), 1)
}

type icaResult struct {
	spectrumResult
	History []float64 `json:"history"`
}

func describeICA(s *Study, r icaResult) {
	s.plotEigenvalues(r.spectrumResult)
	if len(r.History) < 2 {
		return
	}
	s.plot(Spec{Name: "convergence", Title: "Convergence"}, func() *chart.Chart {
		c := &chart.Chart{X: chart.Axis{Label: "Iteration", Whole: true}, Y: chart.Axis{Label: "Residual", Log: true}}
		c.Curve(chart.Count(1, len(r.History)), r.History, chart.Style{Color: chart.Blue})
		if tolerance := param.Get[float64](s.job.Params, "tolerance"); tolerance > 0 {
			c.RuleY(tolerance, guide("Tolerance"))
		}
		return c
	})
}
