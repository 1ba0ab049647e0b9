package fast

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/gen/moodle/assign"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// userFields are the names that the option userfields takes on every supported
// Moodle. It refuses the whole call for any other.
var userFields = strings.Fields(`id username fullname firstname lastname email address phone1 phone2 department
	institution interests firstaccess lastaccess auth confirmed idnumber lang theme timezone mailformat description
	descriptionformat city country profileimageurlsmall profileimageurl customfields groups roles preferences
	enrolledcourses suspended lastcourseaccess`)

// EnrolledUsers is core_enrol_get_enrolled_users with those arguments, which
// are dynamic data. Each user has id, fullname and, where the caller may see
// them, the named fields, such as "email" or "roles". No names mean all fields.
func EnrolledUsers(ctx context.Context, c *gateway.Call, args map[string]any, fields ...string) (any, error) {
	args = withUserFields(args, paths(fields).names())
	whole := func(ctx context.Context) (any, error) { return c.Fetch(ctx, enrolledUsers, args) }
	// An order by name has ties, which two queries may break differently.
	if hasOption(args, "limitfrom", "limitnumber", "sortby", "groupid", "onlysuspended") {
		return whole(ctx)
	}
	return inParts(ctx, enrolments(ctx, c, "?", args["courseid"]), whole, func(ctx context.Context, from, limit int) (any, error) {
		return c.Fetch(ctx, enrolledUsers, withOption(withOption(args, "limitfrom", strconv.Itoa(from)), "limitnumber", strconv.Itoa(limit)))
	})
}

func withUserFields(args map[string]any, names []string) map[string]any {
	if len(names) == 0 || !within(names, userFields) {
		return args
	}
	if slices.Contains(names, "descriptionformat") {
		names = append(names, "description") // Moodle gives the format only with its text.
	}
	return withOption(args, "userfields", strings.Join(names, ","))
}

// enrolments counts those of the course that the SQL expression names. The
// count only chooses how to ask, so if it fails 0 will do: the plain call.
func enrolments(ctx context.Context, c *gateway.Call, course string, arg any) (n int) {
	_ = c.Session.Site().DB.QueryRow(ctx,
		"SELECT COUNT(*) FROM {user_enrolments} ue JOIN {enrol} e ON e.id = ue.enrolid WHERE e.courseid = "+course, arg).Scan(&n)
	return n
}

func runEnrolledUsers(ctx context.Context, c *gateway.Call) (any, error) {
	fields := shown(c).names()
	// Moodle looks for each user's groups even in a course that has none. Only the
	// default view cannot tell an empty list from none.
	if c.Request.DefaultView() {
		err := c.Session.Site().DB.QueryRow(ctx, "SELECT id FROM {groups} WHERE courseid = ? LIMIT 1", c.Args["courseid"]).Scan(new(int64))
		if errors.Is(err, moodledb.ErrNotFound) {
			fields = slices.DeleteFunc(fields, func(name string) bool { return name == "groups" })
		}
	}
	return EnrolledUsers(ctx, c, c.Args, fields...)
}

func runUsersWithCapability(ctx context.Context, c *gateway.Call) (any, error) {
	return c.Fetch(ctx, c.Entry.Name, withUserFields(c.Args, shown(c).under("users").names()))
}

// Participants returns those whom the user may see in an assignment, or in one
// of its groups if groupID is not 0, without their profiles. Moodle refuses
// anyone but a grader. It answers one who is confined to groups with nobody, so
// it is then asked for each of theirs, and a student in several comes as often.
func Participants(ctx context.Context, c *gateway.Call, assignID, groupID int64) ([]assign.Participant, error) {
	ask := func(groupID int64) ([]assign.Participant, error) {
		return assign.ListParticipants(ctx, c, assign.ListParticipantsParams{AssignID: assignID, GroupID: groupID, OnlyIDs: new(true), IncludeEnrolments: new(false)})
	}
	all, err := ask(groupID)
	if err != nil || len(all) > 0 || groupID != 0 {
		return all, err
	}
	groups, err := moodledb.Collect(ctx, c.Session.Site().DB, moodledb.Column[int64], `SELECT g.id FROM {assign} a JOIN {groups} g ON g.courseid = a.course
		JOIN {groups_members} m ON m.groupid = g.id WHERE a.id = ? AND m.userid = ? ORDER BY g.id`, assignID, c.Session.Key.UserID)
	// One at a time: under blind marking, a first listing gives out the numbers.
	for _, groupID := range groups {
		members, err := ask(groupID)
		if err != nil {
			return nil, err
		}
		all = append(all, members...)
	}
	return all, err
}

// participantFields are what mod_assign_list_participants gives with onlyids,
// which spares it a look at every user's profile.
var participantFields = strings.Fields("id fullname recordid submitted submissionstatus requiregrading grantedextension groupid groupname")

func runAssignmentParticipants(ctx context.Context, c *gateway.Call) (any, error) {
	args, names := c.Args, shown(c).names()
	if within(names, participantFields) {
		args = withDefault(args, "onlyids", true)
	} else if !slices.Contains(names, "enrolledcourses") {
		args = withDefault(args, "includeenrolments", false)
	}
	whole := func(ctx context.Context) (any, error) { return c.Fetch(ctx, c.Entry.Name, args) }
	if args["onlyids"] == true || args["tablesort"] == true || args["filter"] != "" ||
		integer(args["groupid"]) != 0 || integer(args["skip"]) != 0 || integer(args["limit"]) != 0 {
		return whole(ctx)
	}
	// Under blind marking the first listing gives out the participants' numbers,
	// which parallel requests would do twice.
	size := enrolments(ctx, c, "(SELECT course FROM {assign} WHERE id = ? AND blindmarking = 0)", args["assignid"])
	return inParts(ctx, size, whole, func(ctx context.Context, from, limit int) (any, error) {
		return c.Fetch(ctx, c.Entry.Name, with(with(args, "skip", int64(from)), "limit", int64(limit)))
	})
}
