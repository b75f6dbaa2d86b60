package edf

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"time"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/timeline"
)

// writer is a table with every decision about its file made.
type writer struct {
	header
	table      *dataset.Table
	layout     layout
	recordSize int64
	quantizers []quantizer
	clock      clock
	// lists holds the annotations that each record carries after its time stamp.
	lists map[int][]byte
}

// quantizer turns values into codes.
type quantizer struct {
	offset, perUnit, lowest, highest float64
	// wraps keeps only the low 16 bits of each value.
	wraps bool
}

// Write streams a table as EDF+ or BDF+. It reads the table twice, first for the
// ranges, and makes any refusal before the first byte.
func (v Variant) Write(ctx context.Context, out io.Writer, table *dataset.Table) error {
	if len(table.Channels) >= maxSignals {
		return fault.Invalidf("format", "%s holds at most %d channels, and this has %d; use mat or npy", v.name, maxSignals-1, len(table.Channels))
	}
	l, ok := chooseLayout(&table.Meta, v)
	if !ok {
		return fault.Invalidf("format", "%s cannot state a sample rate of %g Hz; use mat or npy", v.name, table.SampleRate)
	}
	w := &writer{
		header: header{Variant: v, duration: l.duration, records: parallel.Pieces(table.Samples, l.rows)},
		table:  table, layout: l,
	}
	if err := w.addSignals(ctx); err != nil {
		return err
	}
	w.addAnnotations()
	w.recordSize = w.placeSignals()
	if _, err := out.Write(w.encode()); err != nil {
		return err
	}
	return w.writeRecords(ctx, out)
}

func (w *writer) addSignals(ctx context.Context) error {
	extents, err := measure(ctx, w.table)
	if err != nil {
		return err
	}
	for j, label := range labels(w.table.Channels) {
		c := w.table.Channels[j]
		s, wraps, err := w.calibrate(c, extents[j], w.table.Format)
		if err != nil {
			return err
		}
		s.label, s.samples = label, cmp.Or(ownSamples(c, w.table.SampleRate, w.layout.rows), w.layout.rows)
		gain, offset := s.scaling()
		w.signals = append(w.signals, s)
		w.quantizers = append(w.quantizers, quantizer{offset, 1 / gain, s.digitalMin, s.digitalMax, wraps})
	}
	return nil
}

// setClock decides how each segment is marked, and returns the marks that are annotations.
// MNE reads the events of a discontinuous file as if it had no gaps, so only a
// recording that came as one is written as one.
func (w *writer) setClock() (marks []dataset.Annotation) {
	meta := &w.table.Meta
	w.start = meta.Start.Truncate(time.Second)
	fraction := meta.Start.Sub(w.start).Seconds()
	w.clock = clock{[]stretch{{onset: fraction}}, w.rate(w.layout.rows)}
	keepsGaps := !w.layout.losesGaps && (meta.Format == "edf" || meta.Format == "bdf") &&
		!slices.ContainsFunc(meta.Annotations, func(a dataset.Annotation) bool { return gapIn(a.Text) > 0 })
	for _, s := range meta.Segments {
		onset := float64(s.Sample) / w.clock.rate
		switch {
		case s.Gap > 0 && keepsGaps:
			w.discontinuous = true
			w.clock.stretches = append(w.clock.stretches, stretch{w.clock.toFile(onset) + s.Gap, s.Sample})
		case s.Gap > 0:
			marks = append(marks, dataset.Annotation{Onset: onset, Text: gapBefore + timeline.Seconds(s.Gap) + gapAfter})
		default:
			marks = append(marks, dataset.Annotation{Onset: onset, Text: edgeText})
		}
	}
	return marks
}

// addAnnotations shares the annotations evenly among the records, as they may
// stand in any, and adds a signal wide enough for the fullest.
func (w *writer) addAnnotations() {
	events := append(timeline.Events(&w.table.Meta), w.setClock()...)
	if w.layout.padding > 0 {
		events = append(events, dataset.Annotation{
			Onset: float64(w.table.Samples) / w.clock.rate, Duration: float64(w.layout.padding) / w.clock.rate, Text: paddingText,
		})
	}
	slices.SortStableFunc(events, func(a, b dataset.Annotation) int { return cmp.Compare(a.Onset, b.Onset) })
	shares := map[int][]byte{}
	for i, e := range events {
		onset := w.clock.toFile(e.Onset)
		// A span that ends where a gap begins does not take the gap in.
		before := min(e.Duration, 0.5/w.clock.rate)
		duration := w.clock.toFile(e.Onset+e.Duration-before) + before - onset
		record := int(int64(i) * int64(w.records) / int64(len(events)))
		shares[record] = append(shares[record], encodeList(onset, toNanosecond(duration), cmp.Or(e.Text, "event"))...)
	}
	w.lists = shares
	size := 0
	for record := range w.records {
		size = max(size, len(w.timeStamp(record))+len(shares[record]))
	}
	lowest, highest := w.codeRange()
	w.signals = append(w.signals, signal{
		label: w.annotationLabel(), physicalMin: -1, physicalMax: 1, digitalMin: lowest, digitalMax: highest,
		samples: parallel.Pieces(size, w.width),
	})
}

