package linear_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
	"github.com/icad-project/icad/internal/jobs/param"
)

// stored returns a float32 mixture in a matrix file, with noise if it has more channels than sources.
func stored(b *testing.B, channels, samples, sources int) *kind.Dataset {
	x := laplace(1, samples, channels, sources).X
	if sources < channels {
		simulate.AddNoise(simulate.Rand(2), x, 0.1)
	}
	for i, v := range x.RawMatrix().Data {
		x.RawMatrix().Data[i] = float64(float32(v))
	}
	table := &dataset.Table{Meta: dataset.Meta{Samples: samples, SampleRate: 500}, Values: engine.InMemory(x)}
	for j := range channels {
		table.Channels = append(table.Channels, dataset.Channel{Name: fmt.Sprint(j)})
	}
	f, err := os.Create(filepath.Join(b.TempDir(), "x"))
	check(b, err)
	b.Cleanup(func() { f.Close() })
	check(b, dataset.WriteUpload(b.Context(), f, table))
	info, err := f.Stat()
	check(b, err)
	table.Values, err = dataset.OpenMatrix(f, info.Size())
	check(b, err)
	return &kind.Dataset{Table: table}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkAroundTheSolver times all of an ica job but the solver and the store.
func BenchmarkAroundTheSolver(b *testing.B) {
	defer parallel.Enter()()
	for _, shape := range [][3]int{{32, 30_000, 32}, {64, 300_000, 64}, {2, 4_000_000, 2}, {8, 2_000_000, 8}, {306, 60_000, 306}, {900, 20_000, 40}, {5000, 1000, 10}, {20_000, 300, 10}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			data := stored(b, shape[0], shape[1], shape[2])
			for _, variant := range []struct {
				name   string
				params param.Values
			}{
				{"count", param.Values{"components": shape[2]}},
				{"auto", param.Values{"components": "auto"}},
				{"highpass", param.Values{"components": shape[2], "highpass_hz": 1.0}},
			} {
				variant.params["scale"] = "auto"
				b.Run(variant.name, func(b *testing.B) {
					for b.Loop() {
						aroundTheSolver(b, &kind.Request{Params: variant.params, Datasets: []*kind.Dataset{data}})
					}
				})
			}
		})
	}
}

func aroundTheSolver(b *testing.B, req *kind.Request) {
	ctx := b.Context()
	p, err := linear.Prepare(ctx, req, linear.Needs{Signals: true})
	check(b, err)
	choice, err := p.Choose(ctx)
	check(b, err)
	w, err := p.Whiten(ctx, choice)
	check(b, err)
	fitted, err := w.Model(ctx, &ica.Result{Unmixing: linalg.Identity(choice.Count)})
	check(b, err)
	fitted.AddTo(&kind.Output{}, 0)
}
