package writes_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/toolset"
	"github.com/bedel-mcp/bedel/server/writes"
)

const (
	gradesOf   = `SELECT grade FROM {assign_grades} WHERE assignment = %s ORDER BY userid`
	feedbackOf = `SELECT f.commenttext FROM {assignfeedback_comments} f JOIN {assign_grades} g ON g.id = f.grade WHERE g.assignment = %s ORDER BY g.userid`
	bookOf     = `SELECT g.finalgrade FROM {grade_grades} g JOIN {grade_items} i ON i.id = g.itemid WHERE i.itemmodule = '%s' AND i.iteminstance = %s AND g.finalgrade IS NOT NULL ORDER BY g.userid`
)

func droppedGrades(k *class) {
	k.teacher.refused(saveGrade, oneGrade("$essay", gradeRow("$ana", 150)), "Ana Test", "150 is outside 0 to 100")
	k.teacher.refused(saveGrade, oneGrade("$silent", gradeRow("$ana", 50, "Good")), "feedback comments are switched off")
	k.teacher.refused(saveGrade, oneGrade("$scaled", gradeRow("$ana", 75)), "1 (Poor), 2 (Fair), 3 (Good)")
	k.teacher.refused(saveGrade, oneGrade("$rubric", gradeRow("$ana", 75)), "rubric")
	k.teacher.refused(saveGrade, oneGrade("$essay", gradeRow("$outsider", 75)), "not an active student")
	k.teacher.refused(saveGrade, strings.Replace(oneGrade("$essay", gradeRow("$ana", 75)), `"attemptnumber":-1`, `"attemptnumber":1`, 1), "no attempt number 1")
	k.teacher.refused(saveGrades, manyGrades("$essay", gradeRow("$ben", 5), gradeRow("$ana", 7), gradeRow("$ana", 8)), "two rows")
	k.holds("", `SELECT id FROM {assign_grades} WHERE assignment IN ($essay, $silent, $scaled, $rubric)`)

	k.teacher.undo(k.teacher.do(saveGrade, oneGrade("$scaled", gradeRow("$ana", 3)), "no grade → Good"), "Good → no grade")
	k.teacher.refused(saveGrade, oneGrade(99999999, gradeRow("$ana", 50)), "there is no assignment 99999999", "not the cmid")
	graded := k.teacher.do(saveGrade, oneGrade("$silent", gradeRow("$ana", 50)), "no grade → 50")
	k.Moodle.Run(k.t, `<?php global $CFG; require_once("$CFG->libdir/gradelib.php");
		grade_item::fetch(['itemmodule' => 'assign', 'iteminstance' => $input['silent']])->update_final_grade($input['ana'], 60);`, k.IDs, nil)
	k.teacher.refused(saveGrade, oneGrade("$silent", gradeRow("$ana", 70)), "overridden in the gradebook")
	k.teacher.refused(gateway.UndoTool, undoing(k.t, graded), "gradebook is now 60")
}

func feedback(k *class) {
	first := k.teacher.do(saveGrade, oneGrade("$essay", gradeRow("$ben", 60, "<p>Well <b>argued</b></p>")))
	second := k.teacher.do(saveGrades, manyGrades("$essay", gradeRow("$ana", 70.25), gradeRow("$ben", 80), gradeRow("$cy", 0)), "3 changed")
	k.holds("70.25000,80,0", f(gradesOf, "$essay"))
	k.holds("<p>Well <b>argued</b></p>", f(feedbackOf, "$essay"))
	k.teacher.preview(saveGrade, oneGrade("$essay", gradeRow("$ben", 80, "Well argued")), "drops bold")
	k.teacher.preview(saveGrade, oneGrade("$essay", gradeRow("$ben", -1)), "removes the grade 80")
	k.teacher.undo(k.teacher.confirm(saveGrade, oneGrade("$essay", gradeRow("$ben", 80, "")), "erases the feedback"))
	k.holds("<p>Well <b>argued</b></p>", f(feedbackOf, "$essay"))

	k.tutor.refused(gateway.UndoTool, undoing(k.t, second), "no change of yours")
	k.teacher.undo(second, "70.25 → no grade", "80 → 60")
	k.holds("60", f(bookOf, "assign", "$essay"))
	k.tutor.do(saveGrade, oneGrade("$essay", gradeRow("$ben", 65)))
	k.teacher.refused(gateway.UndoTool, undoing(k.t, first), "changed since", "is now 65")
}

