package site

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// Config says how to reach a site. It needs Dir, or else all of CatalogFile,
// URL and DSN. Given with Dir, each of those replaces what PHP would report.
type Config struct {
	// Dir is Moodle's directory, and PHP the command that runs its PHP.
	Dir, PHP string
	// Dial and Host are those of [rest.Config].
	Dial, Host string

	CatalogFile, URL string
	// DSN is in a form that [moodledb.ParseDSN] reads.
	DSN string
	// CacheDir, if set, keeps the site's catalogue between runs.
	CacheDir string

	// The limits of [rest.Config]. The first two default to the site's own.
	MaxInputVars                int
	MaxPostBytes, MaxReplyBytes int64

	// Review judges a catalogue's functions, and so decides what each role's
	// service holds. The default is [catalog.Catalog.Entries].
	Review func(*catalog.Catalog) []catalog.Entry
}

// Connect reaches a site and loads its catalogue. It changes nothing there.
//
// A site that cannot be introspected just now, as during an upgrade, starts
// with its last cached catalogue; [Site.Status] says why.
func Connect(ctx context.Context, cfg Config) (*Site, error) {
	links := Reach(ctx, cfg)
	s, err := links.Site(ctx)
	if err != nil {
		links.Close()
	}
	return s, err
}

func (s *Site) start(ctx context.Context) error {
	state, err := s.readState(ctx)
	if err != nil {
		return err
	}
	status := state.status(s.seen.facts)
	cat, err := s.source.load(ctx, state.fingerprint)
	if err == nil {
		s.seen.fingerprint = state.fingerprint
		status.CatalogErr = s.source.stale(cat, state)
	} else if cat = s.source.lastGood(); cat == nil || ctx.Err() != nil {
		return err
	} else {
		status.CatalogErr = keptCatalog(err)
	}
	s.catalog.Store(cat)
	s.status.Store(&status)
	return nil
}

func (c Config) completeWithoutPHP() error {
	var missing []string
	for _, flag := range [][2]string{{c.CatalogFile, "--catalog FILE"}, {c.URL, "--moodle-url URL"}, {c.DSN, "--moodle-db DSN"}} {
		if flag[0] == "" {
			missing = append(missing, flag[1])
		}
	}
	if missing == nil {
		return nil
	}
	return errors.New("say where Moodle is: give --moodle DIR or, to run without PHP, add " + strings.Join(missing, " "))
}

func (c Config) database(f facts) (moodledb.Config, error) {
	if c.DSN == "" {
		return f.Database.Config()
	}
	database, err := moodledb.ParseDSN(c.DSN)
	if c.Dir != "" {
		database.Prefix = f.Database.Prefix
	}
	return database, err
}

// rest works out how to call the site. Dial leads past any proxy, to a web
// server that expects what the proxy would have sent it.
func (c Config) rest(f facts) rest.Config {
	r := rest.Config{
		URL: cmp.Or(c.URL, f.URL), Dial: c.Dial, Host: c.Host,
		MaxInputVars:  cmp.Or(c.MaxInputVars, f.MaxInputVars),
		MaxPostBytes:  cmp.Or(c.MaxPostBytes, f.MaxPostBytes),
		MaxReplyBytes: c.MaxReplyBytes,
	}
	if c.Dial == "" {
		return r
	}
	withScheme := c.Dial
	if !strings.Contains(c.Dial, "://") {
		withScheme = "http://" + c.Dial
	}
	dial, err := url.Parse(withScheme)
	if err != nil {
		return r // For rest.New to explain.
	}
	if f.SSLProxy && dial.Port() != "443" {
		r.Dial = withScheme
	}
	if f.ReverseProxy {
		r.Host = cmp.Or(c.Host, dial.Host)
	}
	return r
}
