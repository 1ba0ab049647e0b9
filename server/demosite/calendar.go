package demosite

import (
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// seesEvent reports whether an event is in the caller's calendar.
func (c *call) seesEvent(e row) bool {
	if !e.is("courseid") {
		return e.int("userid") == c.me()
	}
	role := c.role(e["courseid"])
	return role >= catalog.Teacher || role != 0 &&
		(!e.is("groupid") || c.find("SELECT 1 FROM {groups_members} WHERE groupid = ? AND userid = ?", e["groupid"], c.me()) != nil)
}

func (c *call) events(args row) any {
	wanted, options := args.object("events"), args.object("options")
	var events, warnings []row
	for _, id := range wanted.list("courseids") {
		if c.role(id) == 0 {
			warnings = append(warnings, warning("course", id, "nopermissions", "You cannot enter that course."))
		}
	}
	for _, e := range c.rows("SELECT * FROM {event} ORDER BY timestart, id") {
		chosen := !e.is("courseid") && options.is("userevents") || e.int("courseid") == siteCourse && options.is("siteevents") ||
			!e.is("groupid") && slices.Contains(wanted.list("courseids"), e["courseid"]) ||
			e.is("groupid") && slices.Contains(wanted.list("groupids"), e["groupid"])
		within := e.int("timestart")+e.int("timeduration") >= options.int("timestart") && (!options.is("timeend") || e.int("timestart") <= options.int("timeend"))
		shown := e.is("visible") || !options.is("ignorehidden")
		if (chosen && within && shown || slices.Contains(wanted.list("eventids"), e["id"])) && c.seesEvent(e) {
			events = append(events, e)
		}
	}
	return row{"events": events, "warnings": warnings}
}

func (c *call) createEvents(args row) any {
	var events, warnings []row
	for _, e := range args.objects("events") {
		c.require(!e.is("repeats"), notSimulated("A repeating event"))
		delete(e, "repeats")
		if e.is("courseid") && c.role(e["courseid"]) < catalog.Teacher {
			warnings = append(warnings, row{"item": e["name"], "warningcode": "nopermissions", "message": "You may not create that event."})
			continue
		}
		e["userid"] = c.me()
		if !e.is("timestart") {
			e["timestart"] = time.Now().Unix()
		}
		events = append(events, c.record("event", c.insert("event", e)))
	}
	return row{"events": events, "warnings": warnings}
}

// actionEvents lists the deadlines that the caller has still to submit for.
func (c *call) actionEvents(args row) any {
	c.require(args.int("limitnum") >= 1 && args.int("limitnum") <= 50, refusal("limitnum", "limitnum must be from 1 to 50."))
	c.require(!args.is("userid") || args.int("userid") == c.me(), notSimulated("Another user's timeline"))
	events := c.rows(`SELECT * FROM (
			SELECT e.*, a.id AS cmid, a.name AS activityname, 'mod_assign' AS component, MAX(e.timestart, COALESCE(f.extensionduedate, 0)) AS timesort
			FROM {event} e JOIN activities a ON a.modname = e.modulename AND a.instance = e.instance
			JOIN participants p ON p.courseid = e.courseid AND p.userid = ?1 AND p.active AND p.student
			LEFT JOIN {assign_user_flags} f ON f.assignment = e.instance AND f.userid = ?1
			WHERE NOT EXISTS (SELECT 1 FROM {assign_submission} WHERE assignment = e.instance AND userid = ?1 AND status = 'submitted'))
		WHERE timesort >= ?2 AND (?3 = 0 OR timesort <= ?3) AND instr(lower(name), lower(?4)) ORDER BY timesort, id`,
		c.me(), args.int("timesortfrom"), args.int("timesortto"), args.text("searchvalue"))
	after := slices.IndexFunc(events, func(e row) bool { return e["id"] == args["aftereventid"] })
	events = window(events, int64(after+1), args.int("limitnum"))
	result := row{"events": events, "firstid": nil, "lastid": nil}
	for _, e := range events {
		e["url"] = c.link("/mod/assign/view.php?id=%d", e["cmid"])
		e["instance"] = e["cmid"] // Here, unlike elsewhere, Moodle gives the course module's id.
		e["timestart"], e["overdue"], e["isactionevent"] = e["timesort"], e.int("timesort") < time.Now().Unix(), true
		e["action"] = row{"name": "Add submission", "url": e["url"], "itemcount": 1, "actionable": true}
		e["course"] = c.record("course", e["courseid"])
		result["firstid"], result["lastid"] = events[0]["id"], e["id"]
	}
	return result
}
