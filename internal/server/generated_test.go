package server

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds"
	"github.com/icad-project/icad/internal/jobs/param"
)

var update = flag.Bool("update", false, "write the generated files, and do not compare them")

const generatedMark = "<!-- What follows is generated from the definitions: go generate ./internal/server -->\n"

func TestGeneratedFiles(t *testing.T) {
	all := jobs.WithCommonParams(kinds.All())
	spec, err := specification(all).YAML()
	if err != nil {
		t.Fatal(err)
	}
	checkGenerated(t, "../../api/openapi.yaml", spec)

	const manual = "../../docs/api.md"
	text, err := os.ReadFile(manual)
	written, _, marked := strings.Cut(string(text), generatedMark)
	if !marked {
		t.Fatalf("%s lacks the mark %q (%v)", manual, generatedMark, err)
	}
	checkGenerated(t, manual, []byte(written+generatedMark+parameterReference(all)))
}

func checkGenerated(t *testing.T, path string, want []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Errorf("%s is stale (%v); run go generate ./internal/server", path, err)
	}
}

// parameterReference gives each parameter once, under the first kind that takes it.
func parameterReference(all []*kind.Kind) string {
	var out strings.Builder
	for i, k := range all {
		fmt.Fprintf(&out, "\n### `%s`\n\n%s\n", k.Name, k.Summary)
		own := slices.Clone(k.Params)
		for _, earlier := range all[:i] {
			var shared []string
			own = slices.DeleteFunc(own, func(p param.Param) bool {
				same := slices.ContainsFunc(earlier.Params, func(q param.Param) bool { return reflect.DeepEqual(p, q) })
				if same {
					shared = append(shared, "`"+p.Name+"`")
				}
				return same
			})
			if len(shared) > 0 {
				fmt.Fprintf(&out, "\nAs for [`%s`](#%[1]s): %s.\n", earlier.Name, strings.Join(shared, ", "))
			}
		}
		if len(own) > 0 {
			out.WriteString("\n| Parameter | Values | Default | Meaning |\n| --- | --- | --- | --- |\n")
		}
		for _, p := range own {
			fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", p.Name, strings.ReplaceAll(p.Accepts(), `"`, "`"), defaultOf(p), strings.ReplaceAll(explain(p), "|", `\|`))
		}
	}
	return out.String()
}

// A default that fails its own bounds would be stored unchecked.
func TestEveryDefaultPassesItsOwnChecks(t *testing.T) {
	for _, k := range jobs.WithCommonParams(kinds.All()) {
		for _, p := range k.Params {
			if p.When != nil {
				if _, ok := param.Find(k.Params, p.When.Name); !ok {
					t.Errorf("%s: %s depends on %s, which the kind does not have", k.Name, p.Name, p.When.Name)
				}
			}
			if p.Default == nil {
				continue
			}
			p.When = nil
			text, _ := json.Marshal(p.Default)
			if _, err := param.Parse([]param.Param{p}, param.Raw{p.Name: text}); err != nil {
				t.Errorf("%s: %v", k.Name, err)
			}
		}
	}
}
