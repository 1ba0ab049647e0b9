package keys

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/golang-jwt/jwt/v5"
)

// Audience is the aud claim of a key.
const Audience = "bedel-key"

// forever is the exp claim of a key that never expires.
var forever = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// sign gives k a new serial, which ends its earlier JWT once k is stored, and
// returns the new JWT.
func (r *Registry) sign(k *Key) (string, error) {
	k.serial, k.signedUntil = r.store.Secret.ID()+rand.Text()[:8], orForever(k.Expires)
	return r.store.Secret.Sign(jwt.RegisteredClaims{
		Issuer:    secret.Issuer,
		Audience:  jwt.ClaimStrings{Audience},
		ID:        k.ID + "." + k.serial,
		ExpiresAt: jwt.NewNumericDate(k.signedUntil),
	})
}

// SignedBy reports whether that generation of the secret signed the key's JWT.
// It is false for a key that never had one.
func (k *Key) SignedBy(g secret.Generation) bool { return strings.HasPrefix(k.serial, g.ID) }

func orForever(expires time.Time) time.Time {
	if expires.IsZero() {
		return forever
	}
	return expires
}

const (
	errInvalid = Refusal("this is not a key of this Bedel server: check that it was copied whole, or else ask the administrator for a new one")
	errExpired = Refusal("this key has expired: ask the administrator for a new one")
)

// Authenticate returns the working key that a JWT stands for, or a [Refusal].
func (r *Registry) Authenticate(ctx context.Context, bearer string) (Key, error) {
	var claims jwt.RegisteredClaims
	if err := r.store.Secret.Verify(strings.TrimSpace(bearer), Audience, &claims); errors.Is(err, jwt.ErrTokenExpired) {
		return Key{}, errExpired
	} else if err != nil {
		return Key{}, errInvalid
	}
	id, serial, _ := strings.Cut(claims.ID, ".")
	k, err := r.Working(ctx, id)
	if err == nil && serial != k.serial {
		return Key{}, Refusal("this key was rotated: use the one that replaced it")
	}
	return k, err
}

// Working returns the key with that id if it is active, or a [Refusal].
func (r *Registry) Working(ctx context.Context, id string) (Key, error) {
	k, err := r.Get(ctx, id)
	switch {
	case errors.Is(err, ErrNotFound):
		return Key{}, errInvalid
	case err != nil:
		return Key{}, err
	case k.Status == Active:
		return k, nil
	case k.Status == Expired:
		return Key{}, errExpired
	}
	return Key{}, Refusal("this key is " + string(k.Status) + ": ask the administrator")
}
