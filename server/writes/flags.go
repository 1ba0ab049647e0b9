package writes

import (
	"context"
	"slices"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	saveExtensions = "mod_assign_save_user_extensions"
	setUserFlags   = "mod_assign_set_user_flags"

	extensionField = "extension"
	lockedField    = "submission locked"
	markerField    = "marker"
)

// userFlags are students' extensions, locks and marking states. In is the
// assignment and ID the user. An extension is valid only after the due date, so
// that is restored first.
var userFlags = &gateway.Kind{Name: "assignment flags", Noun: "user", Uses: []string{listParticipants}, Read: readFlags, Restore: restoreFlags, Late: true}

var flagChecks = []gateway.Check{
	{
		Function: saveExtensions, Kinds: withBlind(userFlags),
		Pitfalls: []string{"userids and dates pair up by position. A date must not be before the due date; 0 removes an extension."},
		Plan: plan(func(ctx context.Context, c *gateway.Call, p *gateway.Plan, args flagArguments) error {
			if len(args.Dates) != len(args.UserIDs) {
				p.Refuse(gateway.Ref{}, "there are %d userids and %d dates: give one date for each user", len(args.UserIDs), len(args.Dates))
				return nil
			}
			for i, user := range args.UserIDs {
				args.UserFlags = append(args.UserFlags, flagRow{UserID: user, ExtensionDueDate: &args.Dates[i]})
			}
			return planFlags(ctx, c, p, args)
		}),
	},
	{
		Function: setUserFlags, Kinds: withBlind(userFlags), Plan: plan(planFlags),
		Pitfalls: []string{"It only stores the flags: an extension gets no calendar event, and a released grade does not reach the gradebook. Prefer " + saveExtensions + " and " + saveGrade + "."},
	},
	lockCheck("mod_assign_lock_submissions", 1),
	lockCheck("mod_assign_unlock_submissions", 0),
}

func lockCheck(function string, locked int64) gateway.Check {
	return gateway.Check{
		Function: function, Kinds: withBlind(userFlags),
		Plan: plan(func(ctx context.Context, c *gateway.Call, p *gateway.Plan, args flagArguments) error {
			args.UserFlags = each(args.UserIDs, func(user int64) flagRow { return flagRow{UserID: user, Locked: &locked} })
			return planFlags(ctx, c, p, args)
		}),
	}
}

// flagArguments are those of all the functions.
type flagArguments struct {
	AssignmentID   int64
	UserIDs, Dates []int64
	UserFlags      []flagRow
}

type flagRow struct {
	UserID                                    int64
	Locked, ExtensionDueDate, AllocatedMarker *int64
	WorkflowState                             *string
}

type storedFlags struct {
	User, Extension, Locked, Marker int64
	State                           string
}

func flagsOf(ctx context.Context, c *gateway.Call, assignment int64, users []int64) (map[int64]storedFlags, error) {
	return queryMap(ctx, c, func(f storedFlags) int64 { return f.User }, `
		SELECT userid, COALESCE(extensionduedate, 0), locked, allocatedmarker, COALESCE(workflowstate, '')
		FROM {assign_user_flags} WHERE assignment = ? AND userid IN (?)`, assignment, users)
}

func marker(user int64) gateway.Value {
	if user == 0 {
		return labelled(0, none)
	}
	return labelled(user, "user "+integer(user).Shown)
}

func readFlags(ctx context.Context, c *gateway.Call, refs []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
	k, err := ClassOf(ctx, c, refs[0].In)
	if err != nil {
		return nil, err
	}
	flags, err := flagsOf(ctx, c, k.id, each(refs, k.UserOf))
	return k.things(refs, func(user, _ int64) []gateway.Cell {
		f := flags[user]
		return []gateway.Cell{
			cell(extensionField, date(c, f.Extension)), cell(lockedField, flag(f.Locked != 0)),
			cell(workflowField, word(f.State)), cell(markerField, marker(f.Marker)),
		}
	}), err
}

func restoreFlags(c *gateway.Call, targets []gateway.Target) []gateway.Write {
	assignment := targets[0].Ref.In
	var extended []gateway.Target
	var rows []any
	for _, t := range targets {
		row := object{"userid": targetUser(t)}
		for field, value := range t.To {
			switch {
			case field == extensionField && c.Can(saveExtensions): // It also moves the calendar event.
				extended = append(extended, t)
			case field == extensionField:
				row["extensionduedate"] = asInteger(value)
			case field == lockedField:
				row["locked"] = asInteger(value)
			case field == markerField:
				row["allocatedmarker"] = asInteger(value)
			case field == workflowField:
				row["workflowstate"] = value.Stored
			}
		}
		if len(row) > 1 {
			rows = append(rows, row)
		}
	}
	writes := batches(setUserFlags, "userflags", rows, object{"assignmentid": assignment})
	for batch := range slices.Chunk(extended, BatchRows) {
		writes = append(writes, gateway.Write{Function: saveExtensions, Args: object{
			"assignmentid": assignment,
			"userids":      each(batch, func(t gateway.Target) any { return targetUser(t) }),
			"dates":        each(batch, func(t gateway.Target) any { return asInteger(t.To[extensionField]) }),
		}})
	}
	return writes
}

func planFlags(ctx context.Context, c *gateway.Call, p *gateway.Plan, args flagArguments) error {
	k, err := ClassOf(ctx, c, args.AssignmentID)
	if err != nil {
		return err
	}
	refs := each(args.UserFlags, func(row flagRow) gateway.Ref { return k.ref(userFlags, row.UserID) })
	if _, err := p.Read(ctx, refs...); err != nil {
		return err
	}
	dates, err := queryOne[struct{ Opens, Due int64 }](ctx, c, `SELECT allowsubmissionsfromdate, duedate FROM {assign} WHERE id = ?`, k.id)
	if err != nil {
		return err
	}
	named := map[int64]bool{}
	for i, row := range args.UserFlags {
		ref := refs[i]
		if !k.admit(p, ref, named) {
			continue
		}
		if until := row.ExtensionDueDate; until != nil {
			if earliest := max(dates.Opens, dates.Due); *until != 0 && *until < earliest {
				p.Refuse(ref, "an extension to %s would end before the assignment is due, on %s", date(c, *until).Shown, date(c, earliest).Shown)
			}
			p.Want(ref, extensionField, date(c, *until))
		}
		if row.Locked != nil {
			p.Want(ref, lockedField, flag(*row.Locked != 0))
		}
		if row.AllocatedMarker != nil {
			p.Want(ref, markerField, marker(*row.AllocatedMarker))
		}
		if state := row.WorkflowState; state != nil {
			checkWorkflowState(p, ref, *state)
			if *state == "released" && !p.Undoing {
				p.Refuse(ref, "this function would mark the grade as released without sending it to the gradebook: use %s with workflowstate released", saveGrade)
			}
			p.Want(ref, workflowField, word(*state))
		}
	}
	return nil
}
