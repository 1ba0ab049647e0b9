package pluginsite_test

import (
	"crypto/sha1"
	"fmt"
	"strings"
	"testing"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"golang.org/x/text/encoding/unicode"
)

const (
	moduleFile = `SELECT f.filename, f.contenthash FROM {files} f JOIN {context} c ON c.id = f.contextid AND c.contextlevel = 70
		WHERE c.instanceid = ? AND f.filearea = ? AND f.filesize > 0`
	inCategory = `FROM {question} q JOIN {question_versions} v ON v.questionid = q.id
		JOIN {question_bank_entries} e ON e.id = v.questionbankentryid WHERE e.questioncategoryid = ?`
)

func stored(name string, content []byte) string { return fmt.Sprintf("%s %x", name, sha1.Sum(content)) }

// TestBuildACourse calls each of the plugin's functions over /mcp, and looks
// for its result in Moodle's database.
func TestBuildACourse(t *testing.T) {
	a := newAuthor(t)
	page := a.content()
	a.packages()
	quiz, quizID := a.add("create_quiz", "Check", args{"timelimit": 600, "attempts": 2})
	a.expect("Check 600 2", "SELECT name, timelimit, attempts FROM {quiz} WHERE id = ?", quizID)
	withheld := contract.Withheld(a.rig.Site.Catalog())
	if len(withheld) == 0 {
		a.questions(quiz, quizID)
	} else {
		a.withoutQuestionBanks()
	}
	a.grades()
	a.awards(page)
	a.copyCourse()
	for _, f := range contract.Functions().Functions {
		if !a.used[f.Name] && withheld[f.Name] == "" {
			t.Errorf("%s was not called", f.Name)
		}
	}
	t.Logf("called %d functions on Moodle %s", len(a.used), a.rig.Site.Catalog().Release)
}

// edit reports whether the site can make that change. Only Moodle 4 may refuse.
func (a *author) edit(name string, arguments args) bool {
	a.t.Helper()
	a.used[contract.Prefix+name] = true
	_, err := a.try(contract.Prefix+name, arguments)
	if err != nil && strings.HasPrefix(a.rig.Site.Catalog().Release, "4.") && strings.Contains(err.Error(), contract.NoModuleEditing) {
		a.t.Log(name, err)
		return false
	}
	check(a.t, err)
	return true
}

func (a *author) content() (page int64) {
	a.plugin("update_section", args{"courseid": a.course, "sectionnum": 1, "name": "Marées", "summary": "<p>Week one</p>"})
	a.expect("Marées <p>Week one</p>", "SELECT name, summary FROM {course_sections} WHERE course = ? AND section = 1", a.course)

	page, pageID := a.add("create_module", "Draft", args{"modname": "page", "content": "<p>Ebb</p>"})
	a.expect("Draft <p>Ebb</p>", "SELECT name, content FROM {page} WHERE id = ?", pageID)
	a.plugin("update_module", args{"cmid": page, "name": "Reading"})
	want := "Reading <p>Ebb</p> 0"
	if a.edit("update_module", args{"cmid": page, "content": "<p>Flood</p>", "completion": 1}) {
		want = "Reading <p>Flood</p> 1"
	}
	a.expect(want, "SELECT p.name, p.content, m.completion FROM {page} p, {course_modules} m WHERE p.id = ? AND m.id = ?", pageID, page)

	_, book := a.add("create_book", "Handbook", args{"chapters": []args{{"title": "Moon", "content": "<p>1</p>"}, {"title": "Sun", "content": "<p>2</p>", "subchapter": 1}}})
	a.expect("Moon <p>1</p> 0, Sun <p>2</p> 1", "SELECT title, content, subchapter FROM {book_chapters} WHERE bookid = ? ORDER BY pagenum", book)

	table := []byte("time,height\r\n06:10,4.2\r\n\x00\xff")
	resource, _ := a.add("create_resource", "Table", args{"fileurl": a.upload("marées 2027.csv", table)})
	a.expect(stored("marées 2027.csv", table), moduleFile, resource, "content")
	return page
}

