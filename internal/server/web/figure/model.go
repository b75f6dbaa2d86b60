package figure

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/server/web/chart"
	"github.com/icad-project/icad/internal/server/web/scalp"
)

// model is a job's components. Each is a column of sources, which runs along the samples,
// and a column of mixing, which runs along the channels. What those axes are decides the figures.
type model struct {
	*Study
	components      []kind.Component
	sources, mixing side
	// factorised is true for NMF and factor models, whose components are read by their heaviest entries.
	factorised bool
	// timeline and stack are nil unless the samples follow each other in time.
	timeline *Timeline
	stack    *Stack
	// figures are those of one component. The thumbnail and the stack are unlisted.
	figures, unlisted []figure
}

// side is one of a model's two factors.
type side struct {
	matrix string
	*dataset.Table
	// noun is what one row is, and names has one entry for each or none.
	noun  string
	names []string
	// quantity labels an axis of its values.
	quantity string
	// divisors, if set, has one for each row, by which its values are divided for show.
	divisors []float64
}

// values returns a component's column of the side's matrix, or of the one with a suffix to its name.
func (m *model) values(ctx context.Context, s side, suffix string, component int) ([]float64, error) {
	values, err := m.column(ctx, s.matrix+suffix, s.Samples, component)
	if err != nil || s.divisors == nil {
		return values, err
	}
	return floats.DivTo(make([]float64, len(values)), values, s.divisors), nil
}

const (
	panelHeight  = 230
	mosaicSlices = 12
)

func openModel(ctx context.Context, s *Study) (*model, error) {
	m := &model{Study: s, factorised: s.isFactorisation()}
	for _, c := range s.job.Components {
		if c.Order == s.order {
			m.components = append(m.components, c)
		}
	}
	if len(m.components) == 0 || !s.hasMatrix("sources") || !s.hasMatrix("mixing") {
		return nil, nil
	}
	sources, err := s.open(ctx, "sources", kind.Query{Order: s.order})
	if err != nil {
		return nil, err
	}
	mixing, err := s.open(ctx, "mixing", kind.Query{Order: s.order})
	if err != nil {
		return nil, err
	}
	rowNoun, columnNoun := s.nouns()
	m.sources = side{matrix: "sources", Table: sources, noun: rowNoun, names: sources.RowNames, quantity: "Amplitude (s.d.)"}
	m.mixing = side{matrix: "mixing", Table: mixing, noun: columnNoun, names: mixing.RowNames, quantity: "Loading"}
	if m.factorised {
		m.sources.quantity = "Weight"
	} else if unit := commonUnit(s.data.Channels); unit != "" {
		m.mixing.quantity += " (" + typeset(unit) + ")"
	}
	if s.data.Volume != nil {
		m.listVolumeFigures()
	} else if err := m.listChannelFigures(ctx); err != nil {
		return nil, err
	}
	m.listSampleFigures()
	m.listTraces()
	slices.SortStableFunc(m.figures, func(a, b figure) int { return rank(a.Spec) - rank(b.Spec) })
	return m, nil
}

func (s *Study) isFactorisation() bool { return !s.hasMatrix("unmixing") }

// inTime reports whether to show the samples as a signal. A factorisation's are one only if they have a rate.
func (s *Study) inTime() bool {
	return isSeries(&s.data.Meta) && (!s.isFactorisation() || s.data.SampleRate > 0)
}

// nouns names the dataset's axes. In a table of genes by patients, "sample" would mean the wrong one.
func (s *Study) nouns() (row, column string) {
	if s.inTime() {
		return "sample", "channel"
	}
	return "row", "column"
}

// rank puts the small panels side by side and the wide ones below them, but a brain first.
func rank(spec Spec) int {
	switch {
	case spec.Name == "map":
		return 0
	case !spec.Wide:
		return 1
	}
	return 2
}

// commonUnit returns the unit of all the channels that are not triggers, or "" if they differ.
func commonUnit(channels []dataset.Channel) string {
	unit := ""
	for _, c := range channels {
		if c.Type == dataset.Trigger {
			continue
		}
		if c.Unit == "" || unit != "" && c.Unit != unit {
			return ""
		}
		unit = c.Unit
	}
	return unit
}

// typeset writes a unit as it is printed, where files spell it in ASCII.
func typeset(unit string) string {
	if unit == "uV" {
		return "µV"
	}
	return unit
}

// painter draws one component from the whole of its column on one side.
type painter func(values []float64, q Query) chart.Drawing

func (m *model) of(s side, spec Spec, paint painter) figure {
	return figure{Spec: spec, takes: takesComponent, draw: func(ctx context.Context, q Query) (chart.Drawing, error) {
		values, err := m.values(ctx, s, "", q.Component)
		if err != nil {
			return nil, err
		}
		return paint(values, q), nil
	}}
}

