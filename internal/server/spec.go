package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
)

//go:generate go test . -run TestGeneratedFiles -update

// Huma takes these settings only through its variables.
func init() {
	huma.NewError = validationProblem
	huma.DefaultArrayNullable = false
}

func apiConfig() huma.Config {
	config := huma.DefaultConfig("icad", "1")
	// Huma's own reference page loads a remote script, and its hook adds $schema to every reply.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	return config
}

// answering declares the media types of an operation that writes its own reply.
func answering(op huma.Operation, mediaTypes ...string) huma.Operation {
	content := map[string]*huma.MediaType{}
	for _, name := range mediaTypes {
		content[name] = &huma.MediaType{}
	}
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content}}
	return op
}

// specification describes the API. It is what huma derives from the handlers, and what
// it cannot see: the kinds' parameters, streamed bodies and the routes outside /v1.
func specification(kinds []*kind.Kind) *huma.OpenAPI {
	s := &server{}
	s.addAPI(chi.NewRouter())
	spec := s.api.OpenAPI()
	spec.Info.Description = "Blind source separation as a service: upload a matrix, run a job on it, and download its components."
	spec.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token": {Type: "http", Scheme: "bearer", Description: "Needed once the server has a tokens file."},
	}
	spec.Security = []map[string][]string{{"token": {}}, {}}

	describeUpload(spec.Paths["/v1/datasets"].Post)
	describeUpload(spec.Paths[separatePath].Post)
	describeWaiting(spec.Paths["/v1/jobs"].Post, "202", "200")
	describeWaiting(spec.Paths["/v1/jobs/{id}"].Get, "200", "202")
	schemas := spec.Components.Schemas.Map()
	failure := schemas["Job"].Properties["error"]
	failure.AnyOf, failure.Ref = []*huma.Schema{{Ref: failure.Ref}, {Type: "null"}}, ""
	spec.Paths[separatePath].Post.Responses["200"].Content[jsonType] = &huma.MediaType{
		Schema: &huma.Schema{AnyOf: []*huma.Schema{schemaRef("Job"), {Type: huma.TypeObject, Description: "The matrix."}}},
	}
	describeKinds(spec, kinds)
	describeProbes(spec)
	return spec
}

func schemaRef(name string) *huma.Schema { return &huma.Schema{Ref: "#/components/schemas/" + name} }

func describeUpload(op *huma.Operation) {
	file := &huma.Schema{Type: huma.TypeString, Format: "binary"}
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		bytesType: {Schema: file},
		"multipart/form-data": {Schema: &huma.Schema{
			Type: huma.TypeObject, Required: []string{"file"}, Properties: map[string]*huma.Schema{"file": {Type: huma.TypeArray, Items: file}},
		}},
	}}
}

func describeWaiting(op *huma.Operation, usual, other string) {
	op.Responses[other] = new(*op.Responses[usual])
	op.Responses["200"].Description, op.Responses["202"].Description = "The job. With wait, it has ended.", "The job. With wait, it has not ended yet."
}

// paramsSuffix follows the name of a kind in that of its parameters' schema.
const paramsSuffix = "_params"

func describeKinds(spec *huma.OpenAPI, kinds []*kind.Kind) {
	schemas := spec.Components.Schemas.Map()
	request := schemas["JobRequest"].Properties
	request["params"] = &huma.Schema{Description: "The parameters of the kind that is named."}
	for _, k := range kinds {
		params := &huma.Schema{Type: huma.TypeObject, Description: k.Summary, AdditionalProperties: false, Properties: map[string]*huma.Schema{}}
		for _, p := range k.Params {
			params.Properties[p.Name] = paramSchema(p)
			if p.Required && p.When == nil {
				params.Required = append(params.Required, p.Name)
			}
			if k.Name == separateKind {
				op := spec.Paths[separatePath].Post
				op.Parameters = append(op.Parameters, queryParam(p))
			}
		}
		name := k.Name + paramsSuffix
		schemas[name] = params
		request["kind"].Enum = append(request["kind"].Enum, k.Name)
		request["params"].AnyOf = append(request["params"].AnyOf, schemaRef(name))
	}
}

// queryParam describes a job's parameter as /v1/separate takes it, where a list is text.
func queryParam(p param.Param) *huma.Param {
	schema := paramSchema(p)
	if schema.Type == huma.TypeArray || slices.ContainsFunc(schema.AnyOf, func(s *huma.Schema) bool { return s.Type == huma.TypeArray }) {
		schema = &huma.Schema{Type: huma.TypeString}
	}
	return &huma.Param{Name: p.Name, In: "query", Description: explain(p), Schema: schema}
}

func paramSchema(p param.Param) *huma.Schema {
	schema := &huma.Schema{}
	for _, t := range p.Types {
		schema.AnyOf = append(schema.AnyOf, typeSchema(p, t))
	}
	if len(schema.AnyOf) == 1 {
		schema = schema.AnyOf[0]
	}
	schema.Description = explain(p)
	if p.When == nil { // A generated client would send it, and where it does not apply that is an error.
		schema.Default = p.Default
	}
	return schema
}

func typeSchema(p param.Param, t param.Type) *huma.Schema {
	bounded := func(name string) *huma.Schema {
		return &huma.Schema{Type: name, Minimum: p.Min, ExclusiveMinimum: p.Above, Maximum: p.Max}
	}
	listOf := func(item *huma.Schema) *huma.Schema { return &huma.Schema{Type: huma.TypeArray, Items: item} }
	position := &huma.Schema{Type: huma.TypeInteger, Minimum: new(0.0)}
	switch t {
	case param.Boolean:
		return &huma.Schema{Type: huma.TypeBoolean}
	case param.Integer, param.Number:
		return bounded(string(t))
	case param.Choice:
		schema := &huma.Schema{Type: huma.TypeString}
		for _, choice := range p.Choices {
			schema.Enum = append(schema.Enum, choice)
		}
		return schema
	case param.DatasetID, param.JobID:
		return &huma.Schema{Type: huma.TypeString, Format: "uuid"}
	case param.Integers:
		return listOf(bounded(huma.TypeInteger))
	case param.Channels:
		return listOf(&huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeString}, position}})
	case param.Ranges:
		return listOf(&huma.Schema{Type: huma.TypeArray, Items: position, MinItems: new(2), MaxItems: new(2)})
	case param.Matrix:
		return listOf(listOf(&huma.Schema{Type: huma.TypeNumber}))
	}
	panic("no schema for parameters of type " + t)
}

// explain gives a parameter's description, and when it applies.
func explain(p param.Param) string {
	if p.When == nil {
		return p.Description
	}
	return fmt.Sprintf("%s Only when %s is %s.", p.Description, p.When.Name, strings.Join(p.When.In, " or "))
}

// defaultOf says what applies when a parameter is left out.
func defaultOf(p param.Param) string {
	if p.Required {
		return "required"
	}
	if p.Default == nil {
		return ""
	}
	return fmt.Sprint(p.Default)
}

func describeProbes(spec *huma.OpenAPI) {
	for _, probe := range []struct{ name, summary, mediaType string }{
		{"healthz", "Check that the process is alive", jsonType},
		{"readyz", "Check that the database and the storage can be reached", jsonType},
		{"metrics", "Get the Prometheus metrics", "text/plain"},
	} {
		op := answering(huma.Operation{
			Method: http.MethodGet, Path: "/" + probe.name, OperationID: probe.name, Summary: probe.summary, Tags: []string{"Operations"},
		}, probe.mediaType)
		if probe.name != "metrics" {
			op.Security = []map[string][]string{{}}
		}
		spec.AddOperation(&op)
	}
}
