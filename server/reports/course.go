package reports

import (
	"context"
	"fmt"
	"strconv"
	"time"

	moodlecourse "github.com/bedel-mcp/bedel/gen/moodle/course"
	"github.com/bedel-mcp/bedel/gen/moodle/enrol"
	"github.com/bedel-mcp/bedel/gen/moodle/gradereportuser"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// A course is one that Moodle lets the user enter, for the length of one report.
type course struct {
	courseRef
	start, end       int64
	hidden           bool
	tracksCompletion bool

	call *gateway.Call
	db   *moodledb.DB
	now  int64
	// chosen is set if the arguments name this course, or something in it.
	chosen bool
	// groupID and cmid narrow the report, unless they are zero.
	groupID, cmid int64
	// own is set if the user is a student here: the report is about them alone.
	own bool
}

func (k *course) me() int64 { return k.call.Session.Key.UserID }

// chooseCourses returns the course that the arguments lead to, or all the user's.
func chooseCourses(ctx context.Context, c *gateway.Call, s selection, cmid int64) ([]*course, error) {
	base := course{call: c, db: c.Session.Site().DB, now: time.Now().Unix(), groupID: s.GroupID, cmid: cmid}
	if s != (selection{}) || cmid != 0 {
		return []*course{&base}, base.choose(ctx, s.CourseID)
	}
	mine, err := enrol.GetUsersCourses(ctx, c, enrol.GetUsersCoursesParams{UserID: base.me(), ReturnUserCount: new(false)})
	courses := make([]*course, len(mine))
	for i, m := range mine {
		k := base
		k.courseRef = courseRef{m.ID, m.ShortName}
		k.start, k.end, k.hidden, k.tracksCompletion = m.StartDate, m.EndDate, m.Visible == 0, m.EnableCompletion
		courses[i] = &k
	}
	return courses, err
}

// choose makes k the course with that id or, for zero, the one that holds its
// activity or group. What is not there and what is forbidden get one answer.
func (k *course) choose(ctx context.Context, id int64) error {
	unknown := fmt.Errorf("there is no course %d that you may enter: core_enrol_get_users_courses lists yours", id)
	for _, part := range []struct {
		id      int64
		query   string
		unknown error
	}{
		{k.cmid, "SELECT course FROM {course_modules} WHERE id = ?", k.noActivity("activity")},
		{k.groupID, "SELECT courseid FROM {groups} WHERE id = ?", fmt.Errorf("there is no group %d in the course, or none that you may see", k.groupID)},
	} {
		if part.id == 0 {
			continue
		}
		owner, err := moodledb.Collect(ctx, k.db, moodledb.Column[int64], part.query, part.id)
		if err != nil {
			return err
		}
		if len(owner) == 0 || id != 0 && owner[0] != id {
			return part.unknown
		}
		if id == 0 {
			id, unknown = owner[0], part.unknown
		}
	}
	found, err := moodlecourse.GetCoursesByField(ctx, k.call, moodlecourse.GetCoursesByFieldParams{Field: new("id"), Value: new(strconv.FormatInt(id, 10))})
	if err != nil {
		return err
	}
	// An outsider gets a course's public fields, which do not include its format.
	if len(found.Courses) == 0 || found.Courses[0].Format == "" {
		return unknown
	}
	m := found.Courses[0]
	k.courseRef, k.chosen = courseRef{m.ID, m.ShortName}, true
	k.start, k.end, k.hidden, k.tracksCompletion = m.StartDate, m.EndDate, m.Visible == 0, m.EnableCompletion != 0
	return nil
}

func (k *course) noActivity(kind string) error {
	return fmt.Errorf("cmid %d is no %s that you may see in the course: core_course_get_contents gives each activity's cmid as its id", k.cmid, kind)
}

// findRole sets k.own. It only chooses which questions Moodle is asked.
func (k *course) findRole(ctx context.Context) error {
	enrolled, err := k.enrolled(ctx, k.me())
	if err != nil || !enrolled[k.me()] {
		return err
	}
	teaches, err := k.teaches(ctx)
	if k.own = !teaches; err == nil && k.own && k.groupID != 0 {
		return denial("you are a student here, so the report is about you alone: leave out groupid")
	}
	return err
}

// teaches asks Moodle whether the user, with this key, oversees the class.
func (k *course) teaches(ctx context.Context) (bool, error) {
	if k.call.Session.Key.Role < catalog.Teacher {
		return false, nil
	}
	access, err := gradereportuser.GetAccessInformation(ctx, k.call, gradereportuser.GetAccessInformationParams{CourseID: k.CourseID})
	return access.CanViewAllGrades, err
}

// requireClass refuses a report on the class where it cannot be had.
func (k *course) requireClass() error {
	switch {
	case k.own:
		return denial("you are a student here, and this report is for teachers")
	case k.call.Session.Key.Role < catalog.Teacher:
		return denial("you are not a student here, and this key's role does not cover reports on a class")
	}
	return nil
}

// setting returns one of the site's settings, or "".
func (k *course) setting(ctx context.Context, name string) (value string, err error) {
	err = k.db.Scan(ctx, []any{&value}, func() {}, "SELECT value FROM {config} WHERE name = ?", name)
	return value, err
}

// about returns an SQL condition that keeps a student's report to their own
// rows, so that its cost does not grow with the class. Rows of user 0 are teams'.
func (k *course) about(column string) string {
	if !k.own {
		return ""
	}
	return fmt.Sprintf(" AND %s IN (0, %d)", column, k.me())
}
