// Package secret holds the server's secret, from which the keys that sign
// tokens and encrypt stored values are derived.
//
// The secret's file has a line for each generation. The first signs and seals;
// what any of them made is accepted. A [Secret] follows its file, so a rotation
// needs no restart.
package secret

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
)

// Secret signs and seals. It is safe for concurrent use, and its printed form
// is its id.
type Secret struct {
	path string
	last atomic.Pointer[reading]
}

// reading is the file as it once was.
type reading struct {
	file fs.FileInfo
	ring ring
	// whole is false for a file that may still be being copied.
	whole bool
}

// Load reads the secret in a file.
func Load(path string) (*Secret, error) {
	first, err := read(path)
	if err != nil {
		return nil, err
	}
	s := &Secret{path: path}
	s.last.Store(first)
	return s, nil
}

func read(path string) (*reading, error) {
	// In this order, a change between the two is noticed at the next use.
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r, err := parse(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s %w: restore it from a backup", path, err)
	}
	return &reading{file, r, strings.HasSuffix(string(data), "\n")}, nil
}

// ring returns what the file holds now or, while it is missing or damaged,
// what it last held.
func (s *Secret) ring() ring {
	last := s.last.Load()
	file, err := os.Stat(s.path)
	if err != nil || os.SameFile(file, last.file) && file.Size() == last.file.Size() && file.ModTime().Equal(last.file.ModTime()) {
		return last.ring
	}
	now, err := read(s.path)
	if err != nil || !now.whole {
		return last.ring
	}
	s.last.Store(now)
	return now.ring
}

// Path returns the secret's file.
func (s *Secret) Path() string { return s.path }

// ID names the current generation without revealing it. It is the kid of what
// is signed now.
func (s *Secret) ID() string { return s.ring()[0].ID }

// Generations lists what the file holds, the current one first.
func (s *Secret) Generations() []Generation {
	var list []Generation
	for _, g := range s.ring() {
		list = append(list, g.Generation)
	}
	return list
}

// Format prints the id, whatever the verb.
func (s *Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(s.ID())) }
