package server

import (
	"strings"

	"github.com/icad-project/icad/internal/store"
)

// Paging is the query of a listing.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The most items on a page."`
	Cursor string `query:"cursor" format:"uuid" doc:"The next_cursor of the page before."`
}

// Page is part of a listing, newest first.
type Page[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

// listPage asks for one record more than fits, to learn whether there is another page.
func listPage[R, T any](paging Paging, list func(store.Page) ([]R, error), show func(R) T, id func(T) string) (*reply[Page[T]], error) {
	records, err := list(store.Page{Before: strings.ToLower(paging.Cursor), Limit: paging.Limit + 1})
	if err != nil {
		return nil, err
	}
	page := Page[T]{Items: []T{}}
	for _, record := range records[:min(len(records), paging.Limit)] {
		page.Items = append(page.Items, show(record))
	}
	if len(records) > paging.Limit {
		page.NextCursor = new(id(page.Items[paging.Limit-1]))
	}
	return &reply[Page[T]]{page}, nil
}
