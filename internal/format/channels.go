package format

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
)

// blankChannels returns a channel for each column of m, with its rounding if m is binary.
func blankChannels(m engine.Matrix) []dataset.Channel {
	_, cols := m.Dims()
	channels := make([]dataset.Channel, cols)
	for j := range channels {
		channels[j].Step, channels[j].RelativeStep = rounding(m, j)
	}
	return channels
}

func rounding(m engine.Matrix, col int) (step, relativeStep float64) {
	switch m := m.(type) {
	case *array.Matrix:
		return m.Rounding()
	case *dataset.Scaled:
		gain, _ := m.At(col)
		step, relativeStep = rounding(m.Codes, col)
		return step * math.Abs(gain), relativeStep
	}
	return 0, 0
}

func hasNames(channels []dataset.Channel) bool {
	return slices.ContainsFunc(channels, func(c dataset.Channel) bool { return c.Name != "" })
}

// nameChannels gives every channel a unique name, and a type if its name tells one.
func nameChannels(m *dataset.Meta) {
	m.NamedChannels = hasNames(m.Channels)
	given := map[string]bool{}
	for j := range m.Channels {
		if c := &m.Channels[j]; c.Name != "" {
			c.Name = strings.TrimSpace(strings.ToValidUTF8(c.Name, "\uFFFD"))
			given[c.Name] = true
		}
	}
	// In a table of genes or words, EMG1 and "status" are features like the rest.
	const mostElectrodes = 2048
	guessTypes := m.NamedChannels && !m.Sparse && len(m.Channels) <= mostElectrodes
	var repeated []string
	uses := map[string]int{}
	for j := range m.Channels {
		c := &m.Channels[j]
		if c.Type == "" && guessTypes {
			c.Type = typeFromName(c.Name)
		}
		if c.Name == "" {
			c.Name = defaultName(j)
			if !given[c.Name] {
				continue
			}
			uses[c.Name]++
		}
		base := c.Name
		if uses[base]++; uses[base] == 2 {
			repeated = append(repeated, base)
		}
		for uses[base] > 1 {
			if c.Name = fmt.Sprintf("%s-%d", base, uses[base]); !given[c.Name] {
				break
			}
			uses[base]++
		}
	}
	if len(repeated) > 0 {
		m.Warnings = append(m.Warnings, fault.Warnf("duplicate_channel_names",
			"several channels are named %s; the later ones have -2, -3 and so on added", listSome(repeated)))
	}
}

var typePatterns = []struct {
	kind    dataset.ChannelType
	pattern *regexp.Regexp
}{
	{dataset.EOG, regexp.MustCompile(`(?i)(^|[^a-z])[hvlris]?eog([hvlrud]|left|right)?($|[^a-z])`)},
	{dataset.ECG, regexp.MustCompile(`(?i)(^|[^a-z])e[ck]g[lr]?($|[^a-z])`)},
	{dataset.EMG, regexp.MustCompile(`(?i)(^|[^a-z])emg[lr]?($|[^a-z])`)},
	{dataset.Trigger, regexp.MustCompile(`(?i)^(triggers?|trig|status|markers?|events?|stim|sti)[ _-]?(channel|code|marker)?[ _-]?\d*$`)},
}

func typeFromName(name string) dataset.ChannelType {
	for _, t := range typePatterns {
		if t.pattern.MatchString(name) {
			return t.kind
		}
	}
	return ""
}

// listSome quotes the first few names, for a message.
func listSome(names []string) string {
	const most = 12
	quoted := make([]string, 0, most)
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}

// defaultName names a channel by its position, which is from 0 as in a job's parameters.
func defaultName(col int) string { return "ch" + strconv.Itoa(col) }

// This file holds what the formats of physiological recordings share.

// typeFromWord reads a channel type as EDF+, EEGLAB and BIDS spell it, or returns "".
func typeFromWord(word string) dataset.ChannelType {
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "eeg", "seeg", "ecog", "dbs":
		return dataset.EEG
	case "meg", "mag", "grad", "megmag", "meggrad", "megplanar":
		return dataset.MEG
	case "eog", "heog", "veog", "loc", "roc":
		return dataset.EOG
	case "ecg", "ekg":
		return dataset.ECG
	case "emg":
		return dataset.EMG
	case "trigger", "trig", "stim", "status", "event":
		return dataset.Trigger
	case "audio", "sound":
		return dataset.Audio
	case "misc", "resp", "temp", "sao2", "spo2", "light", "gsr", "eda", "ppg", "pleth", "eye", "eyegaze", "pupil":
		return dataset.Misc
	}
	return ""
}

// typeFromLabel reads an electrode's label. Unlike a column's name in a table of
// genes, any label with "EOG" in it is one, and EDF+ puts the type first.
func typeFromLabel(label string) dataset.ChannelType {
	lower := strings.ToLower(label)
	for _, word := range []string{"eog", "ecg", "ekg", "emg"} {
		if strings.Contains(lower, word) {
			return typeFromWord(word)
		}
	}
	if t := typeFromName(label); t != "" {
		return t
	}
	if end := strings.IndexAny(lower, " -"); end > 0 {
		lower = lower[:end]
	}
	return typeFromWord(lower)
}

// microvoltsIn returns the microvolts in one of a unit, or 0 if it is not a voltage.
func microvoltsIn(unit string) float64 {
	return map[string]float64{"V": 1e6, "mV": 1e3, "uV": 1, "µV": 1, "μV": 1, "nV": 1e-3}[unit]
}

// typeByUnit is the type of an unlabelled channel in a format made for EEG.
func typeByUnit(unit string) dataset.ChannelType {
	if microvoltsIn(unit) > 0 {
		return dataset.EEG
	}
	return dataset.Misc
}
