package files

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/store"
)

// source is where a transfer's bytes come from.
type source string

const (
	fromUpload source = "upload"
	// fromBackup is a slot that backup_course was pointed at.
	fromBackup source = "backup"
	// fromMoodle is an export, or a copy of one of Moodle's files.
	fromMoodle source = "moodle"
)

type transfer struct {
	id, keyID, keySerial, keyLimits string
	allowance                       string
	source                          source
	name, content                   string
	size                            int64
	busyUntil, finishedAt, expires  time.Time
}

const columns = `id, key_id, allowance, key_serial, key_limits, source, name, content, size, busy_until, finished_at, expires_at`

// fields serves both as a statement's arguments and as Scan's destinations.
func (t *transfer) fields() []any {
	return []any{&t.id, &t.keyID, &t.allowance, &t.keySerial, &t.keyLimits, &t.source, &t.name, &t.content, &t.size,
		store.Time(&t.busyUntil), store.Time(&t.finishedAt), store.Time(&t.expires)}
}

func scan(row store.Scanner) (t transfer, err error) {
	err = row.Scan(t.fields()...)
	return t, err
}

func at(t time.Time) store.Column { return store.Time(&t) }

func (t *transfer) finished() bool { return !t.finishedAt.IsZero() }
func (t *transfer) busy() bool     { return t.busyUntil.After(time.Now()) }

// refusal is an error that whoever holds a link may read.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

var (
	errUnknown = refuse(http.StatusNotFound, "this is not a file link of this server: check that it was copied whole")
	errExpired = refuse(http.StatusGone, "this file link has expired: ask for a new one")
	errKeyDead = refuse(http.StatusGone, "this file link no longer works, because its key was stopped or changed")
	errBusy    = refuse(http.StatusConflict, "a file is still arriving at this link: wait until it has finished")
	errFilled  = refuse(http.StatusConflict, "this upload link has been used, and takes only one file: ask for a new one")
	errEmpty   = refuse(http.StatusConflict, "nothing has been uploaded for this link yet: send the file to its uploadUrl first")
)

func (t *transfer) readable() error {
	switch {
	case t.finished():
		return nil
	case t.busy():
		return errBusy
	}
	return errEmpty
}

func (t *transfer) writable() error {
	switch {
	case t.finished():
		return errFilled
	case t.busy():
		return errBusy
	}
	return nil
}

// maxTransfers is how many transfers a key has at most, whatever their size.
const maxTransfers = 1000

func (s *Service) create(ctx context.Context, key keys.Key, from source, filename string) (transfer, error) {
	if from != fromMoodle && !key.Write {
		return transfer{}, errors.New("this key is read-only, so it cannot upload files")
	}
	name, err := cleanName(filename)
	if err != nil {
		return transfer{}, err
	}
	t := transfer{
		id: strings.ToLower(rand.Text()[:idLength]), keyID: key.ID, keySerial: key.Serial(), keyLimits: key.Fingerprint(),
		allowance: key.Allowance(), source: from, name: name, expires: time.Now().Add(s.limits.StartTime.Duration),
	}
	return t, s.config.Store.Transact(ctx, func(tx *sql.Tx) error {
		var count int
		if err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM transfers WHERE allowance = ? AND expires_at > ?`, t.allowance, at(time.Now())).Scan(&count); err != nil {
			return err
		}
		if count >= maxTransfers {
			return fmt.Errorf("this key has its limit of %d file links: wait until some expire", maxTransfers)
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO transfers (`+columns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, t.fields()...)
		return err
	})
}

// find returns the live transfer that a token stands for.
func (s *Service) find(ctx context.Context, p purpose, token string) (transfer, error) {
	if !s.signed(p, token) {
		return transfer{}, errUnknown
	}
	t, err := load(ctx, s.config.Store, token[:idLength])
	if err != nil {
		return t, err
	}
	return t, s.checkKey(ctx, &t)
}

func load(ctx context.Context, from store.RowQuerier, id string) (transfer, error) {
	t, err := scan(from.QueryRowContext(ctx, `SELECT `+columns+` FROM transfers WHERE id = ? AND expires_at > ?`, id, at(time.Now())))
	if errors.Is(err, sql.ErrNoRows) {
		err = errExpired
	}
	return t, err
}

// checkKey refuses a transfer that its key could not make now. Moodle's data
// does not outlive the limits under which it was read.
func (s *Service) checkKey(ctx context.Context, t *transfer) error {
	key, err := s.config.Keys.Get(ctx, t.keyID)
	switch {
	case err != nil && !errors.Is(err, keys.ErrNotFound):
		return err
	case key.Status != keys.Active, key.Serial() != t.keySerial,
		t.source == fromUpload && !key.Write,
		t.source != fromUpload && key.Fingerprint() != t.keyLimits:
		return errKeyDead
	}
	return nil
}

func (s *Service) remove(ctx context.Context, t transfer) error {
	_, err := s.config.Store.ExecContext(ctx, `DELETE FROM transfers WHERE id = ?`, t.id)
	if err != nil || t.content == "" {
		return err
	}
	return s.removeContent(t.content)
}

func (s *Service) removeContent(content string) error {
	if err := os.Remove(s.path(content)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Sweep deletes the transfers that have expired or whose key has ended, and the
// remains of attempts that died. Call it now and then.
func (s *Service) Sweep(ctx context.Context) error {
	// An attempt is recorded before its file is made, so listing first is safe.
	onDisk, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	transfers, err := store.Collect(ctx, s.config.Store, scan, `SELECT `+columns+` FROM transfers`)
	if err != nil {
		return err
	}
	var errs []error
	wanted := map[string]bool{}
	for _, t := range transfers {
		key, err := s.config.Keys.Get(ctx, t.keyID)
		if err != nil && !errors.Is(err, keys.ErrNotFound) {
			return err
		}
		mayWork := key.Status == keys.Active || key.Status == keys.Suspended
		if !t.expires.After(time.Now()) || !mayWork || key.Serial() != t.keySerial {
			errs = append(errs, s.remove(ctx, t))
		} else if t.finished() || t.busy() {
			wanted[t.content] = true
		}
	}
	for _, file := range onDisk {
		if !wanted[file.Name()] {
			errs = append(errs, s.removeContent(file.Name()))
		}
	}
	return errors.Join(errs...)
}
