package chat

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/store"
)

// terms are the limits of a member's own key that the chat sets.
type terms struct {
	Role  catalog.Role
	Write bool
}

// ownKey is a key with which a member acts as their Moodle user.
type ownKey struct {
	keys.Key
	// given is what the chat last set. An administrator took away whatever the
	// key has less.
	given terms
}

func (k ownKey) demoted() bool  { return k.Role < k.given.Role }
func (k ownKey) readOnly() bool { return k.given.Write && !k.Write }

// restricted reports whether a new key would give the member more than this one.
func (k ownKey) restricted() bool {
	return k.Status != keys.Active || k.demoted() || k.readOnly() || len(k.Courses) > 0 || len(k.Tools) > 0 || !k.Expires.IsZero()
}

// follow returns what the key is to have when the chat would give it wanted, and
// what then counts as given. What an administrator took away stays away.
func (k ownKey) follow(wanted terms) (has, given terms) {
	has, given = wanted, wanted
	if k.demoted() {
		has.Role, given.Role = min(k.Role, wanted.Role), k.given.Role
	}
	if k.readOnly() {
		has.Write, given.Write = false, true
	}
	return has, given
}

// ownKeys returns the keys of the rows k of chat_keys that meet a condition.
func (e *Engine) ownKeys(ctx context.Context, condition string, args ...any) ([]ownKey, error) {
	list, err := store.Collect(ctx, e.Store, func(row store.Scanner) (k ownKey, err error) {
		err = row.Scan(&k.ID, store.JSON(&k.given))
		return k, err
	}, `SELECT key_id, terms FROM chat_keys k WHERE `+condition, args...)
	for i := 0; i < len(list) && err == nil; i++ {
		list[i].Key, err = e.Keys.Get(ctx, list[i].ID)
	}
	return list, err
}

// keyOf returns a member's key for the user that they have linked, or the zero
// key. Linking another user is no way out of a restriction.
func (e *Engine) keyOf(ctx context.Context, m members.Member) (key ownKey, _ error) {
	list, err := e.ownKeys(ctx, `member_id = ?`, m.ID)
	if err != nil {
		return key, err
	}
	for _, k := range list {
		if k.UserID == m.MoodleUserID {
			key = k
		} else if k.restricted() {
			return key, &Notice{Kind: OtherAccount, Detail: k.Username}
		}
	}
	return key, nil
}

// keepKey returns the id of a member's key, given what [Engine.keyOf] found. The
// key is made once, and then follows the user's role and the setting.
func (e *Engine) keepKey(ctx context.Context, p Person, m members.Member, k ownKey, write bool) (string, error) {
	role, err := e.Site.DB.HighestRole(ctx, m.MoodleUserID)
	if err != nil {
		return "", err
	}
	ctx = context.WithoutCancel(ctx) // A key that is made or changed must be recorded.
	if k.ID == "" {
		return e.makeKey(ctx, m, terms{role, write})
	}
	has, given := k.follow(terms{role, write})
	if has != (terms{k.Role, k.Write}) {
		// Opening the key comes first, because a new role would replace a token that Moodle dropped.
		if _, err := e.Gateway.OpenKey(ctx, k.ID, p.Address); err != nil {
			return "", err
		}
		if _, err := e.Keys.Edit(ctx, k.ID, keys.Change{Role: &has.Role, Write: &has.Write}); err != nil {
			return "", err
		}
	}
	if given != k.given {
		_, err = e.Store.ExecContext(ctx, `UPDATE chat_keys SET terms = ? WHERE key_id = ?`, store.JSON(&given), k.ID)
	}
	return k.ID, err
}

func (e *Engine) makeKey(ctx context.Context, m members.Member, given terms) (id string, err error) {
	made, err := e.Keys.Create(ctx, keys.Spec{User: fmt.Sprint("id:", m.MoodleUserID), Name: "Chat", Role: given.Role, Write: given.Write, Origin: keys.Chat})
	if err != nil {
		return "", err
	}
	err = e.Store.Transact(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `SELECT key_id FROM chat_keys WHERE member_id = ? AND user_id = ?`, m.ID, m.MoodleUserID).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			id = made.ID
			_, err = tx.ExecContext(ctx, `INSERT INTO chat_keys (member_id, user_id, key_id, terms) VALUES (?, ?, ?, ?)`, m.ID, m.MoodleUserID, id, store.JSON(&given))
		}
		return err
	})
	if err != nil || id != made.ID { // Another request was first.
		_, revokeErr := e.Keys.Revoke(ctx, made.ID)
		err = errors.Join(err, revokeErr)
	}
	return id, err
}

// sweepKeys revokes the keys of members who have gone or unlinked, and all of
// them once members no longer act as themselves. A restricted key stays for as
// long as its member, who would otherwise get a new one without the restriction.
func (e *Engine) sweepKeys(ctx context.Context) error {
	identity, err := e.Identity(ctx)
	if err != nil {
		return err
	}
	const member = `SELECT 1 FROM members m WHERE m.id = k.member_id`
	ended, err := e.ownKeys(ctx, `NOT EXISTS (`+member+`)`)
	if err != nil {
		return err
	}
	condition := `EXISTS (` + member + `)`
	if identity.Own {
		condition = `EXISTS (` + member + ` AND COALESCE(m.moodle_user_id, 0) <> k.user_id)`
	}
	unused, err := e.ownKeys(ctx, condition)
	if err != nil {
		return err
	}
	for _, k := range append(ended, slices.DeleteFunc(unused, ownKey.restricted)...) {
		// The key service's own sweep deletes the Moodle token.
		_, revokeErr := e.Keys.Registry.Revoke(ctx, k.ID)
		if revokeErr == nil {
			_, revokeErr = e.Store.ExecContext(ctx, `DELETE FROM chat_keys WHERE key_id = ?`, k.ID)
		}
		err = errors.Join(err, revokeErr)
	}
	return err
}
