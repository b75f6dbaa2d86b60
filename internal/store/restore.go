package store

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/icad-project/icad/internal/fault"
)

// Restore fills an empty store from a backup. Nothing becomes visible unless the whole
// archive is sound. Jobs that had not ended run again.
func Restore(ctx context.Context, opts Options, r io.Reader) error {
	archive := tar.NewReader(r)
	var start backupStart
	header, err := archive.Next()
	if err != nil || header.Name != startEntry || json.NewDecoder(archive).Decode(&start) != nil {
		return errors.New("this is not an icad backup; if it is compressed, unpack it first")
	}
	if start.Format > backupFormat || start.Schema > latestSchema {
		return errors.New("the backup was written by a newer icad; upgrade icad")
	}
	// Rows go into the schema that they came from, and then through its migrations.
	s, err := openAt(ctx, opts, start.Schema)
	if err != nil {
		return err
	}
	job := &restoration{Store: s, tables: map[string]*Draft{}}
	return errors.Join(job.run(ctx, archive, start.Schema), s.Close())
}

type restoration struct {
	*Store
	tables map[string]*Draft
	blobs  []string
	end    *backupEnd
}

func (r *restoration) run(ctx context.Context, archive *tar.Reader, schema int64) error {
	records, err := r.count(ctx, `SELECT (SELECT count(*) FROM dataset) + (SELECT count(*) FROM job)`)
	current, versionErr := r.db.schemaVersion(ctx)
	if err := cmp.Or(err, versionErr); err != nil {
		return err
	}
	if records > 0 || current != schema {
		return errors.New("the store is not empty; restore into a new data directory or a new database")
	}
	for r.end == nil {
		if err := r.readEntry(ctx, archive); err != nil {
			r.removeBlobs(ctx, r.blobs)
			return err
		}
	}
	if err := r.db.transact(ctx, r.insertTables); err != nil {
		return err
	}
	if err := r.db.migrate(ctx, latestSchema); err != nil {
		return err
	}
	for _, id := range r.end.Deleted {
		everyone := Actor{Admin: true}
		for _, err := range []error{r.DeleteJob(ctx, everyone, id), r.DeleteDataset(ctx, everyone, id, true)} {
			if err != nil && fault.CodeOf(err) != fault.NotFound {
				return err
			}
		}
	}
	return nil
}

func (r *restoration) readEntry(ctx context.Context, archive *tar.Reader) error {
	header, err := archive.Next()
	if err != nil {
		return fmt.Errorf("the backup is cut short or damaged: %w", err)
	}
	spool := r.NewDraft()
	if _, err := io.Copy(spool, archive); err != nil {
		return fmt.Errorf("reading %s from the backup, which may be cut short: %w", header.Name, err)
	}
	if header.PAXRecords[checksumRecord] != checksumText(spool.whole) {
		return fmt.Errorf("the backup is damaged: %s fails its checksum", header.Name)
	}
	if table := strings.TrimPrefix(header.Name, tablesFolder); slices.Contains(backedUp, table) {
		r.tables[table] = spool // It goes with the scratch folder.
		return nil
	}
	defer spool.Discard()
	if header.Name == endEntry {
		return decodeDraft(spool, func(lines *json.Decoder) error { return lines.Decode(&r.end) })
	}
	id, err := uuid.Parse(strings.TrimPrefix(header.Name, blobsFolder))
	if err != nil {
		return fmt.Errorf("the backup holds %q, which is none of icad's", header.Name)
	}
	spool.whole.Blob = id.String()
	r.blobs = append(r.blobs, id.String())
	return r.put(ctx, spool)
}

func decodeDraft(d *Draft, decode func(*json.Decoder) error) error {
	content, err := d.Section(d.whole)
	if err != nil {
		return err
	}
	lines := json.NewDecoder(content)
	lines.UseNumber()
	return decode(lines)
}

func (r *restoration) insertTables(ctx context.Context, t *tx) error {
	for _, table := range backedUp {
		if r.tables[table] == nil {
			return fmt.Errorf("the backup lacks the table %s", table)
		}
		if err := decodeDraft(r.tables[table], func(lines *json.Decoder) error { return t.insertRows(ctx, table, lines) }); err != nil {
			return fmt.Errorf("restoring the table %s: %w", table, err)
		}
		r.tables[table].Discard()
	}
	// With leases that ran out long ago, the first reaper delivers these anew.
	_, err := t.ExecContext(ctx, `UPDATE job SET status = 'queued', delivery = 0, lease_until = 0 WHERE `+unfinished)
	return err
}

var columnList = regexp.MustCompile(`^[a-z_]+(, [a-z_]+)*$`)

func (t *tx) insertRows(ctx context.Context, table string, lines *json.Decoder) error {
	var columns, places []string
	if err := lines.Decode(&columns); err != nil || !columnList.MatchString(strings.Join(columns, ", ")) {
		return errors.New("its first line is not a list of columns")
	}
	for i := range columns {
		places = append(places, fmt.Sprint("$", i+1))
	}
	insert := `INSERT INTO ` + table + ` (` + strings.Join(columns, ", ") + `) VALUES (` + strings.Join(places, ", ") + `)`
	for lines.More() {
		var cells []any
		err := lines.Decode(&cells)
		for i := 0; i < len(cells) && err == nil; i++ {
			cells[i], err = decodeCell(cells[i])
		}
		if err == nil {
			_, err = t.ExecContext(ctx, insert, cells...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func decodeCell(cell any) (any, error) {
	switch value := cell.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole, nil
		}
		return value.Float64()
	case map[string]any: // A binaryCell.
		text, _ := value["base64"].(string)
		return base64.StdEncoding.DecodeString(text)
	}
	return cell, nil
}
