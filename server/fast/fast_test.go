package fast_test

import (
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/servertest"
)

type args = map[string]any

func options(pairs ...string) []any {
	var list []any
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, args{"name": pairs[i], "value": pairs[i+1]})
	}
	return list
}

func TestNarrowedCallsShowTheSame(t *testing.T) {
	t.Run("simulated", func(t *testing.T) { testNarrowed(t, newRig(t, servertest.Demo)) })
	t.Run("real", func(t *testing.T) {
		moodletest.Open(t).School(t)
		testNarrowed(t, newRig(t, servertest.Real))
	})
}

func testNarrowed(t *testing.T, r *rig) {
	var course, assign int64
	var shortname string
	check(t, r.Site.DB.QueryRow(t.Context(), `SELECT c.id, c.shortname, a.id FROM {assign} a JOIN {course} c ON c.id = a.course
		WHERE c.shortname = 'MAT201' OR NOT EXISTS (SELECT 1 FROM {course} WHERE shortname = 'MAT201') ORDER BY a.id`).Scan(&course, &shortname, &assign))
	teacher := r.Key(t, keys.Spec{User: "teacher"})
	const people, contents, participants = "core_enrol_get_enrolled_users", "core_course_get_contents", "mod_assign_list_participants"
	in, ofAssign := args{"courseid": course}, args{"assignid": assign, "groupid": int64(0), "filter": ""}
	mine := args{"userid": teacher.UserID}
	tests := []struct {
		req          gateway.Request
		option, want string
	}{
		{gateway.Request{Tool: people, Arguments: in}, "limitfrom", ""},
		{gateway.Request{Tool: people, Arguments: in, Select: []string{"groups"}}, "userfields", "groups"},
		{gateway.Request{Tool: people, Arguments: in, Select: []string{"firstname", "roles.roleid"}}, "userfields", "firstname,roles"},
		{gateway.Request{Tool: people, Arguments: in, Select: []string{"email"}, Raw: true}, "userfields", "email"},
		{gateway.Request{Tool: people, Arguments: in, JQ: "map(keys)"}, "limitfrom", ""},
		{gateway.Request{Tool: people, Arguments: in, Select: []string{" "}, JQ: "map(keys)"}, "limitfrom", ""},
		{gateway.Request{Tool: people, Arguments: args{"courseid": course, "options": options("userfields", "city", "limitnumber", "3")}}, "userfields", "city"},
		{gateway.Request{Tool: contents, Arguments: in}, "excludecontents", "1"},
		{gateway.Request{Tool: contents, Arguments: in, Select: []string{"section"}}, "excludemodules", "1"},
		{gateway.Request{Tool: contents, Arguments: in, Select: []string{"contents.fileurl"}}, "excludecontents", ""},
		{gateway.Request{Tool: contents, Arguments: in, Raw: true}, "excludecontents", ""},
		{gateway.Request{Tool: contents, Arguments: args{"courseid": course, "options": options("excludecontents", "0")}}, "excludecontents", "0"},
		{gateway.Request{Tool: participants, Arguments: ofAssign}, "onlyids", "1"},
		{gateway.Request{Tool: participants, Arguments: ofAssign, Select: []string{"email"}}, "includeenrolments", "0"},
		{gateway.Request{Tool: participants, Arguments: ofAssign, Each: []args{{"onlyids": false}}}, "onlyids", "0"},
		{gateway.Request{Tool: "core_enrol_get_users_courses", Arguments: mine}, "returnusercount", ""},
		{gateway.Request{Tool: "core_enrol_get_users_courses", Arguments: mine, Select: []string{"shortname"}}, "returnusercount", "0"},
		{gateway.Request{Tool: gradeReport, Arguments: in}, "", ""},
	}
	if r.Moodle != nil {
		tests = append(tests, tests[0])
		tests[len(tests)-1].option, tests[len(tests)-1].want = "userfields", "email"
		tests[len(tests)-1].req = gateway.Request{Tool: people + "_with_capability", Select: []string{"users.email"}, Arguments: args{
			"coursecapabilities": []any{args{"courseid": course, "capabilities": []any{"mod/assign:submit"}}},
		}}
	}
	limited, student := r.Key(t, keys.Spec{User: "teacher", Courses: []string{shortname}}), r.Key(t, keys.Spec{User: "student1"})
	for _, test := range tests {
		doc, sent := r.same(t, teacher, test.req)
		if doc["error"] != nil {
			t.Errorf("%+v: %v", test.req, doc["error"])
		} else if got := option(sent[0], test.option); got != test.want {
			t.Errorf("%+v sent %s=%q, want %q", test.req, test.option, got, test.want)
		}
		if test.req.Select == nil && test.req.JQ == "" {
			if doc, _ := r.same(t, limited, test.req); doc["error"] != nil {
				t.Errorf("%+v with a course-limited key: %v", test.req, doc["error"])
			}
			r.same(t, student, test.req)
		}
	}
}

// The simulator lacks most of the gradebook's tables, and the list of students.
func TestSimulatedGradesFallBack(t *testing.T) {
	r := newRig(t, servertest.Demo)
	key := r.Key(t, keys.Spec{User: "admin", Write: true})
	var course int64
	check(t, r.Site.DB.QueryRow(t.Context(), "SELECT course FROM {assign} ORDER BY id").Scan(&course))
	users, err := moodledb.Collect(t.Context(), r.Site.DB, moodledb.Column[int64], "SELECT id FROM {user} WHERE username <> 'guest'")
	check(t, err)
	for _, user := range users {
		key.Text(t, "moodle_run_tool", args{"name": "enrol_manual_enrol_users", "arguments": args{
			"enrolments": []any{args{"roleid": 5, "userid": user, "courseid": course}},
		}})
	}
	if doc, _ := r.same(t, key, gateway.Request{Tool: gradeReport, Arguments: args{"courseid": course}}); len(listed(doc)) < 12 {
		t.Errorf("%d students are too few to try the database", len(listed(doc)))
	}
}

func TestLongListsAreSplit(t *testing.T) {
	large := moodletest.Open(t).School(t).Large
	r := newRig(t, servertest.Real)
	key := r.Key(t, keys.Spec{User: "teacher"})
	for _, req := range []gateway.Request{
		{Tool: "core_enrol_get_enrolled_users", Arguments: args{"courseid": large.ID}},
		{Tool: "mod_assign_list_participants", Select: strings.Fields("id email submitted"), Arguments: args{
			"assignid": large.Assignments[0].ID, "groupid": int64(0), "filter": "",
		}},
	} {
		doc, sent := r.same(t, key, req)
		if rows, _ := doc["rows"].([]any); len(sent) != 4 || len(rows) < moodletest.LargeClass {
			t.Errorf("%s gave %d rows in %d requests, want the class in 4", req.Tool, len(rows), len(sent))
		}
	}
}
