package moodledb

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// Course is a Moodle course. The site's front page does not count as one.
type Course struct {
	ID                  int64
	ShortName, FullName string
}

func (c Course) String() string { return fmt.Sprintf("%s (%s)", c.ShortName, c.FullName) }
func (c Course) id() int64      { return c.ID }
func (c Course) keys() []string { return []string{c.ShortName} }
func (c Course) title() string  { return c.FullName }

var courses = directory[Course]{
	query:        "SELECT id, shortname, fullname FROM {course} WHERE category <> 0 AND ",
	scan:         func(rows *sql.Rows, c *Course) error { return rows.Scan(&c.ID, &c.ShortName, &c.FullName) },
	keyColumns:   []string{"shortname"},
	titleColumns: []string{"fullname"},
}

// FindCourse returns the one course with that id or short name, in any letter
// case; "id:7" is only ever an id. Its error matches [ErrNotFound] if there is
// none and [ErrAmbiguous] if there are several.
func (db *DB) FindCourse(ctx context.Context, text string) (Course, error) {
	found, err := courses.find(ctx, db, text)
	switch {
	case err != nil:
		return Course{}, err
	case len(found) == 0:
		return Course{}, notFound(fmt.Sprintf("no Moodle course has the short name or id %.255q", text))
	case len(found) > 1:
		return Course{}, ambiguous(text, found)
	}
	return found[0], nil
}

// SearchCourses returns up to limit courses whose names hold every word of text.
func (db *DB) SearchCourses(ctx context.Context, text string, limit int) ([]Course, error) {
	return courses.search(ctx, db, text, limit, func(Course) bool { return true })
}

// EnrolledCourses returns up to limit courses, newest first, that the user has
// an active enrolment in. A hidden course counts only for its staff.
func (db *DB) EnrolledCourses(ctx context.Context, userID int64, limit int) ([]Course, error) {
	now := time.Now().Unix()
	return Collect(ctx, db, courses.scan, courses.query+`id IN (
			SELECT e.courseid FROM {enrol} e JOIN {user_enrolments} u ON u.enrolid = e.id
			WHERE u.userid = ? AND e.status = 0 AND u.status = 0 AND u.timestart <= ? AND (u.timeend = 0 OR u.timeend > ?))
		AND (visible = 1 OR id IN (
			SELECT x.instanceid FROM {role_assignments} a JOIN {role} r ON r.id = a.roleid JOIN {context} x ON x.id = a.contextid
			WHERE a.userid = ? AND x.contextlevel = 50 AND r.archetype IN ('manager', 'editingteacher', 'teacher')))
		ORDER BY id DESC LIMIT ?`, userID, now, now, userID, limit)
}

// Courses returns those of the courses that exist, by id.
func (db *DB) Courses(ctx context.Context, ids []int64) (map[int64]Course, error) {
	return courses.byID(ctx, db, ids)
}
