package figure

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/server/web/methods"
)

// View lists what there is to see of a job.
type View struct {
	Title        string            `json:"title"`
	Summary      []Fact            `json:"summary"`
	Figures      []Spec            `json:"figures" doc:"The figures of the whole fit."`
	FiguresFirst bool              `json:"figures_first,omitempty" doc:"They are the job's answer, and come before its components."`
	Browser      *Browser          `json:"browser,omitempty" doc:"Absent for a job without components."`
	Methods      methods.Paragraph `json:"methods"`
	Version      string            `json:"version" doc:"Of the icad that ran the job."`
	Formats      []string          `json:"formats" doc:"The download formats that suit the data, the best first."`
	Model        bool              `json:"model,omitempty" doc:"The job has a model file."`
}

// Browser lists what there is to see of each component.
type Browser struct {
	Components []ComponentCard `json:"components"`
	Figures    []Spec          `json:"figures" doc:"The figures of one component. There is also one named thumbnail."`
	Timeline   *Timeline       `json:"timeline,omitempty"`
	Stack      *Stack          `json:"stack,omitempty" doc:"The channels before and after the components in exclude are removed."`
	Cleans     bool            `json:"cleans,omitempty" doc:"The job has a cleaned matrix."`
	Audio      bool            `json:"audio,omitempty" doc:"The sources can be listened to."`
	Order      int             `json:"order,omitempty" doc:"The model of a sweep that is described."`
	Orders     []int           `json:"orders,omitempty"`
}

// ComponentCard is a component's statistics, written for a reader.
type ComponentCard struct {
	Index      int    `json:"index"`
	Name       string `json:"name,omitempty" doc:"The name that it came with from a dictionary."`
	Share      string `json:"share" doc:"Its share of the variance."`
	Suggested  bool   `json:"suggested,omitempty" doc:"It is in suggested_exclude."`
	Statistics []Fact `json:"statistics"`
}

// View describes the job and lists its figures.
func (s *Study) View() (*View, error) {
	paragraph, err := methods.Describe(s.job, &s.data.Meta)
	if err != nil {
		return nil, err
	}
	about := kinds[s.job.Kind]
	view := &View{
		Title:        cmp.Or(about.title, s.job.Kind),
		Summary:      s.summary,
		Figures:      specs(s.overview),
		FiguresFirst: about.figuresFirst,
		Formats:      s.formats(),
		Methods:      paragraph,
		Version:      s.result.Version,
		Model:        slices.ContainsFunc(s.job.Matrices, func(m kind.MatrixInfo) bool { return m.InModel }),
	}
	if m := s.model; m != nil {
		view.Browser = &Browser{
			Figures: specs(m.figures), Timeline: m.timeline, Stack: m.stack,
			Cleans: s.hasMatrix("cleaned"), Audio: isAudio(&s.data.Meta), Order: s.order, Orders: s.orders(),
		}
		for _, c := range m.components {
			view.Browser.Components = append(view.Browser.Components, s.card(c))
		}
	}
	return view, nil
}

func (s *Study) card(c kind.Component) ComponentCard {
	card := ComponentCard{
		Index: c.Index, Share: percent(c.ExplainedVariance), Statistics: statistics(c),
		Suggested: slices.Contains(s.result.SuggestedExclude, c.Index),
	}
	if c.Index < len(s.result.ComponentNames) {
		card.Name = s.result.ComponentNames[c.Index]
	}
	return card
}

func specs(figures []figure) []Spec {
	list := make([]Spec, len(figures))
	for i, f := range figures {
		list[i] = f.Spec
	}
	return list
}

// formats puts the upload's own format first, or the nearest that icad writes.
func (s *Study) formats() []string {
	var special []string
	switch meta := &s.data.Meta; {
	case meta.Volume != nil:
		special = []string{"nii"}
	case isAudio(meta):
		special = []string{"wav"}
	case meta.SampleRate > 0:
		special = []string{"edf", "bdf"}
	}
	var names []string
	for _, name := range slices.Concat([]string{s.data.Format}, special, []string{"csv", "npy", "mat", "json"}) {
		if f, ok := format.Lookup(name); ok && f.Write != nil && !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

func percent(share float64) string {
	if share > 0 && share < 0.0005 {
		return "< 0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

func twoDecimals(v float64) string {
	if v <= -0.005 {
		return fmt.Sprintf("−%.2f", -v)
	}
	return fmt.Sprintf("%.2f", math.Abs(v))
}

func statistics(c kind.Component) []Fact {
	kurtosis := twoDecimals(c.Kurtosis)
	if c.NearGaussian {
		kurtosis += " (near Gaussian)"
	}
	facts := []Fact{{"Variance", percent(c.ExplainedVariance)}, {"Excess kurtosis", kurtosis}, {"Skewness", twoDecimals(c.Skewness)}}
	if c.Stability != nil {
		facts = append(facts, Fact{"Stability", twoDecimals(*c.Stability)})
	}
	for _, channel := range slices.Sorted(maps.Keys(c.ReferenceCorrelation)) {
		facts = append(facts, Fact{"Correlation with " + channel, twoDecimals(c.ReferenceCorrelation[channel])})
	}
	return facts
}
