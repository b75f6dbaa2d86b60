package test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const internal = "github.com/icad-project/icad/internal/"

// mayImport gives, for each layer, the other layers that it may use. The longest name that fits a package is its layer.
var mayImport = map[string][]string{
	"fault":      {},
	"engine":     {"fault"},
	"dataset":    {"engine", "fault"},
	"format":     {"dataset", "engine", "fault"},
	"store":      {"dataset", "engine", "fault"},
	"jobs/param": {"fault"},
	"jobs/kind":  {"jobs/param", "dataset", "engine", "fault"},
	"jobs/kinds": {"jobs/kind", "jobs/param", "dataset", "engine", "fault"},
	"jobs":       {"jobs/kind", "jobs/param", "store", "format", "dataset", "engine", "fault"},
	"server":     {"jobs", "store", "jobs/kind", "jobs/param", "format", "dataset", "engine", "fault"},
	"daemon":     {"server", "jobs", "jobs/kinds", "jobs/kind", "store", "engine", "fault"},
	"client":     {"jobs/kind", "jobs/param", "fault"},
	"icadtest":   {"client", "daemon", "jobs/kind", "fault"},
}

func layerOf(dir string) string {
	for ; dir != "."; dir = path.Dir(dir) {
		if _, ok := mayImport[dir]; ok {
			break
		}
	}
	return dir
}

func TestImportsRunOneWay(t *testing.T) {
	tree, checked := os.DirFS("../internal"), 0
	err := fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/_gen/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../internal/"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := layerOf(path.Dir(name))
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if from == "engine" && slices.Contains([]string{"net/http", "database/sql", "os"}, imported) {
				t.Errorf("%s imports %s, but the engine is numerics only", name, imported)
			}
			if dir, ours := strings.CutPrefix(imported, internal); ours {
				if checked++; layerOf(dir) != from && !slices.Contains(mayImport[from], layerOf(dir)) {
					t.Errorf("%s, in layer %s, imports %s", name, from, dir)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
