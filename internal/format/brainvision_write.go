package format

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/format/timeline"
)

// writeBrainVision streams an archive of name.vhdr, name.vmrk and name.eeg, in the
// core format that BIDS asks for: UTF-8, multiplexed, float32.
func writeBrainVision(ctx context.Context, w io.Writer, name string, table *dataset.Table) error {
	if err := requireTimeSeries("BrainVision", &table.Meta); err != nil {
		return err
	}
	if !matIdentifier.MatchString(name) {
		name = "data"
	}
	archive := zip.NewWriter(w)
	text := func(content string) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := io.WriteString(w, strings.ReplaceAll(content, "\n", "\r\n"))
			return err
		}
	}
	for _, member := range []struct {
		extension string
		write     func(io.Writer) error
	}{
		{".vhdr", text(brainVisionHeader(name, &table.Meta))},
		{".vmrk", text(brainVisionMarkers(name, &table.Meta))},
		{".eeg", func(w io.Writer) error {
			return writeRows(ctx, w, table.Values, func(dst []byte, values []float64, _ int) []byte { return appendSingles(dst, values) })
		}},
	} {
		// A fixed date keeps the bytes the same, and float32 hardly compresses.
		into, err := archive.CreateHeader(&zip.FileHeader{Name: name + member.extension, Method: zip.Store, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			return err
		}
		if err := member.write(into); err != nil {
			return err
		}
	}
	return archive.Close()
}

var escapeEntry = strings.NewReplacer(",", `\1`, "\n", " ", "\r", " ").Replace

func brainVisionHeader(name string, meta *dataset.Meta) string {
	var b strings.Builder
	fmt.Fprintf(&b, `Brain Vision Data Exchange Header File Version 1.0
; Written by icad

[Common Infos]
Codepage=UTF-8
DataFile=%[1]s.eeg
MarkerFile=%[1]s.vmrk
DataFormat=BINARY
DataOrientation=MULTIPLEXED
NumberOfChannels=%[2]d
DataPoints=%[3]d
SamplingInterval=%[4]s

[Binary Infos]
BinaryFormat=IEEE_FLOAT_32

[Channel Infos]
`, name, len(meta.Channels), meta.Samples, strconv.FormatFloat(1e6/meta.SampleRate, 'f', -1, 64))
	for j, c := range meta.Channels {
		unit := cmp.Or(c.Unit, "n/a")
		if microvoltsIn(unit) == 1 {
			unit = "µV"
		}
		fmt.Fprintf(&b, "Ch%d=%s,,1,%s\n", j+1, escapeEntry(c.Name), escapeEntry(unit))
	}
	if slices.ContainsFunc(meta.Channels, func(c dataset.Channel) bool { return c.Position != nil }) {
		b.WriteString("\n[Coordinates]\n")
		for j, c := range meta.Channels {
			fmt.Fprintf(&b, "Ch%d=%s\n", j+1, toSpherical(c.Position))
		}
	}
	return b.String()
}

// toSpherical gives a radius in millimetres, or 1 for an ideal head.
func toSpherical(p *[3]float64) string {
	if p == nil {
		return "0,0,0"
	}
	radius := math.Sqrt(p[0]*p[0] + p[1]*p[1] + p[2]*p[2])
	theta, phi := math.Atan2(math.Hypot(p[0], p[1]), p[2])*180/math.Pi, math.Atan2(p[1], p[0])*180/math.Pi
	if math.Abs(phi) > 90 { // On the left, theta is negative instead.
		theta, phi = -theta, phi-math.Copysign(180, phi)
	}
	switch { // Positions come in any unit, and a head is about 90 mm in radius.
	case math.Abs(radius-1) < 1e-3:
		radius = 1
	case radius > 0:
		radius *= math.Pow10(int(math.Round(math.Log10(90 / radius))))
	}
	return fmt.Sprintf("%.6g,%.4f,%.4f", radius, theta, phi)
}

func brainVisionMarkers(name string, meta *dataset.Meta) string {
	type marker struct {
		sample int
		entry  string
	}
	var markers []marker
	paused := 0.0
	for _, s := range append([]dataset.Segment{{}}, meta.Segments...) {
		entry := fmt.Sprintf("New Segment,,%d,1,0", s.Sample+1)
		if paused += s.Gap; !meta.Start.IsZero() {
			at := meta.Start.Add(time.Duration((paused + float64(s.Sample)/meta.SampleRate) * 1e9)).Round(time.Microsecond)
			entry += fmt.Sprintf(",%s%06d", at.Format(markerTime), at.Nanosecond()/1000)
		}
		markers = append(markers, marker{s.Sample, entry})
	}
	for _, e := range timeline.Events(meta) {
		kind, description, typed := strings.Cut(e.Text, "/")
		if !typed || meta.Format != "brainvision" {
			if kind, description = "Comment", e.Text; e.Bad {
				kind = "Bad Interval"
			}
		}
		sample := max(0, timeline.Sample(e.Onset, meta.SampleRate))
		markers = append(markers, marker{sample, fmt.Sprintf("%s,%s,%d,%d,0",
			escapeEntry(kind), escapeEntry(description), sample+1, timeline.Sample(e.Duration, meta.SampleRate))})
	}
	slices.SortStableFunc(markers, func(a, b marker) int { return cmp.Compare(a.sample, b.sample) })
	var b strings.Builder
	fmt.Fprintf(&b, "Brain Vision Data Exchange Marker File, Version 1.0\n\n[Common Infos]\nCodepage=UTF-8\nDataFile=%s.eeg\n\n[Marker Infos]\n", name)
	for i, m := range markers {
		fmt.Fprintf(&b, "Mk%d=%s\n", i+1, m.entry)
	}
	return b.String()
}
