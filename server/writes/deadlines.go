package writes

import (
	"context"
	"maps"
	"slices"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	updateAssign = "local_mcpconnector_update_assign"

	commentsField = "submission comments"
)

// assignments are the dates and settings of assignments. ID is the cmid.
var assignments = &gateway.Kind{Name: "assignment", Noun: "cmid", Uses: []string{getModule}, Read: readEach(readAssignment), Restore: restoreAssignments}

var (
	opens    = setting{"allowsubmissionsfromdate", "opening date", asDate}
	due      = setting{"duedate", "due date", asDate}
	cutOff   = setting{"cutoffdate", "cut-off date", asDate}
	gradeBy  = setting{"gradingduedate", "grading reminder", asDate}
	maxGrade = setting{"grade", "maximum grade (negative for a scale)", asNumber}

	assignmentSettings = settings{
		opens, due, cutOff, gradeBy, maxGrade,
		{"maxattempts", "allowed attempts", asNumber}, {"attemptreopenmethod", "granting attempts", asText},
		{"submissiondrafts", "submit button required", asFlag},
		{"onlinetext", "online text submissions", asFlag}, {"file", "file submissions", asFlag},
		{"maxfiles", "maximum files", asNumber}, {"maxsizebytes", "maximum file size", asNumber},
	}

	// pluginSettings gives the argument for each setting of a submission type.
	pluginSettings = map[string]string{
		"assignsubmission_onlinetext enabled": "onlinetext", "assignsubmission_file enabled": "file",
		"assignsubmission_file maxfilesubmissions": "maxfiles", "assignsubmission_file maxsubmissionsizebytes": "maxsizebytes",
	}
)

var deadlineChecks = []gateway.Check{{
	Function: updateAssign, Kinds: []*gateway.Kind{assignments}, Plan: planAssignment,
	Unchecked: "The plugin accepts dates in any order, and leaves extensions where they are.",
	Pitfalls: []string{
		"It takes the cmid. 0 removes a date. The plugin accepts a cut-off before the due date; Bedel refuses it, so move both together.",
		"Extensions and overrides keep their dates. A new maximum grade does not rescale existing grades.",
	},
}}

func readAssignment(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	a, err := activityOf(ctx, c, ref.ID)
	if a == nil || err != nil || a.modname != "assign" {
		return nil, err
	}
	type stored struct{ Subtype, Plugin, Name, Value string }
	config, err := queryMap(ctx, c, func(s stored) string { return s.Subtype + "_" + s.Plugin + " " + s.Name },
		`SELECT subtype, plugin, name, COALESCE(value, '') FROM {assign_plugin_config} WHERE assignment = ?`, a.int("id"))
	const comments = "assignsubmission_comments enabled"
	others := []gateway.Cell{permanent(commentsField, flag(config[comments].Value == "1"))}
	for _, name := range slices.Sorted(maps.Keys(config)) {
		if argument, ok := pluginSettings[name]; ok {
			a.record[argument] = config[name].Value
		} else if name != comments {
			others = append(others, permanent("setting "+name, text(config[name].Value)))
		}
	}
	if a.int("maxfiles") == 0 {
		a.record["maxfiles"] = "20" // What the plugin takes an unset limit for.
	}
	return a.thing(slices.Concat(assignmentSettings.cells(c, a.record), others, a.otherCells(assignmentSettings))...), err
}

func restoreAssignments(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	return each(targets, func(t gateway.Target) gateway.Write {
		args := object{"cmid": t.Ref.ID}
		assignmentSettings.restore(t, args)
		if grade := numberAt(args, maxGrade.name); grade < 0 {
			delete(args, maxGrade.name)
			args["scaleid"] = -grade
		}
		return gateway.Write{Function: updateAssign, Args: args}
	})
}

func planAssignment(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	ref := assignments.Ref(0, numberAt(p.Args, "cmid"))
	a, err := activityOf(ctx, c, ref.ID)
	if err != nil {
		return err
	}
	if a != nil && a.modname != "assign" {
		p.Refuse(ref, "cmid %d is a %s, not an assignment: give the assignment's cmid, not its id", ref.ID, a.modname)
		return nil
	}
	now, err := watch(ctx, p, ref)
	if err != nil {
		return err
	}
	args := maps.Clone(p.Args)
	if scale, ok := args["scaleid"].(int64); ok {
		args[maxGrade.name] = -scale
	}
	assignmentSettings.want(c, p, ref, now, args, "cmid", "scaleid")
	inOrder(c, p, ref, now, args, opens, due)
	inOrder(c, p, ref, now, args, due, cutOff)
	inOrder(c, p, ref, now, args, opens, cutOff)
	if now.Value(commentsField) == flag(false) {
		c.Note("Saving an assignment marks submission comments as on, as Moodle's own form does. That changes nothing for students: Moodle goes by the site's comments setting alone.")
	}
	if grade := maxGrade.after(now, args); grade != a.int(maxGrade.name) {
		if err := a.checkNewMaximum(ctx, c, p, ref, grade); err != nil {
			return err
		}
	}
	if newDue := due.after(now, args); newDue != a.int(due.name) && !p.Undoing {
		if reminder := gradeBy.after(now, args); reminder != 0 && reminder < newDue {
			c.Note("The reminder to grade %s is before its new due date: move gradingduedate too.", a.record["name"])
		}
		return a.checkLeftBehind(ctx, c, p, ref, newDue)
	}
	return nil
}

func (a *activity) checkNewMaximum(ctx context.Context, c *gateway.Call, p *gateway.Plan, ref gateway.Ref, maximum int64) error {
	grades, err := queryOne[struct{ Given, Above int64 }](ctx, c,
		`SELECT COUNT(*), COUNT(CASE WHEN grade > ? THEN 1 END) FROM {assign_grades} WHERE assignment = ? AND grade >= 0`, maximum, a.int("id"))
	switch {
	case grades.Given == 0:
	case maximum <= 0 || a.int(maxGrade.name) <= 0:
		p.Refuse(ref, "%d grades exist, and they would change their meaning with another scale or grade type, which Moodle's own form forbids", grades.Given)
	case grades.Above > 0:
		p.Refuse(ref, "%d grades are above the new maximum, and the plugin does not rescale them: change it in Moodle, which can", grades.Above)
	default:
		p.Warn(ref, "the %d existing grades are not rescaled, so their percentages change", grades.Given)
	}
	return err
}

// checkLeftBehind tells of the students whose own deadline does not move.
func (a *activity) checkLeftBehind(ctx context.Context, c *gateway.Call, p *gateway.Plan, ref gateway.Ref, newDue int64) error {
	if p.InTool {
		return nil
	}
	for _, own := range []struct{ noun, table, column, assignment string }{
		{"extensions", "assign_user_flags", "extensionduedate", "assignment"},
		{"overrides", "assign_overrides", "duedate", "assignid"},
	} {
		dates, err := query[int64](ctx, c, `SELECT `+own.column+` FROM {`+own.table+`} WHERE `+own.assignment+` = ? AND `+own.column+` > 0`, a.int("id"))
		if err != nil {
			return err
		}
		total := len(dates)
		if overtaken := len(slices.DeleteFunc(dates, func(d int64) bool { return d >= newDue || d < a.int(due.name) })); overtaken > 0 {
			p.Warn(ref, "%d of its %s would end before the new due date, giving those students less time than the class. They are not moved", overtaken, own.noun)
		}
		if total > 0 {
			c.Note("The %s of %s keep their dates: %d not moved.", own.noun, a.record["name"], total)
		}
	}
	return nil
}
