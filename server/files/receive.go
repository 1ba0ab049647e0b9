package files

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
)

// reserveStep is how far ahead space is reserved for content of unknown length.
const reserveStep = 8 << 20

var errOvertaken = refuse(http.StatusRequestTimeout, "the transfer took too long and was given up: try again")

// attempt is one try at filling a transfer. It writes to a file of its own,
// which nothing reads until the transfer is marked finished, and only within
// space that it has reserved in the store.
type attempt struct {
	*Service
	ctx     context.Context
	t       *transfer
	file    *os.File
	written int64
	renewed time.Time
}

// receive fills t with content, whose length is -1 if unknown. After a failure
// t is empty again.
func (s *Service) receive(ctx context.Context, t *transfer, content io.Reader, length int64) error {
	a := &attempt{Service: s, ctx: ctx, t: t}
	if err := a.claim(max(length, 0)); err != nil {
		return err
	}
	err := a.fill(content)
	if err == nil {
		err = a.finish()
	}
	if err != nil {
		_, releaseErr := s.config.Store.ExecContext(context.WithoutCancel(ctx),
			`UPDATE transfers SET size = 0, busy_until = 0 WHERE id = ? AND content = ?`, t.id, t.content)
		return errors.Join(err, releaseErr, s.removeContent(t.content))
	}
	return nil
}

// claim makes this the transfer's only attempt. The first one also starts the
// time in which the file must arrive, retries included.
func (a *attempt) claim(length int64) error {
	return a.config.Store.Transact(a.ctx, func(tx *sql.Tx) (err error) {
		if *a.t, err = load(a.ctx, tx, a.t.id); err != nil {
			return err
		}
		if err := a.t.writable(); err != nil {
			return err
		}
		if a.t.content == "" {
			a.t.expires = time.Now().Add(a.limits.KeepTime.Duration)
		}
		a.t.content = strings.ToLower(rand.Text())
		return a.reserve(tx, length, length)
	})
}

// reserve holds at least need bytes for the attempt, and up to want, and shows
// that the attempt is alive.
func (a *attempt) reserve(tx *sql.Tx, need, want int64) error {
	var ofKey, ofAll int64
	now := time.Now()
	err := tx.QueryRowContext(a.ctx, `SELECT COALESCE(SUM(CASE WHEN allowance = ? THEN size ELSE 0 END), 0), COALESCE(SUM(size), 0)
		FROM transfers WHERE id <> ? AND expires_at > ? AND (finished_at > 0 OR busy_until > ?)`,
		a.t.allowance, a.t.id, at(now), at(now)).Scan(&ofKey, &ofAll)
	forFile, forKey, forAll := a.limits.Size.Bytes, a.limits.PerKey.Bytes-ofKey, a.limits.Total.Bytes-ofAll
	switch {
	case err != nil:
		return err
	case need > forFile:
		return refuse(http.StatusRequestEntityTooLarge, "the file is larger than the limit of %s", a.limits.Size)
	case need > forKey:
		return refuse(http.StatusRequestEntityTooLarge, "the file would take this key past its limit of %s of files: wait until earlier ones expire", a.limits.PerKey)
	case need > forAll:
		return refuse(http.StatusInsufficientStorage, "the server's %s for files are in use: try again later", a.limits.Total)
	}
	// Renewals come at most one and a half stall times apart.
	a.t.size, a.t.busyUntil, a.renewed = min(want, forFile, forKey, forAll), now.Add(2*a.limits.StallTime.Duration), now
	_, err = tx.ExecContext(a.ctx, `UPDATE transfers SET content = ?, size = ?, busy_until = ?, expires_at = ? WHERE id = ?`,
		a.t.content, a.t.size, at(a.t.busyUntil), at(a.t.expires), a.t.id)
	return err
}

// renew is reserve for an attempt under way, which ends here if its key has.
func (a *attempt) renew(need, want int64) error {
	if err := a.checkKey(a.ctx, a.t); err != nil {
		return err
	}
	return a.config.Store.Transact(a.ctx, func(tx *sql.Tx) error {
		stored, err := load(a.ctx, tx, a.t.id)
		if err != nil {
			return err
		}
		if stored.content != a.t.content || !stored.busy() {
			return errOvertaken
		}
		return a.reserve(tx, need, want)
	})
}

func (a *attempt) fill(content io.Reader) (err error) {
	if err := os.MkdirAll(a.dir, 0o700); err != nil {
		return err
	}
	if a.file, err = os.OpenFile(a.path(a.t.content), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	if _, err = io.Copy(a, content); err == nil {
		err = a.file.Sync()
	}
	return errors.Join(err, a.file.Close())
}

func (a *attempt) Write(p []byte) (n int, err error) {
	switch need := a.written + int64(len(p)); {
	case need > a.t.size:
		err = a.renew(need, need+min(need, reserveStep))
	case time.Since(a.renewed) > a.limits.StallTime.Duration/2:
		err = a.renew(a.t.size, a.t.size)
	}
	if err != nil {
		return 0, err
	}
	n, err = a.file.Write(p)
	a.written += int64(n)
	return n, err
}

func (a *attempt) finish() error {
	if a.written == 0 {
		return refuse(http.StatusBadRequest, "the file is empty")
	}
	// Once the last byte is here, the sender need not wait for the answer.
	ctx := context.WithoutCancel(a.ctx)
	if err := a.checkKey(ctx, a.t); err != nil {
		return err
	}
	now := time.Now()
	a.t.size, a.t.finishedAt, a.t.expires = a.written, now, now.Add(a.limits.KeepTime.Duration)
	done, err := store.Changed(a.config.Store.ExecContext(ctx, `UPDATE transfers
		SET size = ?, busy_until = 0, finished_at = ?, expires_at = ? WHERE id = ? AND content = ? AND busy_until > ? AND expires_at > ?`,
		a.t.size, at(now), at(a.t.expires), a.t.id, a.t.content, at(now), at(now)))
	if err == nil && !done {
		return errOvertaken
	}
	return err
}
