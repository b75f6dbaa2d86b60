// Package seeded, imported by a package's tests, makes its property tests the same on
// every run. Pass -rapid.seed=0 to explore with a fresh seed.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // It defines the flag.
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
