package doctor_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/doctor"
	"github.com/bedel-mcp/bedel/server/pluginsite"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/bedel-mcp/bedel/server/store/storetest"
	"github.com/google/go-cmp/cmp"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect runs the doctor. Each want is "name: status: text in its detail or fix".
func expect(t *testing.T, config doctor.Config, wants ...string) {
	t.Helper()
	checks, err := doctor.Run(t.Context(), config)
	must(t, err)
	byName := map[string]doctor.Check{}
	for _, c := range checks {
		byName[c.Name] = c
		if (c.Status == doctor.Failed || c.Status == doctor.Warning) != (c.Fix != "") {
			t.Errorf("a fix is missing or misplaced: %+v", c)
		}
	}
	for _, want := range wants {
		parts := append(strings.SplitN(want, ": ", 3), "")
		c := byName[parts[0]]
		if string(c.Status) != parts[1] || !strings.Contains(c.Detail+" "+c.Fix, parts[2]) {
			t.Errorf("want %s; got %+v", want, c)
		} else if c.Fix != "" {
			t.Logf("%+v", c)
		}
	}
}

// withoutPHP is a site whose PHP is missing, which no other check depends on.
var withoutPHP = server.Connection{Dir: "/moodle", PHP: "no-such-php"}

// front starts a proxy that may tamper with requests and answers.
func front(t *testing.T, target string, in func(*http.Request), out func(*http.Response)) *httptest.Server {
	u, err := url.Parse(target)
	must(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = u.Scheme, u.Host; in(r.Out) },
		ModifyResponse: func(r *http.Response) error { out(r); return nil },
	})
	t.Cleanup(proxy.Close)
	return proxy
}

func TestBeforeTheFirstServeNothingIsMade(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	expect(t, doctor.Config{StateDir: dir, Connection: withoutPHP},
		"state: ok", "PHP: failed: --php", "permissions: ok", "database: skipped", "public URL: warning: --public-url")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the state directory was made")
	}
}

func TestAnOpenSecretIsFoundUnderAnyName(t *testing.T) {
	st := storetest.OpenAt(t, filepath.Join(t.TempDir(), "state [old]"), "")
	must(t, os.Chmod(st.Secret.Path(), 0o644))
	expect(t, doctor.Config{StateDir: st.Dir, Connection: withoutPHP}, "permissions: failed: chmod 600")
}

func TestFaultsOfTheState(t *testing.T) {
	for name, c := range map[string]struct {
		harm func(*store.Store) error
		want string
	}{
		"open secret": {func(s *store.Store) error { return os.Chmod(s.Secret.Path(), 0o644) }, "permissions: failed: chmod 600"},
		"no secret":   {func(s *store.Store) error { return os.Remove(s.Secret.Path()) }, "state: failed: backup"},
		"settings": {func(s *store.Store) error {
			return os.WriteFile(filepath.Join(s.Dir, "settings.toml"), []byte("[limits"), 0o600)
		}, "state: failed: settings.toml"},
		"newer": {func(s *store.Store) error {
			_, err := s.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
			return err
		}, "state: failed: upgrade Bedel"},
		"older": {func(s *store.Store) error {
			_, err := s.Exec("DELETE FROM goose_db_version WHERE version_id > 1")
			return err
		}, "state: warning: migrates"},
	} {
		t.Run(name, func(t *testing.T) {
			st := storetest.Open(t)
			must(t, c.harm(st))
			must(t, st.Close())
			digest := func() string {
				data, _ := os.ReadFile(filepath.Join(st.Dir, "bedel.db")) // There is none on a database server.
				return fmt.Sprint(sha256.Sum256(data))
			}
			before := digest()
			expect(t, doctor.Config{StateDir: st.Dir, Connection: withoutPHP}, c.want)
			if digest() != before {
				t.Error("the database changed")
			}
		})
	}
}

