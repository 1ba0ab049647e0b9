package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

const (
	minLength = 32
	// nextMark begins the line of a generation whose stage is [Next].
	nextMark = "next "
)

// Stage is what a generation is used for. All three verify and unseal.
type Stage string

// The stages, in the order in which a generation passes them.
const (
	// Next is being handed to replicas, before any of them depends on it.
	Next Stage = "next"
	// Current also signs and seals.
	Current Stage = "current"
	// Old awaits retirement.
	Old Stage = "old"
)

// Generation describes one line of the file.
type Generation struct {
	ID    string `json:"id"`
	Stage Stage  `json:"stage"`
}

type generation struct {
	Generation
	text    string
	signing []byte
	aead    cipher.AEAD
}

func derive(text string, stage Stage) (generation, error) {
	if len(text) < minLength {
		return generation{}, fmt.Errorf("holds a line of fewer than %d characters", minLength)
	}
	material, err := hkdf.Key(sha256.New, []byte(text), nil, "bedel", 68)
	if err != nil {
		return generation{}, err
	}
	block, err := aes.NewCipher(material[32:64])
	if err != nil {
		return generation{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return generation{Generation{hex.EncodeToString(material[64:]), stage}, text, material[:32], aead}, err
}

// ring is the generations of a file. The first is the current one.
type ring []generation

func parse(file string) (ring, error) {
	var r ring
	for line := range strings.Lines(file) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		stage := Old
		if text, marked := strings.CutPrefix(line, nextMark); marked {
			line, stage = strings.TrimSpace(text), Next
		} else if len(r) == 0 {
			stage = Current
		}
		g, err := derive(line, stage)
		if err != nil {
			return nil, err
		}
		r = append(r, g)
	}
	if len(r) == 0 || r[0].Stage != Current {
		return nil, errors.New("does not begin with a secret")
	}
	return r, nil
}

func (r ring) file() string {
	var b strings.Builder
	for _, g := range r {
		if g.Stage == Next {
			b.WriteString(nextMark)
		}
		b.WriteString(g.text + "\n")
	}
	return b.String()
}

func (r ring) find(id string) (generation, bool) {
	for _, g := range r {
		if g.ID == id {
			return g, true
		}
	}
	return generation{}, false
}
