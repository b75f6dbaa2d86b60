package store

import (
	"context"
	"time"

	"github.com/icad-project/icad/internal/fault"
)

// SweepOrphans removes the blobs written before a time that no row points to, which a
// crash can leave, and returns how many. A blob precedes its row, so the time must be
// well before any write that may still be under way.
func (s *Store) SweepOrphans(ctx context.Context, before time.Time) (removed int, err error) {
	err = s.blobs.list(ctx, func(id string, written time.Time) error {
		if !written.Before(before) {
			return nil
		}
		rows, err := s.count(ctx, `SELECT count(*) FROM blob WHERE id = $1`, id)
		if err != nil || rows > 0 {
			return err
		}
		removed++
		return s.blobs.remove(ctx, id)
	})
	if err != nil {
		return removed, storageError(err)
	}
	_, err = s.touch(ctx, `DELETE FROM worker WHERE lease_until < $1 AND lease_until < (SELECT max(lease_until) FROM worker)`, before.UnixMicro())
	return removed, err
}

// Expire deletes the jobs that ended before a time, and then the datasets from before
// it that no job uses. It returns how many records it deleted.
func (s *Store) Expire(ctx context.Context, before time.Time) (deleted int, err error) {
	everyone := Actor{Admin: true}
	for _, step := range []struct {
		query  string
		delete func(id string) error
	}{
		{`SELECT id FROM job WHERE finished_at < $1`, func(id string) error { return s.DeleteJob(ctx, everyone, id) }},
		{`SELECT id FROM dataset WHERE created_at < $1 AND NOT EXISTS (SELECT 1 FROM job_input WHERE dataset_id = dataset.id)`,
			func(id string) error { return s.DeleteDataset(ctx, everyone, id, false) }},
	} {
		ids, err := collect(ctx, s.db.reader, scanValue[string], step.query, before.UnixMicro())
		if err != nil {
			return deleted, err
		}
		for _, id := range ids {
			// Another process may have deleted the record, or given it a job, since the search.
			if err := step.delete(id); err == nil {
				deleted++
			} else if code := fault.CodeOf(err); code != fault.NotFound && code != fault.Conflict {
				return deleted, err
			}
			if ctx.Err() != nil {
				return deleted, ctx.Err()
			}
		}
	}
	return deleted, nil
}
