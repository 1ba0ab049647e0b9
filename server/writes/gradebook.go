package writes

import (
	"context"
	"database/sql"
	"strconv"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	updateGrades  = "core_grades_update_grades"
	gradeAccess   = "gradereport_user_get_access_information"
	allowedGroups = "core_group_get_activity_allowed_groups"

	componentField = "component"
	separateGroups = 1
)

// bookGrades are the grades that an activity has sent to the gradebook. In is
// the cmid, ID the user and Part the item number.
var bookGrades = &gateway.Kind{
	Name: "gradebook grade", Noun: "user", Uses: []string{getModule, gradeAccess, allowedGroups},
	Read: readBookGrades, Restore: restoreBookGrades,
}

var gradebookChecks = []gateway.Check{{
	Function: updateGrades, Kinds: []*gateway.Kind{bookGrades}, Plan: plan(planBookGrades),
	Unchecked: "Moodle cuts grades down to the maximum, drops feedback, and does not tell the activity.",
	Pitfalls: []string{
		"activityid is the cmid, not the instance id. component is the activity's type, such as mod_quiz, and itemnumber is usually 0.",
		"It writes to the gradebook alone, and the activity overwrites the grade when it next regrades. For an assignment use " + saveGrades + ".",
		"Moodle cuts a grade down to the maximum and never stores str_feedback. Bedel refuses both. It cannot remove a grade.",
	},
}}

type bookArguments struct {
	CourseID, ActivityID, ItemNumber int64
	Component                        string
	Grades                           []struct {
		StudentID int64
		Grade     float64
		Feedback  string `json:"str_feedback"`
	}
	ItemDetails object
}

// gradeItem is one column of the gradebook. Its ID is 0 if there is none.
type gradeItem struct {
	bookColumn
	activity *activity
	scale    []string
}

type bookColumn struct {
	ID, Locked, Scale int64
	Least, Most       float64
}

// gradeItemOf returns nil unless the user may see every student's grade in it.
func gradeItemOf(ctx context.Context, c *gateway.Call, cmid, itemNumber int64) (*gradeItem, error) {
	a, err := activityOf(ctx, c, cmid)
	if a == nil || err != nil {
		return nil, err
	}
	access, err := ask(ctx, c, gradeAccess, object{"courseid": a.int("course")})
	if err != nil || at(access, "canviewallgrades") != true {
		return nil, err
	}
	course, err := recordOf(ctx, c, "course", a.int("course"))
	if err != nil {
		return nil, err
	}
	if course.int("groupmode") == separateGroups {
		if groups, err := ask(ctx, c, allowedGroups, object{"cmid": cmid}); err != nil || at(groups, "canaccessallgroups") != true {
			return nil, err
		}
	}
	item := &gradeItem{activity: a}
	item.bookColumn, err = queryOne[bookColumn](ctx, c, `SELECT id, locked, CASE WHEN gradetype = 2 THEN scaleid ELSE 0 END, grademin, grademax FROM {grade_items}
		WHERE courseid = ? AND itemtype = 'mod' AND itemmodule = ? AND iteminstance = ? AND itemnumber = ? AND gradetype IN (1, 2)`,
		a.int("course"), a.modname, a.int("id"), itemNumber)
	if err == nil && item.Scale != 0 {
		item.scale, err = ScaleOf(ctx, c, item.Scale)
	}
	return item, err
}

// readBookGrades relies on a call having one item number.
func readBookGrades(ctx context.Context, c *gateway.Call, refs []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
	item, err := gradeItemOf(ctx, c, refs[0].In, refs[0].Part)
	if item == nil || err != nil {
		return nil, err
	}
	a := item.activity
	students, err := enrolled(ctx, c, a.int("course"), idsOf(refs))
	if err != nil {
		return nil, err
	}
	type saved struct {
		User, Held int64
		Raw, Final sql.NullFloat64
	}
	grades, err := queryMap(ctx, c, func(g saved) int64 { return g.User },
		`SELECT userid, locked + overridden, rawgrade, finalgrade FROM {grade_grades} WHERE itemid = ? AND userid IN (?)`, item.ID, idsOf(refs))
	things := map[gateway.Ref]gateway.Thing{}
	for _, ref := range refs {
		if student, ok := students[ref.ID]; ok && ref.Part == refs[0].Part {
			g := grades[ref.ID]
			things[ref] = gateway.Thing{Name: student.String(), Within: a.record["name"], Cells: []gateway.Cell{
				cell(gradeField, storedGrade(g.Raw, item.scale)), derived(gradebookField, storedGrade(g.Final, item.scale)),
				fact(heldField, flag(g.Held+item.Locked != 0)),
				fact(courseField, integer(a.int("course"))), fact(componentField, word("mod_"+a.modname)),
			}}
		}
	}
	return things, err
}

