package writes

import (
	"context"
	"fmt"
	"slices"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	getCourses    = "core_course_get_courses_by_field"
	getContents   = "core_course_get_contents"
	updateCourses = "core_course_update_courses"
	updateSection = "local_mcpconnector_update_section"

	numberField = "number"
)

var (
	// courses are the settings of courses, by ID.
	courses = &gateway.Kind{Name: "course", Noun: "course", Uses: []string{getCourses}, Read: readEach(readCourse), Restore: restoreCourses}
	// sections are in the course In. ID is the section's id, not its number.
	sections = &gateway.Kind{Name: "section", Noun: "section id", Uses: []string{getContents}, Read: readEach(readSection), Restore: restoreSections}

	courseStart, courseEnd = setting{"startdate", "start date", asDate}, setting{"enddate", "end date", asDate}
	summary, summaryFormat = setting{"summary", "summary", asRich}, setting{"summaryformat", "summary's format", asNumber}

	courseSettings = settings{
		{"fullname", "full name", asText}, {"shortname", "short name", asText}, {"idnumber", "ID number", asText},
		summary, summaryFormat, courseStart, courseEnd, visible,
		{"showgrades", "gradebook shown", asFlag}, {"enablecompletion", "completion tracking", asFlag},
		{"groupmode", "group mode", asNumber}, {"groupmodeforce", "group mode forced", asFlag},
	}
	sectionSettings = settings{{"name", "name", asText}, summary, summaryFormat, visible}
)

var courseChecks = []gateway.Check{
	{
		Function: updateCourses, Kinds: []*gateway.Kind{courses}, Plan: planCourses,
		Pitfalls: []string{
			"A new start date does not move the dates of the course's activities.",
			"summary replaces the whole text, and is HTML. A course that fails is only a warning, and the others are still saved.",
		},
	},
	{
		Function: updateSection, Kinds: []*gateway.Kind{sections}, Plan: planSection,
		Pitfalls: []string{"sectionnum is the section's position from 0, not its id. summary replaces the whole text, and is HTML. Hiding a section hides its activities."},
	},
}

// readCourse reads a course that the user may update, which is when Moodle tells
// them its ID number.
func readCourse(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	answer, err := ask(ctx, c, getCourses, object{"field": "id", "value": integer(ref.ID).Stored})
	if found := items(at(answer, "courses")); err != nil || len(found) == 0 || found[0]["idnumber"] == nil {
		return nil, err
	}
	course, err := recordOf(ctx, c, "course", ref.ID)
	return &gateway.Thing{Name: fmt.Sprintf("course %q", course["fullname"]), Cells: courseSettings.cells(c, course)}, err
}

func restoreCourses(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	return batches(updateCourses, "courses", each(targets, func(t gateway.Target) any {
		row := object{"id": t.Ref.ID}
		courseSettings.restore(t, row)
		return row
	}), nil)
}

func planCourses(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	for _, row := range items(p.Args["courses"]) {
		ref := courses.Ref(0, numberAt(row, "id"))
		things, err := p.Read(ctx, ref)
		if err != nil {
			return err
		}
		now, ok := things[ref]
		if !ok {
			p.Refuse(ref, "there is no course %d whose settings you may change", ref.ID)
			continue
		}
		inOrder(c, p, ref, now, row, courseStart, courseEnd)
		if row[courseEnd.name] != nil {
			settings{courseStart}.keep(now, row) // Moodle refuses an end date that comes alone.
		}
		courseSettings.want(c, p, ref, now, row, "id")
		if courseStart.after(now, row) != asInteger(now.Value(courseStart.label)) && !p.Undoing {
			c.Note("A course's start date does not move the dates of its activities.")
		}
	}
	return nil
}

// openSections returns the sections of a course that the user may open.
func openSections(ctx context.Context, c *gateway.Call, course int64) ([]object, error) {
	answer, err := ask(ctx, c, getContents, object{"courseid": course, "options": options("excludemodules", "1")})
	return slices.DeleteFunc(items(answer), func(section object) bool { return section["uservisible"] == false }), err
}

func readSection(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	open, err := openSections(ctx, c, ref.In)
	if err != nil || !slices.ContainsFunc(open, func(section object) bool { return section["id"] == ref.ID }) {
		return nil, err
	}
	section, err := recordOf(ctx, c, "course_sections", ref.ID)
	if err != nil {
		return nil, err
	}
	course, err := courseName(ctx, c, ref.In)
	return &gateway.Thing{
		Name: "section " + section["section"], Within: course,
		Cells: append(sectionSettings.cells(c, section), fact(numberField, word(section["section"]))),
	}, err
}

func restoreSections(c *gateway.Call, targets []gateway.Target) []gateway.Write {
	return each(targets, func(t gateway.Target) gateway.Write {
		if _, ok := t.To[visible.label]; ok && len(t.To) == 1 && !c.Can(updateSection) {
			return restoreSectionVisibility(c, t)
		}
		args := object{"courseid": t.Ref.In, "sectionnum": asInteger(t.Value(numberField))}
		sectionSettings.restore(t, args)
		return gateway.Write{Function: updateSection, Args: args}
	})
}

func planSection(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	course, position := numberAt(p.Args, "courseid"), numberAt(p.Args, "sectionnum")
	open, err := openSections(ctx, c, course)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(open, func(section object) bool { return section["section"] == position })
	if i < 0 {
		p.Refuse(gateway.Ref{}, "the course has no section number %d that you can see: sectionnum is the position from 0, not the id", position)
		return nil
	}
	ref := sections.Ref(course, numberAt(open[i], "id"))
	now, err := watch(ctx, p, ref)
	if err == nil {
		sectionSettings.want(c, p, ref, now, p.Args, "courseid", "sectionnum")
	}
	return err
}
