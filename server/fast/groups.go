package fast

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// everyGroup is Moodle's own report for a course with groups. Asked for no
// group, Moodle gives a teacher who may not access all groups just one of them,
// and does not say so. The others that the teacher may see are asked for by name.
func (k class) everyGroup(ctx context.Context, separate bool) (any, error) {
	replies, err := parallel(ctx, 3, func(ctx context.Context, i int) (any, error) {
		switch {
		case i == 0:
			return k.report(ctx, "groupid", 0)
		case i == 1 && k.call.Can(gradedStudents):
			return optional(k.students(ctx))
		case i == 2 && separate && k.call.Can(groupMenu):
			return optional(k.call.Fetch(ctx, groupMenu, map[string]any{"courseid": k.course}))
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	// Under separate groups the menu offers group 0, everyone, only to those
	// whom the report gives everyone.
	if slices.ContainsFunc(list(object(replies[2])["groups"]), func(group any) bool { return object(group)["id"] == "0" }) {
		return replies[0], nil
	}
	g := newGathering(replies[1])
	g.add(replies[0])
	groups, err := k.groupsWith(ctx, g.lacks, separate)
	if err == nil {
		err = k.gather(ctx, g, "groupid", groups)
	}
	if err == nil && !separate {
		err = k.gather(ctx, g, "userid", g.missing())
	}
	if err != nil {
		return nil, err
	}
	switch missing := len(g.missing()); {
	case separate && replies[2] != nil:
		k.call.Note("Course %d has separate groups: these grades are of the students in your groups, not of the whole class.", k.course)
	case separate || g.position == nil:
		k.call.Note("Course %d has groups: unless you may access all groups, these grades are only of the students in groups that you can see.", k.course)
	case missing > 0:
		k.call.Note("Moodle would not give the grades of %d of the students of course %d, who are in no group: their accounts may be unconfirmed.", missing, k.course)
	}
	return with(object(replies[0]), "usergrades", g.sorted()), nil
}

// optional turns Moodle's refusal into no result.
func optional(result any, err error) (any, error) {
	if _, refused := errors.AsType[*rest.Error](err); refused {
		return nil, nil
	}
	return result, err
}

// groupsWith returns groups that between them hold the wanted users. They are
// only candidates: Moodle decides on each.
func (k class) groupsWith(ctx context.Context, wanted func(user int64) bool, onlyOwn bool) ([]int64, error) {
	query, args := "SELECT m.groupid, m.userid FROM {groups_members} m JOIN {groups} g ON g.id = m.groupid WHERE g.courseid = ?", []any{k.course}
	if onlyOwn {
		query, args = query+" AND g.id IN (SELECT groupid FROM {groups_members} WHERE userid = ?)", append(args, k.call.Session.Key.UserID)
	}
	type member struct{ group, user int64 }
	members, err := moodledb.Collect(ctx, k.db(), func(rows *sql.Rows, m *member) error { return rows.Scan(&m.group, &m.user) },
		query+" ORDER BY m.groupid", args...)
	var groups []int64
	for _, m := range members {
		if wanted(m.user) {
			groups = append(groups, m.group)
		}
	}
	return slices.Compact(groups), err
}

// gather adds the reports of those groups or users that Moodle is willing to give.
func (k class) gather(ctx context.Context, g *gathering, of string, ids []int64) error {
	reports, err := parallel(ctx, len(ids), func(ctx context.Context, i int) (any, error) {
		report, err := k.report(ctx, of, ids[i])
		if withheld(err) {
			return nil, nil
		}
		return report, err
	})
	for _, report := range reports {
		g.add(report)
	}
	return err
}

// gathering collects students' reports, each once.
type gathering struct {
	// position is each student's place in the class. It is nil if Moodle did not
	// list the class.
	position map[int64]int
	have     map[int64]bool
	reports  []any
}

func newGathering(students any) *gathering {
	g := &gathering{have: map[int64]bool{}, reports: []any{}}
	if students != nil {
		g.position = map[int64]int{}
		for i, student := range list(students) {
			g.position[id(student)] = i
		}
	}
	return g
}

func userOf(report any) int64 { return integer(object(report)["userid"]) }

func (g *gathering) add(report any) {
	for _, student := range usergrades(report) {
		if user := userOf(student); !g.have[user] {
			g.have[user] = true
			g.reports = append(g.reports, student)
		}
	}
}

func (g *gathering) lacks(user int64) bool {
	_, inClass := g.position[user]
	return !g.have[user] && (inClass || g.position == nil)
}

func (g *gathering) missing() []int64 {
	var users []int64
	for user := range g.position {
		if !g.have[user] {
			users = append(users, user)
		}
	}
	return users
}

func (g *gathering) sorted() []any {
	slices.SortStableFunc(g.reports, func(a, b any) int { return cmp.Compare(g.position[userOf(a)], g.position[userOf(b)]) })
	return g.reports
}