func TestFaultsOfThePublicURL(t *testing.T) {
	b := servertest.Demo(t, func(c *server.Config) { c.Address.Public = true })
	pass, keep := func(*http.Request) {}, func(*http.Response) {}
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	moodle := withoutPHP
	moodle.URL = b.Site.URL
	for publicURL, want := range map[string]string{
		b.Address.URL:                           "ok",
		b.Site.URL:                              "failed: Moodle's own origin",
		b.Address.URL + "/bedel":                "failed: no path",
		"http://bedel.invalid":                  "failed: not https",
		other.URL:                               "warning: HTTP 404",
		front(t, b.Address.URL, pass, keep).URL: "warning: restart it with --public-url",
		front(t, b.Address.URL, func(r *http.Request) { r.Header.Del("Authorization") }, keep).URL: "warning: drops the Authorization header",
	} {
		expect(t, doctor.Config{StateDir: t.TempDir(), Connection: moodle, PublicURL: publicURL}, "public URL: "+want)
	}
}

// withConfig adds lines to config.php until the test ends.
func withConfig(t *testing.T, moodle *moodletest.Site, lines string) {
	path := filepath.Join(moodle.Dir, "config.php")
	was, err := os.ReadFile(path)
	if err != nil {
		t.Skip("needs config.php on this machine:", err)
	}
	write := func(data []byte) {
		must(t, os.WriteFile(path, data, 0))
		time.Sleep(3 * time.Second) // OPcache looks again after two.
	}
	t.Cleanup(func() { write(was) })
	at := bytes.LastIndex(was, []byte("require_once"))
	write(bytes.Join([][]byte{was[:at], []byte(lines), was[at:]}, []byte("\n")))
}