func (a *author) packages() {
	const title = "SELECT title FROM {scorm_scoes} WHERE scorm = ? AND scormtype = 'sco'"
	scorm, scormID := a.add("create_scorm", "Lesson", args{"packageurl": a.upload("lesson.zip", scormPackage(a.t, "Spring tides"))})
	a.expect("Spring tides", title, scormID)
	if a.edit("update_scorm", args{"cmid": scorm, "maxattempt": 3, "packageurl": a.upload("lesson2.zip", scormPackage(a.t, "Neap tides"))}) {
		a.expect("Neap tides", title, scormID)
		a.expect(3, "SELECT maxattempt FROM {scorm} WHERE id = ?", scormID)
	} else {
		a.expect("Spring tides", title, scormID)
	}

	h5p := h5pPackage(a.t)
	link := a.upload("note.h5p", h5p)
	activity, _ := a.add("create_h5p", "Note", args{"packageurl": link})
	a.expect(stored("note.h5p", h5p), moduleFile, activity, "package")
	banked := a.plugin("add_to_content_bank", args{"courseid": a.course, "fileurl": link})
	a.expect(stored("note.h5p", h5p), "SELECT filename, contenthash FROM {files} WHERE component = 'contentbank' AND itemid = ? AND filesize > 0", banked.id("contentid"))
}

func (a *author) questions(quiz, quizID int64) {
	const slots = "SELECT COUNT(*) FROM {quiz_slots} WHERE quizid = ?"
	a.plugin("import_questions", args{"cmid": quiz, "format": "gift", "questions": "::Moon:: The moon makes tides. {T}"})
	a.expect(1, slots, quizID)
	pool := a.plugin("import_questions", args{"courseid": a.course, "format": "aiken", "category": "Pool",
		"fileurl": a.upload("pool.txt", []byte("One?\nA. x\nB. y\nANSWER: A\nTwo?\nA. x\nB. y\nANSWER: B\nThree?\nA. x\nB. y\nANSWER: A\n"))})
	category := pool.id("categoryid")
	a.expect("One?, Two?, Three?", "SELECT q.name "+inCategory+" ORDER BY q.id", category)

	banks := a.plugin("list_question_banks", args{"courseid": a.course})
	if want := fmt.Sprint(map[string]any{"id": category, "name": "Pool", "questioncount": 3}); !strings.Contains(fmt.Sprint(banks), want) {
		a.t.Errorf("the banks lack %s: %v", want, banks)
	}
	a.plugin("add_random_questions", args{"cmid": quiz, "categoryid": category, "count": 2})
	a.expect(3, slots, quizID)
	a.expect(2, `SELECT COUNT(*) FROM {question_set_references} r JOIN {quiz_slots} s ON s.id = r.itemid WHERE r.component = 'mod_quiz' AND s.quizid = ?`, quizID)

	spare := a.plugin("import_questions", args{"courseid": a.course, "format": "gift", "category": "Spare", "questions": "Spare {F}"}).id("categoryid")
	a.expect(1, "SELECT COUNT(*) "+inCategory, spare)
	a.plugin("purge_questions", args{"categoryid": spare, "deletecategories": 1})
	a.expect(0, "SELECT COUNT(*) "+inCategory, spare)
	a.expect(0, "SELECT COUNT(*) FROM {question_categories} WHERE id = ?", spare)
}

// withoutQuestionBanks is [author.questions] before Moodle 5.0.
func (a *author) withoutQuestionBanks() {
	for _, name := range []string{"import_questions", "add_random_questions", "list_question_banks"} {
		a.refused(name, args{"courseid": a.course}, "Moodle 5.0 or later")
		if found, err := a.call(a.t.Context(), "moodle_find_tools", args{"query": name}); err != nil || strings.Contains(found, contract.Prefix+name) {
			a.t.Errorf("searching for %s gave %s, %v", name, found, err)
		}
	}
	var category int64
	a.rig.Moodle.Run(a.t, `<?php require_once("$CFG->libdir/questionlib.php");
		\core\session\manager::set_user(get_admin());
		$category = question_make_default_categories([context_course::instance($input['course'])]);
		$text = ['text' => 'Spare', 'format' => FORMAT_HTML];
		question_bank::get_qtype('description')->save_question((object) ['qtype' => 'description'],
			(object) ['category' => "$category->id,$category->contextid", 'name' => 'Spare', 'questiontext' => $text, 'generalfeedback' => $text]);
		return (int) $category->id;`, args{"course": a.course}, &category)
	if !contract.DeletesCategories(a.rig.Site.Catalog()) {
		a.refused("purge_questions", args{"categoryid": category, "deletecategories": 1}, "nothing was deleted")
	}
	a.expect(1, "SELECT COUNT(*) "+inCategory, category)
	a.plugin("purge_questions", args{"categoryid": category})
	a.expect(0, "SELECT COUNT(*) "+inCategory, category)
}

