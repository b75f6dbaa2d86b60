// Package timeline translates between a table's segments and the events by which
// EEG files mark them, so that a boundary survives any change of format.
package timeline

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
)

// Event returns an annotation. It is a bad span if its text, or the description
// after a BrainVision marker's type, starts with "bad", which is MNE's rule.
func Event(onset, duration float64, text string) dataset.Annotation {
	lower := strings.ToLower(text)
	bad := strings.HasPrefix(strings.TrimPrefix(lower, "comment/"), "bad")
	return dataset.Annotation{Onset: onset, Duration: duration, Text: text, Bad: bad}
}

// IsBoundary reports whether an event's text is EEGLAB's, MNE's or BrainVision's mark of a break.
func IsBoundary(text string) bool {
	text = strings.TrimPrefix(strings.ToLower(text), "comment/")
	return text == "boundary" || strings.HasPrefix(text, "edge boundary") || strings.HasPrefix(text, "new segment")
}

// Sample returns the sample nearest to a time. EEGLAB puts a boundary half way
// between two samples, and that counts as the later one.
func Sample(seconds, rate float64) int {
	return int(max(-1, min(math.Floor(seconds*rate+0.5+1e-6), 1<<53)))
}

// SetSegments stores the breaks that lie inside the recording, in order and once each.
func SetSegments(meta *dataset.Meta, breaks []dataset.Segment) {
	breaks = slices.DeleteFunc(breaks, func(s dataset.Segment) bool { return s.Sample <= 0 || s.Sample >= meta.Samples })
	slices.SortFunc(breaks, func(a, b dataset.Segment) int {
		return cmp.Or(cmp.Compare(a.Sample, b.Sample), cmp.Compare(b.Gap, a.Gap))
	})
	meta.Segments = slices.CompactFunc(breaks, func(a, b dataset.Segment) bool { return a.Sample == b.Sample })
}

// Events returns the annotations, in order of time, less those that only mark a
// segment's start: a writer marks each segment in its own format's way.
func Events(meta *dataset.Meta) []dataset.Annotation {
	events := slices.DeleteFunc(slices.Clone(meta.Annotations), func(a dataset.Annotation) bool {
		_, startsSegment := slices.BinarySearchFunc(meta.Segments, Sample(a.Onset, meta.SampleRate),
			func(s dataset.Segment, sample int) int { return cmp.Compare(s.Sample, sample) })
		return startsSegment && IsBoundary(a.Text)
	})
	slices.SortStableFunc(events, func(a, b dataset.Annotation) int { return cmp.Compare(a.Onset, b.Onset) })
	return events
}

// Seconds writes a time as a plain decimal, to the nanosecond.
func Seconds(t float64) string {
	text := strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(t, 'f', 9, 64), "0"), ".")
	if text == "-0" {
		return "0"
	}
	return text
}
