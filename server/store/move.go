package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
)

// movedPrefix starts the names of the tables that [Store.Move] leaves behind.
const movedPrefix = "moved_"

// Move copies the state into the empty database at dsn or, if dsn is empty, into
// a SQLite file in the directory. It checks the copy table by table, makes the
// directory use it, and closes s. If the copy fails, the state stays where it is.
//
// Writers wait meanwhile. The old tables are then renamed, so a server that still
// runs on them refuses everything, and accepts nothing that would be lost.
func (s *Store) Move(ctx context.Context, dsn string) (copied []Table, err error) {
	defer s.Close()
	var target *Store
	switch dsn = strings.TrimSpace(dsn); {
	case dsn != "":
		target, err = dial(ctx, dsn)
	case s.Shared():
		target, err = openFile(databasePath(s.Dir))
	default:
		err = errors.New("the state is in SQLite already")
	}
	if err != nil {
		return nil, err
	}
	defer target.Close()
	switched := false
	lasting := context.WithoutCancel(ctx)
	err = s.Transact(lasting, func(tx *sql.Tx) (err error) {
		if copied, err = s.copyInto(ctx, tx, target); err != nil {
			return err
		}
		if dsn == "" {
			err = os.Remove(addressPath(s.Dir))
		} else {
			err = remember(s.Dir, dsn)
		}
		if err != nil {
			return err
		}
		switched = true
		return retire(lasting, tx, copied)
	})
	if err == nil && !s.Shared() {
		err = errors.Join(s.Close(), setAside(databasePath(s.Dir)))
	}
	switch {
	case err != nil && switched:
		return nil, fmt.Errorf("the state is now in the %s, but the old one could not be closed: stop every server that uses it: %w", target, err)
	case err != nil:
		return nil, fmt.Errorf("the state stays in the %s: %w", s, err)
	}
	return copied, nil
}

func retire(ctx context.Context, tx *sql.Tx, tables []Table) error {
	// This comes first since MySQL commits, and lets writers in, at the first ALTER.
	if _, err := tx.ExecContext(ctx, `DELETE FROM write_lock`); err != nil {
		return err
	}
	for _, t := range tables {
		if _, err := tx.ExecContext(ctx, "ALTER TABLE "+t.Name+" RENAME TO "+movedPrefix+t.Name); err != nil {
			return err
		}
	}
	return nil
}

// setAside frees a SQLite file's name, so that the state can move back.
func setAside(path string) error {
	aside := path + ".moved-" + time.Now().UTC().Format("20060102T150405.000")
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Rename(path+suffix, aside+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