func (a *author) grades() {
	scale := a.plugin("create_scale", args{"courseid": a.course, "name": "Pass", "scale": "Not yet,Passed"}).id("scaleid")
	a.expect("Not yet,Passed", "SELECT scale FROM {scale} WHERE id = ? AND courseid = ?", scale, a.course)
	assign, assignID := a.add("create_module", "Essay", args{"modname": "assign"})
	a.plugin("update_assign", args{"cmid": assign, "duedate": "2031-05-04T12:00:00Z", "scaleid": scale})
	a.expect(fmt.Sprint(1935662400, -scale), "SELECT duedate, grade FROM {assign} WHERE id = ?", assignID)

	a.run("core_grades_create_gradecategories", args{"courseid": a.course, "categories": []args{{"fullname": "Tests", "options": args{}}, {"fullname": "Spare", "options": args{}}}})
	const byName = "SELECT id FROM {grade_categories} WHERE courseid = ? AND fullname = ?"
	tests, spare := a.number(byName, a.course, "Tests"), a.number(byName, a.course, "Spare")
	if listed := a.plugin("get_grade_categories", args{"courseid": a.course}); len(listed["categories"].([]any)) != 3 || listed.item("categories", 1).id("id") != tests {
		a.t.Errorf("grade categories: %v", listed)
	}
	a.plugin("update_grade_category", args{"courseid": a.course, "categoryid": tests, "name": "Exams", "aggregation": 10})
	a.expect("Exams 10", "SELECT fullname, aggregation FROM {grade_categories} WHERE id = ?", tests)
	item := a.number("SELECT id FROM {grade_items} WHERE courseid = ? AND itemmodule = 'quiz'", a.course)
	a.plugin("update_grade_item", args{"courseid": a.course, "itemid": item, "categoryid": tests, "gradepass": 6})
	a.expect(fmt.Sprint(tests, " 6.00000"), "SELECT categoryid, gradepass FROM {grade_items} WHERE id = ?", item)
	a.plugin("delete_grade_category", args{"courseid": a.course, "categoryid": spare})
	a.expect("", byName, a.course, "Spare")
}

func (a *author) awards(page int64) {
	// On some releases update_module could not turn the page's tracking on.
	if a.number("SELECT completion FROM {course_modules} WHERE id = ?", page) == 0 {
		a.rig.Moodle.Run(a.t, `<?php $DB->set_field('course_modules', 'completion', 1, ['id' => $input['page']]);
			rebuild_course_cache($input['course']);`, args{"page": page, "course": a.course}, nil)
	}
	a.plugin("set_course_completion", args{"courseid": a.course, "cmids": []int64{page}})
	a.expect(page, "SELECT moduleinstance FROM {course_completion_criteria} WHERE course = ?", a.course)

	// No web service defines a badge.
	var badge int64
	a.rig.Moodle.Run(a.t, `<?php require_once("$CFG->libdir/badgeslib.php");
		$id = $DB->insert_record('badge', ['name' => 'Navigator', 'description' => 'Knows the tides', 'usercreated' => $input['user'], 'usermodified' => $input['user'],
			'issuername' => 'School', 'issuerurl' => $CFG->wwwroot, 'type' => BADGE_TYPE_COURSE, 'courseid' => $input['course'], 'messagesubject' => 'Badge',
			'message' => 'Well done', 'attachment' => 0, 'notification' => 0, 'status' => BADGE_STATUS_ACTIVE, 'version' => '1', 'language' => 'en']);
		$picture = make_request_directory() . '/badge.png';
		imagepng(imagecreatetruecolor(100, 100), $picture);
		\core\session\manager::set_user(get_admin());
		badges_process_badge_image(new badge($id), $picture);
		return $id;`, args{"course": a.course, "user": a.user.ID}, &badge)
	a.plugin("issue_badge", args{"badgeid": badge, "userid": a.user.ID})
	a.expect(a.user.ID, "SELECT userid FROM {badge_issued} WHERE badgeid = ?", badge)
}