func TestFaultsOfARealSite(t *testing.T) {
	b := servertest.Real(t)
	moodle := b.Moodle
	healthy := doctor.Config{StateDir: b.Store.Dir, Connection: server.Connection{Dir: moodle.Dir, PHP: moodle.PHP.Command}}
	with := func(change func(*server.Connection)) doctor.Config {
		config := healthy
		change(&config.Connection)
		return config
	}
	php := func(t *testing.T, harm, undo string) {
		t.Cleanup(func() { moodle.Run(t, undo, nil, nil) })
		moodle.Run(t, harm, nil, nil)
	}
	root, err := url.Parse(moodle.URL)
	must(t, err)
	const teachers = `['id' => get_config('local_bedel', 'service_teacher')]`

	t.Run("none, and nothing changes", func(t *testing.T) {
		expect(t, healthy) // Moodle may fill in a few things at its first web service request.
		before := moodle.Snapshot(t)
		expect(t, healthy, "state: ok", "PHP: ok", "permissions: ok", "database: ok", "catalogue: ok", "Host and proxy: ok", "REST: ok", "services: ok", "clock: ok: PHP, the database, the web server")
		for _, table := range before.Changed(moodle.Snapshot(t)) {
			if table != "logstore_standard_log" { // It notes the probe's unknown token.
				t.Errorf("%s changed", table)
			}
		}
	})
	t.Run("PHP", func(t *testing.T) {
		expect(t, with(func(c *server.Connection) { c.Dir, c.URL = t.TempDir(), moodle.URL }), "PHP: failed: --moodle", "REST: ok")
	})
	t.Run("database", func(t *testing.T) {
		withConfig(t, moodle, `$CFG->dbname = 'bedel_no_such_database';`)
		expect(t, healthy, "PHP: ok", "database: failed: config.php")
	})
	t.Run("DSN", func(t *testing.T) {
		expect(t, with(func(c *server.Connection) { c.DSN = "mysql://a:b@/moodle?socket=" + t.TempDir() + "/none" }), "database: failed: --moodle-db", "REST: ok")
	})
	t.Run("REST and services", func(t *testing.T) {
		php(t, `set_config('enablewebservices', 0);`, `set_config('enablewebservices', 1);`)
		expect(t, healthy, "REST: failed: bedel serve", "services: failed: Turn on web services", "clock: ok")
	})
	t.Run("disabled service", func(t *testing.T) {
		php(t, `$DB->set_field('external_services', 'enabled', 0, `+teachers+`);`, `$DB->set_field('external_services', 'enabled', 1, `+teachers+`);`)
		expect(t, healthy, "services: failed: Bedel: teacher")
	})
	t.Run("Host", func(t *testing.T) {
		expect(t, with(func(c *server.Connection) { c.Host = "moodle.invalid" }), "Host and proxy: failed: --moodle-host", "REST: skipped")
	})
	t.Run("reverseproxy", func(t *testing.T) {
		withConfig(t, moodle, `$CFG->reverseproxy = true;`)
		expect(t, healthy, "Host and proxy: failed: --moodle-host its internal name")
		expect(t, with(func(c *server.Connection) { c.Dial, c.Host = root.Host, "moodle.invalid" }), "Host and proxy: ok: reverseproxy on", "REST: ok")
	})
	t.Run("sslproxy", func(t *testing.T) {
		if root.Scheme != "http" {
			t.Skip("needs a site on plain HTTP")
		}
		const https = `$CFG->wwwroot = str_replace('http:', 'https:', $CFG->wwwroot);`
		dialled := with(func(c *server.Connection) { c.Dial = root.Host })
		for _, c := range [][2]string{
			{https, "failed: set $CFG->sslproxy"}, {`$CFG->sslproxy = true;`, "failed: remove sslproxy"}, {https + `$CFG->sslproxy = true;`, "ok: sslproxy on"},
		} {
			t.Run("", func(t *testing.T) {
				withConfig(t, moodle, c[0])
				expect(t, dialled, "Host and proxy: "+c[1])
			})
		}
	})
	t.Run("clock and data root", func(t *testing.T) {
		php(t, `mkdir("$CFG->dataroot/bedel-doctor", 0500);`, `rmdir("$CFG->dataroot/bedel-doctor");`)
		late := front(t, moodle.URL, func(*http.Request) {}, func(r *http.Response) {
			r.Header.Set("Date", time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat))
		})
		expect(t, with(func(c *server.Connection) { c.Dial = late.URL }), "clock: failed: the web server", "permissions: failed: chown -R")
	})
	t.Run("maintenance", func(t *testing.T) {
		php(t, `set_config('maintenance_enabled', 1);`, `set_config('maintenance_enabled', 0);`)
		expect(t, healthy, "catalogue: warning: maintenance")
	})
	t.Run("plugin and guard", func(t *testing.T) {
		if settings, _ := b.Site.DB.PluginSettings(t.Context(), "local_mcpconnector"); settings["version"] == "" {
			t.Skip("needs local_mcpconnector")
		}
		config, link := healthy, pluginsite.Link{Panel: b.Plugin, URL: b.Address.URL}
		config.PublicURL = b.Address.URL
		must(t, link.Connect(t.Context()))
		defer func() { must(t, link.Disconnect(context.WithoutCancel(t.Context()))) }()
		t.Run("blocked", func(t *testing.T) {
			withConfig(t, moodle, `$CFG->curlsecurityblockedhosts = '127.0.0.0/8';`)
			expect(t, config, "plugin: failed: licence", "outbound guard: failed: curlsecurityblockedhosts")
		})
		withConfig(t, moodle, `$CFG->curlsecurityblockedhosts = $CFG->curlsecurityallowedport = '';`)
		must(t, link.Verify(t.Context()))
		expect(t, config, "plugin: ok", "outbound guard: ok", "public URL: ok")
		moodle.Run(t, `set_config('mcp_url', '', 'local_mcpconnector');`, nil, nil)
		expect(t, config, "plugin: failed: mcp_url")
	})
	t.Run("grants", func(t *testing.T) {
		var sql strings.Builder
		must(t, doctor.PrintGrants(t.Context(), &sql, healthy, "bedel"))
		got := map[string]bool{}
		for _, table := range []string{"external_tokens", "folder", "sessions"} {
			got[table] = strings.Contains(strings.ReplaceAll(sql.String(), "`", `"`), "_"+table+`" TO`)
		}
		if diff := cmp.Diff(map[string]bool{"external_tokens": true, "folder": true, "sessions": false}, got); diff != "" {
			t.Error(diff)
		}
	})
}
