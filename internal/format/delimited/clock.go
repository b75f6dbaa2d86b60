package delimited

import (
	"bytes"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/decimal"
)

const secondsPerDay = 86400

// parseClock reads [date] [h:]m:s[.f] [AM|PM] [zone] as seconds: since 1970 if the
// date begins with its year, else since midnight. Other dates are skipped, because
// 01/02/2024 has two readings and a rate needs neither. A failure gives NaN.
func parseClock(text []byte) (seconds float64, ok bool) {
	colon := bytes.IndexByte(text, ':')
	if colon < 1 {
		return math.NaN(), false
	}
	start := bytes.LastIndexAny(text[:colon], " T") + 1
	date, rest := bytes.TrimRight(text[:start], " T"), text[start:]
	var fields []float64
	for fields = make([]float64, 0, 3); len(fields) < 3; rest = rest[1:] {
		n, end := decimal.Parse(rest, 0, '.')
		if end < len(rest) && rest[end] == ',' {
			n, end = decimal.Parse(rest, 0, ',')
		}
		if end == 0 || n.Value < 0 || len(fields) > 0 && n.Value >= 61 || n.Value > 1e6 {
			return math.NaN(), false
		}
		if fields, rest = append(fields, n.Value), rest[end:]; len(rest) == 0 || rest[0] != ':' {
			break
		}
	}
	switch {
	case len(fields) == 3:
		seconds = 3600*fields[0] + 60*fields[1] + fields[2]
	case len(fields) == 2 && len(date) > 0:
		seconds = 3600*fields[0] + 60*fields[1]
	case len(fields) == 2 && bytes.ContainsAny(text, ".,"): // Without a fraction, 12:30 could be hours or minutes.
		seconds = 60*fields[0] + fields[1]
	default:
		return math.NaN(), false
	}
	shift, ok := clockSuffix(bytes.TrimSpace(rest), fields[0])
	if !ok {
		return math.NaN(), false
	}
	if len(date) == 10 && (date[4] == '-' || date[4] == '/') {
		if day, err := time.Parse("2006"+string(date[4])+"01"+string(date[4])+"02", string(date)); err == nil {
			shift += float64(day.Unix())
		}
	}
	return seconds + shift, true
}

// clockSuffix returns the seconds that AM, PM or a zone adds to a time.
func clockSuffix(suffix []byte, hour float64) (shift float64, ok bool) {
	switch string(suffix) {
	case "", "Z", "UTC":
		return 0, true
	case "AM", "am":
		return -3600 * 12 * math.Floor(hour/12), true
	case "PM", "pm":
		return 3600 * 12 * (1 - math.Floor(hour/12)), true
	}
	for _, form := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(form, string(suffix)); err == nil {
			_, offset := t.Zone()
			return -float64(offset), true
		}
	}
	return 0, false
}

// timeColumn is the stored times of the rows, in the file's own unit.
type timeColumn struct {
	times *io.SectionReader
	clock bool
	// unit is in seconds, or 0 if unknown. Resolution is the last printed digit.
	unit, resolution float64
}

// eachStep visits the step to each row from the one before, where both have a time.
func (c *timeColumn) eachStep(visit func(row int, step float64)) (first float64, err error) {
	buffer := make([]float64, min(c.times.Size()/8, 32<<10))
	previous := math.NaN()
	for row, rows := 0, int(c.times.Size()/8); row < rows; {
		times := buffer[:min(len(buffer), rows-row)]
		if n, err := c.times.ReadAt(dataset.AsBytes(times), int64(8*row)); n < 8*len(times) {
			return 0, err
		}
		if row == 0 {
			first = times[0]
		}
		for _, t := range times {
			step := t - previous
			if c.clock && step < -secondsPerDay/2 && step > -secondsPerDay && previous < secondsPerDay {
				step += secondsPerDay // Midnight passed.
			}
			if !math.IsNaN(step) && !math.IsInf(step, 0) {
				visit(row, step)
			}
			previous, row = t, row+1
		}
	}
	return first, nil
}

