package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

// latestSchema is the number of the last file in migrations.
const latestSchema = 1

//go:embed migrations/*.sql
var migrations embed.FS

// schemaVersion returns the store's version, and refuses one that is newer than this icad.
func (db *database) schemaVersion(ctx context.Context) (int64, error) {
	version, err := queryNumber(ctx, db.reader, `SELECT coalesce(max(version_id), 0) FROM schema_version`)
	if err != nil {
		return 0, fmt.Errorf("the database holds no icad store: %w", err)
	}
	return version, checkSchema(version)
}

func checkSchema(version int64) error {
	if version > latestSchema {
		return fmt.Errorf("the store was written by a newer icad (schema %d, and this one knows up to %d); upgrade icad", version, latestSchema)
	}
	return nil
}

// migrate brings the schema up to a version. Processes that start together take turns.
func (db *database) migrate(ctx context.Context, version int64) error {
	dialect := goose.DialectSQLite3
	if db.postgres {
		dialect = goose.DialectPostgres
		turn, err := db.writer.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer turn.Rollback() //nolint:errcheck // It only held the lock.
		if err := (&tx{Tx: turn, postgres: true}).serialize(ctx, "migrate"); err != nil {
			return err
		}
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db.writer, files, goose.WithTableName("schema_version"))
	if err != nil {
		return err
	}
	current, err := provider.GetDBVersion(ctx)
	if err = errors.Join(err, checkSchema(current)); err != nil {
		return err
	}
	if _, err := provider.UpTo(ctx, version); err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	if err := db.migrateQueue(ctx); err != nil {
		return fmt.Errorf("migrating the queue: %w", err)
	}
	_, err = db.writer.ExecContext(ctx, `INSERT INTO store (id) SELECT CAST($1 AS TEXT) WHERE NOT EXISTS (SELECT 1 FROM store)`, newID())
	return err
}

func (db *database) migrateQueue(ctx context.Context) error {
	migrator, err := rivermigrate.New(db.riverDriver(nil), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}
