package linear

import (
	"slices"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

func types(t ...param.Type) []param.Type { return t }

func whenAlgorithm(names ...string) *param.Condition {
	return &param.Condition{Name: "algorithm", In: names}
}

func grouped(group string, params ...param.Param) []param.Param {
	for i := range params {
		params[i].Group = group
	}
	return params
}

// PreparationParams lists the parameters that Prepare follows.
func PreparationParams() []param.Param {
	return grouped(common.GroupPreparation, common.Channels, common.ExcludeChannels,
		param.Param{
			Name: "scale", Types: types(param.Choice), Choices: []string{"auto", "channel", "none"}, Default: "auto",
			Description: "How channels are weighed in PCA, order, explained variance and sign. auto evens out groups of channels that differ in unit, type or (over 1,000 times) size; channel standardises each.",
		},
		param.Param{
			Name: "highpass_hz", Types: types(param.Number), Above: new(0.0),
			Description: "Remove slower changes from what is fitted, with no shift of phase. 1 suits EEG and MEG.",
		},
		param.Param{
			Name: "lowpass_hz", Types: types(param.Number), Above: new(0.0),
			Description: "Remove faster changes from what is fitted, with no shift of phase.",
		},
		param.Param{
			Name: "decimate", Types: types(param.Integer), Min: new(1.0), Max: new(1e6),
			Description: "Fit one sample in so many, after filtering.",
		},
		param.Param{
			Name: "temporal_whitening", Types: types(param.Integer), Min: new(0.0), Max: new(1000.0),
			Description: "The order of one autoregressive filter, fitted to all channels and applied to each before the fit.",
		},
		param.Param{
			Name: "exclude_samples", Types: types(param.Ranges),
			Description: "Ranges [start, end) of samples, from 0, to leave out of the fit. Spans that the file marks as bad are left out too.",
		},
		param.Param{
			Name: "reject_amplitude", Types: types(param.Number), Above: new(0.0),
			Description: "Leave out each second whose peak-to-peak size, after filtering, passes this on any fitted channel. It is in the dataset's units.",
		},
		param.Param{
			Name: "missing", Types: types(param.Choice), Choices: []string{"error", "skip"}, Default: "error",
			Description: "Whether a missing cell in a fitted channel is refused, or its sample left out of the fit.",
		},
		param.Param{
			Name: "mask_dataset_id", Types: types(param.DatasetID),
			Description: "For NIfTI: a volume on the same grid, whose non-zero voxels are fitted. The default leaves out the background.",
		},
	)
}

var (
	methods = []string{string(whiten.PCA), string(whiten.ZCA), string(whiten.Cholesky), string(whiten.BiasCorrected)}

	componentsParam = param.Param{
		Name: "components", Types: types(param.Integer, param.Number, param.Choice), Above: new(0.0), Default: whiten.Auto, Group: common.GroupModel,
		Choices:     []string{whiten.Auto, whiten.Rank, whiten.AIC, whiten.MDL, whiten.Laplace},
		Description: "How many components to keep: a number, a share of the variance below 1, or a rule. auto drops only directions that are null or part of a flat Gaussian floor.",
	}
	noiseVarianceParam = param.Param{
		Name: "noise_variance", Types: types(param.Number), Above: new(0.0), Group: common.GroupModel,
		Description: "The known variance of white noise on every channel, in the dataset's units squared. The default is the mean of the dropped eigenvalues.",
	}
	noiseCovarianceParam = param.Param{
		Name: "noise_covariance", Types: types(param.Matrix), Group: common.GroupModel,
		Description: "The known covariance of the noise, with a row for every channel or for every fitted one. Directions are then ranked by signal to noise.",
	}

	// SubjectComponents is the parameter that a kind adds to PreparationParams if it takes groups.
	SubjectComponents = param.Param{
		Name: "subject_components", Types: types(param.Integer), Min: new(1.0), Group: common.GroupPreparation,
		Description: "For a group of NIfTI series: the principal components kept of each before they are stacked. The default is 100, fewer for over ten subjects, and at least twice components.",
	}
)

// ICAParams lists the parameters of the ica kind, in a new slice.
func ICAParams() []param.Param {
	var algorithms []string
	for _, a := range ica.Algorithms {
		algorithms = append(algorithms, a.Name)
	}
	model := grouped(common.GroupModel,
		param.Param{
			Name: "algorithm", Types: types(param.Choice), Choices: algorithms,
			Description: "The method. The default is " + algorithms[0] + ", or " + noiseAwareDefault + " after bias_corrected whitening.",
		},
		componentsParam,
		param.Param{
			Name: "whitening", Types: types(param.Choice), Choices: methods,
			Description: "The whitening before the fit. The default is pca, or bias_corrected for gaussian_moments and probabilistic, and where noise is given and the algorithm can use it.",
		},
		noiseVarianceParam, noiseCovarianceParam,
		param.Param{
			Name: "sort", Types: types(param.Choice), Choices: []string{"variance", "kurtosis"}, Default: "variance",
			Description: "Number the components by falling explained variance, or by falling kurtosis.",
		},
		param.Param{
			Name: "reference_channels", Types: types(param.Channels),
			Description: "Channels that record an artifact, to correlate with each component. The default is those marked or named as EOG or ECG.",
		},
		param.Param{
			Name: "reference_threshold", Types: types(param.Number), Above: new(0.0), Max: new(1.0), Default: 0.45,
			Description: "A component is suggested for exclusion when its correlation with a reference passes this in size.",
		},
	)
	return slices.Concat(model, PreparationParams(), []param.Param{SubjectComponents}, solverParams())
}

func solverParams() []param.Param {
	return grouped(common.GroupSolver, common.Seed, common.MaxIterations, common.Tolerance, common.InitJobID,
		param.Param{
			Name: "orthogonal", Types: types(param.Boolean), Default: true, When: whenAlgorithm("picard"),
			Description: "Keep the sources exactly uncorrelated.",
		},
		param.Param{
			Name: "extended", Types: types(param.Boolean), Default: true, When: whenAlgorithm("picard", "infomax"),
			Description: "Allow sources with lighter tails than a Gaussian.",
		},
		param.Param{
			Name: "nonlinearity", Types: types(param.Choice), Choices: []string{"logcosh", "exp", "cube"}, Default: "logcosh",
			When:        whenAlgorithm("fastica", "gaussian_moments", "orthogonal_gradient"),
			Description: "The contrast function. exp is the most robust to outliers, and cube the least.",
		},
		param.Param{
			Name: "deflation", Types: types(param.Boolean), Default: false, When: whenAlgorithm("fastica", "gaussian_moments"),
			Description: "Find the components one after another, not all at once.",
		},
		param.Param{
			Name: "contrast", Types: types(param.Choice), Choices: []string{"negentropy", "kurtosis", "sum"}, Default: "negentropy",
			When:        whenAlgorithm("orthogonal_gradient"),
			Description: "What to optimise: approximate negentropy, squared kurtosis, or the plain sum of the nonlinearity's means.",
		},
		param.Param{
			Name: "retraction", Types: types(param.Choice), Choices: []string{"exponential", "polar"}, Default: "exponential",
			When:        whenAlgorithm("orthogonal_gradient"),
			Description: "How a step returns to the orthogonal matrices.",
		},
		param.Param{
			Name: "lags", Types: types(param.Integers), Min: new(1.0), When: whenAlgorithm("sobi", "amuse"),
			Description: "The lags, in fitted samples. The default is 1 to 100 (at most a third of the samples) for sobi, and 1 for amuse.",
		},
		param.Param{
			Name: "inference", Types: types(param.Choice), Choices: []string{"mode", "saem"}, Default: "mode", When: whenAlgorithm("probabilistic"),
			Description: "Use each sample's most probable sources, or draw them by stochastic EM.",
		},
	)
}
