package chat

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/store"
)

// Identity is who the chat is in Moodle. The zero Identity is nobody.
type Identity struct {
	// KeyID is one key for all members.
	KeyID string
	// Own makes each member act as the Moodle user that they have linked, and Write
	// lets them make changes.
	Own, Write bool
}

const identityName = "chat identity"

// Identity returns the setting.
func (e *Engine) Identity(ctx context.Context) (i Identity, err error) {
	_, err = e.Store.Get(ctx, identityName, &i)
	return i, err
}

var (
	errIdentityKey = &SettingError{"key", "identity_key", "choose a key that an administrator made and that works"}
	errNoPHP       = &SettingError{"mode", "no_php", "making a key for each member needs Moodle's PHP: start Bedel with --moodle DIR"}
)

// SetIdentity replaces the setting, or returns a [*SettingError]. It also lets
// members whose own key was revoked have a new one.
func (e *Engine) SetIdentity(ctx context.Context, i Identity) error {
	if i.Own {
		i.KeyID = ""
		if e.Site.Admin == nil {
			return errNoPHP
		}
	} else if i.KeyID != "" {
		// Any other key was made for one person, who has not agreed to share it.
		if key, err := e.Keys.Working(ctx, i.KeyID); refused(err) || err == nil && key.Origin != keys.Administrator {
			return errIdentityKey
		} else if err != nil {
			return err
		}
	}
	if err := e.Store.Put(ctx, identityName, i); err != nil {
		return err
	}
	if _, err := e.Store.ExecContext(ctx, `DELETE FROM chat_keys WHERE key_id IN (SELECT id FROM access_keys WHERE status = ?)`, keys.Revoked); err != nil {
		return err
	}
	return history.Record(ctx, e.Store, "chat_identity_set", "", fmt.Sprintf("key=%s own=%t write=%t", i.KeyID, i.Own, i.Own && i.Write))
}

func refused(err error) bool {
	_, ok := errors.AsType[keys.Refusal](err)
	return ok
}

// Acting is who a person is in Moodle when they chat.
type Acting struct {
	// UserID is the Moodle user, and Write whether they may make changes.
	UserID int64
	Write  bool
}

// Acting says who the person's next message would act as, and changes nothing.
// If the chat is off for them the error is a [*Notice].
func (e *Engine) Acting(ctx context.Context, p Person) (Acting, error) {
	m, identity, err := e.admit(ctx, p)
	if err != nil || identity.Own {
		return Acting{m.MoodleUserID, identity.Write}, err
	}
	s, err := e.session(ctx, p)
	if err != nil {
		return Acting{}, err
	}
	return Acting{s.Key.UserID, s.Key.Write}, nil
}

func (e *Engine) admit(ctx context.Context, p Person) (m members.Member, i Identity, err error) {
	if m, err = e.Members.Get(ctx, p.ID); err != nil {
		return m, i, err
	}
	if _, err = e.provider(ctx); err != nil {
		return m, i, err
	}
	switch i, err = e.Identity(ctx); {
	case err != nil:
	case i.Own && m.MoodleUserID == 0:
		err = &Notice{Kind: Unlinked}
	case !i.Own && i.KeyID == "":
		err = &Notice{Kind: NoIdentity}
	}
	return m, i, err
}

// session resolves the person, the settings, the key, its token and its limits
// afresh. Every request to the model and every tool call has its own.
func (e *Engine) session(ctx context.Context, p Person) (*gateway.Session, error) {
	m, identity, err := e.admit(ctx, p)
	if err != nil {
		return nil, err
	}
	id, kind := identity.KeyID, BadIdentity
	if identity.Own {
		kind = BadOwnKey
		if id, err = e.ownKey(ctx, p, m, identity.Write); err != nil {
			return nil, &Notice{Kind: kind, Detail: err.Error()}
		}
	}
	s, err := e.Gateway.OpenKey(ctx, id, p.Address)
	if refused(err) {
		return nil, &Notice{Kind: kind, Detail: err.Error()}
	} else if err != nil {
		return nil, err
	}
	s.Actor = m.Email
	return s, nil
}

// ownKey returns the key with which a member acts as their Moodle user. It is
// made once, and then follows the user's role and the setting. One that has been
// stopped stays stopped.
func (e *Engine) ownKey(ctx context.Context, p Person, m members.Member, write bool) (string, error) {
	role, err := e.Site.DB.HighestRole(ctx, m.MoodleUserID)
	if err != nil {
		return "", err
	}
	terms := fmt.Sprint(role, " ", write)
	var id, had string
	err = e.Store.QueryRowContext(ctx, `SELECT key_id, terms FROM chat_keys WHERE member_id = ? AND user_id = ?`, m.ID, m.MoodleUserID).Scan(&id, &had)
	if errors.Is(err, sql.ErrNoRows) {
		return e.makeKey(ctx, m, keys.Spec{User: fmt.Sprint("id:", m.MoodleUserID), Name: "Chat", Role: role, Write: write, Origin: keys.Chat}, terms)
	}
	if err != nil || had == terms {
		return id, err
	}
	// Opening the key comes first, because a new role would replace a token that Moodle dropped.
	if _, err := e.Gateway.OpenKey(ctx, id, p.Address); err != nil {
		return "", err
	}
	if _, err := e.Keys.Edit(ctx, id, keys.Change{Role: &role, Write: &write}); err != nil {
		return "", err
	}
	_, err = e.Store.ExecContext(ctx, `UPDATE chat_keys SET terms = ? WHERE key_id = ?`, terms, id)
	return id, err
}

func (e *Engine) makeKey(ctx context.Context, m members.Member, spec keys.Spec, terms string) (id string, err error) {
	ctx = context.WithoutCancel(ctx) // A key that is made must be recorded.
	made, err := e.Keys.Create(ctx, spec)
	if err != nil {
		return "", err
	}
	err = e.Store.Transact(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `SELECT key_id FROM chat_keys WHERE member_id = ? AND user_id = ?`, m.ID, m.MoodleUserID).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			id = made.ID
			_, err = tx.ExecContext(ctx, `INSERT INTO chat_keys (member_id, user_id, key_id, terms) VALUES (?, ?, ?, ?)`, m.ID, m.MoodleUserID, id, terms)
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
// them once members no longer act as themselves. A stopped key stays with its
// member, who could otherwise get a new one by unlinking and linking again.
func (e *Engine) sweepKeys(ctx context.Context) error {
	identity, err := e.Identity(ctx)
	if err != nil {
		return err
	}
	query := `SELECT k.key_id FROM chat_keys k`
	var args []any
	if identity.Own {
		query += ` JOIN access_keys a ON a.id = k.key_id WHERE NOT EXISTS
			(SELECT 1 FROM members m WHERE m.id = k.member_id AND (m.moodle_user_id = k.user_id OR a.status <> ?))`
		args = append(args, keys.Active)
	}
	ids, err := store.Collect(ctx, e.Store, scanText, query, args...)
	for _, id := range ids {
		// The key service's own sweep deletes the Moodle token.
		_, revokeErr := e.Keys.Registry.Revoke(ctx, id)
		if revokeErr == nil {
			_, revokeErr = e.Store.ExecContext(ctx, `DELETE FROM chat_keys WHERE key_id = ?`, id)
		}
		err = errors.Join(err, revokeErr)
	}
	return err
}

func scanText(row store.Scanner) (text string, err error) {
	err = row.Scan(&text)
	return text, err
}
