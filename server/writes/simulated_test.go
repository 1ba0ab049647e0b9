package writes_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/toolset"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// school is the simulated school with its last assignment, which is ungraded.
type school struct {
	*servertest.Bedel
	teacher              user
	assignment, ana, ben string
}

func simulated(t *testing.T) school {
	t.Helper()
	b := servertest.Demo(t)
	id := func(name string) string { return stored(t, b, `SELECT id FROM {user} WHERE username = ?`, name) }
	return school{b, as(t, b, "teacher"), stored(t, b, `SELECT MAX(id) FROM {assign} WHERE course = 2`), id("student1"), id("student2")}
}

func TestGradesAreCheckedReadBackAndUndone(t *testing.T) {
	s := simulated(t)
	s.teacher.refused(saveGrade, oneGrade(s.assignment, gradeRow(s.ana, 150)), "150 is outside 0 to")
	first := s.teacher.do(saveGrade, oneGrade(s.assignment, gradeRow(s.ana, 7.5, "<p>Good</p>")), "grade: no grade → 7.5", "2 changed")
	second := s.teacher.do(saveGrades, manyGrades(s.assignment, gradeRow(s.ana, 8), gradeRow(s.ben, 9)), "7.5 → 8")
	s.teacher.refused("moodle_undo", undoing(t, first), "changed since", "is now 8")
	s.teacher.undo(second, "8 → 7.5", "9 → no grade")
	s.teacher.undo(first, `"<p>Good</p>" → none`)
	s.teacher.refused("moodle_undo", undoing(t, first), "nothing to undo")
	holds(t, s.Bedel, "-1,-1", `SELECT grade FROM {assign_grades} WHERE assignment = ?`, s.assignment)

	extended := s.teacher.do(saveExtensions, f(`{"assignmentid":%s,"userids":[%s],"dates":["2040-01-31"]}`, s.assignment, s.ana), "none → Tue 2040-01-31 23:59:59")
	s.teacher.undo(extended, "→ none")
}

func TestAWriteThatMoodleIgnoresFails(t *testing.T) {
	s := simulated(t)
	s.Demo.Answer(saveGrade, `null`)
	s.teacher.refused(saveGrade, oneGrade(s.assignment, gradeRow(s.ana, 5)), "did not apply", "still no grade (not applied: asked for 5)")
	if records, err := s.Audit.List(t.Context(), audit.Filter{Limit: 1}); err != nil || records[0].Outcome != audit.Failed {
		t.Errorf("recorded %+v, %v", records, err)
	}
}

func TestAWriteThatMoodleMayStillFinishIsNotCalledUnapplied(t *testing.T) {
	s := simulated(t)
	args := oneGrade(s.assignment, gradeRow(s.ana, 5))
	restore := s.Demo.Answer(saveGrade, `<html>The gateway timed out</html>`)
	message := s.teacher.refused(saveGrade, args, "no grade → 5 (not verified)")
	restore()
	s.teacher.do(saveGrade, args) // It lands after all.
	s.teacher.undo(message, "5 → no grade")
}

func TestOtherWritesSayThatTheyAreNotVerified(t *testing.T) {
	s := simulated(t)
	forum := stored(t, s.Bedel, `SELECT MIN(id) FROM {forum} WHERE course = 2`)
	s.teacher.do("mod_forum_add_discussion", `{"forumid":`+forum+`,"subject":"Hi","message":"Hello"}`, "sent but not verified")
	s.teacher.do("core_message_send_instant_messages", `{"messages":[{"touserid":`+s.ana+`,"text":"Hi"}]}`, "not verified, because the simulated school lacks")
	s.teacher.do(toolset.Schema, `{"name":"`+saveGrade+`"}`, `"pitfalls"`, "-1 means no grade")
}

func TestSimulatedGroupsEnrolmentsAndEventsAreUndone(t *testing.T) {
	s := simulated(t)
	admin := stored(t, s.Bedel, `SELECT id FROM {user} WHERE username = 'admin'`)
	for tool, args := range map[string]string{
		"core_group_create_groups": `{"groups":[{"courseid":2,"name":"Lab Z","description":""}]}`,
		"enrol_manual_enrol_users": `{"enrolments":[{"courseid":2,"roleid":5,"userid":` + admin + `}]}`,
	} {
		s.teacher.undo(s.teacher.do(tool, args, "no → yes"), "yes → no")
	}
	s.teacher.do("core_calendar_create_calendar_events", `{"events":[{"name":"Trip","courseid":2,"timestart":"2040-05-01"}]}`, "0 → 1")
}

