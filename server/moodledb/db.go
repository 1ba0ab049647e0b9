// Package moodledb reads Moodle's database. It never writes: changes go
// through Moodle's own API.
//
// Queries name tables as {user} and take ? placeholders on every dialect.
// Text is compared in Go wherever a collation could change the answer.
package moodledb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Dialect is a family of database servers.
type Dialect string

// The dialects. MySQL includes MariaDB; SQLite serves the simulator.
const (
	MySQL      Dialect = "mysql"
	PostgreSQL Dialect = "postgres"
	SQLite     Dialect = "sqlite"
)

// ErrNotFound matches, through [errors.Is], the error of a look-up that found
// nothing usable.
var ErrNotFound = errors.New("not found")

// notFound is an [ErrNotFound] with a message of its own.
type notFound string

func (e notFound) Error() string      { return string(e) }
func (notFound) Is(target error) bool { return target == ErrNotFound }

// DB is one Moodle's database. It is safe for concurrent use.
type DB struct {
	sql     *sql.DB
	dialect Dialect
	prefix  string
}

// New wraps an open database whose tables start with prefix.
func New(db *sql.DB, d Dialect, prefix string) *DB {
	return &DB{sql: db, dialect: d, prefix: prefix}
}

// Dialect returns the database's family.
func (db *DB) Dialect() Dialect { return db.dialect }

// Ping reports whether the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.sql.PingContext(ctx) }

// Close closes the connections.
func (db *DB) Close() error { return db.sql.Close() }

// Query runs a SELECT. A []int64 or []string argument expands for "IN (?)".
// An empty one becomes NULL, so that neither IN nor NOT IN matches any row.
func (db *DB) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	query, args, err := db.translate(query, args)
	if err != nil {
		return nil, err
	}
	for tries := 0; ; tries++ {
		rows, err := db.sql.QueryContext(ctx, query, args...)
		if err == nil {
			return rows, nil
		}
		if tries == maxConnections || !stalePlan(err) {
			return nil, fmt.Errorf("reading Moodle's database: %w", err)
		}
	}
}

// stalePlan reports whether PostgreSQL refused a prepared statement because an
// upgrade altered one of its columns. That happens once on each connection.
func stalePlan(err error) bool {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pg.Code == "0A000"
}

// Row is the result of [DB.QueryRow].
type Row struct {
	rows *sql.Rows
	err  error
}

// QueryRow is [DB.Query] for at most one row. The caller must call [Row.Scan].
func (db *DB) QueryRow(ctx context.Context, query string, args ...any) Row {
	rows, err := db.Query(ctx, query, args...) //nolint:rowserrcheck // Scan checks it.
	return Row{rows, err}
}

var errNoRow = fmt.Errorf("%w: %w", ErrNotFound, sql.ErrNoRows)

// Scan copies the first row into dest. Without a row, its error matches both
// [ErrNotFound] and [sql.ErrNoRows].
func (r Row) Scan(dest ...any) error {
	if r.err != nil {
		return r.err
	}
	defer r.rows.Close()
	if r.rows.Next() {
		return r.rows.Scan(dest...)
	}
	if err := r.rows.Err(); err != nil {
		return err
	}
	return errNoRow
}

// Collect runs a query and returns what scan makes of each row.
func Collect[T any](ctx context.Context, db *DB, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	var all []T
	if err := each(ctx, db, scan, func(v T) { all = append(all, v) }, query, args...); err != nil {
		return nil, err
	}
	return all, nil
}

// Scan runs a query, and calls use each time that it has read a row into fields.
func (db *DB) Scan(ctx context.Context, fields []any, use func(), query string, args ...any) error {
	return each(ctx, db, func(rows *sql.Rows, _ *struct{}) error { return rows.Scan(fields...) }, func(struct{}) { use() }, query, args...)
}

// Column is the scan function for a [Collect] of a single column.
func Column[T any](rows *sql.Rows, v *T) error { return rows.Scan(v) }

func each[T any](ctx context.Context, db *DB, scan func(*sql.Rows, *T) error, use func(T), query string, args ...any) error {
	rows, err := db.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var v T
		if err := scan(rows, &v); err != nil {
			return err
		}
		use(v)
	}
	return rows.Err()
}

// translate puts a query into the database's dialect. Text in single quotes is
// left alone.
func (db *DB) translate(query string, args []any) (string, []any, error) {
	query = strings.TrimSpace(query)
	if len(query) < 6 || !strings.EqualFold(query[:6], "SELECT") {
		return "", nil, errors.New("moodledb: a query must start with SELECT")
	}
	s := statement{numbered: db.dialect == PostgreSQL, args: make([]any, 0, len(args))}
	s.text.Grow(len(query) + 64)
	for {
		i := strings.IndexAny(query, "'{?")
		if i < 0 {
			break
		}
		s.text.WriteString(query[:i])
		mark, rest := query[i], query[i+1:]
		switch mark {
		case '\'':
			literal, after, closed := strings.Cut(rest, "'")
			if !closed {
				return "", nil, errors.New("moodledb: a quote in the query is not closed")
			}
			s.text.WriteString("'" + literal + "'")
			rest = after
		case '{':
			table, after, closed := strings.Cut(rest, "}")
			if !closed || table == "" || !isIdentifier(table) {
				return "", nil, fmt.Errorf("moodledb: %.64q is not a table name", table)
			}
			s.text.WriteString(db.table(table))
			rest = after
		case '?':
			if len(args) == 0 {
				return "", nil, errors.New("moodledb: the query has more placeholders than arguments")
			}
			s.bind(args[0])
			args = args[1:]
		}
		query = rest
	}
	if len(args) > 0 {
		return "", nil, errors.New("moodledb: the query has fewer placeholders than arguments")
	}
	s.text.WriteString(query)
	return s.text.String(), s.args, nil
}

// table quotes a name, which without a prefix may be a keyword. Moodle does not
// quote on PostgreSQL, where a prefix therefore loses its capitals.
func (db *DB) table(name string) string {
	if db.dialect == MySQL {
		return "`" + db.prefix + name + "`"
	}
	return `"` + strings.ToLower(db.prefix) + name + `"`
}

func isIdentifier(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// statement is a query in the making.
type statement struct {
	text     strings.Builder
	args     []any
	numbered bool
}

func (s *statement) bind(arg any) {
	switch list := arg.(type) {
	case []int64:
		// Written out, because servers limit the number of parameters.
		writeList(s, list, func(n int64) { s.text.WriteString(strconv.FormatInt(n, 10)) })
	case []string:
		writeList(s, list, func(v string) { s.bind(v) })
	default:
		s.args = append(s.args, arg)
		if s.numbered {
			s.text.WriteString("$" + strconv.Itoa(len(s.args)))
		} else {
			s.text.WriteByte('?')
		}
	}
}

func writeList[T any](s *statement, list []T, write func(T)) {
	if len(list) == 0 {
		s.text.WriteString("NULL")
	}
	for i, v := range list {
		if i > 0 {
			s.text.WriteByte(',')
		}
		write(v)
	}
}
