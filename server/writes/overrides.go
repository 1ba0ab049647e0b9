package writes

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	getOverrides    = "mod_quiz_get_overrides"
	saveOverrides   = "mod_quiz_save_overrides"
	deleteOverrides = "mod_quiz_delete_overrides"

	overrideField = "override"
)

// overrides are the settings that the quiz In has for the user ID or the group
// Part: those of their override, and otherwise the quiz's own.
var overrides = &gateway.Kind{Name: "quiz override", Noun: "for", Uses: []string{getOverrides, allowedGroups}, Read: readEach(readOverride), Restore: restoreOverrides}

var (
	quizOpens, quizCloses = setting{"timeopen", "opening date", asDate}, setting{"timeclose", "closing date", asDate}
	overrideSettings      = settings{
		quizOpens, quizCloses, {"timelimit", "time limit in seconds", asNumber}, {"attempts", "allowed attempts", asNumber}, {"password", "password", asSecret},
	}
)

var overrideChecks = []gateway.Check{
	{
		Function: saveOverrides, Kinds: []*gateway.Kind{overrides}, Plan: planOverrides,
		Unchecked: "Moodle clears every setting of an existing override that the call leaves out.",
		Pitfalls: []string{
			"quizid is the instance id. Each override is for a userid or a groupid; timelimit is in seconds.",
			"Moodle clears the settings that are left out of an existing override; Bedel keeps them. To drop one, send the quiz's own value.",
		},
	},
	{Function: deleteOverrides, Kinds: []*gateway.Kind{overrides}, Plan: planOverrideDeletion},
}

func overrideRef(quiz int64, row object) gateway.Ref {
	ref := gateway.Ref{Kind: overrides.Name, In: quiz, ID: numberAt(row, "userid"), Part: numberAt(row, "groupid")}
	if ref.Key = fmt.Sprint("user ", ref.ID); ref.ID == 0 {
		ref.Key = fmt.Sprint("group ", ref.Part)
	}
	return ref
}

// shownOverrides returns the overrides that the user could see when the request
// began, and the quiz.
func shownOverrides(ctx context.Context, c *gateway.Call, id int64) ([]object, record, error) {
	answer, err := ask(ctx, c, getOverrides, object{"quizid": id})
	if err != nil {
		return nil, nil, err
	}
	quiz, err := recordOf(ctx, c, "quiz", id)
	return items(at(answer, "overrides")), quiz, err
}

func readOverride(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	shown, quiz, err := shownOverrides(ctx, c, ref.In)
	if err != nil {
		return nil, err
	}
	if ok, err := withinOwnGroups(ctx, c, ref); !ok || err != nil {
		return nil, err
	}
	name, err := overriddenName(ctx, c, quiz.int("course"), ref)
	if name == "" || err != nil {
		return nil, err
	}
	rows, err := records(ctx, c, `SELECT * FROM {quiz_overrides} WHERE quiz = ? AND COALESCE(userid, 0) = ? AND COALESCE(groupid, 0) = ?`, ref.In, ref.ID, ref.Part)
	if err != nil {
		return nil, err
	}
	effective, id := maps.Clone(quiz), int64(0)
	if len(rows) > 0 {
		maps.Copy(effective, rows[0])
		id = rows[0].int("id")
		isIt := func(o object) bool { return o["id"] == id }
		if !slices.ContainsFunc(shown, isIt) { // It is new, or Moodle withholds it.
			answer, err := c.Fetch(ctx, getOverrides, object{"quizid": ref.In})
			if err != nil || !slices.ContainsFunc(items(at(answer, "overrides")), isIt) {
				return nil, err
			}
		}
	}
	return &gateway.Thing{Name: name, Within: quiz["name"], Cells: append(
		[]gateway.Cell{cell(overrideField, flag(id != 0)), fact(idField, integer(id))}, overrideSettings.cells(c, effective)...)}, nil
}

// withinOwnGroups reports false if separate groups keep the override's user or
// group from the key's user. Moodle would skip such an override without a word.
func withinOwnGroups(ctx context.Context, c *gateway.Call, ref gateway.Ref) (bool, error) {
	cm, err := queryOne[struct{ ID, GroupMode int64 }](ctx, c, `SELECT cm.id, CASE WHEN c.groupmodeforce = 1 THEN c.groupmode ELSE cm.groupmode END
		FROM {course_modules} cm JOIN {modules} m ON m.id = cm.module AND m.name = 'quiz' JOIN {course} c ON c.id = cm.course WHERE cm.instance = ?`, ref.In)
	if err != nil || cm.GroupMode != separateGroups {
		return err == nil, err
	}
	answer, err := ask(ctx, c, allowedGroups, object{"cmid": cm.ID})
	if err != nil || at(answer, "canaccessallgroups") == true {
		return err == nil, err
	}
	own := each(items(at(answer, "groups")), func(group object) int64 { return numberAt(group, "id") })
	if ref.ID == 0 {
		return slices.Contains(own, ref.Part), nil
	}
	shared, err := queryOne[int64](ctx, c, `SELECT COUNT(*) FROM {groups_members} WHERE userid = ? AND groupid IN (?)`, ref.ID, own)
	return shared > 0, err
}

