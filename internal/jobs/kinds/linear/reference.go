package linear

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/prepare"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

var (
	// The names match VEOG, EOG1, E1_EOG and ECG II, but not ECoG or geography.
	eyeName   = regexp.MustCompile(`(?i)(^|[^a-z])[vhlrb]{0,2}EOG[vhlrdub]{0,2}($|[^a-z])`)
	heartName = regexp.MustCompile(`(?i)(^|[^a-z])E[CK]G[lri]{0,3}($|[^a-z])`)
	// Electrodes on the forehead stand in for an eye channel when they are given as references.
	foreheadName = regexp.MustCompile(`(?i)(^|[^a-z])Fp[12z]`)
)

// Blinks and saccades lie in this band, in hertz, above drift and below muscle.
const eyeHighpass, eyeLowpass = 1, 10

// references returns the channels that record artifacts.
func (in *Input) references() ([]int, error) {
	const name = "reference_channels"
	switch {
	case in.params.Has(name) && in.Spatial():
		return nil, fault.Invalidf(name, "this dataset's channels are volumes, which cannot be references; leave it out")
	case in.params.Has(name):
		return common.FindChannels(&in.Table.Meta, in.params, name)
	case in.Table.Volume != nil:
		return nil, nil
	}
	var channels []int
	for j, c := range in.Table.Channels {
		// Among thousands of genes, the patterns alone would be slow.
		mayMatch := strings.ContainsAny(c.Name, "gG") && strings.ContainsAny(c.Name, "oOcCkK")
		if c.Type == dataset.EOG || c.Type == dataset.ECG || (mayMatch && (eyeName.MatchString(c.Name) || heartName.MatchString(c.Name))) {
			channels = append(channels, j)
		}
	}
	if len(in.Channels) == len(slices.DeleteFunc(slices.Clone(channels), func(j int) bool { return !slices.Contains(in.Channels, j) })) {
		return nil, nil // In a recording of the heart alone, the heart is no artifact.
	}
	return channels, nil
}

// correlateReferences fills in each component's correlations, and the components to exclude.
func (w *Whitened) correlateReferences(ctx context.Context, f *Fitted) error {
	references, err := w.references()
	if err != nil {
		return err
	}
	byBand := map[bool][]int{}
	for _, j := range references {
		c := w.Table.Channels[j]
		if c.Min == c.Max {
			f.Warnings = append(f.Warnings, unusableReference(c.Name))
			continue
		}
		isEye := (c.Type == dataset.EOG || eyeName.MatchString(c.Name) || foreheadName.MatchString(c.Name)) && w.Table.SampleRate > 4*eyeHighpass
		byBand[isEye], f.Result.ReferenceChannels = append(byBand[isEye], j), append(f.Result.ReferenceChannels, c.Name)
	}
	eyeBand := prepare.Band{Highpass: eyeHighpass / w.Table.SampleRate}
	if w.Table.SampleRate > 2.2*eyeLowpass {
		eyeBand.Lowpass = eyeLowpass / w.Table.SampleRate
	}
	if err := w.correlate(ctx, f, byBand[true], eyeBand); err != nil {
		return err
	}
	if err := w.correlate(ctx, f, byBand[false], w.recipe.Band); err != nil {
		return err
	}
	f.Result.SuggestedExclude = []int{}
	for i, c := range f.Components {
		for _, correlation := range c.ReferenceCorrelation {
			if math.Abs(correlation) > param.Get[float64](w.params, "reference_threshold") {
				f.Result.SuggestedExclude = append(f.Result.SuggestedExclude, i)
				break
			}
		}
	}
	return nil
}

func unusableReference(name string) fault.Warning {
	return fault.Warnf("unusable_reference", "reference channel %q is constant or missing in the fitted samples, so no component was matched to it", name)
}

// correlate compares the sources with some references in a band, over the fitted rows.
func (w *Whitened) correlate(ctx context.Context, f *Fitted, references []int, band prepare.Band) error {
	if len(references) == 0 {
		return nil
	}
	// One product gives the sources and, below them, the references.
	k, model := len(f.Components), f.stored.Model
	columns := slices.Compact(slices.Sorted(slices.Values(slices.Concat(model.Columns, references))))
	place := func(channel int) int { i, _ := slices.BinarySearch(columns, channel); return i }
	weights := mat.NewDense(k+len(references), len(columns), nil)
	for i, j := range model.Columns {
		for c := range k {
			weights.Set(c, place(j), model.Filters.At(c, i))
		}
	}
	for r, j := range references {
		weights.Set(k+r, place(j), 1)
	}
	missing, err := w.missingRows(ctx, columns)
	if err != nil {
		return err
	}
	var covariance *mat.Dense
	if kept := w.Samples.Kept.Without(missing); kept.Len() > k+len(references) {
		filtered, err := prepare.Filter(ctx, view.Columns(w.Table.Values, columns), kept, band)
		if err != nil {
			return err
		}
		moments, err := whiten.Measure(ctx, view.Product(view.Rows(filtered, kept, 1), weights), false, nil)
		if err != nil {
			return err
		}
		covariance = moments.Covariance
	}
	for r, channel := range pick(w.Table.Channels, references) {
		// A constant comes out of a filter as rounding error.
		if covariance == nil || math.Sqrt(covariance.At(k+r, k+r)) <= 1e-11*max(-channel.Min, channel.Max) {
			f.Warnings = append(f.Warnings, unusableReference(channel.Name))
			continue
		}
		for i := range f.Components {
			c := &f.Components[i]
			if c.ReferenceCorrelation == nil {
				c.ReferenceCorrelation = map[string]float64{}
			}
			size := math.Sqrt(covariance.At(i, i)) * math.Sqrt(covariance.At(k+r, k+r))
			c.ReferenceCorrelation[channel.Name] = max(-1, min(1, covariance.At(i, k+r)/max(size, math.SmallestNonzeroFloat64)))
		}
	}
	return nil
}
