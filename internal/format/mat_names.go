package format

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/matfile"
)

// A MAT-file has no place for names or a rate, so people save them beside the matrix.
var (
	rateVariable   = regexp.MustCompile(`(?i)^(fs|sr|srate|sfreq|fsample|samp(le|ling)?_?(rate|freq|frequency))(_?hz)?$`)
	namesVariable  = regexp.MustCompile(`(?i)name|label|chan|electrode|gene|ids?$`)
	columnVariable = regexp.MustCompile(`(?i)^col|^ch|columns$`)
	rowVariable    = regexp.MustCompile(`(?i)^row|rows$`)
	substitution   = regexp.MustCompile(`^[ACGT]>[ACGT]$`)
)

// textList is a sibling variable with one text for each row, or for each column.
type textList struct {
	name  string
	texts []string
}

// describeVariable gives a table the names, units and rate that lie beside its matrix.
func describeVariable(t *dataset.Table, chosen *matfile.Array, siblings matfile.Fields, opts Options) (err error) {
	rows, cols := t.Values.Dims()
	if t.SampleRate, err = siblingRate(&t.Meta, chosen, siblings); err != nil {
		return err
	}
	var forRows, forColumns []textList
	for _, a := range siblings {
		count := a.Len()
		if a.Class == matfile.Char {
			count = a.Dims[0]
		}
		if (count != rows && count != cols) || (a.Class == matfile.Char && count == 1) {
			continue
		}
		texts, err := a.Strings()
		if err != nil {
			return err
		}
		// The axes of a square matrix can be told apart only by the list's name.
		switch list := (textList{a.Name, texts}); {
		case len(texts) == cols && (rows != cols || columnVariable.MatchString(a.Name) || a.Name == "units"):
			forColumns = append(forColumns, list)
		case len(texts) == rows && (rows != cols || rowVariable.MatchString(a.Name)):
			forRows = append(forRows, list)
		}
	}
	t.RowNames = chooseNames(forRows)
	if opts.Rows == "channels" && forColumns == nil {
		cols = 1 // They are about to become samples, and one is enough to carry the rounding.
	}
	if err := checkChannelCount(cols); err != nil {
		return err
	}
	t.Channels = slices.Repeat([]dataset.Channel{classRounding(chosen.Class)}, cols)
	for j, name := range chooseNames(forColumns) {
		t.Channels[j].Name = name
	}
	for _, list := range forColumns {
		t.LayoutAssumed = t.LayoutAssumed && list.name != "channel_names"
		for j, text := range list.texts {
			switch list.name {
			case "units":
				t.Channels[j].Unit = text
			case "channel_types":
				t.Channels[j].Type = typeFromWord(text)
			}
		}
	}
	return nil
}

// classRounding goes by the class, because MATLAB stores whole doubles as integers and scipy does not.
func classRounding(class matfile.Class) dataset.Channel {
	switch class {
	case matfile.Double, matfile.Sparse:
		return dataset.Channel{RelativeStep: dataset.DoubleStep}
	case matfile.Single:
		return dataset.Channel{RelativeStep: dataset.SingleStep}
	default:
		return dataset.Channel{Step: 1}
	}
}

func siblingRate(meta *dataset.Meta, chosen *matfile.Array, siblings matfile.Fields) (rate float64, err error) {
	var first string
	for _, a := range siblings {
		if a == chosen || !rateVariable.MatchString(a.Name) {
			continue
		}
		v, ok, err := a.Scalar()
		switch {
		case err != nil:
			return 0, err
		case !ok || !(v > 0) || math.IsInf(v, 0):
		case rate == 0:
			rate, first = v, a.Name
		case v != rate:
			meta.Warnings = append(meta.Warnings, fault.Warnf("sample_rate_unclear",
				"%s is %g and %s is %g, so neither was taken as the rate; give sample_rate", first, rate, a.Name, v))
			return 0, nil
		}
	}
	return rate, nil
}

// chooseNames picks the list that names an axis. One whose texts repeat is more
// likely classes or units, unless it is called names.
func chooseNames(lists []textList) []string {
	if names := mutationTypes(lists); names != nil {
		return names
	}
	var best []string
	bestScore := 0
	for _, list := range lists {
		score := 0
		if lower := strings.ToLower(list.name); lower == "units" || lower == "channel_types" {
			continue
		} else if strings.Contains(lower, "name") {
			score++
		}
		if len(slices.Compact(slices.Sorted(slices.Values(list.texts)))) == len(list.texts) {
			score += 2
			if namesVariable.MatchString(list.name) {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = list.texts, score
		}
	}
	return best
}

// mutationTypes joins the two lists of the Sanger signature framework, substitutions
// and their contexts, into the names that COSMIC uses, such as A[C>T]G.
func mutationTypes(lists []textList) []string {
	find := func(name string) []string {
		if i := slices.IndexFunc(lists, func(l textList) bool { return l.name == name }); i >= 0 {
			return lists[i].texts
		}
		return nil
	}
	changes, contexts := find("types"), find("subtypes")
	if changes == nil || contexts == nil {
		return nil
	}
	names := make([]string, len(changes))
	for i, context := range contexts {
		middle := len(context) / 2
		if !substitution.MatchString(changes[i]) || len(context)%2 == 0 {
			return nil
		}
		names[i] = context[:middle] + "[" + changes[i] + "]" + context[middle+1:]
	}
	return names
}
