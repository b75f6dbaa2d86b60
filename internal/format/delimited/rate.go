package delimited

import (
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
)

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

// cadence is how the times advance from row to row.
type cadence struct {
	// first is the first time, usual the median step, and jitter how far nine steps in ten stray from it.
	first, usual, jitter float64
	// A step further than tolerance from the usual is a jump.
	tolerance float64
}

func (c *timeColumn) findCadence(rows int) (k cadence, ok bool, err error) {
	const mostSteps = 1 << 11
	var steps []float64
	stride := rows/mostSteps | 1
	k.first, err = c.eachStep(func(row int, step float64) {
		if stride == 1 || (row*2654435761>>8)%stride == 0 { // Scattered, so as not to beat with an epoch's length.
			steps = append(steps, step)
		}
	})
	if err != nil || len(steps) == 0 {
		return k, false, err
	}
	slices.Sort(steps)
	k.usual = steps[(len(steps)-1)/2]
	tail := (len(steps) + 9) / 20
	k.jitter = max(k.usual-steps[tail], steps[len(steps)-1-tail]-k.usual)
	if c.clock {
		c.resolution = math.Pow10(int(math.Floor(math.Log10(max(k.usual, 1e-6)) + 0.01)))
	}
	if k.usual <= 0 { // Rows come in bursts that share a time, so no step stands out.
		k.tolerance = math.Inf(1)
		return k, true, nil
	}
	// Wireless headsets stamp packets as they arrive. Steps that fall short, or go back
	// by less than an epoch would, show how late a packet can be without any being lost.
	const shortestEpoch = 10
	shortfall := 0.0
	_, err = c.eachStep(func(_ int, step float64) {
		if step > -shortestEpoch*k.usual && k.usual-step > 1.01*c.resolution {
			shortfall = max(shortfall, k.usual-step)
		}
	})
	k.tolerance = max(0.51*k.usual, 10*k.jitter, 3*shortfall, 1.01*c.resolution)
	return k, true, err
}

// describe sets the rate, the start and the segments that the times imply. A jump
// is a gap or, if it goes back, the start of an epoch.
func (c *timeColumn) describe(meta *dataset.Meta, name string) error {
	const mostSegments = 100_000
	k, ok, err := c.findCadence(meta.Samples)
	if !ok || err != nil {
		return err
	}
	var segments []dataset.Segment
	var count, span, worst float64
	if _, err = c.eachStep(func(row int, step float64) {
		if off := math.Abs(step - k.usual); off <= k.tolerance {
			count, span, worst = count+1, span+step, max(worst, off)
		} else if len(segments) <= mostSegments {
			segments = append(segments, dataset.Segment{Sample: row, Gap: max(0, step-k.usual)})
		}
	}); err != nil {
		return err
	}
	uneven := k.jitter > 0.5*k.usual+1.01*c.resolution || meta.Samples <= 20 && k.jitter > 0.3*k.usual
	if span <= 0 || span < 0.5*count*k.usual || uneven && span < 50*k.jitter || len(segments) > min(mostSegments, 1+meta.Samples/8) {
		meta.Warnings = append(meta.Warnings, fault.Warnf("uneven_time", "the times in column %q do not rise evenly, so they give no sample rate; set sample_rate if there is one", name))
		return nil
	}
	c.settleUnit(meta, name, k.first, span/count)
	rate := count / (span * c.unit)
	if plausible := rate > 1e-12 && rate < 1e12; !plausible {
		return nil
	}
	// Each segment's length is known to within the error of the times at its ends.
	worst += math.Abs(k.first) * dataset.DoubleStep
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
	if seconds := k.first * c.unit; seconds > earliestStamp && seconds < latestStamp {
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
	// Spreadsheets count durations in days, and no recorder's rate is a multiple of 86,400 Hz.
	const day = 86400
	if rate := 1 / (step * day); rate > 0.5 && math.Abs(rate-math.Round(rate)) < 1e-3 {
		c.unit = day
		meta.Warnings = append(meta.Warnings, fault.Warnf("time_unit_assumed",
			"column %q gives no unit and steps by %.6g, which was read as days, as a spreadsheet keeps them; if it is not, set sample_rate", name, step))
		return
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
