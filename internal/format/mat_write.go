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

// writeMAT saves a table as samples × channels, with the siblings that describeMatrix looks for.
func writeMAT(ctx context.Context, w io.Writer, name string, table *dataset.Table) error {
	values, err := matValues(ctx, table.Values)
	if err != nil {
		return err
	}
	beside := matLists(listsBeside(table))
	if table.SampleRate > 0 {
		beside = append(beside, matfile.Variable{Name: "sample_rate", Value: matfile.Row(table.SampleRate)})
	}
	if !matIdentifier.MatchString(name) || slices.ContainsFunc(beside, func(v matfile.Variable) bool { return v.Name == name }) {
		name = "data"
	}
	return matfile.Write(w, append([]matfile.Variable{{Name: name, Value: values}}, beside...))
}

var matIdentifier = regexp.MustCompile(`^[A-Za-z]\w{0,62}$`)

func writeMATBundle(ctx context.Context, w io.Writer, tables []NamedTable) error {
	var variables []matfile.Variable
	for _, t := range tables {
		values, err := matValues(ctx, t.Values)
		if err != nil {
			return err
		}
		variables = append(variables, matfile.Variable{Name: t.Name, Value: values})
	}
	return matfile.Write(w, append(variables, matLists(listsOfBundle(tables))...))
}

func matLists(lists []textList) (variables []matfile.Variable) {
	for _, list := range lists {
		variables = append(variables, matfile.Variable{Name: list.name, Value: matfile.Texts(list.texts)})
	}
	return variables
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
