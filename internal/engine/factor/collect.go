package factor

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

const (
	// mostRead is how many draws of a chain, evenly spaced, go into the means and the diagnostics.
	mostRead = 2000
	// Between leastKept and mostKept draws in all are kept whole for the intervals, as many as fit in keptCells.
	leastKept, mostKept = 48, 400
	keptCells           = 1 << 24
	// independentStreams share out the draws from an approximation.
	independentStreams = 4
)

// keptDraws returns how many draws to keep of factors with so many entries. A narrow tail needs more.
func keptDraws(entries int, level float64) int {
	return min(mostKept, max(leastKept, keptCells/entries, int(math.Ceil(4/(1-level)))))
}

// afresh is a sampler whose draws owe nothing to those before.
type afresh func(dst *state)

func (afresh) sweep(ctx context.Context, _ bool) error { return ctx.Err() }

func (draw afresh) read(_ context.Context, dst *state) error {
	draw(dst)
	return nil
}

// collector runs the chains, and keeps what the summary needs.
type collector struct {
	Options
	gauge
	// variational is true when the chains are streams of independent draws.
	variational bool
	// read and kept count the draws of each chain that are used.
	read, kept int
	mean       *state
	// draws has a row for each entry of a factor, by sample or channel and then by component, and a column for each kept draw.
	draws   [2]kernel.Mat[float32]
	monitor *monitor
	swept   atomic.Int64
}

func newCollector(reference *state, loose []int, opts Options) *collector {
	c := &collector{Options: opts, gauge: newGauge(reference, loose), variational: opts.Chains == 0, mean: reference.blank()}
	kept := keptDraws(reference.entries(), opts.Level)
	if c.variational {
		c.Chains, c.BurnIn, c.Draws = independentStreams, 0, parallel.Pieces(kept, independentStreams)
	}
	c.read = min(c.Draws, mostRead)
	c.kept = min(c.read, parallel.Pieces(kept, c.Chains))
	for axis, f := range reference.factors {
		c.draws[axis] = kernel.New[float32](len(f.Data), c.kept*c.Chains)
	}
	c.monitor = newMonitor(reference, c.Chains, c.read, stream(opts.Seed, -3))
	return c
}

func (c *collector) collect(ctx context.Context, from approximation) error {
	start := from.chain
	if c.variational {
		start = from.independent
	}
	err := parallel.Reduce(ctx, c.Chains, c.reference.blank, func(sum *state, chain int) error {
		*sum = *sum.blank()
		return c.follow(ctx, start(stream(c.Seed, chain)), chain, sum)
	}, func(sum *state) { c.mean.add(1/float64(c.Chains*c.read), sum) })
	if c.variational { // Its means are known exactly.
		c.mean = c.reference
	}
	return err
}

// follow runs one chain, and adds the draws that it reads to sum.
func (c *collector) follow(ctx context.Context, s sampler, chain int, sum *state) error {
	draw, spare, read, kept := sum.blank(), sum.blank(), 0, 0
	for sweep := 1 - c.BurnIn; sweep <= c.Draws; sweep++ {
		if err := s.sweep(ctx, sweep <= 0); err != nil {
			return err
		}
		c.Progress.Report("sampling", float64(c.swept.Add(1))/float64(c.Chains*(c.BurnIn+c.Draws)))
		if sweep*c.read < (read+1)*c.Draws {
			continue
		}
		if err := s.read(ctx, draw); err != nil {
			return err
		}
		if math.IsNaN(draw.logLikelihood) || math.IsInf(draw.logLikelihood, 0) {
			return errNotFinite
		}
		c.align(draw, spare)
		sum.add(1, draw)
		c.monitor.record(chain, read, draw)
		if read++; read*c.kept >= (kept+1)*c.read {
			c.keep(chain*c.kept+kept, draw)
			kept++
		}
	}
	return nil
}

func (c *collector) keep(column int, draw *state) {
	for axis, f := range draw.factors {
		at := column
		for i := range f.Cols {
			for component := range f.Rows {
				c.draws[axis].Data[at] = float32(f.Data[component*f.Stride+i])
				at += c.draws[axis].Stride
			}
		}
	}
}
