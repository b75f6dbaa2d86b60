package figure

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/server/web/chart"
)

type factorResult struct {
	Model          string    `json:"model"`
	Inference      string    `json:"inference"`
	RelativeError  float64   `json:"relative_error"`
	CredibleLevel  float64   `json:"credible_level"`
	RHat           float64   `json:"r_hat"`
	EffectiveDraws float64   `json:"effective_draws"`
	Components     int       `json:"components"`
	ELBO           float64   `json:"elbo"`
	History        []float64 `json:"history"`
	Ranks          []struct {
		Rank int     `json:"rank"`
		ELBO float64 `json:"elbo"`
	} `json:"ranks"`
}

// The columns of a sampler's traces. One for each component follows them.
const (
	traceChain = iota
	traceDraw
	traceLikelihood
	traceFirstComponent
)

func describeFactor(s *Study, r factorResult) {
	s.note("Model", r.Model)
	s.note("Inference", r.Inference)
	s.note("Relative error", chart.Number(r.RelativeError, 3))
	s.note("Credible intervals", fmt.Sprintf("%.4g%%", 100*r.CredibleLevel))
	if r.RHat > 0 {
		s.note("Worst R-hat", fmt.Sprintf("%.3f", r.RHat))
		s.note("Fewest effective draws", fmt.Sprintf("%.0f", r.EffectiveDraws))
		spec := Spec{Name: "likelihood", Title: "Chains", Caption: "Chains that have mixed overlap, and none drifts."}
		s.plotStored(spec, func(ctx context.Context) (*chart.Chart, error) {
			return s.drawTraces(ctx, traceLikelihood, "Log likelihood (nats)")
		})
	}
	if len(r.Ranks) > 1 {
		s.plot(Spec{Name: "evidence", Title: "Number of components", Caption: "Each is judged by its lower bound on the evidence. The lowest point is best."}, r.drawEvidence)
	}
	s.plotShorterFactor()
	if len(r.History) > 1 {
		s.plotProgress("Convergence", chart.Axis{Label: "Lower bound (nats)"}, r.History)
	}
}

// drawEvidence shows each rank's distance from the best on a log axis, where the small differences that decide can be seen.
func (r factorResult) drawEvidence() *chart.Chart {
	c := &chart.Chart{X: chart.Axis{Label: "Components", Whole: true}, Y: chart.Axis{Label: "Nats below the highest bound, plus 1", Log: true}}
	var ranks, shortfalls []float64
	for _, rank := range r.Ranks {
		ranks, shortfalls = append(ranks, float64(rank.Rank)), append(shortfalls, 1+max(0, r.ELBO-rank.ELBO))
	}
	c.Curve(ranks, shortfalls, chart.Style{Color: chart.Blue})
	c.RuleX(float64(r.Components), guide("Kept"))
	return c
}

// listTraces adds the trace of each component's size, if a sampler made the model.
func (m *model) listTraces() {
	if !m.hasMatrix("traces") {
		return
	}
	spec := Spec{Name: "trace", Title: "Size in each draw", Height: panelHeight}
	m.figures = append(m.figures, figure{spec, takesComponent, func(ctx context.Context, q Query) (chart.Drawing, error) {
		return m.drawTraces(ctx, traceFirstComponent+q.Component, "Size, relative to all components")
	}})
}

// drawTraces draws one column of the traces, with a line for each chain, thinned to what can be told apart.
func (s *Study) drawTraces(ctx context.Context, column int, quantity string) (*chart.Chart, error) {
	table, err := s.open(ctx, "traces", kind.Query{})
	if err != nil {
		return nil, err
	}
	traces, err := engine.ReadAll(table.Values)
	if err != nil {
		return nil, err
	}
	const mostPoints, mostNamed = 250, 6
	chains := int(mat.Max(traces.ColView(traceChain))) + 1
	length := table.Samples / chains
	c := &chart.Chart{X: chart.Axis{Label: "Draw", Whole: true}, Y: chart.Axis{Label: quantity}}
	for chain := range chains {
		var draws, values []float64
		for row := chain * length; row < (chain+1)*length; row += 1 + (length-1)/mostPoints {
			draws, values = append(draws, traces.At(row, traceDraw)), append(values, traces.At(row, column))
		}
		style := chart.Style{Color: chart.Tint(chart.Hue(chain), 0.75), Width: 0.8}
		if chains <= mostNamed {
			style.Name = fmt.Sprint("Chain ", chain)
		}
		c.Line(draws, values, style)
	}
	return c, nil
}
