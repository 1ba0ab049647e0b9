package fast_test

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/shape/shapetest"
	gocmp "github.com/google/go-cmp/cmp"
)

const gradeReport = "gradereport_user_get_grade_items"

//go:embed testdata/gradebook.php
var gradebookScript string

// everyNumber selects all that the database can give.
var everyNumber = strings.Fields(`userid userfullname gradeitems.id itemname itemtype itemmodule iteminstance itemnumber
	categoryid scaleid locked cmid graderaw grademin grademax gradeformatted percentageformatted lettergradeformatted gradeishidden
	gradehiddenbydate gradeneedsupdate gradeislocked gradeisoverridden gradedatesubmitted gradedategraded weightraw status`)

// counted reports whether no report on a whole class or group was asked for.
func counted(sent []url.Values) bool {
	return !slices.ContainsFunc(sent, func(form url.Values) bool {
		return form.Get("wsfunction") == gradeReport && cmp.Or(form.Get("userid"), "0") == "0"
	})
}

type book struct {
	*rig
	ids  map[string]int64
	keys map[string]*servertest.Key
}

// change runs PHP with $input's ids as variables, and set() for the course's settings.
func (b *book) change(t *testing.T, php string) {
	t.Helper()
	b.Moodle.Run(t, `<?php global $CFG, $DB; require_once("$CFG->libdir/gradelib.php"); extract($input, EXTR_PREFIX_ALL, 'id');
		$set = fn($name, $value) => grade_set_setting($id_course, $name, $value);
		$item = fn($id, $field, $value) => $DB->set_field('grade_items', $field, $value, ['id' => $id]);`+php+`; return null;`, b.ids, new(any))
}

func (b *book) request() gateway.Request {
	return gateway.Request{Tool: gradeReport, Arguments: args{"courseid": b.ids["course"]}}
}

func (b *book) numbers() gateway.Request {
	req := b.request()
	req.Select, req.Raw = everyNumber, true
	return req
}

// expect compares with Moodle's plain answer, and checks which path gave it.
func (b *book) expect(t *testing.T, user string, req gateway.Request, fromDatabase bool) map[string]any {
	t.Helper()
	doc, sent := b.same(t, b.keys[user], req)
	if doc["error"] != nil || counted(sent) != fromDatabase {
		t.Errorf("%s, select %v: from the database: %v, want %v; error: %v", user, req.Select != nil, counted(sent), fromDatabase, doc["error"])
	}
	return doc
}

func (b *book) students(numbers ...int) (ids []int64) {
	for _, n := range numbers {
		ids = append(ids, b.ids[fmt.Sprint("s", n)])
	}
	slices.Sort(ids)
	return ids
}

func listed(doc map[string]any) (ids []int64) {
	for _, row := range shapetest.Records(doc) {
		ids = append(ids, int64(row["userid"].(float64)))
	}
	slices.Sort(ids)
	return ids
}

func TestClassGrades(t *testing.T) {
	b := &book{keys: map[string]*servertest.Key{}}
	moodletest.Open(t).Run(t, gradebookScript, nil, &b.ids)
	b.rig = newRig(t, servertest.Real)
	for _, user := range strings.Fields("editor comma assistant manager limited outsider s2") {
		b.keys[user] = b.Key(t, keys.Spec{User: "fast" + user})
	}
	b.keys["admin"] = b.Key(t, keys.Spec{User: "admin"})
	b.keys["confined"] = b.Key(t, keys.Spec{User: "fasteditor", Courses: []string{fmt.Sprint(b.ids["course"])}, Tools: []string{gradeReport}})
	t.Run("seeded truth", b.testTruth)
	t.Run("roles", b.testRoles)
	t.Run("settings", b.testSettings)
	t.Run("groups", b.testGroups)
}

