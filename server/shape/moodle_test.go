package shape

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/shape/shapetest"
)

func call(t *testing.T, client *rest.Client, f *catalog.Function, args string) any {
	t.Helper()
	r, err := client.Call(t.Context(), rest.Request{Function: f.Name, Args: data(t, args)})
	if err != nil {
		t.Fatal(err)
	}
	result, err := f.Returns.Decode(r.JSON)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestExamplesSuitTheSite(t *testing.T) { checkExamples(t, moodletest.Open(t).Catalog(t)) }

// gradebookScript makes a course whose gradebook has a pass mark, a scale,
// letters, a hidden grade and a missing one.
const gradebookScript = `<?php
require_once($CFG->libdir . '/gradelib.php');
require_once($CFG->libdir . '/testing/generator/lib.php');
\core\session\manager::set_user(get_admin());
$make = new testing_data_generator();
$tag = 'shape' . strtolower(random_string(8));
$course = $make->create_course(['shortname' => $tag]);
$users = [];
foreach (['teacher' => 'editingteacher', 'ana' => 'student', 'rui' => 'student'] as $name => $role) {
    $users[$name] = $make->create_and_enrol($course, $role, ['username' => $tag . $name, 'firstname' => $name, 'lastname' => $name])->id;
}
$scale = $make->create_scale(['courseid' => $course->id, 'scale' => 'Poor,Fair,Good']);
$item = fn($fields) => grade_item::fetch(['id' => $make->create_grade_item($fields + ['courseid' => $course->id])->id]);
$essay = $item(['itemname' => 'Essay', 'grademax' => 50, 'gradepass' => 25]);
$oral = $item(['itemname' => 'Oral', 'gradetype' => GRADE_TYPE_SCALE, 'scaleid' => $scale->id]);
$exam = $item(['itemname' => 'Exam', 'grademax' => 100, 'display' => GRADE_DISPLAY_TYPE_LETTER]);
$essay->update_final_grade($users['ana'], 40, 'test', '<p><b>Good</b> work</p>', FORMAT_HTML);
$essay->update_final_grade($users['rui'], 0, 'test');
$oral->update_final_grade($users['ana'], 2, 'test');
$oral->update_final_grade($users['rui'], 3, 'test');
$exam->update_final_grade($users['ana'], 84, 'test');
grade_grade::fetch(['itemid' => $oral->id, 'userid' => $users['rui']])->set_hidden(1);
grade_regrade_final_grades($course->id);
return ['tag' => $tag, 'course' => (int) $course->id, 'ana' => (int) $users['ana'], 'rui' => (int) $users['rui']];
`

func TestGradesOnMoodle(t *testing.T) {
	site := moodletest.Open(t)
	var made struct {
		Tag              string
		Course, Ana, Rui int64
	}
	site.Run(t, gradebookScript, nil, &made)
	f := site.Catalog(t).Function(gradesFunction)
	rows := func(user string, userID int64) []map[string]any {
		result := call(t, site.Client(t, made.Tag+user), f, fmt.Sprintf(`{"courseid":%d,"userid":%d}`, made.Course, userID))
		doc, err := View(f, result, Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Log(marshal(t, doc))
		return shapetest.Records(decoded(t, doc))
	}
	want := []map[string]any{
		{
			"userid": float64(made.Ana), "student": "ana ana", "Essay": 40.0, "Oral": "Fair (2)", "Exam": "B (84)",
			"Course total": 126.0, "Course total max": 153.0, "Course total %": 82.35,
		},
		{
			"userid": float64(made.Rui), "student": "rui rui", "Essay": 0.0, "Oral": "Good (3, hidden)",
			"Course total": 3.0, "Course total max": 53.0, "Course total %": 5.66,
		},
	}
	if diff := cmp.Diff(want, rows("teacher", 0)); diff != "" {
		t.Errorf("the class (-want +got):\n%s", diff)
	}
	if essay := rows("ana", made.Ana)[0]; essay["grade"] != 40.0 || essay["feedback"] != "**Good** work" {
		t.Errorf("a student's own grade: %v", essay)
	}
	for _, row := range rows("rui", made.Rui) {
		if row["name"] == "Oral" && row["grade"] != "hidden" {
			t.Errorf("a student sees a hidden grade: %v", row)
		}
	}
}
