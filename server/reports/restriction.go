package reports

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
)

// A condition is a node of Moodle's access restrictions: a test if it has a
// Type, or else its Children under Op. Its zero value always holds.
type condition struct {
	// Op is "&" or "|", negated by a leading "!".
	Op       string      `json:"op"`
	Children []condition `json:"c"`
	Type     string      `json:"type"`
	// ID is a group or a grouping. Other tests keep other things in it.
	ID json.RawMessage `json:"id"`
}

// allOf joins stored restrictions. One that cannot be read is undecided.
func allOf(stored ...string) condition {
	var all condition
	for _, text := range stored {
		if text == "" {
			continue
		}
		var c condition
		if json.Unmarshal([]byte(text), &c) != nil {
			c = condition{Type: "an unreadable rule"}
		}
		all.Children = append(all.Children, c)
	}
	return all
}

// A verdict is ordered so that "and" is the least, and "or" the greatest.
type verdict int

const (
	no verdict = iota - 1
	maybe
	yes
)

// holds judges a user by their groups. Every other test is a maybe.
func (c condition) holds(user int64, members *membership) verdict {
	switch c.Type {
	case "":
	case "group", "grouping":
		return c.holdsForGroups(user, members)
	default:
		return maybe
	}
	if len(c.Children) == 0 {
		return yes
	}
	least, greatest := yes, no
	for _, child := range c.Children {
		v := child.holds(user, members)
		least, greatest = min(least, v), max(greatest, v)
	}
	switch c.Op {
	case "|":
		return greatest
	case "!|":
		return -greatest
	case "!&":
		return -least
	}
	return least
}

func (c condition) holdsForGroups(user int64, members *membership) verdict {
	id := ids(strings.Trim(string(c.ID), `"`), ",")[0]
	var in bool
	switch {
	case c.Type == "group" && id == 0: // Any group.
		in = len(members.groups[user]) > 0
	case c.Type == "group":
		in = members.inAny(user, []int64{id})
	case id == 0: // The activity's own grouping.
		return maybe
	default:
		in = members.inAny(user, members.groupings[id])
	}
	if in {
		return yes
	}
	return no
}

// undecided returns the sorted kinds of test that holds cannot judge.
func (c condition) undecided() []string {
	var kinds []string
	if c.Type != "" && c.holds(0, &membership{}) == maybe {
		kinds = append(kinds, c.Type)
	}
	for _, child := range c.Children {
		kinds = append(kinds, child.undecided()...)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// membership holds a course's groups by user, and by grouping.
type membership struct{ groups, groupings map[int64][]int64 }

func (m *membership) inAny(user int64, groups []int64) bool {
	return slices.ContainsFunc(m.groups[user], func(g int64) bool { return slices.Contains(groups, g) })
}

func (k *course) membership(ctx context.Context) (*membership, error) {
	m := &membership{map[int64][]int64{}, map[int64][]int64{}}
	var owner, group int64
	err := k.db.Scan(ctx, []any{&owner, &group}, func() { m.groups[owner] = append(m.groups[owner], group) },
		"SELECT m.userid, g.id FROM {groups} g JOIN {groups_members} m ON m.groupid = g.id WHERE g.courseid = ?"+k.about("m.userid"), k.CourseID)
	if err != nil {
		return nil, err
	}
	return m, k.db.Scan(ctx, []any{&owner, &group}, func() { m.groupings[owner] = append(m.groupings[owner], group) },
		"SELECT x.groupingid, g.id FROM {groups} g JOIN {groupings_groups} x ON x.groupid = g.id WHERE g.courseid = ?", k.CourseID)
}
