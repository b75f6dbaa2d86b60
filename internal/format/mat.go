package format

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/matfile"
)

// An EEGLAB dataset is a MAT-file too, and only its variables tell, so this format hands it on.
var matFormat = &Format{
	Name:        "mat",
	MediaTypes:  []string{"application/x-matlab-data"},
	Extensions:  []string{".mat"},
	Recognize:   matfile.Recognize,
	Takes:       RowsOption | VariableOption,
	Companions:  eeglabCompanions,
	Read:        readMAT,
	Write:       writeMAT,
	WriteBundle: writeMATBundle,
}

func listMAT(ctx context.Context, file File, opts Options) (matfile.Fields, error) {
	return matfile.Read(file.SectionReader, func(r io.Reader) (*io.SectionReader, error) {
		return opts.unpack(ctx, r, "a compressed variable")
	})
}

func readMAT(ctx context.Context, main File, others []File, opts Options) (*dataset.Table, error) {
	variables, err := listMAT(ctx, main, opts)
	if err != nil {
		return nil, err
	}
	eeg, err := findEEGLAB(variables, opts.Variable)
	if err != nil {
		return nil, err
	}
	if eeg != nil {
		return readEEGLAB(eeg, main, others, opts)
	}
	var (
		chosen   *matfile.Array
		siblings matfile.Fields
	)
	if opts.Variable != "" {
		chosen, siblings, err = findVariable(variables, opts.Variable)
	} else {
		chosen, siblings, err = chooseVariable(variables, "")
	}
	if err != nil {
		return nil, err
	}
	values, err := openVariable(chosen)
	if err != nil {
		return nil, err
	}
	return describeMatrix(values, chosen.Name, classRounding(chosen.Class), matSiblings(siblings, chosen), opts)
}

func matSiblings(variables matfile.Fields, chosen *matfile.Array) (siblings []sibling) {
	for _, a := range variables {
		count := a.Len()
		if a.Class == matfile.Char {
			count = a.Dims[0]
		}
		// One row of characters is a remark, not a list.
		if a != chosen && (a.Class != matfile.Char || count > 1) {
			siblings = append(siblings, sibling{a.Name, count, a.Scalar, a.Strings})
		}
	}
	return siblings
}

// findVariable follows a path such as "session.eeg" through structs.
func findVariable(variables matfile.Fields, path string) (found *matfile.Array, siblings matfile.Fields, err error) {
	siblings, prefix := variables, ""
	for name := range strings.SplitSeq(path, ".") {
		if found != nil {
			if siblings, err = found.Fields(); err != nil {
				return nil, nil, err
			}
			prefix += found.Name + "."
		}
		if found = siblings.Get(name); found == nil {
			return nil, nil, fault.Invalidf("variable", "the MAT-file has no %q; it holds %s", prefix+name, describeAll(siblings, prefix))
		}
	}
	if found.Class == matfile.Struct && found.Len() == 1 {
		if siblings, err = found.Fields(); err != nil {
			return nil, nil, err
		}
		return chooseVariable(siblings, path+".")
	}
	return found, siblings, nil
}

// axes counts the dimensions longer than one: 0 for a scalar, 1 for a vector, 2 for a matrix.
func axes(a *matfile.Array) int {
	return len(slices.DeleteFunc(slices.Clone(a.Dims), func(n int) bool { return n == 1 }))
}

