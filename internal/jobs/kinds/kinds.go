// Package kinds is the table of job kinds. Each kind lives in a subpackage, and
// package common holds the parameters that they share.
package kinds

import (
	"github.com/icad-project/icad/internal/jobs/kind"
)

// All lists the kinds of job.
func All() []*kind.Kind {
	return []*kind.Kind{}
}
