package edf

import (
	"bytes"
	"context"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/timeline"
)

// An annotation signal holds time-stamped annotation lists (TALs):
// onset [0x15 duration] 0x14 {text 0x14} 0x00. A record's first list has an empty
// first text, and its onset is the record's own.
const (
	beforeDuration = "\x15"
	afterText      = "\x14"
	afterList      = "\x00"

	// paddingText marks the samples that only fill the last record. MNE skips them as a bad span.
	paddingText = "BAD_padding"
	// edgeText is MNE's mark of a break, across which it does not filter.
	edgeText = "EDGE boundary"
	// gapBefore and gapAfter put the length of a break in its mark.
	gapBefore, gapAfter = edgeText + " (", " s not recorded)"

	maxAnnotations = 1_000_000
	// maxSeconds is three centuries, the most that a time.Duration holds.
	maxSeconds = 9e9
)

// stretch is a run of records with no gap. It begins at a time on the file's clock.
type stretch struct {
	onset  float64
	sample int
}

// clock converts between a file's times, in which gaps take time, and a table's, in which they do not.
type clock struct {
	stretches []stretch
	rate      float64
}

// toTable sends a time inside a gap to the gap's end.
func (c clock) toTable(t float64) float64 {
	i := max(0, sort.Search(len(c.stretches), func(i int) bool { return c.stretches[i].onset > t })-1)
	t += float64(c.stretches[i].sample)/c.rate - c.stretches[i].onset
	if i+1 < len(c.stretches) {
		t = min(t, float64(c.stretches[i+1].sample)/c.rate)
	}
	return t
}

func (c clock) toFile(t float64) float64 {
	i := max(0, sort.Search(len(c.stretches), func(i int) bool { return float64(c.stretches[i].sample) > t*c.rate+1e-6 })-1)
	return c.stretches[i].onset + (t - float64(c.stretches[i].sample)/c.rate)
}

// annotationReader gathers the lists of a file, record by record.
type annotationReader struct {
	*matrix
	clock  clock
	events []dataset.Annotation
	breaks []dataset.Segment
	// unreadable counts the lists with no valid time.
	unreadable int
}

func (m *matrix) readAnnotations(ctx context.Context, meta *dataset.Meta) error {
	signals := slices.DeleteFunc(slices.Clone(m.signals), func(s signal) bool { return !s.isAnnotations() })
	if len(signals) == 0 {
		if m.discontinuous {
			return m.invalid("is marked discontinuous, but has no annotation signal to say where its gaps are")
		}
		return nil
	}
	r := annotationReader{matrix: m, clock: clock{[]stretch{{}}, meta.SampleRate}}
	// Small records are read many at a time, and of large ones only the annotations.
	batch := 1
	if m.recordSize < 4096 {
		batch = int(readSize / m.recordSize)
	}
	from, last := signals[0].at, signals[len(signals)-1]
	span := last.at + int64(last.samples*m.width) - from
	var buffer []byte
	for first := 0; first < m.records; first += batch {
		if err := ctx.Err(); err != nil {
			return err
		}
		n := min(batch, m.records-first)
		data, err := m.read(&buffer, int64(first)*m.recordSize+from, int64(n-1)*m.recordSize+span)
		if err != nil {
			return err
		}
		for i := range n {
			if err := r.addRecord(first+i, data[int64(i)*m.recordSize:], signals); err != nil {
				return err
			}
		}
	}
	r.store(meta)
	return nil
}

// addRecord takes a record from its first annotation signal on.
func (r *annotationReader) addRecord(record int, data []byte, signals []signal) error {
	timed := false
	for _, s := range signals {
		lists := bytes.TrimRight(data[s.at-signals[0].at:][:s.samples*r.width], afterList)
		for list := range bytes.SplitSeq(lists, []byte(afterList)) {
			if len(list) == 0 {
				continue
			}
			onset, duration, texts, ok := parseList(list)
			if !ok {
				r.unreadable++
				continue
			}
			if !timed && (len(texts) == 0 || texts[0] == afterText[0]) {
				timed = true
				if err := r.keepTime(record, onset); err != nil {
					return err
				}
			}
			for t := range bytes.SplitSeq(texts, []byte(afterText)) {
				if len(r.events) > maxAnnotations {
					return fault.Newf(fault.TooLarge, "the %s file holds over %d annotations", r.name, maxAnnotations)
				}
				if len(t) > 0 {
					r.events = append(r.events, timeline.Event(onset, duration, DecodeText(t)))
				}
			}
		}
	}
	if !timed && r.discontinuous {
		return r.invalid("is discontinuous, and record %d does not say when it starts", record+1)
	}
	return nil
}

