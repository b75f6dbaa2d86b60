package factoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icad-project/icad/internal/engine/factor"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Factor returns the factor kind.
func Factor() *kind.Kind {
	return &kind.Kind{
		Name: "factor", Summary: "Fit a Bayesian factor model, which finds the number of components and gives each entry a credible interval.",
		Params: factorParams(), Plan: planFactor, Run: runFactor, Matrix: factorMatrix,
	}
}

func planFactor(ctx context.Context, req *kind.Request) (int64, error) {
	in, err := newInput(ctx, req)
	if err != nil {
		return 0, err
	}
	nonZeros, err := in.chooseModel(ctx)
	if err == nil {
		err = in.checkFactorable(ctx)
	}
	if err == nil {
		err = in.planBound()
	}
	if err != nil {
		return 0, err
	}
	in.setFactorDefaults()
	size := factor.Size{
		Rows: in.data.Samples, Cols: len(in.channels), NonZeros: nonZeros, Missing: in.missing(),
		Options: factorOptions(req.Params), Cores: parallel.Cores(),
	}
	if req.Params[modelName] == poisson {
		return baseBytes + size.PoissonBytes(), nil
	}
	return baseBytes + size.GaussianBytes(), nil
}

// setFactorDefaults adds the defaults that depend on the model or on the size of the data.
func (in *input) setFactorDefaults() {
	for _, p := range modelParams() {
		if p.When.In[0] == in.Params[modelName] {
			setDefaults(in.Params, param.Values{p.Name: p.Default})
		}
	}
	const smallCells = 50_000
	switch {
	case in.Params[inferenceName] != gibbs:
	case in.data.Samples*len(in.channels) <= smallCells:
		setDefaults(in.Params, param.Values{"draws": 1000, "burn_in": 300})
	default:
		setDefaults(in.Params, param.Values{"draws": 400, "burn_in": 150})
	}
}

// chooseModel settles auto, and refuses the Poisson model what is not a count. For that model it returns how many cells are above zero.
func (in *input) chooseModel(ctx context.Context) (nonZeros int64, err error) {
	if in.Params[modelName] == gaussian {
		return 0, nil
	}
	nonZeros, err = factor.CheckCounts(ctx, in.matrix())
	cell, notCounts := errors.AsType[*factor.NotCount](err)
	switch {
	case !notCounts:
		in.Params[modelName] = poisson
		return nonZeros, err
	case in.Params[modelName] == auto:
		in.Params[modelName] = gaussian
		return 0, nil
	}
	problem := "is not a whole number"
	if cell.Value < 0 {
		problem = "is negative"
	} else if cell.Value > factor.LargestCount {
		problem = fmt.Sprintf("is above %g", factor.LargestCount)
	}
	return 0, fault.Invalidf(modelName, "poisson needs counts, but the value at row %d, column %d (channel %q; both count from 0) %s: %v. "+
		"Give the raw counts, or use the gaussian model", cell.Row, in.channels[cell.Col], in.nameOf(nmf.Mixing, cell.Col), problem, cell.Value)
}

// checkFactorable refuses data with nothing in them. For the Gaussian model it leaves out the channels that do not vary, which have no noise.
func (in *input) checkFactorable(ctx context.Context) error {
	if in.data.Samples < 2 {
		return fault.Invalidf("", "the dataset has one sample, and a factor model needs two or more")
	}
	if len(in.channels) < 2 {
		return fault.Invalidf("", "there is one channel to fit, and a factor model needs two or more")
	}
	if in.Params[modelName] == poisson {
		return in.checkNonNegative(ctx)
	}
	var constant []string
	in.channels = slices.DeleteFunc(in.channels, func(j int) bool {
		c := in.data.Channels[j]
		if c.Min == c.Max {
			constant = append(constant, c.Name)
		}
		return c.Min == c.Max
	})
	switch {
	case len(in.channels) == 0:
		return fault.Invalidf("", "every sample is the same: all the fitted channels are constant, so there is nothing to factor")
	case len(in.channels) == 1:
		return fault.Invalidf("", "only one channel, %q, varies, and a factor model needs two or more", in.nameOf(nmf.Mixing, 0))
	case constant != nil:
		in.warn("constant_channels", "left out of the fit because they are constant or empty: %s", common.List(constant))
	}
	return nil
}

func (in *input) highestRank() int { return min(in.data.Samples, len(in.channels)) }

