package edits

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/fast"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/writes"
)

const (
	listParticipants = "mod_assign_list_participants"
	saveGrades       = "mod_assign_save_grades"
	updateGrades     = "core_grades_update_grades"

	noGrade = -1
)

// A target is the activity that gets the grades, with its students.
type target struct {
	cmid, course, instance, itemNumber int64
	module, name                       string
	grading
	students     map[int64]*student
	blind, teams bool
	// class is nil unless it is an assignment.
	class *writes.Class
	// present holds an assignment's grades for the latest attempts.
	present map[int64]mark
}

// A mark is a student's grade and feedback.
type mark struct {
	grade    float64
	feedback string
}

func (t *target) isAssignment() bool { return t.module == "assign" }

func (t *target) markOf(s *student) mark {
	if m, ok := t.present[s.id]; ok {
		return m
	}
	return mark{grade: noGrade}
}

func findTarget(ctx context.Context, c *gateway.Call, args importArguments) (*target, error) {
	if (args.CMID == 0) == (args.AssignmentID == 0) {
		return nil, errors.New("give either the activity's cmid or an assignmentid. Moodle has no function that fills a manual gradebook item: import those under Grades in Moodle")
	}
	t := &target{itemNumber: args.ItemNumber}
	err := c.Session.Site().DB.QueryRow(ctx, `SELECT cm.id, cm.course, cm.instance, m.name FROM {course_modules} cm JOIN {modules} m ON m.id = cm.module
		WHERE cm.id = ? OR (m.name = 'assign' AND cm.instance = ? AND cm.instance > 0)`, args.CMID, args.AssignmentID).Scan(&t.cmid, &t.course, &t.instance, &t.module)
	switch {
	case errors.Is(err, moodledb.ErrNotFound):
		return nil, errors.New("there is no such activity: core_course_get_contents lists a course's activities with their cmid")
	case err != nil:
		return nil, err
	case t.isAssignment() && t.itemNumber != 0:
		return nil, errors.New("an assignment has one grade: leave out itemnumber")
	case t.isAssignment():
		err = t.loadAssignment(ctx, c)
	default:
		err = t.loadGradeItem(ctx, c)
	}
	if err == nil && len(t.students) == 0 {
		err = errors.New("there are no students here whom you can grade")
	}
	t.name = plainName(c, t.name)
	return t, err
}

// studentsOf returns those whom the user may grade in an assignment.
func studentsOf(k *writes.Class) map[int64]*student {
	students := make(map[int64]*student, len(k.Students))
	for id, s := range k.Students {
		students[id] = &student{id: id, name: s.Name, anonymous: k.Blind, team: s.Team, keys: map[role]string{}}
	}
	return students
}

func (t *target) loadAssignment(ctx context.Context, c *gateway.Call) error {
	k, err := writes.ClassOf(ctx, c, t.instance)
	if err != nil {
		return err
	}
	t.class, t.name, t.students, t.blind, t.teams = k, k.Name, studentsOf(k), k.Blind, k.Teams
	t.most, t.scale = float64(k.MaxGrade), k.Scale
	latest, err := k.LatestAttempts(ctx, c, slices.Collect(maps.Keys(k.Students)))
	if err != nil {
		return err
	}
	var user, attempt int64
	var m mark
	t.present = map[int64]mark{}
	return c.Session.Site().DB.Scan(ctx, []any{&user, &attempt, &m.grade, &m.feedback}, func() {
		if attempt == latest[user] {
			t.present[user] = m
		}
	}, `SELECT g.userid, g.attemptnumber, COALESCE(g.grade, -1), COALESCE(f.commenttext, '')
		FROM {assign_grades} g LEFT JOIN {assignfeedback_comments} f ON f.grade = g.id WHERE g.assignment = ?`, t.instance)
}

// userOf returns the student whom a row or a problem of the write's check is about.
func (t *target) userOf(ref gateway.Ref) int64 {
	if t.class == nil {
		return ref.ID
	}
	return t.class.UserOf(ref)
}

