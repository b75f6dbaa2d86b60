package jobs

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/store"
)

// Dataset is the description of a stored upload.
type Dataset struct {
	*store.Dataset
	datasetManifest
}

// datasetManifest is stored as JSON, so its tags are a stored format.
type datasetManifest struct {
	Meta  dataset.Meta `json:"meta"`
	Files []File       `json:"files"`
	tableParts
}

// tableParts says where a table's cells lie.
type tableParts struct {
	Values  store.Part `json:"values"`
	Ignored store.Part `json:"ignored"`
}

// File is one file of an upload, as it came.
type File struct {
	Name   string     `json:"name"`
	SHA256 string     `json:"sha256"`
	Part   store.Part `json:"part"`
}

// Dataset describes one dataset.
func (s *Service) Dataset(ctx context.Context, actor store.Actor, id string) (*Dataset, error) {
	id, err := recordID("dataset", id)
	if err != nil {
		return nil, err
	}
	record, err := s.store.Dataset(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	// A dataset never changes, and with thousands of named channels it is slow to decode, which each job needs twice.
	last := s.lastDataset.Load()
	if last == nil || last.ID != id {
		if last, err = decodeDataset(record); err != nil {
			return nil, err
		}
		s.lastDataset.Store(last)
	}
	d := &Dataset{Dataset: record, datasetManifest: last.datasetManifest}
	d.Meta = d.Meta.Clone()
	return d, nil
}

func decodeDataset(record *store.Dataset) (*Dataset, error) {
	d := &Dataset{Dataset: record}
	if err := json.Unmarshal(record.Manifest, &d.datasetManifest); err != nil {
		return nil, fmt.Errorf("reading the record of dataset %s: %w", record.ID, err)
	}
	return d, nil
}

// Datasets lists datasets, newest first.
func (s *Service) Datasets(ctx context.Context, actor store.Actor, page store.Page) ([]*Dataset, error) {
	records, err := s.store.Datasets(ctx, actor, page)
	if err != nil {
		return nil, err
	}
	return decodeEach(records, decodeDataset)
}

func decodeEach[R, T any](records []R, decode func(R) (T, error)) (decoded []T, err error) {
	decoded = make([]T, len(records))
	for i, record := range records {
		if decoded[i], err = decode(record); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

// DeleteDataset deletes a dataset and, with cascade, the jobs that use it.
func (s *Service) DeleteDataset(ctx context.Context, actor store.Actor, id string, cascade bool) error {
	id, err := recordID("dataset", id)
	if err != nil {
		return err
	}
	return s.store.DeleteDataset(ctx, actor, id, cascade)
}
