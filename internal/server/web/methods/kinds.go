package methods

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/icad-project/icad/internal/jobs/param"
)

func (w *writer) whitening(method string) string {
	switch method {
	case "zca":
		return "zero-phase component analysis " + w.cite(kessy2018)
	case "cholesky":
		return "the Cholesky factor of their covariance " + w.cite(kessy2018)
	case "bias_corrected":
		return "probabilistic principal component analysis, which corrects for sensor noise " + w.cite(tipping1999)
	}
	return "principal component analysis " + w.cite(hotelling1933)
}

func (w *writer) whiten() {
	w.say("They were centred and whitened by %s, keeping %d of %s.", w.whitening(w.choice("method")), w.Components, count(w.Rank, "dimension"))
}

func (w *writer) order() {
	w.say("The number of sources was estimated from the eigenvalues of the covariance by AIC %s, KIC %s, MDL %s, the Laplace evidence %s and the Marchenko-Pastur edge %s.",
		w.cite(akaike1974), w.cite(cavanaugh1999), w.cite(wax1985), w.cite(minka2000), w.cite(marchenko1967))
	if w.Subsample > 1 {
		w.say("To allow for dependence between samples, they were thinned by a step of %d %s.", w.Subsample, w.cite(li2007))
	}
	w.say("The recommended order was %d.", w.Recommended)
}

func (w *writer) algorithm() string {
	extended := ""
	if param.Get[bool](w.params, "extended") {
		extended = "extended "
	}
	switch name := w.choice("algorithm"); name {
	case "adaptive":
		return "maximum likelihood with each source's score function fitted by score matching " + w.cite(hyvarinen2005) + " and preconditioned as in Picard " + w.cite(ablin2018) + ", started from FastICA " + w.cite(hyvarinen1999)
	case "picard":
		if param.Get[bool](w.params, "orthogonal") {
			extended = "orthogonal " + extended
		}
		return extended + "Picard " + w.cite(ablin2018)
	case "fastica":
		scheme := "symmetric"
		if param.Get[bool](w.params, "deflation") {
			scheme = "deflationary"
		}
		return fmt.Sprintf("%s FastICA with the %s nonlinearity %s", scheme, w.choice("nonlinearity"), w.cite(hyvarinen1999))
	case "infomax":
		if extended != "" {
			return "extended Infomax " + w.cite(bell1995, lee1999)
		}
		return "Infomax " + w.cite(bell1995)
	case "orthogonal_gradient":
		return fmt.Sprintf("gradient steps on the orthogonal group with the %s contrast %s", w.choice("contrast"), w.cite(plumbley2005))
	case "jade":
		return "JADE " + w.cite(cardoso1993)
	case "sobi":
		return "SOBI " + w.cite(belouchrani1997)
	case "amuse":
		return "AMUSE " + w.cite(tong1991)
	case "gaussian_moments":
		return "FastICA with Gaussian moments " + w.cite(hyvarinen1999b)
	case "probabilistic":
		if w.choice("inference") == "saem" {
			return "probabilistic ICA, fitted by stochastic approximation EM " + w.cite(allassonniere2012)
		}
		return "probabilistic ICA, fitted by the mode approximation " + w.cite(allassonniere2012)
	default:
		return name
	}
}

func (w *writer) separation(into string) {
	independence, noun := "", "components"
	if into == "1" {
		noun = "component"
	}
	if v := w.data.Volume; v != nil && !v.VoxelsAreChannels {
		independence = "spatially "
		if w.datasets > 1 {
			w.say("The subjects were each reduced by principal component analysis, and stacked %s.", w.cite(calhoun2001))
		}
	}
	w.say("They were whitened by %s, and separated into %s %sindependent %s by %s.", w.whitening(w.choice("whitening")), into, independence, noun, w.algorithm())
}

func (w *writer) ica() {
	w.separation(fmt.Sprint(w.Components))
	w.convergence()
	if n := len(w.SuggestedExclude); n > 0 {
		w.say("%s %s (numbered from 0) correlated with a reference channel by more than %g.", english.PluralWord(n, "Component", ""),
			english.WordSeries(numerals(w.SuggestedExclude), "and"), param.Get[float64](w.params, "reference_threshold"))
	}
}

