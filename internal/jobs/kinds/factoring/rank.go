package factoring

import (
	"context"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

const consensusOver, labelsName = "consensus_over", "labels"

// Rank returns the nmf_rank kind.
func Rank() *kind.Kind {
	return &kind.Kind{
		Name: "nmf_rank", Summary: "Compare NMF ranks by held-out error and by the consensus of repeated runs, and recommend one.",
		Params: slices.Concat([]param.Param{
			rankList("The ranks to compare. The default is 1 to 8, or as many as the matrix allows."),
			count("runs", common.GroupModel, 2, 1000, 20, "How many fits, from different starts, make each rank's consensus."),
			choice(consensusOver, common.GroupModel, nil, "What the consensus groups. The default is the shorter axis.", axisNames[:]...),
		}, fitParams()),
		Plan: planRank, Run: runRank, Matrix: matrix,
	}
}

func consensusAxis(params param.Values) nmf.Axis {
	return nmf.Axis(slices.Index(axisNames[:], param.Get[string](params, consensusOver)))
}

func planRank(ctx context.Context, req *kind.Request) (int64, error) {
	in, err := newInput(ctx, req)
	if err == nil {
		err = in.checkNonNegative(ctx)
	}
	if err != nil {
		return 0, err
	}
	shorter := nmf.Mixing
	if in.length(nmf.Sources) < in.length(nmf.Mixing) {
		shorter = nmf.Sources
	}
	setDefaults(req.Params, fitDefaults)
	setDefaults(req.Params, param.Values{
		ranksName: upTo(1 + min(8, in.length(shorter), req.Limits.Components))[1:], "init": string(nmf.Random), consensusOver: axisNames[shorter],
	})
	over := consensusAxis(req.Params)
	setDefaults(req.Params, param.Values{normalizeName: factorNames[over.Other()] + "_l2"})
	largest, err := in.checkRanks()
	if err != nil {
		return 0, err
	}
	size, cores, kept := in.size(largest, in.givenLoss()), parallel.Cores(), int64(0)
	for _, k := range param.Get[[]int](req.Params, ranksName) {
		kept += 8 * (int64(k)*int64(size.Rows+size.Cols) + int64(param.Get[int](req.Params, "runs"))*int64(in.length(over)))
	}
	clustered := int64(min(in.length(over), nmf.MostClustered))
	// Beside the data there is a copy with cells held out, which if dense has weights too. Each core runs its own fit.
	return in.planMemory(3*size.DataBytes(), kept+int64(cores)*(size.WorkBytes(1)+8*clustered*clustered)), nil
}

type rankResult struct {
	Recommended   int               `json:"recommended"`
	Reason        string            `json:"reason"`
	Loss          nmf.Loss          `json:"loss"`
	Spans         map[string]string `json:"spans"`
	ConsensusOver string            `json:"consensus_over"`
	Ranks         []rankRow         `json:"ranks"`
}

// rankRow is nmf.Rank under its public names.
type rankRow struct {
	Rank          int     `json:"rank"`
	RelativeError float64 `json:"relative_error"`
	LossValue     float64 `json:"loss_value"`
	HeldOutError  float64 `json:"held_out_error"`
	HeldOutLoss   float64 `json:"held_out_loss"`
	HeldOutSpread float64 `json:"held_out_standard_error"`
	Perplexity    float64 `json:"perplexity,omitempty"`
	Cophenetic    float64 `json:"cophenetic_correlation"`
	Dispersion    float64 `json:"dispersion"`
	// LeafOrder lists rows of the consensus matrix so that its blocks show, and Clusters has the group of each of those.
	LeafOrder []int `json:"leaf_order"`
	Clusters  []int `json:"clusters"`
}

func runRank(ctx context.Context, req *kind.Request) (*kind.Output, error) {
	in, err := newInput(ctx, req)
	if err != nil {
		return nil, err
	}
	defer in.close()
	problem, d, err := in.load(ctx, in.givenLoss())
	if err != nil {
		return nil, err
	}
	opts := nmf.RankOptions{
		Options: fitOptions(req.Params, problem.Loss), Ranks: param.Get[[]int](req.Params, ranksName),
		Runs: param.Get[int](req.Params, "runs"), Over: consensusAxis(req.Params),
	}
	opts.Unit, opts.Norm = normalisation(req.Params)
	opts.Progress = req.Progress
	ranking, err := nmf.CompareRanks(ctx, problem, d, opts)
	if err != nil {
		return nil, err
	}
	out := in.newOutput()
	result := rankResult{Recommended: ranking.Recommended, Reason: ranking.Reason, Loss: problem.Loss, Spans: spans, ConsensusOver: axisNames[opts.Over]}
	for _, r := range ranking.Ranks {
		result.Ranks = append(result.Ranks, out.addRank(r))
		if r.Rank == ranking.Recommended {
			err = out.adopt(ctx, r.Best.Model, nmf.Sources)
		}
	}
	out.state.Recommended = ranking.Recommended
	in.warnOfRanking(ranking)
	return out.finish(result), err
}

func (o *output) addRank(r nmf.Rank) rankRow {
	items, runs := r.Labels.Dims()
	o.keep(storedName(labelsName, r.Rank), engine.InMemory(r.Labels), numbered("run", runs))
	o.list(consensus, r.Rank, items, items, false)
	o.addModel(r.Best.Model, r.Rank, numbered(componentPrefix, r.Rank))
	return rankRow{
		Rank: r.Rank, RelativeError: r.Best.RelativeError, LossValue: r.Best.LossValue,
		HeldOutError: r.HeldOutError, HeldOutLoss: r.HeldOutLoss, HeldOutSpread: r.HeldOutSpread, Perplexity: r.Perplexity,
		Cophenetic: r.Cophenetic, Dispersion: r.Dispersion, LeafOrder: r.Order, Clusters: r.Clusters,
	}
}

func (in *input) warnOfRanking(ranking *nmf.Ranking) {
	last, unconverged := ranking.Ranks[len(ranking.Ranks)-1], 0
	if last.Rank == ranking.Recommended && last.Rank < min(in.length(nmf.Sources), in.length(nmf.Mixing)) {
		in.warn("rank_at_limit", "the recommended rank, %d, is the largest that was tried; try larger ones too", last.Rank)
	}
	for _, r := range ranking.Ranks {
		unconverged += r.Unconverged
	}
	if unconverged > 0 {
		in.warn("not_converged", "%d of the runs used up max_iterations, which lowers their consensus", unconverged)
	}
	if items, _ := last.Labels.Dims(); items > nmf.MostClustered {
		in.warn("consensus_sampled", "the cophenetic correlation and the leaf order are those of a random %d of the %d items; the consensus matrices are whole", nmf.MostClustered, items)
	}
}

func (s *stored) consensus(ctx context.Context) (*dataset.Table, error) {
	labels, _, err := s.read(ctx, labelsName)
	if err != nil {
		return nil, err
	}
	items, _ := labels.Dims()
	names := (&input{data: s.data, channels: s.Channels.Positions()}).names(consensusAxis(s.job.Params))
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) != items { // A table's columns need distinct names.
		names = numbered("", items)
	}
	meta := dataset.Meta{Samples: items, Channels: columnsNamed(names), NamedChannels: true, RowNames: names}
	return &dataset.Table{Meta: meta, Values: nmf.ConsensusMatrix(labels)}, nil
}