func (b *book) testTruth(t *testing.T) {
	onMoodlesPath := b.request()
	onMoodlesPath.JQ = "."
	whole := b.expect(t, "editor", onMoodlesPath, false)["result"]
	doc, sent := b.answer(t, b.fast, b.keys["editor"], gateway.Request{Tool: classTool.Name, Arguments: b.request().Arguments, Raw: true})
	if !counted(sent) {
		t.Errorf("ClassGrades took Moodle's path: %.200v", doc)
	}
	moodles, _ := json.Marshal(whole)
	for path, text := range map[string]string{"Moodle": string(moodles), "database": doc["result"].(args)["json"].(string)} {
		var report struct {
			UserGrades []struct {
				UserID     int64
				GradeItems []struct {
					ID                               int64
					ItemType, GradeFormatted, Status string
					GradeRaw                         *float64
					GradeMax                         float64
				}
			}
		}
		check(t, json.Unmarshal([]byte(text), &report))
		got := map[string]string{}
		for _, student := range report.UserGrades {
			for _, g := range student.GradeItems {
				name := fmt.Sprint(student.UserID, " ", g.ID)
				if g.ItemType == "course" {
					name = fmt.Sprint(student.UserID, " ", 0)
				}
				if got[name] = "none"; g.GradeRaw != nil {
					got[name] = strings.TrimSpace(fmt.Sprintf("%v/%v %s %s", *g.GradeRaw, g.GradeMax, g.GradeFormatted, g.Status))
				}
			}
		}
		for _, want := range [][3]string{
			{"s1", "essay", "none"},
			{"s1", "total", "none"},
			{"s2", "essay", "10.005/80 10.01"},
			{"s2", "total", "10.005/80 10.01"}, // Out of the essay alone.
			{"s3", "first", "15.9/30 F dropped"},
			{"s3", "second", "26.25/30 87.5 % (26.3)"},
			{"s3", "oral", "4/4 Très bien"},
			{"s3", "total", "91.5/104 91.50"}, // 87.5 for the tests and 4 for the oral: the essay is excluded.
			{"s4", "essay", "77/80 77.00"},
			{"s4", "bonus", "-2.5/5 -3"},
			{"s15", "first", "27.9/30 A"},
		} {
			if got := got[fmt.Sprint(b.ids[want[0]], " ", b.ids[want[1]])]; got != want[2] {
				t.Errorf("%s: %s has %q for %s, want %q", path, want[0], got, want[1], want[2])
			}
		}
	}
}

func (b *book) testRoles(t *testing.T) {
	for _, user := range strings.Fields("editor comma assistant manager admin confined limited") {
		b.expect(t, user, b.request(), true)
		doc := b.expect(t, user, b.numbers(), true)
		if strings.Contains(fmt.Sprint(doc), "10,01") != (user == "comma") {
			t.Errorf("%s has the wrong decimal separator", user)
		}
	}
	// For a missing total Moodle shows the limited teacher other bounds. A sample reveals it.
	total := `$DB->set_field('grade_grades', 'finalgrade', %s, ['itemid' => grade_item::fetch_course_item($id_course)->id, 'userid' => $id_s2])`
	b.change(t, fmt.Sprintf(total, "null"))
	b.expect(t, "editor", b.numbers(), true)
	b.expect(t, "limited", b.numbers(), false)
	b.change(t, fmt.Sprintf(total, "10.005"))
	for _, user := range []string{"outsider", "s2"} {
		if doc, _ := b.same(t, b.keys[user], b.request()); doc["error"] == nil {
			t.Errorf("%s got the class's grades", user)
		}
	}
	prohibit := `assign_capability('moodle/grade:viewall', %s, $DB->get_field('role', 'id', ['shortname' => 'teacher']), $id_context, true)`
	b.change(t, fmt.Sprintf(prohibit, "CAP_PROHIBIT"))
	if doc, _ := b.same(t, b.keys["assistant"], b.request()); doc["error"] == nil {
		t.Error("a teacher who may not see all grades got them")
	}
	b.change(t, fmt.Sprintf(prohibit, "CAP_ALLOW"))

	feedback := b.request()
	feedback.Select = []string{"graderaw", "feedback"}
	b.expect(t, "editor", feedback, false)
}

