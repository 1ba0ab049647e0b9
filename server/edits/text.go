package edits

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bedel-mcp/bedel/gen/moodle/course"
	"github.com/bedel-mcp/bedel/generator/catalog"
	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

const (
	getModule     = "core_course_get_course_module"
	updateCourses = "core_course_update_courses"
	updateModule  = "local_mcpconnector_update_module"
	updateSection = "local_mcpconnector_update_section"

	// Moodle's text formats in which tags are markup.
	formatAuto = 0
	formatHTML = 1
)

type textArguments struct {
	CMID       int64  `json:"cmid,omitempty" doc:"A page, a text area or any activity with a description"`
	Field      string `json:"field,omitempty" doc:"With cmid, content or description. By default both are searched."`
	CourseID   int64  `json:"courseid,omitempty" doc:"In place of cmid, the course whose summary or section to edit"`
	SectionNum *int64 `json:"sectionnum,omitempty" doc:"With courseid, the section's number, from 0"`
	Find       string `json:"find" doc:"The passage as results show it. It must stand in the text exactly once."`
	Replace    string `json:"replace" doc:"The passage as it should read"`
	HTML       bool   `json:"html,omitempty" doc:"find and replace are the stored HTML, character for character. Use it to change formatting or links."`
}

type textResult struct {
	Edited string `json:"edited"`
}

// A storedText is one field of something, as the database has it.
type storedText struct {
	about, source string
	format        int64
	// write returns the request that stores a new text in the same format.
	write func(text string) (gateway.Write, error)
}

type textJob struct {
	write  gateway.Write
	result textResult
}

var editText = gateway.Tool[textArguments, textResult]{
	Name:    "moodle_edit_text",
	Summary: "Find and replace one passage, or fix a typo, in a page, description or section summary, keeping all other text and formatting.",
	Effect:  catalog.Write, Role: catalog.EditingTeacher,
	Needs: []string{getCourses}, Uses: []string{getModule, updateCourses, updateModule, updateSection},
	Prepare: func(ctx context.Context, c *gateway.Call, args textArguments) error {
		if err := prepareText(ctx, c, args); err != nil {
			return fmt.Errorf("nothing was edited: %w", err)
		}
		return nil
	},
	Run: func(ctx context.Context, c *gateway.Call, _ textArguments) (textResult, error) {
		job := c.State.(textJob)
		if _, err := c.Fetch(ctx, job.write.Function, job.write.Args); err != nil {
			return textResult{}, err
		}
		for _, row := range c.Rows() {
			if row.Status == gateway.Ignored || row.Status == gateway.Altered {
				return textResult{}, errors.New("no error came from Moodle, but it did not store the text as it was sent")
			}
		}
		return job.result, nil
	},
}

func prepareText(ctx context.Context, c *gateway.Call, args textArguments) error {
	switch {
	case strings.TrimSpace(args.Find) == "":
		return errors.New("find is empty. To add text, find the words before it, and repeat them in replace")
	case args.Find == args.Replace:
		return errors.New("find and replace are the same")
	}
	texts, err := storedTexts(ctx, c, args)
	if err != nil {
		return err
	}
	text, e, err := locate(texts, args)
	if err != nil {
		return err
	}
	edited := e.apply(text.source)
	if edited == text.source {
		return errors.New("the text already reads that way")
	}
	w, err := text.write(edited)
	if err != nil {
		return err
	}
	if !c.Can(w.Function) && w.Function != updateCourses {
		return errors.New("changing " + text.about + " takes " + noPlugin)
	}
	const around = 50
	c.RequireConfirmation("Edit %s.", text.about)
	c.RequireConfirmation("Before: %s", excerpt(text.source, e.span, around))
	c.RequireConfirmation("After: %s", excerpt(edited, span{e.start, e.start + len(e.with)}, around))
	c.State = textJob{w, textResult{text.about}}
	return c.Foresee(ctx, w.Function, w.Args)
}

// locate returns the one text that has the passage, and its edit.
func locate(texts []storedText, args textArguments) (storedText, edit, error) {
	const around, listed = 80, 5
	var holder storedText
	var only match
	var places []string
	for _, text := range texts {
		find := findPassage
		if args.HTML || text.format != formatHTML && text.format != formatAuto {
			find = findExact
		}
		for _, m := range find(text.source, args.Find, args.Replace) {
			holder, only = text, m
			places = append(places, fmt.Sprintf("\n- %s: %s", text.about, excerpt(text.source, span{m.start, min(m.end, m.start+2000)}, around)))
		}
	}
	switch n := len(places); {
	case n > 1:
		return holder, edit{}, fmt.Errorf("the passage stands in at least %d places. Add words around it until it stands in one, or edit the stored text with html true:%s", n, strings.Join(places[:min(n, listed)], ""))
	case n == 1 && only.err != nil:
		return holder, edit{}, fmt.Errorf("%w. Give html true, with find and replace as HTML. This is stored:%s", only.err, places[0])
	case n == 1:
		return holder, only.edit, nil
	}
	for _, text := range texts {
		if place, ok := nearest(readHTML(text.source), args.Find); ok {
			places = append(places, fmt.Sprintf("\n- the nearest in %s: %s", text.about, excerpt(text.source, span{place.start, min(place.end, place.start+2000)}, around)))
		} else {
			places = append(places, fmt.Sprintf("\n- %s starts: %s", text.about, excerpt(text.source, span{}, 3*around)))
		}
	}
	return holder, edit{}, fmt.Errorf("the passage was not found. Letter case counts, and results show only one of a text's languages:%s", strings.Join(places, ""))
}

