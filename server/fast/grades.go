package fast

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// A course's group modes.
const (
	noGroups       = 0
	separateGroups = 1
)

var (
	studentFields = []string{"courseid", "userid", "userfullname"}
	// itemFields are the same for every student, so one report supplies them.
	itemFields = strings.Fields("id itemname itemtype itemmodule iteminstance itemnumber idnumber categoryid outcomeid scaleid locked cmid")
	// tableFields are what the default view reads of a class.
	tableFields = strings.Fields(`id itemname itemtype itemmodule cmid graderaw gradeformatted grademin grademax
		percentageformatted lettergradeformatted status gradeishidden gradeneedsupdate`)
)

// class is a request for the grades of a course's students, or one group's.
type class struct {
	call          *gateway.Call
	course, group int64
	// fields are those wanted of each grade. Nil is for fields that only
	// Moodle's report has.
	fields []string
	// icons says that gradeformatted is wanted with its pass, fail and penalty icons.
	icons bool
}

// ClassGrades is gradereport_user_get_grade_items for all the students of a
// course whom the user may see, or for one group if groupID is not 0.
//
// A student has at least courseid, userid, userfullname and gradeitems. Where
// the course's report shows them, an item has at least id, itemname, itemtype,
// itemmodule, cmid, graderaw, gradeformatted (perhaps without icons), grademin
// and grademax (the student's own), status, percentageformatted,
// lettergradeformatted, gradeishidden and gradeneedsupdate.
//
// If the user sees only a part of the class, the call gets a note that says so.
func ClassGrades(ctx context.Context, c *gateway.Call, courseID, groupID int64) (any, error) {
	return class{call: c, course: courseID, group: groupID, fields: tableFields}.grades(ctx)
}

func runGrades(ctx context.Context, c *gateway.Call) (any, error) {
	if integer(c.Args["userid"]) != 0 {
		return c.Fetch(ctx, gradeReport, c.Args)
	}
	k := class{call: c, course: integer(c.Args["courseid"]), group: integer(c.Args["groupid"]), fields: tableFields}
	if !c.Request.DefaultView() {
		student := shown(c).under("usergrades")
		k.fields = append(student.under("gradeitems").names(), "id")
		k.icons = slices.Contains(k.fields, "gradeformatted")
		if !within(student.names(), append(studentFields, "gradeitems")) || slices.ContainsFunc(k.fields, onlyMoodleHas) {
			k.fields = nil
		}
	}
	return k.grades(ctx)
}

func onlyMoodleHas(field string) bool {
	return gradeFields[field] == nil && !slices.Contains(itemFields, field)
}

func (k class) db() *moodledb.DB { return k.call.Session.Site().DB }

func (k class) grades(ctx context.Context) (any, error) {
	var mode int
	err := k.db().QueryRow(ctx, "SELECT groupmode FROM {course} WHERE id = ?", k.course).Scan(&mode)
	if errors.Is(err, moodledb.ErrNotFound) {
		return k.report(ctx, "groupid", k.group) // For Moodle's own refusal.
	} else if err != nil {
		return nil, err
	}
	if k.fields != nil && mode != separateGroups && k.call.Can(gradedStudents) {
		// Every failure is a doubt. If it is one that matters, Moodle will say so.
		result, err := k.counted(ctx)
		if err == nil {
			return result, nil
		}
		k.call.Debug(ctx, "a class's grades take Moodle's own path", "course", k.course, "reason", err)
	}
	if mode == noGroups || k.group != 0 {
		return k.report(ctx, "groupid", k.group)
	}
	return k.everyGroup(ctx, mode == separateGroups)
}

// report is Moodle's own, for the "userid" or "groupid" that is given.
func (k class) report(ctx context.Context, of string, id int64) (any, error) {
	return k.call.Fetch(ctx, gradeReport, map[string]any{"courseid": k.course, of: id})
}

func usergrades(report any) []any { return list(object(report)["usergrades"]) }

// students lists whom Moodle's report is about, in its order, without the
// report's habit of choosing a group.
func (k class) students(ctx context.Context) ([]any, error) {
	reply, err := k.call.Fetch(ctx, gradedStudents, map[string]any{"courseid": k.course, "groupid": k.group})
	if err != nil {
		return nil, err
	}
	students := list(object(reply)["users"])
	// The list follows the user's preference on inactive enrolments as the report
	// does, but where there is none it overlooks the site's default.
	const preference = "grade_report_showonlyactiveenrol"
	var own int
	var byDefault string
	err = k.db().QueryRow(ctx, `SELECT (SELECT COUNT(*) FROM {user_preferences} WHERE userid = ? AND name = ?),
		COALESCE((SELECT value FROM {config} WHERE name = ?), '')`, k.call.Session.Key.UserID, preference, preference).Scan(&own, &byDefault)
	if forced, ok := k.call.Session.Site().Status().Forced[preference]; ok {
		byDefault = forced
	}
	if err != nil || own > 0 || byDefault == "" || byDefault == "0" {
		return students, err
	}
	now := (time.Now().Unix() + 50) / 100 * 100 // As Moodle rounds it.
	active, err := moodledb.Collect(ctx, k.db(), moodledb.Column[int64], `SELECT ue.userid FROM {user_enrolments} ue JOIN {enrol} e ON e.id = ue.enrolid
		WHERE e.courseid = ? AND e.status = 0 AND ue.status = 0 AND ue.timestart < ? AND (ue.timeend = 0 OR ue.timeend > ?)`, k.course, now, now)
	slices.Sort(active)
	return slices.DeleteFunc(students, func(student any) bool {
		_, found := slices.BinarySearch(active, id(student))
		return !found
	}), err
}

// withheld reports whether Moodle refused a report because of whom it is about.
func withheld(err error) bool {
	refusal, ok := errors.AsType[*rest.Error](err)
	return ok && slices.Contains([]string{"notingroup", "usernotconfirmed", "userdeleted"}, refusal.Code)
}
