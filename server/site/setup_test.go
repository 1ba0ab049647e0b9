package site

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// realSite is a real Moodle together with Bedel's link to it.
type realSite struct {
	*Site
	t      *testing.T
	moodle *moodletest.Site
	config Config
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// freshSite returns the test site with web services off and no trace of Bedel.
func freshSite(t *testing.T) realSite {
	t.Helper()
	moodle := moodletest.Open(t)
	r := realSite{t: t, moodle: moodle, config: Config{Dir: moodle.Dir, PHP: moodle.PHP.Command, CacheDir: t.TempDir()}}
	r.Site = r.connect(r.config)
	check(t, r.Uninstall(t.Context()))
	r.run(`set_config('enablewebservices', 0); set_config('webserviceprotocols', ''); set_config('enablemobilewebservice', 0);
		$DB->set_field('external_services', 'enabled', 0, ['shortname' => MOODLE_OFFICIAL_MOBILE_SERVICE]);
		$DB->execute('UPDATE {external_tokens} SET timecreated = timecreated - 60');`, nil)
	return r
}

func (r realSite) connect(config Config) *Site {
	r.t.Helper()
	s, err := Connect(r.t.Context(), config)
	check(r.t, err)
	r.t.Cleanup(func() { s.Close() })
	return s
}

func (r realSite) run(code string, input any) {
	r.t.Helper()
	r.moodle.Run(r.t, `<?php require_once("$CFG->dirroot/webservice/lib.php"); `+code, input, nil)
}

func (r realSite) setUp() map[catalog.Role]int64 {
	r.t.Helper()
	check(r.t, r.SetUp(r.t.Context()))
	services, err := r.Services(r.t.Context())
	check(r.t, err)
	return services
}

func (r realSite) column(query string, args ...any) []string {
	r.t.Helper()
	values, err := moodledb.Collect(r.t.Context(), r.DB, moodledb.Column[string], query, args...)
	check(r.t, err)
	return values
}

func (r realSite) wantPlan(plan []string, err error, starts ...string) {
	r.t.Helper()
	check(r.t, err)
	if !slices.EqualFunc(plan, starts, strings.HasPrefix) {
		r.t.Errorf("got the plan\n%s\nwant\n%s", strings.Join(plan, "\n"), strings.Join(starts, "\n"))
	}
}

func (r realSite) call(token Token, function string) error {
	_, err := r.REST.WithToken(token.Secret).Call(r.t.Context(), rest.Request{Function: function})
	return err
}

const siteInfo = "core_webservice_get_site_info"

func TestSetUpAndUninstall(t *testing.T) {
	r, ctx := freshSite(t), t.Context()
	user := r.user("site_plain", "")
	before := r.moodle.Snapshot(t)
	if _, err := r.Services(ctx); !errors.Is(err, ErrNotSetUp) {
		t.Errorf("before set-up: got %v", err)
	}
	plan, err := r.Plan(ctx)
	r.wantPlan(plan, err, slices.Concat([]string{"Turn on web services", "Turn on the REST protocol"},
		slices.Repeat([]string{`Create the service "Bedel: `}, 6), []string{"Create the system role"})...)
	t.Log(strings.Join(plan, "\n"))
	refresh(t, r.Site)
	if changed := before.Changed(r.moodle.Snapshot(t)); len(changed) > 0 {
		t.Errorf("planning and watching changed %v", changed)
	}

	var replicas sync.WaitGroup
	for range 3 {
		replicas.Go(func() {
			if err := r.SetUp(ctx); err != nil {
				t.Error(err)
			}
		})
	}
	replicas.Wait()
	after := r.moodle.Snapshot(t)
	plan, err = r.Plan(ctx)
	r.wantPlan(plan, err)
	services := r.setUp()
	refresh(t, r.Site)
	if changed := after.Changed(r.moodle.Snapshot(t)); len(changed) > 0 {
		t.Errorf("a second set-up changed %v", changed)
	}
	if made := r.column(`SELECT name FROM {external_services} WHERE name LIKE 'Bedel%' AND shortname IS NULL AND component IS NULL
		AND restrictedusers = 1 AND uploadfiles = 1 AND downloadfiles = 1`); len(made) != 6 {
		t.Errorf("services: %v", made)
	}
	for role, id := range services {
		held, err := r.DB.ServiceFunctions(ctx, id)
		check(t, err)
		for _, e := range r.Catalog().Entries() {
			if want := e.Effect != catalog.Never && e.Role <= role; slices.Contains(held, e.Name) != want {
				t.Errorf("%s in the service of %s: want %v", e.Name, role, want)
			}
		}
	}
	if got := r.column("SELECT c.capability FROM {role_capabilities} c JOIN {role} r ON r.id = c.roleid WHERE r.shortname = 'bedelkeyholder'"); !cmp.Equal(got, []string{"webservice/rest:use"}) {
		t.Errorf("the role holds %v", got)
	}
	check(t, r.call(r.mint(user, services[catalog.User]), siteInfo))

	plan, err = r.UninstallPlan(ctx)
	r.wantPlan(plan, err, slices.Concat([]string{"Turn off web services", "Turn off the REST protocol", `Delete the service "Bedel: `},
		slices.Repeat([]string{"Delete the service"}, 5), []string{`Delete the role "Bedel key holder", held by 1 user`, "Delete Bedel's record"})...)
	check(t, r.Uninstall(ctx))
	// Logs, and what Moodle makes at a user's first call.
	history := []string{"config_log", "logstore_standard_log", "cache_flags", "user_preferences", "user_private_key"}
	left := slices.DeleteFunc(before.Changed(r.moodle.Snapshot(t)), func(table string) bool {
		return slices.Contains(history, table) || strings.HasPrefix(table, "user.")
	})
	if len(left) > 0 {
		t.Errorf("uninstalling left changes in %v", left)
	}
	plan, err = r.UninstallPlan(ctx)
	r.wantPlan(plan, err)
}

func TestSetUpWakesNothingElse(t *testing.T) {
	r := freshSite(t)
	r.run(`set_config('webserviceprotocols', 'soap'); set_config('enablemobilewebservice', 1);
		$DB->set_field('external_services', 'enabled', 1, ['shortname' => MOODLE_OFFICIAL_MOBILE_SERVICE]);`, nil)
	switches := func() []string {
		return append(r.column("SELECT value FROM {config} WHERE name IN ('enablemobilewebservice', 'enablewebservices', 'webserviceprotocols') ORDER BY name"),
			r.column("SELECT enabled FROM {external_services} WHERE shortname = 'moodle_mobile_app'")...)
	}
	before := switches()
	r.setUp()
	if got := switches(); !cmp.Equal(got, []string{"0", "1", "rest", "0"}) {
		t.Errorf("after set-up: %v", got)
	}
	check(t, r.Uninstall(t.Context()))
	if got := switches(); !cmp.Equal(got, before) {
		t.Errorf("after uninstalling: %v, want %v", got, before)
	}

	r.setUp()
	r.run(`(new webservice())->update_external_service((object) [
		'id' => $DB->get_field('external_services', 'id', ['shortname' => MOODLE_OFFICIAL_MOBILE_SERVICE]), 'enabled' => 1]);`, nil)
	check(t, r.Uninstall(t.Context()))
	if got := switches(); !cmp.Equal(got[1:], []string{"1", "rest", "1"}) {
		t.Errorf("uninstalling cut off the mobile app, which was turned on after set-up: %v", got)
	}
	r.run(`$DB->set_field('external_services', 'enabled', 0, ['shortname' => MOODLE_OFFICIAL_MOBILE_SERVICE]);`, nil)
}

func TestSetUpRepairs(t *testing.T) {
	r, ctx := freshSite(t), t.Context()
	services := r.setUp()
	token := r.mint(r.user("site_plain", ""), services[catalog.User])
	r.run(`(new webservice())->delete_service($input['student']);
		$DB->update_record('external_services', ['id' => $input['teacher'], 'shortname' => 'open', 'name' => 'Bedel: student']);
		$DB->update_record('external_services', ['id' => $input['admin'], 'enabled' => 0]);
		delete_role(get_config('local_bedel', 'role'));`, services)
	_, err := r.Services(ctx)
	wantError(t, err, "lacks Bedel's service for student")
	plan, err := r.Plan(ctx)
	r.wantPlan(plan, err, `Create the service "Bedel: student 2"`, "Limit the service", "Create the system role")
	repaired := r.setUp()
	if repaired[catalog.Teacher] != services[catalog.Teacher] {
		t.Error("a renamed service was replaced")
	}
	check(t, r.call(token, siteInfo))
	_, err = r.Admin.MintToken(ctx, 2, services[catalog.Admin], "key")
	wantError(t, err, `"Bedel: admin" is disabled`)

	r.run(`set_config('enablewebservices', 0); $DB->set_field('external_services', 'restrictedusers', 0, ['id' => $input['user']]);`, services)
	refresh(t, r.Site)
	plan, err = r.Plan(ctx)
	r.wantPlan(plan, err, "Turn on web services")
}

func TestSetUpRefusesAForcedSetting(t *testing.T) {
	r := freshSite(t)
	r.setUp()
	r.run(`set_config('enablewebservices', 0); set_config('webserviceprotocols', '');`, nil)
	before := r.moodle.Snapshot(t)
	var answer struct{ Refusal string }
	forced := `<?php $CFG->config_php_settings['webserviceprotocols'] = '';` + strings.TrimPrefix(script("common", "services", "setup"), "<?php")
	r.moodle.Run(t, forced, map[string]any{"apply": true, "services": []service{}}, &answer)
	wantError(t, errors.New(answer.Refusal), "config.php fixes $CFG->webserviceprotocols")
	if changed := before.Changed(r.moodle.Snapshot(t)); len(changed) > 0 {
		t.Errorf("a refused set-up changed %v", changed)
	}
}
