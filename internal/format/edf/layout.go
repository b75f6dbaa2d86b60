package edf

import (
	"math"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
)

// layout is a choice of record. It is the hard part of writing EDF: the records
// must all be full, and the rate is their length over a duration of eight characters.
type layout struct {
	rows     int
	duration float64
	// What the choice costs, worst first. The rate's error is relative.
	rateError  float64
	losesRates bool
	padding    int
	losesGaps  bool
	oddness    float64
}

const (
	// maxRecordSize stays below what EDFlib, and so EDFbrowser, accepts.
	maxRecordSize = 8 << 20
	// maxSearch bounds the lengths tried that do not divide the recording.
	maxSearch = 20_000
)

// chooseLayout prefers the exact rate, then each channel's own rate, then the
// exact length, then gaps between records, and then a record near one second.
func chooseLayout(meta *dataset.Meta, v Variant) (best layout, ok bool) {
	longest := max(1, maxRecordSize/(v.width*len(meta.Channels)))
	try := func(rows int) {
		if rows > longest || meta.Samples/rows >= maxNumber {
			return
		}
		if l, valid := tryLayout(meta, rows); valid && (!ok || slices.Compare(l.cost(), best.cost()) < 0) {
			best, ok = l, true
		}
	}
	for n := 1; n*n <= meta.Samples; n++ {
		if meta.Samples%n == 0 {
			try(n)
			try(meta.Samples / n)
		}
	}
	if ok && best.rateError == 0 && !best.losesRates {
		return best, true
	}
	for n := 1; n <= int(min(maxSearch, 100*meta.SampleRate+100)); n++ {
		try(n)
	}
	return best, ok
}

func tryLayout(meta *dataset.Meta, rows int) (layout, bool) {
	exact := float64(rows) / meta.SampleRate
	if exact < 1e-7 || exact > maxNumber {
		return layout{}, false
	}
	l := layout{rows: rows, duration: math.Round(fit(exact, math.Round)*1e7) / 1e7, padding: (rows - meta.Samples%rows) % rows}
	if l.rateError = math.Abs(l.duration-exact) / exact; l.rateError < 1e-13 {
		l.rateError = 0
	}
	for _, c := range meta.Channels {
		l.losesRates = l.losesRates || (c.Rate > 0 && ownSamples(c, meta.SampleRate, rows) == 0)
	}
	for _, s := range meta.Segments {
		l.losesGaps = l.losesGaps || (s.Gap > 0 && s.Sample%rows != 0)
	}
	if l.oddness = math.Log(l.duration); l.oddness < 0 {
		l.oddness *= -2 // Short records waste room on their time stamps.
	}
	return l, len(spell(l.duration)) <= numberWidth
}

func (l layout) cost() []float64 {
	count := func(b bool) float64 {
		if b {
			return 1
		}
		return 0
	}
	// Where no record gives the exact rate, one part in a million is near enough
	// not to pad for: amplifiers' clocks are worse.
	rate := count(l.rateError > 0)
	if l.rateError > 1e-6 {
		rate += l.rateError
	}
	return []float64{rate, count(l.losesRates), float64(l.padding), count(l.losesGaps), l.rateError, l.oddness}
}

// ownSamples is what a slower channel has in a record of so many rows, or 0 if that is not whole.
func ownSamples(c dataset.Channel, rate float64, rows int) int {
	exact := float64(rows) * c.Rate / rate
	if whole := math.Round(exact); math.Abs(exact-whole) < 1e-9*exact && whole <= float64(rows) {
		return int(whole)
	}
	return 0
}
