package scope

import (
	"strings"
	"testing"
)

func TestSubjects(t *testing.T) {
	x := newFixture(t)
	const suspendedTeacher, outsider, categoryManager = 22, 90, 91
	const (
		courses = `core_course_delete_courses {'courseids': [2, 3, 99, 2]}`
		modules = `core_course_delete_modules {'cmids': [20, 25]}`
		members = `core_group_delete_group_members {'members': [{'groupid': 20, 'userid': 21}, {'groupid': 30, 'userid': 30}]}`
		cohorts = `core_cohort_delete_cohorts {'cohortids': [90]}`
	)
	for _, c := range []struct {
		user       int64
		call, want string
	}{
		{admin, courses, `course "Biology 101" (id 2): 6 activities, 3 enrolments; course "History" (id 3): 4 activities, 1 enrolment; course 99`},
		{teacher, courses, `course "Biology 101" (id 2): 6 activities, 3 enrolments; course 3; course 99`},
		{categoryManager, courses, `course "Biology 101" (id 2): 6 activities, 3 enrolments; course 3; course 99`},
		{student, courses, `course "Biology 101" (id 2); course 3; course 99`},
		{suspendedTeacher, courses, `course 2; course 3; course 99`},
		{outsider, courses, `course 2; course 3; course 99`},

		{teacher, modules, `activity "Essay" (id 20): assign, 1 submission, in Biology 101; activity "Surprise test" (id 25): assign, 0 submissions, in Biology 101`},
		{student, modules, `activity "Essay" (id 20): assign; activity 25`},
		{student, `mod_assign_remove_submission {'userid': 21, 'assignid': 20}`, `user "Ben Student" (id 21); activity "Essay" (id 20): assign`},
		{teacher, `mod_assign_remove_submission {'userid': 21, 'assignid': 25}`, `activity "Surprise test" (id 25): assign, 0 submissions, in Biology 101`},
		{student, `mod_forum_delete_post {'postid': 21}`, `post "Re: Mitosis" (id 21)`},
		{student, `mod_forum_delete_post {'postid': 20}`, `post 20`},
		{teacher, `mod_forum_delete_post {'postid': 20}`, `post "Mitosis" (id 20): 1 direct reply, in Biology 101`},

		{teacher, members, `group "Lab A" (id 20): 1 member, in Biology 101; user "Ben Student" (id 21); group 30; user 30`},
		{outsider, members, `group 20; user 21; group 30; user 30`},
		{admin, `core_role_unassign_roles {'unassignments': [{'roleid': 5, 'userid': 30, 'contextid': 1}]}`,
			`role "student" (id 5); user "Hal Student" (id 30): 1 enrolment; context "the whole site" (id 1)`},
		{admin, `core_course_delete_categories {'categories': [{'id': 20}]}`, `course category "Science" (id 20): 2 courses, 0 subcategories`},
		// The school has no table of cohort members.
		{admin, cohorts, `cohort "Year 1" (id 90)`},
		{teacher, cohorts, `cohort 90`},
	} {
		f, args := x.call(t, c.call)
		subjects, err := x.Subjects(t.Context(), f, args, c.user)
		must(t, err)
		var lines []string
		for _, s := range subjects {
			lines = append(lines, s.String())
		}
		if got := strings.Join(lines, "; "); got != c.want {
			t.Errorf("%s by user %d:\n got %s\nwant %s", c.call, c.user, got, c.want)
		}
	}
}
