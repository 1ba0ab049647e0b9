// Package fast asks Moodle for less. It narrows a call to the fields that will
// be shown, splits long lists across parallel requests, and lets the database
// count a class's grades once Moodle has authorised them.
//
// The answer is what Moodle's plain call would have shown. An option that the
// caller gave is never changed, and nothing is kept from one call to the next.
package fast

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	enrolledUsers  = "core_enrol_get_enrolled_users"
	gradeReport    = "gradereport_user_get_grade_items"
	gradedStudents = "core_grades_get_enrolled_users_for_selector"
	groupMenu      = "core_group_get_groups_for_selector"
)

// Uses are the functions that [EnrolledUsers] and [ClassGrades] call. They need
// core_enrol_get_enrolled_users and gradereport_user_get_grade_items, and do
// without the others on a site or service that lacks them.
var Uses = []string{enrolledUsers, gradeReport, gradedStudents, groupMenu}

// Extensions returns the hooks that stand in for Moodle's plain calls.
func Extensions() []gateway.Extension {
	return []gateway.Extension{
		{Name: enrolledUsers, Run: runEnrolledUsers},
		{Name: "core_enrol_get_enrolled_users_with_capability", Run: runUsersWithCapability},
		{Name: "mod_assign_list_participants", Run: runAssignmentParticipants},
		{Name: "core_course_get_contents", Run: runContents},
		{Name: "core_enrol_get_users_courses", Run: runUsersCourses},
		{Name: gradeReport, Run: runGrades, Uses: []string{gradedStudents, groupMenu}},
	}
}

// paths are dotted paths of values in a result, as [gateway.Call.Shown] gives them.
type paths []string

func shown(c *gateway.Call) paths { return c.Shown() }

// under returns the paths below the field with that name.
func (p paths) under(name string) paths {
	var below paths
	for _, path := range p {
		if rest, ok := strings.CutPrefix(path, name+"."); ok {
			below = append(below, rest)
		}
	}
	return below
}

// names returns the outermost fields, each once.
func (p paths) names() []string {
	var names []string
	for _, path := range p {
		if name, _, _ := strings.Cut(path, "."); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// within reports whether every name is one of allowed.
func within(names, allowed []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(allowed, name) })
}

// withDefault returns args with that value, unless the caller gave one.
func withDefault(args map[string]any, name string, value any) map[string]any {
	if _, given := args[name]; given {
		return args
	}
	return with(args, name, value)
}

func with(args map[string]any, name string, value any) map[string]any {
	args = maps.Clone(args)
	args[name] = value
	return args
}

// hasOption reports whether args' list of name/value options has any of names.
func hasOption(args map[string]any, names ...string) bool {
	return slices.ContainsFunc(list(args["options"]), func(option any) bool {
		name, _ := object(option)["name"].(string)
		return slices.Contains(names, strings.TrimSpace(name))
	})
}

// withOption is [withDefault] for the list of name/value options.
func withOption(args map[string]any, name, value string) map[string]any {
	if hasOption(args, name) {
		return args
	}
	return with(args, "options", append(slices.Clip(list(args["options"])), map[string]any{"name": name, "value": value}))
}

func object(v any) map[string]any { m, _ := v.(map[string]any); return m }
func list(v any) []any            { l, _ := v.([]any); return l }
func integer(v any) int64         { n, _ := v.(int64); return n }

func runContents(ctx context.Context, c *gateway.Call) (any, error) {
	args, modules := c.Args, shown(c).under("modules")
	switch {
	case len(modules) == 0 && !hasOption(args, "includestealthmodules", "cmid", "modname", "modid"):
		args = withOption(args, "excludemodules", "1")
	case len(modules.under("contents")) == 0:
		args = withOption(args, "excludecontents", "1")
	}
	return c.FetchShown(ctx, args)
}

func runUsersCourses(ctx context.Context, c *gateway.Call) (any, error) {
	args := c.Args
	if !slices.Contains(shown(c), "enrolledusercount") {
		args = withDefault(args, "returnusercount", false)
	}
	return c.FetchShown(ctx, args)
}
