package format

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/format/matfile"
	"github.com/icad-project/icad/internal/format/timeline"
)

// writeEEGLAB saves one file, with the values inside it, as the struct that every version of EEGLAB loads.
func writeEEGLAB(ctx context.Context, w io.Writer, name string, table *dataset.Table) error {
	if err := requireTimeSeries("EEGLAB", &table.Meta); err != nil {
		return err
	}
	points, trials, start := epochsOf(&table.Meta)
	dims := []int{len(table.Channels), points}
	if trials > 1 {
		dims = append(dims, trials)
	}
	events, epochs := eeglabEvents(&table.Meta, points, trials, start)
	var eeg record
	eeg.set("setname", matfile.Text(name))
	eeg.set("nbchan", matfile.Row(float64(len(table.Channels))))
	eeg.set("trials", matfile.Row(float64(trials)))
	eeg.set("pnts", matfile.Row(float64(points)))
	eeg.set("srate", matfile.Row(table.SampleRate))
	eeg.set("xmin", matfile.Row(start))
	eeg.set("xmax", matfile.Row(start+float64(points-1)/table.SampleRate))
	eeg.set("data", matfile.Dense(matfile.Single, dims, func(w io.Writer) error { return writeMicrovolts(ctx, w, table) }))
	eeg.set("chanlocs", eeglabLocations(table.Channels))
	eeg.set("chaninfo", matfile.Records([]string{"nosedir"}, []matfile.Value{matfile.Text("+X")}))
	eeg.set("ref", matfile.Text("common"))
	eeg.set("event", events)
	eeg.set("epoch", epochs)
	eeg.set("saved", matfile.Text("yes"))
	for _, field := range strings.Fields("filename filepath subject group condition comments splinefile icasplinefile history") {
		eeg.set(field, matfile.Text(""))
	}
	for _, field := range strings.Fields("session times icaact icawinv icasphere icaweights icachansind urchanlocs urevent reject stats specdata specicaact dipfit etc") {
		eeg.set(field, matfile.Row())
	}
	eeg.set("eventdescription", matfile.Cells(nil))
	eeg.set("epochdescription", matfile.Cells(nil))
	return matfile.Write(w, []matfile.Variable{{Name: "EEG", Value: matfile.Records(eeg.names, eeg.values)}})
}

type record struct {
	names  []string
	values []matfile.Value
}

func (r *record) set(name string, v matfile.Value) {
	r.names, r.values = append(r.names, name), append(r.values, v)
}

// epochsOf returns one trial unless the table came as epochs and still is.
func epochsOf(meta *dataset.Meta) (points, trials int, start float64) {
	trials = len(meta.Segments) + 1
	points = meta.Samples / trials
	even := points*trials == meta.Samples
	for i, s := range meta.Segments {
		even = even && s.Sample == (i+1)*points
	}
	if meta.EpochStart == nil || !even {
		return meta.Samples, 1, 0
	}
	return points, trials, *meta.EpochStart
}

func writeMicrovolts(ctx context.Context, w io.Writer, table *dataset.Table) error {
	var scaled []int
	factors := make([]float64, len(table.Channels))
	for j, c := range table.Channels {
		if factors[j] = cmp.Or(microvoltsIn(c.Unit), 1); factors[j] != 1 && c.Type != dataset.Trigger {
			scaled = append(scaled, j)
		}
	}
	return writeRows(ctx, w, table.Values, func(dst []byte, values []float64, _ int) []byte {
		for row := range slices.Chunk(values, len(factors)) {
			for _, j := range scaled {
				row[j] *= factors[j]
			}
		}
		return appendSingles(dst, values)
	})
}

