// Package kinds is the table of job kinds. Each kind lives in a subpackage, and
// package common holds the parameters that they share.
package kinds

import (
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/assess"
	"github.com/icad-project/icad/internal/jobs/kinds/factoring"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
)

// All lists the kinds of job.
func All() []*kind.Kind {
	return []*kind.Kind{
		linear.Whiten(),
		assess.Order(),
		linear.ICA(),
		assess.Reliability(),
		assess.Sweep(),
		factoring.NMF(),
		factoring.Rank(),
		factoring.Factor(),
		linear.Apply(factoring.Apply()),
	}
}
