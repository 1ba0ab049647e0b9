package secret

import (
	"crypto/hmac"
	"crypto/sha256"
)

// MACs signs text where a JWT would be too long, once for each generation. Hand
// out the first, and accept any. The label says what the signature allows, so
// that it is good for nothing else.
func (s *Secret) MACs(label, text string) [][]byte {
	var signatures [][]byte
	for _, g := range s.ring() {
		mac := hmac.New(sha256.New, g.signing)
		mac.Write([]byte(label + "\x00" + text)) // No JWT holds a zero byte.
		signatures = append(signatures, mac.Sum(nil))
	}
	return signatures
}