func restoreBookGrades(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	first := targets[0]
	return batches(updateGrades, "grades", each(targets, func(t gateway.Target) any {
		grade, _ := strconv.ParseFloat(t.Value(gradeField).Stored, 64) // It was written from a number.
		return object{"studentid": t.Ref.ID, "grade": grade}
	}), object{
		"source": gateway.UndoTool, "courseid": asInteger(first.Value(courseField)), "component": first.Value(componentField).Stored,
		"activityid": first.Ref.In, "itemnumber": first.Ref.Part,
	})
}

func planBookGrades(ctx context.Context, c *gateway.Call, p *gateway.Plan, args bookArguments) error {
	var whole gateway.Ref
	cm, err := queryOne[struct {
		Course  int64
		Modname string
	}](ctx, c, `SELECT cm.course, m.name FROM {course_modules} cm JOIN {modules} m ON m.id = cm.module WHERE cm.id = ?`, args.ActivityID)
	if err != nil {
		return err
	}
	// Moodle would make a stray grade item for a cmid of another course. The answer
	// is the same whether or not that cmid exists.
	if cm.Course != args.CourseID || args.Component != "mod_"+cm.Modname && args.Component != cm.Modname {
		if _, err := ask(ctx, c, gradeAccess, object{"courseid": args.CourseID}); err != nil {
			return err
		}
		p.Refuse(whole, "activityid %d is not the cmid of a %s in course %d: give the cmid, not the instance id", args.ActivityID, args.Component, args.CourseID)
		return nil
	}
	if len(args.Grades) == 0 {
		return gateway.Unverifiable("Bedel does not read itemdetails back")
	}
	item, err := gradeItemOf(ctx, c, args.ActivityID, args.ItemNumber)
	switch {
	case err != nil:
		return err
	case item == nil:
		return errUnseen
	case cm.Modname == "assign":
		p.Refuse(whole, "the grade would reach only the gradebook: the assignment would not get it, and would later overwrite it. Use %s with assignmentid %d", saveGrades, item.activity.int("id"))
	case item.ID == 0:
		p.Refuse(whole, "%s has no grade with itemnumber %d, and Moodle would make a stray grade item", item.activity.record["name"], args.ItemNumber)
	case args.ItemDetails != nil:
		p.Refuse(whole, "itemdetails can change the range while the grades are being saved: send it in a call of its own")
	}
	return item.wantGrades(ctx, c, p, args)
}

func (item *gradeItem) wantGrades(ctx context.Context, c *gateway.Call, p *gateway.Plan, args bookArguments) error {
	refs := make([]gateway.Ref, len(args.Grades))
	for i, row := range args.Grades {
		refs[i] = gateway.Ref{Kind: bookGrades.Name, In: args.ActivityID, ID: row.StudentID, Part: args.ItemNumber}
	}
	things, err := p.Read(ctx, refs...)
	if err != nil || item.ID == 0 {
		return err
	}
	for i, row := range args.Grades {
		ref := refs[i]
		now, ok := things[ref]
		switch fault := gradeFault(row.Grade, item.Least, item.Most, item.scale); {
		case !ok:
			p.Refuse(ref, "user %d is not enrolled in the course", ref.ID)
		case !p.Want(ref, gradeField, gradeValue(row.Grade, item.scale)):
			p.Refuse(ref, "the call has two rows for this student, and only the last would count")
		case fault != "":
			p.Refuse(ref, "%s, and Moodle would silently put another in its place", fault)
		case row.Feedback != "":
			p.Refuse(ref, "Moodle never stores str_feedback: leave it out")
		case now.Value(heldField) == flag(true):
			p.Refuse(ref, "the grade is locked or overridden in the gradebook, so the new one would not count")
		case now.Value(gradeField) == gradeValue(noGrade, nil):
			p.Irreversible(updateGrades + " cannot remove a grade, and a student had none")
		}
	}
	c.Note("Only the gradebook gets these grades. %s overwrites them when it next regrades.", item.activity.record["name"])
	return nil
}
