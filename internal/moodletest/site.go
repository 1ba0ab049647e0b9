// Package moodletest gives tests a real Moodle and data to work on.
//
// The site is an existing, disposable installation whose directory is named by
// BEDEL_TEST_MOODLE. Tests add to it and change it: never name a site that
// matters. BEDEL_PHP, if set, is the command that runs its PHP.
package moodletest

import (
	"context"
	"embed"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/generator/introspect"
)

// Env is the environment variable that names the site's directory.
const Env = "BEDEL_TEST_MOODLE"

// Password is the login password of every seeded user.
const Password = "Fixture-pass-1"

//go:embed php
var scripts embed.FS

// Site is a disposable Moodle.
type Site struct {
	Dir string
	// URL is the site's wwwroot.
	URL string
	PHP *introspect.PHP

	// lock stays open until the process ends: closing it releases the site.
	lock *os.File
}

var shared = sync.OnceValues(func() (*Site, error) {
	return Connect(context.Background(), os.Getenv(Env))
})

// Open returns the site, or skips the test if there is none. It changes
// nothing there. The first call waits until no other process has the site, so
// test packages take turns.
func Open(t testing.TB) *Site {
	t.Helper()
	if os.Getenv(Env) == "" {
		t.Skipf("needs a real Moodle: set %s to the directory of a disposable site", Env)
	}
	s, err := shared()
	if err != nil {
		t.Fatalf("%s: %v", Env, err)
	}
	return s
}

// Connect is [Open] for programs. The site is theirs until they exit.
func Connect(ctx context.Context, dir string) (*Site, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		lock.Close()
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	s := &Site{Dir: dir, PHP: &introspect.PHP{Command: os.Getenv("BEDEL_PHP"), Dir: dir}, lock: lock}
	if err := s.PHP.Run(ctx, `<?php global $CFG; return $CFG->wwwroot;`, nil, &s.URL); err != nil {
		lock.Close()
		return nil, err
	}
	return s, nil
}

// Run runs a script in the site as [introspect.PHP.Run] does, and fails the
// test on an error. It may be called from a cleanup function.
func (s *Site) Run(t testing.TB, script string, input, output any) {
	t.Helper()
	if err := s.PHP.Run(context.WithoutCancel(t.Context()), script, input, output); err != nil {
		t.Fatalf("running PHP in %s: %v", s.Dir, err)
	}
}

// Catalog introspects the site as it is now, which takes a second or two.
func (s *Site) Catalog(t testing.TB) *catalog.Catalog {
	t.Helper()
	c, err := introspect.Catalog(t.Context(), s.PHP)
	if err != nil {
		t.Fatalf("introspecting %s: %v", s.Dir, err)
	}
	return c
}

// Token returns the user's token on a test service that holds every function
// and allows file transfer. It turns web services and REST on, lets the user
// use them, and leaves all that in place.
func (s *Site) Token(t testing.TB, username string) string {
	t.Helper()
	token, err := s.MintToken(context.WithoutCancel(t.Context()), username)
	if err != nil {
		t.Fatalf("making a token in %s: %v", s.Dir, err)
	}
	return token
}

// MintToken is [Site.Token] for programs.
func (s *Site) MintToken(ctx context.Context, username string) (token string, err error) {
	err = s.PHP.Run(ctx, script("token"), map[string]string{"username": username}, &token)
	return token, err
}

// Client returns a pass-through client with the user's [Site.Token]: nothing
// stands between it and Moodle.
func (s *Site) Client(t testing.TB, username string) *rest.Client {
	t.Helper()
	c, err := rest.New(rest.Config{URL: s.URL}, s.Token(t, username))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// script joins embedded PHP files into one script.
func script(names ...string) string {
	const tag = "<?php"
	var b strings.Builder
	b.WriteString(tag)
	for _, name := range names {
		text, err := scripts.ReadFile("php/" + name + ".php")
		if err != nil {
			panic(err) // The names are constants of this package.
		}
		b.WriteString(strings.TrimPrefix(string(text), tag))
	}
	return b.String()
}
