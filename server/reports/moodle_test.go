package reports_test

import (
	_ "embed"
	"fmt"
	"testing"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

//go:embed testdata/course.php
var seedCourse string

// cast holds the people who ask about the seeded course.
type cast struct{ teacher, tutor, ann, cat asker }

func TestOnMoodle(t *testing.T) {
	b := servertest.Real(t)
	var seeded map[string]int
	b.Moodle.Run(t, seedCourse, nil, &seeded)
	ids := map[string]any{}
	for name, id := range seeded {
		ids[name] = id
	}
	as := func(name string, courses ...string) asker {
		return newAsker(t, b, keys.Spec{User: fmt.Sprint(name, ids["now"]), Courses: courses}, ids)
	}
	course := fmt.Sprint(ids["course"])
	for name, people := range map[string]cast{
		"unlimited":      {as("teacher"), as("tutor"), as("ann"), as("cat")},
		"course-limited": {as("teacher", course), as("tutor", course), as("ann", course), as("cat", course)},
	} {
		for report, check := range map[string]func(*testing.T, cast){
			"missing": missing, "grading": grading, "grades": grades, "inactive": inactive, "deadlines": deadlines, "quizzes": quizzes, "completion": completion,
		} {
			t.Run(name+"/"+report, func(t *testing.T) { check(t, people) })
		}
	}

	t.Run("an aide with fewer rights", func(t *testing.T) {
		aide := as("aide")
		aide.want(t, "quiz_results", `{cmid: $id.Apart}`, `.quizzes[].who | names`, `["Bob"]`)
		aide.want(t, "missing_submissions", `{cmid: $id.Allocated}`, `.assignments[] | (.who | names), (.note | contains("allocated"))`, `["Dan"], true`)
		aide.want(t, "grade_summary", `{}`, `.items, .skipped[].courseid`, `[], $id.other`)

		const hide = `<?php $old = get_config('core', 'hiddenuserfields'); set_config('hiddenuserfields', $input['fields']); return (string) $old;`
		var before string
		b.Moodle.Run(t, hide, map[string]string{"fields": "lastaccess"}, &before)
		t.Cleanup(func() { b.Moodle.Run(t, hide, map[string]string{"fields": before}, &before) })
		aide.want(t, "inactive_students", `{}`, `.courses, (.skipped[].why | contains("does not show"))`, `[], true`)
	})

	t.Run("a teacher who is a student elsewhere", func(t *testing.T) {
		teacher := as("teacher")
		teacher.want(t, "missing_submissions", `{}`, `.assignments | row("Elsewhere").who | names`, `["you"]`)
		for _, tool := range []string{"needs_grading", "inactive_students"} {
			teacher.want(t, tool, `{}`, `.courses_checked, .skipped[].courseid`, `1, $id.other`)
			teacher.refused(t, tool, `{courseid: $id.other}`, "for teachers")
			teacher.refused(t, tool, `{courseid: $id.closed}`, "that you may enter")
		}
	})
}

const inCourse = `{courseid: $id.course}`

func missing(t *testing.T, p cast) {
	who := func(name string) string {
		return fmt.Sprintf(`.assignments | row(%q) | .students, (.who | brief(.status, (.duedate | day)))`, name)
	}
	p.teacher.want(t, "missing_submissions", inCourse,
		who("Essay"), `6, ["Bob draft", "Cat reopened for another attempt", "Gil"]`,
		who("Dates"), `6, ["Bob -2", "Dan -1", "Fay"]`,
		`.assignments | row("Dates") | (.duedate | day), .due_later`, `-5, 3`,
		who("Future"), `6, ["Fay -1"]`,
		who("Team"), `6, ["Cat draft", "Dan draft", "Fay", "Gil cannot submit: not in exactly one team"]`,
		who("Everyone"), `6, ["Bob draft", "Cat", "Dan", "Fay", "Gil"]`,
		who("Restricted"), `2, ["Dan graded anyway"]`,
		`.assignments | row("Blind") | .missing, (.who | map(keys) | unique), (.who | map(.name | test("^Participant \\d+$")) | all)`, `5, [["name"]], true`,
		`.assignments | row("Offline", "Hidden", "Undated") | .missing, .note`,
		`null, "not tracked: nothing is handed in through Moodle", null, "not checked: hidden from students", null, "not checked: no due date"`,
		`.assignments | row("Locked").note | startswith("restricted by date")`, `true`,
		`.assignments_not_yet_due`, `1`)
	p.teacher.want(t, "missing_submissions", `{cmid: $id.Future}`, who("Future"), `6, ["Bob", "Cat not due yet 40", "Dan not due yet 40", "Fay -1", "Gil"]`)
	p.teacher.want(t, "missing_submissions", `{cmid: $id.Essay, groupid: $id.Blue}`, who("Essay"), `2, ["Cat reopened for another attempt"]`)

	p.tutor.want(t, "missing_submissions", inCourse,
		who("Essay"), `3, ["Bob draft"]`, who("Dates"), `3, ["Bob -2", "Fay"]`, who("Team"), `3, ["Fay"]`,
		`tostring | test("Cat|Dan|Gil")`, `false`)
	p.tutor.want(t, "missing_submissions", `{cmid: $id.Essay, groupid: $id.Blue}`, `.assignments[] | .missing, (.note | startswith("not checked"))`, `null, true`)

	const mine = `.assignments | map(select(.who) | .name) | sort`
	p.ann.want(t, "missing_submissions", inCourse, mine, `[]`, `tostring | test("Hidden|Secret|Restricted|Locked|Fixture")`, `false`)
	p.cat.want(t, "missing_submissions", inCourse, mine, `["Blind", "Essay", "Everyone", "Scale", "Team", "Workflow"]`)
	p.ann.refused(t, "missing_submissions", `{cmid: $id.Hidden}`, "that you may see")
}

func grading(t *testing.T, p cast) {
	const waiting = `.activities | map(select(.who) | {(.name): (.who | brief(.status))}) | add`
	const both = `Team: ["Bob"], Blind: ["Participant"], Scale: ["Bob"], Future: ["Ann"], Workflow: ["Ann graded, not released; workflow: readyforrelease"]`
	p.teacher.want(t, "needs_grading", inCourse,
		waiting, `{Essay: ["Dan changed since grading; late", "Fay"], Average: ["Cat"], `+both+`}`,
		`.waiting`, `8`,
		`.activities | row("Blind").who[] | has("userid")`, `false`,
		`.activities | row("Offline") | .waiting, (.note | contains("5 of 6"))`, `null, true`)
	p.tutor.want(t, "needs_grading", inCourse, waiting, `{Essay: ["Fay"], `+both+`}`)
	p.teacher.want(t, "needs_grading", `{cmid: $id.Restricted}`, `.activities[].waiting`, `0`)
}

// A total is out of what has been graded: Ann has 80, 60 and 70 of 100 each, 3 of
// 3 on the scale, and 7.5 and 2.5 of 10. Her second quiz grade is hidden from her.
func grades(t *testing.T, p cast) {
	const total = `.items[0] | .name, .students, .graded, (.who | brief(.percent))`
	p.teacher.want(t, "grade_summary", inCourse,
		total, `"Course total", 6, 4, ["Ann 69.04", "Bob 20.45", "Cat 40", "Dan 20", "Fay", "Gil"]`,
		`.items | row("Essay") | .graded, .mean_percent, .median_percent, .lowest_percent, .highest_percent, .max`, `3, 50, 40, 30, 80, 100`,
		`.items | row("Scale") | .scale_values, .mean_percent`, `[{value: "Good", students: 1}], null`)
	p.teacher.want(t, "grade_summary", `{courseid: $id.course, below: 40}`, total, `"Course total", 6, 4, ["Bob 20.45", "Dan 20"]`, `.items | length`, `1`)
	p.teacher.want(t, "grade_summary", `{cmid: $id.Restricted, groupid: $id.Blue}`, total, `"Restricted", 2, 2, ["Cat 50", "Dan 0"]`)
	p.tutor.want(t, "grade_summary", inCourse, total, `"Course total", 3, 2, ["Ann 69.04", "Bob 20.45", "Fay"]`)
	p.tutor.refused(t, "grade_summary", `{groupid: $id.Blue}`, "group")
	p.ann.want(t, "grade_summary", inCourse,
		`.items[] | select(.name == ("Essay", "Scale", "Workflow", "First")) | [.name, (.who | brief(.percent, .value))]`,
		`["Essay", ["you 80"]], ["Workflow", ["you"]], ["Scale", ["you Good"]]`)
}

func inactive(t *testing.T, p cast) {
	const away = `.courses[] | .students, (.never_opened | names), (.away | brief(.days))`
	p.teacher.want(t, "inactive_students", inCourse, away, `6, ["Gil"], ["Bob 20", "Dan 30"]`)
	p.teacher.want(t, "inactive_students", `{groupid: $id.Blue}`, away, `2, [], ["Dan 30"]`)
	p.tutor.want(t, "inactive_students", `{days: 7}`, away, `3, [], ["Bob 20", "Fay 10"]`)
	p.tutor.refused(t, "inactive_students", `{groupid: $id.Blue}`, "permission")
}

func deadlines(t *testing.T, p cast) {
	const dates = `.deadlines | map([(.name | split(" ")[0]), (.duedate | day), (.students, .status | values)] | join(" "))`
	p.teacher.want(t, "upcoming_deadlines", inCourse,
		dates, `["Dates 1 1", "Secret 2", "Dates 3 1", "Average 4 4", "Future 6 3", "Undated 7 1", "BlueQuiz 8", "Forum 9", "Average 10 2", "Lesson 11 5", "Lesson 12 1"]`,
		`.deadlines | row("Secret").note`, `"hidden from students"`)
	p.tutor.want(t, "upcoming_deadlines", `{days: 6}`, dates, `["Dates 1 1", "Secret 2", "Average 4", "Future 6 2"]`)
	p.ann.want(t, "upcoming_deadlines", `{}`, dates, `["Dates 1 not submitted", "Average 4 attempted", "Future 6 submitted", "Forum 9 not tracked", "Lesson 12 not tracked"]`)
	p.cat.want(t, "upcoming_deadlines", `{}`,
		dates, `["Dates 3 not submitted", "Undated 7 not submitted", "BlueQuiz 8 not attempted", "Forum 9 not tracked", "Average 10 attempted", "Lesson 11 not tracked"]`)
}

func quizzes(t *testing.T, p cast) {
	const who = `.who | brief(.percent, .status)`
	p.teacher.want(t, "quiz_results", inCourse, `.quizzes | row("Average", "First", "BlueQuiz") | [.method, .students, .finished, .graded, .mean_percent, .who]`,
		`["average", 6, 3, 2, 50, null], ["first", 6, 1, 1, 25, null], ["highest", 2, 0, 0, null, null]`)
	p.teacher.want(t, "quiz_results", `{cmid: $id.Average}`, `.quizzes[] | `+who,
		`["Ann 75", "Bob 25", "Cat an attempt needs grading", "Dan in progress", "Fay not attempted", "Gil not attempted"]`)
	p.teacher.want(t, "quiz_results", `{cmid: $id.Average, below: 75}`, `.quizzes[] | .below, (`+who+`)`, `1, ["Bob 25"]`)
	p.tutor.want(t, "quiz_results", `{cmid: $id.Average}`, `.quizzes[] | `+who, `["Ann 75", "Bob 25", "Fay not attempted"]`)
	p.ann.want(t, "quiz_results", `{}`, `.quizzes[] | [.name, .mean_percent, (`+who+`)]`, `["Average", null, ["you 75"]], ["First", null, ["you no grade to show"]]`)
}

func completion(t *testing.T, p cast) {
	const who = `.courses[].who | brief(.done, .of, .failed)`
	p.teacher.want(t, "completion_summary", inCourse,
		who, `["Ann 2 2", "Bob 0 2", "Cat 1 3 1", "Dan 0 3", "Fay 0 2", "Gil 0 2"]`,
		`.courses[].activities | brief(.done, .students)`, `["BluePage 1 2", "Essay 1 6", "Reading 1 6"]`,
		`.courses[] | .completed_course, .activities_not_tracked`, `1, 16`)
	p.teacher.want(t, "completion_summary", `{cmid: $id.Team}`, `.courses[] | .who, (.note | startswith("not tracked"))`, `null, true`)
	p.teacher.want(t, "completion_summary", `{groupid: $id.Blue, below: 20}`, who, `["Dan 0 3"]`)
	p.tutor.want(t, "completion_summary", inCourse, who, `["Ann 2 2", "Bob 0 2", "Fay 0 2"]`)
	p.ann.want(t, "completion_summary", `{}`, who, `["you 2 2"]`, `.courses[].who[].timecompleted | day`, `-1`)
}
