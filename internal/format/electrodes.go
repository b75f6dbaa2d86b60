package format

import (
	"path"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
)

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

// withExtension names the file that shares a header's stem.
func withExtension(name, extension string) string {
	name = baseName(name)
	return strings.TrimSuffix(name, path.Ext(name)) + extension
}

// companionNamesOf lists the name that a header gives, and then the one that the file
// would have if it was renamed along with the header.
func companionNamesOf(header File, named string) []string {
	if named == "" {
		return nil
	}
	return slices.Compact([]string{baseName(named), withExtension(header.Name, path.Ext(baseName(named)))})
}

// findCompanion looks for a file by either of those names, and then takes the only
// one that was sent with its extension.
func findCompanion(header File, named string, others []File) (File, bool) {
	for _, name := range companionNamesOf(header, named) {
		if f, ok := findFile(others, name); ok {
			return f, true
		}
	}
	alike := slices.DeleteFunc(slices.Clone(others), func(f File) bool {
		return path.Ext(f.Name) != "" && !strings.EqualFold(path.Ext(f.Name), path.Ext(baseName(named)))
	})
	if len(alike) != 1 {
		return File{}, false
	}
	return alike[0], true
}

func missingCompanion(header File, named string) error {
	return fault.Invalidf("", "%s is only a header, and its values are in %q; send both in one upload, as in curl -F file=@HEADER -F file=@DATA",
		header.label(), baseName(named))
}

// requireTimeSeries refuses to write, in a format of recordings, a table whose rows are not times.
func requireTimeSeries(format string, meta *dataset.Meta) error {
	if meta.Volume != nil && !meta.Volume.VoxelsAreChannels {
		return fault.Invalidf("format", "%s holds samples in time, and these rows are voxels; use nii, mat or npy", format)
	}
	if meta.SampleRate <= 0 {
		return fault.Invalidf("format", "%s needs a sample rate, and this matrix has none; upload with sample_rate, or use mat, npy or csv", format)
	}
	return nil
}
