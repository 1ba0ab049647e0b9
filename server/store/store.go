// Package store opens Bedel's state directory: the database, its migrations
// and the secret. Each subject's package holds its own SQL.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The "sqlite" driver.
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open state directory. Several processes may share one.
type Store struct {
	*sql.DB
	Dir    string
	Secret *secret.Secret
}

// DefaultDir is where the state lives when --state is not given.
func DefaultDir() string {
	if os.Geteuid() == 0 {
		return "/var/lib/bedel"
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "bedel")
	}
	return filepath.Join(os.Getenv("HOME"), ".local", "state", "bedel")
}

// Exists reports whether dir holds a state database.
func Exists(dir string) bool {
	_, err := os.Stat(databasePath(dir))
	return !errors.Is(err, fs.ErrNotExist)
}

func databasePath(dir string) string { return filepath.Join(dir, "bedel.db") }

// Open opens the state in dir, creating or migrating it as needed.
func Open(ctx context.Context, dir string) (*Store, error) {
	s, err := open(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("opening the state in %s: %w", dir, err)
	}
	return s, nil
}

func open(ctx context.Context, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Processes that start together take turns to create and migrate.
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}
	secretPath := filepath.Join(dir, "secret")
	if !Exists(dir) {
		if err := secret.Create(secretPath); err != nil {
			return nil, err
		}
	}
	sec, err := secret.Load(secretPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the file named secret is missing, and no key works without it: restore it from a backup")
	} else if err != nil {
		return nil, err
	}
	// SQLite would create the file readable by all. Its journals copy this mode.
	// Only a new file is opened here: closing one drops SQLite's locks on it.
	if file, err := os.OpenFile(databasePath(dir), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	}
	dsn := url.URL{Scheme: "file", Path: databasePath(dir), RawQuery: url.Values{
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(15000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)"},
	}.Encode()}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(4)
	db.SetMaxOpenConns(16)
	if err := migrate(ctx, db); err != nil {
		db.Close()
		return nil, err
	}
	return &Store{DB: db, Dir: dir, Secret: sec}, nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("a newer Bedel wrote it (schema %d; this one knows %d): upgrade Bedel", current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// Transact runs work in one transaction, which commits if work returns nil.
// Transactions take the write lock at once, so they run one after another.
func (s *Store) Transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // The cause matters more.
		return err
	}
	return tx.Commit()
}

// Scanner is a *sql.Row or *sql.Rows.
type Scanner interface{ Scan(dest ...any) error }

// Querier is a [*Store] or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Collect runs a query and reads each row with scan. No rows give an empty,
// non-nil list.
func Collect[T any](ctx context.Context, s Querier, scan func(Scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := s.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	list := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, rows.Err()
}

// Changed reports whether a statement touched any row. It takes Exec's results.
func Changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}
