// Package store opens Bedel's state: a directory with the secret, and a database
// that is a SQLite file there or is on a MySQL, MariaDB or PostgreSQL server.
//
// Each subject's package holds its own SQL, written once for SQLite. On every
// engine, placeholders are ?, text is any bytes and compares exactly, an UPDATE
// counts the rows that it matches, and an INSERT of one row may end in
// ON CONFLICT (columns) DO NOTHING or DO UPDATE SET. A subquery that has a LIMIT,
// or reads the table being changed, must be wrapped: (SELECT id FROM (...) name).
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bedel-mcp/bedel/server/secret"
)

// Store is an open state. Several processes may share one.
type Store struct {
	*sql.DB
	Dir    string
	Secret *secret.Secret

	dialect *dialect
	place   string
	// turn keeps all but one of this process's writers from holding a connection
	// while they wait for a database server's lock.
	turn chan struct{}
}

// Shared reports whether the database is on a server, where replicas can use it.
func (s *Store) Shared() bool { return s.dialect != sqliteDialect }

// String names the database, without its password.
func (s *Store) String() string { return s.place }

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

// Exists reports whether dir holds a state database, or names one.
func Exists(dir string) bool { return present(databasePath(dir)) || present(addressPath(dir)) }

func present(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func databasePath(dir string) string { return filepath.Join(dir, "bedel.db") }

// addressPath is the file that holds the DSN of a state on a database server.
func addressPath(dir string) string { return filepath.Join(dir, "state-db") }

// Open opens the state in dir, creating or migrating it as needed.
func Open(ctx context.Context, dir string) (*Store, error) { return OpenAt(ctx, dir, "") }

// OpenAt is [Open] for a state whose database has that DSN, if it is not empty.
// The directory remembers it, so that no later command works on another state.
func OpenAt(ctx context.Context, dir, dsn string) (*Store, error) {
	return open(ctx, dir, dsn, mayCreate)
}

// OpenExisting is [OpenAt] for work that would be wrong on a fresh state, such
// as a backup. It never starts one.
func OpenExisting(ctx context.Context, dir, dsn string) (*Store, error) {
	return open(ctx, dir, dsn, mayMigrate)
}

// OpenAsIs is [OpenExisting] without migrating: it returns [ErrOlder] instead.
func OpenAsIs(ctx context.Context, dir string) (*Store, error) { return open(ctx, dir, "", mayOpen) }

// leave is what opening may do to a state. Each includes those before it.
type leave int

const (
	mayOpen leave = iota
	mayMigrate
	mayCreate
)

func open(ctx context.Context, dir, dsn string, may leave) (*Store, error) {
	s, err := openAny(ctx, dir, strings.TrimSpace(dsn), may)
	if err != nil {
		return nil, fmt.Errorf("opening the state in %s: %w", dir, err)
	}
	return s, nil
}

func openAny(ctx context.Context, dir, dsn string, may leave) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if may == mayCreate {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	data, err := os.ReadFile(addressPath(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	remembered := strings.TrimSpace(string(data))
	switch {
	case dsn == "" && remembered == "" && present(addressPath(dir)):
		return nil, errors.New("the file named state-db is empty: put the database's DSN in it, or give --state-db")
	case dsn == "" && remembered == "":
		return openLocal(ctx, dir, may)
	case remembered == "" && present(databasePath(dir)):
		return nil, errors.New("its state is in SQLite, which --state-db would leave behind: run `bedel state move --to DSN` first")
	}
	dsn = cmp.Or(dsn, remembered)
	s, err := dial(ctx, dsn)
	if err != nil {
		return nil, err
	}
	s.Dir = dir
	err = s.alone(ctx, func() error {
		occupied, err := s.occupied(ctx)
		switch {
		case err != nil:
			return err
		case !occupied && Exists(dir):
			return fmt.Errorf("the %s is empty, but this directory belongs to an existing state: check --state-db, "+
				"run `bedel state move`, or delete the file named state-db to start afresh", s)
		case !occupied && may == mayCreate:
			if err := secret.Create(secretPath(dir)); err != nil {
				return err
			}
		}
		return s.prepare(ctx, occupied, may)
	})
	if err == nil && dsn != remembered {
		err = remember(dir, dsn)
	}
	return s.orClose(err)
}

func openLocal(ctx context.Context, dir string, may leave) (*Store, error) {
	// Processes that start together take turns to create and migrate.
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}
	switch {
	case Exists(dir):
		err = checkFile(ctx, databasePath(dir), may)
	case may == mayCreate:
		err = secret.Create(secretPath(dir))
	default:
		err = errors.New("there is none")
	}
	if err != nil {
		return nil, err
	}
	s, err := openFile(databasePath(dir))
	if err != nil {
		return nil, err
	}
	s.Dir = dir
	occupied, err := s.occupied(ctx)
	if err == nil {
		err = s.prepare(ctx, occupied, may)
	}
	return s.orClose(err)
}

func (s *Store) orClose(err error) (*Store, error) {
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func secretPath(dir string) string { return filepath.Join(dir, "secret") }

// prepare loads the secret and, unless it is another state's, migrates. Every
// state holds at least one named value, by which its secret is known.
func (s *Store) prepare(ctx context.Context, occupied bool, may leave) (err error) {
	if err := s.checkSchema(ctx, may); err != nil {
		return err
	}
	if !occupied && may < mayCreate {
		return fmt.Errorf("the %s holds no state: check --state and --state-db, or restore a backup", s)
	}
	const advice = "copy it from another replica, or restore it from a backup"
	if s.Secret, err = secret.Load(secretPath(s.Dir)); errors.Is(err, fs.ErrNotExist) {
		return errors.New("the file named secret is missing, and no key works without it: " + advice)
	} else if err != nil {
		return err
	}
	if !occupied {
		if err := s.migrate(ctx); err != nil {
			return err
		}
		return s.Put(ctx, "created", true)
	}
	var name, sealed string
	if err := s.QueryRowContext(ctx, `SELECT name, sealed FROM named_values ORDER BY name LIMIT 1`).Scan(&name, &sealed); err != nil {
		return err
	}
	if _, err := s.Secret.Unseal(name, sealed); err != nil {
		return fmt.Errorf("the %s was written with another secret than the file named secret holds: %s", s, advice)
	}
	return s.migrate(ctx)
}

// remember makes dir name a database. The file is as private as the secret.
func remember(dir, dsn string) error {
	tmp, err := os.CreateTemp(dir, ".state-db-*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	_, err = tmp.WriteString(dsn + "\n")
	if err := errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	return os.Rename(tmp.Name(), addressPath(dir))
}
