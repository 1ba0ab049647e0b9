package writes_test

import (
	"testing"

	"github.com/bedel-mcp/bedel/server/servertest"
)

// school is the simulated school with its last assignment, which is ungraded.
type school struct {
	*servertest.Bedel
	teacher              user
	assignment, ana, ben string
}

func simulated(t *testing.T) school {
	t.Helper()
	b := servertest.Demo(t)
	id := func(name string) string { return stored(t, b, `SELECT id FROM {user} WHERE username = ?`, name) }
	return school{b, as(t, b, "teacher"), stored(t, b, `SELECT MAX(id) FROM {assign} WHERE course = 2`), id("student1"), id("student2")}
}

func TestGradesAreCheckedReadBackAndUndone(t *testing.T) {
	s := simulated(t)
	s.teacher.refused(saveGrade, oneGrade(s.assignment, gradeRow(s.ana, 150)), "150 is outside 0 to")
	first := s.teacher.do(saveGrade, oneGrade(s.assignment, gradeRow(s.ana, 7.5, "<p>Good</p>")), "grade: no grade → 7.5", "2 changed")
	second := s.teacher.do(saveGrades, manyGrades(s.assignment, gradeRow(s.ana, 8), gradeRow(s.ben, 9)), "7.5 → 8")
	s.teacher.refused("moodle_undo", undoing(t, first), "changed since", "is now 8")
	s.teacher.undo(second, "8 → 7.5", "9 → no grade")
	s.teacher.undo(first, `"<p>Good</p>" → none`)
	s.teacher.refused("moodle_undo", undoing(t, first), "nothing to undo")
	holds(t, s.Bedel, "-1,-1", `SELECT grade FROM {assign_grades} WHERE assignment = ?`, s.assignment)

	extended := s.teacher.do(saveExtensions, f(`{"assignmentid":%s,"userids":[%s],"dates":["2040-01-31"]}`, s.assignment, s.ana), "none → Tue 2040-01-31 23:59:59")
	s.teacher.undo(extended, "→ none")
}
