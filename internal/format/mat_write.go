package format

import (
	"context"
	"io"
	"regexp"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/format/matfile"
)

// writeMAT saves a table as samples × channels, with the siblings that readMAT looks for.
func writeMAT(ctx context.Context, w io.Writer, name string, table *dataset.Table) error {
	values, err := matValues(ctx, table.Values)
	if err != nil {
		return err
	}
	var beside []matfile.Variable
	add := func(name string, text func(dataset.Channel) string) {
		texts := make([]string, len(table.Channels))
		for j, c := range table.Channels {
			texts[j] = text(c)
		}
		if slices.ContainsFunc(texts, func(s string) bool { return s != "" }) {
			beside = append(beside, matfile.Variable{Name: name, Value: matfile.Texts(texts)})
		}
	}
	add("channel_names", func(c dataset.Channel) string { return c.Name })
	add("channel_types", func(c dataset.Channel) string { return string(c.Type) })
	add("units", func(c dataset.Channel) string { return c.Unit })
	if len(table.RowNames) > 0 {
		beside = append(beside, matfile.Variable{Name: "row_names", Value: matfile.Texts(table.RowNames)})
	}
	if table.SampleRate > 0 {
		beside = append(beside, matfile.Variable{Name: "sample_rate", Value: matfile.Row(table.SampleRate)})
	}
	if !matIdentifier.MatchString(name) || slices.ContainsFunc(beside, func(v matfile.Variable) bool { return v.Name == name }) {
		name = "data"
	}
	return matfile.Write(w, append([]matfile.Variable{{Name: name, Value: values}}, beside...))
}

var matIdentifier = regexp.MustCompile(`^[A-Za-z]\w{0,62}$`)

// writeMATBundle saves the same variables as writeNPZBundle.
func writeMATBundle(ctx context.Context, w io.Writer, tables []NamedTable) error {
	var variables []matfile.Variable
	addTexts := func(name string, texts []string) {
		if len(texts) > 0 {
			variables = append(variables, matfile.Variable{Name: name, Value: matfile.Texts(texts)})
		}
	}
	addTexts("channel_names", bundleChannelNames(tables))
	for _, t := range tables {
		values, err := matValues(ctx, t.Values)
		if err != nil {
			return err
		}
		variables = append(variables, matfile.Variable{Name: t.Name, Value: values})
		addTexts(t.Name+"_columns", columnNames(t.Table))
		addTexts(t.Name+"_rows", t.RowNames)
	}
	return matfile.Write(w, variables)
}

func matValues(ctx context.Context, m engine.Matrix) (matfile.Value, error) {
	rows, cols := m.Dims()
	if _, ok := m.(engine.SparseMatrix); ok {
		if t, ok := dataset.Transpose(m).(engine.SparseMatrix); ok {
			columns, err := t.ReadSparse(0, cols)
			if err != nil {
				return matfile.Value{}, err
			}
			return matfile.SparseOf(columns), nil
		}
	}
	return matfile.Dense(matfile.Double, []int{rows, cols}, func(w io.Writer) error { return writeColumns[float64](ctx, w, m) }), nil
}
