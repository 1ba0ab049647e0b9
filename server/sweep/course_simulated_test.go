package sweep_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

// The simulator has few of Moodle's tables, and a course limit must work with those.
func TestCourseLimitInTheSimulatedSchool(t *testing.T) {
	bedel := servertest.Demo(t)
	key := bedel.Key(t, keys.Spec{User: "teacher", Write: true, Courses: []string{"BIO101"}})
	course, user := key.Courses[0], key.UserID
	unlimited := bedel.Key(t, keys.Spec{User: "teacher"})
	other := regexp.MustCompile(`"shortname":"[^B]`)
	for tool, args := range map[string]string{
		"core_enrol_get_users_courses":     fmt.Sprintf(`{"userid": %d}`, user),
		"core_course_get_courses_by_field": `{}`,
		"mod_assign_get_assignments":       `{}`,
	} {
		request := fmt.Sprintf(`{"name": %q, "arguments": %s, "raw": true}`, tool, args)
		if got := key.Text(t, "moodle_run_tool", request); !strings.Contains(got, "BIO101") || other.MatchString(got) {
			t.Errorf("%s with the limit: %.300s", tool, got)
		}
		if got := unlimited.Text(t, "moodle_run_tool", request); !other.MatchString(got) {
			t.Errorf("%s without the limit: %.300s", tool, got)
		}
	}
	key.Text(t, "core_calendar_get_calendar_events", `{}`)
	key.Text(t, "core_message_get_messages", fmt.Sprintf(`{"useridto": %d, "read": 0}`, user))
	student, err := bedel.Demo.Site.DB.FindUser(t.Context(), "student1")
	if err != nil {
		t.Fatal(err)
	}
	if got := key.Text(t, "core_user_get_users_by_field", fmt.Sprintf(`{"field": "id", "values": ["%d"]}`, student.ID)); !strings.Contains(got, "fullname") {
		t.Errorf("a student of the course is not found: %s", got)
	}
	if got := key.Refusal(t, "core_course_get_contents", map[string]int64{"courseid": course + 1}); !strings.Contains(got, "limited to certain courses") {
		t.Errorf("another course: %s", got)
	}
	unenrol := fmt.Sprintf(`{"name": "enrol_manual_unenrol_users", "arguments": {"enrolments": [{"userid": %d, "courseid": %d}]}}`, user, course)
	if got := key.Text(t, "moodle_run_tool", unenrol); !strings.Contains(got, "Biology") || !strings.Contains(got, " enrolments") {
		t.Errorf("the preview does not name the course: %s", got)
	}
}
