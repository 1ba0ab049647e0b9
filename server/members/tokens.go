package members

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/store"
)

// tokenPrefix lets people and secret scanners tell a token from a key.
const tokenPrefix = "bedel_admin_"

// ErrNoToken is the error of a token that is unknown, revoked or expired.
var ErrNoToken = errors.New("that is not a live administration token: make one in the panel, under Organisation > API tokens")

// Token lets a program use the administration API in an administrator's name.
// It ends when that member stops being one.
type Token struct {
	ID, Name string
	// Email is its member's.
	Email            string
	Created, Expires time.Time
	// Secret is known only when the token is made.
	Secret string
}

const selectTokens = `SELECT t.id, t.name, m.email, t.created_at, t.expires_at
	FROM admin_tokens t JOIN members m ON m.id = t.member_id WHERE t.expires_at > ?`

func scanToken(row store.Scanner) (t Token, err error) {
	err = row.Scan(&t.ID, &t.Name, &t.Email, store.Time(&t.Created), store.Time(&t.Expires))
	return t, orMissing(err, ErrNoToken)
}

// CreateToken makes a token for by.
func (s *Service) CreateToken(ctx context.Context, by Member, name string, life time.Duration) (Token, error) {
	t := Token{ID: newID(), Name: strings.TrimSpace(name), Email: by.Email, Created: time.Now(), Secret: tokenPrefix + rand.Text()}
	t.Expires = t.Created.Add(life)
	if err := checkName(t.Name); err != nil {
		return Token{}, err
	}
	return t, s.store.Transact(ctx, func(tx *sql.Tx) error {
		if err := authorise(ctx, tx, by, RoleAdmin); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO admin_tokens (id, digest, name, member_id, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?)`,
			t.ID, secret.Digest(t.Secret), t.Name, by.ID, store.Time(&t.Created), store.Time(&t.Expires))
		if err != nil {
			return err
		}
		return history.Record(ctx, tx, "token_made", t.ID, t.Name)
	})
}

// Tokens returns the live tokens, newest first.
func (s *Service) Tokens(ctx context.Context) ([]Token, error) {
	return store.Collect(ctx, s.store, scanToken, selectTokens+` ORDER BY t.created_at DESC`, now())
}

// CheckToken returns the live token with that secret, or [ErrNoToken].
func (s *Service) CheckToken(ctx context.Context, text string) (Token, error) {
	return scanToken(s.store.QueryRowContext(ctx, selectTokens+` AND t.digest = ? AND m.role >= ?`, now(), secret.Digest(text), RoleAdmin))
}

// RevokeToken ends a token. Any administrator may stop any token.
func (s *Service) RevokeToken(ctx context.Context, by Member, id string) error {
	return s.store.Transact(ctx, func(tx *sql.Tx) error {
		if err := authorise(ctx, tx, by, RoleAdmin); err != nil {
			return err
		}
		t, err := scanToken(tx.QueryRowContext(ctx, selectTokens+` AND t.id = ?`, now(), id))
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM admin_tokens WHERE id = ?`, id); err != nil {
			return err
		}
		return history.Record(ctx, tx, "token_revoked", t.ID, t.Name)
	})
}
