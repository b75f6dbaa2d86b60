package format

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
	"github.com/icad-project/icad/internal/format/matfile"
	"github.com/icad-project/icad/internal/format/timeline"
)

const eeglabName = "eeglab"

// An EEGLAB dataset is a MAT-file that holds a struct EEG or, since 2021, that struct's
// fields as variables. Its data field is the values, channels × points × trials in
// microvolts, or the name of a file of them as float32. matFormat recognises it.
var eeglabFormat = &Format{
	Name:       eeglabName,
	MediaTypes: []string{"application/x-eeglab-set"},
	Extensions: []string{".set"},
	Takes:      VariableOption,
	Companions: eeglabCompanions,
	Read: func(ctx context.Context, main File, others []File, opts Options) (*dataset.Table, error) {
		table, err := readMAT(ctx, main, others, opts)
		if err == nil && table.Format != eeglabName {
			return nil, fault.Invalidf("format", "%s is a MAT-file with no EEGLAB dataset in it; leave format out", main.label())
		}
		return table, err
	},
	Write: writeEEGLAB,
}

func isEEGLAB(f matfile.Fields) bool {
	return !slices.ContainsFunc([]string{"data", "nbchan", "pnts", "srate"}, func(name string) bool { return f.Get(name) == nil })
}

// findEEGLAB returns the fields of the dataset in a file, or in its named variable, or nil.
func findEEGLAB(variables matfile.Fields, variable string) (matfile.Fields, error) {
	if variable == "" && isEEGLAB(variables) {
		return variables, nil
	}
	fields, err := variables.Get(cmp.Or(variable, "EEG")).Fields()
	if err != nil || !isEEGLAB(fields) {
		return nil, err
	}
	return fields, nil
}

func eeglabCompanions(ctx context.Context, main File, opts Options) ([]string, error) {
	variables, err := listMAT(ctx, main, opts)
	if err != nil {
		return nil, err
	}
	eeg, err := findEEGLAB(variables, opts.Variable)
	if err != nil {
		return nil, err
	}
	named, _, err := eeg.Get("data").Text()
	return companionNamesOf(main, named), err
}

// fieldReader reads optional fields, and remembers the first that is damaged.
type fieldReader struct{ err error }

// number returns NaN for a field that is absent, empty or not one finite number.
func (r *fieldReader) number(f matfile.Fields, name string) float64 {
	v, ok, err := f.Get(name).Scalar()
	if r.err = cmp.Or(r.err, err); !ok || math.IsInf(v, 0) {
		return math.NaN()
	}
	return v
}

