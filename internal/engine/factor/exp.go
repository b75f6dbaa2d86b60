package factor

import "math"

const expSteps = 64

// expTable has 2^(i/expSteps).
var expTable = func() (table [expSteps]float64) {
	for i := range table {
		table[i] = math.Exp2(float64(i) / expSteps)
	}
	return table
}()

// exp is math.Exp to 12 digits, for x from −700 to 700, and 0 below. It is several times faster, and most draws need one.
func exp(x float64) float64 {
	if x < -700 {
		return 0
	}
	steps := math.RoundToEven(x * (expSteps / math.Ln2))
	n, r := int(steps), x-steps*(math.Ln2/expSteps)
	whole := math.Float64frombits(uint64(1023+n>>6) << 52)
	return whole * expTable[n&(expSteps-1)] * (1 + r + r*r*(1.0/2+r*(1.0/6)+r*r*(1.0/24)))
}
