package writes

import (
	"context"
	"fmt"

	"github.com/bedel-mcp/bedel/gen/moodle/group"
	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	addMembers    = "core_group_add_group_members"
	removeMembers = "core_group_delete_group_members"

	memberField = "member"
)

// members say whether the user ID, who is enrolled, is in the group In.
var members = &gateway.Kind{Name: "group member", Noun: "user", Uses: []string{"core_group_get_group_members"}, Read: readMembers, Restore: restoreMembers}

var memberChecks = []gateway.Check{
	memberCheck(addMembers, true, "Only enrolled users can join a group. Joining one does not take them out of another."),
	memberCheck(removeMembers, false),
}

type memberArguments struct {
	Members []membership
}

type membership struct{ GroupID, UserID int64 }

func memberCheck(function string, member bool, pitfalls ...string) gateway.Check {
	return gateway.Check{
		Function: function, Kinds: []*gateway.Kind{members}, Pitfalls: pitfalls,
		Plan: plan(func(ctx context.Context, _ *gateway.Call, p *gateway.Plan, args memberArguments) error {
			refs := each(args.Members, func(m membership) gateway.Ref { return members.Ref(m.GroupID, m.UserID) })
			things, err := p.Read(ctx, refs...)
			for _, ref := range refs {
				if _, ok := things[ref]; !ok {
					p.Refuse(ref, "user %d is not enrolled in the course of group %d", ref.ID, ref.In)
				}
				p.Want(ref, memberField, flag(member))
			}
			return err
		}),
	}
}

func readMembers(ctx context.Context, c *gateway.Call, refs []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
	lists, err := group.GetGroupMembers(ctx, c, group.GetGroupMembersParams{GroupIDs: []int64{refs[0].In}})
	if err != nil {
		return nil, wrongID(err, "there is no group %d: %s lists them", refs[0].In, getGroups)
	}
	inside := map[int64]bool{}
	for _, list := range lists {
		for _, user := range list.UserIDs {
			inside[user] = true
		}
	}
	row, err := recordOf(ctx, c, "groups", refs[0].In)
	if err != nil {
		return nil, err
	}
	people, err := enrolled(ctx, c, row.int("courseid"), idsOf(refs))
	things := map[gateway.Ref]gateway.Thing{}
	for _, ref := range refs {
		if user, ok := people[ref.ID]; ok {
			things[ref] = gateway.Thing{Name: user.String(), Within: fmt.Sprintf("group %q", row["name"]), Cells: []gateway.Cell{cell(memberField, flag(inside[ref.ID]))}}
		}
	}
	return things, err
}

func restoreMembers(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	rows := map[gateway.Value][]any{}
	for _, t := range targets {
		rows[t.To[memberField]] = append(rows[t.To[memberField]], object{"groupid": t.Ref.In, "userid": t.Ref.ID})
	}
	return append(batches(addMembers, "members", rows[flag(true)], nil), batches(removeMembers, "members", rows[flag(false)], nil)...)
}
