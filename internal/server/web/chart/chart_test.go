package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/icad-project/icad/internal/icadtest/seeded"
)

// words parses a drawing as strict XML, and returns its text and the names of its elements and attributes.
func words(t rapid.TB, svg []byte) (text, names []string) {
	t.Helper()
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text, names
		}
		if err != nil {
			t.Fatalf("%v in %s", err, svg)
		}
		switch token := token.(type) {
		case xml.CharData:
			text = append(text, string(token))
		case xml.StartElement:
			names = append(names, token.Name.Local)
			for _, a := range token.Attr {
				names = append(names, a.Name.Local)
			}
		}
	}
}

func TestNamesStayText(t *testing.T) {
	names := []string{"<script>", `"><b>`, "a&b", "\x00\xff", "脑电"}
	c := &Chart{Y: Axis{Names: names}, X: Axis{Label: "</text><i>"}}
	c.Bars(Count(0, 5), []float64{1, 2, 3, 4, 5}, 0.8, Style{Name: "<u>", Color: Blue})
	text, elements := words(t, SVG(c, Size{600, 300}, `" onload="x`))
	for _, want := range []string{"<script>", `"><b>`, "a&b", "脑电", "</text><i>", "<u>"} {
		if !slices.Contains(text, want) {
			t.Errorf("the text %q is not among %q", want, text)
		}
	}
	for _, banned := range []string{"script", "b", "i", "u", "onload", "style"} {
		if slices.Contains(elements, banned) {
			t.Errorf("the drawing has an element or attribute %q", banned)
		}
	}
}

func TestAnyValuesDrawWithinBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scale := math.Pow(10, float64(rapid.IntRange(-100, 100).Draw(t, "exponent")))
		values := rapid.SliceOfN(rapid.SampledFrom([]float64{0, scale, -scale, 3 * scale, scale * (1 + 1e-15), math.NaN(), math.Inf(1)}), 0, 6).Draw(t, "values")
		c := &Chart{Y: Axis{Label: "y", Log: rapid.Bool().Draw(t, "log")}}
		positions := Count(0, len(values))
		c.Curve(positions, values, Style{Color: Blue})
		c.Bars(positions, values, 1, Style{Color: Blue})
		svg := SVG(c, Size{rapid.IntRange(32, 900).Draw(t, "width"), rapid.IntRange(32, 400).Draw(t, "height")}, "title")
		words(t, svg)
		// A NaN that reached the canvas would come out as the least integer.
		if s := string(svg); strings.Contains(s, "NaN") || strings.Contains(s, "92233720") || len(s) > 20_000 {
			t.Fatalf("not a sound drawing: %s", s)
		}
	})
}

func TestMarksAreRoundAndInRange(t *testing.T) {
	for _, c := range []struct {
		axis      Axis
		low, high float64
		want      string
	}{
		{Axis{}, -0.05, 0.31, "0 0.1 0.2 0.3"},
		{Axis{}, 1e-13, 4.2e-13, "1e−13 2e−13 3e−13 4e−13"},
		{Axis{}, 3590, 3600, "3590 3592 3594 3596 3598 3600"},
		{Axis{Whole: true}, -0.1, 2.1, "0 1 2"},
		{Axis{Log: true}, -4.5, 0.2, "1e−4 0.001 0.01 0.1 1"},
		{Axis{Log: true}, 0.1, 1.5, "2 5 10 20"},
	} {
		var labels []string
		for _, tick := range c.axis.numberTicks(c.low, c.high, 4) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("marks from %g to %g are %q, want %q", c.low, c.high, got, c.want)
		}
	}
}
