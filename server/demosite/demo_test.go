package demosite_test

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/scope"
)

const siteInfo = "core_webservice_get_site_info"

func TestTokens(t *testing.T) {
	d, ctx := start(t), t.Context()
	s := simulatedStage(t, d)
	services, err := d.Site.Services(ctx)
	if err != nil || len(services) != len(catalog.Roles) {
		t.Fatalf("Services() = %v, %v", services, err)
	}
	user, err := d.Site.DB.FindUser(ctx, "Student3")
	if err != nil {
		t.Fatal(err)
	}
	role, err := d.Site.DB.HighestRole(ctx, user.ID)
	if err != nil || role != catalog.Student {
		t.Fatalf("HighestRole() = %v, %v", role, err)
	}
	minted, err := d.Site.Admin.MintToken(ctx, user.ID, services[role], "test")
	if err != nil {
		t.Fatal(err)
	}
	stored, err := d.Site.DB.Token(ctx, minted.Secret)
	if err != nil || stored.ID != minted.ID || stored.Check(time.Now(), netip.Addr{}) != nil {
		t.Fatalf("Token() = %+v, %v", stored, err)
	}
	s.tokens["student3"] = minted.Secret
	s.want("student3", siteInfo, `{}`, `.username`, `"student3"`)
	s.refused("student3", "core_user_delete_users", `{userids: [3]}`, "accessexception")

	second, err := d.Site.Admin.MintToken(ctx, user.ID, services[role], "second")
	if err != nil {
		t.Fatal(err)
	}
	if err := d.Site.Admin.DeleteToken(ctx, minted); err != nil {
		t.Fatal(err)
	}
	s.refused("student3", siteInfo, `{}`, "invalidtoken")
	if _, err := d.Site.DB.Token(ctx, minted.Secret); !errors.Is(err, moodledb.ErrNotFound) {
		t.Errorf("a deleted token gave %v", err)
	}
	s.tokens["student3"] = second.Secret
	s.want("student3", siteInfo, `{}`, `.username`, `"student3"`)
}

// The look-ups behind course limits and previews must find every table and column that they need.
func TestScopeRunsUnchanged(t *testing.T) {
	d, ctx := start(t), t.Context()
	rules, err := scope.New(ctx, d.Site.DB, d.Site.Catalog())
	if err != nil {
		t.Fatal(err)
	}
	s := simulatedStage(t, d)
	s.observe = func(f *catalog.Function, user string, args map[string]any, result any) {
		id := int64(s.vars["$"+user].(float64))
		_, confineErr := rules.Confine(ctx, f, args, id, []int64{2})
		_, filterErr := rules.Filter(ctx, f, result, []int64{2})
		_, coursesErr := rules.Courses(ctx, f, args)
		_, subjectsErr := rules.Subjects(ctx, f, args, id)
		for _, err := range []error{confineErr, filterErr, coursesErr, subjectsErr} {
			if _, refusal := errors.AsType[*scope.Refusal](err); err != nil && !refusal {
				t.Errorf("%s: %v", f.Name, err)
			}
		}
	}
	runScenarios(s)
}

func TestNotSimulated(t *testing.T) {
	s := simulatedStage(t, start(t))
	s.refused("admin", "core_cohort_get_cohorts", `{}`, "notsimulated")
	s.refused("admin", "core_cohort_get_cohorts", `{colour: "red"}`, "invalidparameter")
}

func TestHooks(t *testing.T) {
	d := start(t)
	s := simulatedStage(t, d)
	before := d.Calls(siteInfo)
	restore := d.Answer(siteInfo, `{"exception":"x","errorcode":"sitepolicynotagreed","message":"m"}`)
	s.refused("teacher", siteInfo, `{}`, "sitepolicynotagreed")
	restore()
	s.want("teacher", siteInfo, `{}`, `.sitename`, `"Bedel Demo School (simulated)"`)
	s.do("teacher", "mod_assign_get_assignments", `{}`)
	if one, all := d.Calls(siteInfo), d.Calls(""); one != before+2 || all != before+3 {
		t.Errorf("counted %d and %d after %d", one, all, before)
	}
}

// The package's documentation promises these facts, and other tests rely on them.
func TestSchool(t *testing.T) {
	s := simulatedStage(t, start(t))
	s.want("teacher", "core_enrol_get_users_courses", `{userid: $teacher}`, `map([.id, .shortname, .enrolledusercount])`, `[[2, "BIO101", 11], [3, "HIST201", 9], [4, "MATH101", 9]]`)
	s.want("teacher", "mod_assign_get_assignments", `{}`, `.courses | map(.assignments | map(.duedate < now)) | unique`, `[[true, true, false]]`)
	s.want("teacher", "gradereport_user_get_grade_items", `{courseid: 2}`, `.usergrades | map(select(.gradeitems[-1] | .graderaw and .graderaw < .grademax / 2).userid - $teacher)`, `[4, 9]`)
	s.want("teacher", "core_enrol_get_enrolled_users", `{courseid: 2}`, `map(select(.lastcourseaccess < now - 14 * 86400).id - $teacher)`, `[7]`)
}

func TestReadsBesideWrites(t *testing.T) {
	d := start(t)
	secret := token(t, d, "teacher")
	client := d.Site.REST.WithToken(secret)
	var g errgroup.Group
	for range 50 {
		g.Go(func() error {
			if _, err := d.Site.DB.Token(t.Context(), secret); err != nil {
				return err
			}
			_, err := client.Call(t.Context(), rest.Request{Function: "mod_forum_add_discussion", Args: map[string]any{"forumid": int64(1), "subject": "s", "message": "m"}})
			return err
		})
	}
	if err := g.Wait(); err != nil {
		t.Fatal(err)
	}
	var n int
	if err := d.Site.DB.QueryRow(t.Context(), "SELECT COUNT(*) FROM {forum_discussions} WHERE name = 's'").Scan(&n); err != nil || n != 50 {
		t.Errorf("%d discussions, %v", n, err)
	}
}
