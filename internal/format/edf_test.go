package format

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	_ "github.com/icad-project/icad/internal/icadtest/seeded"
)

// edfSignal's ranges are the physical minimum and maximum, then the digital ones.
type edfSignal struct {
	label, unit, ranges string
	samples             int
}

// edfHeader follows the specification's table of fields.
func edfHeader(version, kind string, records int, duration string, signals ...edfSignal) string {
	h := version + fmt.Sprintf("%-80s%-80s%s%s%-8d%-44s%-8d%-8s%-4d",
		"X X X X", "Startdate 02-MAR-2002 X X X", "02.03.02", "14.27.00", 256*(1+len(signals)), kind, records, duration, len(signals))
	var fields [10]string
	for _, s := range signals {
		r := strings.Fields(s.ranges)
		for i, text := range []string{s.label, "", s.unit, r[0], r[1], r[2], r[3], "", fmt.Sprint(s.samples), ""} {
			fields[i] += text + strings.Repeat(" ", []int{16, 80, 8, 8, 8, 8, 8, 80, 8, 32}[i]-len(text))
		}
	}
	return h + strings.Join(fields[:], "")
}

const edfVersion, bdfVersion, identity = "0       ", "\xffBIOSEMI", "-100 100 -100 100"

func codes(width int, values ...int) string {
	var b []byte
	for _, v := range values {
		b = append(b, []byte{byte(v), byte(v >> 8), byte(v >> 16)}[:width]...)
	}
	return string(b)
}

var notes = edfSignal{"EDF Annotations", "", "-1 1 -32768 32767", 40}

func lists(text string) string { return text + strings.Repeat("\x00", 2*notes.samples-len(text)) }

func mixedEDF(records int) string {
	return edfHeader(edfVersion, "", records, "0,5",
		edfSignal{"EEG Cz", "\xb5V", "10 -10 -100 100", 4}, // Inverted, and with a Latin-1 unit.
		edfSignal{"EOG left", "mV", "0 1,5 0 3", 2},
		edfSignal{"EEG Cz", "uV", "0 0 0 0", 4},
	) + codes(2, 10, 20, -30, 100, 1, 2, 5, 6, 7, 8) + codes(2, 0, 0, 0, -100, 3, 0, 9, 9, 9, 9)
}

func TestEDFScalesHoldsAndNames(t *testing.T) {
	got := read(t, named("", mixedEDF(2)))
	wantEqual(t, "rate", got.SampleRate, 8)
	wantEqual(t, "start", got.Start, time.Date(2002, 3, 2, 14, 27, 0, 0, time.UTC))
	wantEqual(t, "names", got.ChannelNames(), []string{"EEG Cz", "EOG left", "EEG Cz-2"})
	wantEqual(t, "inverted signal", columnOf(t, got, 0), []float64{-1, -2, 3, -10, 0, 0, 0, 10})
	wantEqual(t, "slow signal", columnOf(t, got, 1), []float64{0.5, 0.5, 1, 1, 1.5, 1.5, 0, 0})
	wantEqual(t, "bare codes", columnOf(t, got, 2)[:4], []float64{5, 6, 7, 8})
	eeg, eog := got.Channels[0], got.Channels[1]
	wantEqual(t, "EEG", []any{eeg.Type, eeg.Unit, eeg.Step, eeg.Rate}, []any{dataset.EEG, "µV", 0.1, 0.0})
	wantEqual(t, "EOG", []any{eog.Type, eog.Unit, eog.Step, eog.Rate}, []any{dataset.EOG, "mV", 0.5, 4.0})
	wantEqual(t, "warnings", []bool{warns(got, "mixed_rates"), warns(got, "no_calibration")}, []bool{true, true})
}

func TestASlowChannelIsAveragedBackToItsRate(t *testing.T) {
	table, x := noise(4, 4, "fast", "slow")
	table.Channels[1].Rate = 2
	x.SetCol(1, []float64{1, 3, 10, 20})
	got := read(t, write(t, "edf", table)...)
	wantEqual(t, "slow channel", []any{got.Channels[1].Rate, columnOf(t, got, 1)}, []any{2.0, []float64{2, 2, 15, 15}})
}

func TestEDFRecordCount(t *testing.T) {
	for _, c := range []struct {
		stated  int
		trailer string
		samples int
		warns   bool
	}{{-1, "", 8, false}, {-1, "abc", 8, true}, {0, "", 8, true}, {1, "", 8, true}, {1, "abc", 4, true}} {
		got := read(t, named("", mixedEDF(c.stated)+c.trailer))
		wantEqual(t, fmt.Sprint(c), []any{got.Samples, warns(got, "record_count")}, []any{c.samples, c.warns})
	}
	refused(t, "claims 99999999 records", named("", mixedEDF(99999999)))
}

