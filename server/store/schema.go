package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrOlder is the error of [OpenAsIs] for a state that awaits a migration.
var ErrOlder = errors.New("an older Bedel wrote it")

func (s *Store) migrator() (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(s.dialect.goose, s.DB, files)
}

// migrate brings up to date a database that has passed [Store.checkSchema].
func (s *Store) migrate(ctx context.Context) error {
	migrator, err := s.migrator()
	if err == nil {
		_, err = migrator.Up(ctx)
	}
	return err
}

// schema returns the last migration that was applied, or 0. goose would write
// to find that out.
func (s *Store) schema(ctx context.Context) (version int64, err error) {
	names, err := s.allTables(ctx, s)
	if err == nil && slices.Contains(names, goose.DefaultTablename) {
		err = s.QueryRowContext(ctx, `SELECT COALESCE(MAX(version_id), 0) FROM `+goose.DefaultTablename).Scan(&version)
	}
	return version, err
}

// checkSchema refuses a newer Bedel's database, and an older one's unless it may
// be migrated. It only reads.
func (s *Store) checkSchema(ctx context.Context, may leave) error {
	current, err := s.schema(ctx)
	if err != nil {
		return unreadable{fmt.Errorf("cannot read the %s: %w", s, err)}
	}
	migrator, err := s.migrator()
	if err != nil {
		return err
	}
	sources := migrator.ListSources()
	switch known := sources[len(sources)-1].Version; {
	case current > known:
		return fmt.Errorf("a newer Bedel wrote it (schema %d; this one knows %d): upgrade Bedel, or restore a backup from before the upgrade", current, known)
	case current < known && current > 0 && may < mayMigrate:
		return ErrOlder
	}
	return nil
}

type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

// checkFile is [Store.checkSchema] for a SQLite file that is not open yet. A
// connection that may write would fold a killed server's journal into the file.
func checkFile(ctx context.Context, path string, may leave) error {
	check := func(options url.Values) error {
		options.Set("mode", "ro")
		s, err := connectFile(path, options)
		if err != nil {
			return err
		}
		defer s.Close()
		return s.checkSchema(ctx, may)
	}
	// Even a reader creates the journal and rewrites its index, unless told this.
	traceless := url.Values{"readonly_shm": {"1"}}
	if !present(path + "-wal") {
		traceless = url.Values{"immutable": {"1"}}
	}
	err := check(traceless)
	if errors.As(err, new(unreadable)) {
		// The index is missing, or another process has just opened or closed the file.
		return check(url.Values{})
	}
	return err
}
