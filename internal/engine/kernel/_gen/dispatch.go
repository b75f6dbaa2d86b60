package main

import (
	"bytes"
	"fmt"
	"go/format"
	"strings"
)

func floatType(size int) string { return fmt.Sprint("float", 8*size) }

// symbol names the assembly of k for one instruction set and precision.
func (k kernel) symbol(level string, size int) string {
	return fmt.Sprintf("%s%sF%d", strings.ToLower(k.name[:1])+k.name[1:], level, 8*size)
}

func (k kernel) signature(size int) string {
	return strings.NewReplacer(" F", " "+floatType(size), "*F", "*"+floatType(size)).Replace(k.params)
}

// dispatchers writes the Go side: a declaration for each assembly function, and
// one function a kernel that picks among them. The calls are direct, so that
// arguments do not escape to the heap.
func dispatchers(constraint string, levels []string, kernels []kernel) ([]byte, error) {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s//go:build %s\n\npackage simd\n", header, constraint)
	for _, k := range kernels {
		fmt.Fprintf(&b, "\n// %s %s\n", k.name, strings.ReplaceAll(k.doc, "\n", "\n// "))
		if k.only != 0 {
			fmt.Fprintf(&b, "func %s(%s) {\nswitch {\n", k.name, k.signature(k.only))
		} else {
			fmt.Fprintf(&b, "func %s[F float32 | float64](%s) {\nswitch {\n", k.name, k.params)
		}
		var declarations string
		for _, level := range levels {
			for _, size := range k.sizes() {
				fmt.Fprintf(&b, "case Active == %s", level)
				if k.only == 0 && size == 4 {
					b.WriteString(" && single[F]()")
				}
				fmt.Fprintf(&b, ":\n%s(%s)\n", k.symbol(level, size), k.arguments(size))
				declarations += fmt.Sprintf("\n//go:noescape\nfunc %s(%s)\n", k.symbol(level, size), k.signature(size))
			}
		}
		b.WriteString("default:\npanic(errPortable)\n}\n}\n" + declarations)
	}
	return format.Source(b.Bytes())
}

func (k kernel) arguments(size int) string {
	params, _ := k.frame(size)
	args := make([]string, len(params))
	for i, p := range params {
		switch {
		case k.only == 0 && p.goType == "F":
			args[i] = fmt.Sprintf("%s(%s)", floatType(size), p.name)
		case k.only == 0 && p.goType == "*F":
			args[i] = fmt.Sprintf("as[%s](%s)", floatType(size), p.name)
		default:
			args[i] = p.name
		}
	}
	return strings.Join(args, ", ")
}
