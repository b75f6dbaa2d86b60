package scalp

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"
)

// The 10-20 system and its refinements place electrodes by shares of the arcs between
// the nasion, the inion and the ears. On a sphere with those on its equator, 10% is 18°.
const tenPercent = math.Pi / 10

// rows gives each row's distance from the nasion along the midline, in tenths of that arc.
// Rows that end in .5 belong to the 10-5 system.
var rows = map[string]float64{
	"n": 0, "fp": 1, "afp": 1.5, "af": 2, "aff": 2.5, "f": 3, "ffc": 3.5, "fft": 3.5, "fc": 4, "ft": 4,
	"fcc": 4.5, "ftt": 4.5, "c": 5, "t": 5, "ccp": 5.5, "ttp": 5.5, "cp": 6, "tp": 6, "cpp": 6.5, "tpp": 6.5,
	"p": 7, "ppo": 7.5, "po": 8, "poo": 8.5, "o": 9, "i": 10,
}

// renamed holds the older names, and the ears and mastoids at their nearest sites.
var renamed = map[string]string{
	"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8", "a1": "t9", "a2": "t10", "m1": "tp9", "m2": "tp10",
	"i1": "o9", "i2": "o10", "fp1": "fp7", "fp2": "fp8", "o1": "o7", "o2": "o8",
}

// sitePattern takes the site out of labels such as "EEG Fp1-REF" and "Cz..". A pair of
// scalp sites, such as "Fp1-F7", has no one place and does not match.
var sitePattern = regexp.MustCompile(`^(?:eeg[ _:.-]*)?([a-z]+?)(z|10|[1-9])(h?)\.*(?: ?[-_:] ?(?:ref|le|ar|avg?|car|[am][12]))?$`)

// standardPosition returns the unit vector of a 10-20, 10-10 or 10-5 name:
// x to the right ear, y to the nose, z up.
func standardPosition(label string) (r3.Vec, bool) {
	parts := sitePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(label)))
	if parts == nil {
		return r3.Vec{}, false
	}
	if name, ok := renamed[parts[1]+parts[2]]; ok && parts[3] == "" {
		parts = sitePattern.FindStringSubmatch(name)
	}
	row, ok := rows[parts[1]]
	if !ok {
		return r3.Vec{}, false
	}
	midline := direction((5-row)*tenPercent, 0)
	if parts[2] == "z" {
		return midline, true
	}
	if row == 0 || row == 10 {
		return r3.Vec{}, false
	}

	// Odd numbers count steps to the left and even ones to the right; "h" is half a step back.
	number, _ := strconv.Atoi(parts[2])
	steps, side := float64((number+1)/2), 1.0
	if number%2 == 1 {
		side = -1
	}
	if parts[3] == "h" {
		steps -= 0.5
	}
	azimuth := side * row * tenPercent
	if steps >= 4 {
		return direction(steps*tenPercent, azimuth), true
	}
	return alongRow(midline, direction(4*tenPercent, azimuth), steps/4), true
}

func direction(fromVertex, fromNose float64) r3.Vec {
	across, z := math.Sincos(fromVertex)
	x, y := math.Sincos(fromNose)
	return r3.Vec{X: across * x, Y: across * y, Z: z}
}

// alongRow goes a share of the way from a row's middle to its end, on the circle
// through those two and the row's other end.
func alongRow(middle, end r3.Vec, share float64) r3.Vec {
	otherEnd := r3.Vec{X: -end.X, Y: end.Y, Z: end.Z}
	axis := r3.Unit(r3.Cross(r3.Sub(middle, otherEnd), r3.Sub(end, middle)))
	centre := r3.Scale(r3.Dot(axis, middle), axis)
	angle := math.Acos(r3.Cos(r3.Sub(middle, centre), r3.Sub(end, centre)))
	return r3.Rotate(middle, share*angle, axis)
}