func (a *author) copyCourse() {
	uploadURL, fileURL := a.slot("tides.mbz")
	if size := a.plugin("backup_course", args{"courseid": a.course, "uploadurl": uploadURL}).id("size"); size == 0 {
		a.t.Error("the backup is empty")
	}
	restored := a.plugin("restore_course", args{
		"fileurl": fileURL, "categoryid": a.number("SELECT category FROM {course} WHERE id = ?", a.course), "fullname": "Tides again", "shortname": a.user.Username + "-2",
	}).id("courseid")
	a.expect("Tides again", "SELECT fullname FROM {course} WHERE id = ? AND id <> ?", restored, a.course)
	for _, query := range []string{
		`SELECT m.name FROM {course_modules} c JOIN {modules} m ON m.id = c.module WHERE c.course = ? ORDER BY m.name`,
		`SELECT c.title FROM {book_chapters} c JOIN {book} b ON b.id = c.bookid WHERE b.course = ? ORDER BY c.pagenum`,
		`SELECT COUNT(*) FROM {quiz_slots} s JOIN {quiz} q ON q.id = s.quizid WHERE q.course = ?`,
		`SELECT fullname, aggregation FROM {grade_categories} WHERE courseid = ? ORDER BY depth`,
		`SELECT f.contenthash FROM {files} f JOIN {context} x ON x.id = f.contextid AND x.contextlevel = 70 JOIN {course_modules} c ON c.id = x.instanceid
			WHERE c.course = ? AND f.filesize > 0 ORDER BY f.contenthash`,
	} {
		a.expect(a.rows(query, a.course), query, restored)
	}
}

func TestQuestionsAsPeopleSaveThem(t *testing.T) {
	a := newAuthor(t)
	if len(contract.Withheld(a.rig.Site.Catalog())) > 0 {
		t.Skip("needs Moodle 5.0 or later")
	}
	imports := 0
	imported := func(format, how string, source any) string {
		imports++
		category := a.plugin("import_questions", args{"courseid": a.course, "format": format, "category": fmt.Sprint("Set ", imports), how: source}).id("categoryid")
		return a.rows(`SELECT q.qtype, q.name, q.questiontext, a.answer, a.fraction FROM {question_answers} a, `+
			strings.TrimPrefix(inCategory, "FROM ")+` AND a.question = q.id ORDER BY a.id`, category)
	}
	for format, text := range map[string]string{
		"gift":  "::Año:: ¿Capital\nde España? {\n=Madrid\n~León\n}\n\nEs. {TRUE}\n",
		"aiken": "¿Capital de España?\nA. León\nB. Madrid\nANSWER: B\n",
		"xml": `<?xml version="1.0" encoding="UTF-8"?>` + "\n<quiz>\n<question type=\"shortanswer\"><name><text>Año</text></name>\n" +
			"<questiontext><text>¿Capital\nde España?</text></questiontext><answer fraction=\"100\"><text>Madrid</text></answer></question>\n</quiz>\n",
	} {
		want := imported(format, "questions", text)
		if !strings.Contains(want, "España?") || !strings.Contains(want, "Madrid 1.0000000") {
			t.Errorf("clean %s gave %q", format, want)
		}
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", "\r\n")))
		for way, got := range map[string]string{
			"inline, from Windows":  imported(strings.ToUpper(format), "questions", "\ufeff\r\n"+strings.ReplaceAll(text, "\n", "\r\n")),
			"uploaded, from a Mac":  imported(format, "fileurl", a.upload("q.txt", []byte("\ufeff\n"+strings.ReplaceAll(text, "\n", "\r")))),
			"uploaded, as UTF-16LE": imported(format, "fileurl", a.upload("q.txt", wide)),
		} {
			if got != want {
				t.Errorf("%s %s gave %q, want %q", format, way, got, want)
			}
		}
	}

	const unanswered = "One?\nA. x\nB. y\nANSWER: A\nTwo?\nA. x\nB. y\n"
	before := a.number("SELECT COUNT(*) FROM {question}")
	for _, c := range [][3]string{
		{"gift", unanswered, "looks like aiken"},
		{"aiken", unanswered, "line 5"},
		{"xml", "<quiz>\n<question>\n</quiz>", "line 3"},
		// These two reach Moodle.
		{"gift", "Q {~%33%a ~%67%b ~c}", "line 1: 33% is not one of Moodle's grades"},
		{"xml", "<quiz>\n<question type='riddle'><name><text>R</text></name></question></quiz>", "line 2: the question type"},
	} {
		a.refused("import_questions", args{"courseid": a.course, "format": c[0], "questions": c[1]}, c[2])
	}
	a.expect(before, "SELECT COUNT(*) FROM {question}")
	text, err := a.try(contract.Prefix+"import_questions", args{"courseid": a.course, "format": "aiken", "questions": unanswered, "stoponerror": 0})
	if err != nil || !strings.Contains(text, "Left out: line 5") {
		t.Errorf("importing what can be gave %s, %v", text, err)
	}
	a.expect(before+1, "SELECT COUNT(*) FROM {question}")
}