// loadGradeItem takes the students from the class's grade report, which Moodle
// shows only to those who may see all grades.
func (t *target) loadGradeItem(ctx context.Context, c *gateway.Call) error {
	found, err := fast.ClassGrades(ctx, c, t.course, 0)
	if err != nil {
		return err
	}
	var report struct {
		UserGrades []struct {
			UserID       int64
			UserFullName string
		}
	}
	whole, _ := found.(object)
	if err := catalog.Bind(whole, &report); err != nil {
		return err
	}
	t.students = map[int64]*student{}
	for _, s := range report.UserGrades {
		t.students[s.UserID] = &student{id: s.UserID, name: s.UserFullName, keys: map[role]string{}}
	}
	var scale sql.NullInt64
	err = c.Session.Site().DB.QueryRow(ctx, `SELECT COALESCE(itemname, ''), grademin, grademax, CASE WHEN gradetype = 2 THEN scaleid END FROM {grade_items}
		WHERE courseid = ? AND itemtype = 'mod' AND itemmodule = ? AND iteminstance = ? AND itemnumber = ?`, t.course, t.module, t.instance, t.itemNumber).
		Scan(&t.name, &t.least, &t.most, &scale)
	if errors.Is(err, moodledb.ErrNotFound) {
		return fmt.Errorf("this %s has no gradebook item with itemnumber %d: gradereport_user_get_grade_items lists the items", t.module, t.itemNumber)
	} else if err == nil && scale.Valid {
		t.scale, err = writes.ScaleOf(ctx, c, scale.Int64)
	}
	return err
}

// knowsUsernames reports whether Moodle lets the user tell who has a username:
// if the site displays them, or through the grade import that editors have.
func (t *target) knowsUsernames(ctx context.Context, c *gateway.Call) bool {
	const setting = "showuseridentity"
	shown, forced := c.Session.Site().Status().Forced[setting]
	if !forced { // If it cannot be read, they are not shown.
		_ = c.Session.Site().DB.QueryRow(ctx, `SELECT value FROM {config} WHERE name = ?`, setting).Scan(&shown)
	}
	if slices.Contains(strings.Split(shown, ","), "username") {
		return true
	}
	_, err := editableCourse(ctx, c, t.course)
	return err == nil
}

// roster indexes the students for a table with those columns. Every grader has
// their addresses and id numbers from Moodle's grade export.
func (t *target) roster(ctx context.Context, c *gateway.Call, cols columns) (*roster, error) {
	var id int64
	var err error
	usernames := !t.blind && t.knowsUsernames(ctx, c)
	if !t.blind {
		var username, email, idNumber, first, last string
		err = c.Session.Site().DB.Scan(ctx, []any{&id, &username, &email, &idNumber, &first, &last}, func() {
			if s := t.students[id]; s != nil {
				s.keys = map[role]string{byEmail: email, byIDNumber: idNumber, byName: first + " " + last}
				if usernames {
					s.keys[byUsername] = username
				}
			}
		}, `SELECT id, username, email, idnumber, firstname, lastname FROM {user} WHERE id IN
			(SELECT ue.userid FROM {user_enrolments} ue JOIN {enrol} e ON e.id = ue.enrolid WHERE e.courseid = ?)`, t.course)
	}
	if err == nil && t.isAssignment() && (t.blind || slices.Contains(slices.Collect(maps.Values(cols.students)), byParticipant)) {
		var number string
		err = c.Session.Site().DB.Scan(ctx, []any{&id, &number}, func() {
			if s := t.students[id]; s != nil {
				s.keys[byParticipant] = number
			}
		}, `SELECT userid, id FROM {assign_user_mapping} WHERE assignment = ?`, t.instance)
	}
	r := newRoster(t.sorted(), t.blind)
	r.noUsernames = !usernames
	return r, err
}

func (t *target) sorted() []*student {
	return slices.SortedFunc(maps.Values(t.students), func(a, b *student) int { return cmp.Compare(a.id, b.id) })
}
