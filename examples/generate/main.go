// Command generate writes the example recording: 30 s of simulated EEG in which eight
// known sources, among them blinks and a heartbeat, are mixed onto eight electrodes.
// It also writes the simulated counts that the NMF guide uses.
package main

//go:generate go run . ..

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const (
	rate    = 128
	samples = 30 * rate
)

var channels = [...]string{"Fp1", "Fp2", "Cz", "T7", "O1", "O2", "EOG", "ECG"}

// source is a signal of about unit size, and the microvolts with which it reaches each channel.
type source struct {
	name    string
	signal  []float64
	pattern [len(channels)]float64
}

func sources() []source {
	r := rand.New(rand.NewPCG(1, 1))
	return []source{
		{"blink", pulses(r, 3, 0.6, blink), [...]float64{120, 115, 25, 12, 4, 4, 200, 2}},
		{"heart", pulses(r, 0.85, 0.05, heartbeat), [...]float64{6, -4, 8, 22, 14, -10, 5, 400}},
		{"alpha", bursts(r, 1.5, tone(10)), [...]float64{-2, -2, 6, 4, 24, 21, -1, 0.5}},
		{"theta", bursts(r, 1, tone(6)), [...]float64{8, 8, 16, 3, 2, 2, 3, 0.3}},
		{"beta", bursts(r, 0.4, tone(21)), [...]float64{1, 3, 7, -2, -4, 6, 0.5, 0.2}},
		{"muscle", bursts(r, 0.7, func(float64) float64 { return r.NormFloat64() }), [...]float64{3, 1, 1, 14, 3, 0.5, 1, 2}},
		{"mains", sample(tone(50)), [...]float64{6, 3, 2, 4, 5, 2, 9, 7}},
		{"electrode", sample(func(float64) float64 { return r.ExpFloat64() - r.ExpFloat64() }), [...]float64{0.5, 5, 0.5, 0, 0, 0.3, 0.5, 0}},
	}
}

func sample(f func(t float64) float64) []float64 {
	signal := make([]float64, samples)
	for i := range signal {
		signal[i] = f(float64(i) / rate)
	}
	return signal
}

func tone(hz float64) func(float64) float64 {
	return func(t float64) float64 { return math.Sin(2 * math.Pi * hz * t) }
}

func bump(t, centre, width float64) float64 {
	return math.Exp(-(t - centre) * (t - centre) / (2 * width * width))
}

func blink(t float64) float64 { return bump(t, 0, 0.07) }

// heartbeat has a P wave, an R peak with its S dip, and a T wave.
func heartbeat(t float64) float64 {
	return 0.1*bump(t, -0.16, 0.025) + bump(t, 0, 0.012) - 0.25*bump(t, 0.035, 0.012) + 0.25*bump(t, 0.25, 0.045)
}

// pulses repeats a shape every period seconds, give or take a share of that.
func pulses(r *rand.Rand, period, jitter float64, shape func(float64) float64) []float64 {
	signal := make([]float64, samples)
	for at := period / 2; at < samples/rate; at += period * (1 + jitter*(2*r.Float64()-1)) {
		for i := range signal {
			signal[i] += shape(float64(i)/rate - at)
		}
	}
	return signal
}

// bursts makes a carrier wax and wane, about every period seconds.
func bursts(r *rand.Rand, period float64, carrier func(float64) float64) []float64 {
	signal := pulses(r, period, 0.9, func(t float64) float64 { return bump(t, 0, period/5) })
	for i := range signal {
		signal[i] *= carrier(float64(i) / rate)
	}
	return signal
}

func recording(all []source) []byte {
	var file bytes.Buffer
	fmt.Fprintf(&file, "time,%s\n", strings.Join(channels[:], ","))
	for i := range samples {
		fmt.Fprint(&file, float64(i)/rate)
		for c := range channels {
			value := 0.0
			for _, s := range all {
				value += s.pattern[c] * s.signal[i]
			}
			fmt.Fprintf(&file, ",%.2f", value)
		}
		file.WriteByte('\n')
	}
	return file.Bytes()
}

func patterns(all []source) []byte {
	var file bytes.Buffer
	fmt.Fprintf(&file, "source,%s\n", strings.Join(channels[:], ","))
	for _, s := range all {
		file.WriteString(s.name)
		for _, weight := range s.pattern {
			fmt.Fprintf(&file, ",%g", weight)
		}
		file.WriteByte('\n')
	}
	return file.Bytes()
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	all := sources()
	counts, signatures := mutations()
	for name, data := range map[string][]byte{
		"recording.csv": recording(all), "patterns.csv": patterns(all), "mutations.csv": counts, "signatures.csv": signatures, "words.csv": words(),
	} {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), data, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