func storedTexts(ctx context.Context, c *gateway.Call, args textArguments) ([]storedText, error) {
	switch {
	case args.CMID != 0 && args.SectionNum == nil:
		return moduleTexts(ctx, c, args)
	case args.CMID != 0, args.CourseID == 0:
		return nil, errors.New("give an activity's cmid, or a courseid and sectionnum, or only a courseid for the course's summary")
	}
	name, err := editableCourse(ctx, c, args.CourseID)
	if err != nil {
		return nil, err
	}
	db, text := c.Session.Site().DB, storedText{about: "the summary of " + name}
	if args.SectionNum == nil {
		text.write = func(summary string) (gateway.Write, error) {
			return gateway.Write{Function: updateCourses, Args: object{"courses": []any{object{"id": args.CourseID, "summary": summary, "summaryformat": text.format}}}}, nil
		}
		err = db.QueryRow(ctx, `SELECT COALESCE(summary, ''), summaryformat FROM {course} WHERE id = ?`, args.CourseID).Scan(&text.source, &text.format)
		return []storedText{text}, err
	}
	text.about = fmt.Sprintf("the summary of section %d of %s", *args.SectionNum, name)
	text.write = func(summary string) (gateway.Write, error) {
		return gateway.Write{Function: updateSection, Args: object{"courseid": args.CourseID, "sectionnum": *args.SectionNum, "summary": summary, "summaryformat": text.format}}, nil
	}
	err = db.QueryRow(ctx, `SELECT COALESCE(summary, ''), summaryformat FROM {course_sections} WHERE course = ? AND section = ?`, args.CourseID, *args.SectionNum).Scan(&text.source, &text.format)
	if errors.Is(err, moodledb.ErrNotFound) {
		err = fmt.Errorf("%s has no section %d: sectionnum is the section's number, not its id", name, *args.SectionNum)
	}
	return []storedText{text}, err
}

var moduleName = regexp.MustCompile(`^[a-z][a-z0-9]*$`)

func moduleTexts(ctx context.Context, c *gateway.Call, args textArguments) (texts []storedText, err error) {
	found, err := course.GetCourseModule(ctx, c, course.GetCourseModuleParams{CMID: args.CMID})
	if err != nil {
		return nil, err
	}
	cm := found.CM
	switch {
	case cm.Added == 0: // Moodle tells that only to those who manage activities.
		return nil, fmt.Errorf("you may not edit the activity %d", args.CMID)
	case args.CourseID != 0 && args.CourseID != cm.Course:
		return nil, fmt.Errorf("the activity %d is not in course %d", args.CMID, args.CourseID)
	case !moduleName.MatchString(cm.ModName):
		return nil, fmt.Errorf("an activity of type %q cannot be edited", cm.ModName)
	}
	field := strings.ToLower(strings.TrimSpace(args.Field))
	for _, column := range []string{"content", "intro"} {
		name := strings.Replace(column, "intro", "description", 1)
		// A text area's content is its description.
		wanted := field == "" || field == column || field == name || field == "content" && cm.ModName == "label"
		if !wanted || column == "content" && cm.ModName != "page" {
			continue
		}
		text := storedText{about: fmt.Sprintf("the %s of %s", name, plainName(c, cm.Name))}
		err := c.Session.Site().DB.QueryRow(ctx, fmt.Sprintf(`SELECT COALESCE(%[1]s, ''), %[1]sformat FROM {%[2]s} WHERE id = ?`, column, cm.ModName), cm.Instance).Scan(&text.source, &text.format)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read: %w", text.about, err)
		}
		text.write = func(edited string) (gateway.Write, error) {
			w := gateway.Write{Function: updateModule, Args: object{"cmid": cm.ID, column: edited}}
			if !contract.EditsModules(c.Session.Reach.Inventory.Catalog) {
				return w, errors.New(contract.NoModuleEditing)
			} else if column == "intro" {
				w.Args["introformat"] = text.format
			} else if text.format != formatHTML {
				return w, fmt.Errorf("%s is not stored as HTML, and the plugin would mark it as HTML, which changes how all of it looks: edit it in Moodle", text.about)
			}
			return w, nil
		}
		texts = append(texts, text)
	}
	if texts == nil {
		return nil, fmt.Errorf("a %s has no field %q: give description, or content for a page", cm.ModName, args.Field)
	}
	return texts, nil
}
