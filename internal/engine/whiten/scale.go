package whiten

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// Scale says how channels are weighed against one another.
type Scale string

// The scales.
const (
	// ScaleAuto evens out kinds of channel, but not the channels of one kind, whose noise floor is flat as it is.
	ScaleAuto    Scale = "auto"
	ScaleChannel Scale = "channel"
	ScaleNone    Scale = "none"
)

// largestJump is the ratio between neighbouring deviations past which channels must measure different things.
const largestJump = 1000

// Group is a set of channels that share a divisor.
type Group struct {
	Channels []int
	Divisor  float64
}

// Scaling is a Scale as it falls on some data.
type Scaling struct {
	Groups []Group
	// Divisors holds each channel's divisor, as Groups has it.
	Divisors []float64
	total    float64
}

// Of scales channels, given each one's deviation and kind (its unit and type; nil
// means all alike). A lone group is left in the data's own units.
func (s Scale) Of(deviations []float64, kinds []string) Scaling {
	scaling := Scaling{Groups: s.groups(deviations, kinds), Divisors: make([]float64, len(deviations))}
	for _, group := range scaling.Groups {
		for _, j := range group.Channels {
			scaling.Divisors[j] = cmp.Or(group.Divisor, math.Inf(1)) // Constant channels count for nothing.
			scaled := deviations[j] / scaling.Divisors[j]
			scaling.total += scaled * scaled
		}
	}
	return scaling
}

// Sign returns the sign of a pattern's largest entry, after scaling.
func (s Scaling) Sign(pattern []float64) float64 {
	scaled := floats.DivTo(make([]float64, len(pattern)), pattern, s.Divisors)
	return math.Copysign(1, slices.MaxFunc(scaled, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) }))
}

// Share returns the part of the scaled data's variance that a unit signal with this pattern accounts for.
func (s Scaling) Share(pattern []float64) float64 {
	scaled := floats.DivTo(make([]float64, len(pattern)), pattern, s.Divisors)
	return floats.Dot(scaled, scaled) / s.total
}

func (s Scale) groups(deviations []float64, kinds []string) []Group {
	channels := make([]int, len(deviations))
	for j := range channels {
		channels[j] = j
	}
	if kinds == nil {
		kinds = make([]string, len(channels))
	}
	if s == ScaleAuto {
		slices.SortFunc(channels, func(a, b int) int {
			return cmp.Or(strings.Compare(kinds[a], kinds[b]), cmp.Compare(deviations[a], deviations[b]), a-b)
		})
	}
	var groups []Group
	for i, j := range channels {
		previous := channels[max(0, i-1)]
		differs := kinds[j] != kinds[previous] || deviations[j] > largestJump*deviations[previous]
		if i == 0 || s == ScaleChannel || (s == ScaleAuto && differs) {
			groups = append(groups, Group{})
		}
		group := &groups[len(groups)-1]
		group.Channels, group.Divisor = append(group.Channels, j), math.Hypot(group.Divisor, deviations[j])
	}
	for i, group := range groups {
		slices.Sort(group.Channels)
		groups[i].Divisor /= math.Sqrt(float64(len(group.Channels)))
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Compare(a.Channels[0], b.Channels[0]) })
	if len(groups) == 1 {
		groups[0].Divisor = 1
	}
	return groups
}
