package chat

import (
	"context"
	"errors"
	"fmt"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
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
	if err != nil {
		return Acting{}, err
	}
	if identity.Own {
		k, err := e.keyOf(ctx, m)
		return Acting{m.MoodleUserID, identity.Write && !k.readOnly()}, err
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
		k, err := e.keyOf(ctx, m)
		if err != nil {
			return nil, err
		}
		if id, err = e.keepKey(ctx, p, m, k, identity.Write); err != nil {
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
