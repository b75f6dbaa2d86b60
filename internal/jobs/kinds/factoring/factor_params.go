package factoring

import (
	"slices"

	"github.com/icad-project/icad/internal/engine/factor"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Names and values of the factor kind's parameters.
const (
	modelName, gaussian, poisson      = "model", "gaussian", "poisson"
	inferenceName, gibbs, variational = "inference", "gibbs", "variational"
	levelName, offsetName             = "credible_level", "offset"
	groupPriors                       = "Priors"

	defaultBound      = 20
	defaultIterations = 1000
	defaultTolerance  = 1e-5
)

func when(name, value string, p param.Param) param.Param {
	p.When = &param.Condition{Name: name, In: []string{value}}
	return p
}

// priors holds both models' priors, of which a job uses one.
type priors struct {
	gaussian factor.GaussianPrior
	poisson  factor.PoissonPrior
}

func defaultPriors() *priors { return &priors{factor.DefaultGaussianPrior, factor.DefaultPoissonPrior} }

// priorField ties a parameter to a number of the priors, or to a shape that is learned unless it is given.
type priorField struct {
	model, name string
	number      *float64
	shape       *factor.ShapePrior
	description string
}

func (p *priors) fields() []priorField {
	g, c := &p.gaussian, &p.poisson
	return []priorField{
		{gaussian, "prior_selected", &g.On, nil, "With prior_unselected, the beta prior of the share of samples that select a component."},
		{gaussian, "prior_unselected", &g.Off, nil, "Raise it to favour components that few samples select."},
		{gaussian, "prior_weight_shape", &g.Precision.Shape, nil, "The shape of the inverse-gamma prior of the variance of a component's weights."},
		{gaussian, "prior_weight_scale", &g.Precision.Rate, nil, "The scale of that prior, as a share of the data's variance."},
		{gaussian, "prior_weight_mean", &g.MeanSpread, nil, "The prior variance of the mean of a component's weights, as a multiple of their variance."},
		{gaussian, "prior_noise_shape", &g.Noise.Shape, nil, "The shape of the gamma prior of the typical noise variance, as a share of the data's variance."},
		{gaussian, "prior_noise_rate", &g.Noise.Rate, nil, "The rate of that prior."},
		{gaussian, "prior_noise_pooling", nil, &g.Pooling, "The gamma shape of the channels' noise precisions. A large one makes them equal. auto learns it."},
		{poisson, "prior_sources_shape", nil, &c.Shapes[nmf.Sources], "The gamma shape of the entries of sources. Below 1 they are sparse. auto learns it."},
		{poisson, "prior_mixing_shape", nil, &c.Shapes[nmf.Mixing], "The same for mixing."},
		{poisson, "prior_size_shape", &c.Smallness.Shape, nil, "The shape of the inverse-gamma prior of what a component adds to the average cell."},
		{poisson, "prior_size_scale", &c.Smallness.Rate, nil, "The scale of that prior, as a share of the mean count."},
	}
}

// modelParams are those that only one model takes.
func modelParams() []param.Param {
	params := []param.Param{when(modelName, gaussian, param.Param{
		Name: offsetName, Types: []param.Type{param.Boolean, param.Choice}, Choices: []string{auto}, Default: auto, Group: common.GroupModel,
		Description: "Whether each channel has a constant of its own, which is the matrix mean. auto adds one if that raises the lower bound.",
	})}
	for _, f := range defaultPriors().fields() {
		p := param.Param{Name: f.name, Types: []param.Type{param.Number}, Min: new(1e-12), Max: new(1e6), Group: groupPriors, Description: f.description}
		if f.shape != nil {
			p.Types, p.Choices, p.Default, p.Min = append(p.Types, param.Choice), []string{auto}, auto, new(factor.AnyShape.Least)
		} else {
			p.Default = *f.number
		}
		params = append(params, when(modelName, f.model, p))
	}
	return params
}

func priorsOf(params param.Values) *priors {
	p := defaultPriors()
	for _, f := range p.fields() {
		if value := param.Get[float64](params, f.name); value > 0 && f.shape != nil {
			*f.shape = factor.ShapePrior{Least: value, Most: value}
		} else if value > 0 {
			*f.number = value
		}
	}
	return p
}

func factorParams() []param.Param {
	iterations := described(common.MaxIterations, "The most iterations to take at each rank.")
	tolerance := described(common.Tolerance, "Stop when an iteration raises the lower bound by less than this many nats for each entry of the factors.")
	iterations.Default, tolerance.Default = defaultIterations, defaultTolerance
	return slices.Concat([]param.Param{
		choice(modelName, common.GroupModel, auto, "gaussian has Gaussian noise, and components that each sample may select or not. "+
			"poisson is the Gamma-Poisson model of counts. auto is poisson when every value is a count.", auto, gaussian, poisson),
		{
			Name: componentsName, Types: []param.Type{param.Integer}, Min: new(1.0), Group: common.GroupModel,
			Description: "An upper bound: the job keeps only the components that the data support. The default is 20.",
		},
		rankList("Fit each of these numbers of components, and compare them by the lower bound. The default searches up to components."),
		choice(inferenceName, common.GroupSolver, gibbs, "gibbs samples the posterior. variational is several times faster, but its intervals are too narrow.", gibbs, variational),
		when(inferenceName, gibbs, count("chains", common.GroupSolver, 1, 64, 4, "How many chains to run.")),
		when(inferenceName, gibbs, count("draws", common.GroupSolver, 4, 1e9, nil, "How many draws each chain takes after burn_in. The default is 1,000, or 400 above 50,000 cells.")),
		when(inferenceName, gibbs, count("burn_in", common.GroupSolver, 0, 1e9, nil, "How many draws each chain discards first. The default is 300, or 150 above 50,000 cells.")),
		when(inferenceName, variational, iterations), when(inferenceName, variational, tolerance),
		{
			Name: levelName, Types: []param.Type{param.Number}, Min: new(0.5), Max: new(0.99), Default: 0.9, Group: common.GroupModel,
			Description: "The posterior probability between each _lower and _upper.",
		},
	}, modelParams(), []param.Param{common.Seed, common.Channels, common.ExcludeChannels})
}

func factorOptions(params param.Values) factor.Options {
	opts := factor.Options{
		Bound: param.Get[int](params, componentsName), Ranks: param.Get[[]int](params, ranksName), MaxIterations: defaultIterations, Tolerance: defaultTolerance,
		Chains: param.Get[int](params, "chains"), BurnIn: param.Get[int](params, "burn_in"), Draws: param.Get[int](params, "draws"),
		Level: param.Get[float64](params, levelName), Seed: seedOf(params),
	}
	if params[inferenceName] == variational {
		opts.MaxIterations, opts.Tolerance = param.Get[int](params, common.MaxIterations.Name), param.Get[float64](params, common.Tolerance.Name)
	}
	return opts
}
