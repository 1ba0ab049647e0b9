package panel_test

import (
	"testing"

	"github.com/bedel-mcp/bedel/internal/browsertest"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/servertest"
)

func TestSigningInWithARealMoodle(t *testing.T) {
	moodletest.Open(t).School(t)
	b := tour{browsertest.Open(t), t, servertest.Real(t)}
	b.s.ConnectPlugin(t)
	b.s.Key(t, keys.Spec{User: "teacher", Name: "Laptop"})
	m := uitest.Member(t, b.s.Members, members.RoleAdmin, "ana")
	const withMoodle = `a[href^="/sign-in/moodle"]`

	b.open("/")
	b.Follow(withMoodle)
	b.LogInToMoodle("teacher", moodletest.Password)
	b.look("real-connections", "Laptop")
	if links := b.Text(".sidebar nav"); links != "My connections" {
		t.Errorf("a teacher who is no member is offered %q", links)
	}

	b.Follow(".account button")
	b.Fill("[name=email]", m.Email)
	b.Fill("[name=password]", uitest.Password)
	b.Follow("form.stack button")
	b.look("real-overview", "REST server answers")
	b.Follow(".account a")
	b.Fill("[name=confirm]", uitest.Password)
	b.Follow("[action$=link] button")
	b.Expect("main", "You can sign in with Moodle as teacher")

	b.Follow(".account button")
	b.open("/keys/new")
	b.Follow(withMoodle)
	b.press("[name=user]", "student1")
	b.Click("#field-user-options li")
	b.await("#reach", "tools")
	b.Follow("aside.card button")
	b.Expect(".secret", "eyJ")
	b.open("/catalogue/core_course_get_contents")
	b.look("real-tool", "courseid")
}

func TestTheOverviewLogsNoFailedLogin(t *testing.T) {
	s := withOwner(t, servertest.Real(t))
	owner := s.as(t, s.owner)
	logged := func() (n int) {
		check(t, s.Site.DB.QueryRow(t.Context(), `SELECT COUNT(*) FROM {logstore_standard_log} WHERE target = 'webservice_login'`).Scan(&n))
		return n
	}
	before := logged()
	owner.get("/").want(t, 200, "REST server answers")
	if n := logged() - before; n != 0 {
		t.Errorf("Moodle logged %d failed logins", n)
	}
}