// chooseVariable picks the data when nothing else could be: the only matrix, which
// outranks vectors and scalars, unless a struct or cell array holds more than it does.
func chooseVariable(variables matfile.Fields, prefix string) (*matfile.Array, matfile.Fields, error) {
	var best, containers matfile.Fields
	rank := func(a *matfile.Array) int { return min(axes(a), 2) }
	for _, a := range variables {
		switch {
		case a.Len() == 0 && a.Class != matfile.Opaque, a.Class == matfile.Char:
		case !a.IsNumeric():
			texts, err := a.Strings()
			if err != nil {
				return nil, nil, err
			}
			if texts == nil {
				containers = append(containers, a)
			}
		case best == nil || rank(a) > rank(best[0]):
			best = matfile.Fields{a}
		case rank(a) == rank(best[0]):
			best = append(best, a)
		}
	}
	hasMatrix := best != nil && rank(best[0]) == 2
	outweighed := slices.ContainsFunc(containers, func(c *matfile.Array) bool { return !hasMatrix || c.Size > best[0].Size })
	const deepest = 8
	switch {
	case len(best) == 1 && !outweighed && (hasMatrix || prefix == ""):
		return best[0], variables, nil
	case !hasMatrix && len(containers) == 1 && containers[0].Class == matfile.Struct && containers[0].Len() == 1 &&
		strings.Count(prefix, ".") < deepest && (best == nil || best[0].Size < containers[0].Size):
		fields, err := containers[0].Fields()
		if err != nil {
			return nil, nil, err
		}
		return chooseVariable(fields, prefix+containers[0].Name+".")
	case best == nil:
		return nil, nil, fault.Invalidf("", "the MAT-file has no numeric matrix: it holds %s; save the data as a plain matrix", describeAll(variables, prefix))
	case prefix != "" && !hasMatrix:
		return nil, nil, fault.Invalidf("variable", "the struct %s has no matrix among its fields, %s; name one, or save the data as a plain matrix",
			strings.TrimSuffix(prefix, "."), describeAll(variables, prefix))
	case hasMatrix:
		variables = append(best, containers...)
	}
	return nil, nil, fault.Invalidf("variable", "several of the MAT-file's variables could be the data: %s; name one, as in variable=%s%s",
		describeAll(variables, prefix), prefix, best[0].Name)
}

func describeAll(variables matfile.Fields, prefix string) string {
	const most = 20
	if len(variables) == 0 {
		return "nothing"
	}
	var parts []string
	for _, a := range variables[:min(most, len(variables))] {
		parts = append(parts, fmt.Sprintf("%s%s (%s)", prefix, a.Name, a.Describe()))
	}
	if len(variables) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(variables)-most))
	}
	return strings.Join(parts, ", ")
}

func openVariable(a *matfile.Array) (engine.Matrix, error) {
	refuse := func(why string) (engine.Matrix, error) {
		return nil, fault.Invalidf("variable", "%s (%s) %s", a.Name, a.Describe(), why)
	}
	switch {
	case !a.IsNumeric():
		return refuse("is not a numeric matrix; convert it with double, cell2mat or table2array, and save that")
	case a.Complex:
		return refuse("is complex, and icad separates real data; save its real part or its magnitude")
	case a.Len() == 0:
		return refuse("is empty")
	case axes(a) > 2:
		return refuse(fmt.Sprintf("has %d dimensions, and a matrix has two; reshape it to samples × channels", len(a.Dims)))
	}
	dims := a.Dims
	if len(dims) > 2 {
		dims = append(slices.DeleteFunc(slices.Clone(dims), func(n int) bool { return n == 1 }), 1, 1)
	}
	if a.Class != matfile.Sparse {
		return a.Matrix(dims[0], dims[1], true)
	}
	// A sparse array's shape costs its file nothing, but each row and column costs memory.
	if longest := int64(slices.Max(a.Dims)); len(a.Dims) > 2 || longest > 1<<17+8*a.Size {
		return refuse("is almost all empty rows or columns; remove them, and save it again")
	}
	transposed, err := a.Transposed()
	if err != nil {
		return nil, err
	}
	return dataset.Transpose(transposed), nil
}

// classRounding goes by the class, because MATLAB stores whole doubles as integers and scipy does not.
func classRounding(class matfile.Class) dataset.Channel {
	switch class {
	case matfile.Double, matfile.Sparse:
		return dataset.Channel{RelativeStep: dataset.DoubleStep}
	case matfile.Single:
		return dataset.Channel{RelativeStep: dataset.SingleStep}
	default:
		return dataset.Channel{Step: 1}
	}
}
