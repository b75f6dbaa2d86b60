// Package methods writes the paragraph that a paper's methods section needs: what was
// done to the data, with which settings, and whose methods those are.
package methods

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Paragraph is a job's methods, with the papers that it cites.
type Paragraph struct {
	Text       string   `json:"text"`
	References []string `json:"references"`
}

// outcome is the part of a job's result that the paragraph reports.
type outcome struct {
	Version          string  `json:"icad_version"`
	Components       int     `json:"components"`
	Rank             int     `json:"rank"`
	Loss             string  `json:"loss"`
	Solver           string  `json:"solver"`
	Converged        *bool   `json:"converged"`
	Iterations       int     `json:"iterations"`
	Recommended      int     `json:"recommended"`
	Subsample        int     `json:"subsample"`
	ActiveComponents int     `json:"active_components"`
	RHat             float64 `json:"r_hat"`
	EffectiveDraws   float64 `json:"effective_draws"`
	SuggestedExclude []int   `json:"suggested_exclude"`
}

type writer struct {
	outcome
	params    param.Values
	data      *dataset.Meta
	datasets  int
	sentences []string
	cited     []string
}

var byKind = map[string]func(*writer){
	"whiten": (*writer).whiten, "order": (*writer).order, "ica": (*writer).ica, "reliability": (*writer).reliability,
	"sweep": (*writer).sweep, "nmf": (*writer).nmf, "nmf_rank": (*writer).nmfRank, "factor": (*writer).factor, "apply": (*writer).apply,
}

// Describe writes the paragraph for a job, given its first dataset.
func Describe(job *kind.Finished, data *dataset.Meta) (Paragraph, error) {
	w := &writer{params: job.Params, data: data, datasets: len(job.DatasetIDs), cited: []string{}}
	if err := json.Unmarshal(job.Result, &w.outcome); err != nil {
		return Paragraph{}, fmt.Errorf("reading the result of job %s: %w", job.ID, err)
	}
	w.input()
	w.preparation()
	if describe := byKind[job.Kind]; describe != nil {
		describe(w)
	}
	if seed, ok := job.Params["seed"]; ok {
		w.say("The random seed was %v.", seed)
	}
	slices.Sort(w.cited)
	return Paragraph{Text: strings.Join(w.sentences, " "), References: slices.Compact(w.cited)}, nil
}

func (w *writer) say(format string, args ...any) {
	w.sentences = append(w.sentences, fmt.Sprintf(format, args...))
}

// cite returns the bracket for the text, and adds the papers to the list.
func (w *writer) cite(papers ...reference) string {
	short := make([]string, len(papers))
	for i, paper := range papers {
		short[i], w.cited = paper.short, append(w.cited, paper.full)
	}
	return "(" + strings.Join(short, "; ") + ")"
}

func (w *writer) choice(name string) string { return param.Get[string](w.params, name) }

// list writes a parameter that is a list as "a, b and c".
func (w *writer) list(name string) string {
	var words []string
	for _, v := range param.Get[[]any](w.params, name) {
		words = append(words, fmt.Sprint(v))
	}
	return english.WordSeries(append(words, numerals(param.Get[[]int](w.params, name))...), "and")
}

func numerals(numbers []int) []string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = fmt.Sprint(n)
	}
	return words
}

func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// Shape describes a dataset's size in words.
func Shape(data *dataset.Meta) string {
	rows, columns := "sample", "channel"
	if v := data.Volume; v != nil {
		if rows, columns = "voxel", "volume"; v.VoxelsAreChannels {
			rows, columns = columns, rows
		}
	} else if data.SampleRate == 0 && len(data.RowNames) > 0 {
		rows, columns = "row", "column" // In a table of genes by patients, the samples are the columns.
	}
	shape := count(data.Samples, rows) + " × " + count(len(data.Channels), columns)
	switch {
	case data.SampleRate > 0 && data.Volume != nil:
		shape += fmt.Sprintf(", with a repetition time of %.4g s", 1/data.SampleRate)
	case data.SampleRate > 0:
		shape += fmt.Sprintf(" at %.6g Hz", data.SampleRate)
	}
	return shape
}

func (w *writer) input() {
	if w.datasets > 1 {
		w.say("The data (%d datasets, the first of %s) were analysed together with icad %s.", w.datasets, Shape(w.data), w.Version)
	} else {
		w.say("The data (%s) were analysed with icad %s.", Shape(w.data), w.Version)
	}
}

func (w *writer) preparation() {
	var steps []string
	if channels := param.Get[[]any](w.params, "channels"); len(channels) > 0 {
		steps = append(steps, "limited to "+count(len(channels), "channel"))
	}
	if left := w.list("exclude_channels"); left != "" {
		steps = append(steps, "taken without "+left)
	}
	for _, edge := range []string{"high", "low"} {
		if hertz := param.Get[float64](w.params, edge+"pass_hz"); hertz > 0 {
			steps = append(steps, fmt.Sprintf("%s-pass filtered at %g Hz (fourth-order Butterworth, forwards and backwards)", edge, hertz))
		}
	}
	if factor := param.Get[int](w.params, "decimate"); factor > 1 {
		steps = append(steps, fmt.Sprintf("decimated by %d", factor))
	}
	if order := param.Get[int](w.params, "temporal_whitening"); order > 0 {
		steps = append(steps, fmt.Sprintf("whitened in time by an autoregressive filter of order %d", order))
	}
	if w.choice("scale") == "channel" {
		steps = append(steps, "standardised channel by channel")
	}
	if dropped := w.leftOut(); dropped != "" {
		steps = append(steps, "cleared of "+dropped)
	}
	if len(steps) > 0 {
		w.say("For the fit, they were %s.", english.WordSeries(steps, "and"))
	}
}

func (w *writer) leftOut() string {
	var dropped []string
	if ranges := param.Get[[][2]int](w.params, "exclude_samples"); len(ranges) > 0 {
		dropped = append(dropped, count(len(ranges), "chosen span"))
	}
	if slices.ContainsFunc(w.data.Annotations, func(a dataset.Annotation) bool { return a.Bad }) && w.params.Has("missing") {
		dropped = append(dropped, "spans annotated as bad")
	}
	if limit := param.Get[float64](w.params, "reject_amplitude"); limit > 0 {
		dropped = append(dropped, fmt.Sprintf("each second with a peak-to-peak size above %g", limit))
	}
	if w.choice("missing") == "skip" && w.data.Missing > 0 {
		dropped = append(dropped, "samples with missing values")
	}
	return english.WordSeries(dropped, "and")
}

func (w *writer) convergence() {
	switch {
	case w.Converged == nil || w.Iterations == 0:
	case *w.Converged:
		w.say("The fit converged in %s.", count(w.Iterations, "iteration"))
	default:
		w.say("The fit had not converged when it stopped, after %s.", count(w.Iterations, "iteration"))
	}
}
