// Package implied fills in the arguments that people leave out because they go
// without saying, where Moodle would refuse or answer with a misleading nothing.
package implied

import (
	"context"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

const (
	myCourses = "core_enrol_get_users_courses"

	readAndUnread = int64(2)
)

type defaults = map[string]gateway.Default

// Extensions returns the defaults, for [gateway.Config].
func Extensions() []gateway.Extension {
	return []gateway.Extension{
		{Name: myCourses, Defaults: defaults{"userid": me}},
		{Name: "gradereport_user_get_grade_items", Defaults: defaults{"userid": meIfStudent}},
		{Name: "core_message_get_messages", Defaults: defaults{
			"useridto": me,
			"read":     func(context.Context, *gateway.Call) (any, error) { return readAndUnread, nil },
		}},
		{Name: "core_calendar_get_calendar_events", Uses: []string{myCourses}, Defaults: defaults{"events": myCalendars}},
	}
}

func me(_ context.Context, c *gateway.Call) (any, error) { return c.Session.Key.UserID, nil }

func meIfStudent(ctx context.Context, c *gateway.Call) (any, error) {
	if c.Session.Key.Role > catalog.Student {
		return nil, nil
	}
	return me(ctx, c)
}

// myCalendars names the user's courses and groups. Without them Moodle lists
// only personal and site events, and no deadline.
func myCalendars(ctx context.Context, c *gateway.Call) (any, error) {
	if !c.Can(myCourses) {
		return nil, nil
	}
	courses, err := c.Fetch(ctx, myCourses, map[string]any{"userid": c.Session.Key.UserID, "returnusercount": false})
	if err != nil {
		return nil, err
	}
	list, _ := courses.([]any)
	var courseIDs []int64
	for _, item := range list {
		course, _ := item.(map[string]any)
		id, _ := course["id"].(int64)
		courseIDs = append(courseIDs, id)
	}
	// Moodle checks each of these groups again.
	groupIDs, err := moodledb.Collect(ctx, c.Session.Site().DB, moodledb.Column[int64],
		`SELECT g.id FROM {groups} g JOIN {groups_members} m ON m.groupid = g.id WHERE m.userid = ? AND g.courseid IN (?)`,
		c.Session.Key.UserID, courseIDs)
	if err != nil {
		return nil, err
	}
	return rest.Arguments(struct {
		Courses []int64 `json:"courseids,omitzero"`
		Groups  []int64 `json:"groupids,omitzero"`
	}{courseIDs, groupIDs})
}
