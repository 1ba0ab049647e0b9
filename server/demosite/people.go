package demosite

import (
	"maps"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// profile trims a user's record to what the caller may see of it.
func (c *call) profile(u row, teaches bool) row {
	own := c.isAdmin() || u.int("id") == c.me()
	if !own {
		for _, field := range []string{"username", "idnumber", "auth", "confirmed", "lang", "timezone"} {
			delete(u, field)
		}
	}
	if !own && !teaches {
		delete(u, "email")
	}
	u["profileimageurl"], u["profileimageurlsmall"] = c.picture(), c.picture()
	return u
}

func (c *call) usersByField(args row) any {
	field := args.text("field")
	if !slices.Contains([]string{"id", "idnumber", "username", "email"}, field) {
		c.require(false, &exception{"coding_exception", "codingerror", "The field must be id, idnumber, username or email."})
		return nil
	}
	var users []row
	for _, value := range args.list("values") {
		for _, u := range c.rows("SELECT * FROM {user} WHERE "+field+" = ? COLLATE NOCASE", value) {
			var shared catalog.Role
			for _, course := range c.column("SELECT courseid AS id FROM participants WHERE userid = ?", u["id"]) {
				shared = max(shared, c.role(course))
			}
			// Moodle finds nobody by a field that the caller may not see.
			if u = c.profile(u, shared >= catalog.Teacher); u[field] != nil && (shared != 0 || u["username"] != nil) {
				users = append(users, u)
			}
		}
	}
	return users
}

// participants returns a course's users, or those of one group, with their roles and groups.
func (c *call) participants(course any, group int64) []row {
	teaches := c.role(course) >= catalog.Teacher
	users := c.rows(`SELECT u.*, p.active, p.student, p.contextid, COALESCE(l.timeaccess, 0) AS lastcourseaccess
		FROM participants p JOIN {user} u ON u.id = p.userid LEFT JOIN {user_lastaccess} l ON l.userid = u.id AND l.courseid = p.courseid
		WHERE p.courseid = ?1 AND (?2 = 0 OR u.id IN (SELECT userid FROM {groups_members} WHERE groupid = ?2)) ORDER BY u.id`, course, group)
	for _, u := range users {
		u["roles"] = c.rows("SELECT r.*, r.id AS roleid FROM {role_assignments} ra JOIN {role} r ON r.id = ra.roleid WHERE ra.userid = ? AND ra.contextid = ?", u["id"], u["contextid"])
		u["groups"] = c.rows("SELECT g.* FROM {groups} g JOIN {groups_members} m ON m.groupid = g.id WHERE m.userid = ? AND g.courseid = ?", u["id"], course)
		c.profile(u, teaches)
	}
	return users
}

func (c *call) enrolledUsers(args row) any {
	role := c.enter(args["courseid"], catalog.Student, errCourse)
	options := args.options()
	c.require(role >= catalog.EditingTeacher || !options.is("onlyactive") && !options.is("onlysuspended"), errNoPermission)
	c.require(options.text("withcapability") == "", notSimulated("The option withcapability"))
	users := slices.DeleteFunc(c.participants(args["courseid"], options.int("groupid")), func(u row) bool {
		return options.is("onlyactive") && !u.is("active") || options.is("onlysuspended") && u.is("active")
	})
	if wanted := strings.ReplaceAll(options.text("userfields"), " ", ""); wanted != "" {
		fields := append(strings.Split(wanted, ","), "id", "fullname")
		for _, u := range users {
			maps.DeleteFunc(u, func(field string, _ any) bool { return !slices.Contains(fields, field) })
		}
	}
	return window(users, options.int("limitfrom"), options.int("limitnumber"))
}

func (c *call) enrolUsers(args row) any {
	for _, e := range args.objects("enrolments") {
		role := c.enter(e["courseid"], catalog.EditingTeacher, errNotEnrolled)
		lowest := int64(teacherRole)
		if role >= catalog.Manager {
			lowest = managerRole
		}
		c.require(e.int("roleid") >= lowest && e.int("roleid") <= studentRole, refusal("wsusercannotassign", "You may not assign that role."))
		c.record("user", e["userid"])
		c.enrol(e)
	}
	return nil
}

// enrol adds or updates an enrolment given as to enrol_manual_enrol_users.
func (c *call) enrol(e row) {
	c.exec(`INSERT INTO {user_enrolments} (enrolid, userid, status, timestart, timeend) SELECT id, ?, ?, ?, ? FROM {enrol} WHERE courseid = ?
		ON CONFLICT DO UPDATE SET status = excluded.status, timestart = excluded.timestart, timeend = excluded.timeend`,
		e["userid"], e.is("suspend"), e.int("timestart"), e.int("timeend"), e["courseid"])
	c.exec(`INSERT OR IGNORE INTO {role_assignments} (roleid, contextid, userid) SELECT ?, contextid, userid FROM participants WHERE courseid = ? AND userid = ?`,
		e["roleid"], e["courseid"], e["userid"])
}

func (c *call) unenrolUsers(args row) any {
	for _, e := range args.objects("enrolments") {
		c.enter(e["courseid"], catalog.EditingTeacher, errNotEnrolled)
		c.require(c.find("SELECT 1 FROM {user} WHERE id = ?", e["userid"]) != nil, invalidParameter("no such user"))
		p := c.find("SELECT * FROM participants WHERE courseid = ? AND userid = ?", e["courseid"], e["userid"])
		c.exec("DELETE FROM {user_enrolments} WHERE id = ?", p["enrolment"])
		c.exec("DELETE FROM {role_assignments} WHERE contextid = ? AND userid = ?", p["contextid"], e["userid"])
		c.exec("DELETE FROM {groups_members} WHERE userid = ? AND groupid IN (SELECT id FROM {groups} WHERE courseid = ?)", e["userid"], e["courseid"])
	}
	return nil
}
