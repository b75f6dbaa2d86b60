package factor

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// Mixing says how well chains agree on a quantity, or on the worst of several.
type Mixing struct{ RHat, EffectiveDraws float64 }

func (m Mixing) worse(other Mixing) Mixing {
	return Mixing{max(m.RHat, other.RHat), min(m.EffectiveDraws, other.EffectiveDraws)}
}

// Diagnosis is the check on the chains. Its own Mixing is the worst of all.
type Diagnosis struct {
	Mixing
	LogLikelihood Mixing
	// Components has the worst of each one's size and watched entries.
	Components []Mixing
	// Likelihoods traces the log likelihood, with a row for each chain and a column for each draw that was read.
	Likelihoods matrix
	// Sizes does so for each component's norm, relative to that of all the reference's.
	Sizes []matrix
}

// watchedEntries is about how many entries of each factor are followed from draw to draw.
const watchedEntries = 128

// monitor records series, each with a row for each chain.
type monitor struct {
	likelihoods matrix
	sizes       []matrix
	watched     []watchedEntry
	whole       float64
}

type watchedEntry struct {
	axis, component, place int
	series                 matrix
}

func newMonitor(like *state, chains, draws int, rng *rand.Rand) *monitor {
	m := &monitor{likelihoods: kernel.New[float64](chains, draws), whole: tiniest}
	for c := range like.k {
		m.whole += squares(like.factors[sources].Row(c))
		m.sizes = append(m.sizes, kernel.New[float64](chains, draws))
		for axis, f := range like.factors {
			for range parallel.Pieces(watchedEntries, like.k) {
				m.watched = append(m.watched, watchedEntry{axis, c, rng.IntN(f.Cols), kernel.New[float64](chains, draws)})
			}
		}
	}
	return m
}

func (m *monitor) record(chain, at int, draw *state) {
	m.likelihoods.Row(chain)[at] = draw.logLikelihood
	for c, sizes := range m.sizes {
		sizes.Row(chain)[at] = math.Sqrt(squares(draw.factors[sources].Row(c)) / m.whole)
	}
	for _, w := range m.watched {
		w.series.Row(chain)[at] = draw.factors[w.axis].Row(w.component)[w.place]
	}
}

// diagnose reports on the components in the given order.
func (m *monitor) diagnose(ctx context.Context, order []int) (*Diagnosis, error) {
	d := &Diagnosis{LogLikelihood: mixingOf(m.likelihoods), Likelihoods: m.likelihoods, Components: make([]Mixing, len(order)), Sizes: make([]matrix, len(order))}
	err := parallel.For(ctx, len(order), func(place int) error {
		d.Sizes[place] = m.sizes[order[place]]
		d.Components[place] = mixingOf(d.Sizes[place])
		for _, w := range m.watched {
			if w.component == order[place] && ctx.Err() == nil {
				d.Components[place] = d.Components[place].worse(mixingOf(w.series))
			}
		}
		return ctx.Err()
	})
	d.Mixing = d.LogLikelihood
	for _, component := range d.Components {
		d.Mixing = d.worse(component)
	}
	return d, err
}

// mixingOf returns the split R-hat and the effective number of draws (Gelman et al. 2013, section 11.4)
// of chains with four draws or more. Autocorrelations are summed by Geyer's initial monotone sequence.
func mixingOf(chains matrix) Mixing {
	n := chains.Cols / 2
	halves, means := kernel.New[float64](2*chains.Rows, n), make([]float64, 2*chains.Rows)
	for h := range halves.Rows {
		half := halves.Row(h)
		kernel.Affine(half, 1, chains.Row(h / 2)[h%2*(chains.Cols-n):][:n], -chains.Data[0])
		means[h] = kernel.Sum(half) / float64(n)
		kernel.Affine(half, 1, half, -means[h])
	}
	draws := float64(halves.Rows * n)
	covariance := func(lag int) (sum float64) {
		for h := range halves.Rows {
			sum += kernel.Dot(halves.Row(h)[lag:], halves.Row(h)[:n-lag])
		}
		return sum / draws
	}
	within := covariance(0) * float64(n) / float64(n-1)
	pooled := covariance(0) + centredSquares(means)/float64(len(means)-1)
	if pooled == 0 { // A score that was never selected.
		return Mixing{1, draws}
	}
	correlation := func(lag int) float64 { return 1 - (within-covariance(lag))/pooled }
	pair := 1 + correlation(1)
	time := 2*pair - 1
	for lag := 2; lag+1 < n && pair > 0; lag += 2 {
		pair = max(0, min(pair, correlation(lag)+correlation(lag+1)))
		time += 2 * pair
	}
	const worstRatio = 1e6
	return Mixing{math.Sqrt(min(pooled/within, worstRatio)), draws / max(1, time)}
}
