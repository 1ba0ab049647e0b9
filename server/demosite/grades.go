package demosite

import (
	"fmt"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// grade records an assignment's grade, or -1 for none, and carries it into the
// gradebook. As in Moodle, a student's total is out of the items graded so far.
func (c *call) grade(assignment, user, grader any, grade float64, feedback any, when int64) {
	c.exec(`INSERT INTO {assign_grades} (assignment, userid, grader, grade, timecreated, timemodified) VALUES (?1, ?2, ?3, ?4, ?5, ?5)
		ON CONFLICT DO UPDATE SET grader = ?3, grade = ?4, timemodified = ?5`, assignment, user, grader, grade, when)
	item := c.find("SELECT * FROM {grade_items} WHERE itemmodule = 'assign' AND iteminstance = ?", assignment)
	c.exec(`INSERT INTO {grade_grades} (itemid, userid, finalgrade, rawgrademax, feedback, timemodified) VALUES (?1, ?2, NULLIF(?3, -1), ?4, ?5, ?6)
		ON CONFLICT DO UPDATE SET finalgrade = excluded.finalgrade, feedback = COALESCE(?5, feedback), timemodified = ?6`,
		item["id"], user, grade, item["grademax"], feedback, when)
	c.exec(`REPLACE INTO {grade_grades} (itemid, userid, finalgrade, rawgrademax, timemodified)
		SELECT (SELECT id FROM {grade_items} WHERE courseid = ?1 AND itemtype = 'course'), ?2, SUM(g.finalgrade), SUM(i.grademax), ?3
		FROM {grade_grades} g JOIN {grade_items} i ON i.id = g.itemid
		WHERE i.courseid = ?1 AND i.itemtype = 'mod' AND g.userid = ?2 AND g.finalgrade IS NOT NULL`, item["courseid"], user, when)
}

func (c *call) gradeAccess(args row) any {
	role := c.enter(args["courseid"], catalog.User, errNotEnrolled)
	return row{"canviewusergradereport": role >= catalog.Student, "canviewmygrades": role == catalog.Student || c.isAdmin(), "canviewallgrades": role >= catalog.Teacher}
}

func (c *call) gradeItems(args row) any {
	role := c.enter(args["courseid"], catalog.Student, errNotEnrolled)
	c.require(role >= catalog.Teacher || args.is("userid"), errNoPermission)
	c.require(role >= catalog.Teacher || args.int("userid") == c.me(), refusal("nopermissiontoviewgrades", "You may see only your own grades."))
	var reports []row
	for _, u := range c.participants(args["courseid"], args.int("groupid")) {
		if args.is("userid") && args["userid"] != u["id"] || !args.is("userid") && (!u.is("student") || !u.is("active")) {
			continue
		}
		items := c.rows(`SELECT i.*, a.id AS cmid, g.finalgrade AS graderaw, COALESCE(g.rawgrademax, i.grademax) AS outof,
				g.timemodified AS gradedategraded, COALESCE(g.feedback, '') AS feedback, 1 AS feedbackformat, 0 AS gradeishidden, 0 AS gradeneedsupdate
			FROM {grade_items} i LEFT JOIN {grade_grades} g ON g.itemid = i.id AND g.userid = ?
			LEFT JOIN activities a ON a.modname = i.itemmodule AND a.instance = i.iteminstance
			WHERE i.courseid = ? ORDER BY i.itemtype = 'course', i.id`, u["id"], args["courseid"])
		for _, item := range items {
			item["grademax"], item["rangeformatted"] = item["outof"], fmt.Sprintf("0&ndash;%d", item.int("outof"))
			item["gradeformatted"], item["percentageformatted"] = "-", "-"
			if grade, ok := item["graderaw"].(float64); ok {
				item["gradeformatted"] = fmt.Sprintf("%.2f", grade)
				item["percentageformatted"] = fmt.Sprintf("%.2f %%", 100*grade/float64(item.int("outof")))
			}
			if item["cmid"] == nil {
				delete(item, "cmid")
			}
		}
		reports = append(reports, row{"courseid": args["courseid"], "userid": u["id"], "userfullname": u["fullname"], "maxdepth": 2, "gradeitems": items})
	}
	return row{"usergrades": reports}
}
