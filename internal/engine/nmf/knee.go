package nmf

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// kneeSchedule sharpens the L1 loss step by step. Alternating on the sharp loss from
// the start would stick at the first corner. A smaller knee never raises the loss.
type kneeSchedule struct{ first, last float64 }

// The first and the last knee, as shares of the median value. Within a larger first one, ordinary
// residuals would pull so much less than outliers that the outliers would take components.
const firstKnee, kneeShare = 0.03, 1e-3

// kneeSchedule is all zeros for a loss that has no corner.
func (d *Data) kneeSchedule(ctx context.Context, loss Loss) (kneeSchedule, error) {
	if loss != L1 {
		return kneeSchedule{}, nil
	}
	median, err := d.quantile(ctx, 0.5)
	return kneeSchedule{firstKnee * float64(median), kneeShare * float64(median)}, err
}

func (k kneeSchedule) at(iteration int) float32 {
	return float32(max(k.last, k.first*math.Pow(0.92, float64(iteration))))
}

// quantile estimates a quantile of the positive values of dense data, from a regular sample.
func (d *Data) quantile(ctx context.Context, share float64) (float32, error) {
	const sampleSize = 1 << 14
	var sample, buffer []float32
	seen, every := 0, int(d.NonZeros/sampleSize)|1
	for _, tiles := range d.panels[Sources] {
		for _, t := range tiles {
			t, err := d.open(t, &buffer)
			if err != nil || ctx.Err() != nil {
				return 0, cmp.Or(err, ctx.Err())
			}
			for i, v := range t.x {
				if v > 0 && (t.w == nil || t.w[i] > 0) {
					if seen++; seen%every == 0 || len(sample) == 0 {
						sample = append(sample, v)
					}
				}
			}
		}
	}
	if len(sample) == 0 {
		return 1, nil
	}
	slices.Sort(sample)
	return sample[int(share*float64(len(sample)-1))], nil
}
