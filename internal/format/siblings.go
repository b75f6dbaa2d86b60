package format

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// MAT and NPZ files have no place for names or a rate, so people save them beside the matrix.
var (
	rateVariable    = regexp.MustCompile(`(?i)^(fs|sr|srate|sfreq|fsample|samp(le|ling)?_?(rate|freq|frequency))(_?hz)?$`)
	namesVariable   = regexp.MustCompile(`(?i)name|label|chan|electrode|gene|ids?$`)
	channelVariable = regexp.MustCompile(`(?i)^(ch|chan|channel|electrode)s?_?(names?|labels?)?$`)
	columnVariable  = regexp.MustCompile(`(?i)^col|columns$`)
	rowVariable     = regexp.MustCompile(`(?i)^row|rows$`)
	substitution    = regexp.MustCompile(`^[ACGT]>[ACGT]$`)
)

// These lists describe the channels, and do not name them.
const unitsVariable, typesVariable = "units", "channel_types"

// sibling is an array that lies beside a matrix. It is read only if it may be of use.
type sibling struct {
	name string
	// count is the number of texts that it would hold.
	count  int
	scalar func() (value float64, ok bool, err error)
	// texts gives nil for an array that holds none.
	texts func() ([]string, error)
}

// textList is a sibling with one text for each row, or for each column.
type textList struct {
	name  string
	texts []string
}

// describeMatrix makes a table of the matrix called name, with the names, units and rate
// that lie beside it. Every channel begins as blank, which carries the rounding.
func describeMatrix(values engine.Matrix, name string, blank dataset.Channel, siblings []sibling, opts Options) (*dataset.Table, error) {
	t := &dataset.Table{Meta: dataset.Meta{LayoutAssumed: true}, Values: values}
	rows, cols := values.Dims()
	lists, err := readLists(siblings, name, rows, cols)
	if err != nil {
		return nil, err
	}
	namesChannels := func(n int) bool {
		return slices.ContainsFunc(lists, func(l textList) bool { return len(l.texts) == n && channelVariable.MatchString(l.name) })
	}
	if opts.Rows == "channels" || opts.Rows == "" && namesChannels(rows) && !namesChannels(cols) {
		t.Values, t.Transposed, rows, cols = dataset.Transpose(values), true, cols, rows
	}
	if err := checkChannelCount(cols); err != nil {
		return nil, err
	}
	t.Channels, t.LayoutAssumed = slices.Repeat([]dataset.Channel{blank}, cols), !namesChannels(cols)
	applyLists(&t.Meta, lists, rows)
	return t, findRate(&t.Meta, siblings)
}

// readLists reads the lists of texts that are as long as a side of the matrix.
func readLists(siblings []sibling, matrix string, rows, cols int) (lists []textList, err error) {
	for _, s := range siblings {
		if s.count != rows && s.count != cols {
			continue
		}
		texts, err := s.texts()
		if err != nil {
			return nil, err
		}
		if len(texts) == s.count {
			lists = append(lists, textList{s.name, texts})
		}
	}
	// In a model's file each matrix has lists of its own.
	own := slices.DeleteFunc(slices.Clone(lists), func(l textList) bool { return l.name != matrix+"_columns" && l.name != matrix+"_rows" })
	if len(own) > 0 {
		return own, nil
	}
	return lists, nil
}

func applyLists(meta *dataset.Meta, lists []textList, samples int) {
	// The sides of a square matrix can be told apart only by a list's name.
	square, channelSide, sampleSide := samples == len(meta.Channels), columnVariable, rowVariable
	if meta.Transposed {
		channelSide, sampleSide = sampleSide, channelSide
	}
	var forSamples, forChannels []textList
	for _, list := range lists {
		fits := len(list.texts) == len(meta.Channels)
		switch {
		case list.name == unitsVariable || list.name == typesVariable:
			for j := 0; fits && j < len(list.texts); j++ {
				if list.name == unitsVariable {
					meta.Channels[j].Unit = list.texts[j]
				} else {
					meta.Channels[j].Type = typeFromWord(list.texts[j])
				}
			}
		case fits && (!square || channelSide.MatchString(list.name) || channelVariable.MatchString(list.name)):
			forChannels = append(forChannels, list)
		case !square || sampleSide.MatchString(list.name):
			forSamples = append(forSamples, list)
		}
	}
	meta.RowNames = chooseNames(forSamples)
	for j, name := range chooseNames(forChannels) {
		meta.Channels[j].Name = name
	}
}

func findRate(meta *dataset.Meta, siblings []sibling) error {
	var first string
	for _, s := range siblings {
		if !rateVariable.MatchString(s.name) {
			continue
		}
		v, ok, err := s.scalar()
		switch {
		case err != nil:
			return err
		case !ok || !(v > 0) || math.IsInf(v, 0):
		case first == "":
			meta.SampleRate, first = v, s.name
		case v != meta.SampleRate:
			meta.Warnings = append(meta.Warnings, fault.Warnf("sample_rate_unclear",
				"%s is %g and %s is %g, so neither was taken as the rate; give sample_rate", first, meta.SampleRate, s.name, v))
			meta.SampleRate = 0
			return nil
		}
	}
	return nil
}

// listsBeside returns the lists that a download saves beside a table, for describeMatrix to find.
func listsBeside(table *dataset.Table) []textList {
	types, units := make([]string, len(table.Channels)), make([]string, len(table.Channels))
	for j, c := range table.Channels {
		types[j], units[j] = string(c.Type), c.Unit
	}
	return withoutBlank([]textList{{"channel_names", columnNames(table)}, {typesVariable, types}, {unitsVariable, units}, {"row_names", table.RowNames}})
}

// listsOfBundle is listsBeside for a file of several tables.
func listsOfBundle(tables []NamedTable) []textList {
	lists := []textList{{"channel_names", bundleChannelNames(tables)}}
	for _, t := range tables {
		lists = append(lists, textList{t.Name + "_columns", columnNames(t.Table)}, textList{t.Name + "_rows", t.RowNames})
	}
	return withoutBlank(lists)
}

func withoutBlank(lists []textList) []textList {
	return slices.DeleteFunc(lists, func(l textList) bool {
		return !slices.ContainsFunc(l.texts, func(s string) bool { return s != "" })
	})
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
		if strings.Contains(strings.ToLower(list.name), "name") || channelVariable.MatchString(list.name) {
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
