package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/store"
)

// jobManifest is the part of a result that is read on demand. It is stored as JSON.
type jobManifest struct {
	Components []kind.Component       `json:"components"`
	State      json.RawMessage        `json:"state"`
	Tables     map[string]storedTable `json:"tables"`
}

// storedTable is one table in a job's blob. Its description lies there too, since names of rows can be many.
type storedTable struct {
	Meta store.Part `json:"meta"`
	tableParts
}

// publish stores all that a job made, if its lease still holds.
func (r *run) publish(ctx context.Context, output *kind.Output) error {
	result, err := withVersion(output.Result, r.config.Version)
	if err != nil {
		return fmt.Errorf("encoding the result: %w", err)
	}
	manifest := jobManifest{Components: output.Components, Tables: map[string]storedTable{}}
	if manifest.State, err = json.Marshal(output.State); err != nil {
		return fmt.Errorf("encoding the state: %w", err)
	}
	blob := r.store.NewDraft()
	defer blob.Discard()
	for _, name := range slices.Sorted(maps.Keys(output.Stored)) {
		if manifest.Tables[name], err = writeTable(ctx, blob, output.Stored[name]); err != nil {
			return fmt.Errorf("storing %s: %w", name, err)
		}
	}
	encodedSummary, summaryErr := json.Marshal(summary{Result: result, Warnings: output.Warnings, Matrices: output.Matrices})
	encodedManifest, manifestErr := json.Marshal(manifest)
	if err := cmp.Or(summaryErr, manifestErr); err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	return r.store.Publish(ctx, r.lease, r.job.Actor, encodedSummary, encodedManifest, blob)
}

// withVersion encodes a result object, with icad's version as its last member.
func withVersion(result any, version string) (json.RawMessage, error) {
	stamp, err := json.Marshal(map[string]string{"icad_version": version})
	if result == nil || err != nil {
		return stamp, err
	}
	members, err := json.Marshal(result)
	if err != nil || string(members) == "{}" {
		return stamp, err
	}
	return slices.Concat(members[:len(members)-1], []byte(","), stamp[1:]), nil
}

func writeTable(ctx context.Context, blob *store.Draft, table *dataset.Table) (stored storedTable, err error) {
	if err := json.NewEncoder(blob).Encode(table.Meta); err != nil {
		return stored, err
	}
	stored.Meta = blob.Cut()
	if err := dataset.WriteMatrix(ctx, blob, table.Values); err != nil {
		return stored, err
	}
	stored.Values = blob.Cut()
	if table.OpenIgnored == nil {
		return stored, nil
	}
	cells, err := table.OpenIgnored()
	if err != nil {
		return stored, err
	}
	defer cells.Close()
	_, err = io.Copy(blob, cells)
	stored.Ignored = blob.Cut()
	return stored, err
}
