package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/generator/introspect"
	"github.com/bedel-mcp/bedel/internal/moodletest/testplugin"
)

// bump changes the site's fingerprint as a plugin's upgrade would.
func (r realSite) bump() {
	r.run(`$last = $DB->get_records('external_functions', null, 'id DESC', '*', 0, 1);
		$DB->delete_records('external_functions', ['id' => key($last)]);
		$DB->insert_record('external_functions', current($last));`, nil)
}

// always runs code even during maintenance or an upgrade.
func (r realSite) always(code string) {
	r.t.Helper()
	check(r.t, r.moodle.PHP.RunDuringUpgrade(context.WithoutCancel(r.t.Context()), `<?php require_once("$CFG->libdir/adminlib.php"); `+code, nil, nil))
}

func TestMaintenanceAndUpgrades(t *testing.T) {
	r := freshSite(t)
	hash := r.column("SELECT value FROM {config} WHERE name = 'allversionshash'")[0]
	reopen := func() {
		r.always(`@unlink("$CFG->dataroot/climaintenance.html"); set_config('maintenance_enabled', 0);
			unset_config('upgraderunning'); set_config('allversionshash', '` + hash + `');`)
	}
	t.Cleanup(reopen)
	r.setUp()
	r.always(`enable_cli_maintenance_mode();`)
	if _, err := r.sharedCheck(t.Context(), false); err != nil || !r.Status().CLIMaintenance {
		t.Errorf("maintenance that began between two probes: %+v, %v", r.Status(), err)
	}
	reopen()
	first := r.Catalog()
	state := func(s Status) [3]bool { return [3]bool{s.Maintenance, s.CLIMaintenance, s.Upgrading} }
	for code, want := range map[string][3]bool{
		`set_config('maintenance_enabled', 1);`:       {true, false, false},
		`enable_cli_maintenance_mode();`:              {true, true, false},
		`set_config('allversionshash', 'older');`:     {false, false, true},
		`set_config('upgraderunning', time() + 300);`: {false, false, true},
	} {
		r.always(code)
		if got := state(refresh(t, r.Site)); got != want {
			t.Errorf("after %s: got %v, want %v", code, got, want)
		}
		restarted := r.connect(r.config)
		if _, err := restarted.Plan(t.Context()); err != nil || state(restarted.Status()) != want || restarted.Catalog().Function(siteInfo) == nil {
			t.Errorf("a restart after %s: %+v, %v", code, restarted.Status(), err)
		}
		reopen()
		if got := state(refresh(t, r.Site)); got != [3]bool{} || r.Catalog() != first {
			t.Errorf("after undoing %s: got %v", code, got)
		}
	}
}

func TestCacheAndFailingPHP(t *testing.T) {
	r := freshSite(t)
	// This PHP counts its runs, and fails once told to.
	dir := t.TempDir()
	wrapper := fmt.Sprintf("echo >> %[1]s/runs; [ -e %[1]s/broken ] && echo no PHP today >&2 && exit 1; exec %s", dir, cmp.Or(r.config.PHP, "php"))
	check(t, os.WriteFile(filepath.Join(dir, "php"), []byte(wrapper), 0o600))
	runs := func() int {
		lines, _ := os.ReadFile(filepath.Join(dir, "runs"))
		os.Remove(filepath.Join(dir, "runs"))
		return len(lines)
	}
	r.config.PHP = "sh " + dir + "/php"
	check(t, (&introspect.PHP{Command: r.config.PHP, Dir: r.config.Dir}).Run(t.Context(), "<?php return 1;", nil, nil))
	oneScript := runs()
	s := r.connect(r.config)
	_, err := s.sharedCheck(t.Context(), false)
	if got := runs(); err != nil || got != oneScript {
		t.Errorf("connecting with a cache and one poll took %d PHP processes, want %d: %v", got, oneScript, err)
	}

	first := s.Catalog()
	r.bump()
	check(t, os.WriteFile(filepath.Join(dir, "broken"), nil, 0o600))
	wantError(t, s.Refresh(t.Context()), "no PHP today")
	runs()
	_, err = s.sharedCheck(t.Context(), false)
	wantError(t, err, "keeping the last good catalogue")
	if s.Catalog() != first || runs() != 0 {
		t.Error("a failure must keep the catalogue, and not be retried at every poll")
	}
	check(t, os.Remove(filepath.Join(dir, "broken")))
	if refresh(t, s).CatalogErr != nil || s.Catalog() == first {
		t.Error("no recovery")
	}

	cached, err := filepath.Glob(filepath.Join(r.config.CacheDir, "*"))
	if err != nil || len(cached) != 1 {
		t.Fatalf("the cache holds %v, %v", cached, err)
	}
	check(t, os.WriteFile(cached[0], []byte("{"), 0o600))
	if r.connect(r.config).Catalog().Function(siteInfo) == nil {
		t.Error("a damaged cache was not replaced")
	}
	_, err = Connect(t.Context(), Config{Dir: dir, PHP: r.moodle.PHP.Command})
	wantError(t, err, "give --moodle the directory")
}

