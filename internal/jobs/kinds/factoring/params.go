// Package factoring holds the kinds that factor a matrix as X ≈ sources·mixingᵀ with
// no unmixing matrix: nmf, nmf_rank and factor, and apply for NMF models.
package factoring

import (
	"strings"

	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Names and values of parameters that the code reads.
const (
	auto, online   = "auto", "online"
	componentsName = "components"
	dictionaryID   = "dictionary_dataset_id"
	weightsID      = "weights_dataset_id"
	modelJobID     = "model_job_id"
	normalizeName  = "normalize"
	ranksName      = "ranks"
	solverName     = "solver"
)

var (
	// factorNames, axisNames and penaltyNames are by nmf.Axis.
	factorNames  = [2]string{"sources", "mixing"}
	axisNames    = [2]string{"samples", "channels"}
	penaltyNames = [2]string{"l1_sources", "l1_mixing"}
)

func choice(name, group string, byDefault any, description string, choices ...string) param.Param {
	return param.Param{Name: name, Types: []param.Type{param.Choice}, Choices: choices, Default: byDefault, Group: group, Description: description}
}

func count(name, group string, least, most float64, byDefault any, description string) param.Param {
	return param.Param{Name: name, Types: []param.Type{param.Integer}, Min: &least, Max: &most, Default: byDefault, Group: group, Description: description}
}

func rankList(description string) param.Param {
	return param.Param{Name: ranksName, Types: []param.Type{param.Integers}, Min: new(1.0), Group: common.GroupModel, Description: description}
}

func described(p param.Param, description string) param.Param {
	p.Description = description
	return p
}

func penalty(axis nmf.Axis) param.Param {
	return param.Param{
		Name: penaltyNames[axis], Types: []param.Type{param.Number}, Min: new(0.0), Max: new(1e6), Default: 0.0, Group: common.GroupModel,
		Description: "Strength of an L1 penalty that makes " + factorNames[axis] + " sparser, with the other factor at unit length. " +
			"It does not depend on the data's scale: under frobenius, 1 shrinks each entry by the root mean square of the data.",
	}
}

// fitParams are those that nmf and nmf_rank share. A dictionary makes some of them meaningless, so those get their defaults in Plan.
func fitParams() []param.Param {
	tolerance := described(common.Tolerance, "Stop when an iteration lowers the loss by less than this share. A loss far below that of a 1% error counts as about that. "+
		"auto suits it to the matrix's shape, and is strictest for small ones. With a dictionary it bounds the relative step of each row.")
	tolerance.Types, tolerance.Choices, tolerance.Default = []param.Type{param.Number, param.Choice}, []string{auto}, auto
	return []param.Param{
		choice("loss", common.GroupModel, auto, "frobenius is least squares, kl the Poisson likelihood of counts, and l1 resists gross outliers. "+
			"auto is kl when every value is a whole number, and else frobenius.", auto, string(nmf.Frobenius), string(nmf.KL), string(nmf.L1)),
		penalty(nmf.Sources), penalty(nmf.Mixing),
		choice(normalizeName, common.GroupModel, nil, "Which factor has columns of unit size, and by which norm. "+
			"The default is mixing_l2; in nmf_rank it is the factor that the consensus is not over.",
			"mixing_l2", "mixing_l1", "mixing_max", "sources_l2", "sources_l1", "sources_max"),
		{
			Name: weightsID, Types: []param.Type{param.DatasetID}, Group: common.GroupModel,
			Description: "A dataset of the same shape, whose values multiply each cell's loss. Zero or missing leaves the cell out.",
		},
		choice(solverName, common.GroupSolver, auto, "hals is accelerated coordinate descent. multiplicative is Lee and Seung's rules, which never raise the loss, "+
			"and extrapolated is those with momentum. online streams the data from disk. auto picks the fastest, and online when the data do not fit in memory.",
			auto, string(nmf.HALS), string(nmf.Multiplicative), string(nmf.Extrapolated), online),
		choice("init", common.GroupSolver, nil, "How the first start is made. The default is nndsvd, and random in nmf_rank.", string(nmf.NNDSVD), string(nmf.Random)),
		count("restarts", common.GroupSolver, 1, 1000, nil, "How many starts to run, keeping the one that ends lowest. Those after the first are random. The default is 1."),
		described(common.MaxIterations, "The most iterations to take. The default is 2,000, or 500 with a dictionary."),
		tolerance,
		{
			Name: "factor_tolerance", Types: []param.Type{param.Number}, Min: new(0.0), Group: common.GroupSolver,
			Description: "Also stop when an iteration changes mixing by less than this share of its size. The default is 1e-6.",
		},
		common.Seed, common.Channels, common.ExcludeChannels,
	}
}

func setDefaults(params, defaults param.Values) {
	for name, value := range defaults {
		if !params.Has(name) {
			params[name] = value
		}
	}
}

// fitDefaults are those of fitParams that nmf and nmf_rank have in common.
var fitDefaults = param.Values{"restarts": 1, common.MaxIterations.Name: 2000, "factor_tolerance": 1e-6}

func seedOf(params param.Values) uint64 {
	return uint64(param.Get[int](params, common.Seed.Name)) //nolint:gosec // Its least value is 0.
}

func fitOptions(params param.Values, loss nmf.Loss) nmf.Options {
	opts := nmf.Options{
		Components: param.Get[int](params, componentsName), Loss: loss, Seed: seedOf(params),
		Init: nmf.Init(param.Get[string](params, "init")), Restarts: param.Get[int](params, "restarts"),
		MaxIterations: param.Get[int](params, common.MaxIterations.Name), Tolerance: param.Get[float64](params, common.Tolerance.Name),
		FactorTolerance: param.Get[float64](params, "factor_tolerance"),
	}
	for axis, name := range penaltyNames {
		opts.Penalties[axis] = param.Get[float64](params, name)
	}
	if solver := param.Get[string](params, solverName); solver != auto && solver != online {
		opts.Solver = nmf.Solver(solver)
	}
	return opts
}

func normalisation(params param.Values) (nmf.Axis, nmf.Norm) {
	factor, norm, _ := strings.Cut(param.Get[string](params, normalizeName), "_")
	if factor == factorNames[nmf.Sources] {
		return nmf.Sources, nmf.Norm(norm)
	}
	return nmf.Mixing, nmf.Norm(norm)
}
