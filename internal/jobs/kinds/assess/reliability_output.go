package assess

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/reliability"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
)

// reliabilityResult numbers components as the model does. Estimates are the rows of
// similarity and embedding: each run's components, run after run.
type reliabilityResult struct {
	linear.Result
	Method string `json:"method"`
	Runs   int    `json:"runs"`
	// FailedRuns counts those that did not converge. They are compared like the rest.
	FailedRuns int `json:"failed_runs"`
	// Ranking lists the components from the most stable to the least.
	Ranking   []int                  `json:"ranking"`
	Subspaces []reliability.Subspace `json:"subspaces"`
	// Clusters holds each estimate's component, and Centrotypes each component's most central estimate.
	Clusters    []int `json:"clusters"`
	Centrotypes []int `json:"centrotypes"`
	// SplitBy is "dataset" or "block".
	SplitBy     string  `json:"split_by,omitempty"`
	BlockLength int     `json:"block_length,omitempty"`
	Threshold   float64 `json:"threshold,omitempty"`
}

// estimatesName is the stored matrix from which similarity is computed, which is far larger.
const estimatesName = "estimates"

func reliabilityOutput(p *linear.Prepared, fitted *linear.Fitted, assessed *reliability.Result, opts reliability.Options, datasets int) *kind.Output {
	result := reliabilityResult{
		Result: fitted.Result, Method: opts.Method, Runs: opts.Runs, FailedRuns: assessed.Unconverged,
		Subspaces: assessed.Subspaces, BlockLength: assessed.BlockLength, Threshold: assessed.Threshold,
	}
	if opts.Method == reliability.SplitHalf {
		if result.SplitBy = "block"; datasets > 1 {
			result.SplitBy = "dataset"
		}
	}
	number := make([]int, len(fitted.Components))
	for i, c := range fitted.Separation.Components {
		number[c.Row], fitted.Components[i].Stability = i, &assessed.Stability[c.Row]
		result.Ranking, result.Centrotypes = append(result.Ranking, i), append(result.Centrotypes, assessed.Centrotypes[c.Row])
	}
	slices.SortStableFunc(result.Ranking, func(a, b int) int {
		return cmp.Compare(*fitted.Components[b].Stability, *fitted.Components[a].Stability)
	})
	result.Clusters = renumbered(assessed.Component, number)
	for i, s := range result.Subspaces {
		result.Subspaces[i].Components = slices.Sorted(slices.Values(renumbered(s.Components, number)))
	}
	slices.SortFunc(result.Subspaces, func(a, b reliability.Subspace) int { return a.Components[0] - b.Components[0] })

	out := &kind.Output{Result: result, Warnings: slices.Concat(p.Warnings, fitted.Warnings, result.warnings(fitted.Components))}
	fitted.AddTo(out, 0)
	n, width := assessed.Estimates.Dims()
	names := estimateNames(opts.Runs, len(number))
	out.Stored[estimatesName] = table(names, make([]string, width), engine.InMemory(assessed.Estimates))
	out.Stored["embedding"] = table(names, []string{"x", "y"}, engine.InMemory(assessed.Embedding))
	out.Matrices = append(out.Matrices, kind.MatrixInfo{Name: "similarity", Shape: [2]int{n, n}}, kind.MatrixInfo{Name: "embedding", Shape: [2]int{n, 2}})
	return out
}

func renumbered(rows, number []int) []int {
	components := make([]int, len(rows))
	for i, row := range rows {
		components[i] = number[row]
	}
	return components
}

func estimateNames(runs, k int) []string {
	names := make([]string, runs*k)
	for i := range names {
		names[i] = fmt.Sprintf("run%d_%d", i/k, i%k)
	}
	return names
}

// table names a matrix's rows and columns. A column with no name is numbered.
func table(rows, columns []string, values engine.Matrix) *dataset.Table {
	meta := dataset.Meta{Samples: len(rows), RowNames: rows, NamedChannels: true}
	for j, name := range columns {
		meta.Channels = append(meta.Channels, dataset.Channel{Name: cmp.Or(name, fmt.Sprint(j))})
	}
	return &dataset.Table{Meta: meta, Values: values}
}

func (r reliabilityResult) warnings(components []kind.Component) (warnings []fault.Warning) {
	var unstable []int
	for _, c := range components {
		if *c.Stability < reliability.Stable {
			unstable = append(unstable, c.Index)
		}
	}
	if len(unstable) > 0 {
		warnings = append(warnings, fault.Warnf("unstable_components",
			"components %s have a stability under %g, so another run may not find them; do not interpret them one by one", common.List(unstable), reliability.Stable))
	}
	for _, s := range r.Subspaces {
		if s.Stable && len(s.Components) < len(components) {
			warnings = append(warnings, fault.Warnf("stable_subspace",
				"components %s are unstable one by one, but their span is stable, to %.0f degrees; keep or remove them together", common.List(s.Components), s.Angles[len(s.Angles)-1]))
		}
	}
	if r.FailedRuns > 0 {
		warnings = append(warnings, fault.Warnf("failed_runs",
			"%d of the %d runs did not converge. They are counted like the rest, and may lower the stability; raise max_iterations", r.FailedRuns, r.Runs))
	}
	return warnings
}

// reliabilityMatrix serves a model's matrices, and similarity as if it had been stored.
func reliabilityMatrix(ctx context.Context, job *kind.Finished, name string, query kind.Query) (*dataset.Table, error) {
	withSimilarity := *job
	withSimilarity.Stored = func(ctx context.Context, name string) (*dataset.Table, error) {
		if name != "similarity" {
			return job.Stored(ctx, name)
		}
		stored, err := job.Stored(ctx, estimatesName)
		if err != nil {
			return nil, err
		}
		estimates, err := engine.ReadAll(stored.Values)
		if err != nil {
			return nil, err
		}
		n, width := estimates.Dims()
		return table(stored.RowNames, stored.RowNames, view.Func{Rows: n, Cols: n, Read: func(dst view.Block, start int) error {
			copy(dst.Data, reliability.Similarity(estimates.Slice(start, start+dst.Rows, 0, width), estimates).RawMatrix().Data)
			return nil
		}}), nil
	}
	return linear.Matrix(ctx, &withSimilarity, name, query)
}
