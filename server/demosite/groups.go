package demosite

import (
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

func (c *call) courseGroups(args row) any {
	c.enter(args["courseid"], catalog.EditingTeacher, errCourse)
	return c.rows("SELECT * FROM {groups} WHERE courseid = ? ORDER BY name", args["courseid"])
}

func (c *call) createGroups(args row) any {
	var created []row
	for _, g := range args.objects("groups") {
		c.require(strings.TrimSpace(g.text("name")) != "", invalidParameter("a group needs a name"))
		c.require(c.find("SELECT 1 FROM {groups} WHERE courseid = ? AND name = ?", g["courseid"], g["name"]) == nil, invalidParameter("the course has a group of that name"))
		c.enter(g["courseid"], catalog.EditingTeacher, errCourse)
		delete(g, "customfields")
		created = append(created, c.record("groups", c.insert("groups", g)))
	}
	return created
}

// group returns a group that the caller manages.
func (c *call) group(id any) row {
	g := c.record("groups", id)
	c.enter(g["courseid"], catalog.EditingTeacher, errCourse)
	return g
}

func (c *call) deleteGroups(args row) any {
	for _, id := range args.list("groupids") {
		if c.find("SELECT 1 FROM {groups} WHERE id = ?", id) == nil {
			continue
		}
		c.group(id)
		c.exec("DELETE FROM {groups_members} WHERE groupid = ?1; DELETE FROM {event} WHERE groupid = ?1; DELETE FROM {groups} WHERE id = ?1", id)
	}
	return nil
}

func (c *call) groupMembers(args row) any {
	var groups []row
	for _, id := range args.list("groupids") {
		c.group(id)
		groups = append(groups, row{"groupid": id, "userids": c.column("SELECT userid AS id FROM {groups_members} WHERE groupid = ? ORDER BY 1", id)})
	}
	return groups
}

func (c *call) addGroupMembers(args row) any {
	for _, m := range args.objects("members") {
		g := c.group(m["groupid"])
		c.record("user", m["userid"])
		c.require(c.find("SELECT 1 FROM participants WHERE courseid = ? AND userid = ?", g["courseid"], m["userid"]) != nil, invalidParameter("the user is not enrolled in the group's course"))
		c.exec("INSERT OR IGNORE INTO {groups_members} (groupid, userid) VALUES (?, ?)", m["groupid"], m["userid"])
	}
	return nil
}

func (c *call) deleteGroupMembers(args row) any {
	for _, m := range args.objects("members") {
		c.group(m["groupid"])
		c.record("user", m["userid"])
		c.exec("DELETE FROM {groups_members} WHERE groupid = ? AND userid = ?", m["groupid"], m["userid"])
	}
	return nil
}
