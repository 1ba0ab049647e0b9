package implied_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/toolset"
)

func TestWhatGoesWithoutSaying(t *testing.T) {
	servertest.Both(t, func(t *testing.T, b *servertest.Bedel) {
		student, teacher := b.Key(t, keys.Spec{User: "student1"}), b.Key(t, keys.Spec{User: "teacher", Write: true})
		limited := b.Key(t, keys.Spec{User: "student1", Courses: []string{"BIO101"}})
		bio := limited.Courses[0]
		teacher.Text(t, "core_message_send_instant_messages", fmt.Sprintf(`{"messages":[{"touserid":%d,"text":"Still unread"}]}`, student.UserID))
		const courseCount = `"jq":"[.events[].courseid|select(.>1)]|unique|length"`
		for _, test := range []struct {
			key        *servertest.Key
			call, want string
		}{
			{student, `"name":"core_enrol_get_users_courses"`, "BIO101"},
			{student, `"name":"core_message_get_messages"`, "Still unread"},
			{student, fmt.Sprintf(`"name":"gradereport_user_get_grade_items","arguments":{"courseid":%d},"jq":"[.usergrades[].userid]"`, bio), fmt.Sprintf(`"result":[%d]`, student.UserID)},
			{student, `"name":"core_calendar_get_calendar_events","jq":"[.events[].courseid]|unique|length>1"`, `"result":true`},
			{limited, `"name":"core_calendar_get_calendar_events",` + courseCount, `"result":1}`},
			// What is given wins, however it is spelled.
			{student, fmt.Sprintf(`"name":"core_calendar_get_calendar_events","arguments":{"Events":{"courseids":[%d]}},`, bio) + courseCount, `"result":1}`},
		} {
			if got := test.key.Text(t, toolset.Run, "{"+test.call+"}"); !strings.Contains(got, test.want) {
				t.Errorf("%s gave %.300s", test.call, got)
			}
		}
	})
}
