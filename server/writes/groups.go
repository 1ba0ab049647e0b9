package writes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

const (
	getGroups    = "core_group_get_course_groups"
	updateGroups = "core_group_update_groups"

	existsField   = "exists"
	idField       = "id"
	contentsField = "contents"
)

// A collection is a group or a grouping. Its kind knows one by its name, which is
// unique in the course In, so that it can be watched before it exists.
type collection struct {
	noun, table, list string
	// contents counts what it holds, as SQL about the row g.
	contents string
	kind     *gateway.Kind
}

func newCollection(noun, list, contents string) *collection {
	k := &collection{noun: noun, table: noun + "s", list: list, contents: contents}
	k.kind = &gateway.Kind{Name: noun + " by name", Noun: noun, Uses: []string{list}, Read: k.read, Restore: k.restore}
	return k
}

var (
	namedGroups    = newCollection("group", getGroups, `SELECT COUNT(*) FROM {groups_members} WHERE groupid = g.id`)
	namedGroupings = newCollection("grouping", "core_group_get_course_groupings", `SELECT COUNT(*) FROM {groupings_groups} WHERE groupingid = g.id`)

	// groups are the settings of the group ID in the course In.
	groups = &gateway.Kind{Name: "group", Noun: "group", Uses: []string{getGroups}, Read: readEach(readGroup), Restore: restoreGroups}

	groupName, groupFormat = setting{"name", "name", asText}, setting{"descriptionformat", "description's format", asNumber}
	groupSettings          = settings{
		groupName, {"description", "description", asRich}, groupFormat,
		{"idnumber", "ID number", asText}, {"enrolmentkey", "enrolment key", asSecret},
	}
)

var groupChecks = slices.Concat(namedGroups.checks(), namedGroupings.checks(), []gateway.Check{{
	Function: updateGroups, Kinds: []*gateway.Kind{groups}, Plan: planGroupUpdate,
	Pitfalls: []string{"name is required: repeat the present one to keep it."},
}})

func (k *collection) checks() []gateway.Check {
	kinds := []*gateway.Kind{k.kind}
	return []gateway.Check{
		{Function: "core_group_create_" + k.table, Kinds: kinds, Plan: k.planCreation, Pitfalls: []string{"A name must be new in its course. description is required, and may be empty."}},
		{Function: k.deletion(), Kinds: kinds, Plan: k.planDeletion},
	}
}

func (k *collection) deletion() string { return "core_group_delete_" + k.table }

// authorise fails unless the user may manage the course's groups.
func (k *collection) authorise(ctx context.Context, c *gateway.Call, course int64) error {
	_, err := ask(ctx, c, k.list, object{"courseid": course})
	return err
}

func (k *collection) read(ctx context.Context, c *gateway.Call, refs []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
	if err := k.authorise(ctx, c, refs[0].In); err != nil {
		return nil, err
	}
	course, err := courseName(ctx, c, refs[0].In)
	if err != nil {
		return nil, err
	}
	type saved struct {
		ID, Contents int64
		Name         string
	}
	found, err := queryMap(ctx, c, func(g saved) string { return g.Name }, `SELECT g.id, (`+k.contents+`), g.name FROM {`+k.table+`} g
		WHERE g.courseid = ? AND g.name IN (?)`, refs[0].In, each(refs, func(ref gateway.Ref) string { return ref.Key }))
	things := map[gateway.Ref]gateway.Thing{}
	for _, ref := range refs {
		g, exists := found[ref.Key]
		things[ref] = gateway.Thing{Name: fmt.Sprintf("%s %q", k.noun, ref.Key), Within: course, Cells: []gateway.Cell{
			cell(existsField, flag(exists)), fact(idField, integer(g.ID)), fact(contentsField, integer(g.Contents)),
		}}
	}
	return things, err
}

// restore deletes what was created. Deleting is not reversible.
func (k *collection) restore(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	return batches(k.deletion(), k.noun+"ids", each(targets, func(t gateway.Target) any { return asInteger(t.Value(idField)) }), nil)
}

// checkName refuses a name that another has, or that an earlier row has taken.
// The database compares them, as it will for Moodle.
func (k *collection) checkName(ctx context.Context, c *gateway.Call, p *gateway.Plan, course, own int64, name string, taken map[string]bool) error {
	other, err := queryOne[int64](ctx, c, `SELECT id FROM {`+k.table+`} WHERE courseid = ? AND name = ? AND id <> ?`, course, name, own)
	key := fmt.Sprint(course, " ", name)
	if c.Session.Site().DB.Dialect() == moodledb.MySQL {
		key = strings.ToLower(key)
	}
	switch {
	case name == "":
		p.Refuse(gateway.Ref{}, "a %s needs a name", k.noun)
	case other != 0:
		p.Refuse(gateway.Ref{}, "the course already has a %s named %q (id %d): use that one, or choose another name", k.noun, name, other)
	case taken[key]:
		p.Refuse(gateway.Ref{}, "the call has two %s named %q in one course", k.table, name)
	}
	taken[key] = true
	return err
}

