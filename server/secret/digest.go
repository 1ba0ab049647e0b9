package secret

import (
	"crypto/sha256"
	"encoding/base64"
)

// Digest returns the SHA-256 of a random token, in unpadded base64url, to store
// in its place.
func Digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