// Thumbnail is the small, bare figure that every component has.
var Thumbnail = Spec{Name: "thumbnail", Title: "The component's pattern", Height: 74}

func (m *model) listVolumeFigures() {
	volume, space := m.data.Volume, m.sources
	if volume.VoxelsAreChannels {
		space = m.mixing
	} else {
		m.listTimeCourseOfVolumes()
	}
	m.figures = append(m.figures, m.of(space, Spec{Name: "map", Title: "Axial slices, with z in mm", Height: 330, Wide: true},
		func(values []float64, _ Query) chart.Drawing {
			return drawSlices(volume, values, mosaicSlices, space.quantity)
		}))
	m.unlisted = append(m.unlisted, m.of(space, Thumbnail, func(values []float64, _ Query) chart.Drawing {
		peak := drawSlices(volume, values, 1, "")
		peak.Bare = true
		return peak
	}))
}

// placed lets a layout, or the lack of one, be cached.
type placed struct{ layout *scalp.Layout }

func (p placed) Bytes() int {
	if p.layout == nil {
		return 0
	}
	return p.layout.Bytes()
}

func (m *model) placeElectrodes(ctx context.Context) (*scalp.Layout, error) {
	const mostChannels = 2048
	if m.mixing.Samples != len(m.data.Channels) || m.mixing.Samples > mostChannels {
		return nil, nil
	}
	found, err := cached(ctx, m.cache, m.key("layout", 0), func() (placed, error) {
		mixing, err := engine.ReadAll(m.mixing.Values)
		if err != nil {
			return placed{}, err
		}
		return placed{scalp.Place(m.data.Channels, func(channel int) bool {
			return slices.ContainsFunc(mixing.RawRowView(channel), func(v float64) bool { return v != 0 })
		})}, nil
	})
	return found.layout, err
}

func (m *model) listChannelFigures(ctx context.Context) error {
	layout, err := m.placeElectrodes(ctx)
	if err != nil {
		return err
	}
	if layout == nil {
		loadings := m.scaledMixing()
		m.listLoadings(loadings)
		m.unlisted = append(m.unlisted, m.of(loadings, Thumbnail, drawBareLoadings))
		return nil
	}
	head := func(bare bool) painter {
		return func(loadings []float64, _ Query) chart.Drawing {
			values := make([]float64, len(layout.Electrodes))
			for i, e := range layout.Electrodes {
				values[i] = loadings[e.Channel]
			}
			label := m.mixing.quantity + ", largest at " + layout.Electrodes[heaviest(values)[0]].Name
			return chart.Head{Layout: layout, Values: values, Label: label, Bare: bare}
		}
	}
	spec := Spec{Name: "map", Title: "Scalp map", Height: panelHeight}
	if layout.Standard {
		spec.Title += ", at standard positions"
	}
	m.figures = append(m.figures, m.of(m.mixing, spec, head(false)))
	m.unlisted = append(m.unlisted, m.of(m.mixing, Thumbnail, head(true)))
	return nil
}

func (m *model) listSampleFigures() {
	inTime := m.inTime()
	if !inTime && m.data.Volume == nil {
		m.listLoadings(m.sources)
	}
	if inTime {
		m.timeline = newTimeline(m.sources.Samples, m.data.SampleRate)
		if isAudio(&m.data.Meta) {
			m.timeline.Window = m.sources.Samples
		}
		m.figures = append(m.figures,
			figure{Spec{Name: "course", Title: "Time course", Height: 170, Wide: true, Timed: true}, takesComponent | takesWindow, m.drawCourse},
			figure{spectrumSpec, takesComponent, m.drawSpectrum})
	}
	if inTime || !m.factorised {
		m.figures = append(m.figures, figure{Spec{Name: "histogram", Title: "Histogram", Height: panelHeight}, takesComponent, m.drawHistogram})
	}
	if inTime && m.data.Volume == nil && m.hasMatrix("cleaned") {
		m.stack = newStack("Channels before and after", len(m.data.Channels))
	}
	if m.stack != nil {
		m.unlisted = append(m.unlisted, figure{m.stack.Figure, takesWindow | takesChannel | takesExclude, m.drawChannels})
	}
}

func (m *model) drawChannels(ctx context.Context, q Query) (chart.Drawing, error) {
	before, err := m.open(ctx, "cleaned", kind.Query{Order: m.order})
	if err != nil {
		return nil, err
	}
	if len(q.Exclude) == 0 {
		return m.stack.draw(ctx, before, nil, m.timeline, q)
	}
	after, err := m.open(ctx, "cleaned", kind.Query{Order: m.order, Exclude: q.Exclude})
	if err != nil {
		return nil, err
	}
	return m.stack.draw(ctx, before, after.Values, m.timeline, q)
}
