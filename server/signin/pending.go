package signin

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/gin-gonic/gin"
)

const (
	// Life is how long one step of a sign-in may take.
	Life = 15 * time.Minute
	// maxPending bounds what strangers can make the store hold. Beyond it the
	// oldest go, so a flood that has ended keeps nobody out.
	maxPending = 10_000

	browserCookie = "browser"
)

// Pending holds values, encrypted, each for one browser and for [Life].
type Pending[T any] struct {
	service *Service
	kind    string
}

// NewPending returns the holder of one kind of value.
func NewPending[T any](s *Service, kind string) Pending[T] { return Pending[T]{s, kind} }

// Hold stores a value for the request's browser, and returns its id.
func (p Pending[T]) Hold(c *gin.Context, value T) (string, error) {
	browser := p.service.web.Cookie(c, browserCookie)
	if browser == "" {
		browser = rand.Text()
		p.service.web.SetCookie(c, browserCookie, browser, 0)
	}
	id := rand.Text()
	return id, p.put(c.Request.Context(), id, secret.Digest(browser), value)
}

// Get returns a value that is held for the request's browser, or else
// [ErrExpired] or [ErrOtherBrowser].
func (p Pending[T]) Get(c *gin.Context, id string) (T, error) { return p.forBrowser(c, id, p.get) }

// Take is [Pending.Get] for the last time. Asking from another browser ends the
// value too.
func (p Pending[T]) Take(c *gin.Context, id string) (T, error) { return p.forBrowser(c, id, p.take) }

func (p Pending[T]) forBrowser(c *gin.Context, id string, read func(context.Context, string) (T, string, error)) (T, error) {
	value, browser, err := read(c.Request.Context(), id)
	if err == nil && browser != secret.Digest(p.service.web.Cookie(c, browserCookie)) {
		return *new(T), ErrOtherBrowser
	}
	return value, err
}

// row is the name of a value in the store, which never holds the id itself.
func (p Pending[T]) row(id string) string { return secret.Digest(p.kind + " " + id) }

func (p Pending[T]) put(ctx context.Context, id, browser string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	st := p.service.config.Store
	return st.Transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM pending_signins WHERE expires_at <=
			(SELECT expires_at FROM (SELECT expires_at FROM pending_signins ORDER BY expires_at DESC LIMIT 1 OFFSET ?) oldest)`, maxPending-1)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO pending_signins (id, browser, sealed, expires_at) VALUES (?, ?, ?, ?)`,
			p.row(id), browser, st.Secret.Seal(p.row(id), data), store.Time(new(time.Now().Add(Life))))
		return err
	})
}

func (p Pending[T]) get(ctx context.Context, id string) (value T, browser string, err error) {
	st := p.service.config.Store
	var sealed string
	err = st.QueryRowContext(ctx, `SELECT browser, sealed FROM pending_signins WHERE id = ? AND expires_at > ?`,
		p.row(id), store.Time(new(time.Now()))).Scan(&browser, &sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return value, "", ErrExpired
	} else if err != nil {
		return value, "", err
	}
	data, err := st.Secret.Unseal(p.row(id), sealed)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, browser, err
}

func (p Pending[T]) take(ctx context.Context, id string) (T, string, error) {
	value, browser, err := p.get(ctx, id)
	if err != nil {
		return value, "", err
	}
	first, err := store.Changed(p.service.config.Store.ExecContext(ctx, `DELETE FROM pending_signins WHERE id = ?`, p.row(id)))
	if err == nil && !first {
		err = ErrExpired
	}
	return value, browser, err
}

// Sweep deletes the values that have expired. Call it now and then.
func (s *Service) Sweep(ctx context.Context) error {
	_, err := s.config.Store.ExecContext(ctx, `DELETE FROM pending_signins WHERE expires_at < ?`, store.Time(new(time.Now())))
	return err
}
