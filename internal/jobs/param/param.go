// Package param defines job parameters once, for validation, the specification,
// the command line and the web form.
package param

// Type is one shape that a parameter's value may have.
type Type string

// The types, with the Go type in which Values holds each.
const (
	Boolean   Type = "boolean"    // bool
	Integer   Type = "integer"    // int
	Number    Type = "number"     // float64
	Choice    Type = "choice"     // string, one of Choices
	DatasetID Type = "dataset_id" // string
	JobID     Type = "job_id"     // string
	Integers  Type = "integers"   // []int
	Channels  Type = "channels"   // []any, each a name (string) or a position (int)
	Ranges    Type = "ranges"     // [][2]int, each [start, end)
	Matrix    Type = "matrix"     // [][]float64
)

// Param defines one parameter.
type Param struct {
	Name string `json:"name"`
	// Types lists the shapes that are accepted, such as an Integer or a Choice.
	Types   []Type   `json:"types"`
	Choices []string `json:"choices,omitempty"`
	// Min and Max bound numbers, and the members of a list of Integers. Above is an open lower bound.
	Min   *float64 `json:"min,omitempty"`
	Above *float64 `json:"above,omitempty"`
	Max   *float64 `json:"max,omitempty"`
	// Default fills in for a missing value. A default that depends on the data or on
	// other parameters is nil here, and is set by the kind's Plan.
	Default     any    `json:"default,omitempty"`
	Required    bool   `json:"required,omitempty"`
	Description string `json:"description"`
	// When, if set, limits the parameter to some values of another, which comes before
	// it in the list. Giving it otherwise is an error, because it would be ignored.
	When *Condition `json:"when,omitempty"`
	// Group is the heading that it stands under in the form and the reference.
	Group string `json:"group,omitempty"`
}

// Condition holds when the Choice parameter Name has one of the values In.
type Condition struct {
	Name string   `json:"name"`
	In   []string `json:"in"`
}

// Values holds checked parameters by name, each in the Go type that its Type names.
type Values map[string]any

// Get returns a value, or the zero T when it is absent or has another of its types.
func Get[T any](v Values, name string) T {
	value, _ := v[name].(T)
	return value
}

// Has reports whether name was given or has a default.
func (v Values) Has(name string) bool {
	_, ok := v[name]
	return ok
}
