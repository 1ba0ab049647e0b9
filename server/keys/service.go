package keys

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/policy"
	"github.com/bedel-mcp/bedel/server/site"
)

// Service makes the changes to keys that involve Moodle.
type Service struct {
	*Registry
	site   *site.Site
	policy *policy.Policy
}

// NewService returns the service for the keys of one site.
func NewService(r *Registry, s *site.Site, p *policy.Policy) *Service {
	return &Service{Registry: r, site: s, policy: p}
}

// Spec is a request for a key, as a person writes it.
type Spec struct {
	// User is a username, an email address or an id. Token can stand in for it.
	User string
	Name string
	// Role is the user's highest if zero.
	Role  catalog.Role
	Write bool
	// Tools are names or globs; Courses are ids or short names. Nil allows all.
	Tools, Courses []string
	// Expires is zero for a key that never expires.
	Expires time.Time
	// Token is an existing Moodle token, which Bedel will never delete. Without
	// one, Bedel mints a token for this key alone.
	Token string
	// Origin is Administrator if empty.
	Origin Party
}

// Issued is a key with its JWT, which is not stored and cannot be shown again.
type Issued struct {
	Key
	JWT string `json:"key"`
}

// Create makes a key.
func (s *Service) Create(ctx context.Context, spec Spec) (Issued, error) {
	k, _, err := s.draft(ctx, spec)
	if err != nil {
		return Issued{}, err
	}
	k.begin()
	token := site.Token{Secret: strings.TrimSpace(spec.Token)}
	if token.Secret == "" {
		if token, err = s.mint(ctx, k); err != nil {
			return Issued{}, err
		}
	}
	s.setToken(&k, token)
	jwt, err := s.sign(&k)
	// The other parties act on what Moodle has just told them.
	if err == nil && k.Origin == Administrator {
		err = s.checkUsable(ctx, token)
	}
	if err == nil {
		err = s.insert(ctx, &k)
	}
	if err != nil {
		return Issued{}, errors.Join(err, s.deleteToken(ctx, token))
	}
	// Only now that the key is stored, so that withdrawREST cannot miss it.
	if token.ID == 0 && s.site.Admin != nil {
		if err := s.site.Admin.GrantREST(ctx, k.UserID); err != nil {
			_, revokeErr := s.Registry.Revoke(context.WithoutCancel(ctx), k.ID)
			return Issued{}, errors.Join(err, revokeErr)
		}
	}
	return Issued{k, jwt}, nil
}

// Preview returns what a key made from spec would reach, and changes nothing.
func (s *Service) Preview(ctx context.Context, spec Spec) (*policy.Reach, error) {
	_, reach, err := s.draft(ctx, spec)
	return reach, err
}

// Change is an edit of a key. Nil fields stay as they are.
type Change struct {
	Name  *string
	Role  *catalog.Role
	Write *bool
	// Tools and Courses replace the lists. A pointer to nil allows all.
	Tools, Courses *[]string
	// Expires may not be later than the expiry in the key's JWT.
	Expires *time.Time
}

// Edit changes a key. Its JWT stays the same.
func (s *Service) Edit(ctx context.Context, id string, change Change) (Key, error) {
	was, err := s.unrevoked(ctx, id)
	if err != nil {
		return was, err
	}
	k, err := s.edited(ctx, was, change)
	if err != nil {
		return was, err
	}
	// A minted token belongs to one role's service.
	return s.replace(ctx, was, k.Role != was.Role && was.mintedID != 0, k.Role, func(stored *Key) error {
		if stored.Fingerprint() != was.Fingerprint() || stored.serial != was.serial {
			return Refusal("someone else changed the key just now: look at it and try again")
		}
		stored.Name, stored.Limits, stored.Expires = k.Name, k.Limits, k.Expires
		return nil
	})
}

// PreviewEdit returns what a key would reach after a change, and changes nothing.
func (s *Service) PreviewEdit(ctx context.Context, k Key, change Change) (*policy.Reach, error) {
	k, err := s.edited(ctx, k, change)
	if err != nil {
		return nil, err
	}
	return s.Reach(ctx, k)
}

// Rotate ends a key's JWT and issues another with the same id and limits. A
// token that Bedel minted is replaced too, which revives a key whose token
// Moodle dropped. With a nil expires the expiry stays.
func (s *Service) Rotate(ctx context.Context, id string, expires *time.Time) (Issued, error) {
	was, err := s.unrevoked(ctx, id)
	if err != nil {
		return Issued{}, err
	}
	if was.Origin == OAuth {
		return Issued{}, Refusal("an OAuth grant has no key to show, and rotates its own tokens: revoke it, and connect the client again")
	}
	if expires == nil {
		expires = &was.Expires
	}
	until, err := checkExpiry(*expires)
	if err != nil {
		return Issued{}, err
	}
	if was.mintedID != 0 {
		if _, err := s.role(ctx, was.UserID, was.Role); err != nil {
			return Issued{}, err
		}
	}
	var issued Issued
	issued.Key, err = s.replace(ctx, was, was.mintedID != 0, was.Role, func(k *Key) (err error) {
		k.Expires = until
		issued.JWT, err = s.sign(k)
		return err
	})
	return issued, err
}

func (s *Service) unrevoked(ctx context.Context, id string) (Key, error) {
	k, err := s.Get(ctx, id)
	if err == nil && k.Status == Revoked {
		err = ErrRevoked
	}
	return k, err
}

// Revoke stops a key for good and deletes the Moodle token that Bedel minted
// for it. The key is stopped even if the token could not be deleted.
func (s *Service) Revoke(ctx context.Context, id string) (Key, error) {
	k, err := s.Registry.Revoke(ctx, id)
	if err != nil {
		return k, err
	}
	if err := s.dispose(ctx, k); err != nil {
		return k, fmt.Errorf("%w: %w", ErrTokenLeft, err)
	}
	return k, nil
}

// RevokeOrLog is [Service.Revoke] for a running server. It succeeds once the key
// is stopped, and only logs a token that is left for [Service.Sweep].
func (s *Service) RevokeOrLog(ctx context.Context, id string, logger *slog.Logger) (Key, error) {
	k, err := s.Revoke(ctx, id)
	if errors.Is(err, ErrTokenLeft) {
		logger.WarnContext(ctx, "could not finish revoking a key", "key", id, "error", err)
		return k, nil
	}
	return k, err
}