func (b *book) testSettings(t *testing.T) {
	endEnrolment := `$DB->set_field('user_enrolments', 'timeend', %s, ['userid' => $id_s11])`
	hideGrade := `$DB->set_field('grade_grades', 'hidden', %s, ['itemid' => $id_essay, 'userid' => $id_s9])`
	for _, test := range []struct {
		name, do, undo string
		table, numbers bool // Whether the default view and everyNumber come from the database.
	}{
		{"a new grade", `grade_item::fetch(['id' => $id_first])->update_final_grade($id_s8, 3)`, "", true, true},
		{"suspended enrolments shown", `set_user_preference('grade_report_showonlyactiveenrol', 0, $id_editor)`, `unset_user_preference('grade_report_showonlyactiveenrol', $id_editor)`, true, true},
		{"suspended enrolments shown by default", `set_config('grade_report_showonlyactiveenrol', 0)`, `set_config('grade_report_showonlyactiveenrol', 1)`, true, true},
		{"an enrolment that has ended", fmt.Sprintf(endEnrolment, "time() - HOURSECS"), fmt.Sprintf(endEnrolment, "0"), true, true},
		{"own letters", `$set('report_user_showlettergrade', 1); $set('displaytype', 31); $set('decimalpoints', 3);
			foreach ([57 => 'Pass', 0 => 'Fail'] as $from => $name) {
				$DB->insert_record('grade_letters', ['contextid' => $id_context, 'lowerboundary' => $from, 'letter' => $name]);
			}
			cache_helper::purge_by_definition('core', 'grade_letters')`, `$set('displaytype', null); $set('decimalpoints', null)`, true, true},
		{
			"columns off", `foreach (['grade', 'range', 'weight'] as $name) { $set("report_user_show$name", 0); }`,
			`foreach (['grade', 'range', 'weight'] as $name) { $set("report_user_show$name", null); }`, true, true,
		},
		{"bounds from the grade", `$set('minmaxtouse', 2); $item($id_first, 'grademax', 40)`, `$set('minmaxtouse', null); $item($id_first, 'grademax', 30)`, true, true},
		{"a pass mark", `$item($id_essay, 'gradepass', 40)`, `$item($id_essay, 'gradepass', 0)`, true, false},
		{"a grade over the maximum", `$item($id_essay, 'grademax', 70)`, `$item($id_essay, 'grademax', 80)`, false, false},
		{"a grade that was hidden", fmt.Sprintf(hideGrade, "time() - 60"), "", true, true},
		{"a hidden grade", fmt.Sprintf(hideGrade, "1"), fmt.Sprintf(hideGrade, "0"), false, false},
		{"an item hidden until tomorrow", `$item($id_oral, 'hidden', time() + DAYSECS)`, `$item($id_oral, 'hidden', 0)`, false, false},
		// The first call's report does the regrade.
		{"a pending regrade", `$DB->set_field('grade_grades', 'finalgrade', 1, ['itemid' => $id_second]); grade_force_full_regrading($id_course)`, "", false, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			b.change(t, test.do)
			b.expect(t, "editor", b.request(), test.table)
			b.expect(t, "editor", b.numbers(), test.numbers)
			if test.undo != "" {
				b.change(t, test.undo)
			}
		})
	}
}

func (b *book) testGroups(t *testing.T) {
	active := b.students(1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15)
	participants := gateway.Request{Tool: "core_enrol_get_enrolled_users", Arguments: b.request().Arguments}
	if doc, _ := b.same(t, b.keys["editor"], participants); !strings.Contains(fmt.Sprint(doc["columns"]), "groups") {
		t.Errorf("the participants lack their groups: %v", doc["columns"])
	}
	ofGroup := b.request()
	ofGroup.Arguments["groupid"] = b.ids["b"]
	ask := func(want []int64, fromDatabase bool, note string) map[string]any {
		t.Helper()
		if plain, _ := b.answer(t, b.plain, b.keys["assistant"], b.request()); !slices.Equal(listed(plain), b.students(1, 2, 3, 4, 5)) {
			t.Errorf("Moodle's plain call gave %v, and not just the first group", listed(plain))
		}
		doc, sent := b.answer(t, b.fast, b.keys["assistant"], b.request())
		if !slices.Equal(listed(doc), want) || counted(sent) != fromDatabase || !strings.Contains(fmt.Sprint(doc["notes"]), note) {
			t.Errorf("got students %v, from the database %v, notes %v, error %v; want %v, %v, %q",
				listed(doc), counted(sent), doc["notes"], doc["error"], want, fromDatabase, note)
		}
		return doc
	}
	sameAsEditor := func(doc map[string]any, fromDatabase bool) {
		t.Helper()
		if diff := gocmp.Diff(b.expect(t, "editor", b.request(), fromDatabase), doc); diff != "" {
			t.Errorf("(-editor +assistant):\n%s", diff)
		}
	}
	b.change(t, `$DB->set_field('course', 'groupmode', VISIBLEGROUPS, ['id' => $id_course])`)
	sameAsEditor(ask(active, true, "nil"), true)
	b.expect(t, "assistant", ofGroup, true)
	b.change(t, `$item($id_oral, 'hidden', 1)`)
	sameAsEditor(ask(active, false, "nil"), false)

	b.change(t, `$item($id_oral, 'hidden', 0); $DB->set_field('course', 'groupmode', SEPARATEGROUPS, ['id' => $id_course])`)
	ask(b.students(1, 2, 3, 4, 5, 7, 8, 9), false, "not of the whole class")
	b.expect(t, "editor", b.request(), false)
	b.expect(t, "assistant", ofGroup, false)
	ofGroup.Arguments["groupid"] = b.ids["c"]
	for user, req := range map[string]gateway.Request{"assistant": ofGroup, "limited": b.request()} {
		if doc, _ := b.same(t, b.keys[user], req); doc["error"] == nil {
			t.Errorf("%s got the grades of another group", user)
		}
	}
}