// describe sets the rate, the start and the segments that the times imply. A step far
// outside the usual jitter is a gap or, if it goes back, the start of an epoch.
func (c *timeColumn) describe(meta *dataset.Meta, name string) error {
	const mostSteps, mostSegments = 1 << 14, 100_000
	var steps []float64
	stride := meta.Samples/mostSteps | 1
	first, err := c.eachStep(func(row int, step float64) {
		if stride == 1 || (row*2654435761>>8)%stride == 0 { // Scattered, so as not to beat with an epoch's length.
			steps = append(steps, step)
		}
	})
	if err != nil || len(steps) == 0 {
		return err
	}
	slices.Sort(steps)
	usual, tail := steps[(len(steps)-1)/2], (len(steps)+9)/20
	jitter := max(usual-steps[tail], steps[len(steps)-1-tail]-usual)
	if c.clock {
		c.resolution = math.Pow10(int(math.Floor(math.Log10(max(usual, 1e-6)) + 0.01)))
	}
	tolerance := max(0.51*usual, 10*jitter, 1.01*c.resolution)
	if usual <= 0 { // Rows come in bursts that share a time, so no step stands out.
		tolerance = math.Inf(1)
	}
	var segments []dataset.Segment
	var count, span, worst float64
	if _, err = c.eachStep(func(row int, step float64) {
		if off := math.Abs(step - usual); off <= tolerance {
			count, span, worst = count+1, span+step, max(worst, off)
		} else if len(segments) <= mostSegments {
			segments = append(segments, dataset.Segment{Sample: row, Gap: max(0, step-usual)})
		}
	}); err != nil {
		return err
	}
	uneven := jitter > 0.5*usual+1.01*c.resolution || len(steps) < 20 && jitter > 0.3*usual
	if span <= 0 || uneven && meta.Samples < 200 || len(segments) > min(mostSegments, 1+meta.Samples/8) {
		meta.Warnings = append(meta.Warnings, fault.Warnf("uneven_time", "the times in column %q do not rise evenly, so they give no sample rate; set sample_rate if there is one", name))
		return nil
	}
	c.settleUnit(meta, name, first, span/count)
	rate := count / (span * c.unit)
	if !(rate > 1e-12 && rate < 1e12) {
		return nil
	}
	// Each segment's length is known to within the jitter of its ends.
	meta.SampleRate = simplestRate(rate, min(0.005, 1e-9+2*worst*float64(1+len(segments))/span))
	if uneven {
		meta.Warnings = append(meta.Warnings, fault.Warnf("uneven_time", "the times in column %q are uneven; the sample rate of %.6g Hz is their average", name, meta.SampleRate))
	}
	for i := range segments {
		segments[i].Gap *= c.unit
	}
	if meta.Segments = segments; len(segments) > 0 {
		meta.Warnings = append(meta.Warnings, fault.Warnf("time_gaps",
			"the times in column %q jump %d times, first at sample %d; no filter or lag will reach across a jump", name, len(segments), segments[0].Sample))
	}
	if seconds := first * c.unit; seconds > earliestStamp && seconds < latestStamp {
		meta.Start = time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC()
	}
	return nil
}

// Times within these bounds, from 1990 to 2096, are taken to count from 1970.
const earliestStamp, latestStamp = 6.4e8, 4e9

// settleUnit picks a unit for times whose heading gives none.
func (c *timeColumn) settleUnit(meta *dataset.Meta, name string, first, step float64) {
	if c.unit > 0 {
		return
	}
	for _, c.unit = range []float64{1, 1e-3, 1e-6, 1e-9} {
		if seconds := first * c.unit; seconds > earliestStamp && seconds < latestStamp {
			return
		}
	}
	if c.unit = 1; step > 0.45 {
		meta.Warnings = append(meta.Warnings, fault.Warnf("time_unit_assumed",
			"column %q gives no unit and steps by %.6g, which was read as seconds; if it is milliseconds, name it \"time (ms)\" or set sample_rate", name, step))
	}
}

// simplestRate returns the rate within a relative tolerance that has the fewest digits, or whose period has.
func simplestRate(rate, tolerance float64) float64 {
	round := func(v float64, digits int) float64 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits-1, 64), 64) // FormatFloat's output always parses.
		return rounded
	}
	if whole := math.Round(rate); math.Abs(whole-rate) <= tolerance*rate && int64(whole)&int64(whole-1) == 0 {
		return whole // Powers of two are as common as round numbers.
	}
	for digits := 1; digits < 12; digits++ {
		for _, simple := range []float64{round(rate, digits), 1 / round(1/rate, digits)} {
			if math.Abs(simple-rate) <= tolerance*rate {
				return round(simple, 15)
			}
		}
	}
	return rate
}
