package scope

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFilter(t *testing.T) {
	x := newFixture(t)
	for _, c := range []struct{ function, result, want string }{
		{"core_enrol_get_users_courses", `[{'id': 3}, {'id': 2}, {'id': 1}, {}]`, `[{'id': 2}]`},
		{"core_enrol_get_users_courses", `[{'id': 3}]`, `[]`},
		{"core_course_search_courses", `{'total': 2, 'courses': [{'id': 2}, {'id': 3}]}`, `{'total': 1, 'courses': [{'id': 2}]}`},
		{"core_course_get_courses_by_field",
			`{'courses': [{'id': 3}], 'warnings': [{'item': 'course', 'itemid': 3}, {'item': 'course', 'itemid': 2}, {'item': 'module', 'itemid': 3}]}`,
			`{'courses': [], 'warnings': [{'item': 'course', 'itemid': 2}, {'item': 'module', 'itemid': 3}]}`},
		{"core_enrol_get_enrolled_users",
			`[{'id': 20}, {'id': 21, 'enrolledcourses': [{'id': 2}, {'id': 3}]}]`, `[{'id': 20}, {'id': 21, 'enrolledcourses': [{'id': 2}]}]`},
		{"core_user_get_users_by_field", `[{'id': 21}, {'id': 30}, {'id': 90}]`, `[{'id': 21}]`},
		{"gradereport_overview_get_course_grades", `{'grades': [{'courseid': 2}, {'courseid': 3}]}`, `{'grades': [{'courseid': 2}]}`},
		{"core_badges_get_user_badges", `{'badges': [{'courseid': null}, {'courseid': 2}]}`, `{'badges': [{'courseid': 2}]}`},
		{"core_calendar_get_calendar_events", `{'events': [{'courseid': 0}, {'courseid': 1}, {'courseid': 2}, {'courseid': 3}]}`, `{'events': [{'courseid': 2}]}`},
		{"core_calendar_get_calendar_monthly_view",
			`{'courseid': 1, 'filter_selector': 'History', 'weeks': [{'days': [{'daytitle': '3 events', 'events': [{'id': 1}, {'course': {'id': 3}}, {'course': {'id': 2}}]}]}]}`,
			`{'courseid': 1, 'weeks': [{'days': [{'events': [{'course': {'id': 2}}]}]}]}`},
		{"core_completion_get_course_completion_status",
			`{'completionstatus': {'completions': [{'details': {'criteria': 'Essay'}}, {'details': {'criteria': '/course/view.php?id=3'}}]}}`,
			`{'completionstatus': {'completions': [{'details': {'criteria': 'Essay'}}]}}`},
		{"core_question_search_shared_banks", `{'sharedbanks': [{'value': 21}, {'value': 31}]}`, `{'sharedbanks': [{'value': 21}]}`},
		{"core_message_get_conversations",
			`{'conversations': [{'id': 20}, {'id': 21, 'members': [{'conversations': [{'id': 30}]}]}, {'id': 30}, {'id': 31}, {'id': 90}]}`,
			`{'conversations': [{'id': 20}, {'id': 21, 'members': [{'conversations': []}]}]}`},
		{"core_message_get_messages", `{'messages': [
			{'notification': 0, 'useridfrom': 21, 'useridto': 20, 'customdata': '{\'courseid\':1}'},
			{'notification': 0, 'useridfrom': 30, 'useridto': 20},
			{'notification': 1, 'useridfrom': -10, 'useridto': 20, 'customdata': '{\'cmid\':\'21\'}'},
			{'notification': 1, 'contexturl': 'https://x/mod/forum/discuss.php?d=20#p3'},
			{'notification': 1, 'customdata': '{\'cmid\':31}', 'contexturl': 'https://x/course/view.php?id=2'},
			{'notification': 1, 'useridfrom': 21, 'useridto': 20}]}`, `{'messages': [
			{'notification': 0, 'useridfrom': 21, 'useridto': 20, 'customdata': '{\'courseid\':1}'},
			{'notification': 1, 'useridfrom': -10, 'useridto': 20, 'customdata': '{\'cmid\':\'21\'}'},
			{'notification': 1, 'contexturl': 'https://x/mod/forum/discuss.php?d=20#p3'}]}`},
	} {
		result := data(t, c.result)
		got, err := x.Filter(t.Context(), x.catalog.Function(c.function), result, biology)
		must(t, err)
		if diff := cmp.Diff(data(t, c.want), got) + cmp.Diff(data(t, c.result), result); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.function, diff)
		}
	}
}

func TestFilterWithholds(t *testing.T) {
	x := newFixture(t)
	page := func(last string) string {
		return `{'events': [` + strings.Repeat(`{'course': {'id': 2}},`, 49) + last + `]}`
	}
	for _, c := range []struct {
		function, result string
		refused          bool
	}{
		{"core_course_get_course_module", `{'cm': {'course': 3}}`, true},
		{"core_calendar_get_action_events_by_timesort", page(`{'course': {'id': 3}}`), true},
		{"core_calendar_get_action_events_by_timesort", page(`{'course': {'id': 2}}`), false},
	} {
		_, err := x.Filter(t.Context(), x.catalog.Function(c.function), data(t, c.result), biology)
		if isRefusal(err) != c.refused {
			t.Errorf("%s: %v", c.function, err)
		}
	}
}

func BenchmarkFilterAThousandUsers(b *testing.B) {
	x := newFixture(b)
	user := `{'id': 21, 'enrolledcourses': [{'id': 2}, {'id': 3}]}`
	f, result := x.catalog.Function("core_enrol_get_enrolled_users"), data(b, "["+strings.Repeat(user+",", 999)+user+"]")
	for b.Loop() {
		_, err := x.Filter(b.Context(), f, result, biology)
		must(b, err)
	}
}