func discontinuousEDF(third string) string {
	return edfHeader(edfVersion, "EDF+D", 3, "1", notes, edfSignal{"Fz", "uV", identity, 4}) +
		lists("+0.25\x14\x14Lights off\x14\x00+0.75\x1510.5\x14BAD move\x14\x00") + codes(2, 1, 2, 3, 4) +
		lists("+1.25\x14\x14\x00+5\x14in the gap\x14\x00") + codes(2, 5, 6, 7, 8) +
		lists(third+"\x14\x14\x00+11.25\x14Réveil\x14second\x14\x00") + codes(2, 9, 10, 11, 12)
}

func TestDiscontinuousEDF(t *testing.T) {
	got := read(t, named("", discontinuousEDF("+10.75")))
	wantEqual(t, "start", got.Start, time.Date(2002, 3, 2, 14, 27, 0, 250e6, time.UTC))
	wantEqual(t, "segments", got.Segments, []dataset.Segment{{Sample: 8, Gap: 8.5}})
	wantEqual(t, "annotations", got.Annotations, []dataset.Annotation{
		{Text: "Lights off"}, {Onset: 0.5, Duration: 2, Text: "BAD move", Bad: true},
		{Onset: 2, Text: "in the gap"}, {Onset: 2.5, Text: "Réveil"}, {Onset: 2.5, Text: "second"},
	})
	out := write(t, "edf", got)
	wantEqual(t, "kind", string(contents(t, out[0])[192:197]), "EDF+D")
	again := read(t, out...)
	wantTiming(t, again, got, 1e-9)
	wantEqual(t, "start", again.Start, got.Start)
	refused(t, "record 3 starts", named("", discontinuousEDF("+1.5")))
}

func statusBDF() string {
	return edfHeader(bdfVersion, "24BIT", 1, "1",
		edfSignal{"A1", "uV", "-8388608 8388607 -8388608 8388607", 3},
		edfSignal{"Status", "uV", "-187470 187470 -8388608 8388607", 3},
	) + codes(3, -8388608, -1, 8388607, 0x1c0000, 0x1d00ff, 0x9cfffe)
}

func TestStatusKeepsItsBits(t *testing.T) {
	got := read(t, named("", statusBDF()))
	wantEqual(t, "signal", columnOf(t, got, 0), []float64{-8388608, -1, 8388607})
	wantEqual(t, "types", []dataset.ChannelType{got.Channels[0].Type, got.Channels[1].Type}, []dataset.ChannelType{dataset.EEG, dataset.Trigger})
	words := []float64{0x1c0000, 0x1d00ff, 0x9cfffe - 1<<24}
	wantEqual(t, "status", columnOf(t, got, 1), words)
	wantEqual(t, "status through BDF", columnOf(t, read(t, write(t, "bdf", got)...), 1), words)
	wantEqual(t, "triggers through EDF", columnOf(t, read(t, write(t, "edf", got)...), 1), []float64{0, 0xff, 0xfffe})
}

func TestEDFRecordsLargerThanOneRead(t *testing.T) {
	const fast, slow = 600_000, 7
	ramp := make([]int, fast)
	for i := range ramp {
		ramp[i] = i % 100
	}
	got := read(t, named("", edfHeader(edfVersion, "", 1, "600", edfSignal{"a", "", identity, fast}, edfSignal{"b", "", identity, slow})+
		codes(2, ramp...)+codes(2, ramp[:slow]...)))
	x := valuesOf(t, got)
	for i := range fast {
		if x.At(i, 0) != float64(i%100) || x.At(i, 1) != float64(i*slow/fast) {
			t.Fatalf("row %d = %v", i, x.RawRowView(i))
		}
	}
}

func TestSlowChannelsCountAgainstTheUploadLimit(t *testing.T) {
	signals := append(slices.Repeat([]edfSignal{{"slow", "", identity, 1}}, 100), edfSignal{"fast", "", identity, 50_000})
	_, err := tryImport(t, Options{MaxBytes: 1 << 20}, named("", edfHeader(edfVersion, "", 1, "1", signals...)+strings.Repeat("\x00", 100_200)))
	wantEqual(t, "code", fault.CodeOf(err), fault.TooLarge)
}

