package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icad-project/icad/internal/fault"
)

// Dataset is the record of an upload.
type Dataset struct {
	ID, Owner, Name string
	CreatedAt       time.Time
	// Manifest is JSON that describes the data and says where its parts lie.
	Manifest []byte
}

const selectDataset = `SELECT id, owner, name, created_at, manifest FROM dataset`

func scanDataset(rows *sql.Rows) (*Dataset, error) {
	var d Dataset
	return &d, rows.Scan(&d.ID, &d.Owner, &d.Name, timeColumn{&d.CreatedAt}, &d.Manifest)
}

// timeColumn scans microseconds, and leaves the time at zero for a NULL.
type timeColumn struct{ *time.Time }

func (c timeColumn) Scan(value any) error {
	if micros, ok := value.(int64); ok {
		*c.Time = time.UnixMicro(micros).UTC()
	}
	return nil
}

// CreateDataset stores an upload with its blobs.
func (s *Store) CreateDataset(ctx context.Context, actor Actor, name string, manifest []byte, drafts ...*Draft) (*Dataset, error) {
	d := &Dataset{ID: newID(), Owner: actor.Owner, Name: name, CreatedAt: now(), Manifest: manifest}
	return d, s.writeWithBlobs(ctx, actor, d.ID, drafts, false, func(ctx context.Context, t *tx) error {
		_, err := t.ExecContext(ctx, `INSERT INTO dataset (id, owner, name, created_at, manifest) VALUES ($1, $2, $3, $4, $5)`,
			d.ID, d.Owner, d.Name, d.CreatedAt.UnixMicro(), string(manifest))
		return err
	})
}

// Dataset returns one dataset. Another owner's is not found.
func (s *Store) Dataset(ctx context.Context, actor Actor, id string) (*Dataset, error) {
	f := visibleTo(actor).and("id = ?", id)
	found, err := collect(ctx, s.db.reader, scanDataset, selectDataset+f.where(), f.args...)
	return first(found, err, notFound("dataset", id))
}

// Datasets lists the datasets that an actor may see.
func (s *Store) Datasets(ctx context.Context, actor Actor, page Page) ([]*Dataset, error) {
	f := visibleTo(actor)
	query := selectDataset + f.page(page)
	return collect(ctx, s.db.reader, scanDataset, query, f.args...)
}

// DeleteDataset deletes a dataset. With cascade it deletes the jobs that use it, and
// without it refuses if there are any.
func (s *Store) DeleteDataset(ctx context.Context, actor Actor, id string, cascade bool) error {
	return s.erase(ctx, func(ctx context.Context, t *tx) error {
		if err := t.serialize(ctx, queueLock); err != nil {
			return err
		}
		if err := t.mustSee(ctx, actor, "dataset", id); err != nil {
			return err
		}
		const users = `SELECT job_id FROM job_input WHERE dataset_id = $1`
		used, err := queryNumber(ctx, t, `SELECT count(*) FROM job_input WHERE dataset_id = $1`, id)
		if err != nil {
			return err
		}
		if used > 0 && !cascade {
			return fault.Newf(fault.Conflict, "the dataset is used by %s; delete those first, or add cascade=true to delete them with it",
				english.Plural(int(used), "job", ""))
		}
		if err := s.deleteJobs(ctx, t, users, id); err != nil {
			return err
		}
		if _, err := t.ExecContext(ctx, `DELETE FROM dataset WHERE id = $1`, id); err != nil {
			return err
		}
		return s.deleteBlobs(ctx, t, `$1`, id)
	})
}

func (t *tx) mustSee(ctx context.Context, actor Actor, table, id string) error {
	f := visibleTo(actor).and("id = ?", id)
	found, err := collect(ctx, t, scanValue[string], `SELECT id FROM `+table+f.where(), f.args...)
	_, err = first(found, err, notFound(table, id))
	return err
}
