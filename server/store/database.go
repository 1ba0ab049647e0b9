package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/server/moodledb"
	_ "modernc.org/sqlite" // The "sqlite" driver.
)

const (
	maxConnections = 16
	// lockTime is how long a transaction waits for its turn.
	lockTime = 15 * time.Second
)

// openFile opens a SQLite database, which it creates if need be.
func openFile(path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would create the file readable by all. Its journals copy this mode.
	// Only a new file is opened here: closing one drops SQLite's locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return connectFile(path, url.Values{
		"mode":    {"rw"},
		"_txlock": {"immediate"},
		"_pragma": {"journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)"},
	})
}

func connectFile(path string, options url.Values) (*Store, error) {
	options["_pragma"] = slices.Insert(options["_pragma"], 0, fmt.Sprintf("busy_timeout(%d)", lockTime.Milliseconds()))
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(4)
	db.SetMaxOpenConns(maxConnections)
	return &Store{DB: db, dialect: sqliteDialect, place: "SQLite file " + path}, nil
}

// dial connects to a database server.
func dial(ctx context.Context, dsn string) (*Store, error) {
	config, err := moodledb.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	s := &Store{dialect: dialects[config.Dialect], place: config.String(), turn: make(chan struct{}, 1)}
	inner, err := s.dialect.connector(config)
	if err != nil {
		return nil, fmt.Errorf("the settings for the %s are unusable: %w", s, err)
	}
	s.DB = sql.OpenDB(connector{inner, s.dialect})
	s.SetMaxOpenConns(maxConnections)
	s.SetMaxIdleConns(maxConnections)
	s.SetConnMaxIdleTime(20 * time.Second) // Before the server would hang up.
	ctx, cancel := context.WithTimeout(ctx, lockTime)
	defer cancel()
	var unfit string
	if err = s.QueryRowContext(ctx, s.dialect.unfit).Scan(&unfit); err != nil {
		err = fmt.Errorf("cannot reach the %s (%s): check that it exists and is running", s, moodledb.OneLine(err))
	} else if unfit != "" {
		err = fmt.Errorf("the %s cannot hold the state: %s", s, unfit)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// alone runs work while no other process is opening the same database server's
// state. For SQLite, the lock on the directory does that.
func (s *Store) alone(ctx context.Context, work func() error) error {
	if !s.Shared() {
		return work()
	}
	tx, err := s.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer rollBack(tx)
	if err := s.bePatient(ctx, tx); err != nil {
		return err
	}
	var locked bool
	if err := tx.QueryRowContext(ctx, s.dialect.lockSchema).Scan(&locked); err != nil {
		return err
	} else if !locked {
		return errors.New("another Bedel is still migrating the database: try again")
	}
	err = work()
	if s.dialect.unlockSchema != "" {
		_, unlockErr := tx.ExecContext(context.WithoutCancel(ctx), s.dialect.unlockSchema)
		err = errors.Join(err, unlockErr)
	}
	return err
}

func (s *Store) bePatient(ctx context.Context, tx *sql.Tx) (err error) {
	if s.Shared() {
		_, err = tx.ExecContext(ctx, s.dialect.patience)
	}
	return err
}

// occupied reports whether the database holds a state, and refuses one that
// holds anything else.
func (s *Store) occupied(ctx context.Context) (bool, error) {
	tables, err := s.tables(ctx, s)
	switch {
	case err != nil || len(tables) == 0:
		return false, err
	case slices.Contains(tables, movedPrefix+"named_values"):
		return false, fmt.Errorf("the %s holds only what `bedel state move` left behind: give the new database as --state-db or, to use this one again, empty it", s)
	case !slices.Contains(tables, "named_values"):
		return false, fmt.Errorf("the %s holds tables that are not Bedel's, such as %s: give Bedel an empty database or schema of its own", s, tables[0])
	}
	var values int
	err = s.QueryRowContext(ctx, `SELECT COUNT(*) FROM named_values`).Scan(&values)
	return values > 0, err
}
