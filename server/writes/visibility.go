package writes

import (
	"context"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	editModule  = "core_course_edit_module"
	editSection = "core_course_edit_section"
	editCourse  = "core_courseformat_update_course"

	// courseField tells a kind's Restore where a thing is.
	courseField = "course"

	errOtherAction = gateway.Unverifiable("Bedel reads back only hiding and showing")
)

var visibilityChecks = []gateway.Check{
	{
		Function: editModule, Kinds: []*gateway.Kind{activities},
		Plan: plan(func(ctx context.Context, _ *gateway.Call, p *gateway.Plan, args editArguments) error {
			return planActivityVisibility(ctx, p, args.Action, args.ID)
		}),
	},
	{
		Function: editSection, Kinds: []*gateway.Kind{sections},
		Plan: plan(func(ctx context.Context, c *gateway.Call, p *gateway.Plan, args editArguments) error {
			section, err := recordOf(ctx, c, "course_sections", args.ID)
			if err != nil {
				return err
			}
			if len(section) == 0 {
				return errUnseen
			}
			return planSectionVisibility(ctx, p, args.Action, section.int("course"), args.ID)
		}),
	},
	{
		Function: editCourse, Kinds: []*gateway.Kind{activities, sections},
		Pitfalls: []string{"ids are cmids for the cm_ actions, and section ids, not section numbers, for the section_ actions."},
		Plan: plan(func(ctx context.Context, _ *gateway.Call, p *gateway.Plan, args editArguments) error {
			target, action, _ := strings.Cut(args.Action, "_")
			if target == "cm" {
				return planActivityVisibility(ctx, p, action, args.IDs...)
			}
			return planSectionVisibility(ctx, p, action, args.CourseID, args.IDs...)
		}),
	},
}

// editArguments are those of all three functions.
type editArguments struct {
	Action       string
	ID, CourseID int64
	IDs          []int64
}

func planActivityVisibility(ctx context.Context, p *gateway.Plan, action string, cmids ...int64) error {
	if action != "hide" && action != "show" && action != "stealth" {
		return errOtherAction
	}
	for _, cmid := range cmids {
		ref := activities.Ref(0, cmid)
		if _, err := watch(ctx, p, ref); err != nil {
			return err
		}
		p.Want(ref, visible.label, flag(action != "hide"))
		if action == "stealth" {
			p.Want(ref, listed.label, flag(false))
		}
	}
	return nil
}

func planSectionVisibility(ctx context.Context, p *gateway.Plan, action string, course int64, ids ...int64) error {
	if action != "hide" && action != "show" {
		return errOtherAction
	}
	for _, id := range ids {
		ref := sections.Ref(course, id)
		if _, err := watch(ctx, p, ref); err != nil {
			return err
		}
		p.Want(ref, visible.label, flag(action == "show"))
	}
	return nil
}

func showOrHide(t gateway.Target) string {
	if t.Value(visible.label) == flag(true) {
		return "show"
	}
	return "hide"
}

// restoreActivityVisibility uses whichever function the key has.
func restoreActivityVisibility(c *gateway.Call, t gateway.Target) gateway.Write {
	action := showOrHide(t)
	if action == "show" && t.Value(listed.label) == flag(false) {
		action = "stealth"
	}
	switch {
	case c.Can(editCourse):
		return gateway.Write{Function: editCourse, Args: object{"action": "cm_" + action, "courseid": asInteger(t.Value(courseField)), "ids": []any{t.Ref.ID}}}
	case c.Can(editModule):
		return gateway.Write{Function: editModule, Args: object{"action": action, "id": t.Ref.ID}}
	}
	return gateway.Write{Function: updateModule, Args: object{"cmid": t.Ref.ID, "visible": asInteger(t.Value(visible.label))}}
}

// restoreSectionVisibility serves a key without the plugin's function.
func restoreSectionVisibility(c *gateway.Call, t gateway.Target) gateway.Write {
	if c.Can(editCourse) {
		return gateway.Write{Function: editCourse, Args: object{"action": "section_" + showOrHide(t), "courseid": t.Ref.In, "ids": []any{t.Ref.ID}}}
	}
	return gateway.Write{Function: editSection, Args: object{"action": showOrHide(t), "id": t.Ref.ID}}
}
