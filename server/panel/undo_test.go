package panel_test

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/bedel-mcp/bedel/internal/browsertest"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/servertest"
)

// grade saves a grade for the same student each time, and returns the call's page.
func (s *served) grade(t *testing.T, key *servertest.Key, grade int) string {
	t.Helper()
	student := must(s.Site.DB.FindUser(t.Context(), "student1"))
	key.Text(t, "mod_assign_save_grade", fmt.Sprintf(`{"assignmentid":3,"userid":%d,"grade":%d,"attemptnumber":-1,"addattempt":false,"workflowstate":"",
		"applytoall":false,"plugindata":{"assignfeedbackcomments_editor":{"text":"<p>Well <b>argued</b></p>","format":1}}}`, student.ID, grade))
	return "/audit/calls/" + must(s.Audit.List(t.Context(), audit.Filter{Tool: "mod_assign_save_grade"}))[0].ID
}

func (s *served) wantGrade(t *testing.T, want float64) {
	t.Helper()
	var got float64
	check(t, s.Site.DB.QueryRow(t.Context(), `SELECT grade FROM {assign_grades} WHERE assignment = 3`).Scan(&got))
	if got != want {
		t.Fatalf("the grade is %v, want %v", got, want)
	}
}

var confirmField = regexp.MustCompile(`name="confirm" value="(\w+)"`)

func TestUndoKeepsToTheKeysLimits(t *testing.T) {
	s := start(t)
	b, key := s.as(t, s.owner), s.Key(t, keys.Spec{User: "teacher", Write: true})
	first, second := s.grade(t, key, 7), s.grade(t, key, 9)
	b.get(first).want(t, http.StatusOK, "Ana Sample", "no grade", "&lt;b&gt;argued")
	b.post(first+"/undo").want(t, http.StatusConflict, "changed since")
	b.post(second+"/undo", "confirm", "made-up").want(t, http.StatusConflict, "confirm token")
	token := confirmField.FindStringSubmatch(b.post(second+"/undo").want(t, http.StatusOK, "Put back 1 value").body)[1]

	must(s.Keys.Edit(t.Context(), key.ID, keys.Change{Write: new(false)}))
	b.post(second+"/undo", "confirm", token).want(t, http.StatusConflict, "read-only")
	s.wantGrade(t, 9)
	must(s.Keys.Edit(t.Context(), key.ID, keys.Change{Write: new(true)}))
	b.post(second+"/undo", "confirm", token).want(t, http.StatusSeeOther)
	s.wantGrade(t, 7)
	if r := must(s.Audit.List(t.Context(), audit.Filter{Tool: "moodle_undo", Outcome: audit.OK}))[0]; r.Actor == "" || r.KeyID != key.ID {
		t.Errorf("the undo is recorded as %+v", r)
	}

	must(s.Keys.Revoke(t.Context(), key.ID))
	b.post(first+"/undo").want(t, http.StatusConflict, "revoked")
	b.post("/audit/calls/none/undo").want(t, http.StatusNotFound)
}

func TestUndoInABrowser(t *testing.T) {
	chromium, s := browsertest.Open(t), start(t)
	b, path := tour{chromium, t, s.Bedel}, s.grade(t, s.Key(t, keys.Spec{User: "teacher", Write: true}), 7)
	b.open("/sign-in")
	b.Fill("[name=email]", s.owner.Email)
	b.Fill("[name=password]", uitest.Password)
	b.Follow("form:has([name=password]) button")
	b.open(path)
	b.look("change", "Before and after")
	b.Follow("#change button")
	b.look("undo", "Put back 2 values")
	s.wantGrade(t, 7)
	b.Follow("main button.primary")
	b.Expect("body", "The change is undone.")
	s.wantGrade(t, -1)
	b.Follow("#change button")
	b.look("not-undone", "nothing to undo")
}