// midBatchFailure has Moodle fail on the second of three rows. A proxy takes out
// the feedback that Bedel filled in for it, which is a database error to Moodle.
func midBatchFailure(k *class) {
	k.teacher.do(saveGrade, oneGrade("$batch", gradeRow("$ben", 10, "Kept")))
	moodle, _ := url.Parse(k.Site.URL)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(moodle)
		body, _ := io.ReadAll(r.In.Body)
		var kept []string
		for field := range strings.SplitSeq(string(body), "&") {
			if name, _ := url.QueryUnescape(field); !strings.HasPrefix(name, "grades[1][plugindata]") {
				kept = append(kept, field)
			}
		}
		body = []byte(strings.Join(kept, "&"))
		r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		r.Out.Header.Del("Content-Length")
		r.Out.Method = http.MethodPost
	}})
	defer proxy.Close()
	direct := k.Site.REST
	var err error
	if k.Site.REST, err = rest.New(rest.Config{URL: k.Site.URL, Dial: proxy.Listener.Addr().String()}, ""); err != nil {
		k.t.Fatal(err)
	}
	message := k.teacher.refused(saveGrades, manyGrades("$batch", gradeRow("$ana", 70), gradeRow("$ben", 80), gradeRow("$cy", 90)),
		"Ana Test (user $ana) in Batch: grade: no grade → 70",
		"Ben Test (user $ben) in Batch: grade: still 10 (not applied: asked for 80)",
		"Cy Test (user $cy) in Batch: grade: still no grade (not applied: asked for 90)")
	k.Site.REST = direct
	k.holds("70,10", f(bookOf, "assign", "$batch"))
	k.teacher.undo(message, "70 → no grade")
	k.holds("10", f(bookOf, "assign", "$batch"))
}

func teamsAndWorkflow(k *class) {
	both := strings.Replace(oneGrade("$team", gradeRow("$ana", 90, "Both")), `"applytoall":false`, `"applytoall":true`, 1)
	k.teacher.refused(saveGrade, both, "no submission", "[$ana $ben]")
	k.ana.do("mod_assign_save_submission", `{"assignmentid":$team,"plugindata":{"onlinetext_editor":{"text":"Ours","format":1,"itemid":0}}}`, "new → submitted")
	team := k.teacher.do(saveGrade, both, "Ben Test", "4 changed")
	k.holds("90,90", f(bookOf, "assign", "$team"))
	k.teacher.undo(team)
	k.holds("", f(bookOf, "assign", "$team"))
	k.teacher.do(saveGrade, oneGrade("$team", gradeRow("$ana", 10, "For Ana alone")))
	k.teacher.refused(saveGrade, strings.Replace(oneGrade("$team", gradeRow("$ana", 20)), `"applytoall":false`, `"applytoall":true`, 1),
		"Ben Test", "replace their feedback with that of Ana Test")

	state := func(name string) string {
		return strings.Replace(oneGrade("$flow", gradeRow("$ana", 40)), `"workflowstate":""`, `"workflowstate":"`+name+`"`, 1)
	}
	k.teacher.refused(saveGrade, state("graded"), "unknown workflowstate")
	k.teacher.do(saveGrade, state("inmarking"), "only once its workflowstate is released")
	released := k.teacher.do(saveGrade, state("released"), "inmarking → released")
	regraded := k.teacher.do(saveGrade, oneGrade("$flow", gradeRow("$ana", 45)))
	k.holds("45", f(bookOf, "assign", "$flow"))
	k.teacher.undo(regraded)
	k.teacher.undo(released)
	k.holds("", f(bookOf, "assign", "$flow"))
}

