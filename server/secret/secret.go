// Package secret holds the server's secret, from which the keys that sign
// tokens and encrypt stored values are derived.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const minLength = 32

// Secret signs and seals. Its printed form is its id.
type Secret struct {
	id      string
	signing []byte
	aead    cipher.AEAD
}

// Create writes a new secret that only its owner can read. It leaves an
// existing file alone, and never leaves half of one.
func Create(path string) error {
	tmp, err := os.CreateTemp(filepath.Dir(path), ".secret-*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	_, err = tmp.WriteString(rand.Text() + rand.Text() + "\n")
	if err := errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	if err := os.Link(tmp.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Load reads the secret in a file.
func Load(path string) (*Secret, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(data))
	if len(text) < minLength {
		return nil, fmt.Errorf("%s holds fewer than %d characters: restore it from a backup", path, minLength)
	}
	material, err := hkdf.Key(sha256.New, []byte(text), nil, "bedel", 68)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(material[32:64])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return &Secret{id: hex.EncodeToString(material[64:]), signing: material[:32], aead: aead}, nil
}

// ID names the secret without revealing it. It is the kid of what it signs.
func (s *Secret) ID() string { return s.id }

// Format prints the id, whatever the verb.
func (s *Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(s.id)) }

// Seal encrypts a value for storage. The label says what the value is and
// whose, so that a sealed value copied to another row does not open.
func (s *Secret) Seal(label string, value []byte) string {
	return s.id + "." + base64.RawStdEncoding.EncodeToString(s.aead.Seal(nil, nil, value, []byte(label)))
}

// Unseal decrypts what [Secret.Seal] made with the same label.
func (s *Secret) Unseal(label, sealed string) ([]byte, error) {
	text, ours := strings.CutPrefix(sealed, s.id+".")
	if !ours {
		return nil, fmt.Errorf("the stored %s was encrypted with another secret: restore the secret file that belongs to this state", label)
	}
	data, err := base64.RawStdEncoding.DecodeString(text)
	if err == nil {
		data, err = s.aead.Open(nil, nil, data, []byte(label))
	}
	if err != nil {
		return nil, fmt.Errorf("the stored %s is damaged: %w", label, err)
	}
	return data, nil
}
