package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/store"
)

const (
	codeLife = 2 * time.Minute
	// maxGrants bounds the grants of one person, or of one pasted key. Beyond it
	// the one that was refreshed longest ago ends.
	maxGrants = 20
)

// consent is what a person allowed.
type consent struct {
	request
	Write   bool
	Courses []int64
}

// grant is a consent and the state of its tokens. Its key is made only when the
// code is exchanged, so an abandoned consent leaves nothing in Moodle.
type grant struct {
	ID, KeyID string
	// Generation numbers the one token that works: 0 is the code, then each
	// refresh token. A genuine token with a lower number is a replay.
	Generation int64
	consent
}

func (g grant) label() string { return "consent of grant " + g.ID }

// holder is whose grants count together.
func (p person) holder() string { return cmp.Or(p.KeyID, fmt.Sprint("user ", p.UserID)) }

// begin stores a consent and returns its code.
func (s *Server) begin(ctx context.Context, given consent) (string, error) {
	g, expires := grant{ID: rand.Text(), consent: given}, time.Now().Add(codeLife)
	g.State = ""
	data, err := json.Marshal(g.consent)
	if err != nil {
		return "", err
	}
	st := s.config.Store
	_, err = st.ExecContext(ctx, `INSERT INTO oauth_grants (id, client_id, holder, key_id, generation, consent, expires_at) VALUES (?, ?, ?, '', 0, ?, ?)`,
		g.ID, g.ClientID, g.Person.holder(), st.Secret.Seal(g.label(), data), store.Time(&expires))
	if err != nil {
		return "", err
	}
	return s.sign(codeAudience, g.ID, 0, expires)
}

var errEnded = invalidGrant("the grant has expired or was revoked: connect again")

// grant returns the grant with that id, or errEnded.
func (s *Server) grant(ctx context.Context, id string) (grant, error) {
	g, st := grant{ID: id}, s.config.Store
	var sealed string
	err := st.QueryRowContext(ctx, `SELECT key_id, generation, consent FROM oauth_grants WHERE id = ? AND expires_at > ?`, id, store.Time(new(time.Now()))).
		Scan(&g.KeyID, &g.Generation, &sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return g, errEnded
	} else if err != nil {
		return g, err
	}
	data, err := st.Secret.Unseal(g.label(), sealed)
	if err != nil {
		return g, err
	}
	return g, json.Unmarshal(data, &g.consent)
}

// advance spends the token of that generation. If it was spent before, two
// parties hold it, and the grant ends.
func (s *Server) advance(ctx context.Context, g grant, generation int64, expires time.Time) error {
	first, err := store.Changed(s.config.Store.ExecContext(ctx, `UPDATE oauth_grants SET generation = ?, expires_at = ? WHERE id = ? AND generation = ?`,
		generation+1, store.Time(&expires), g.ID, generation))
	if err != nil || first {
		return err
	}
	return s.replayed(ctx, g)
}

func (s *Server) replayed(ctx context.Context, g grant) error {
	s.config.Logger.WarnContext(ctx, "revoked an OAuth grant, because a code or a refresh token was used twice", "key", g.KeyID, "userid", g.Person.UserID)
	return cmp.Or[error](s.end(ctx, g.ID), invalidGrant("this code or refresh token was used before, so its grant is revoked: connect again"))
}

// makeKey gives a grant its key.
func (s *Server) makeKey(ctx context.Context, g grant) (keys.Key, error) {
	key, err := s.newKey(history.By(ctx, "OAuth consent"), g.consent)
	if err != nil {
		return key, errors.Join(err, s.end(ctx, g.ID))
	}
	st := s.config.Store
	linked, err := store.Changed(st.ExecContext(ctx, `UPDATE oauth_grants SET key_id = ? WHERE id = ?`, key.ID, g.ID))
	if !linked { // A replay of the code may have ended the grant meanwhile.
		return key, cmp.Or[error](err, s.revokeKey(ctx, key.ID), errEnded)
	}
	others, err := store.Collect(ctx, st, scanText, `SELECT id FROM oauth_grants WHERE holder = ? AND key_id <> '' AND id <> ? ORDER BY expires_at DESC`, g.Person.holder(), g.ID)
	for _, id := range others[min(len(others), maxGrants-1):] {
		err = errors.Join(err, s.end(ctx, id))
	}
	return key, err
}

func (s *Server) newKey(ctx context.Context, c consent) (keys.Key, error) {
	// The name says where the code went, which a client cannot make up.
	name, _ := destination(c.RedirectURI)
	if runes := []rune(name); len(runes) > maxNameLength-5 {
		name = "…" + string(runes[len(runes)-maxNameLength+5:])
	}
	if c.ClientName != "" {
		name = c.ClientName + " (" + name + ")"
	}
	expires := time.Now().Add(s.config.Settings.Limits.GrantTime.Duration)
	if c.Person.KeyID != "" {
		return s.config.Keys.Narrow(ctx, keys.Narrowing{
			Parent: c.Person.KeyID, Serial: c.Person.KeySerial, Name: name, Write: c.Write, Courses: c.Courses, Expires: expires,
		})
	}
	if _, err := s.admit(ctx, c.Person.UserID); err != nil {
		return keys.Key{}, err
	}
	spec := keys.Spec{User: fmt.Sprint("id:", c.Person.UserID), Name: name, Write: c.Write, Expires: expires, Token: c.Person.Token, Origin: keys.OAuth}
	for _, id := range c.Courses {
		spec.Courses = append(spec.Courses, fmt.Sprint("id:", id))
	}
	issued, err := s.config.Keys.Create(ctx, spec)
	return issued.Key, err
}

// end deletes a grant, if it is still there, and revokes its key.
func (s *Server) end(ctx context.Context, id string) error {
	var keyID string
	err := s.config.Store.Transact(ctx, func(tx *sql.Tx) error {
		if err := tx.QueryRowContext(ctx, `SELECT key_id FROM oauth_grants WHERE id = ?`, id).Scan(&keyID); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM oauth_grants WHERE id = ?`, id)
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil || keyID == "" {
		return err
	}
	return s.revokeKey(ctx, keyID)
}

func (s *Server) revokeKey(ctx context.Context, id string) error {
	_, err := s.config.Keys.RevokeOrLog(ctx, id, s.config.Logger)
	return err
}

// Sweep ends the grants that have expired or lain idle, and the keys that a
// crash left without one. Call it now and then.
func (s *Server) Sweep(ctx context.Context) error {
	st, now := s.config.Store, time.Now()
	ended, err := store.Collect(ctx, st, scanText, `SELECT g.id FROM oauth_grants g LEFT JOIN access_keys k ON k.id = g.key_id
		WHERE g.expires_at <= ? OR k.status = 'revoked' OR k.expires_at BETWEEN 1 AND ?`, store.Time(&now), store.Time(&now))
	for _, id := range ended {
		err = errors.Join(err, s.end(ctx, id))
	}
	if err != nil {
		return err
	}
	orphans, err := store.Collect(ctx, st, scanText, `SELECT id FROM access_keys WHERE origin = ? AND status <> 'revoked' AND created_at < ?
		AND id NOT IN (SELECT key_id FROM oauth_grants)`, keys.OAuth, store.Time(new(now.Add(-maxWorkTime))))
	for _, id := range orphans {
		err = errors.Join(err, s.revokeKey(ctx, id))
	}
	return err
}

func scanText(row store.Scanner) (text string, err error) {
	err = row.Scan(&text)
	return text, err
}
