package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store"
)

// Library is the kind.Library of one job or request. What it opens stays readable until Close.
type Library struct {
	service *Service
	actor   store.Actor
	// lifetime governs reads, which go on after the call that opened a table has returned.
	lifetime context.Context

	mu    sync.Mutex
	blobs map[string]*store.Blob
}

// Library opens what an actor may see, until ctx ends. The caller closes it.
func (s *Service) Library(ctx context.Context, actor store.Actor) *Library {
	return &Library{service: s, actor: actor, lifetime: ctx, blobs: map[string]*store.Blob{}}
}

// Close releases what was opened. Outcome is the error, if any, that its use ended in.
func (l *Library) Close(outcome error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, blob := range l.blobs {
		if fault.CodeOf(outcome) == fault.Corrupt {
			blob.Suspect()
		}
		blob.Close()
	}
}

func (l *Library) blob(id string) (*store.Blob, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if blob, ok := l.blobs[id]; ok {
		return blob, nil
	}
	blob, err := l.service.store.OpenBlob(l.lifetime, id)
	if err == nil {
		l.blobs[id] = blob
	}
	return blob, err
}

// Read opens a part that is not a matrix, once it has passed its checksum.
func (l *Library) Read(part store.Part) (io.Reader, error) {
	if part.Size == 0 {
		return strings.NewReader(""), nil
	}
	blob, err := l.blob(part.Blob)
	if err != nil {
		return nil, err
	}
	return blob.Section(part), blob.Verify(part)
}

func (l *Library) table(meta dataset.Meta, parts tableParts) (*dataset.Table, error) {
	blob, err := l.blob(parts.Values.Blob)
	if err != nil {
		return nil, err
	}
	table := &dataset.Table{Meta: meta}
	if table.Values, err = dataset.OpenMatrix(blob.Section(parts.Values), parts.Values.Size); err != nil {
		return nil, err
	}
	if parts.Ignored.Size > 0 {
		table.OpenIgnored = func() (io.ReadCloser, error) {
			cells, err := l.Read(parts.Ignored)
			return io.NopCloser(cells), err
		}
	}
	return table, nil
}

// Dataset implements kind.Library.
func (l *Library) Dataset(ctx context.Context, id string) (*kind.Dataset, error) {
	d, err := l.service.Dataset(ctx, l.actor, id)
	if err != nil {
		return nil, err
	}
	table, err := l.table(d.Meta, d.tableParts)
	if err != nil {
		return nil, err
	}
	return &kind.Dataset{ID: d.ID, Name: d.Name, Table: table}, nil
}

// Job implements kind.Library. A job that has not succeeded is a conflict.
func (l *Library) Job(ctx context.Context, id string) (*kind.Finished, error) {
	job, err := l.service.Job(ctx, l.actor, id)
	if err != nil {
		return nil, err
	}
	if job.Status != store.Succeeded {
		return nil, noResults(job)
	}
	k, err := l.service.Kind(job.Kind)
	if err != nil {
		return nil, err
	}
	values, err := param.Restore(k.Params, job.Params)
	if err != nil {
		return nil, err
	}
	encoded, err := l.service.store.JobManifest(ctx, job.ID)
	if err != nil {
		return nil, err
	}
	var manifest jobManifest
	if err := json.Unmarshal(encoded, &manifest); err != nil {
		return nil, fmt.Errorf("reading the results of job %s: %w", job.ID, err)
	}
	return &kind.Finished{
		ID: job.ID, Kind: job.Kind, Params: values, DatasetIDs: job.DatasetIDs,
		Result: job.Result, State: manifest.State, Components: manifest.Components, Matrices: job.Matrices,
		Stored:  func(_ context.Context, name string) (*dataset.Table, error) { return l.stored(manifest, name) },
		Library: l,
	}, nil
}

func noResults(job *Job) error {
	switch job.Status {
	case store.Failed:
		return fault.Newf(fault.Conflict, "job %s has no results, because it failed: %s", job.ID, job.Failure.Message)
	case store.Cancelled:
		return fault.Newf(fault.Conflict, "job %s has no results, because it was cancelled", job.ID)
	}
	return fault.Newf(fault.Conflict, "job %s is still %s; wait for it with GET /v1/jobs/%[1]s?wait=60", job.ID, job.Status)
}

func (l *Library) stored(manifest jobManifest, name string) (*dataset.Table, error) {
	stored, ok := manifest.Tables[name]
	if !ok {
		return nil, fault.Newf(fault.NotFound, "the job stored no matrix called %q", name)
	}
	encoded, err := l.Read(stored.Meta)
	if err != nil {
		return nil, err
	}
	var meta dataset.Meta
	if err := json.NewDecoder(encoded).Decode(&meta); err != nil {
		return nil, fmt.Errorf("reading the description of %s: %w", name, err)
	}
	return l.table(meta, stored.tableParts)
}
