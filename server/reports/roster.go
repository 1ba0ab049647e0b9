package reports

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/gen/moodle/group"
	"github.com/bedel-mcp/bedel/server/fast"
)

// enrolled returns who can enter the course today, or only that user if not
// zero, and whether each has a role that the site grades. Moodle's lists include
// suspended and expired enrolments, and only editing teachers may filter them.
func (k *course) enrolled(ctx context.Context, only int64) (map[int64]bool, error) {
	roles, err := k.setting(ctx, "gradebookroles")
	if err != nil {
		return nil, err
	}
	var path string
	if err := k.db.QueryRow(ctx, "SELECT path FROM {context} WHERE contextlevel = 50 AND instanceid = ?", k.CourseID).Scan(&path); err != nil {
		return nil, err
	}
	query := `SELECT u.id, (SELECT COUNT(*) FROM {role_assignments} ra WHERE ra.userid = u.id AND ra.roleid IN (?) AND ra.contextid IN (?))
		FROM {enrol} e JOIN {user_enrolments} ue ON ue.enrolid = e.id JOIN {user} u ON u.id = ue.userid
		WHERE e.courseid = ? AND e.status = 0 AND ue.status = 0 AND ue.timestart <= ? AND (ue.timeend = 0 OR ue.timeend > ?)
			AND u.suspended = 0 AND u.deleted = 0`
	args := []any{ids(roles, ","), ids(path, "/"), k.CourseID, k.now, k.now}
	if only != 0 {
		query, args = query+" AND ue.userid = ?", append(args, only)
	}
	enrolled := map[int64]bool{}
	var id, graded int64
	return enrolled, k.db.Scan(ctx, []any{&id, &graded}, func() { enrolled[id] = graded > 0 }, query, args...)
}

// current is [course.enrolled] for those whom the report may be about.
func (k *course) current(ctx context.Context) (map[int64]bool, error) {
	if k.own {
		return map[int64]bool{k.me(): true}, nil
	}
	if err := k.requireClass(); err != nil {
		return nil, err
	}
	return k.enrolled(ctx, 0)
}

// ids splits a list of ids. Anything else in it becomes 0, which matches no row.
func ids(list, separator string) []int64 {
	var all []int64
	for text := range strings.SplitSeq(list, separator) {
		id, _ := strconv.ParseInt(text, 10, 64)
		all = append(all, id)
	}
	return all
}

// A student is someone whom Moodle shows to the user.
type student struct {
	person
	// lastAccess is 0 for never, and nil if not asked for or withheld.
	lastAccess *int64
}

// A rosterQuery asks for more than the ids and names of the graded students.
type rosterQuery struct {
	lastAccess bool
	// capability, if set, picks the students in place of their roles.
	capability string
}

func (k *course) myself() person { return person{k.me(), "you"} }

// roster returns the current students that the report is about, by id. Moodle
// keeps it to the user's groups if the course separates them.
func (k *course) roster(ctx context.Context, q rosterQuery) ([]student, error) {
	if k.own {
		return []student{{person: k.myself()}}, nil
	}
	enrolled, err := k.current(ctx)
	if err != nil {
		return nil, err
	}
	fields := []string{"id", "fullname"}
	if q.lastAccess {
		fields = append(fields, "lastcourseaccess")
	}
	args, options := map[string]any{"courseid": k.CourseID}, []any(nil)
	if k.groupID != 0 {
		options = append(options, map[string]any{"name": "groupid", "value": strconv.FormatInt(k.groupID, 10)})
	}
	if q.capability != "" {
		options = append(options, map[string]any{"name": "withcapability", "value": q.capability})
	}
	if options != nil {
		args["options"] = options
	}
	reply, err := fast.EnrolledUsers(ctx, k.call, args, fields...)
	if err != nil {
		return nil, err
	}
	users, _ := reply.([]any)
	var students []student
	for _, u := range users {
		s := student{person: person{field[int64](u, "id"), field[string](u, "fullname")}}
		if seen, shown := field[any](u, "lastcourseaccess").(int64); shown {
			s.lastAccess = &seen
		}
		if graded, active := enrolled[s.UserID]; graded || active && q.capability != "" {
			students = append(students, s)
		}
	}
	if len(students) == 0 {
		return nil, errNobody
	}
	return students, nil
}

// errNobody keeps an empty class from reading as one in which all is well.
const errNobody = denial("there are no current students here that you may see")

// myGroups returns the groups to which an activity confines the user, and
// whether it does.
func (k *course) myGroups(ctx context.Context, m *module) (groups []int64, confined bool, err error) {
	if !m.separateGroups || k.own {
		return nil, false, nil
	}
	allowed, err := group.GetActivityAllowedGroups(ctx, k.call, group.GetActivityAllowedGroupsParams{CMID: m.cmid})
	for _, g := range allowed.Groups {
		groups = append(groups, g.ID)
	}
	return groups, !allowed.CanAccessAllGroups, err
}

// audience returns those of the roster whom an activity is for, and whom it lets
// the user see.
func (k *course) audience(ctx context.Context, m *module, roster []student) ([]student, error) {
	groups, confined, err := k.myGroups(ctx, m)
	if err != nil {
		return nil, err
	}
	students := slices.DeleteFunc(slices.Clone(roster), func(s student) bool {
		return m.excludes(s.UserID) || confined && !m.members.inAny(s.UserID, groups)
	})
	if len(students) == 0 {
		return nil, errNobody
	}
	return students, nil
}
