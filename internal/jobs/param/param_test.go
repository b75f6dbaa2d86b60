package param

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/icad-project/icad/internal/fault"
	_ "github.com/icad-project/icad/internal/icadtest/seeded"
)

var defs = []Param{
	{Name: "algorithm", Types: []Type{Choice}, Choices: []string{"picard", "sobi"}, Default: "picard"},
	{Name: "extended", Types: []Type{Boolean}, Default: true, When: &Condition{"algorithm", []string{"picard"}}},
	{Name: "lags", Types: []Type{Integers}, Min: new(1.0), When: &Condition{"algorithm", []string{"sobi"}}},
	{Name: "components", Types: []Type{Number, Integer, Choice}, Choices: []string{"auto"}, Above: new(0.0)},
	{Name: "tolerance", Types: []Type{Number}, Above: new(0.0), Max: new(1.0), Default: 1},
	{Name: "seed", Types: []Type{Integer}, Min: new(0.0)},
	{Name: "channels", Types: []Type{Channels}},
	{Name: "exclude_samples", Types: []Type{Ranges}},
	{Name: "noise", Types: []Type{Matrix}},
	{Name: "job", Types: []Type{JobID}},
}

func parseJSON(t *testing.T, text string) (Values, error) {
	t.Helper()
	var raw Raw
	if err := json.Unmarshal([]byte(text), &raw); err != nil {
		t.Fatal(err)
	}
	return Parse(defs, raw)
}

func TestDefaultsApplyOnlyWhereTheyMeanSomething(t *testing.T) {
	for text, want := range map[string]Values{
		`{"seed": null}`:        {"algorithm": "picard", "extended": true, "tolerance": 1.0},
		`{"extended": false}`:   {"algorithm": "picard", "extended": false, "tolerance": 1.0},
		`{"algorithm": "sobi"}`: {"algorithm": "sobi", "tolerance": 1.0},
	} {
		if got, err := parseJSON(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %#v, %v; want %#v", text, got, err, want)
		}
	}
	if _, err := Parse([]Param{{Name: "ranks", Types: []Type{Integers}, Required: true}}, nil); fault.CodeOf(err) != fault.Invalid {
		t.Errorf("a missing required parameter gives %v", err)
	}
}

func TestJSONAndTextGiveTheSameValue(t *testing.T) {
	for _, c := range []struct {
		name, json, text string
		want             any
	}{
		{"components", `20.0`, "20", 20},
		{"components", `0.5`, ".5", 0.5},
		{"components", `"auto"`, " auto", "auto"},
		{"seed", `9223372036854775807`, "9223372036854775807", math.MaxInt},
		{"seed", `1e3`, "01000", 1000},
		{"channels", `["Fp 1", 7]`, "Fp 1, 7", []any{"Fp 1", 7}},
		{"channels", `"7"`, `["7"]`, []any{"7"}},
		{"channels", `["1.5", "null"]`, "1.5,null", []any{"1.5", "null"}},
		{"exclude_samples", `[[0, 5], [9, 12]]`, "0:5,9:12", [][2]int{{0, 5}, {9, 12}}},
		{"noise", `[[1, 0], [0, 2]]`, "[[1,0],[0,2]]", [][]float64{{1, 0}, {0, 2}}},
		{"job", `"0190A000-0000-7000-8000-00000000000F"`, "0190a000-0000-7000-8000-00000000000f", "0190a000-0000-7000-8000-00000000000f"},
		{"lags", `[1, 4, 5, 6]`, "1,4-6", []int{1, 4, 5, 6}},
		{"lags", `3`, "3", []int{3}},
	} {
		for _, raw := range []Raw{{c.name: []byte(c.json)}, FromText(defs, map[string]string{c.name: c.text})} {
			raw["algorithm"] = []byte(`"sobi"`)
			if got, err := Parse(defs, raw); err != nil || !reflect.DeepEqual(got[c.name], c.want) {
				t.Errorf("%s=%s gives %#v, %v; want %#v", c.name, raw[c.name], got[c.name], err, c.want)
			}
		}
	}
}

func TestRefusalsNameTheParameterAndWhatItTakes(t *testing.T) {
	for text, want := range map[string]string{
		`{"colour": 1}`:                      "colour: is not a parameter of this kind of job, which takes algorithm, channels",
		`{"algorithm": "pca"}`:               `algorithm: got "pca", but it must be "picard" or "sobi"`,
		`{"lags": [1]}`:                      "lags: applies only when algorithm is sobi, and it is picard",
		`{"algorithm": "sobi", "lags": [0]}`: "of at least 1",
		`{"algorithm": "sobi", "lags": []}`:  "one or more",
		`{"components": 0}`:                  `a number above 0 or "auto"`,
		`{"components": "3"}`:                "components: got",
		`{"tolerance": 1e999}`:               "above 0 and up to 1",
		`{"seed": 1.5}`:                      "a whole number",
		`{"seed": 1e30}`:                     "a whole number",
		`{"channels": [-1]}`:                 "positions from 0",
		`{"exclude_samples": [[5, 5]]}`:      "start < end",
		`{"exclude_samples": [0, 5]}`:        "a list of ranges",
		`{"noise": [[1, 2], [3]]}`:           "all of one length",
		`{"job": "7"}`:                       "the id of a job",
	} {
		if _, err := parseJSON(t, text); fault.CodeOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}

// Whatever the text, it is refused or gives values that come back from the store unchanged.
func TestValuesSurviveTheStore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom(defs).Draw(t, "parameter").Name
		text := rapid.OneOf(rapid.StringMatching(`[0-9]{1,20}([-,:.e][0-9]{1,3}){0,3}`), rapid.StringMatching(`[\[\]0-9,"a]{0,9}|NaN|Inf|null`), rapid.String()).Draw(t, "text")
		values, err := Parse(defs, FromText(defs, map[string]string{"algorithm": "sobi", name: text}))
		if err != nil {
			if fault.CodeOf(err) != fault.Invalid {
				t.Fatalf("%v is no refusal", err)
			}
			return
		}
		stored, err := json.Marshal(values)
		if restored, restoreErr := Restore(defs, stored); err != nil || restoreErr != nil || !reflect.DeepEqual(restored, values) {
			t.Fatalf("%#v came back as %#v (%v, %v)", values, restored, err, restoreErr)
		}
	})
}
