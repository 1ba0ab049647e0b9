package reports_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/google/go-cmp/cmp"
	"github.com/itchyny/gojq"
)

// An asker calls reports with one key. Arguments, queries and expectations are
// jq, in which $id holds ids by name.
type asker struct {
	key *servertest.Key
	ids map[string]any
}

func newAsker(t *testing.T, b *servertest.Bedel, spec keys.Spec, ids map[string]any) asker {
	t.Helper()
	return asker{b.Key(t, spec), ids}
}

// helpers shorten queries: day gives a date as days from the fixture's time.
const helpers = `def day: if . then (. - $id.now) / 86400 | round else null end;
	def names: (. // []) | map(.name | split(" ")[0]);
	def brief(f): (. // []) | map([(.name | split(" ")[0]), (f | values)] | join(" ")) | sort;
	def row($name): .[] | select(.cmid == $id[$name]);`

func (a asker) jq(t *testing.T, program string, input any) any {
	t.Helper()
	query, err := gojq.Parse(helpers + "[" + program + "]")
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	code, err := gojq.Compile(query, gojq.WithVariables([]string{"$id"}))
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	value, _ := code.Run(input, a.ids).Next()
	if err, ok := value.(error); ok {
		t.Fatalf("%s: %v in %v", program, err, input)
	}
	data, _ := json.Marshal(value)
	var plain any
	if err := json.Unmarshal(data, &plain); err != nil {
		t.Fatal(err)
	}
	return plain
}

func (a asker) arguments(t *testing.T, args string) string {
	t.Helper()
	data, _ := json.Marshal(a.jq(t, args, nil).([]any)[0])
	return string(data)
}

// want calls a report once, and checks pairs of a query and its expected outputs.
func (a asker) want(t *testing.T, tool, args string, pairs ...string) {
	t.Helper()
	text := a.key.Text(t, "moodle_run_tool", fmt.Sprintf(`{"name": "moodle_%s", "arguments": %s, "raw": true}`, tool, a.arguments(t, args)))
	var result map[string]any
	if err := json.Unmarshal([]byte(text), &result); err != nil {
		t.Fatal(err)
	}
	var input any = result
	if inner, ok := result["result"]; ok {
		input = inner
	}
	for i := 0; i < len(pairs); i += 2 {
		if got, want := a.jq(t, pairs[i], input), a.jq(t, pairs[i+1], nil); !cmp.Equal(got, want) {
			g, _ := json.Marshal(got)
			w, _ := json.Marshal(want)
			t.Errorf("%s %s | %s\n got %s\nwant %s", tool, args, pairs[i], g, w)
		}
	}
}

func (a asker) refused(t *testing.T, tool, args, want string) {
	t.Helper()
	got := a.key.Refusal(t, "moodle_run_tool", fmt.Sprintf(`{"name": "moodle_%s", "arguments": %s}`, tool, a.arguments(t, args)))
	if !strings.Contains(got, want) {
		t.Errorf("%s %s: refused with %q, want %q", tool, args, got, want)
	}
}

