package secret

import (
	"crypto/hmac"
	"crypto/sha256"
)

// MAC signs text where a JWT would be too long. The label says what the
// signature allows, so that it is good for nothing else.
func (s *Secret) MAC(label, text string) []byte {
	mac := hmac.New(sha256.New, s.signing)
	mac.Write([]byte(label + "\x00" + text)) // No JWT holds a zero byte.
	return mac.Sum(nil)
}