// text spells a number too, since EEGLAB allows either for a label or a type.
func (r *fieldReader) text(f matfile.Fields, name string) string {
	texts, err := f.Get(name).Strings()
	if r.err = cmp.Or(r.err, err); len(texts) > 0 {
		return strings.TrimSpace(texts[0])
	}
	if v := r.number(f, name); !math.IsNaN(v) {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return ""
}

func (r *fieldReader) count(f matfile.Fields, name string) int {
	v := r.number(f, name)
	if !(v >= 1 && v <= math.MaxInt32 && v == math.Trunc(v)) {
		r.err = cmp.Or(r.err, fault.Invalidf("", "the EEGLAB dataset's %s is not a positive whole number; run eeg_checkset and save it again", name))
		return 1
	}
	return int(v)
}

func readEEGLAB(eeg matfile.Fields, main File, others []File, opts Options) (*dataset.Table, error) {
	if opts.Rows == "channels" {
		return nil, fault.Invalidf("rows", "EEGLAB datasets say which way they lie; leave it out")
	}
	var r fieldReader
	channels, points, trials := r.count(eeg, "nbchan"), r.count(eeg, "pnts"), 1
	if eeg.Get("trials") != nil {
		trials = r.count(eeg, "trials")
	}
	t := &dataset.Table{Meta: dataset.Meta{Format: eeglabName, Samples: points * trials, SampleRate: r.number(eeg, "srate")}}
	if r.err != nil {
		return nil, r.err
	}
	if !(t.SampleRate > 1e-9) {
		return nil, fault.Invalidf("", "the EEGLAB dataset's srate is not a positive number; set it and save the dataset again")
	}
	var err error
	if t.Values, err = eeglabValues(eeg.Get("data"), t.Samples, channels, main, others); err != nil {
		return nil, err
	}
	if err := checkChannelCount(channels); err != nil {
		return nil, err
	}
	t.Channels = blankChannels(t.Values)
	r.readLocations(&t.Meta, eeg)
	breaks := r.readEvents(&t.Meta, eeg, trials > 1)
	if trials > 1 {
		start := r.number(eeg, "xmin")
		if math.IsNaN(start) {
			start = 0
		}
		t.EpochStart, breaks = &start, nil
		for trial := 1; trial < trials; trial++ {
			breaks = append(breaks, dataset.Segment{Sample: trial * points})
		}
	}
	timeline.SetSegments(&t.Meta, breaks)
	return t, r.err
}

func eeglabValues(data *matfile.Array, samples, channels int, main File, others []File) (engine.Matrix, error) {
	named, isName, err := data.Text()
	if err != nil {
		return nil, err
	}
	if !isName {
		if !data.IsNumeric() || data.Class == matfile.Sparse || data.Complex || data.Dims[0] != channels || data.Len()/channels != samples {
			return nil, fault.Invalidf("", "the EEGLAB dataset claims %d channels of %d samples, but its data is %s; run eeg_checkset and save it again",
				channels, samples, data.Describe())
		}
		return data.Matrix(samples, channels, false)
	}
	file, ok := findCompanion(main, named, others)
	if !ok {
		return nil, missingCompanion(main, named)
	}
	// EEGLAB's older .dat files hold the transpose.
	values, err := array.New(file, array.Layout{
		Type: array.Float32, Rows: samples, Cols: channels, ColumnMajor: strings.EqualFold(path.Ext(named), ".dat"),
	})
	if err != nil {
		return nil, err
	}
	if due := 4 * int64(samples) * int64(channels); file.Size() != due {
		return nil, fault.Invalidf("", "%s has %d bytes where the dataset's %d channels of %d samples take %d, so it belongs to another dataset",
			file.label(), file.Size(), channels, samples, due)
	}
	return values, nil
}

func (r *fieldReader) readLocations(meta *dataset.Meta, eeg matfile.Fields) {
	info, err := eeg.Get("chaninfo").Fields()
	r.err = cmp.Or(r.err, err)
	// The quarter turns that bring the nose to +X, where EEGLAB has it by default.
	turns := map[string]int{"+Y": 3, "-X": 2, "-Y": 1}[strings.ToUpper(r.text(info, "nosedir"))]
	j := 0
	err = eeg.Get("chanlocs").EachRecord(func(f matfile.Fields) error {
		if j++; j <= len(meta.Channels) {
			c := &meta.Channels[j-1]
			c.Name, c.Type, c.Position = r.text(f, "labels"), typeFromWord(r.text(f, "type")), r.position(f, turns)
		}
		return r.err
	})
	if r.err = cmp.Or(r.err, err); j != 0 && j != len(meta.Channels) {
		r.err = cmp.Or(r.err, fault.Invalidf("", "the EEGLAB dataset has %d channels but %d in chanlocs, so their names are unsure; run eeg_checkset and save it again",
			len(meta.Channels), j))
	}
	for j := range meta.Channels {
		c := &meta.Channels[j]
		if c.Type == "" || c.Type == dataset.EEG { // Importers call every channel EEG, whatever its label.
			c.Type = cmp.Or(typeFromLabel(c.Name), dataset.EEG)
		}
		if slices.Contains([]dataset.ChannelType{dataset.EEG, dataset.EOG, dataset.ECG, dataset.EMG}, c.Type) {
			c.Unit = "uV"
		}
	}
}

// position converts from EEGLAB's axes, with X to the nose and Y to the left ear.
func (r *fieldReader) position(f matfile.Fields, turns int) *[3]float64 {
	x, y, z := r.number(f, "X"), r.number(f, "Y"), r.number(f, "Z")
	if math.IsNaN(x + y + z) {
		// The polar form is the angle from the nose, clockwise, and from the vertex in half turns.
		azimuth, polar := -r.number(f, "theta")*math.Pi/180, r.number(f, "radius")*math.Pi
		x, y, z = math.Sin(polar)*math.Cos(azimuth), math.Sin(polar)*math.Sin(azimuth), math.Cos(polar)
	}
	if math.IsNaN(x+y+z) || (x == 0 && y == 0 && z == 0) {
		return nil
	}
	for range turns {
		x, y = -y, x
	}
	return &[3]float64{-y, x, z}
}

// eventFields are those that icad derives. Any others are the user's, and are kept.
var eventFields = []string{"type", "latency", "duration", "epoch", "urevent"}

// readEvents stores the annotations, and returns the breaks that boundary events mark.
func (r *fieldReader) readEvents(meta *dataset.Meta, eeg matfile.Fields, epoched bool) (breaks []dataset.Segment) {
	err := eeg.Get("event").EachRecord(func(f matfile.Fields) error {
		// Latencies count samples from 1.
		onset, duration := (r.number(f, "latency")-1)/meta.SampleRate, r.number(f, "duration")/meta.SampleRate
		if !(math.Abs(onset) < 1e12) {
			return r.err
		}
		if !(duration > 0 && duration < 1e12) {
			duration = 0
		}
		event := timeline.Event(onset, duration, r.text(f, "type"))
		if !epoched && (timeline.IsBoundary(event.Text) || event.Text == "-99") {
			cut := dataset.Segment{Sample: timeline.Sample(onset, meta.SampleRate)}
			if event.Text == "boundary" || event.Text == "-99" { // Its duration is what was cut out.
				cut.Gap, event.Duration, event.Text = duration, 0, "boundary"
			}
			breaks = append(breaks, cut)
		}
		event.Fields = r.userFields(f)
		meta.Annotations = append(meta.Annotations, event)
		return r.err
	})
	r.err = cmp.Or(r.err, err)
	return breaks
}

func (r *fieldReader) userFields(f matfile.Fields) string {
	kept := map[string]any{}
	for i, a := range f {
		if slices.Contains(eventFields, a.Name) {
			continue
		}
		if v := r.number(f[i:], a.Name); !math.IsNaN(v) {
			kept[a.Name] = v
		} else if text := r.text(f[i:], a.Name); text != "" {
			kept[a.Name] = text
		}
	}
	if len(kept) == 0 {
		return ""
	}
	encoded, err := json.Marshal(kept)
	r.err = cmp.Or(r.err, err)
	return string(encoded)
}
