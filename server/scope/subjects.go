package scope

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// A Subject is something that a call names by id.
type Subject struct {
	// Path is the argument, such as "members[2].groupid".
	Path string `json:"path"`
	// Kind is a noun for people to read, such as "course" or "grade item".
	Kind string `json:"kind"`
	ID   int64  `json:"id"`
	// Name and Detail ("412 enrolments") are empty for what the user may not see,
	// just as for what does not exist.
	Name   string `json:"name,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// String is a line of a preview: course "Biology 101" (id 4): 412 enrolments.
func (s Subject) String() string {
	line := fmt.Sprintf("%s %d", s.Kind, s.ID)
	if s.Name != "" {
		line = fmt.Sprintf("%s %q (id %d)", s.Kind, s.Name, s.ID)
	}
	if s.Detail != "" {
		line += ": " + s.Detail
	}
	return line
}

// Subjects names the things that a call of any key refers to, each once and in
// the order of the arguments.
//
// It tells no more than the user could see in Moodle. Administrators and the
// site's managers get every name. Those who teach or manage a course get the
// names and details of what is in it, and the names of its people. Everyone else
// gets the names of their own courses, of unrestricted activities in them, and of
// what they wrote themselves.
func (r *Rules) Subjects(ctx context.Context, f *catalog.Function, args map[string]any, userID int64) ([]Subject, error) {
	refs := r.plan(f).read(args, viewer{}, false).refs
	if len(refs) == 0 {
		return nil, nil
	}
	sight, err := r.sightOf(ctx, userID)
	if err != nil {
		return nil, err
	}
	if refs, err = r.withoutAnonymous(ctx, refs); err != nil {
		return nil, err
	}
	labels := map[thing]label{}
	for c, ids := range byClass(refs) {
		found, err := r.labels(ctx, c, ids, sight)
		if err != nil {
			return nil, err
		}
		for id, l := range found {
			labels[thing{c, id}] = l
		}
	}
	var subjects []Subject
	listed := map[thing]bool{}
	for _, ref := range refs {
		if l := labels[ref.thing]; !listed[ref.thing] {
			listed[ref.thing] = true
			subjects = append(subjects, Subject{ref.path, ref.Noun, ref.id, l.name, strings.Join(l.details, ", ")})
		}
	}
	return subjects, nil
}

// withoutAnonymous leaves out the users of a call about an assignment that is
// marked blind, whose names would tell the marker whose work it is.
func (r *Rules) withoutAnonymous(ctx context.Context, refs []ref) ([]ref, error) {
	var assignments []int64
	for _, ref := range refs {
		if ref.code == instanceKind && ref.module == "assign" {
			assignments = append(assignments, ref.id)
		}
	}
	if assignments == nil {
		return refs, nil
	}
	var blind int
	err := r.db.QueryRow(ctx, "SELECT COUNT(*) FROM {assign} WHERE id IN (?) AND blindmarking <> 0 AND revealidentities = 0", assignments).Scan(&blind)
	return slices.DeleteFunc(refs, func(ref ref) bool { return blind > 0 && ref.code == userKind }), err
}

// A sight is how much of the site a user may see.
type sight struct {
	everything bool
	// staff holds the courses that the user teaches or manages.
	staff    viewer
	enrolled []int64
}

func (r *Rules) sightOf(ctx context.Context, userID int64) (sight, error) {
	s := sight{staff: viewer{user: userID}}
	role, err := r.db.HighestRole(ctx, userID)
	if err != nil || role == catalog.Admin {
		s.everything = err == nil
		return s, err
	}
	now := time.Now().Unix()
	s.enrolled, err = moodledb.Collect(ctx, r.db, moodledb.Column[int64], `
		SELECT e.courseid FROM {user_enrolments} ue JOIN {enrol} e ON e.id = ue.enrolid
		WHERE ue.userid = ? AND ue.status = 0 AND e.status = 0 AND ue.timestart <= ? AND (ue.timeend = 0 OR ue.timeend > ?)`,
		userID, now, now)
	if err != nil {
		return s, err
	}
	type post struct {
		archetype, path string
		level, instance int64
	}
	posts, err := moodledb.Collect(ctx, r.db, func(rows *sql.Rows, p *post) error {
		return rows.Scan(&p.archetype, &p.path, &p.level, &p.instance)
	}, `SELECT r.archetype, COALESCE(x.path, ''), x.contextlevel, x.instanceid
		FROM {role_assignments} ra JOIN {role} r ON r.id = ra.roleid JOIN {context} x ON x.id = ra.contextid
		WHERE ra.userid = ? AND r.archetype IN ('manager', 'editingteacher', 'teacher')`, userID)
	if err != nil {
		return s, err
	}
	const systemLevel, categoryLevel, courseLevel = 10, 40, 50
	var courses []int64
	for _, p := range posts {
		// Only a manager enters a course without an active enrolment.
		switch manager := p.archetype == "manager"; {
		case p.level == courseLevel && (manager || slices.Contains(s.enrolled, p.instance)):
			courses = append(courses, p.instance)
		case p.level == systemLevel && manager:
			s.everything = true
		case p.level == categoryLevel && manager && p.path != "":
			below, err := moodledb.Collect(ctx, r.db, moodledb.Column[int64],
				"SELECT instanceid FROM {context} WHERE contextlevel = 50 AND path LIKE ?", p.path+"/%")
			if err != nil {
				return s, err
			}
			courses = append(courses, below...)
		}
	}
	s.staff = r.viewer(userID, courses)
	return s, nil
}

// A label is what a preview says of one thing.
type label struct {
	name    string
	details []string
}

// labels describes those of the ids that the user may see.
func (r *Rules) labels(ctx context.Context, c class, ids []int64, s sight) (map[int64]label, error) {
	courses, err := selectByID(ctx, r.db, c.query(number(c.Course)), c, ids, s.staff, one[int64])
	if err != nil {
		return nil, err
	}
	var seen map[int64]bool
	if !s.everything && c.Seen != "" {
		seen = optional(selectByID(ctx, r.db, c.query(truth(c.Seen)), c, ids, s.staff, one[bool]))
	}
	var named, detailed []int64
	for id, course := range courses {
		if s.everything || s.staff.allows(course) {
			named, detailed = append(named, id), append(detailed, id)
		} else if seen[id] && (course == 0 || slices.Contains(s.enrolled, course)) {
			named = append(named, id)
		}
	}
	describe := r.describe
	if c.code == cmKind || c.code == instanceKind {
		describe = r.describeActivities
	}
	labels, err := describe(ctx, c, named, detailed)
	if err != nil || c.Course == "" || c.code == courseKind {
		return labels, err
	}

	var homes []int64
	for _, id := range detailed {
		homes = append(homes, courses[id])
	}
	homeLabels, err := r.describe(ctx, class{kind: r.table.kinds[courseKind]}, homes, nil)
	for _, id := range detailed {
		if l, home := labels[id], homeLabels[courses[id]].name; home != "" && home != l.name {
			labels[id] = label{l.name, append(l.details, "in "+home)}
		}
	}
	return labels, err
}

// describe reads the names of some things, and the counts of some of those.
func (r *Rules) describe(ctx context.Context, c class, named, detailed []int64) (map[int64]label, error) {
	labels := map[int64]label{}
	for _, column := range c.Name {
		parts, err := selectByID(ctx, r.db, c.query(column), c, named, viewer{}, one[sql.NullString])
		if err != nil {
			return nil, err
		}
		for id, part := range parts {
			labels[id] = label{name: strings.TrimSpace(labels[id].name + " " + part.String)}
		}
	}
	for _, nouns := range slices.Sorted(maps.Keys(c.Counts)) {
		singular, plural, _ := strings.Cut(nouns, "|")
		for id, n := range optional(selectByID(ctx, r.db, c.query("("+c.Counts[nouns]+")"), c, detailed, viewer{}, one[int64])) {
			l, noun := labels[id], plural
			if n == 1 {
				noun = singular
			}
			labels[id] = label{l.name, append(l.details, fmt.Sprintf("%d %s", n, noun))}
		}
	}
	return labels, nil
}

// describeActivities is describe for activities, whose names and contents are in
// a table for each type.
func (r *Rules) describeActivities(ctx context.Context, c class, named, detailed []int64) (map[int64]label, error) {
	type activity struct {
		module   string
		instance int64
	}
	q := c.query("COALESCE((SELECT name FROM {modules} WHERE id = t.module), '')", "t.instance")
	activities, err := selectByID(ctx, r.db, q, c, named, viewer{}, func(a *activity) []any { return []any{&a.module, &a.instance} })
	if err != nil {
		return nil, err
	}
	instances, counted := map[string][]int64{}, map[string][]int64{}
	for _, a := range activities {
		instances[a.module] = append(instances[a.module], a.instance)
	}
	for _, id := range detailed {
		a := activities[id]
		counted[a.module] = append(counted[a.module], a.instance)
	}
	byModule := map[string]map[int64]label{}
	for module, ids := range instances {
		own := &kind{Noun: module, Table: module, Name: []string{"t.name"}, Counts: r.table.activities[module]}
		byModule[module] = optional(r.describe(ctx, class{kind: own}, ids, counted[module]))
	}
	labels := map[int64]label{}
	for id, a := range activities {
		l := byModule[a.module][a.instance]
		labels[id] = label{l.name, append([]string{a.module}, l.details...)}
	}
	return labels, nil
}

func one[T any](v *T) []any { return []any{v} }

// optional gives up on a look-up that only adds to a preview. Its tables belong
// to plugins and versions that a site may lack, and a preview that says less
// must not block the call.
func optional[T any](found map[int64]T, err error) map[int64]T {
	if err != nil {
		return nil
	}
	return found
}