func TestUndoKeepsToTheKeysPresentLimits(t *testing.T) {
	s := simulated(t)
	graded := undoing(t, s.teacher.do(saveGrade, oneGrade(s.assignment, gradeRow(s.ana, 7.5))))
	made := undoing(t, s.teacher.do("core_group_create_groups", `{"groups":[{"courseid":2,"name":"Lab Z","description":""}]}`))
	for _, test := range []struct {
		spec         keys.Spec
		change, want string
	}{
		{keys.Spec{User: "admin", Write: true}, graded, "no change of yours"},
		{keys.Spec{User: "teacher"}, graded, "read-only"},
		{keys.Spec{User: "teacher", Write: true, Courses: []string{"3"}}, graded, "limited to certain courses"},
		{keys.Spec{User: "teacher", Write: true, Role: catalog.Student}, graded, "needs the role"},
		{keys.Spec{User: "teacher", Write: true, Tools: []string{gateway.UndoTool}}, graded, "allowed tools"},
		{keys.Spec{User: "teacher", Write: true, Tools: []string{gateway.UndoTool, "core_group_create_groups"}}, made, "core_group_delete_groups"},
	} {
		message := s.Key(t, test.spec).Refusal(t, gateway.UndoTool, test.change)
		contains(t, message, test.want)
		lacks(t, message, "7.5")
	}
	narrow := user{s.Key(t, keys.Spec{User: "teacher", Write: true, Courses: []string{"2"}, Tools: []string{gateway.UndoTool, saveGrade}}), t, strings.Clone}
	narrow.confirm(gateway.UndoTool, graded, "7.5 → no grade")
}

func TestPreviewRunsNothingAndItsTokenRunsOnlyWhatItShowed(t *testing.T) {
	s := simulated(t)
	call := toolset.Call{Name: saveGrade, Arguments: []byte(oneGrade(s.assignment, gradeRow(s.ana, 8)))}
	session, err := s.teacher.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	preview := func() *gateway.Preview {
		p, err := call.Preview(t.Context(), session)
		if err != nil || p.Effect != catalog.Write || p.Destructive || len(p.Rows) != 1 || p.Rows[0].After != "8" {
			t.Fatalf("previewed %+v, %v", p, err)
		}
		return p
	}
	stale := preview()
	if n := s.Demo.Calls(saveGrade); n > 0 {
		t.Fatalf("the preview made %d writes", n)
	}
	s.teacher.do(saveGrade, oneGrade(s.assignment, gradeRow(s.ana, 6)))
	call.Confirm = stale.Token
	if _, err := call.Do(t.Context(), session); err == nil {
		t.Error("the call ran although the grade had changed since its preview")
	}
	call.Confirm = preview().Token
	result, err := call.Do(t.Context(), session)
	contains(t, f("%s %v", result.JSON, err), "6 → 8")
}

func TestValuesAreSealedAndGoWithTheirAuditRecord(t *testing.T) {
	s := simulated(t)
	s.teacher.do(saveGrade, oneGrade(s.assignment, gradeRow(s.ana, 5, "First words")))
	s.teacher.do(saveGrade, oneGrade(s.assignment, gradeRow(s.ana, 5, "Second words")))
	records, err := s.Audit.List(t.Context(), audit.Filter{Limit: 1})
	if err != nil {
		t.Fatal(err)
	}
	change, err := s.Gateway.ChangeOf(t.Context(), records[0].ID)
	if err != nil {
		t.Fatal(err)
	}
	contains(t, f("%v", change.Rows), `"First words" → "Second words"`)
	var all, plain int
	err = s.Store.QueryRow(`SELECT COUNT(*), COUNT(CASE WHEN sealed LIKE '%words%' THEN 1 END) FROM changes`).Scan(&all, &plain)
	if err != nil || all == 0 || plain > 0 {
		t.Fatalf("%d of %d stored changes are in plain text: %v", plain, all, err)
	}
	if err := s.Audit.Prune(t.Context(), time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if err := s.Store.QueryRow(`SELECT COUNT(*) FROM changes`).Scan(&all); err != nil || all != 0 {
		t.Errorf("%d changes outlived the audit: %v", all, err)
	}
	if _, err := s.Gateway.ChangeOf(t.Context(), records[0].ID); !errors.Is(err, gateway.ErrNoChange) {
		t.Errorf("after pruning: %v", err)
	}
}

func TestEachIsOneChangeWithProgress(t *testing.T) {
	s := simulated(t)
	each := func(users ...string) string {
		return f(`{"name":%q,"arguments":%s,"each":[{"userid":%s}]}`, saveGrade, oneGrade(s.assignment, gradeRow(0, 5)), strings.Join(users, `},{"userid":`))
	}
	s.teacher.refused(toolset.Run, each(s.ana, s.ben, s.ana), "each[0] and each[2] both change")

	reports := make(chan *mcp.ProgressNotificationParams, 2)
	client := s.teacher.Connect(t, &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
		reports <- req.Params
	}})
	args, _ := catalog.ParseArguments([]byte(each(s.ana, s.ben)))
	params := &mcp.CallToolParams{Name: toolset.Run, Arguments: args}
	params.SetProgressToken("grades")
	result, err := client.CallTool(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	for done := 0.0; done < 2; {
		select {
		case report := <-reports:
			if done = report.Progress; report.Total != 2 || report.ProgressToken != "grades" {
				t.Errorf("reported %+v", report)
			}
		case <-time.After(10 * time.Second):
			t.Fatal("no progress was reported")
		}
	}
	contains(t, s.teacher.undo(result.Content[0].(*mcp.TextContent).Text), `"restored":2`)
}