func parseList(list []byte) (onset, duration float64, texts []byte, ok bool) {
	times, texts, _ := bytes.Cut(list, []byte(afterText))
	first, second, _ := bytes.Cut(times, []byte(beforeDuration))
	onset, err := strconv.ParseFloat(string(first), 64)
	if err == nil && len(second) > 0 {
		duration, err = strconv.ParseFloat(string(second), 64)
	}
	return onset, duration, texts, err == nil && math.Abs(onset) < maxSeconds && duration >= 0 && duration < maxSeconds
}

// keepTime starts a new stretch at a record that does not follow on from the last.
func (r *annotationReader) keepTime(record int, onset float64) error {
	if record == 0 {
		r.clock.stretches[0].onset = onset
	}
	if !r.discontinuous {
		return nil
	}
	sample, current := record*r.perRecord, r.clock.stretches[len(r.clock.stretches)-1]
	gap := onset - current.onset - float64(sample-current.sample)/r.clock.rate
	switch slack := max(0.5/r.clock.rate, 1e-3); { // Recorders round these times, often to milliseconds.
	case gap < -slack:
		return r.invalid("is damaged: record %d starts %.4g s before the one before it ends", record+1, -gap)
	case gap > slack:
		r.clock.stretches = append(r.clock.stretches, stretch{onset, sample})
		r.breaks = append(r.breaks, dataset.Segment{Sample: sample, Gap: toNanosecond(gap)})
	}
	return nil
}

func toNanosecond(t float64) float64 { return math.Round(t*1e9) / 1e9 }

// store puts the events on the table's clock.
func (r *annotationReader) store(meta *dataset.Meta) {
	if !meta.Start.IsZero() {
		meta.Start = meta.Start.Add(time.Duration(math.Round(r.clock.stretches[0].onset * 1e9)))
	}
	for _, e := range r.events {
		onset := r.clock.toTable(e.Onset)
		e.Onset, e.Duration = toNanosecond(onset), toNanosecond(r.clock.toTable(e.Onset+e.Duration)-onset)
		sample := timeline.Sample(e.Onset, meta.SampleRate)
		if e.Text == paddingText && sample > 0 && sample < meta.Samples && meta.Samples-sample < r.perRecord {
			meta.Samples = sample
			continue
		}
		if timeline.IsBoundary(e.Text) {
			r.breaks = append(r.breaks, dataset.Segment{Sample: sample, Gap: gapIn(e.Text)})
		}
		meta.Annotations = append(meta.Annotations, e)
	}
	timeline.SetSegments(meta, r.breaks)
	if r.unreadable > 0 {
		meta.Warnings = append(meta.Warnings, fault.Warnf("unreadable_annotations",
			"%d annotations have no valid time, and were left out", r.unreadable))
	}
}

func gapIn(text string) float64 {
	gap, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimPrefix(text, gapBefore), gapAfter), 64)
	if err != nil || !(gap > 0 && gap < maxSeconds) {
		return 0
	}
	return gap
}

var withoutSeparators = strings.NewReplacer(beforeDuration, " ", afterText, " ", afterList, " ", "\n", " ", "\r", " ")

// encodeList writes one annotation. With no text it is a record's time stamp.
func encodeList(onset, duration float64, text string) string {
	list := timeline.Seconds(onset)
	if list[0] != '-' {
		list = "+" + list
	}
	if duration > 0 {
		list += beforeDuration + timeline.Seconds(duration)
	}
	return list + afterText + withoutSeparators.Replace(text) + afterText + afterList
}
