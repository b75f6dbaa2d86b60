package figure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/order/recommend"
	"github.com/icad-project/icad/internal/engine/reliability"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/server/web/chart"
)

type orderResult struct {
	recommend.Result
	spectrumResult
}

type criterion struct {
	name     string
	estimate int
	curve    []float64
}

func describeOrder(s *Study, r orderResult) {
	criteria := []criterion{
		{"MDL", r.Estimates.MDL, r.Curves.MDL}, {"AIC", r.Estimates.AIC, r.Curves.AIC},
		{"KIC", r.Estimates.KIC, r.Curves.KIC}, {"Laplace", r.Estimates.Laplace, r.Curves.Laplace},
	}
	s.summary = slices.Insert(s.summary, 0, Fact{"Recommended", strconv.Itoa(r.Recommended)})
	for _, c := range criteria {
		s.note(c.name, strconv.Itoa(c.estimate))
	}
	s.note("Marchenko-Pastur", strconv.Itoa(r.Estimates.MarchenkoPastur))
	s.note("By variance", strconv.Itoa(r.Estimates.Variance))
	s.noteCount("Subsampling step", r.Subsample)
	s.noteCount("Effective samples", r.EffectiveSamples)

	caption := fmt.Sprintf("White noise stays under the edge. The recommendation is %d: %s.", r.Recommended, r.Reason)
	s.plot(Spec{Name: "eigenvalues", Title: "Eigenvalues", Caption: caption}, func() *chart.Chart {
		c := r.chart()
		if r.Edge > 0 {
			c.RuleY(r.Edge, chart.Style{Name: "Marchenko-Pastur edge", Color: chart.Vermilion, Width: 1.3})
		}
		c.RuleX(float64(r.Recommended)+0.5, guide("Recommended"))
		return c
	})
	s.plot(Spec{Name: "criteria", Title: "Criteria", Caption: "Lower is better. A dot marks the order that each criterion picks."},
		func() *chart.Chart { return drawCriteria(criteria) })
	s.plotCumulativeShare(r.Curves.Variance, 0)
}

// drawCriteria plots each one's rise over its own minimum on a log scale, since their
// levels differ by far more than the dips that decide the order.
func drawCriteria(criteria []criterion) *chart.Chart {
	c := &chart.Chart{X: chart.Axis{Label: "Order", Whole: true}, Y: chart.Axis{Label: "1 + rise over the minimum", Log: true}}
	for i, criterion := range criteria {
		if len(criterion.curve) == 0 {
			continue
		}
		rise := slices.Clone(criterion.curve)
		floats.AddConst(-floats.Min(rise), rise)
		floats.AddConst(1, rise)
		c.Line(chart.Count(0, len(rise)), rise, chart.Style{Name: criterion.name, Color: chart.Hue(i), Dashed: i%2 == 1})
		if k := criterion.estimate; k < len(rise) {
			// Each is smaller than the one before, so that dots in one place show as rings.
			c.Dots([]float64{float64(k)}, rise[k:k+1], chart.Style{Color: chart.Hue(i), Width: 6.5 - 1.4*float64(i)})
		}
	}
	return c
}

type reliabilityResult struct {
	Runs       int   `json:"runs"`
	FailedRuns int   `json:"failed_runs"`
	Ranking    []int `json:"ranking"`
	Clusters   []int `json:"clusters"`
}

func describeReliability(s *Study, r reliabilityResult) {
	s.noteCount("Runs", r.Runs)
	s.noteCount("Runs not converged", r.FailedRuns)
	caption := "Each dot is one run's estimate of a component. A tight cluster is a component that keeps coming back."
	s.plotStored(Spec{Name: "embedding", Title: "Estimates of all runs", Caption: caption}, func(ctx context.Context) (*chart.Chart, error) {
		return s.drawEmbedding(ctx, r.Clusters)
	})
	s.plot(Spec{Name: "ranking", Title: "Components by stability"}, func() *chart.Chart {
		c := &chart.Chart{X: chart.Axis{Label: "Component"}, Y: chart.Axis{Label: "Stability"}}
		stability := make([]float64, len(r.Ranking))
		for i, component := range r.Ranking {
			c.X.Names, stability[i] = append(c.X.Names, strconv.Itoa(component)), *s.job.Components[component].Stability
		}
		c.Bars(chart.Count(0, len(stability)), stability, 0.74, barStyle)
		c.RuleY(reliability.Stable, guide("Stable above this"))
		return c
	})
}

