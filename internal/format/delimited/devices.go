package delimited

import (
	"bytes"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
)

// device names a program whose export says more than a plain table does.
type device struct {
	name string
	// channels is how many columns after the first are electrodes (OpenBCI), and
	// leading how many come before the channels (LabChart).
	channels, leading int
}

var noDevice device

const (
	openBCI       = "OpenBCI"
	labChart      = "LabChart"
	muse          = "Muse"
	mindMonitor   = "Mind Monitor"
	featureCounts = "featureCounts"
)

var (
	statedRate     = regexp.MustCompile(`(?i)\bsampl(?:e|ing)[ _]?(?:rate|freq\w*)[ "]*(?:[(\[]hz[)\]])?[\s:="]*(\d+(?:[.,]\d+)?)\s*(k?hz)?\s*$`)
	statedChannels = regexp.MustCompile(`Number of channels = (\d+)`)
	genePlaces     = []string{"Geneid", "Chr", "Start", "End", "Strand", "Length"}
	museElectrodes = []string{"TP9", "AF7", "AF8", "TP10"}
)

func (l *layout) recognizeDevice(t *top) error {
	var chart labChartBlock
	for _, r := range t.preamble {
		line := strings.Join(texts(r.cells), " ")
		if m := statedRate.FindStringSubmatch(line); m != nil {
			if l.rate = looseNumber(m[1]); strings.EqualFold(m[2], "khz") {
				l.rate *= 1000
			}
		}
		if strings.HasPrefix(line, "%OpenBCI") {
			l.device.name = openBCI
		}
		if m := statedChannels.FindStringSubmatch(line); m != nil && l.device.name == openBCI {
			l.device.channels = int(min(looseNumber(m[1]), float64(t.width-1)))
		}
		chart.set(texts(r.cells))
	}
	switch {
	case chart.interval > 0 && len(chart.titles) > 0:
		if l.device = (device{name: labChart, leading: t.width - len(chart.titles)}); l.device.leading < 0 {
			return fault.Invalidf("", "ChannelTitle= lists %d channels, but line %d has %d cells", len(chart.titles), t.rows[0].line, t.width)
		}
		// Parsing starts at the top, because the first block's header is read like the later ones.
		l.offset, l.line, l.warnings = 0, 1, nil
		leading := make([]string, l.device.leading)
		t.names, t.units = slices.Concat(leading, chart.titles), slices.Concat(leading, chart.units())
		l.rate = simplestRate(1/chart.interval, 1e-6)
	case len(t.names) > 1 && t.names[0] == "Sample Index" && t.names[1] == "EXG Channel 0":
		l.device = device{name: openBCI}
		for _, name := range t.names {
			if strings.HasPrefix(name, "EXG Channel ") {
				l.device.channels++
			}
		}
	case l.device == device{name: openBCI} && t.width > 4:
		// Early files state no count. Boards have 4, 8 or 16 electrodes, and a few other columns follow.
		l.device.channels = min(16, 1<<(bits.Len(uint(t.width-1))-1))
	case len(t.names) > len(genePlaces) && slices.Equal(t.names[:len(genePlaces)], genePlaces):
		l.device.name, l.nameColumn = featureCounts, 0
	case slices.Contains(t.names, "RAW_TP9"):
		l.device.name, l.ragged = mindMonitor, true
	case len(t.names) > 4 && slices.Equal(t.names[1:5], museElectrodes):
		l.device.name = muse
	}
	return nil
}

// setAsideForDevice keeps a device's electrodes, and sets aside its counters, motion sensors and pins.
func (l *layout) setAsideForDevice() {
	for j := range l.columns {
		c := &l.columns[j]
		electrode, aside := false, false
		switch l.device.name {
		case openBCI:
			electrode = j >= 1 && j <= l.device.channels
			aside = j == 0 || l.device.channels > 0 && !electrode
			c.events = strings.HasPrefix(c.name, "Marker")
		case muse:
			electrode = slices.Contains(museElectrodes, c.name) || strings.HasSuffix(c.name, "AUX")
		case mindMonitor:
			electrode = strings.HasPrefix(c.name, "RAW_") || strings.HasPrefix(c.name, "AUX_")
			aside, c.events = !electrode, c.name == "Elements"
		case featureCounts:
			aside = j < len(genePlaces)
		case labChart:
			if aside = j < l.device.leading; j == l.device.leading-1 {
				c.name = "time"
			}
		}
		if electrode {
			c.unit, c.kind = "µV", dataset.EEG
		}
		if aside && c.role != emptyRole {
			c.role = asideRole
		}
	}
}

// looseNumber reads a number from a header, with either decimal mark. It gives 0 for anything else.
func looseNumber(s string) float64 {
	v, err := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
	if err != nil || math.IsNaN(v) || math.Abs(v) > 1e12 || math.Abs(v) < 1e-12 {
		return 0
	}
	return v
}

// labChartBlock is the header that LabChart writes before each stretch of a recording.
type labChartBlock struct {
	interval float64
	// day is the start, as a spreadsheet counts days.
	day                       float64
	titles, ranges, unitNames []string
	// sample and line are where the block begins.
	sample, line int
}

// isLabChartSetting reports whether a line is of the form Key=<tab>values.
func isLabChartSetting(line []byte) bool {
	key, _, found := bytes.Cut(line, []byte("="))
	return found && len(key) > 0 && !bytes.ContainsFunc(key, func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' })
}

func (b *labChartBlock) set(cells []string) {
	if len(cells) < 2 {
		return
	}
	switch values := cells[1:]; cells[0] {
	case "Interval=":
		number, unit, _ := strings.Cut(values[0], " ")
		b.interval = looseNumber(number) * secondsPerUnit[unit]
	case "ExcelDateTime=":
		b.day = looseNumber(values[0])
	case "ChannelTitle=":
		for b.titles = values; len(b.titles) > 0 && b.titles[len(b.titles)-1] == ""; {
			b.titles = b.titles[:len(b.titles)-1]
		}
	case "Range=":
		b.ranges = values
	case "UnitName=":
		b.unitNames = values
	}
}

// units gives each channel's calibrated unit or, where it has none (*), that of its range.
func (b *labChartBlock) units() []string {
	units := make([]string, len(b.titles))
	for j := range units {
		if j < len(b.unitNames) && b.unitNames[j] != "*" {
			units[j] = b.unitNames[j]
		} else if j < len(b.ranges) {
			_, units[j], _ = strings.Cut(b.ranges[j], " ")
		}
	}
	return units
}

// joinLabChartBlocks makes each block a segment, if they all record the same things.
func joinLabChartBlocks(meta *dataset.Meta, blocks []labChartBlock) error {
	first := blocks[0]
	if first.day > 0 && first.day < 1e6 {
		meta.Start = time.Date(1899, 12, 30+int(first.day), 0, 0, 0, 0, time.UTC).
			Add(time.Duration(math.Mod(first.day, 1) * secondsPerDay * float64(time.Second))).Round(time.Millisecond)
	}
	previous := first
	for _, b := range blocks[1:] {
		if b.interval != first.interval || !slices.Equal(b.titles, first.titles) || !slices.Equal(b.units(), first.units()) {
			return fault.Invalidf("", "the LabChart block at line %d has another interval, other channels or other units than the first; export the blocks to separate files", b.line)
		}
		if b.sample > previous.sample && b.sample < meta.Samples {
			gap := (b.day-previous.day)*secondsPerDay - float64(b.sample-previous.sample)*b.interval
			meta.Segments = append(meta.Segments, dataset.Segment{Sample: b.sample, Gap: max(0, gap)})
			previous = b
		}
	}
	return nil
}
