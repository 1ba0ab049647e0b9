package servertest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store/storetest"
)

// Replica starts another server for the same site, on the state database at dsn.
// Of the state directory it shares only the secret and the transfers.
func (b *Bedel) Replica(t testing.TB, dsn string, options ...Option) *Bedel {
	t.Helper()
	dir, link := t.TempDir(), b.Site
	check(t, os.MkdirAll(filepath.Join(b.Store.Dir, "transfers"), 0o700))
	for _, name := range []string{"secret", "transfers"} {
		check(t, os.Symlink(filepath.Join(b.Store.Dir, name), filepath.Join(dir, name)))
	}
	if b.Moodle != nil {
		var err error
		link, err = site.Connect(t.Context(), site.Config{Dir: b.Moodle.Dir, PHP: b.Moodle.PHP.Command})
		check(t, err)
		t.Cleanup(func() { link.Close() })
	}
	options = append(options, func(c *server.Config) { c.Store = storetest.OpenAt(t, dir, dsn) })
	return &Bedel{Server: start(t, link, options), Demo: b.Demo, Moodle: b.Moodle}
}
