package format

import (
	"cmp"
	"context"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
	"github.com/icad-project/icad/internal/format/timeline"
)

// A BrainVision recording is a header (.vhdr) and a list of markers (.vmrk), both INI
// files, and a file of bare values. A download is the three in one ZIP archive.
var brainVisionFormat = &Format{
	Name:       "brainvision",
	MediaTypes: []string{"application/zip"},
	Extensions: []string{".zip", ".vhdr"},
	Recognize:  func(head []byte) bool { return brainVisionTitle.Match(withoutBOM(head)) },
	Companions: func(_ context.Context, main File, _ Options) ([]string, error) {
		h, err := readINI(main)
		return append(companionNamesOf(main, h.common("DataFile")), companionNamesOf(main, h.common("MarkerFile"))...), err
	},
	Read:  readBrainVision,
	Write: writeBrainVision,
}

var brainVisionTitle = regexp.MustCompile(`(?i)^[\s;]*Brain ?Vision[^\n]* Header File|[\r\n]\[Common Infos\][^\[]*[\r\n]NumberOfChannels=`)

func readBrainVision(ctx context.Context, main File, others []File, opts Options) (*dataset.Table, error) {
	h, err := readINI(main)
	if err != nil {
		return nil, err
	}
	interval, ok := finiteNumber(strings.Replace(h.common("SamplingInterval"), ",", ".", 1))
	switch kind := cmp.Or(h.common("DataType"), "TIMEDOMAIN"); {
	case !strings.EqualFold(kind, "TIMEDOMAIN"):
		return nil, badKey("DataType", kind, "TIMEDOMAIN; export the recording from before its transform")
	case !ok || interval < 1e-6 || interval > 1e12:
		return nil, badKey("SamplingInterval", h.common("SamplingInterval"), "a number of microseconds")
	case h.common("DataFile") == "":
		return nil, badKey("DataFile", "", "a file's name")
	case strings.HasSuffix(strings.ToLower(h.common("MarkerFile")), ".amrk"):
		return nil, fault.Invalidf("", "%s is a BrainVision .ahdr recording, whose layout is not published; export it from Analyzer as .vhdr", main.label())
	}
	t := &dataset.Table{Meta: dataset.Meta{SampleRate: 1e6 / interval}}
	var gains []float64
	if t.Channels, gains, err = brainVisionChannels(h); err != nil {
		return nil, err
	}
	data, ok := findCompanion(main, h.common("DataFile"), others)
	if !ok {
		return nil, missingCompanion(main, h.common("DataFile"))
	}
	if err := openBrainVisionData(ctx, t, h, data, gains, opts); err != nil {
		return nil, err
	}
	breaks, err := readMarkers(&t.Meta, main, h.common("MarkerFile"), others)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(h.common("SegmentationType"), "FIXTIME") || strings.EqualFold(h.common("SegmentationType"), "MARKERBASED") {
		points, err := h.count("Common Infos", "SegmentDataPoints")
		if err != nil {
			return nil, err
		}
		for at := points; points > 0 && at < t.Samples; at += points {
			breaks = append(breaks, dataset.Segment{Sample: at})
		}
	}
	timeline.SetSegments(&t.Meta, breaks)
	return t, nil
}

func brainVisionChannels(h ini) (channels []dataset.Channel, gains []float64, err error) {
	count, err := h.count("Common Infos", "NumberOfChannels")
	if err != nil || count == 0 {
		return nil, nil, badKey("NumberOfChannels", h.common("NumberOfChannels"), "a positive whole number")
	}
	for j := range count {
		key := "Ch" + strconv.Itoa(j+1)
		entry := h.get("Channel Infos", key)
		f := splitEntry(entry, 4) // The name, the reference, the resolution and the unit.
		gain, ok := finiteNumber(cmp.Or(strings.TrimSpace(f[2]), "1"))
		if entry == "" || !ok || gain == 0 {
			return nil, nil, badKey(key, entry, "a name, a reference, a resolution other than 0, and a unit")
		}
		c := dataset.Channel{Name: f[0], Unit: cmp.Or(strings.TrimSpace(f[3]), "µV"), Position: fromSpherical(h.get("Coordinates", key))}
		if c.Unit == "n/a" {
			c.Unit = ""
		}
		c.Type = cmp.Or(typeFromLabel(c.Name), typeByUnit(c.Unit))
		channels, gains = append(channels, c), append(gains, gain)
	}
	if extra := "Ch" + strconv.Itoa(count+1); h.get("Channel Infos", extra) != "" {
		return nil, nil, badKey("NumberOfChannels", h.common("NumberOfChannels"), "the number of channels that it lists, and it lists "+extra)
	}
	return channels, gains, nil
}

