package demosite

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// errNotGrader is errNoPermission as the assignment module spells it.
var errNotGrader = &exception{errNoPermission.Class, "nopermission", errNoPermission.Message}

func (c *call) assignments(args row) any {
	var courses, warnings []row
	for _, id := range c.coursesOrMine(args.list("courseids")) {
		course := c.find("SELECT * FROM {course} WHERE id = ?", id)
		enrolled := slices.Contains(c.coursesOrMine(nil), id)
		if course == nil || !enrolled && (!args.is("includenotenrolledcourses") || !c.isAdmin()) {
			warnings = append(warnings, warning("course", id, "2", "You are not enrolled in that course."))
			continue
		}
		list := c.rows(`SELECT s.*, a.id AS cmid, 1 AS introformat
			FROM {assign} s JOIN activities a ON a.modname = 'assign' AND a.instance = s.id WHERE s.course = ? ORDER BY s.id`, id)
		for _, a := range list {
			a["configs"] = []row{
				{"plugin": "onlinetext", "subtype": "assignsubmission", "name": "enabled", "value": "1"},
				{"plugin": "comments", "subtype": "assignfeedback", "name": "enabled", "value": "1"},
			}
		}
		course["assignments"] = list
		courses = append(courses, course)
	}
	return row{"courses": courses, "warnings": warnings}
}

// perAssignment answers the functions that give a teacher one list for each of
// several assignments, with a warning in place of a refused or an empty list.
func (c *call) perAssignment(args row, field string, list func(id any) []row) row {
	var assignments, warnings []row
	for _, id := range args.list("assignmentids") {
		if a := c.find("SELECT course FROM {assign} WHERE id = ?", id); a != nil && c.role(a["course"]) < catalog.Teacher {
			warnings = append(warnings, warning("assignment", id, "1", "You may not see this in that assignment."))
		} else if rows := list(id); len(rows) == 0 {
			warnings = append(warnings, warning("assignment", id, "3", "There are no "+field+"."))
		} else {
			assignments = append(assignments, row{"assignmentid": id, field: rows})
		}
	}
	return row{"assignments": assignments, "warnings": warnings}
}

// submitted returns the submissions that meet an SQL condition.
func (c *call) submitted(where string, args ...any) []row {
	submissions := c.rows(`SELECT s.*, t.onlinetext, IIF(g.grade >= 0, 'graded', 'notgraded') AS gradingstatus FROM {assign_submission} s
		JOIN {assignsubmission_onlinetext} t ON t.submission = s.id LEFT JOIN {assign_grades} g USING (assignment, userid) WHERE `+where, args...)
	for _, s := range submissions {
		s["plugins"] = editorPlugin("onlinetext", "Online text", s["onlinetext"])
	}
	return submissions
}

func editorPlugin(kind, name string, text any) []row {
	return []row{{"type": kind, "name": name, "editorfields": []row{{"name": kind, "description": name, "text": text, "format": 1}}}}
}

func (c *call) submissions(args row) any {
	return c.perAssignment(args, "submissions", func(id any) []row {
		return c.submitted("s.assignment = ?1 AND ?2 IN ('', s.status) AND s.timemodified >= ?3 AND (?4 = 0 OR s.timemodified <= ?4)",
			id, args["status"], args["since"], args["before"])
	})
}

const selectGrades = `SELECT id, assignment, userid, attemptnumber, timecreated, timemodified, grader, printf('%.5f', grade) AS grade FROM {assign_grades} `

func (c *call) assignmentGrades(args row) any {
	return c.perAssignment(args, "grades", func(id any) []row {
		return c.rows(selectGrades+"WHERE assignment = ? AND timemodified >= ?", id, args["since"])
	})
}

func (c *call) userFlags(args row) any {
	return c.perAssignment(args, "userflags", func(id any) []row {
		return c.rows("SELECT * FROM {assign_user_flags} WHERE assignment = ?", id)
	})
}

// assignment returns an assignment in whose course the caller holds at least that role.
func (c *call) assignment(id any, least catalog.Role) (row, catalog.Role) {
	a := c.record("assign", id)
	return a, c.enter(a["course"], least, errNotEnrolled)
}

func (c *call) extension(assignment, user any) any {
	return c.find("SELECT extensionduedate FROM {assign_user_flags} WHERE assignment = ? AND userid = ?", assignment, user)["extensionduedate"]
}

// progress returns an assignment's active students, with how far each has got.
func (c *call) progress(a row, group int64) []row {
	students := slices.DeleteFunc(c.participants(a["course"], group), func(u row) bool { return !u.is("student") || !u.is("active") })
	for _, u := range students {
		u["recordid"], u["submissionstatus"], u["grantedextension"] = u["id"], "", number(c.extension(a["id"], u["id"])) > 0
		for _, s := range c.submitted("s.assignment = ? AND s.userid = ?", a["id"], u["id"]) {
			u["submissionstatus"], u["submitted"] = s["status"], s["status"] == "submitted"
			u["requiregrading"] = u.is("submitted") && s["gradingstatus"] != "graded"
		}
	}
	return students
}

