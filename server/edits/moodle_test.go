package edits_test

import (
	_ "embed"
	"os"
	"strings"
	"testing"
	"time"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

//go:embed testdata/course.php
var seedCourse string

const storedHTML = "<p dir=\"ltr\">Q&amp;A is on <strong>Friday</strong>&nbsp;at 5.</p>\r\n<p><img src=\"@@PLUGINFILE@@/leaf.png\" alt=\"\"></p>" +
	`<p><span lang="en" class="multilang">Bring a leaf</span><span lang="es" class="multilang">Trae una hoja</span></p>`

// class is the seeded course, as its teacher sees it.
type class struct {
	user
	id map[string]int
}

func seeded(t *testing.T, students int, plain bool, options ...servertest.Option) class {
	b := servertest.Real(t, options...)
	k := class{user: user{t: t, b: b}}
	b.Moodle.Run(t, seedCourse, map[string]any{"students": students, "plain": plain, "text": storedHTML}, &k.id)
	k.user = k.as("teacher")
	return k
}

func (k class) as(name string) user {
	return as(k.t, k.b, keys.Spec{User: f("%s.%d", name, k.id["tag"]), Courses: []string{f("%d", k.id["course"])}})
}

func (k class) sheet(activity, content, more string) string {
	return f(`{"cmid":%d,"fileurl":%q%s}`, k.id[activity], k.upload(strings.ReplaceAll(content, "#", f("%d", k.id["tag"]))), more)
}

func TestOnMoodle(t *testing.T) {
	k := seeded(t, 60, false)
	for name, test := range map[string]func(class){
		"grades": grades, "kinds of grading": kindsOfGrading, "blind marking": blindMarking, "a failure in mid-batch": midBatch, "rights": rights, "dates": dates, "texts": texts,
	} {
		t.Run(name, func(t *testing.T) { test(class{k.in(t), k.id}) })
	}
}

const gradebook = `SELECT g.finalgrade FROM {grade_grades} g JOIN {grade_items} i ON i.id = g.itemid
	WHERE i.itemmodule = ? AND i.iteminstance = ? AND g.finalgrade IS NOT NULL ORDER BY g.userid`

func grades(k class) {
	essay := k.id["essay"]
	k.refused(importGrades, k.sheet("Essay", "Name,Grade\nS1 Pupil,150\nS4 Pupil,60", ""), "line 2: S1 Pupil", "outside 0 to 100", "line 3: S4 Pupil", "overridden")
	first := k.run(k.preview(importGrades, k.sheet("Essay", "\uFEFFTerm 1\r\nID NUMBER;Nota;Comentarios\r\n\r\nns1.#;8,5;a < b\r\nns2.#;17/20;\r\n", ""), "S2 Pupil", "no grade → 85"))
	k.holds("8.50000:<p>a &lt; b</p> 85", marks, essay)
	k.holds("8.50000 85 50", gradebook, "assign", essay)
	second := k.run(k.preview(importGrades, k.sheet("Essay", "Student,Grade,Feedback\ns1.#,9,\ns2.#@example.com,,Fine", "")), `"saved"`)
	k.holds("9:<p>a &lt; b</p> 85:<p>Fine</p>", marks, essay)
	k.undo(second)
	k.undo(first)
	k.holds("", marks, essay)
	k.holds("50", gradebook, "assign", essay)
}

// blindMarking has a report too long to spell out, for a teacher whom Moodle
// would let see the names.
func blindMarking(k class) {
	k.b.Moodle.Run(k.t, `<?php global $DB;
		assign_capability('mod/assign:viewblinddetails', CAP_ALLOW, $DB->get_field('role', 'id', ['shortname' => 'editingteacher']),
			context_module::instance($input['Exam'])->id);`, k.id, nil)
	k.refused(importGrades, k.sheet("Exam", "Name,Grade\nS1 Pupil,5", ""), "marked blind")
	numbers := strings.Fields(k.stored(`SELECT id FROM {assign_user_mapping} WHERE assignment = ? ORDER BY id LIMIT 45`, k.id["exam"]))
	preview := k.preview(importGrades, k.sheet("Exam", "Identifier,Grade\nParticipant "+strings.Join(numbers, ",5\nParticipant ")+",5", ""))
	all := f("grade changed for 45: participant %s-%s", numbers[0], numbers[44])
	result := k.run(preview, all, `"saved",45`)
	k.holds(strings.Join(numbers, " "), `SELECT m.id FROM {assign_grades} g JOIN {assign_user_mapping} m ON m.userid = g.userid AND m.assignment = g.assignment
		WHERE g.assignment = ? AND g.grade = 5 ORDER BY m.id`, k.id["exam"])
	undone := k.undo(result)
	if shown := result + undone; !strings.Contains(undone, all) || strings.Contains(shown, "Pupil") || strings.Contains(shown, "user") {
		k.t.Errorf("under blind marking: %s", shown)
	}
	k.holds("", marks, k.id["exam"])
}

func kindsOfGrading(k class) {
	k.refused(importGrades, k.sheet("Scale", "Name,Grade\nS1 Pupil,2", ""), `"Poor", "Fair", "Good"`)
	k.run(k.preview(importGrades, k.sheet("Scale", "Name,Grade\nS1 Pupil,GOOD", ""), "no grade → Good"))
	k.holds("3", marks, k.id["scale"])

	k.refused(importGrades, k.sheet("Blind", "Email,Grade\ns1.#@example.com,5", ""), "marked blind")
	number := k.stored(`SELECT id FROM {assign_user_mapping} WHERE assignment = ? AND userid = ?`, k.id["blind"], k.id["s3"])
	if result := k.run(k.preview(importGrades, k.sheet("Blind", "Identifier,Grade\nParticipant "+number+",5", ""), "Participant "+number)); strings.Contains(result, "S3") || strings.Contains(result, "(user") {
		k.t.Errorf("a name is shown under blind marking: %s", result)
	}
	k.holds(f("%d", k.id["s3"]), `SELECT userid FROM {assign_grades} WHERE assignment = ? AND grade = 5`, k.id["blind"])

	const whole = `,"applytoall":true`
	k.refused(importGrades, k.sheet("Team", "Name,Grade\nS1 Pupil,5\nS2 Pupil,6\nS5 Pupil,1", whole), "line 3: S2 Pupil", "team of line 2", "line 4: S5 Pupil", "not in exactly one team")
	k.run(k.preview(importGrades, k.sheet("Team", "Name,Grade\nS1 Pupil,5\nS2 Pupil,5\nS3 Pupil,7", whole), "S4 Pupil"))
	k.run(k.preview(importGrades, k.sheet("Team", "Name,Grade,Feedback\nS2 Pupil,6,\nS4 Pupil,,Own", ""), "only its own student"))
	k.holds("5 6 7 7:<p>Own</p>", marks, k.id["team"])

	k.run(k.preview(importGrades, k.sheet("Workflow", "Name,Grade\nS1 Pupil,5", ""), "marking workflow"))
	k.holds("", gradebook, "assign", k.id["workflow"])
	k.run(k.preview(importGrades, k.sheet("Workflow", "Name,Grade\nS1 Pupil,5", `,"workflowstate":"released"`)))
	k.holds("5", gradebook, "assign", k.id["workflow"])

	k.refused(importGrades, k.sheet("Quiz", "Name,Grade\nS1 Pupil,11", ""), "line 2", "outside 0 to 10")
	k.refused(importGrades, k.sheet("Quiz", "Name,Grade,Feedback\nS1 Pupil,1,Fine", ""), "feedback only from assignments")
	k.run(k.preview(importGrades, k.sheet("Quiz", "Name,Grade\nS1 Pupil,80%", ""), "cannot be undone"), `"saved"`)
	k.undo(k.run(k.preview(importGrades, k.sheet("Quiz", "Name,Grade\nS1 Pupil,3", ""), "8 → 3")))
	k.holds("8", gradebook, "quiz", k.id["quiz"])
}

// midBatch has the database refuse one student's grade, in the second batch.
// Moodle then fails on that row, having saved the rows before it.
func midBatch(k class) {
	content := "Name,Grade"
	for i := 5; i <= 60; i++ {
		content += f("\nS%d Pupil,%d", i, i)
	}
	alter := func(change string) {
		var done bool
		k.b.Moodle.Run(k.t, `<?php global $DB, $CFG; $DB->change_database_structure("ALTER TABLE {$CFG->prefix}assign_grades {$input['change']}"); return true;`,
			map[string]string{"change": change}, &done)
	}
	alter(f("ADD CONSTRAINT bedel_fault CHECK (userid <> %d OR grade < 0)", k.id["s40"]))
	defer alter("DROP CONSTRAINT bedel_fault")
	req := k.preview(importGrades, k.sheet("Essay", content, ""))
	failure := k.fails(req, "not complete", "saved, 35 rows: line 2-36", "not saved, 21 rows: line 37-57")
	k.holds("35:5:39", `SELECT COUNT(*), MIN(grade), MAX(grade) FROM {assign_grades} WHERE assignment = ? AND grade >= 0`, k.id["essay"])
	k.undo(failure)
	k.holds("", marks, k.id["essay"])
}

func rights(k class) {
	tutor, guest := class{k.as("tutor"), k.id}, class{k.as("guest"), k.id}
	tutor.refused(importGrades, tutor.sheet("Essay", "Name,Grade\nS3 Pupil,1", ""), "not a current student whom you can grade")
	tutor.preview(importGrades, tutor.sheet("Essay", "Name,Grade\nS2 Pupil,1", ""))
	tutor.refused(importGrades, tutor.sheet("Essay", "Username,Grade\ns2.#,1", ""), "hides from you")
	for _, activity := range []string{"Essay", "Quiz"} {
		if text := guest.refused(importGrades, guest.sheet(activity, "Student,Grade\nns1.#,1\nns1.#,1", "")); strings.Contains(text, "Pupil") {
			k.t.Errorf("a student is told who has an id number: %s", text)
		}
	}
	guest.refused(shiftDates, f(`{"courseid":%d,"days":1}`, k.id["course"]), "that you may edit")
	guest.refused(editText, f(`{"courseid":%d,"sectionnum":1,"find":"zz","replace":"b"}`, k.id["course"]), "that you may edit")
	guest.refused(editText, f(`{"cmid":%d,"find":"zz","replace":"b"}`, k.id["Notes"]), "may not edit")
}

func (k class) needPlugin() {
	if k.b.Site.Catalog().Function("local_mcpconnector_update_assign") == nil {
		k.t.Skip("the site does not have local_mcpconnector")
	}
}

func dates(k class) {
	k.needPlugin()
	madrid, _ := time.LoadLocation("Europe/Madrid")
	at := func(times ...string) string {
		for i, text := range times {
			t, _ := time.ParseInLocation("2006-01-02 15:04", "2040-"+text, madrid)
			times[i] = f("%d", t.Unix())
		}
		return strings.Join(times, ":")
	}
	const all = `SELECT NULLIF(a.allowsubmissionsfromdate, 0), a.duedate, NULLIF(a.cutoffdate, 0), NULLIF(a.gradingduedate, 0), NULLIF(f.extensionduedate, 0) FROM {assign} a
		LEFT JOIN {assign_user_flags} f ON f.assignment = a.id AND f.userid = ? WHERE a.course = ? AND a.duedate > 0 ORDER BY a.id`
	before := at("03-01 09:00", "03-20 17:00", "03-23 17:00", "03-22 18:30") + " " + at("02-10 12:00")
	for _, c := range [][3]string{
		// Clocks go forward on 25 March.
		{`"weeks":1`, "Tue 2040-03-20 17:00 → Tue 2040-03-27 17:00", at("03-08 09:00", "03-27 17:00", "03-30 17:00", "03-29 18:30") + " " + at("02-17 12:00")},
		{`"days":-10,"since":"2040-03-01"`, "extension: Thu 2040-03-22 18:30 → Mon 2040-03-12 18:30", at("02-20 09:00", "03-10 17:00", "03-13 17:00", "03-12 18:30") + " " + at("02-10 12:00")},
	} {
		result := k.run(k.preview(shiftDates, f(`{"courseid":%d,%s}`, k.id["course"], c[0]), c[1], "Not moved: Quiz"),
			"Wed 2040-03-21 10:00", "1 override", "access restriction Mon 2040-03-05 08:00", "already ends before the due date")
		k.holds(c[2], all, k.id["s1"], k.id["course"])
		k.undo(result)
		k.holds(before, all, k.id["s1"], k.id["course"])
	}
	k.undo(k.run(k.preview(shiftDates, f(`{"courseid":%d,"days":1,"cmids":[%d]}`, k.id["course"], k.id["Scale"]), "1 assignment")))
	k.refused(shiftDates, f(`{"courseid":%d,"days":-5,"since":"2040-03-21"}`, k.id["course"]), "no date was moved", "Essay")
	k.holds(before, all, k.id["s1"], k.id["course"])
}

func texts(k class) {
	edit := func(where, query string, id int) {
		k.t.Helper()
		result := k.run(k.preview(editText, f(`{%s,"find":"Q&A is on **Friday** at 5","replace":"Q&A is on **Monday** at 5"}`, where), "Before: ", "<strong>Monday</strong>"))
		k.holds(strings.Replace(storedHTML, "Friday", "Monday", 1), query, id)
		k.undo(result)
		k.holds(storedHTML, query, id)
	}
	edit(f(`"courseid":%d`, k.id["course"]), `SELECT summary FROM {course} WHERE id = ?`, k.id["course"])
	k.needPlugin()
	edit(f(`"courseid":%d,"sectionnum":1`, k.id["course"]), `SELECT summary FROM {course_sections} WHERE course = ? AND section = 1`, k.id["course"])
	if !contract.EditsModules(k.b.Site.Catalog()) {
		k.refused(editText, f(`{"cmid":%d,"find":"Friday","replace":"Monday"}`, k.id["Page"]), "a fault in this release")
		return
	}
	edit(f(`"cmid":%d`, k.id["Page"]), `SELECT content FROM {page} WHERE id = ?`, k.id["page"])
	k.holds("leaf.png", `SELECT f.filename FROM {files} f JOIN {context} x ON x.id = f.contextid WHERE x.contextlevel = 70 AND x.instanceid = ? AND f.filesize > 0`, k.id["Page"])

	page := func(name, find, replace string) string {
		return f(`{"cmid":%d,"find":%s,"replace":%s}`, k.id[name], encode(find), encode(replace))
	}
	k.run(k.preview(editText, page("Page", "**this**\nfirst", "**that**\n& more"), "the description of Page"))
	k.holds("Read **that**\r\n& more:4", `SELECT intro, introformat FROM {page} WHERE id = ?`, k.id["page"])
	k.refused(editText, page("Page", " a", " the"), "places")
	k.refused(editText, page("Notes", "Plain", "Some"), "not stored as HTML")
	k.refused(editText, page("Essay", "Test", "Some"), "make this edit in Moodle")

	stale := k.preview(editText, page("Page", "a leaf", "a seed"))
	k.run(k.preview(editText, page("Page", "hoja", "semilla")))
	k.fails(stale, "differ from the preview's")
}

func TestAnImportStopsBetweenBatchesWhenTimeIsUp(t *testing.T) {
	const limit = 15 * time.Second
	k := seeded(t, 30, true, func(c *server.Config) { c.Settings.Limits.LongCallTime.Duration = limit })
	content := "Name,Grade"
	for i := 1; i <= 30; i++ {
		content += f("\nS%d Pupil,%d", i, i)
	}
	args := k.sheet("Essay", content, "")
	req, end := k.preview(importGrades, args), time.Now().Add(limit)
	req.Progress = func(gateway.Progress) { time.Sleep(time.Until(end)) }
	k.fails(req, "time limit", "saved, 25 rows: line 2-26", "not saved, 5 rows: line 27-31")
	k.run(k.preview(importGrades, args, "for 5 students"), "27-31")
	k.holds("465", `SELECT SUM(grade) FROM {assign_grades} WHERE assignment = ?`, k.id["essay"])
}

func TestAThousandRows(t *testing.T) {
	if os.Getenv("BEDEL_TEST_LARGE") == "" {
		t.Skip("set BEDEL_TEST_LARGE to import and undo 1,000 grades, which takes minutes")
	}
	k := seeded(t, 1000, true)
	sheet := func(rows int, feedback string) string {
		content := "Email address;Grade;Feedback"
		for i := 1; i <= rows; i++ {
			content += f("\ns%d.#@example.com;%d,5;%s %d", i, (i+rows)%100, feedback, i)
		}
		return k.sheet("Essay", content, "")
	}
	k.run(k.preview(importGrades, sheet(30, "Earlier")))
	before, booked := k.stored(marks, k.id["essay"]), k.stored(gradebook, "assign", k.id["essay"])

	start := time.Now()
	req := k.preview(importGrades, sheet(1000, "Comment"), "for 1000 students")
	t.Log("preview:", time.Since(start))
	var reports []gateway.Progress
	req.Progress = func(p gateway.Progress) { reports = append(reports, p) }
	start = time.Now()
	result := k.run(req, "2-1001", "2000 changed")
	t.Log("import:", time.Since(start))
	if len(reports) != 40 || reports[39].Done != 1000 || reports[0].Total != 1000 {
		t.Errorf("progress: %v", reports)
	}
	k.holds("1000:50000", `SELECT COUNT(*), SUM(grade) FROM {assign_grades} WHERE assignment = ?`, k.id["essay"])
	start = time.Now()
	k.undo(result)
	t.Log("undo:", time.Since(start))
	k.holds(before, marks, k.id["essay"])
	k.holds(booked, gradebook, "assign", k.id["essay"])
}
