package web_test

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/jobs/kinds"
	"github.com/icad-project/icad/internal/server/web/figure"
)

// mixture returns four sparse sources on the given channels, with a little noise.
func mixture(samples, channels int) *mat.Dense {
	r := simulate.Rand(2)
	sources := simulate.Sources(r, samples, simulate.Repeat(simulate.Laplace, 4)...)
	return simulate.AddNoise(r, simulate.Mix(sources, simulate.Noise(r, channels, 4)), 0.05)
}

func countsOfThreeKinds() *mat.Dense {
	r := simulate.Rand(3)
	positive := func(rows int) *mat.Dense {
		return changed(simulate.Noise(r, rows, 3), func(_, _ int, v float64) float64 { return 4 * v * v })
	}
	return changed(simulate.Mix(positive(80), positive(12)), func(_, _ int, v float64) float64 {
		return distuv.Poisson{Lambda: v, Src: r}.Rand()
	})
}

func changed(x *mat.Dense, change func(i, j int, v float64) float64) *mat.Dense {
	x.Apply(change, x)
	return x
}

// scan returns a NIfTI-1 file of 40 volumes of 8 × 10 × 6 voxels.
func scan(t *testing.T) []byte {
	x := changed(mixture(480, 40), func(_, _ int, v float64) float64 { return 1000 + v })
	const start = 352
	file := make([]byte, start+8*480*40)
	for offset, field := range map[int]any{
		0: int32(348), 40: []int16{4, 8, 10, 6, 40, 1, 1, 1}, 70: []int16{64, 64}, 76: []float32{1, 3, 3, 3, 2},
		108: float32(start), 344: []byte("n+1"), start: mat.DenseCopyOf(x.T()).RawMatrix().Data,
	} {
		if _, err := binary.Encode(file[offset:], binary.LittleEndian, field); err != nil {
			t.Fatal(err)
		}
	}
	return file
}

// shown is a job, the names of the figures that it must have, and words from its methods paragraph.
type shown struct {
	name, kind string
	datasets   []string
	params     icadtest.Params
	figures    string
	methods    string
}

func jobsToShow(t *testing.T, s *icadtest.Server) []shown {
	one := func(x *mat.Dense, options string) []string { return []string{s.UploadMatrix(x, options).ID} }
	plain, scanned := one(mixture(1500, 8), "sample_rate=100"), []string{s.Upload(scan(t), "").ID}
	gaps := one(changed(mixture(1500, 5), func(i, j int, v float64) float64 {
		if j == 1 && (i < 1100 || i%50 == 0) {
			return math.NaN()
		}
		return v
	}), "")
	tiny := one(changed(mixture(1500, 6), func(_, j int, v float64) float64 { return []float64{1e-13, 1e-5}[j%2] * v }), "")
	counts := one(countsOfThreeKinds(), "")
	three, four := icadtest.Params{"components": 3}, icadtest.Params{"components": 4}
	const signal, volume = "mixing spectrum histogram course", "map course spectrum histogram"
	return []shown{
		{"ica", "ica", plain, nil, "eigenvalues convergence " + signal, "score matching"},
		{"one component", "ica", plain, icadtest.Params{"components": 1}, "eigenvalues " + signal, "1 independent component by"},
		{"gaps", "ica", gaps, icadtest.Params{"missing": "skip", "algorithm": "jade"}, signal, "samples with missing values"},
		{"tiny values", "ica", tiny, icadtest.Params{"algorithm": "sobi"}, signal, "Belouchrani"},
		{"many channels", "ica", one(mixture(600, 250), ""), four, "leading-mixing mixing", "250 channels"},
		{"group", "ica", append(one(mixture(700, 8), "sample_rate=100"), plain...), four, signal, "2 datasets"},
		{"spatial", "ica", scanned, four, volume, "spatially independent"},
		{"spatial group", "ica", append([]string{s.Upload(scan(t), "").ID}, scanned...), four, volume, "Calhoun"},
		{"temporal", "ica", []string{s.Upload(scan(t), "rows=channels").ID}, four, volume, "40 volumes × 480 voxels"},
		{"apply", "apply", plain, icadtest.Params{"model_job_id": s.Run("ica", plain[0], four).ID}, signal, "by name"},
		{"dual regression", "apply", scanned, icadtest.Params{"model_job_id": s.Run("ica", scanned[0], four).ID}, volume, "dual regression"},
		{"whiten", "whiten", plain, icadtest.Params{"method": "zca", "components": "rank"}, "eigenvalues variance", "Kessy"},
		{"order", "order", plain, nil, "eigenvalues criteria variance", "recommended order was 4"},
		{"reliability", "reliability", plain, icadtest.Params{"runs": 4}, "embedding ranking " + signal, "over 4 runs"},
		{"raicar", "reliability", plain, icadtest.Params{"runs": 4, "method": "raicar"}, "embedding ranking", "RAICAR"},
		{"split half", "reliability", plain, icadtest.Params{"runs": 4, "method": "split_half"}, "embedding ranking", "halves"},
		{"nmf", "nmf", counts, three, "factor convergence mixing sources leading-sources", "Kullback-Leibler"},
		{"nmf in time", "nmf", one(countsOfThreeKinds(), "sample_rate=10"), three, signal, "Lee and Seung"},
		{"nmf of a scan", "nmf", scanned, three, "map course", "squared error"},
		{"apply nmf", "apply", counts, icadtest.Params{"model_job_id": s.Run("nmf", counts[0], three).ID}, "mixing sources", "by name"},
		{"nmf_rank", "nmf_rank", counts, icadtest.Params{"ranks": []int{1, 3, 4}, "runs": 3}, "error perplexity agreement consensus-3 mixing", "ranks 1, 3 and 4"},
		{"factor", "factor", counts, icadtest.Params{"components": 4, "draws": 20, "burn_in": 20}, "likelihood evidence factor trace mixing sources", "4 chains of 20 draws"},
		{"factor in time", "factor", plain, icadtest.Params{"inference": "variational", "components": 5}, "evidence convergence " + signal, "Bernoulli selection"},
		{"sweep", "sweep", plain, icadtest.Params{"orders": []int{2, 3, 4}}, "tree " + signal, "2, 3 and 4"},
	}
}

