// Package rotation replaces the secret of a state that is in use.
package rotation

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/store"
)

// A column holds sealed values. Its rows are found by the indexed column key.
type column struct{ table, key, name string }

// columns are all that hold sealed values. A test compares them with the
// migrations, where such a column has "sealed" in its name or its comment.
var columns = []column{
	{"named_values", "name", "sealed"},
	{"access_keys", "id", "token"},
	{"result_pages", "result_id", "sealed"},
	{"pending_signins", "id", "sealed"},
	{"oauth_grants", "id", "consent"},
	{"changes", "id", "sealed"},
	{"chat_conversations", "id", "title"},
	{"chat_turns", "id", "sealed"},
	{"chat_runs", "id", "draft"},
}

// Rotate makes a new secret current, and returns how many stored values it
// sealed again. What the earlier one signed works until [Retire].
func Rotate(ctx context.Context, st *store.Store) (resealed int, err error) {
	if err := st.Secret.Rotate(); err != nil {
		return 0, err
	}
	if resealed, err = reseal(ctx, st, Old(st.Secret)); err != nil {
		return resealed, fmt.Errorf("the secret is rotated and nothing is lost, but some values are left for `bedel secret retire` to encrypt again: %w", err)
	}
	return resealed, nil
}

// Retire forgets old generations, having sealed again what they still hold: a
// replica may have used one since the rotation.
func Retire(ctx context.Context, st *store.Store, old []secret.Generation) error {
	if _, err := reseal(ctx, st, old); err != nil {
		return err
	}
	return st.Secret.Retire(old)
}

// Old returns the generations that await retirement.
func Old(s *secret.Secret) []secret.Generation {
	return slices.DeleteFunc(s.Generations(), func(g secret.Generation) bool { return g.Stage != secret.Old })
}

// Dependants returns the keys that would stop working without the generations.
// A grant's key and the chat's are never presented, so they are not among them.
func Dependants(ctx context.Context, registry *keys.Registry, generations ...secret.Generation) ([]keys.Key, error) {
	all, err := registry.List(ctx, keys.Filter{})
	return slices.DeleteFunc(all, func(k keys.Key) bool {
		return k.Status == keys.Revoked || k.Status == keys.Expired || k.Origin == keys.OAuth || k.Origin == keys.Chat ||
			!slices.ContainsFunc(generations, k.SignedBy)
	}), err
}

// batch is how many keys one transaction covers, so that calls go on meanwhile.
const batch = 50

func reseal(ctx context.Context, st *store.Store, old []secret.Generation) (total int, err error) {
	for _, g := range old {
		for _, c := range columns {
			pattern := g.SealedPrefix() + "%"
			ids, err := store.Collect(ctx, st, text, "SELECT DISTINCT "+c.key+" FROM "+c.table+" WHERE "+c.name+" LIKE ?", pattern)
			if err != nil {
				return total, err
			}
			for some := range slices.Chunk(ids, batch) {
				var n int
				err := st.Transact(ctx, func(tx *sql.Tx) (err error) {
					n, err = c.reseal(ctx, tx, st.Secret, some, pattern)
					return err
				})
				if err != nil {
					return total, fmt.Errorf("in the table %s: %w", c.table, err)
				}
				total += n
			}
		}
	}
	return total, nil
}

func (c column) reseal(ctx context.Context, tx *sql.Tx, s *secret.Secret, ids []string, pattern string) (n int, err error) {
	where := " WHERE " + c.key + " = ? AND " + c.name
	for _, id := range ids {
		values, err := store.Collect(ctx, tx, text, "SELECT "+c.name+" FROM "+c.table+where+" LIKE ?", id, pattern)
		if err != nil {
			return n, err
		}
		for _, was := range values {
			now, ok := s.Reseal(was)
			if !ok {
				continue // It was damaged already, and must not keep a leaked secret in use.
			}
			if _, err := tx.ExecContext(ctx, "UPDATE "+c.table+" SET "+c.name+" = ?"+where+" = ?", now, id, was); err != nil {
				return n, err
			}
			n++
		}
	}
	return n, nil
}

func text(row store.Scanner) (s string, err error) {
	err = row.Scan(&s)
	return s, err
}