// fromSpherical reads a radius, the degrees from the vertex, and the degrees from the right ear.
func fromSpherical(entry string) *[3]float64 {
	var v [3]float64
	for i, text := range splitEntry(entry, 3)[:3] {
		var ok bool
		if v[i], ok = finiteNumber(text); !ok || v[0] == 0 {
			return nil
		}
	}
	radius, theta, phi := v[0], v[1]*math.Pi/180, v[2]*math.Pi/180
	return &[3]float64{radius * math.Sin(theta) * math.Cos(phi), radius * math.Sin(theta) * math.Sin(phi), radius * math.Cos(theta)}
}

// markerTime is the date of a New Segment marker, less the microseconds that follow it.
const markerTime = "20060102150405"

// readMarkers stores the start and the annotations, and returns where the recording was paused.
func readMarkers(meta *dataset.Meta, header File, named string, others []File) (breaks []dataset.Segment, err error) {
	if named == "" {
		return nil, nil
	}
	file, ok := findCompanion(header, named, others)
	if !ok || file.Name == "" || file.Size() == 0 {
		meta.Warnings = append(meta.Warnings, fault.Warnf("markers_missing",
			"the marker file %q is empty or was not sent, so the recording has no events, bad intervals or pauses", baseName(named)))
		return nil, nil
	}
	parsed, err := readINI(file)
	if err != nil {
		return nil, err
	}
	var lastTime time.Time
	lastSample, outside := 0, 0
	for i, entry := range parsed.markers {
		f := splitEntry(entry, 6) // The type, description, position from 1, length, channel and date.
		position, ok := finiteNumber(f[2])
		if !ok {
			return nil, fault.Invalidf("", "marker %d of %s, %.60q, has no position", i+1, file.label(), entry)
		}
		if position < 0 || position > float64(meta.Samples+1) {
			outside++
			continue
		}
		position = max(position, 1) - 1
		length, ok := finiteNumber(f[3])
		if !ok || length < 0 {
			length = 0
		}
		event := timeline.Event(position/meta.SampleRate, length/meta.SampleRate, f[0]+"/"+f[1])
		if sample := int(position); timeline.IsBoundary(event.Text) {
			cut, at := dataset.Segment{Sample: sample}, parseMarkerTime(f[5])
			if !at.IsZero() && !lastTime.IsZero() {
				cut.Gap = max(0, math.Round((at.Sub(lastTime).Seconds()-float64(sample-lastSample)/meta.SampleRate)*1e6)/1e6)
			}
			breaks, lastTime, lastSample = append(breaks, cut), at, sample
			if sample == 0 && len(breaks) == 1 {
				meta.Start = at
				continue
			}
		}
		meta.Annotations = append(meta.Annotations, event)
	}
	if outside > 0 {
		meta.Warnings = append(meta.Warnings, fault.Warnf("markers_outside",
			"%d markers lie outside the %d samples and were left out; the data file may be cut short", outside, meta.Samples))
	}
	return breaks, nil
}

func parseMarkerTime(text string) time.Time {
	if text = strings.TrimSpace(text); len(text) != len(markerTime)+6 {
		return time.Time{}
	}
	t, _ := time.Parse(markerTime, text[:len(markerTime)]+"."+text[len(markerTime):]) // Zero for the zeros that stand for no date.
	return t
}