func TestEveryKindIsShown(t *testing.T) {
	s := icadtest.Start(t)
	jobs := map[string]string{}
	cases := jobsToShow(t, s)
	for _, k := range kinds.All() {
		if !slices.ContainsFunc(cases, func(c shown) bool { return c.kind == k.Name }) {
			t.Errorf("no case shows a job of kind %s", k.Name)
		}
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := s.For(t)
			job := s.RunGroup(c.kind, c.datasets, c.params).ID
			c.check(t, s, job)
			if c.name == c.kind || c.name == "spatial" {
				jobs[c.name] = job
			}
		})
	}
	t.Run("on a phone", func(t *testing.T) {
		b := openTab(t, s)
		b.do(chromedp.EmulateViewport(360, 2600))
		for name, job := range jobs {
			b.visit("/jobs/" + job)
			if evaluate[bool](b, `!!document.querySelector("[role=alert]") || !document.querySelector("figure svg") || document.documentElement.scrollWidth > 360`) {
				t.Errorf("the page of %s has an error, has no figure, or is too wide: %.600s", name, b.text("main"))
			}
		}
	})
}

func (c shown) check(t *testing.T, s *icadtest.Server, job string) {
	view, report := viewOf(t, s, job), string(s.Get("/v1/jobs/"+job+"/report"))
	specs := view.Figures
	if view.Browser != nil {
		specs = slices.Concat(specs, view.Browser.Figures)
	}
	for name := range strings.FieldsSeq(c.figures) {
		if !slices.ContainsFunc(specs, func(spec figure.Spec) bool { return spec.Name == name }) {
			t.Errorf("there is no figure %s in %v", name, specs)
		}
	}
	for _, spec := range specs {
		if d := draw(t, s, job, spec.Name); len(d.Paths)+len(d.Images) < 4 {
			t.Errorf("%s is empty but for %q", spec.Name, d.Text)
		}
		if !strings.Contains(report, `aria-label="`+spec.Title+`"`) {
			t.Errorf("the report lacks %s", spec.Name)
		}
	}
	for _, reference := range view.Methods.References {
		if author, _, _ := strings.Cut(reference, " "); !strings.Contains(view.Methods.Text, author) {
			t.Errorf("the methods list a paper that they do not cite: %s", reference)
		}
	}
	if text := view.Methods.Text; !strings.Contains(text, c.methods) || strings.Contains(text, "%!") || strings.Contains(text, "  ") || strings.Contains(text, " 0 ") {
		t.Errorf("the methods lack %q, or have a hole: %s", c.methods, text)
	}
}