func nothingLeaks(k *class) {
	lacks(k.t, k.teacher.do(saveGrade, oneGrade("$blind", gradeRow("$ana", 55)), "Participant"), "Ana", "(user")
	lacks(k.t, strings.Join(k.teacher.preview(saveGrade, oneGrade("$blind", gradeRow("$ana", -1)), "Participant").Lines, "\n"), "Ana", "(user")
	k.teacher.undo(k.teacher.do(saveExtensions, `{"assignmentid":$blind,"userids":[$ben],"dates":["2040-03-05"]}`, "Participant", "1 changed"))
	k.holds("0", `SELECT extensionduedate FROM {assign_user_flags} WHERE assignment = $blind AND userid = $ben`)

	k.teacher.do(saveGrade, oneGrade("$separate", gradeRow("$cy", 33, "Private")))
	lacks(k.t, k.tutor.refused(saveGrade, oneGrade("$separate", gradeRow("$cy", -1, "")), "not an active student"), "Cy", "33", "Private")
	k.tutor.do(saveGrade, oneGrade("$separate", gradeRow("$ana", 44)), "no grade → 44")

	// A teacher's tools do not show more of a course in which they are a student.
	k.Moodle.Run(k.t, `<?php global $CFG; require_once("$CFG->libdir/testing/generator/lib.php"); require_once("$CFG->libdir/testing/classes/util.php");
		$make = testing_util::get_data_generator();
		$make->enrol_user($input['ben'], $make->create_course(['shortname' => uniqid('w')])->id, 'editingteacher');`, k.IDs, nil)
	ben := as(k.t, k.Bedel, k.Tag+"ben")
	ben.fill = k.fill
	for tool, args := range map[string]string{
		saveGrade:                          oneGrade("$separate", gradeRow("$cy", -1, "")),
		saveExtensions:                     `{"assignmentid":$separate,"userids":[$cy],"dates":[1]}`,
		"core_grades_update_grades":        `{"source":"x","courseid":$course,"component":"mod_assign","activityid":$separate.cmid,"itemnumber":0,"grades":[{"studentid":$cy,"grade":1}]}`,
		"core_group_create_groups":         `{"groups":[{"courseid":$course,"name":"Blue","description":""}]}`,
		"core_group_delete_group_members":  `{"members":[{"groupid":$blue,"userid":$cy}]}`,
		"enrol_manual_enrol_users":         `{"enrolments":[{"courseid":$course,"userid":$outsider,"roleid":5}]}`,
		"local_mcpconnector_update_module": `{"cmid":$page.cmid,"content":"x"}`,
		"local_mcpconnector_update_assign": `{"cmid":$dated.cmid,"cutoffdate":5}`,
		"core_course_update_courses":       `{"courses":[{"id":$course,"summary":"x"}]}`,
		"mod_forum_update_discussion_post": `{"postid":$post,"message":"x"}`,
	} {
		result, err := ben.Call(k.t.Context(), tool, k.fill(args))
		if err == nil && result.Preview == nil {
			k.t.Errorf("%s ran: %s", tool, result.JSON)
		}
		lacks(k.t, f("%s %v", result.JSON, err), "Cy Test", "Outsider", "Private", "→", "Blue", "2040", "cell.png")
	}
}

func gradebook(k *class) {
	const update = "core_grades_update_grades"
	args := func(component, activity, row string) string {
		return f(`{"source":"test","courseid":$course,"component":%q,"activityid":%s,"itemnumber":0,"grades":[{"studentid":$ben,%s}]}`, component, activity, row)
	}
	k.teacher.refused(update, args("mod_assign", "$essay", `"grade":5`), "give the cmid")
	k.teacher.refused(update, args("mod_assign", "$essay.cmid", `"grade":5`), "the assignment would not get it", "assignmentid $essay")
	k.teacher.refused(update, args("mod_quiz", "$fresh.cmid", `"grade":150`), "150 is outside 0 to 10")
	k.teacher.refused(update, args("mod_quiz", "$fresh.cmid", `"grade":5,"str_feedback":"Hi"`), "never stores str_feedback")
	lacks(k.t, k.teacher.do(update, args("mod_quiz", "$fresh.cmid", `"grade":5`), "no grade → 5", "cannot remove a grade"), `"id":`)
	k.teacher.undo(k.teacher.do(update, args("mod_quiz", "$fresh.cmid", `"grade":7`), "5 → 7"))
	k.holds("5", f(bookOf, "quiz", "$fresh"))
}

// TestThousandGradesAreUndoneExactly takes minutes, since Moodle saves each grade singly.
func TestThousandGradesAreUndoneExactly(t *testing.T) {
	if testing.Short() {
		t.Skip("it saves 2,000 grades")
	}
	course := moodletest.Open(t).School(t).Large
	b := servertest.Real(t)
	teacher, assignment := as(t, b, "teacher"), course.Assignments[0].ID
	state := func() string {
		return stored(t, b, `SELECT CONCAT(userid, ':', grade) FROM {assign_grades} WHERE assignment = ? AND grade >= 0 ORDER BY userid`, assignment) +
			stored(t, b, f(bookOf, "assign", f("%d", assignment))) + stored(t, b, f(feedbackOf, f("%d AND f.commenttext <> ''", assignment)))
	}
	before := state()
	var batches []string
	for i := 0; i < len(course.Students); i += writes.BatchRows {
		var rows []string
		for _, student := range course.Students[i : i+writes.BatchRows] {
			rows = append(rows, gradeRow(student, 0.125))
		}
		batches = append(batches, manyGrades(assignment, rows...))
	}
	start := time.Now()
	result, err := teacher.Call(t.Context(), toolset.Run, f(`{"name":%q,"each":[%s]}`, saveGrades, strings.Join(batches, ",")))
	if err != nil {
		t.Fatal(err)
	}
	contains(t, string(result.JSON), "1000 changed", f("grade changed for 1000: user %d-%d", course.Students[0], course.Students[999]))
	saved := time.Now()
	contains(t, teacher.undo(string(result.JSON)), `"restored":1000`)
	t.Logf("saved in %v, in a result of %d bytes; undone in %v", saved.Sub(start), len(result.JSON), time.Since(saved))
	if state() != before {
		t.Error("the grades, the gradebook or the feedback differ from before")
	}
}