func (c *call) assignmentParticipants(args row) any {
	a, role := c.assignment(args["assignid"], catalog.Student)
	c.require(role >= catalog.Teacher, errNotGrader)
	students := slices.DeleteFunc(c.progress(a, args.int("groupid")), func(u row) bool {
		return !strings.Contains(strings.ToLower(u.text("fullname")), strings.ToLower(args.text("filter")))
	})
	if args.is("onlyids") {
		for i, u := range students {
			students[i] = row{}
			for _, field := range []string{"id", "fullname", "recordid", "submitted", "requiregrading", "grantedextension", "submissionstatus"} {
				if u[field] != nil {
					students[i][field] = u[field]
				}
			}
		}
	}
	return window(students, args.int("skip"), args.int("limit"))
}

func (c *call) submissionStatus(args row) any {
	a, role := c.assignment(args["assignid"], catalog.Student)
	user := c.me()
	if args.is("userid") {
		user = args.int("userid")
	}
	c.require(user == c.me() || role >= catalog.Teacher, errNotGrader)
	status := row{}
	if role >= catalog.Teacher {
		status["gradingsummary"] = gradingSummary(c.progress(a, args.int("groupid")))
	}
	if !c.find("SELECT student FROM participants WHERE courseid = ? AND userid = ?", a["course"], user).is("student") {
		return status
	}
	attempt := row{"submissionsenabled": true, "canedit": true, "caneditowner": true, "gradingstatus": "notgraded", "extensionduedate": c.extension(a["id"], user)}
	for _, s := range c.submitted("s.assignment = ? AND s.userid = ?", a["id"], user) {
		attempt["submission"] = s
	}
	if g := c.find(selectGrades+"WHERE assignment = ? AND userid = ? AND {assign_grades}.grade >= 0", a["id"], user); g != nil {
		entry := c.find(`SELECT g.* FROM {grade_grades} g JOIN {grade_items} i ON i.id = g.itemid
			WHERE i.itemmodule = 'assign' AND i.iteminstance = ? AND g.userid = ?`, a["id"], user)
		attempt["graded"], attempt["gradingstatus"] = true, "graded"
		status["feedback"] = row{
			"grade": g, "gradeddate": g["timemodified"], "gradefordisplay": fmt.Sprintf("%.2f / %d.00", entry["finalgrade"], a["grade"]),
			"plugins": editorPlugin("comments", "Feedback comments", entry.text("feedback")),
		}
	}
	status["lastattempt"] = attempt
	return status
}

func gradingSummary(students []row) row {
	var submitted, drafts, waiting int64
	for _, u := range students {
		submitted += u.int("submitted")
		waiting += u.int("requiregrading")
		drafts += number(u["submissionstatus"] == "draft")
	}
	return row{
		"participantcount": len(students), "submissionsenabled": true, "submissionssubmittedcount": submitted,
		"submissiondraftscount": drafts, "submissionsneedgradingcount": waiting,
	}
}

func (c *call) saveGrade(args row) any {
	a, _ := c.assignment(args["assignmentid"], catalog.Teacher)
	c.record("user", args["userid"])
	c.require(!args.is("addattempt"), notSimulated("A further attempt"))
	// Moodle ignores a grade that is out of range, and says nothing. -1 means none.
	if grade := args["grade"].(float64); grade == -1 || grade >= 0 && grade <= float64(a.int("grade")) {
		c.grade(a["id"], args["userid"], c.me(), grade, args.object("plugindata").object("assignfeedbackcomments_editor")["text"], time.Now().Unix())
	}
	return nil
}

func (c *call) saveGrades(args row) any {
	for _, grade := range args.objects("grades") {
		grade["assignmentid"] = args["assignmentid"]
		c.saveGrade(grade)
	}
	return nil
}

func (c *call) saveExtensions(args row) any {
	users, dates := args.list("userids"), args.list("dates")
	if len(users) != len(dates) {
		return []row{warning("", args["assignmentid"], "invalidparameters", "There must be one date for each user.")}
	}
	a, _ := c.assignment(args["assignmentid"], catalog.Teacher)
	var warnings []row
	for i, user := range users {
		if date := number(dates[i]); date != 0 && date <= a.int("duedate") {
			warnings = append(warnings, warning("", a["id"], "couldnotgrantextensions", "An extension must end after the due date."))
			continue
		}
		c.exec(`INSERT INTO {assign_user_flags} (assignment, userid, extensionduedate) VALUES (?, ?, ?)
			ON CONFLICT DO UPDATE SET extensionduedate = excluded.extensionduedate`, a["id"], user, dates[i])
	}
	return warnings
}
