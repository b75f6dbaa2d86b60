package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

// statementTimeout turns a database that has stopped answering into an error.
const statementTimeout = 30 * time.Second

// database holds what differs between SQLite and PostgreSQL. All other SQL is common to both.
type database struct {
	postgres bool
	// Reads have their own pool, so they never wait behind SQLite's one writer. Inside
	// a transaction, use nothing but the transaction.
	reader, writer *sql.DB
	// listeners makes PostgreSQL connections for LISTEN.
	listeners *pgxpool.Pool
	// clock is an expression for the database's time, by which leases run.
	clock string
	// unlessLocked ends the query by which a chore picks many rows. Waiting for one could
	// deadlock with whoever holds it, and the chore's next round will do.
	unlessLocked string
	// walPath is SQLite's write-ahead log, where that is to be synced.
	walPath string
}

func openDatabase(ctx context.Context, opts Options) (*database, error) {
	if opts.DatabaseURL == "" {
		return openSQLite(opts)
	}
	return openPostgres(ctx, opts.DatabaseURL)
}

func openPostgres(ctx context.Context, source string) (*database, error) {
	config, err := pgxpool.ParseConfig(source)
	if err != nil {
		// The library's message quotes the URL, and cannot always find the password to hide it.
		return nil, errors.New("the database URL is not valid; its form is postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	db := &database{postgres: true, clock: "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint", unlessLocked: " FOR UPDATE SKIP LOCKED"}
	if db.listeners, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	db.reader, db.writer = stdlib.OpenDB(*config.ConnConfig), stdlib.OpenDB(*config.ConnConfig)
	setPoolSize(db.reader, 4)
	setPoolSize(db.writer, 6)
	if err := db.writer.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connecting to the database: %w", err), db.close())
	}
	return db, nil
}

func setPoolSize(pool *sql.DB, n int) {
	pool.SetMaxOpenConns(n)
	pool.SetMaxIdleConns(n)
}

func (db *database) close() error {
	if db.listeners != nil {
		db.listeners.Close()
	}
	return errors.Join(db.reader.Close(), db.writer.Close())
}

// tx is a write transaction.
type tx struct {
	*sql.Tx
	postgres bool
	// repeatable marks a worker's change. If a power cut undoes it, the job runs again
	// to the same end, so nobody waits for the disk.
	repeatable bool
	// onceVisible runs after the commit, and onceDurable after the sync.
	onceVisible, onceDurable []func()
}

// write runs body in a transaction that survives a power cut once write has returned.
// A caller that goes away does not interrupt it, so its outcome is always known.
func (s *Store) write(ctx context.Context, body func(context.Context, *tx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementTimeout)
	defer cancel()
	return databaseError(s.db.transact(ctx, body))
}

func (db *database) transact(ctx context.Context, body func(context.Context, *tx) error) (err error) {
	t := &tx{postgres: db.postgres}
	if t.Tx, err = db.writer.BeginTx(ctx, nil); err != nil {
		return err
	}
	defer t.Rollback() //nolint:errcheck // It fails only after Commit, or with the connection.
	if db.postgres {
		// A process that freezes here must not hold its locks against the whole cluster.
		if _, err := t.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = '10s'"); err != nil {
			return err
		}
	}
	if err := body(ctx, t); err != nil {
		return err
	}
	if err := t.Commit(); err != nil {
		return err
	}
	runAll(t.onceVisible)
	if t.repeatable {
		return nil
	}
	if err := db.syncLog(); err != nil {
		return err
	}
	runAll(t.onceDurable)
	return nil
}

func runAll(steps []func()) {
	for _, step := range steps {
		step()
	}
}

// serialize makes transactions that give the same name take turns, as all do on SQLite.
func (t *tx) serialize(ctx context.Context, name string) error {
	if !t.postgres {
		return nil
	}
	_, err := t.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext(current_schema()), hashtext($1))`, name)
	return err
}

// touch runs one statement whose loss in a power cut would be harmless, and
// returns how many rows it changed.
func (s *Store) touch(ctx context.Context, query string, args ...any) (int64, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementTimeout)
	defer cancel()
	n, err := rowsChanged(s.db.writer.ExecContext(ctx, query, args...))
	return n, databaseError(err)
}

func rowsChanged(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// collect runs a query and scans each of its rows.
func collect[T any](ctx context.Context, from querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, databaseError(err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, databaseError(err)
		}
		all = append(all, item)
	}
	return all, databaseError(rows.Err())
}

func scanValue[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// first returns the first of a query's results, or the error missing if there is none.
func first[T any](all []T, err, missing error) (item T, _ error) {
	if err != nil {
		return item, err
	}
	if len(all) == 0 {
		return item, missing
	}
	return all[0], nil
}

func queryNumber(ctx context.Context, from querier, query string, args ...any) (int64, error) {
	all, err := collect(ctx, from, scanValue[int64], query, args...)
	return first(all, err, sql.ErrNoRows)
}

func (s *Store) count(ctx context.Context, query string, args ...any) (int64, error) {
	return queryNumber(ctx, s.db.reader, query, args...)
}

// filter builds a WHERE clause whose values are all bound as arguments.
type filter struct {
	terms []string
	args  []any
}

// visibleTo starts a filter with the records that an actor may see.
func visibleTo(actor Actor) *filter {
	f := &filter{terms: []string{"1 = 1"}}
	if !actor.Admin {
		f.and("owner = ?", actor.Owner)
	}
	return f
}

func (f *filter) and(term string, value any) *filter {
	f.args = append(f.args, value)
	f.terms = append(f.terms, strings.Replace(term, "?", fmt.Sprintf("$%d", len(f.args)), 1))
	return f
}

func (f *filter) andIfSet(term, value string) *filter {
	if value == "" {
		return f
	}
	return f.and(term, value)
}

func (f *filter) where() string { return " WHERE " + strings.Join(f.terms, " AND ") }

func (f *filter) page(p Page) string {
	return f.andIfSet("id < ?", p.Before).where() + fmt.Sprintf(" ORDER BY id DESC LIMIT %d", p.Limit)
}
