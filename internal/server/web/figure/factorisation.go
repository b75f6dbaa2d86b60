package figure

import (
	"context"
	"fmt"
	"slices"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/server/web/chart"
)

type nmfResult struct {
	Loss          string    `json:"loss"`
	Solver        string    `json:"solver"`
	RelativeError float64   `json:"relative_error"`
	History       []float64 `json:"history"`
}

func describeNMF(s *Study, r nmfResult) {
	s.note("Loss", r.Loss)
	s.note("Solver", r.Solver)
	s.note("Relative error", chart.Number(r.RelativeError, 3))
	s.plotShorterFactor()
	if len(r.History) > 1 {
		s.plotProgress("Convergence", chart.Axis{Label: "Loss (" + r.Loss + ")", Log: true}, r.History)
	}
}

func (s *Study) plotProgress(title string, quantity chart.Axis, history []float64) {
	s.plot(Spec{Name: "convergence", Title: title}, func() *chart.Chart {
		c := &chart.Chart{X: chart.Axis{Label: "Iteration", Whole: true}, Y: quantity}
		c.Curve(chart.Count(1, len(history)), history, chart.Style{Color: chart.Blue})
		return c
	})
}

// plotShorterFactor shows all the components at once along the dataset's shorter axis, if that fits.
func (s *Study) plotShorterFactor() {
	const mostEntries = 600
	rowNoun, columnNoun := s.nouns()
	matrix, noun, entries := "mixing", columnNoun, len(s.data.Channels)
	if s.data.Samples < entries {
		matrix, noun, entries = "sources", rowNoun, s.data.Samples
	}
	if entries > mostEntries {
		return
	}
	s.plotStored(Spec{Name: "factor", Title: "All components by " + noun, Height: 340}, func(ctx context.Context) (*chart.Chart, error) {
		table, err := s.open(ctx, matrix, kind.Query{})
		if err != nil {
			return nil, err
		}
		factor, err := engine.ReadAll(table.Values)
		if err != nil {
			return nil, err
		}
		_, k := factor.Dims()
		c := &chart.Chart{
			X:     chart.Axis{Names: namesOf(table.RowNames, upTo(entries))},
			Y:     chart.Axis{Label: "Component", Names: namesOf(s.result.ComponentNames, upTo(k))},
			Scale: chart.ScaleFor(factor.RawMatrix().Data, "Weight"),
		}
		c.Heat(entries, k, factor.At)
		return c, nil
	})
}

type surveyedRank struct {
	Rank          int     `json:"rank"`
	RelativeError float64 `json:"relative_error"`
	HeldOutError  float64 `json:"held_out_error"`
	Perplexity    float64 `json:"perplexity"`
	Cophenetic    float64 `json:"cophenetic_correlation"`
	Dispersion    float64 `json:"dispersion"`
	LeafOrder     []int   `json:"leaf_order"`
}

type rankResult struct {
	Recommended   int            `json:"recommended"`
	Reason        string         `json:"reason"`
	Loss          string         `json:"loss"`
	ConsensusOver string         `json:"consensus_over"`
	Ranks         []surveyedRank `json:"ranks"`
}

// rankCurve is one measure of every rank in a survey.
type rankCurve struct {
	name  string
	value func(surveyedRank) float64
}

func describeRanks(s *Study, r rankResult) {
	s.noteCount("Recommended rank", r.Recommended)
	s.note("Loss", r.Loss)
	s.note("Consensus over", r.ConsensusOver)
	plot := func(spec Spec, quantity string, curves ...rankCurve) {
		s.plot(spec, func() *chart.Chart {
			c := &chart.Chart{X: chart.Axis{Label: "Rank", Whole: true}, Y: chart.Axis{Label: quantity}}
			for i, curve := range curves {
				var ranks, values []float64
				for _, rank := range r.Ranks {
					ranks, values = append(ranks, float64(rank.Rank)), append(values, curve.value(rank))
				}
				c.Curve(ranks, values, chart.Style{Name: curve.name, Color: chart.Hue(i), Dashed: i > 0})
			}
			c.RuleX(float64(r.Recommended), guide("Recommended"))
			return c
		})
	}
	plot(Spec{Name: "error", Title: "Error", Caption: r.Reason}, "Relative error",
		rankCurve{"Held-out cells", func(r surveyedRank) float64 { return r.HeldOutError }},
		rankCurve{"All cells", func(r surveyedRank) float64 { return r.RelativeError }})
	if r.Ranks[0].Perplexity > 0 {
		plot(Spec{Name: "perplexity", Title: "Perplexity", Caption: "Lower is better."}, "Perplexity",
			rankCurve{"Held-out cells", func(r surveyedRank) float64 { return r.Perplexity }})
	}
	plot(Spec{Name: "agreement", Title: "Agreement between runs", Caption: "Both are 1 when every run finds the same groups."}, "Agreement",
		rankCurve{"Cophenetic correlation", func(r surveyedRank) float64 { return r.Cophenetic }},
		rankCurve{"Dispersion", func(r surveyedRank) float64 { return r.Dispersion }})
	for _, rank := range r.Ranks {
		if rank.Rank > 1 { // At rank 1 everything is together.
			spec := Spec{Name: fmt.Sprint("consensus-", rank.Rank), Title: fmt.Sprint("Consensus at rank ", rank.Rank), Height: 380}
			if named := 60 + 9*len(rank.LeafOrder); named <= 600 { // There is room for every name.
				spec.Height = max(spec.Height, named)
			}
			s.plotStored(spec, func(ctx context.Context) (*chart.Chart, error) { return s.drawConsensus(ctx, rank) })
		}
	}
}

// drawConsensus puts the items in the order of their clustering, and thins them to about one a pixel.
func (s *Study) drawConsensus(ctx context.Context, rank surveyedRank) (*chart.Chart, error) {
	table, err := s.open(ctx, "consensus", kind.Query{Rank: rank.Rank})
	if err != nil {
		return nil, err
	}
	const mostItems = 300
	var items []int
	for chunk := range slices.Chunk(rank.LeafOrder, 1+len(rank.LeafOrder)/mostItems) {
		items = append(items, chunk[0])
	}
	row, cells := make([]float64, table.Samples), make([]float64, 0, len(items)*len(items))
	for _, item := range items {
		if err := table.Values.ReadRows(row, item); err != nil {
			return nil, err
		}
		for _, other := range items {
			cells = append(cells, row[other])
		}
	}
	c := &chart.Chart{
		X: chart.Axis{Hidden: true}, Y: chart.Axis{Names: namesOf(table.RowNames, items)},
		Scale: &chart.Scale{Ramp: chart.Sequential, Max: 1, Label: "Share of runs that group a pair"},
	}
	c.Heat(len(items), len(items), func(column, row int) float64 { return cells[row*len(items)+column] })
	return c, nil
}
