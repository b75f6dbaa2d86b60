package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

func openSQLite(opts Options) (*database, error) {
	path, err := filepath.Abs(filepath.Join(opts.DataDir, "icad.db"))
	if err != nil {
		return nil, err
	}
	// SQLite would create the file for all to read, and copies its mode to the log. An
	// existing file stays unopened, because closing it would drop this process's locks on it.
	if _, err = os.Stat(path); errors.Is(err, os.ErrNotExist) && !opts.Guest {
		err = os.WriteFile(path, nil, privateFile)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	db := &database{clock: "CAST(unixepoch('subsec') * 1000000 AS INTEGER)", walPath: path + "-wal"}
	synchronous := "NORMAL" // With syncLog, this is as safe as FULL.
	if opts.Temporary {
		synchronous, db.walPath = "OFF", ""
	}
	source := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String() +
		"?_pragma=busy_timeout(10000)&_pragma=temp_store(MEMORY)&_pragma=synchronous(" + synchronous + ")"
	writer, writerErr := sqlite.NewConnector(source + "&_pragma=journal_mode(WAL)&_pragma=foreign_keys(1)&_txlock=immediate")
	reader, readerErr := sqlite.NewConnector(source + "&_pragma=query_only(1)")
	if err := errors.Join(writerErr, readerErr); err != nil {
		return nil, err
	}
	db.writer, db.reader = sql.OpenDB(cachingConnector{writer}), sql.OpenDB(cachingConnector{reader})
	setPoolSize(db.writer, 1)
	setPoolSize(db.reader, 4)
	return db, nil
}

// syncLog makes every SQLite commit so far survive a power cut. That is all that
// synchronous=FULL adds to NORMAL, but SQLite would do it while holding the one writer,
// for each commit in turn. Here writers go on meanwhile, and one sync serves many.
func (db *database) syncLog() error {
	if db.walPath == "" {
		return nil
	}
	log, err := os.OpenFile(db.walPath, os.O_WRONLY, 0) // SQLite keeps no locks on this file.
	if errors.Is(err, os.ErrNotExist) {
		return nil // It has been copied into the database, which was synced then.
	} else if err != nil {
		return err
	}
	return errors.Join(syncData(log), log.Close())
}

// cachingConnector makes connections that keep their prepared statements, as pgx's do.
// Parsing SQL, River's above all, was otherwise two fifths of the cost of a small job.
type cachingConnector struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c cachingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &cachingConn{conn.(sqliteConn), map[string]sqliteStatement{}}, nil
}

// cachingConn must not run a query while the rows of the same query are still open.
type cachingConn struct {
	sqliteConn
	statements map[string]sqliteStatement
}

// statement returns nil for a query that is not worth keeping. One without arguments may be a migration or a pragma.
func (c *cachingConn) statement(ctx context.Context, query string, args []driver.NamedValue) sqliteStatement {
	const most = 200
	if c.statements[query] == nil && len(args) > 0 && len(c.statements) < most {
		if prepared, err := c.PrepareContext(ctx, query); err == nil { // Running it plainly reports the error.
			c.statements[query] = prepared.(sqliteStatement)
		}
	}
	return c.statements[query]
}

func (c *cachingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if s := c.statement(ctx, query, args); s != nil {
		return s.ExecContext(ctx, args)
	}
	return c.sqliteConn.ExecContext(ctx, query, args)
}

func (c *cachingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if s := c.statement(ctx, query, args); s != nil {
		return s.QueryContext(ctx, args)
	}
	return c.sqliteConn.QueryContext(ctx, query, args)
}

func (c *cachingConn) Close() (err error) {
	for _, s := range c.statements {
		err = errors.Join(err, s.Close())
	}
	return errors.Join(err, c.sqliteConn.Close())
}
