package format

import (
	"encoding/binary"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/format/matfile"
)

// flatSet is an EEGLAB dataset of two channels, as versions since 2021 save it.
func flatSet(data matfile.Value, points, trials float64) []byte {
	one, none := matfile.Row, matfile.Row()
	return matOf("nbchan", one(2), "pnts", one(points), "trials", one(trials), "srate", one(2), "xmin", one(-0.5), "data", data,
		"chanlocs", matfile.Records([]string{"labels", "type", "theta", "radius"},
			[]matfile.Value{matfile.Text("T8"), none, one(90), one(0.5)}, []matfile.Value{one(7), matfile.Text("EKG"), none, none}),
		"event", matfile.Records([]string{"type", "latency", "duration", "hand"},
			[]matfile.Value{one(12), one(2), none, matfile.Text("left")}, []matfile.Value{matfile.Text("boundary"), one(3.5), one(20), none}))
}

func TestEEGLABContinuous(t *testing.T) {
	fdt := packed(binary.LittleEndian, []float32{1, 2, 3, 4, 5, 6, 7, 8})
	header := named("new.set", flatSet(matfile.Text("old.fdt"), 4, 1))
	for _, got := range []*dataset.Table{
		read(t, named("", flatSet(counting(2, 4), 4, 1))),
		read(t, named("new.fdt", fdt), header),
		read(t, named("a.set", flatSet(matfile.Text("a.dat"), 4, 1)), named("a.dat", packed(binary.LittleEndian, []float32{1, 3, 5, 7, 2, 4, 6, 8}))),
	} {
		wantEqual(t, "format", got.Format, "eeglab")
		wantEqual(t, "first channel", columnOf(t, got, 0), []float64{1, 3, 5, 7})
		wantEqual(t, "names", got.ChannelNames(), []string{"T8", "7"})
		wantEqual(t, "second type", got.Channels[1].Type, dataset.ECG)
		wantNear(t, "towards the right ear", got.Channels[0].Position[0], 1, 1e-12)
		wantEqual(t, "segments", got.Segments, []dataset.Segment{{Sample: 3, Gap: 10}})
		wantEqual(t, "events", got.Annotations, []dataset.Annotation{{Onset: 0.5, Text: "12", Fields: `{"hand":"left"}`}, {Onset: 1.25, Text: "boundary"}})
		wantTiming(t, read(t, write(t, "set", got)...), got, 0)
	}
	refused(t, "old.fdt", header)
	refused(t, "cut short", header, named("new.fdt", fdt[:28]))
	refused(t, "another dataset", header, named("new.fdt", fdt+fdt))
	refused(t, "2000000000 samples", named("", flatSet(counting(2, 4), 2e9, 1)))
}

func TestEEGLABEpochs(t *testing.T) {
	got := read(t, named("", flatSet(counting(2, 2, 3), 2, 3)))
	for _, table := range []*dataset.Table{got, read(t, write(t, "set", got)...)} {
		wantEqual(t, "segments", table.Segments, []dataset.Segment{{Sample: 2}, {Sample: 4}})
		wantEqual(t, "start", *table.EpochStart, -0.5)
		wantEqual(t, "second channel", columnOf(t, table, 1), []float64{2, 4, 6, 8, 10, 12})
	}
}

func TestEEGLABIsWrittenInMicrovolts(t *testing.T) {
	table, x := noise(5, 100, "Cz")
	table.Channels[0].Unit = "mV"
	got := read(t, write(t, "set", table)...)
	x.Scale(1000, x)
	wantValues(t, valuesOf(t, got), x, relative(precision["set"]))
}