func (w *writer) reliability() {
	w.ica()
	varied := map[string]string{"init": "starting points", "bootstrap": "bootstrap samples", "both": "starting points and bootstrap samples"}[w.choice("resample")]
	runs := fmt.Sprintf("%s with different %s", count(param.Get[int](w.params, "runs"), "run"), varied)
	switch w.choice("method") {
	case "icasso":
		w.say("Stability was assessed by ICASSO %s over %s.", w.cite(himberg2004), runs)
	case "raicar":
		w.say("Reproducibility was assessed by RAICAR %s over %s.", w.cite(yang2008), runs)
	default:
		w.say("Reliability was assessed by fitting halves of the data apart and matching their components by correlation.")
	}
}

func (w *writer) sweep() {
	w.separation(w.list("orders"))
	w.say("Components of neighbouring orders were linked by their correlation, to show where they merge and split.")
}

func (w *writer) factorisation() string {
	loss := map[string]string{"frobenius": "the squared error", "kl": "the Kullback-Leibler divergence", "l1": "the absolute error"}[cmp.Or(w.Loss, w.choice("loss"))]
	text := "non-negative matrix factorisation " + w.cite(leeSeung1999)
	if loss != "" {
		text += ", minimising " + loss
	}
	switch cmp.Or(w.Solver, w.choice("solver")) {
	case "hals":
		text += " by coordinate descent in the manner of hierarchical alternating least squares " + w.cite(cichocki2009)
	case "multiplicative":
		text += " by multiplicative updates"
	case "extrapolated":
		text += " by multiplicative updates with extrapolation"
	case "online":
		text += " by online updates " + w.cite(mairal2010)
	}
	return text
}

func (w *writer) nmf() {
	w.say("They were decomposed into %s by %s.", count(w.Components, "component"), w.factorisation())
	if w.params.Has("dictionary_dataset_id") {
		w.say("One factor was held fixed at a given dictionary.")
	} else if w.choice("init") == "nndsvd" {
		w.say("The factors were started from NNDSVD %s.", w.cite(boutsidis2008))
	}
	if restarts := param.Get[int](w.params, "restarts"); restarts > 1 {
		w.say("The best of %d starts was kept.", restarts)
	}
	if sources, mixing := param.Get[float64](w.params, "l1_sources"), param.Get[float64](w.params, "l1_mixing"); sources+mixing > 0 {
		w.say("The L1 penalties were %g on the sources and %g on the mixing matrix.", sources, mixing)
	}
	w.convergence()
}

func (w *writer) nmfRank() {
	w.say("They were decomposed at ranks %s by %s, with %s at each.", w.list("ranks"), w.factorisation(), count(param.Get[int](w.params, "runs"), "run"))
	w.say("Ranks were compared by their error on held-out cells and by the cophenetic correlation of the consensus matrix %s. The recommended rank was %d.", w.cite(brunet2004), w.Recommended)
}

func (w *writer) factor() {
	model, paper := "A Bayesian factor model with Gaussian noise and Bernoulli selection ", knowles2011
	if w.choice("model") == "poisson" {
		model, paper = "A Bayesian Gamma-Poisson factor model ", cemgil2009
	}
	model += w.cite(paper)
	tried := fmt.Sprint("up to ", param.Get[int](w.params, "components"))
	if w.params.Has("ranks") {
		tried = w.list("ranks")
	}
	w.say("%s was fitted by variational inference with %s components, and the evidence supported %s.", model, tried, count(w.ActiveComponents, "active component"))
	if w.choice("inference") == "gibbs" {
		w.say("The posterior was drawn by Gibbs sampling, in %s of %s after %d discarded. With their labels aligned, the largest split R-hat %s was %.2f, and the fewest effective draws were %.0f.",
			count(param.Get[int](w.params, "chains"), "chain"), count(param.Get[int](w.params, "draws"), "draw"), param.Get[int](w.params, "burn_in"),
			w.cite(gelman1992), w.RHat, w.EffectiveDraws)
	}
	w.convergence()
	w.say("Credible intervals hold %.4g%% of the posterior.", 100*param.Get[float64](w.params, "credible_level"))
}

func (w *writer) apply() {
	how := "matching channels by name"
	if w.data.Volume != nil {
		how = "by dual regression " + w.cite(nickerson2017)
	}
	w.say("The model of job %s was applied to them, %s. That job's report describes the fit.", w.choice("model_job_id"), how)
}