func (k *collection) planCreation(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	rows := items(p.Args[k.table])
	refs := each(rows, func(row object) gateway.Ref {
		return gateway.Ref{Kind: k.kind.Name, In: numberAt(row, "courseid"), Key: strings.TrimSpace(argument(row["name"]))}
	})
	if _, err := p.Read(ctx, refs...); err != nil {
		return err
	}
	taken := map[string]bool{}
	for i, ref := range refs {
		if err := k.checkName(ctx, c, p, ref.In, 0, ref.Key, taken); err != nil {
			return err
		}
		if rows[i]["idnumber"] == nil && k.noun == "grouping" {
			rows[i]["idnumber"] = "" // Without it Moodle saves the grouping, and then fails to answer.
		}
		p.Want(ref, existsField, flag(true))
		p.Guard(ref, idField, contentsField)
	}
	return nil
}

// find returns the row of one that the user may manage. Otherwise it refuses the
// call and returns nil.
func (k *collection) find(ctx context.Context, c *gateway.Call, p *gateway.Plan, id int64) (record, error) {
	row, err := recordOf(ctx, c, k.table, id)
	if err != nil {
		return nil, err
	}
	if len(row) == 0 {
		p.Refuse(gateway.Ref{}, "there is no %s %d: %s lists them", k.noun, id, k.list)
		return nil, nil
	}
	return row, k.authorise(ctx, c, row.int("courseid"))
}

func (k *collection) planDeletion(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	ids, _ := p.Args[k.noun+"ids"].([]any)
	var refs []gateway.Ref
	for _, id := range ids {
		row, err := k.find(ctx, c, p, numberAt(id))
		if err != nil {
			return err
		}
		if row != nil {
			ref := gateway.Ref{Kind: k.kind.Name, In: row.int("courseid"), Key: row["name"]}
			refs = append(refs, ref)
			p.Want(ref, existsField, flag(false))
		}
	}
	p.Irreversible("a deleted " + k.noun + " is gone, with all that refers to it")
	_, err := p.Read(ctx, refs...)
	return err
}

func readGroup(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	if err := namedGroups.authorise(ctx, c, ref.In); err != nil {
		return nil, err
	}
	group, err := recordOf(ctx, c, "groups", ref.ID)
	if err != nil || len(group) == 0 {
		return nil, err
	}
	size, err := queryOne[int64](ctx, c, `SELECT (`+namedGroups.contents+`) FROM {groups} g WHERE g.id = ?`, ref.ID)
	if err != nil {
		return nil, err
	}
	course, err := courseName(ctx, c, ref.In)
	cells := append(groupSettings.cells(c, group), fact(contentsField, integer(size)))
	return &gateway.Thing{Name: fmt.Sprintf("group %q", group["name"]), Within: course, Cells: cells}, err
}

func restoreGroups(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	return batches(updateGroups, "groups", each(targets, func(t gateway.Target) any {
		row := object{"id": t.Ref.ID}
		groupSettings.restore(t, row)
		settings{groupName, groupFormat}.keep(t.Now, row)
		return row
	}), nil)
}

func planGroupUpdate(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	taken := map[string]bool{}
	for _, row := range items(p.Args["groups"]) {
		group, err := namedGroups.find(ctx, c, p, numberAt(row, "id"))
		if err != nil {
			return err
		} else if group == nil {
			continue
		}
		ref := groups.Ref(group.int("courseid"), group.int("id"))
		now, err := watch(ctx, p, ref)
		if err != nil {
			return err
		}
		name := strings.TrimSpace(argument(row["name"]))
		if row["name"] = name; name != group["name"] {
			if err := namedGroups.checkName(ctx, c, p, ref.In, ref.ID, name, taken); err != nil {
				return err
			}
		}
		for _, fixed := range []string{"visibility", "participation"} {
			if row[fixed] != nil && argument(row[fixed]) != group[fixed] && now.Value(contentsField) != integer(0) {
				p.Refuse(ref, "Moodle does not change the %s of a group that has members", fixed)
			}
		}
		groupSettings.want(c, p, ref, now, row, "id")
		settings{groupFormat}.keep(now, row) // Moodle would make it HTML.
	}
	return nil
}
