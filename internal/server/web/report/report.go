// Package report writes a finished job as one HTML file that needs nothing else.
package report

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/server/web/assets"
	"github.com/icad-project/icad/internal/server/web/figure"
	"github.com/icad-project/icad/internal/server/web/methods"
)

var (
	//go:embed report.html
	layout string
	//go:embed report.css
	ownStyle string

	pageTemplate = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("report").Funcs(template.FuncMap{"shape": methods.Shape}).Parse(layout))
	})
	style = sync.OnceValue(func() string {
		shared, _ := fs.ReadFile(assets.Files, "css/base.css") // It is embedded.
		return string(shared) + ownStyle
	})
)

// Policy is the report's Content-Security-Policy: its own style sheet and pictures, and nothing
// else. The file repeats it, so that it still holds once the report has been saved.
func Policy() string {
	hash := sha256.Sum256([]byte(style()))
	return "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
}

// The widths at which figures are drawn, and the number of components that get any.
const (
	wideWidth, halfWidth, thirdWidth = 950, 459, 303
	mostDrawn                        = 64
)

type page struct {
	Warnings               []fault.Warning
	Inputs                 []*jobs.Dataset
	Policy                 string
	Style                  template.CSS
	View                   *figure.View
	Figures, Cleaning      []*drawing
	Components             []component
	Note                   string
	Parameters, Provenance []figure.Fact

	pending []*drawing
}

type component struct {
	figure.ComponentCard
	Thumbnail *drawing
	Figures   []*drawing
}

type drawing struct {
	figure.Spec
	query figure.Query
	// landmark is the component on whose largest excursion a timed figure is centred.
	landmark int
	SVG      template.HTML
}

// Write draws every figure before it writes anything, so a failure leaves no half of a page.
func Write(ctx context.Context, w io.Writer, study *figure.Study, job *jobs.Job, inputs []*jobs.Dataset) (err error) {
	p := &page{Warnings: job.Warnings, Inputs: inputs, Policy: Policy(), Style: template.CSS(style())}
	if p.View, err = study.View(); err != nil {
		return err
	}
	if p.Parameters, err = parameters(job.Params); err != nil {
		return err
	}
	p.Provenance = []figure.Fact{
		{Label: "icad version", Value: p.View.Version},
		{Label: "Finished", Value: job.FinishedAt.UTC().Format("2006-01-02 15:04:05 UTC")},
		{Label: "Job", Value: job.ID},
	}
	for _, spec := range p.View.Figures {
		p.Figures = append(p.Figures, p.plan(spec, figure.Query{Width: halfWidth}, 0))
	}
	if p.View.Browser != nil {
		p.planComponents(p.View.Browser)
	}
	if err := parallel.For(ctx, len(p.pending), func(i int) error { return p.pending[i].draw(ctx, study) }); err != nil {
		return err
	}
	return pageTemplate().Execute(w, p)
}

func (p *page) plan(spec figure.Spec, query figure.Query, landmark int) *drawing {
	if spec.Wide {
		query.Width = wideWidth
	}
	d := &drawing{Spec: spec, query: query, landmark: landmark}
	p.pending = append(p.pending, d)
	return d
}

func (p *page) planComponents(browser *figure.Browser) {
	panelWidth := thirdWidth
	if narrow := slices.DeleteFunc(slices.Clone(browser.Figures), func(spec figure.Spec) bool { return spec.Wide }); len(narrow) < 3 {
		panelWidth = halfWidth
	}
	var suggested []int
	for _, card := range browser.Components {
		c := component{ComponentCard: card}
		if card.Index < mostDrawn || card.Suggested {
			c.Thumbnail = p.plan(figure.Thumbnail, figure.Query{Width: figure.Thumbnail.Height, Component: card.Index}, 0)
			for _, spec := range browser.Figures {
				c.Figures = append(c.Figures, p.plan(spec, figure.Query{Width: panelWidth, Component: card.Index}, card.Index))
			}
		}
		if card.Suggested {
			suggested = append(suggested, card.Index)
		}
		p.Components = append(p.Components, c)
	}
	if browser.Stack != nil && len(suggested) > 0 {
		p.Cleaning = append(p.Cleaning, p.plan(browser.Stack.Figure, figure.Query{Exclude: suggested}, suggested[0]))
		if stack := browser.Stack; stack.Channels > stack.Page {
			p.Cleaning[0].Caption = fmt.Sprintf("The first %d of %d channels.", stack.Page, stack.Channels)
		}
	}
	if t := browser.Timeline; t != nil && t.Window < t.Samples {
		p.Note = "Each time course below is a stretch around one of that component's largest excursions. "
	}
	if len(browser.Components) > mostDrawn {
		p.Note += fmt.Sprintf("The first %d components are drawn here; the job's web page shows them all.", mostDrawn)
	}
}

func (d *drawing) draw(ctx context.Context, study *figure.Study) error {
	if d.Timed {
		window, err := study.Landmark(ctx, d.landmark)
		if err != nil {
			return err
		}
		d.query.Start, d.query.End = window.Start, window.End
	}
	svg, err := study.Draw(ctx, d.Name, d.query)
	d.SVG = template.HTML(svg) // Package chart escapes all text.
	return err
}

func parameters(object json.RawMessage) ([]figure.Fact, error) {
	var values map[string]json.RawMessage
	err := json.Unmarshal(object, &values)
	var facts []figure.Fact
	for _, name := range slices.Sorted(maps.Keys(values)) {
		facts = append(facts, figure.Fact{Label: name, Value: strings.Trim(string(values[name]), `"`)})
	}
	return facts, err
}
