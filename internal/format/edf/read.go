package edf

import (
	"context"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
)

// Read decodes a file lazily. Signals slower than the fastest are held at their
// last value, so that the matrix has one rate and every stored value is in it.
func (v Variant) Read(ctx context.Context, file *io.SectionReader) (*dataset.Table, error) {
	h, err := readHeader(file, v)
	if err != nil {
		return nil, err
	}
	table := &dataset.Table{Meta: dataset.Meta{NamedChannels: true, Start: h.start}}
	m := &matrix{file: file, header: h, recordSize: h.placeSignals()}
	for _, s := range h.signals {
		if !s.isAnnotations() {
			m.perRecord = max(m.perRecord, s.samples)
		}
	}
	if m.perRecord == 0 {
		return nil, v.invalid("holds annotations and no signals, so it has no matrix; upload the recording that they describe")
	}
	if h.duration < 1e-9 || h.duration > maxNumber {
		return nil, v.invalid("has a damaged header: the duration of a record is %g s", h.duration)
	}
	if err := m.countRecords(&table.Meta); err != nil {
		return nil, err
	}
	table.Samples, table.SampleRate = h.records*m.perRecord, h.rate(m.perRecord)
	values := &dataset.Scaled{Codes: m, Short: true}
	if err := m.addChannels(&table.Meta, values); err != nil {
		return nil, err
	}
	if err := m.readAnnotations(ctx, &table.Meta); err != nil {
		return nil, err
	}
	m.samples, table.Values = table.Samples, values
	return table, nil
}

// rate undoes the rounding of a decimal duration: 7 samples in 0.07 s are 100 Hz exactly.
func (h *header) rate(samples int) float64 {
	rate := float64(samples) / h.duration
	if round := math.Round(rate*1e3) / 1e3; math.Abs(rate-round) < 1e-14*rate {
		return round
	}
	return rate
}

// countRecords reconciles the header's count with the file's size.
func (m *matrix) countRecords(meta *dataset.Meta) error {
	body := m.file.Size() - m.size()
	held, spare := int(body/m.recordSize), body%m.recordSize
	switch {
	case held < m.records:
		return m.invalid("is cut short: its header claims %d records of %d bytes, and it holds %d; copy it again",
			m.records, m.recordSize, held)
	case held == 0:
		return m.invalid("holds no whole record")
	case m.records <= 0 || (held > m.records && spare == 0):
		// A recorder that stops early leaves the count unknown, or as it last updated it.
		if m.records != -1 || spare > 0 {
			meta.Warnings = append(meta.Warnings, fault.Warnf("record_count",
				"the header counts %d records, as if the recording was not closed; all %d whole records were read", m.records, held))
		}
		m.records = held
	case held > m.records || spare > 0:
		meta.Warnings = append(meta.Warnings, fault.Warnf("record_count",
			"%d bytes follow the %d records that the header counts, and were not read", body-int64(m.records)*m.recordSize, m.records))
	}
	return nil
}

// holdsCodes reports whether a signal is one of BioSemi's trigger words, which
// are bits whatever range the header gives them.
func (v Variant) holdsCodes(label string) bool {
	return v == BDF && (strings.EqualFold(label, "Status") || strings.EqualFold(label, "Trigger"))
}

func (m *matrix) addChannels(meta *dataset.Meta, values *dataset.Scaled) error {
	var slow, unscaled []string
	for _, s := range m.signals {
		if s.isAnnotations() {
			continue
		}
		c := dataset.Channel{Name: s.label, Unit: s.unit}
		gain, offset := s.scaling()
		switch {
		case m.holdsCodes(s.label):
			gain, offset, c.Unit, c.Type = 1, 0, "", dataset.Trigger
		case s.digitalMin == s.digitalMax || s.physicalMin == s.physicalMax:
			gain, offset, c.Unit = 1, 0, ""
			unscaled = append(unscaled, s.label)
		case math.IsInf(gain*(1<<24), 0) || math.IsInf(offset, 0) || math.IsNaN(offset):
			return m.invalid("has a damaged header: the range of signal %q overflows", s.label)
		}
		c.Step = math.Abs(gain)
		if s.samples < m.perRecord {
			c.Rate = m.rate(s.samples)
			slow = append(slow, s.label)
		}
		meta.Channels = append(meta.Channels, c)
		m.columns, values.Gain, values.Offset = append(m.columns, s), append(values.Gain, gain), append(values.Offset, offset)
	}
	if slow != nil {
		meta.Warnings = append(meta.Warnings, fault.Warnf("mixed_rates",
			"channels recorded below %g Hz repeat each value to reach that rate: %s", meta.SampleRate, some(slow)))
	}
	if unscaled != nil {
		meta.Warnings = append(meta.Warnings, fault.Warnf("no_calibration",
			"channels whose range in the header is empty were read as bare codes, with no unit: %s", some(unscaled)))
	}
	return nil
}

func some(names []string) string {
	if len(names) > 10 {
		names = append(slices.Clone(names[:10]), "…")
	}
	return strings.Join(names, ", ")
}
