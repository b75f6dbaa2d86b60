package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store"
)

// List is a listing that is short enough to need no paging.
type List[T any] struct {
	Items []T `json:"items"`
}

// Kind is a kind of job.
type Kind struct {
	Name    string        `json:"name"`
	Summary string        `json:"summary"`
	Groups  bool          `json:"groups" doc:"Whether it takes dataset_ids."`
	Params  []param.Param `json:"params"`
}

// Format is a file format.
type Format struct {
	Name       string   `json:"name"`
	Read       bool     `json:"read" doc:"Whether it can be uploaded."`
	Write      bool     `json:"write" doc:"Whether a matrix can be downloaded in it."`
	Model      bool     `json:"model" doc:"Whether a model can be downloaded in it."`
	Extensions []string `json:"extensions"`
	MediaTypes []string `json:"media_types"`
}

func (s *server) addCatalogRoutes() {
	op := func(name, summary string) huma.Operation {
		return huma.Operation{Method: http.MethodGet, Path: "/v1/" + name, OperationID: "list-" + name, Summary: summary, Tags: []string{"Catalogue"}}
	}
	route(s, op("kinds", "List the kinds of job and their parameters"), s.listKinds)
	route(s, op("formats", "List the file formats"), listFormats)
}

func (s *server) listKinds(context.Context, store.Actor, *struct{}) (*reply[List[Kind]], error) {
	items := []Kind{}
	for _, k := range s.Service.Kinds() {
		items = append(items, Kind{k.Name, k.Summary, k.Groups, k.Params})
	}
	return &reply[List[Kind]]{List[Kind]{items}}, nil
}

func listFormats(context.Context, store.Actor, *struct{}) (*reply[List[Format]], error) {
	var items []Format
	for _, f := range format.All() {
		items = append(items, Format{f.Name, f.Read != nil, writesTables(f), writesBundles(f), orEmpty(f.Extensions), orEmpty(f.MediaTypes)})
	}
	return &reply[List[Format]]{List[Format]{items}}, nil
}