func TestOnSimulator(t *testing.T) {
	b := servertest.Demo(t)
	const biology, history = 2, 3
	teacher := newAsker(t, b, keys.Spec{User: "teacher", Write: true}, nil)
	const missing = `.assignments[] | [.name, .students, (.who | brief(.status))]`

	teacher.want(t, "missing_submissions", `{courseid: 2}`,
		missing, `["Microscope lab report", 10, ["Grace"]], ["Inheritance worksheet", 10, ["Chloe", "Eva draft", "Farid", "Grace", "Inés"]]`,
		`.missing, .assignments_not_yet_due`, `6, 1`)
	teacher.want(t, "missing_submissions", `{}`, `.courses_checked, (.assignments | length)`, `3, 6`)
	teacher.want(t, "missing_submissions", `{courseid: 2, days: 7}`, `.assignments | map(.missing)`, `[1, 5, 7]`)
	teacher.want(t, "missing_submissions", `{groupid: 2}`, missing, `["Microscope lab report", 5, []], ["Inheritance worksheet", 5, ["Farid"]]`)
	teacher.want(t, "needs_grading", `{courseid: 2}`, `.activities[] | [.name, (.who | names | sort)]`,
		`["Inheritance worksheet", ["Diego", "Hugo", "Jun"]], ["Food web poster", ["Ben", "Farid", "Jun"]]`)
	teacher.want(t, "inactive_students", `{}`, `.courses[] | [.course, .students, (.away | names)]`,
		`["BIO101", 10, ["Grace"]], ["HIST201", 8, ["Grace"]], ["MATH101", 8, ["Grace"]]`)
	teacher.want(t, "inactive_students", `{courseid: 2, days: 30}`, `.courses[].inactive`, `0`)
	teacher.want(t, "upcoming_deadlines", `{}`, `.deadlines[].name`, `"Food web poster is due", "Factory town timeline is due", "Problem set 2 is due"`)
	teacher.want(t, "upcoming_deadlines", `{days: 1}`, `.deadlines`, `[]`)
	teacher.want(t, "grade_summary", `{courseid: 2, below: 50}`, `.items[] | .name, .students, .graded, .below, (.who | brief(.percent))`,
		`"Course total", 10, 9, 2, ["Diego 35", "Inés 40"]`)
	teacher.want(t, "grade_summary", `{courseid: 2}`, `.items[] | [.graded, (.who | length)]`, `[9, 10], [9, 0], [2, 0], [0, 0]`)
	teacher.want(t, "quiz_results", `{}`, `.quizzes, .courses_checked`, `[], 3`)
	teacher.want(t, "completion_summary", `{courseid: 2}`, `.courses[].note`, `"not tracked: completion is turned off"`)

	t.Run("student", func(t *testing.T) {
		chloe := newAsker(t, b, keys.Spec{User: "student3"}, nil)
		chloe.want(t, "missing_submissions", `{}`, `.assignments[] | [.name, .who[].name]`, `["Inheritance worksheet", "you"], ["Source analysis", "you"]`)
		chloe.want(t, "upcoming_deadlines", `{courseid: 2}`, `.deadlines[].status`, `"not submitted"`)
		chloe.want(t, "grade_summary", `{courseid: 2}`, `.items[0].who | brief(.percent)`, `["you 73"]`)
		chloe.refused(t, "needs_grading", `{}`, "needs the role teacher")
		chloe.refused(t, "missing_submissions", `{groupid: 1}`, "about you alone")
	})

	t.Run("course-limited key", func(t *testing.T) {
		limited := newAsker(t, b, keys.Spec{User: "teacher", Courses: []string{fmt.Sprint(history)}, Tools: []string{"moodle_*"}}, nil)
		for _, tool := range []string{"missing_submissions", "needs_grading", "grade_summary", "inactive_students", "upcoming_deadlines"} {
			limited.want(t, tool, `{}`, `[.. | .courseid? | values] | unique`, `[3]`)
			limited.refused(t, tool, fmt.Sprintf(`{courseid: %d}`, biology), "course")
			limited.refused(t, tool, `{groupid: 1}`, "limited to certain courses")
		}
	})

	t.Run("bad input", func(t *testing.T) {
		teacher.refused(t, "missing_submissions", `{courseid: 99}`, "no course 99")
		teacher.refused(t, "missing_submissions", `{cmid: 9999}`, "cmid 9999 is no activity")
		teacher.refused(t, "missing_submissions", `{cmid: 1}`, "cmid 1 is no assignment")
		teacher.refused(t, "missing_submissions", `{courseid: 3, groupid: 1}`, "no group 1")
		teacher.refused(t, "inactive_students", `{days: -1}`, "from 0 to 3650")
		teacher.refused(t, "quiz_results", `{below: 0.5}`, "give 50")
	})

	t.Run("after changes", func(t *testing.T) {
		write := func(tool string, args map[string]any) {
			if _, err := teacher.key.Run(t.Context(), gateway.Request{Tool: tool, Arguments: args}); err != nil {
				t.Fatal(err)
			}
		}
		const chloe, worksheet = int64(6), int64(2)
		write("mod_assign_save_user_extensions", map[string]any{"assignmentid": worksheet, "userids": []any{chloe}, "dates": []any{time.Now().Unix() + 3600}})
		teacher.want(t, "missing_submissions", `{courseid: 2}`, `.assignments[1] | .missing, .due_later`, `4, 1`)
		teacher.want(t, "upcoming_deadlines", `{days: 1}`, `.deadlines[] | .name, .students`, `"Inheritance worksheet is due", 1`)
	})
}