// overriddenName is empty for a user or a group that is not in the course.
func overriddenName(ctx context.Context, c *gateway.Call, course int64, ref gateway.Ref) (string, error) {
	if ref.ID == 0 {
		group, err := recordOf(ctx, c, "groups", ref.Part)
		if group.int("courseid") != course {
			return "", err
		}
		return fmt.Sprintf("group %q", group["name"]), err
	}
	people, err := enrolled(ctx, c, course, []int64{ref.ID})
	if user, ok := people[ref.ID]; ok {
		return user.String(), err
	}
	return "", err
}

func restoreOverrides(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	return each(targets, func(t gateway.Target) gateway.Write {
		if t.Value(overrideField) == flag(false) {
			return gateway.Write{Function: deleteOverrides, Args: object{"data": object{"quizid": t.Ref.In, "ids": []any{asInteger(t.Value(idField))}}}}
		}
		row := object{"userid": t.Ref.ID}
		if t.Ref.ID == 0 {
			row = object{"groupid": t.Ref.Part}
		}
		overrideSettings.restore(t, row)
		return gateway.Write{Function: saveOverrides, Args: object{"data": object{"quizid": t.Ref.In, "overrides": []any{row}}}}
	})
}

func planOverrides(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	id := numberAt(p.Args, "data", "quizid")
	shown, quiz, err := shownOverrides(ctx, c, id)
	if err != nil {
		return err
	}
	for _, row := range items(at(p.Args, "data", "overrides")) {
		if i := slices.IndexFunc(shown, func(o object) bool { return o["id"] == row["id"] }); i >= 0 && row["userid"] == nil && row["groupid"] == nil {
			row["userid"], row["groupid"] = shown[i]["userid"], shown[i]["groupid"]
		}
		ref := overrideRef(id, row)
		things, err := p.Read(ctx, ref)
		if err != nil {
			return err
		}
		now, ok := things[ref]
		switch own := asInteger(now.Value(idField)); {
		case (ref.ID == 0) == (ref.Part == 0):
			p.Refuse(gateway.Ref{}, "an override needs a userid or a groupid, and not both")
		case !ok:
			p.Refuse(ref, "%s is not in the quiz's course, or is outside the groups that you may see", ref.Key)
		case !p.Want(ref, overrideField, flag(true)):
			p.Refuse(ref, "the call has two overrides for them, and Moodle would stop after the first")
		case numberAt(row, "id") != 0 && row["id"] != own:
			p.Refuse(ref, "override %d is not theirs: leave id out", row["id"])
		default:
			wantOverride(c, p, ref, now, row, quiz)
		}
	}
	return nil
}

func wantOverride(c *gateway.Call, p *gateway.Plan, ref gateway.Ref, now gateway.Thing, row object, quiz record) {
	overrideSettings.want(c, p, ref, now, row, "id", "userid", "groupid")
	inOrder(c, p, ref, now, row, quizOpens, quizCloses)
	if own := asInteger(now.Value(idField)); own != 0 {
		row["id"] = own
	} else {
		p.Guard(ref, each(overrideSettings, func(s setting) string { return s.label })...)
	}
	overrideSettings.keep(now, row) // Moodle drops those that equal the quiz's.
	if !slices.ContainsFunc(overrideSettings, func(s setting) bool { return argument(row[s.name]) != quiz[s.name] }) {
		p.Refuse(ref, "every setting would equal the quiz's own, which Moodle refuses: to remove an override use %s", deleteOverrides)
	}
}

func planOverrideDeletion(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	id := numberAt(p.Args, "data", "quizid")
	shown, quiz, err := shownOverrides(ctx, c, id)
	if err != nil {
		return err
	}
	ids, _ := at(p.Args, "data", "ids").([]any)
	for _, override := range ids {
		i := slices.IndexFunc(shown, func(o object) bool { return o["id"] == override })
		if i < 0 {
			p.Refuse(gateway.Ref{}, "the quiz has no override %d that you can see: %s lists them", override, getOverrides)
			continue
		}
		ref := overrideRef(id, shown[i])
		now, err := watch(ctx, p, ref)
		if err != nil {
			return err
		}
		p.Want(ref, overrideField, flag(false))
		for _, own := range overrideSettings.cells(c, quiz) {
			if own.Value != now.Value(own.Field) {
				p.Want(ref, own.Field, own.Value)
			}
		}
	}
	return nil
}