var brainVisionTypes = map[string]array.Type{
	"INT_16": array.Int16, "UINT_16": array.Uint16, "INT_32": array.Int32, "IEEE_FLOAT_32": array.Float32, "IEEE_FLOAT_64": array.Float64,
}

// openBrainVisionData sets the table's values, their number, and each channel's rounding.
func openBrainVisionData(ctx context.Context, t *dataset.Table, h ini, data File, gains []float64, opts Options) (err error) {
	l := array.Layout{Cols: len(gains)}
	switch orientation := strings.ToUpper(cmp.Or(h.common("DataOrientation"), "MULTIPLEXED")); orientation {
	case "MULTIPLEXED", "VECTORIZED":
		l.ColumnMajor = orientation == "VECTORIZED"
	default:
		return badKey("DataOrientation", orientation, "MULTIPLEXED or VECTORIZED")
	}
	source, step := data.SectionReader, 0.0
	switch kind := strings.ToUpper(cmp.Or(h.common("DataFormat"), "ASCII")); kind {
	case "BINARY":
		source, err = binaryValues(h, data, &l)
	case "ASCII":
		l.Type = array.Float64
		source, step, err = parseASCIIValues(ctx, h, data, l, opts)
	default:
		err = badKey("DataFormat", kind, "BINARY or ASCII")
	}
	if err != nil {
		return err
	}
	if l.Rows, err = countPoints(&t.Meta, h, data, source.Size(), l); err != nil {
		return err
	}
	values, err := array.New(source, l)
	if err != nil {
		return err
	}
	t.Values, t.Samples = values.Scaled(gains, 0), l.Rows
	for j := range t.Channels {
		c := &t.Channels[j]
		if c.Step, c.RelativeStep = rounding(t.Values, j); step > 0 {
			c.Step, c.RelativeStep = step*math.Abs(gains[j]), 0
		}
	}
	return nil
}

// binaryValues completes the layout, and returns the part of the file that holds values.
func binaryValues(h ini, data File, l *array.Layout) (*io.SectionReader, error) {
	const section = "Binary Infos"
	kind := strings.ToUpper(cmp.Or(h.get(section, "BinaryFormat"), "INT_16"))
	if l.Type = brainVisionTypes[kind]; l.Type == 0 {
		return nil, badKey("BinaryFormat", kind, "INT_16, UINT_16, INT_32, IEEE_FLOAT_32 or IEEE_FLOAT_64")
	}
	// The specification gives this key a meaning for integers only.
	l.BigEndian = strings.EqualFold(h.get(section, "UseBigEndianOrder"), "YES") && l.Type.RelativeStep() == 0
	for _, key := range []string{"ChannelOffset", "SegmentHeaderSize"} {
		if n, err := h.count(section, key); err != nil || n != 0 {
			return nil, badKey(key, h.get(section, key), "0; export the recording from Analyzer again, as generic data")
		}
	}
	offset, err := h.count(section, "DataOffset")
	if err != nil {
		return nil, err
	}
	trailer, err := h.count(section, "TrailerSize")
	return io.NewSectionReader(data, int64(offset), max(0, data.Size()-int64(offset)-int64(trailer))), err
}

// countPoints takes the length from the data, as the recorder's headers do not state it.
func countPoints(meta *dataset.Meta, h ini, data File, size int64, l array.Layout) (int, error) {
	stated, err := h.count("Common Infos", "DataPoints")
	frame := int64(l.Cols * l.Type.Size())
	switch held := int(size / frame); {
	case err != nil:
		return 0, err
	case size%frame != 0:
		return 0, fault.Invalidf("", "%s ends inside a sample of %d channels, after %d whole ones; it is cut short, or belongs to another header",
			data.label(), l.Cols, held)
	case held < stated || (stated > 0 && held > stated && l.ColumnMajor):
		return 0, fault.Invalidf("", "the header claims %d samples and %s holds %d; it is cut short, or belongs to another header", stated, data.label(), held)
	case stated > 0 && held > stated:
		meta.Warnings = append(meta.Warnings, fault.Warnf("record_count", "the header counts %d samples; all %d in the data file were read", stated, held))
	}
	return int(size / frame), nil
}