func (w *writer) timeStamp(record int) string {
	return encodeList(w.clock.toFile(float64(record)*w.duration), 0, "")
}

// writeRecords encodes batches of records on every core, and writes them in order.
func (w *writer) writeRecords(ctx context.Context, out io.Writer) error {
	cellsPerRecord := w.layout.rows * len(w.quantizers)
	batch := max(1, blockCells/max(cellsPerRecord, int(w.recordSize/8)))
	return dataset.InOrder(ctx, parallel.Pieces(w.records, batch), func(data *[]byte, i int) error {
		first, end := parallel.Piece(i, w.records, batch)
		values := valueBuffers.Get((end - first) * cellsPerRecord)
		defer valueBuffers.Put(values)
		if err := w.readPadded(*values, first*w.layout.rows); err != nil {
			return err
		}
		*data = dataset.Resize(*data, (end-first)*int(w.recordSize))
		for r := range end - first {
			w.encodeRecord((*data)[int64(r)*w.recordSize:][:w.recordSize], first+r, (*values)[r*cellsPerRecord:][:cellsPerRecord])
		}
		return nil
	}, func(data *[]byte) error {
		_, err := out.Write(*data)
		return err
	})
}

var valueBuffers dataset.Pool[float64]

// readPadded repeats the last row past the table's end.
func (w *writer) readPadded(values []float64, start int) error {
	cols := len(w.quantizers)
	held := min(len(values), (w.table.Samples-start)*cols)
	if err := w.table.Values.ReadRows(values[:held], start); err != nil {
		return err
	}
	for i := held; i < len(values); i++ {
		values[i] = values[i-cols]
	}
	return nil
}

func (w *writer) encodeRecord(dst []byte, record int, values []float64) {
	cols, rows := len(w.quantizers), w.layout.rows
	for from := 0; from < rows; from += tileRows {
		tile := values[from*cols : min(rows, from+tileRows)*cols]
		for j := range w.quantizers {
			if s := &w.signals[j]; s.samples == rows {
				w.quantizers[j].encode(dst[s.at+int64(from*w.width):], w.width, tile[j:], cols)
			}
		}
	}
	for j, s := range w.signals[:cols] {
		for i := 0; i < s.samples && s.samples < rows; i++ {
			from, to := parallel.Pieces(i*rows, s.samples), parallel.Pieces((i+1)*rows, s.samples)
			held := [1]float64{meanOf(values[from*cols+j:to*cols], cols)}
			w.quantizers[j].encode(dst[s.at+int64(i*w.width):], w.width, held[:], 1)
		}
	}
	notes := dst[w.signals[cols].at:]
	clear(notes)
	copy(notes[copy(notes, w.timeStamp(record)):], w.lists[record])
}

// meanOf averages every stride-th value. Over the rows for which the reader held a slow
// signal's sample, that is the sample exactly, and what cleaning added there does not alias.
func meanOf(values []float64, stride int) float64 {
	sum, n := 0.0, 0.0
	for i := 0; i < len(values); i += stride {
		sum, n = sum+(values[i]-values[0]), n+1
	}
	return values[0] + sum/n
}

// encode stores the code of every stride-th value.
func (q *quantizer) encode(dst []byte, width int, values []float64, stride int) {
	for i, p := 0, 0; i < len(values); i, p = i+stride, p+width {
		v := values[i]
		if q.wraps {
			v = float64(uint16(int32(v)))
		}
		x := math.RoundToEven((v - q.offset) * q.perUnit)
		if x < q.lowest || x > q.highest { // By rounding alone, as the range was measured.
			x = max(q.lowest, min(x, q.highest))
		}
		code := int32(x)
		dst[p], dst[p+1] = byte(code), byte(code>>8)
		if width == 3 {
			dst[p+2] = byte(code >> 16)
		}
	}
}