func (s *Study) drawEmbedding(ctx context.Context, clusters []int) (*chart.Chart, error) {
	table, err := s.open(ctx, "embedding", kind.Query{})
	if err != nil {
		return nil, err
	}
	places, err := engine.ReadAll(table.Values)
	if err != nil {
		return nil, err
	}
	k := len(s.job.Components)
	xs, ys := make([][]float64, k), make([][]float64, k)
	for estimate, component := range clusters {
		if component >= 0 {
			xs[component], ys[component] = append(xs[component], places.At(estimate, 0)), append(ys[component], places.At(estimate, 1))
		}
	}
	c := &chart.Chart{X: chart.Axis{Hidden: true}, Y: chart.Axis{Hidden: true}}
	var centreX, centreY []float64
	var names []string
	for component := range k {
		if n := float64(len(xs[component])); n > 0 {
			c.Dots(xs[component], ys[component], chart.Style{Color: chart.Tint(chart.Hue(component), 0.55), Width: 2.6})
			centreX, centreY = append(centreX, floats.Sum(xs[component])/n), append(centreY, floats.Sum(ys[component])/n)
			names = append(names, strconv.Itoa(component))
		}
	}
	c.Labels(centreX, centreY, names)
	return c, nil
}

type sweepResult struct {
	Orders []int              `json:"orders"`
	Links  []reliability.Link `json:"links"`
	Models []struct {
		Order            int   `json:"order"`
		SuggestedExclude []int `json:"suggested_exclude"`
	} `json:"models"`
}

func describeSweep(s *Study, r sweepResult) {
	for _, model := range r.Models {
		if model.Order == s.order {
			s.result.SuggestedExclude = model.SuggestedExclude
		}
	}
	s.noteCount("Orders", len(r.Orders))
	const nodePitch, mostNumbered = 19, 48
	highest := slices.Max(r.Orders)
	spec := Spec{
		Name: "tree", Title: "Merges and splits", Wide: true, Height: 80 + nodePitch*min(max(highest, 8), mostNumbered),
		Caption: "Lines join the components of neighbouring orders that correlate, and are thicker the more they do.",
	}
	s.plot(spec, func() *chart.Chart { return drawTree(r, highest <= mostNumbered) })
}

var relations = []chart.Style{
	{Name: "same", Color: chart.Grey}, {Name: "split", Color: chart.Blue},
	{Name: "merge", Color: chart.Vermilion}, {Name: "regroup", Color: chart.Vermilion, Dashed: true},
}

func drawTree(r sweepResult, numbered bool) *chart.Chart {
	c := &chart.Chart{X: chart.Axis{Label: "Order"}, Y: chart.Axis{Hidden: true, Min: -1}}
	levels := treeLevels(r)
	for _, relation := range relations {
		c.Key(relation)
		for _, link := range r.Links {
			if link.Relation == relation.Name {
				x := float64(slices.Index(r.Orders, link.FromOrder))
				style := chart.Style{Color: relation.Color, Dashed: relation.Dashed, Width: 0.4 + 2*link.Correlation*link.Correlation}
				c.Line([]float64{x, x + 1}, []float64{levels[link.FromOrder][link.From], levels[link.ToOrder][link.To]}, style)
			}
		}
	}
	for i, order := range r.Orders {
		c.X.Names = append(c.X.Names, strconv.Itoa(order))
		if xs := slices.Repeat([]float64{float64(i)}, order); numbered {
			c.Nodes(xs, levels[order])
		} else {
			c.Dots(xs, levels[order], chart.Style{Color: chart.Ink, Width: 1.5})
		}
	}
	return c
}

// treeLevels gives each order's components heights from 0 down to −1. Each follows its
// strongest parent, which keeps most lines from crossing, and new ones come last.
func treeLevels(r sweepResult) map[int][]float64 {
	levels := map[int][]float64{}
	for _, order := range r.Orders {
		strongest, parentLevel := make([]float64, order), slices.Repeat([]float64{math.Inf(-1)}, order)
		for _, link := range r.Links {
			if link.ToOrder == order && link.Correlation > strongest[link.To] {
				strongest[link.To], parentLevel[link.To] = link.Correlation, levels[link.FromOrder][link.From]
			}
		}
		components := upTo(order)
		slices.SortStableFunc(components, func(a, b int) int { return cmp.Compare(parentLevel[b], parentLevel[a]) })
		levels[order] = make([]float64, order)
		for place, component := range components {
			levels[order][component] = -(float64(place) + 0.5) / float64(order)
		}
	}
	return levels
}
