// Package kind is the contract between the job service and the kinds of job. A
// kind sees tables and parameters, and knows nothing of the queue or the store.
package kind

import (
	"context"
	"encoding/json"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Kind is one sort of job.
type Kind struct {
	Name    string
	Summary string
	// Params leaves out timeout_seconds, which the service adds to every kind and enforces.
	Params []param.Param
	// Groups is true when the kind takes several datasets.
	Groups bool
	// Plan runs at submission, so it is quick. It refuses whatever can be refused from
	// the datasets' descriptions, adds to Params the defaults that depend on them, and
	// returns the job's peak memory in bytes.
	Plan func(context.Context, *Request) (memory int64, err error)
	// Run does the work, with Params as Plan left them. It returns within a second of ctx ending.
	Run func(context.Context, *Request) (*Output, error)
	// Matrix serves one of a finished job's matrices, whose values may be computed as
	// they are read. It refuses a part of the query that it would ignore. Nil means
	// that the kind only has stored matrices, and takes no query.
	Matrix func(ctx context.Context, job *Finished, name string, query Query) (*dataset.Table, error)
}

// Limits are the settings that kinds enforce.
type Limits struct {
	Components     int
	JADEComponents int
	// Memory is the largest worker's budget, in bytes, when the job was submitted.
	Memory int64
}

// Dataset is a stored upload.
type Dataset struct {
	ID, Name string
	*dataset.Table
}

// Library opens the datasets and finished jobs that a job's owner may see. What it
// returns stays readable until the job or the request ends.
type Library interface {
	Dataset(ctx context.Context, id string) (*Dataset, error)
	Job(ctx context.Context, id string) (*Finished, error)
}

// Request is a job to plan or to run.
type Request struct {
	Params param.Values
	// Datasets has one member, unless the kind takes Groups.
	Datasets []*Dataset
	Library  Library
	Limits   Limits
	Progress engine.Progress
	// Scratch is a private folder for a Run that works out of memory. It is made on
	// the first call, and removed once the Output has been stored.
	Scratch func() (string, error)
}

// Output is what a job leaves behind.
type Output struct {
	// Result marshals to the job's result object. It holds no NaN or infinity.
	Result     any
	Components []Component
	Warnings   []fault.Warning
	// Matrices lists what users can download, whether stored or computed on demand.
	Matrices []MatrixInfo
	// Stored holds the matrices to keep, by name. Those that Matrices does not list are private to the kind.
	Stored map[string]*dataset.Table
	// State marshals to whatever else the kind needs later. Users do not see it.
	State any
}

// MatrixInfo describes a matrix that users can download.
type MatrixInfo struct {
	Name  string `json:"name"`
	Shape [2]int `json:"shape"`
	// Order and Rank tell apart the models of a sweep or a rank survey.
	Order int `json:"order,omitempty"`
	Rank  int `json:"rank,omitempty"`
	// InModel puts the matrix in the model file.
	InModel bool `json:"in_model,omitempty"`
}

// Component holds the statistics of one component.
type Component struct {
	Index int `json:"index"`
	// Order tells apart the models of a sweep.
	Order                int                `json:"order,omitempty"`
	ExplainedVariance    float64            `json:"explained_variance"`
	Kurtosis             float64            `json:"kurtosis"`
	Skewness             float64            `json:"skewness"`
	NearGaussian         bool               `json:"near_gaussian"`
	ReferenceCorrelation map[string]float64 `json:"reference_correlation,omitempty"`
	Stability            *float64           `json:"stability,omitempty"`
	// LeadingFeatures and LeadingSamples name a factor's heaviest entries.
	LeadingFeatures []Loading `json:"leading_features,omitempty"`
	LeadingSamples  []Loading `json:"leading_samples,omitempty"`
}

// Loading is one entry of a factor.
type Loading struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
}

// Finished is a job that succeeded, read back from the store.
type Finished struct {
	ID, Kind      string
	Params        param.Values
	DatasetIDs    []string
	Result, State json.RawMessage
	Components    []Component
	Matrices      []MatrixInfo
	// Stored opens one of Output.Stored.
	Stored  func(ctx context.Context, name string) (*dataset.Table, error)
	Library Library
}

// Query narrows a matrix download. The zero Query asks for the matrix as it is listed.
type Query struct {
	// Components picks sources.
	Components []int
	// Exclude lists the components that cleaned leaves out; ExcludeSuggested adds the suggested ones.
	Exclude          []int
	ExcludeSuggested bool
	Order, Rank      int
	// Estimator is "", "linear", "lmmse" or "map".
	Estimator string
	// Prepared asks for the sources of the filtered data.
	Prepared bool
	// DatasetID picks one member of a group.
	DatasetID string
}
