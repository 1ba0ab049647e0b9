package secret

import (
	"errors"

	"github.com/golang-jwt/jwt/v5"
)

// Issuer is the iss claim of everything that Bedel signs.
const Issuer = "bedel"

// Sign returns the claims as an HS256 JWT. They must name [Issuer], an expiry,
// and an audience that no other kind of token uses.
func (s *Secret) Sign(claims jwt.Claims) (string, error) {
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, claims)
	current := s.ring()[0]
	token.Header["kid"] = current.ID
	return token.SignedString(current.signing)
}

// Verify checks a JWT from [Secret.Sign] and reads it into claims. An expired
// but otherwise good token gives [jwt.ErrTokenExpired].
func (s *Secret) Verify(text, audience string, claims jwt.Claims) error {
	_, err := jwt.ParseWithClaims(text, claims, func(token *jwt.Token) (any, error) {
		id, _ := token.Header["kid"].(string)
		g, ours := s.ring().find(id)
		if !ours {
			return nil, errors.New("signed with another secret")
		}
		return g.signing, nil
	}, jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithStrictDecoding(),
		jwt.WithIssuer(Issuer), jwt.WithAudience(audience), jwt.WithExpirationRequired())
	return err
}
