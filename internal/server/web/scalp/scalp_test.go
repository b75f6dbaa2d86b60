package scalp

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/icad-project/icad/internal/dataset"
)

const tenTwenty = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2"

func named(names string) []dataset.Channel {
	var channels []dataset.Channel
	for name := range strings.FieldsSeq(names) {
		channels = append(channels, dataset.Channel{Name: name})
	}
	return channels
}

func all(int) bool { return true }

// The expected vectors are those of MNE's spherical_1005 montage.
func TestStandardPositionsMatchThePublishedSphere(t *testing.T) {
	for name, want := range map[string]r3.Vec{
		"Cz":    {X: 0.0000, Y: 0.0000, Z: 1.0000},
		"Fpz":   {X: 0.0000, Y: 0.9511, Z: 0.3090},
		"Fp1":   {X: -0.2939, Y: 0.9045, Z: 0.3090},
		"AF4":   {X: 0.3130, Y: 0.7985, Z: 0.5142},
		"F3":    {X: -0.4591, Y: 0.5800, Z: 0.6730},
		"F8":    {X: 0.7695, Y: 0.5590, Z: 0.3090},
		"FC5":   {X: -0.7658, Y: 0.3000, Z: 0.5688},
		"C3":    {X: -0.5878, Y: 0.0000, Z: 0.8090},
		"T8":    {X: 0.9511, Y: 0.0000, Z: 0.3090},
		"TP9":   {X: -0.9511, Y: -0.3090, Z: 0.0000},
		"CP2":   {X: 0.2911, Y: -0.3079, Z: 0.9058},
		"P4":    {X: 0.4591, Y: -0.5800, Z: 0.6730},
		"PO7":   {X: -0.5590, Y: -0.7695, Z: 0.3090},
		"O2":    {X: 0.2939, Y: -0.9045, Z: 0.3090},
		"Iz":    {X: 0.0000, Y: -1.0000, Z: 0.0000},
		"FCC3h": {X: -0.4475, Y: 0.1552, Z: 0.8807},
		"PPO6h": {X: 0.4756, Y: -0.6928, Z: 0.5421},
	} {
		if got, ok := standardPosition(name); !ok || r3.Norm(r3.Sub(got, want)) > 2e-3 {
			t.Errorf("%s is at %.4f (found: %t), want %.4f", name, got, ok, want)
		}
	}
}

func TestLabelsAsFilesWriteThem(t *testing.T) {
	for label, site := range map[string]string{"EEG FP1-REF": "Fp1", "Cz..": "Cz", "T3": "T7", "C3-A2": "C3", "eeg t6-le": "P8", " FPz ": "Fpz"} {
		want, _ := standardPosition(site)
		if got, ok := standardPosition(label); !ok || got != want {
			t.Errorf("%q was not read as %s", label, site)
		}
	}
	for _, label := range []string{"Fp1-F7", "EOG1", "B12", "C11", "N1", "Status", "", "3"} {
		if _, ok := standardPosition(label); ok {
			t.Errorf("%q was given a place", label)
		}
	}
}

func TestTooFewPlacesMakeNoMap(t *testing.T) {
	var lettered []string
	for i := range 192 {
		lettered = append(lettered, fmt.Sprintf("%c%d", 'A'+i/32, i%32+1))
	}
	for _, names := range []string{"TP9 AF7 AF8 TP10", strings.Join(lettered, " "), "Fpz AFz Fz FCz Cz CPz Pz POz Oz"} {
		if Place(named(names), all) != nil {
			t.Errorf("a map was made from %.40s", names)
		}
	}
}

func TestFilePositionsWinAndNeedNotBeCentred(t *testing.T) {
	channels := named(tenTwenty)
	want := Place(channels, all)
	for i, c := range channels {
		p, _ := standardPosition(c.Name)
		channels[i].Position = &[3]float64{-90 * p.X, 90*p.Y + 10, 90*p.Z + 40} // Mirrored, so that the names would mislead.
	}
	got := Place(channels, all)
	if got.Standard || !want.Standard {
		t.Fatalf("Standard is %t with positions and %t without", got.Standard, want.Standard)
	}
	for i, e := range got.Electrodes {
		if w := want.Electrodes[i]; math.Hypot(e.X+w.X, e.Y-w.Y) > 1e-6 {
			t.Errorf("%s is at %v, want the mirror image of %v", e.Name, e.Point, w.Point)
		}
	}
}

// A plane is reproduced exactly, so the region above a level is a known part of the disc.
func TestContoursOfAPlane(t *testing.T) {
	layout := Place(named(tenTwenty), all)
	var values []float64
	for _, e := range layout.Electrodes {
		values = append(values, e.Y)
	}
	for _, level := range []float64{-2, -0.5, 0.01, 0.7} {
		loops := layout.Interpolate(values).Above(level)
		if len(loops) != 1 {
			t.Fatalf("%d loops above %g, want 1", len(loops), level)
		}
		area := 0.0
		for i, p := range loops[0] {
			q := loops[0][(i+1)%len(loops[0])]
			area += (p.X*q.Y - q.X*p.Y) / 2
			if p.Y < level-1e-6 {
				t.Fatalf("the region above %g reaches %v", level, p)
			}
		}
		y := max(level, -1)
		if want := math.Acos(y) - y*math.Sqrt(1-y*y); math.Abs(math.Abs(area)-want) > 0.01 {
			t.Errorf("the area above %g is %.3f, want %.3f", level, math.Abs(area), want)
		}
	}
}
