package secret

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

// A sealed value is its generation's id, a dot, and in base64 a digest of its
// label followed by the ciphertext. The digest is authenticated with the value,
// and is there so that [Secret.Reseal] need not know any label.
const digestLength = 16

func labelDigest(label string) []byte {
	sum := sha256.Sum256([]byte(label))
	return sum[:digestLength]
}

// SealedPrefix returns how every value that g sealed begins.
func (g Generation) SealedPrefix() string { return g.ID + "." }

// Seal encrypts a value for storage. The label says what the value is and
// whose, so that a sealed value copied to another row does not open.
//
// Store the result alone in a text column: a rotation finds it there.
func (s *Secret) Seal(label string, value []byte) string {
	return s.ring().seal(labelDigest(label), value)
}

// Unseal decrypts what [Secret.Seal] made with the same label.
func (s *Secret) Unseal(label, sealed string) ([]byte, error) {
	digest, value, err := s.ring().open(sealed)
	if err == nil && string(digest) != string(labelDigest(label)) {
		err = errDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("the stored %s %w", label, err)
	}
	return value, nil
}

// Reseal returns a sealed value as the current generation would have sealed it.
// It reports false for text that does not open.
func (s *Secret) Reseal(sealed string) (string, bool) {
	r := s.ring()
	digest, value, err := r.open(sealed)
	if err != nil {
		return "", false
	}
	return r.seal(digest, value), true
}

var (
	errForeign = errors.New("was encrypted with another secret: restore the secret file that belongs to this state")
	errDamaged = errors.New("is damaged")
)

func (r ring) seal(digest, value []byte) string {
	data := r[0].aead.Seal(append([]byte{}, digest...), nil, value, digest)
	return r[0].SealedPrefix() + base64.RawStdEncoding.EncodeToString(data)
}

func (r ring) open(sealed string) (digest, value []byte, err error) {
	id, text, _ := strings.Cut(sealed, ".")
	g, ours := r.find(id)
	if !ours {
		return nil, nil, errForeign
	}
	data, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(data) < digestLength {
		return nil, nil, errDamaged
	}
	digest = data[:digestLength]
	if value, err = g.aead.Open(nil, nil, data[digestLength:], digest); err != nil {
		return nil, nil, errDamaged
	}
	return digest, value, nil
}
