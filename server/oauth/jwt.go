package oauth

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/golang-jwt/jwt/v5"
)

// The audiences of codes and refresh tokens, whose subject is a grant. That of
// an access token is the URL of /mcp, and its subject is a key.
const (
	codeAudience    = "bedel-code"
	refreshAudience = "bedel-refresh"
)

func (s *Server) accessAudience() string { return s.config.URL + resourcePath }

type claims struct {
	jwt.RegisteredClaims
	Generation int64 `json:"gen,omitempty"`
}

func (s *Server) sign(audience, subject string, generation int64, expires time.Time) (string, error) {
	return s.config.Store.Secret.Sign(claims{jwt.RegisteredClaims{
		Issuer: secret.Issuer, Audience: jwt.ClaimStrings{audience}, Subject: subject, ExpiresAt: jwt.NewNumericDate(expires),
	}, generation})
}

// verify reads a token that this server signed for the audience. ok is true
// even if it has expired.
func (s *Server) verify(token, audience string) (c claims, expired, ok bool) {
	err := s.config.Store.Secret.Verify(strings.TrimSpace(token), audience, &c)
	expired = errors.Is(err, jwt.ErrTokenExpired)
	return c, expired, err == nil || expired && !errors.Is(err, jwt.ErrTokenInvalidAudience)
}

// Open is [gateway.Gateway.Open] for what /mcp accepts: an access token or a key.
func (s *Server) Open(ctx context.Context, bearer string, caller netip.Addr) (*gateway.Session, error) {
	c, expired, ok := s.verify(bearer, s.accessAudience())
	if !ok {
		return s.config.Gateway.Open(ctx, bearer, caller)
	}
	if expired {
		return nil, keys.Refusal("this access token has expired: refresh it")
	}
	return s.config.Gateway.OpenKey(ctx, c.Subject, caller)
}
