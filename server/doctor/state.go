package doctor

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/store"
)

// openState opens the state or, where it cannot, a blank one elsewhere, so that
// the other checks can go on.
func (e *exam) openState(ctx context.Context) (Check, error) {
	blank, err := os.MkdirTemp("", "bedel-doctor-")
	if err != nil {
		return Check{}, err
	}
	e.closers = append(e.closers, func() error { return os.RemoveAll(blank) })
	if e.store, err = store.Open(ctx, blank); err != nil {
		return Check{}, err
	}
	e.closers = append(e.closers, e.store.Close)
	known, err := schema(ctx, e.store.DB)
	if err != nil {
		return Check{}, err
	}
	check := e.readState(ctx, known)
	if e.settings, err = settings.Load(filepath.Join(e.StateDir, settings.FileName)); err != nil {
		e.settings = settings.Default()
		if check.Status != Failed {
			check = failed(err.Error(), "correct "+settings.FileName+", as docs/settings.md describes it")
		}
	}
	return check, nil
}

// readState opens only a state of the known schema, since opening migrates.
func (e *exam) readState(ctx context.Context, known int64) Check {
	if !store.Exists(e.StateDir) {
		return ok("none yet: `bedel serve` will make it in %s", e.StateDir)
	}
	fix := "run as the user who owns " + e.StateDir + ", and start its database if it has one; if the state is damaged, use `bedel restore`"
	db, err := openReadOnly(e.StateDir)
	if err != nil {
		return failure(err, fix)
	}
	defer db.Close()
	switch current, err := schema(ctx, db); {
	case err != nil:
		return failed("cannot read the state's database: "+moodledb.OneLine(err), fix)
	case current > known:
		return failed(fmt.Sprintf("a newer Bedel wrote it (schema %d; this one knows %d)", current, known), "upgrade Bedel, or restore a backup from before the upgrade")
	case current < known:
		return warning("an older Bedel wrote it, so the other checks go without it", "restart the server, which migrates it")
	}
	st, err := store.Open(ctx, e.StateDir)
	if err != nil {
		return failure(err, fix)
	}
	e.store, e.closers = st, append(e.closers, st.Close)
	return ok("%s; secret %s", st, st.Secret.ID())
}

func openReadOnly(dir string) (*sql.DB, error) {
	dsn, err := os.ReadFile(filepath.Join(dir, "state-db"))
	if errors.Is(err, fs.ErrNotExist) {
		path, err := filepath.Abs(filepath.Join(dir, "bedel.db"))
		if err != nil {
			return nil, err
		}
		return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro&_pragma=busy_timeout(15000)"}).String())
	} else if err != nil {
		return nil, err
	}
	config, err := moodledb.ParseDSN(strings.TrimSpace(string(dsn)))
	if err != nil {
		return nil, err
	}
	return config.ReadOnly()
}

func schema(ctx context.Context, db *sql.DB) (version int64, err error) {
	err = db.QueryRowContext(ctx, "SELECT MAX(version_id) FROM goose_db_version").Scan(&version)
	return version, err
}
