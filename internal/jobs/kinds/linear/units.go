package linear

import (
	"math"
	"strings"
)

var (
	prefixes  = map[string]int{"": 0, "k": 3, "c": -2, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}
	baseUnits = []string{"Ohm", "Pa", "V", "T", "A", "S", "K", "m", "g", "s"}
	// spellings maps the ways in which files write a unit to one of them.
	spellings = strings.NewReplacer("µ", "u", "μ", "u", " ", "", "micro", "u", "Micro", "u", "milli", "m", "Milli", "m",
		"volts", "V", "Volts", "V", "volt", "V", "Volt", "V", "tesla", "T", "Tesla", "T", "UV", "uV", "v", "V", "Ω", "Ohm")
)

// unitFactor returns the number by which to multiply values in one unit to have them in
// another. If only one of the two is named, it takes them to be the same.
func unitFactor(from, to string) (factor float64, ok bool) {
	if from == "" || to == "" {
		return 1, true
	}
	fromBase, fromPower := parseUnit(spellings.Replace(from))
	toBase, toPower := parseUnit(spellings.Replace(to))
	return math.Pow10(fromPower - toPower), fromBase == toBase
}

// parseUnit splits a unit such as "fT/cm" into "T/m" and a power of ten.
func parseUnit(unit string) (base string, power int) {
	if above, below, isRatio := strings.Cut(unit, "/"); isRatio {
		aboveBase, abovePower := parseUnit(above)
		belowBase, belowPower := parseUnit(below)
		return aboveBase + "/" + belowBase, abovePower - belowPower
	}
	for _, base := range baseUnits {
		if prefix, found := strings.CutSuffix(unit, base); found {
			if power, known := prefixes[prefix]; known {
				return base, power
			}
		}
	}
	return unit, 0
}
