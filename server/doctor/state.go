package doctor

import (
	"context"
	"errors"
	"os"
	"path/filepath"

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
	check := e.readState(ctx)
	if e.settings, err = settings.Load(filepath.Join(e.StateDir, settings.FileName)); err != nil {
		e.settings = settings.Default()
		if check.Status != Failed {
			check = failed(err.Error(), "correct "+settings.FileName+", as docs/settings.md describes it")
		}
	}
	return check, nil
}

func (e *exam) readState(ctx context.Context) Check {
	if !store.Exists(e.StateDir) {
		return ok("none yet: `bedel serve` will make it in %s", e.StateDir)
	}
	st, err := store.OpenAsIs(ctx, e.StateDir)
	if errors.Is(err, store.ErrOlder) {
		return warning("an older Bedel wrote it, so the other checks go without it", "restart the server, which migrates it")
	} else if err != nil {
		return failure(err, "run as the user who owns "+e.StateDir+", and start its database if it has one; if the state is damaged, use `bedel restore`")
	}
	e.store, e.closers = st, append(e.closers, st.Close)
	return ok("%s; secret %s", st, st.Secret.ID())
}