func TestWithoutPHP(t *testing.T) {
	r := freshSite(t)
	services := r.setUp()
	token := r.mint(r.user("site_plain", ""), services[catalog.User])
	path := filepath.Join(t.TempDir(), "catalog.json")
	check(t, r.Catalog().Save(path))
	db, err := r.seen.facts.Database.Config()
	check(t, err)
	options := url.Values{"host": {db.Host}, "prefix": {db.Prefix}, "schema": {db.Schema}, "ssl": {db.SSL}}
	dsn := fmt.Sprintf("%s://%s@:%s/%s?%s", db.Dialect, url.UserPassword(db.User, db.Password), db.Port, db.Name, options.Encode())

	r.Site = r.connect(Config{CatalogFile: path, URL: r.URL + "/", DSN: dsn})
	found, err := r.Services(t.Context())
	if err != nil || !maps.Equal(found, services) || r.Admin != nil || strings.HasSuffix(r.URL, "/") {
		t.Errorf("services %v, %v; want %v", found, err, services)
	}
	_, err = r.DB.Token(t.Context(), token.Secret)
	check(t, errors.Join(err, r.Refresh(t.Context()), r.call(token, siteInfo)))
}

func TestWatchFollowsAPlugin(t *testing.T) {
	const function = testplugin.Prefix + "get_note"
	r := freshSite(t)
	service := r.setUp()[catalog.Admin]
	token := r.mint(r.user("site_manager", "manager"), service)
	held := func() bool {
		names, err := r.DB.ServiceFunctions(t.Context(), service)
		check(t, err)
		return slices.Contains(names, function)
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { r.Watch(ctx, slog.New(slog.NewTextHandler(t.Output(), nil))) })

	testplugin.Install(t, r.moodle.Dir)
	installed, calls := time.Now(), 0
	for ; r.Catalog().Function(function) == nil; calls++ {
		if time.Since(installed) > time.Minute {
			t.Fatalf("the plugin went unnoticed: %+v", r.Status())
		}
		check(t, r.call(token, siteInfo))
	}
	t.Logf("noticed after %v, with %d calls answered meanwhile", time.Since(installed).Round(time.Second), calls)
	check(t, r.call(token, function))
	if skipped := r.Catalog().Skipped; len(skipped) != len(testplugin.Broken) || !held() {
		t.Errorf("skipped %v; in the service: %v", skipped, held())
	}

	testplugin.Remove(t, r.moodle.Dir)
	if status := refresh(t, r.Site); status.Upgrading || r.Catalog().Function(function) != nil || held() {
		t.Errorf("the removed plugin is still served: %+v", status)
	}
	check(t, r.call(token, siteInfo))
}
