package keys

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
)

var errNoPHP = errors.New("making or deleting a Moodle token needs Moodle's PHP: give --moodle DIR, or make the key from an existing token with --token")

func (s *Service) mint(ctx context.Context, k Key) (site.Token, error) {
	if s.site.Admin == nil {
		return site.Token{}, errNoPHP
	}
	services, err := s.site.Services(ctx)
	if err != nil {
		return site.Token{}, err
	}
	return s.site.Admin.MintToken(ctx, k.UserID, services[k.Role], "Bedel key "+k.ID)
}

// checkUsable refuses a token with which a new key would not work. IP
// restrictions are left to each request.
func (s *Service) checkUsable(ctx context.Context, token site.Token) error {
	state, err := s.site.DB.Token(ctx, token.Secret)
	if err != nil {
		return err
	}
	state.IPRestriction = ""
	for i := range state.Authorisations {
		state.Authorisations[i].IPRestriction = ""
	}
	field := "user"
	if token.ID == 0 {
		field = "token"
	}
	return inField(field, state.Check(time.Now(), netip.Addr{}))
}

func (s *Service) setToken(k *Key, token site.Token) {
	k.mintedID, k.sealedToken = token.ID, s.store.Secret.Seal(k.tokenLabel(), []byte(token.Secret))
}

// deleteToken deletes a token that Bedel minted, and leaves any other alone.
func (s *Service) deleteToken(ctx context.Context, token site.Token) error {
	switch {
	case token.ID == 0:
		return nil
	case s.site.Admin == nil:
		return errNoPHP
	}
	return s.site.Admin.DeleteToken(context.WithoutCancel(ctx), token)
}

func (s *Service) deleteTokenOf(ctx context.Context, k Key) error {
	secret, err := s.MoodleToken(k)
	if err != nil {
		return err
	}
	return s.deleteToken(ctx, site.Token{ID: k.mintedID, Secret: secret})
}

// replace updates a key that is not revoked. With remint it also gives the key
// a new token for role. The key has a working token at every moment.
func (s *Service) replace(ctx context.Context, was Key, remint bool, role catalog.Role, change func(*Key) error) (Key, error) {
	var token site.Token
	if remint {
		var err error
		was.Role = role
		if token, err = s.mint(ctx, was); err != nil {
			return Key{}, err
		}
	}
	k, err := s.update(ctx, was.ID, func(k *Key) error {
		if k.stored == Revoked {
			return ErrRevoked
		}
		was = *k
		if remint {
			s.setToken(k, token)
		}
		return change(k)
	})
	if err != nil {
		return Key{}, errors.Join(err, s.deleteToken(ctx, token))
	}
	if remint {
		if err := s.deleteTokenOf(ctx, was); err != nil {
			return k, fmt.Errorf("the key is changed, but its old Moodle token (id %d) is left: delete it in Moodle: %w", was.mintedID, err)
		}
	}
	return k, nil
}

// dispose deletes a revoked key's token from Moodle, then from the store.
func (s *Service) dispose(ctx context.Context, k Key) error {
	if k.sealedToken == "" {
		return nil
	}
	if err := errors.Join(s.deleteTokenOf(ctx, k), s.withdrawREST(ctx, k)); err != nil {
		return err
	}
	_, err := s.update(ctx, k.ID, func(k *Key) error {
		k.sealedToken = ""
		return nil
	})
	return err
}

// withdrawREST takes back what [site.Admin.GrantREST] gave for a key made from a
// given token, unless another such key of the user still needs it.
func (s *Service) withdrawREST(ctx context.Context, k Key) error {
	if k.mintedID != 0 || k.Parent != "" {
		return nil
	}
	needed := func() (bool, error) {
		var others int
		err := s.store.QueryRowContext(ctx, `SELECT COUNT(*) FROM access_keys WHERE user_id = ? AND minted_id = 0 AND parent = '' AND status <> 'revoked'`, k.UserID).Scan(&others)
		return others > 0, err
	}
	if yes, err := needed(); yes || err != nil || s.site.Admin == nil {
		return err
	}
	if err := s.site.WithdrawREST(ctx, k.UserID); err != nil && !errors.Is(err, site.ErrNoPHP) {
		return err
	}
	// A key made meanwhile has just lost what it was granted.
	if yes, err := needed(); !yes || err != nil {
		return err
	}
	return s.site.Admin.GrantREST(ctx, k.UserID)
}

// Sweep deletes the tokens of keys that were revoked while Moodle was away.
func (s *Service) Sweep(ctx context.Context) error {
	if s.site.Admin == nil {
		return nil
	}
	left, err := store.Collect(ctx, s.store, scan, selectKeys+` WHERE status = 'revoked' AND token <> ''`)
	for _, k := range left {
		err = errors.Join(err, s.dispose(ctx, k))
	}
	return err
}