func TestEDFHoldsAnyLengthRateAndScale(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		name := rapid.SampledFrom([]string{"edf", "bdf"}).Draw(r, "format")
		rate := rapid.SampledFrom([]float64{0.5, 12.8, 100, 128, 256, 300, 1000, 2048, 44100, 1e6 / 1953, 600.614990234375}).Draw(r, "rate")
		want, x := noise(rapid.IntRange(1, 3000).Draw(r, "samples"), rate, "signal", "flat", "trigger")
		scale := math.Pow10(rapid.IntRange(-18, 15).Draw(r, "power"))
		for i := range want.Samples {
			x.SetRow(i, []float64{x.At(i, 0) * scale, -1.25 * scale, float64(i * 977 % 65536)})
		}
		got, err := tryImport(t, Options{}, write(t, name, want)...)
		if err != nil || got.Samples != want.Samples {
			r.Fatalf("read back %v, %v", got, err)
		}
		if exact := rate == math.Round(rate*10)/10; math.Abs(got.SampleRate/rate-1) > 1e-6 || (exact && got.SampleRate != rate) {
			r.Fatalf("rate = %v", got.SampleRate)
		}
		wantValues(t, valuesOf(t, got), x, func(j int, column []float64) float64 {
			return []float64{1, 1, 0}[j] * relative(precision[name])(j, column)
		})
	})
}

func TestEDFLabelsFitAndStayDistinct(t *testing.T) {
	table, _ := noise(10, 10, "a very long channel name 1", "a very long channel name 2", "Tempéra\nture", "EDF Annotations")
	table.Channels[0].Unit = "µV"
	got := read(t, write(t, "edf", table)...)
	wantEqual(t, "names", got.ChannelNames(), []string{"a very long chan", "a very long ch~2", "Tempera_ture", "EDF Annotation~4"})
	wantEqual(t, "unit", got.Channels[0].Unit, "uV")
}

func TestWritersRefuseWhatTheyCannotHold(t *testing.T) {
	table, x := noise(10, 0, "a", "code")
	for name, saying := range map[string]string{"edf": "sample_rate", "bdf": "sample_rate", "set": "sample_rate", "vhdr": "sample_rate", "nii": "voxel"} {
		_, err := tryWrite(t, name, table)
		wantInvalid(t, err, saying)
	}
	table.SampleRate, table.Channels[1].Type = 10, dataset.Trigger
	x.SetCol(1, []float64{0, 0, 0, 1e5, 0, 0, 0, 0, 0, 0})
	_, err := tryWrite(t, "edf", table)
	wantInvalid(t, err, `codes of channel "code"`)
	x.Set(3, 0, math.NaN())
	_, err = tryWrite(t, "bdf", table)
	wantInvalid(t, err, `missing values of channel "a"`)
}

// eventful is a recording with everything that the formats of recordings should keep.
func eventful() *dataset.Table {
	table, x := noise(1500, 250, "Fp1", "Oz", "VEOG", "Trigger")
	for i := range table.Samples {
		x.Set(i, 3, float64(i/100%3*127))
	}
	table.Channels[0].Position, table.Channels[1].Position = &[3]float64{-27, 83, -3}, &[3]float64{0, -87, 4}
	table.Channels[2].Type, table.Channels[3].Type, table.Channels[3].Unit = dataset.EOG, dataset.Trigger, ""
	table.Start = time.Date(2021, 12, 31, 23, 59, 58, 0, time.UTC)
	table.Segments = []dataset.Segment{{Sample: 701, Gap: 12.5}}
	table.Annotations = []dataset.Annotation{{Onset: 0.5, Text: "go, früh"}, {Onset: 4, Duration: 1.2, Text: "BAD_jaw", Bad: true}}
	return table
}

func TestEventsAndGapsSurviveAChainOfFormats(t *testing.T) {
	want := eventful()
	for _, chain := range [][]string{{"edf", "bdf", "vhdr", "set"}, {"vhdr", "edf", "edf"}, {"set", "bdf", "set"}} {
		got := want
		for _, name := range chain {
			got = read(t, write(t, name, got)...)
			wantEqual(t, name+": segments", got.Segments, want.Segments)
			wantEqual(t, name+": annotations, with one for the break", len(got.Annotations), 3)
			last := got.Annotations[2]
			wantEqual(t, name+": bad span", []any{last.Onset, last.Duration, last.Bad}, []any{4.0, 1.2, true})
			wantEqual(t, name+": triggers", columnOf(t, got, 3), columnOf(t, want, 3))
		}
	}
}
