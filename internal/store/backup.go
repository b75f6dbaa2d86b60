package store

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/icad-project/icad/internal/fault"
)

// A backup is a tar archive that either back end can restore. In order, it holds:
//
//	icad-backup.json   its format, and the schema version of its rows
//	tables/NAME        a line of column names, then one line of JSON a row
//	blobs/ID           each blob that is not in its row
//	end.json           the records that were deleted while it was being written
const (
	backupFormat = 1
	startEntry   = "icad-backup.json"
	tablesFolder = "tables/"
	blobsFolder  = "blobs/"
	endEntry     = "end.json"
	// checksumRecord is the PAX record that holds an entry's CRC-32C.
	checksumRecord = "comment"
)

// backedUp lists the tables, each after those that it refers to. The queue is rebuilt from the jobs.
var backedUp = []string{"dataset", "job", "job_input", "blob"}

type backupStart struct {
	Format int   `json:"format"`
	Schema int64 `json:"schema"`
}

type backupEnd struct {
	Deleted []string `json:"deleted"`
}

// binaryCell tells bytes from text in a row's JSON.
type binaryCell struct {
	Bytes []byte `json:"base64"`
}

type recordedBlob struct{ id, recordID string }

// Backup writes the store as it stands at one moment. A daemon may go on using it.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	schema, err := s.db.schemaVersion(ctx)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	if err := addJSON(archive, startEntry, backupStart{backupFormat, schema}); err != nil {
		return err
	}
	blobs, err := s.addTables(ctx, archive)
	if err != nil {
		return err
	}
	var end backupEnd
	for _, b := range blobs {
		if err := s.addBlob(ctx, archive, b.id); fault.CodeOf(err) == fault.NotFound {
			end.Deleted = append(end.Deleted, b.recordID)
		} else if err != nil {
			return fmt.Errorf("backing up the dataset or job %s: %w", b.recordID, err)
		}
	}
	if err := addJSON(archive, endEntry, end); err != nil {
		return err
	}
	return archive.Close()
}

// addTables copies one snapshot of the tables, and returns the blobs that it points to.
func (s *Store) addTables(ctx context.Context, archive *tar.Writer) ([]recordedBlob, error) {
	options := &sql.TxOptions{ReadOnly: true}
	if s.Shared() {
		options.Isolation = sql.LevelRepeatableRead
	}
	snapshot, err := s.db.reader.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	defer snapshot.Rollback() //nolint:errcheck // It changed nothing.
	for _, table := range backedUp {
		if err := s.addTable(ctx, archive, snapshot, table); err != nil {
			return nil, fmt.Errorf("backing up the table %s: %w", table, err)
		}
	}
	return collect(ctx, snapshot, func(rows *sql.Rows) (b recordedBlob, err error) {
		err = rows.Scan(&b.id, &b.recordID)
		return b, err
	}, `SELECT id, record_id FROM blob WHERE data IS NULL`)
}

func (s *Store) addTable(ctx context.Context, archive *tar.Writer, snapshot *sql.Tx, table string) error {
	rows, err := snapshot.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	spool := s.NewDraft() // An entry's size comes before its bytes.
	defer spool.Discard()
	if err := encodeRows(spool, rows); err != nil {
		return err
	}
	content, err := spool.Section(spool.whole)
	if err != nil {
		return err
	}
	return addEntry(archive, tablesFolder+table, spool.whole, content)
}

func encodeRows(w io.Writer, rows *sql.Rows) error {
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	lines := json.NewEncoder(buffered)
	cells, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for err = lines.Encode(columns); err == nil && rows.Next(); err = lines.Encode(cells) {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, cell := range cells {
			if data, ok := cell.([]byte); ok {
				cells[i] = binaryCell{data}
			}
		}
	}
	return cmp.Or(err, rows.Err(), buffered.Flush())
}

// addBlob reports a blob that has been deleted since the snapshot as not found.
func (s *Store) addBlob(ctx context.Context, archive *tar.Writer, id string) error {
	err := s.copyBlob(ctx, archive, id)
	if fault.CodeOf(err) == fault.Corrupt {
		if rows, lookErr := s.count(ctx, `SELECT count(*) FROM blob WHERE id = $1`, id); lookErr == nil && rows == 0 {
			return notFound("blob", id)
		}
	}
	return err
}

// copyBlob starts its entry only once it has the whole blob at hand and has checked it.
func (s *Store) copyBlob(ctx context.Context, archive *tar.Writer, id string) error {
	blob, err := s.OpenBlob(ctx, id)
	if err != nil {
		return err
	}
	defer blob.Close()
	content := blob.Section(blob.whole)
	if _, remote := blob.file.(*cachedBlob); remote { // An open file outlives its deletion, but an object does not.
		spool := s.NewDraft()
		defer spool.Discard()
		if _, err := io.Copy(spool, content); err != nil {
			return err
		}
		if content, err = spool.Section(spool.whole); err != nil {
			return err
		}
	}
	if err := blob.verify(content, blob.whole); err != nil {
		return err
	}
	return addEntry(archive, blobsFolder+id, blob.whole, io.NewSectionReader(content, 0, content.Size()))
}

func addJSON(archive *tar.Writer, name string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var whole Part
	whole.extend(encoded)
	return addEntry(archive, name, whole, bytes.NewReader(encoded))
}

func addEntry(archive *tar.Writer, name string, whole Part, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{
		Name: name, Size: whole.Size, Mode: privateFile, ModTime: now(), PAXRecords: map[string]string{checksumRecord: checksumText(whole)},
	}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}

func checksumText(whole Part) string {
	return "crc32c " + strconv.FormatUint(uint64(whole.Checksum), 16)
}
