package writes

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	getModule    = "core_course_get_course_module"
	updateModule = "local_mcpconnector_update_module"
)

// activities are what every type of activity has. ID is the cmid.
var activities = &gateway.Kind{Name: "activity", Noun: "cmid", Uses: []string{getModule}, Read: readEach(readActivity), Restore: restoreActivities}

var (
	visible     = setting{"visible", "visible", asFlag}
	listed      = setting{"visibleoncoursepage", "listed on the course page", asFlag}
	pageContent = setting{"content", "content", asRich}

	activitySettings = settings{
		{"name", "name", asText}, {"intro", "description", asRich}, {"introformat", "description's format", asNumber},
		{"idnumber", "ID number", asText}, {"availability", "access restrictions", asText}, {"completion", "completion tracking", asNumber},
		{"completionview", "completed by viewing", asFlag}, {"completionexpected", "completion reminder", asDate},
	}
)

var activityChecks = []gateway.Check{{
	Function: updateModule, Kinds: []*gateway.Kind{activities}, Plan: planActivity,
	Unchecked: "The plugin may reset settings of the activity, and the text replaces all that is there.",
	Pitfalls: []string{
		"intro and content replace the whole text, and are HTML. Read the stored text with raw first.",
		"Anything but name and visible saves the whole activity again, which resets some settings of some types. For an assignment it switches off every submission and feedback type, so Bedel refuses it.",
	},
}}

// activity is a course module with the row of its own type's table.
type activity struct {
	// record has the columns of both. Its id is the instance's.
	record
	own             record
	modname, course string
}

func (a *activity) thing(cells ...gateway.Cell) *gateway.Thing {
	return &gateway.Thing{Name: fmt.Sprintf("%s %q", a.modname, a.record["name"]), Within: a.course, Cells: cells}
}

// activityOf returns nil unless the user may manage the activity, which is when
// Moodle tells them whether it is visible.
func activityOf(ctx context.Context, c *gateway.Call, cmid int64) (*activity, error) {
	answer, err := ask(ctx, c, getModule, object{"cmid": cmid})
	if err != nil || at(answer, "cm", "visible") == nil {
		return nil, wrongID(err, "there is no activity with the cmid %d: %s lists them, and a cmid is not the instance id", cmid, getContents)
	}
	a := &activity{}
	a.modname, _ = at(answer, "cm", "modname").(string) // Moodle has validated it as a component's name.
	if a.record, err = recordOf(ctx, c, "course_modules", cmid); err != nil {
		return nil, err
	}
	if a.own, err = recordOf(ctx, c, a.modname, a.int("instance")); err != nil {
		return nil, err
	}
	maps.Copy(a.record, a.own)
	a.course, err = courseName(ctx, c, a.int("course"))
	return a, err
}

var (
	// bookkeeping columns change on every save, or follow from other arguments.
	bookkeeping = regexp.MustCompile(`^(id|timemodified|revision|nosubmissions|legacyfiles.*|completion.*)$`)
	number      = regexp.MustCompile(`^-?[0-9.]+$`)
	secret      = regexp.MustCompile(`pass|key|secret|salt|token`)
)

// otherCells watches the rest of an activity's settings, for changes that nobody
// asked for. Only numbers are shown, since a text may be a credential.
func (a *activity) otherCells(except settings) []gateway.Cell {
	var cells []gateway.Cell
	for _, column := range slices.Sorted(maps.Keys(a.own)) {
		if bookkeeping.MatchString(column) || slices.ContainsFunc(except, func(s setting) bool { return s.name == column }) {
			continue
		}
		value := word(a.own[column])
		if value.Stored != "" && (!number.MatchString(value.Stored) || secret.MatchString(column)) {
			value.Shown = "(not shown)"
		}
		cells = append(cells, permanent("setting "+column, value))
	}
	return cells
}

func readActivity(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	a, err := activityOf(ctx, c, ref.ID)
	if a == nil || err != nil {
		return nil, err
	}
	all := slices.Concat(activitySettings, settings{visible, listed})
	if a.modname == "page" {
		all = append(all, pageContent)
	}
	cells := append(all.cells(c, a.record), a.otherCells(all)...)
	if a.modname == "label" {
		cells[0].Mode = gateway.Context // A label's name is made from its text.
	}
	return a.thing(append(cells, fact(courseField, integer(a.int("course"))))...), nil
}

func restoreActivities(c *gateway.Call, targets []gateway.Target) []gateway.Write {
	var writes []gateway.Write
	for _, t := range targets {
		if args := (object{"cmid": t.Ref.ID}); slices.Concat(activitySettings, settings{pageContent}).restore(t, args) {
			writes = append(writes, gateway.Write{Function: updateModule, Args: args})
		}
		if (settings{visible, listed}).restore(t, object{}) {
			writes = append(writes, restoreActivityVisibility(c, t))
		}
	}
	return writes
}

func planActivity(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	ref := activities.Ref(0, numberAt(p.Args, "cmid"))
	now, err := watch(ctx, p, ref)
	if err != nil {
		return err
	}
	a, err := activityOf(ctx, c, ref.ID)
	if err != nil {
		return err
	}
	args := maps.Clone(p.Args)
	if args["name"] == "" {
		p.Refuse(ref, "an activity needs a name, so Moodle would ignore an empty one")
	}
	if rules, ok := args["availability"].(string); ok {
		if args["availability"] = strings.TrimSpace(rules); args["availability"] == "null" {
			args["availability"] = ""
		}
	}
	if args["content"] != nil {
		args["contentformat"] = int64(formatHTML) // The plugin always stores that.
	}
	slices.Concat(activitySettings, settings{visible, pageContent}).want(c, p, ref, now, args, "cmid", "contentformat")

	delete(args, "name")
	delete(args, "visible")
	if len(args) > 1 {
		a.checkFullSave(p, ref)
	}
	return nil
}

// survivesFullSave lists the types whose settings the plugin keeps when it saves
// them without their form.
var survivesFullSave = []string{"page", "label", "quiz", "book", "folder", "forum"}

func (a *activity) checkFullSave(p *gateway.Plan, ref gateway.Ref) {
	switch {
	case a.modname == "assign":
		p.Refuse(ref, "the plugin would switch off every submission and feedback type of the assignment, so that students could not submit. Only name and visible are safe here: make this edit in Moodle")
	case a.modname == "url" || a.modname == "resource":
		// Both hold serialised PHP, in which "i:1;" is an option that is on.
		if options := a.own["displayoptions"]; strings.Contains(options, "i:1;") || strings.Contains(options, "popup") {
			p.Warn(ref, "the plugin resets its appearance options, such as showing the description, size or type")
		}
		if strings.Contains(a.own["parameters"], "s:") {
			p.Warn(ref, "the plugin removes its URL variables")
		}
	case !slices.Contains(survivesFullSave, a.modname):
		p.Warn(ref, "the plugin saves this type of activity without its settings form, which can reset other settings for good")
	}
}
