package site

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	_ "modernc.org/sqlite"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

func catalogOf(t *testing.T, names ...string) *catalog.Catalog {
	t.Helper()
	var functions []*catalog.Function
	for _, name := range names {
		functions = append(functions, &catalog.Function{Name: name, Params: &catalog.Node{Kind: catalog.Object}})
	}
	cat, err := catalog.New("5.1", functions, nil)
	if err != nil {
		t.Fatal(err)
	}
	return cat
}

// smallSite starts a site without PHP, and returns a way to change its database.
func smallSite(t *testing.T, from source) (*Site, func(string)) {
	t.Helper()
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxOpenConns(1)
	exec := func(statements string) {
		t.Helper()
		if _, err := db.Exec(statements); err != nil {
			t.Fatal(err)
		}
	}
	exec(`CREATE TABLE config (name TEXT PRIMARY KEY, value); INSERT INTO config VALUES ('release', '5.1 (Build: 1)');
		CREATE TABLE config_plugins (id INTEGER PRIMARY KEY, plugin, name, value); CREATE TABLE filter_active (filter, active);
		CREATE TABLE external_functions (id INTEGER PRIMARY KEY); INSERT INTO external_functions VALUES (1);
		CREATE TABLE external_services (id INTEGER PRIMARY KEY)`)
	s := New("http://lms.test", nil, moodledb.New(db, moodledb.SQLite, ""), nil, nil)
	s.source = from
	t.Cleanup(func() { s.Close() })
	if err := s.start(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s, exec
}

func refresh(t *testing.T, s *Site) Status {
	t.Helper()
	if err := s.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s.Status()
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v; want one line with %q", err, want)
	}
}

// slowSource takes two seconds over each catalogue.
type slowSource struct {
	introspected
	catalog catalog.Catalog
	loads   atomic.Int32
	broken  atomic.Bool
}

func (s *slowSource) load(context.Context, string) (*catalog.Catalog, error) {
	s.loads.Add(1)
	time.Sleep(2 * time.Second)
	if s.broken.Load() {
		return nil, errors.New("PHP broke")
	}
	return new(s.catalog), nil
}

func TestWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowSource{}
		s, exec := smallSite(t, source)
		var log strings.Builder
		var watching sync.WaitGroup
		watching.Go(func() { s.Watch(t.Context(), slog.New(slog.NewTextHandler(&log, nil))) })
		first := s.Catalog()
		time.Sleep(time.Minute)
		if s.Catalog() != first {
			t.Error("the catalogue was swapped for no reason")
		}

		source.broken.Store(true)
		exec("INSERT INTO config_plugins VALUES (1, 'local_new', 'version', '1')")
		time.Sleep(time.Minute)
		if s.Catalog() != first {
			t.Error("the last good catalogue was dropped")
		}
		wantError(t, s.Status().CatalogErr, "keeping the last good catalogue: PHP broke")

		source.broken.Store(false)
		time.Sleep(time.Minute)
		if s.Catalog() == first || s.Status().CatalogErr != nil {
			t.Errorf("no recovery: %v", s.Status().CatalogErr)
		}
		s.Close()
		watching.Wait()
		for _, line := range []string{"PHP broke", "loaded a new catalogue", "up to date with Moodle again"} {
			if strings.Count(log.String(), line) != 1 {
				t.Errorf("want %q once in:\n%s", line, &log)
			}
		}
	})
}

func TestRefreshSharesARunAndMissesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowSource{}
		s, exec := smallSite(t, source)
		exec("INSERT INTO config VALUES ('version', '2')")
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := s.Refresh(impatient); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		exec("INSERT INTO config VALUES ('maintenance_enabled', '1')")
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() {
				if err := s.Refresh(t.Context()); err != nil || !s.Status().Maintenance {
					t.Errorf("a change made during another caller's check was missed: %v", err)
				}
			})
		}
		callers.Wait()
		if n := source.loads.Load() - 1; n != 1 {
			t.Errorf("%d introspections, want 1", n)
		}
	})
}

func TestCatalogFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "catalog.json")
	if err := catalogOf(t, "a").Save(path); err != nil {
		t.Fatal(err)
	}
	s, exec := smallSite(t, file(path))
	exec("INSERT INTO external_functions VALUES (2)")
	wantError(t, s.Refresh(t.Context()), "with 1 functions, but the site is 5.1 with 2")

	if err := os.WriteFile(path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantError(t, s.Refresh(t.Context()), "keeping the last good catalogue")
	if s.Catalog().Function("a") == nil {
		t.Error("the last good catalogue was dropped")
	}

	if err := catalogOf(t, "a", "b").Save(path); err != nil {
		t.Fatal(err)
	}
	if refresh(t, s).CatalogErr != nil || s.Catalog().Function("b") == nil {
		t.Error("the new file was not loaded")
	}
	if plan, err := s.Plan(t.Context()); plan != nil || err != nil || !errors.Is(s.SetUp(t.Context()), ErrNoPHP) {
		t.Errorf("without PHP: plan %v, %v", plan, err)
	}
}

func TestStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, exec := smallSite(t, &slowSource{})
		exec(`INSERT INTO config VALUES ('timezone', 'Asia/Tokyo'), ('forcetimezone', '99'), ('upgraderunning', '1');
			INSERT INTO filter_active VALUES ('multilang', -1), ('multilang', 1)`)
		status := refresh(t, s)
		if !status.Multilang || status.Upgrading || status.Maintenance {
			t.Errorf("got %+v", status)
		}
		for setting, want := range map[string]string{
			"Europe/Paris": "+01:00", "5.5": "+05:30", "-3.0": "-03:00", "0": "+00:00",
			"99": "+09:00", "99.0": "+09:00", "": "+09:00", "Local": "+09:00", "Mars/Base": "+09:00", "NaN": "+09:00",
		} {
			if got := time.Now().In(status.UserLocation(setting)).Format("-07:00"); got != want {
				t.Errorf("timezone %q: got %s, want %s", setting, got, want)
			}
		}
		first := s.Catalog()
		exec(`REPLACE INTO config VALUES ('forcetimezone', 'America/Lima'), ('upgraderunning', '9999999999'), ('version', '2');
			UPDATE filter_active SET active = -9999 WHERE active = -1`)
		status = refresh(t, s)
		if status.Multilang || !status.Upgrading || status.UserLocation("Europe/Paris").String() != "America/Lima" || s.Catalog() != first {
			t.Errorf("got %+v", status)
		}
	})
}

func TestRESTConfig(t *testing.T) {
	const url = "https://lms.test"
	proxied := facts{URL: url, SSLProxy: true, ReverseProxy: true}
	for _, tt := range []struct {
		config Config
		facts  facts
		want   rest.Config
	}{
		{Config{}, proxied, rest.Config{URL: url}},
		{Config{Dial: "127.0.0.1:8443"}, facts{URL: url}, rest.Config{URL: url, Dial: "127.0.0.1:8443"}},
		{Config{Dial: "web:8080"}, proxied, rest.Config{URL: url, Dial: "http://web:8080", Host: "web:8080"}},
		{Config{Dial: "web:443", Host: "inner"}, proxied, rest.Config{URL: url, Dial: "web:443", Host: "inner"}},
		{Config{MaxInputVars: 50}, facts{URL: url, MaxInputVars: 9000, MaxPostBytes: 7}, rest.Config{URL: url, MaxInputVars: 50, MaxPostBytes: 7}},
	} {
		if diff := cmp.Diff(tt.want, tt.config.rest(tt.facts)); diff != "" {
			t.Errorf("%+v:\n%s", tt.config, diff)
		}
	}
}

func TestConnectSaysWhatIsMissing(t *testing.T) {
	dir := t.TempDir()
	for want, config := range map[string]Config{
		"--moodle DIR":          {},
		"add --moodle-db DSN":   {CatalogFile: "c.json", URL: "http://lms.test"},
		"was not found":         {Dir: dir, PHP: filepath.Join(dir, "php")},
		"cannot reach Moodle's": {CatalogFile: "c.json", URL: "http://lms.test", DSN: "mysql://u:pw@/m?socket=" + dir + "/none"},
	} {
		_, err := Connect(t.Context(), config)
		wantError(t, err, want)
	}
}