func eeglabLocations(channels []dataset.Channel) matfile.Value {
	fields := []string{"labels", "type", "ref", "urchan", "X", "Y", "Z", "sph_theta", "sph_phi", "sph_radius", "theta", "radius"}
	records := make([][]matfile.Value, len(channels))
	for j, c := range channels {
		kind := strings.ToUpper(string(c.Type))
		if c.Type == dataset.Trigger {
			kind = "STIM" // The word that MNE knows.
		}
		records[j] = []matfile.Value{matfile.Text(c.Name), matfile.Text(kind), matfile.Text(""), matfile.Row()}
		if p := c.Position; p != nil {
			x, y, z := p[1], -p[0], p[2]
			azimuth, elevation := math.Atan2(y, x)*180/math.Pi, math.Atan2(z, math.Hypot(x, y))*180/math.Pi
			for _, v := range []float64{x, y, z, azimuth, elevation, math.Sqrt(x*x + y*y + z*z), -azimuth, 0.5 - elevation/180} {
				records[j] = append(records[j], matfile.Row(v))
			}
		}
		for len(records[j]) < len(fields) {
			records[j] = append(records[j], matfile.Row())
		}
	}
	return matfile.Records(fields, records...)
}

// eeglabEvents returns the event array and, for epochs, the array that lists each one's events.
func eeglabEvents(meta *dataset.Meta, points, trials int, start float64) (events, epochs matfile.Value) {
	all, rate := timeline.Events(meta), meta.SampleRate
	if trials == 1 {
		for _, s := range meta.Segments {
			all = append(all, dataset.Annotation{Onset: (float64(s.Sample) - 0.5) / rate, Duration: s.Gap, Text: "boundary"})
		}
		slices.SortStableFunc(all, func(a, b dataset.Annotation) int { return cmp.Compare(a.Onset, b.Onset) })
	}
	if len(all) == 0 {
		return matfile.Row(), matfile.Row()
	}
	extras, extraNames := userFieldsOf(all)
	fields := append([]string{"type", "latency", "duration"}, extraNames...)
	type epoch struct {
		numbers          []float64
		types, latencies []matfile.Value
	}
	byEpoch, records := make([]epoch, trials), make([][]matfile.Value, len(all))
	for i, e := range all {
		at := math.Round(e.Onset*rate*1e6) / 1e6 // A whole latency stays whole, so that it can index.
		records[i] = []matfile.Value{matfile.Text(cmp.Or(e.Text, "event")), matfile.Row(at + 1), matfile.Row(math.Round(e.Duration*rate*1e6) / 1e6)}
		for _, name := range extraNames {
			records[i] = append(records[i], userValue(extras[i][name]))
		}
		if trials > 1 {
			trial := max(0, min(timeline.Sample(e.Onset, rate)/points, trials-1))
			records[i] = append(records[i], matfile.Row(float64(trial+1)))
			in := &byEpoch[trial]
			in.numbers, in.types = append(in.numbers, float64(i+1)), append(in.types, records[i][0])
			in.latencies = append(in.latencies, matfile.Row(1000*(start+(at-float64(trial*points))/rate)))
		}
	}
	if trials == 1 {
		return matfile.Records(fields, records...), matfile.Row()
	}
	listed := make([][]matfile.Value, trials)
	for i, e := range byEpoch {
		listed[i] = []matfile.Value{matfile.Row(e.numbers...), matfile.Cells(e.types), matfile.Cells(e.latencies)}
	}
	return matfile.Records(append(fields, "epoch"), records...), matfile.Records([]string{"event", "eventtype", "eventlatency"}, listed...)
}

// userFieldsOf decodes each event's own fields, and lists all their names.
func userFieldsOf(events []dataset.Annotation) (fields []map[string]any, names []string) {
	fields = make([]map[string]any, len(events))
	seen := map[string]bool{}
	for i, e := range events {
		if json.Unmarshal([]byte(e.Fields), &fields[i]) != nil {
			continue // It has none.
		}
		for name := range fields[i] {
			if matIdentifier.MatchString(name) {
				seen[name] = true
			}
		}
	}
	return fields, slices.Sorted(maps.Keys(seen))
}

func userValue(v any) matfile.Value {
	switch v := v.(type) {
	case float64:
		return matfile.Row(v)
	case string:
		return matfile.Text(v)
	}
	return matfile.Row()
}
