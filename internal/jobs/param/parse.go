package param

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/fault"
)

// Raw holds parameters as a request gives them, unchecked.
type Raw map[string]json.RawMessage

// Parse checks the given parameters against their definitions and fills in the
// defaults. A null stands for a parameter that was left out. A name may be defined
// more than once, under conditions that exclude each other.
func Parse(defs []Param, given Raw) (Values, error) {
	given = maps.Clone(given)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, ok := Find(defs, name); !ok {
			return nil, unknown(defs, name)
		}
		if bytes.Equal(bytes.TrimSpace(given[name]), []byte("null")) {
			delete(given, name)
		}
	}
	values := Values{}
	for _, p := range defs {
		if !p.When.holds(values) || values.Has(p.Name) {
			continue
		}
		value, err := p.valueOrDefault(given[p.Name])
		if err != nil {
			return nil, err
		}
		if value != nil {
			values[p.Name] = value
		}
	}
	for _, p := range defs {
		if _, ok := given[p.Name]; ok && !values.Has(p.Name) {
			return nil, p.ignored(values)
		}
	}
	return values, nil
}

// Restore reads back Values that were marshalled as JSON. It checks no bounds and
// adds no defaults, so a stored job keeps its parameters when a later version changes either.
func Restore(defs []Param, stored []byte) (Values, error) {
	var raw Raw
	if err := json.Unmarshal(stored, &raw); err != nil {
		return nil, fmt.Errorf("reading stored parameters: %w", err)
	}
	values := make(Values, len(raw))
	for name, text := range raw {
		p, _ := Find(defs, name)
		value, ok := p.decode(text)
		if !ok {
			if err := json.Unmarshal(text, &value); err != nil {
				return nil, fmt.Errorf("reading stored parameter %s: %w", name, err)
			}
		}
		values[name] = value
	}
	return values, nil
}

// Find returns the first definition of name.
func Find(defs []Param, name string) (Param, bool) {
	if i := slices.IndexFunc(defs, func(p Param) bool { return p.Name == name }); i >= 0 {
		return defs[i], true
	}
	return Param{}, false
}

func (c *Condition) holds(values Values) bool {
	return c == nil || slices.Contains(c.In, Get[string](values, c.Name))
}

// valueOrDefault returns nil for a parameter that is optional, absent and has no default.
func (p Param) valueOrDefault(text json.RawMessage) (any, error) {
	switch {
	case text != nil:
		value, ok := p.decode(text)
		if !ok || !p.admits(value) {
			return nil, fault.Invalidf(p.Name, "got %s, but it must be %s", excerpt(string(text)), p.Accepts())
		}
		return value, nil
	case p.Required:
		return nil, fault.Invalidf(p.Name, "is required; give %s", p.Accepts())
	case p.Default == nil:
		return nil, nil
	}
	// Through JSON, a default takes the same Go type as a given value, and shares no slice.
	text, err := json.Marshal(p.Default)
	value, ok := p.decode(text)
	if err != nil || !ok {
		return nil, fmt.Errorf("the default of %s is not of its type", p.Name)
	}
	return value, nil
}

func (p Param) ignored(values Values) error {
	now := "it is not in use"
	if value, ok := values[p.When.Name]; ok {
		now = fmt.Sprintf("it is %v", value)
	}
	return fault.Invalidf(p.Name, "applies only when %s is %s, and %s; leave it out or change %[1]s",
		p.When.Name, alternatives(p.When.In), now)
}

func unknown(defs []Param, name string) error {
	names := make([]string, len(defs))
	for i, p := range defs {
		names[i] = p.Name
	}
	slices.Sort(names)
	return fault.Invalidf(excerpt(name), "is not a parameter of this kind of job, which takes %s",
		strings.Join(slices.Compact(names), ", "))
}

// excerpt keeps a user's text short enough to quote in a message.
func excerpt(text string) string {
	const longest = 60
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
