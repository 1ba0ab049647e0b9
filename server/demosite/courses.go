package demosite

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

func (c *call) siteInfo(row) any {
	key := sha256.Sum256([]byte(c.user.text("username")))
	return row{
		"sitename": c.record("course", siteCourse)["fullname"], "siteurl": c.url, "siteid": siteCourse,
		"userid": c.me(), "username": c.user["username"], "firstname": c.user["firstname"], "lastname": c.user["lastname"],
		"fullname": c.user["fullname"], "lang": c.user["lang"], "userpictureurl": c.picture(), "userissiteadmin": c.isAdmin(),
		"release":       c.find("SELECT value FROM {config} WHERE name = 'release'")["value"],
		"downloadfiles": 1, "uploadfiles": 1, "userprivateaccesskey": fmt.Sprintf("%x", key[:16]),
		"functions": c.rows(`SELECT functionname AS name, (SELECT value FROM {config} WHERE name = 'version') AS version
			FROM {external_services_functions} WHERE externalserviceid = ?`, c.user["externalserviceid"]),
	}
}

func (c *call) picture() string { return c.link("/theme/image.php/boost/core/1/u/f1") }

// courses returns the courses that meet an SQL condition.
func (c *call) courses(where string, args ...any) []row {
	courses := c.rows(`SELECT c.*, c.fullname AS displayname, c.category AS categoryid, COALESCE(k.name, '') AS categoryname
		FROM {course} c LEFT JOIN {course_categories} k ON k.id = c.category WHERE `+where+` ORDER BY c.id`, args...)
	for _, course := range courses {
		course["enrollmentmethods"] = []any{"manual"}
		course["contacts"] = c.rows(`SELECT u.id, u.fullname FROM participants p JOIN {user} u ON u.id = p.userid
			JOIN {role_assignments} ra ON ra.userid = u.id AND ra.contextid = p.contextid AND ra.roleid = ? WHERE p.courseid = ?`, editingTeacherRole, course["id"])
	}
	return courses
}

func (c *call) usersCourses(args row) any {
	courses := c.courses("c.id IN (SELECT courseid FROM participants WHERE userid = ? AND active)", args["userid"])
	courses = slices.DeleteFunc(courses, func(course row) bool { return c.role(course["id"]) == 0 })
	for _, course := range courses {
		if args.is("returnusercount") {
			course["enrolledusercount"] = c.find("SELECT COUNT(*) AS n FROM participants WHERE courseid = ?", course["id"])["n"]
		}
		course["lastaccess"] = c.find("SELECT timeaccess FROM {user_lastaccess} WHERE courseid = ? AND userid = ?", course["id"], args["userid"])["timeaccess"]
	}
	return courses
}

func (c *call) coursesByField(args row) any {
	switch field := args.text("field"); field {
	case "":
		return row{"courses": c.courses("1")}
	case "id", "shortname", "idnumber", "category":
		return row{"courses": c.courses("c."+field+" = ?", args["value"])}
	case "ids":
		return row{"courses": c.courses("instr(?, ',' || c.id || ',')", ","+args.text("value")+",")}
	case "sectionid":
		return row{"courses": c.courses("c.id IN (SELECT course FROM {course_sections} WHERE id = ?)", args["value"])}
	}
	c.require(false, invalidParameter("unknown field"))
	return nil
}

func (c *call) searchCourses(args row) any {
	c.require(args.text("criterianame") == "search", notSimulated(`A criterianame other than "search"`))
	words := strings.Fields(strings.ToLower(args.text("criteriavalue")))
	courses := slices.DeleteFunc(c.courses("c.id <> ?", siteCourse), func(course row) bool {
		text := strings.ToLower(course.text("fullname") + " " + course.text("shortname") + " " + course.text("summary"))
		return slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) }) ||
			args.is("limittoenrolled") && !slices.Contains(c.coursesOrMine(nil), course["id"])
	})
	return row{"total": len(courses), "courses": window(courses, args.int("page")*args.int("perpage"), args.int("perpage"))}
}

func (c *call) contents(args row) any {
	role := c.enter(args["courseid"], catalog.User, errCourse)
	options := args.options()
	differs := func(option string, v any) bool { return options[option] != nil && options[option] != fmt.Sprint(v) }
	sections := slices.DeleteFunc(c.rows("SELECT *, 1 AS uservisible FROM {course_sections} WHERE course = ? ORDER BY section", args["courseid"]),
		func(s row) bool { return differs("sectionid", s["id"]) || differs("sectionnumber", s["section"]) })
	for _, section := range sections {
		var modules []row
		for _, m := range c.rows(`SELECT a.*, x.id AS contextid, 1 AS uservisible, 1 AS visibleoncoursepage FROM activities a
			JOIN {context} x ON x.contextlevel = 70 AND x.instanceid = a.id WHERE a.section = ? AND (a.visible OR ?) ORDER BY a.id`, section["id"], role >= catalog.Teacher) {
			if options.is("excludemodules") || differs("cmid", m["id"]) || differs("modname", m["modname"]) || differs("modid", m["instance"]) {
				continue
			}
			m["url"] = c.link("/mod/%s/view.php?id=%d", m["modname"], m["id"])
			m["modicon"] = c.link("/theme/image.php/boost/%s/1/monologo", m["modname"])
			m["description"] = m["intro"]
			if m.is("duedate") {
				m["dates"] = []row{{"label": "Due:", "timestamp": m["duedate"], "dataid": "duedate"}}
			}
			modules = append(modules, m)
		}
		section["modules"] = modules
	}
	return sections
}