// planBound sets components to the most that will be tried. A bound above the matrix's rank is harmless, so it is lowered.
func (in *input) planBound() (err error) {
	given := param.Get[int](in.Params, componentsName)
	if given > in.Limits.Components {
		return in.checkRank(componentsName, given)
	}
	bound := min(cmp.Or(given, defaultBound), in.highestRank(), in.Limits.Components)
	if in.Params.Has(ranksName) {
		if bound, err = in.checkRanks(); err == nil && given > 0 && bound > given {
			err = fault.Invalidf(ranksName, "lists %d, which is above the %d of components; leave components out", bound, given)
		}
	}
	in.Params[componentsName] = bound
	return err
}

func runFactor(ctx context.Context, req *kind.Request) (*kind.Output, error) {
	in, err := newInput(ctx, req)
	if err == nil {
		err = in.checkFactorable(ctx)
	}
	if err != nil {
		return nil, err
	}
	req.Progress.Report("reading", 0)
	opts := factorOptions(req.Params)
	model, err := in.loadModel(ctx, opts)
	if err != nil {
		return nil, err
	}
	opts.Progress = req.Progress.Between(0.02, 1)
	fit, err := factor.Fit(ctx, model, opts)
	if err != nil {
		return nil, err
	}
	in.warnOfPosterior(fit, opts)
	out := in.newOutput()
	out.addPosterior(fit)
	err = out.describe(ctx, fit.Mean, fit.Shares)
	return out.finish(in.factorResultOf(fit, opts)), err
}

func (in *input) loadModel(ctx context.Context, opts factor.Options) (factor.Model, error) {
	priors := priorsOf(in.Params)
	if in.Params[modelName] == poisson {
		return factor.NewPoisson(ctx, in.matrix(), priors.poisson)
	}
	model, err := factor.NewGaussian(ctx, in.matrix(), linear.ChannelKinds(pick(in.data.Channels, in.channels)), priors.gaussian)
	if err != nil {
		return nil, err
	}
	switch in.Params[offsetName] {
	case auto:
		in.Progress.Report("weighing an offset", 0.01)
		err = model.ChooseOffset(ctx, opts.Bound, opts.Seed)
	case false:
		model.DropOffset()
	}
	return model, err
}

// Chains have mixed when R-hat is at most mixedRHat, and they hold enoughDraws effective draws, on everything that is watched.
const mixedRHat, enoughDraws = 1.1, 40

func hasMixed(m factor.Mixing) bool { return m.RHat <= mixedRHat && m.EffectiveDraws >= enoughDraws }

func (in *input) warnOfPosterior(fit *factor.Result, opts factor.Options) {
	if gaps := in.missing(); gaps > 0 {
		in.warn("missing_masked", "%d cells are missing. They were left out of the fit; reconstruction holds the model's estimates of them", gaps)
	}
	if fit.Empty {
		in.warn("no_components", "the data support no component: the channels look like independent noise. The one that is returned means nothing")
	} else if k := len(fit.Shares); k == opts.Bound && k < in.highestRank() && len(opts.Ranks) != 1 {
		in.warn("rank_at_limit", "all %d components that were allowed are active, so the data may hold more; allow more to see", k)
	}
	if fit.Incomplete {
		in.warn("weak_components", "the residuals hold a further component, so the intervals are too narrow. Gibbs sampling, with components in place of ranks, finds weaker ones than the lower bound does")
	}
	if len(fit.Loose) > 1 {
		in.warn("rotation_undetermined", "nearly every sample selects components %s, so the model fixes only the space that they span, not each of them. "+
			"Their intervals hold for the rotation that is shown; reconstruction does not depend on it", common.List(fit.Loose))
	}
	if fit.Chains == nil && in.Params[modelName] == poisson {
		in.warn("approximate_intervals", "variational intervals on counts are too narrow: those meant to cover 90%% cover about 80%%. The means are sound; for intervals, use Gibbs sampling")
	}
	if fit.Chains == nil && !fit.Converged {
		in.warn("not_converged", "the lower bound was still rising after %d iterations; raise max_iterations", fit.Iterations)
	}
	if fit.Chains != nil && !fit.Empty && !hasMixed(fit.Chains.Mixing) {
		unmixed := slices.DeleteFunc(upTo(len(fit.Shares)), func(c int) bool { return hasMixed(fit.Chains.Components[c]) })
		where := "the likelihood"
		if len(unmixed) > 0 {
			where = "components " + common.List(unmixed)
		}
		in.warn("not_mixed", "the chains have not mixed on %s: R-hat reaches %.2f (want %g or less), and effective draws fall to %.0f (want %d or more). "+
			"The intervals may be off; raise draws and burn_in, or lower components", where, fit.Chains.RHat, mixedRHat, fit.Chains.EffectiveDraws, enoughDraws)
	}
}
