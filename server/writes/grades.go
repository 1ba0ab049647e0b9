package writes

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	saveGrade  = "mod_assign_save_grade"
	saveGrades = "mod_assign_save_grades"

	// The fields of a student's grade.
	gradeField     = "grade"
	feedbackField  = "feedback"
	workflowField  = "marking state"
	gradebookField = "gradebook"
	attemptsField  = "attempts"
	heldField      = "locked or overridden in the gradebook"

	noGrade        = -1
	feedbackEditor = "assignfeedbackcomments_editor"
)

// assignGrades are students' grades. In is the assignment, ID the user and Part
// the attempt.
var assignGrades = &gateway.Kind{Name: "assignment grade", Noun: "user", Uses: []string{listParticipants}, Read: readGrades, Restore: restoreGrades}

var gradePitfalls = []string{
	"assignmentid is the instance id, not the cmid. Use attemptnumber -1 (the latest), addattempt false and workflowstate \"\" unless you mean otherwise.",
	"grade is in the assignment's points, or a scale item's position from 1. -1 means no grade, and removes one: to change only the feedback, repeat the present grade.",
	"Feedback goes in plugindata.assignfeedbackcomments_editor as HTML with format 1. Leave it out to keep the present feedback.",
	"Moodle silently drops a grade that is out of range, locked or under a rubric, and feedback while comments are off. Bedel refuses these.",
}

const gradesUnchecked = "Moodle may drop grades silently, erase feedback, or stop halfway."

var gradeChecks = []gateway.Check{
	{
		Function: saveGrade, Kinds: []*gateway.Kind{assignGrades}, Pitfalls: gradePitfalls, Unchecked: gradesUnchecked,
		Plan: plan(func(ctx context.Context, c *gateway.Call, p *gateway.Plan, args gradeArguments) error {
			args.Grades = []gradeRow{args.gradeRow}
			return planGrades(ctx, c, p, args, []object{p.Args})
		}),
	},
	{
		Function: saveGrades, Kinds: []*gateway.Kind{assignGrades}, Pitfalls: gradePitfalls, Unchecked: gradesUnchecked,
		Plan: plan(func(ctx context.Context, c *gateway.Call, p *gateway.Plan, args gradeArguments) error {
			return planGrades(ctx, c, p, args, items(p.Args["grades"]))
		}),
	},
}

// gradeArguments are those of both functions.
type gradeArguments struct {
	AssignmentID int64
	ApplyToAll   bool
	Grades       []gradeRow
	gradeRow
}

type gradeRow struct {
	UserID, AttemptNumber int64
	Grade                 float64
	AddAttempt            bool
	WorkflowState         string
	PluginData            struct {
		Feedback *editor `json:"assignfeedbackcomments_editor"`
		Files    *int64  `json:"files_filemanager"`
	}
	AdvancedGradingData object
}

type editor struct {
	Text   string
	Format int64
}

// gradeValue shows a grade in points, or by its name on a scale.
func gradeValue(grade float64, scale []string) gateway.Value {
	value := decimal(grade)
	if grade == noGrade {
		value.Shown = "no grade"
	} else if i := int(grade); float64(i) == grade && i >= 1 && i <= len(scale) {
		value.Shown = scale[i-1]
	}
	return value
}

func storedGrade(grade sql.NullFloat64, scale []string) gateway.Value {
	if !grade.Valid {
		grade.Float64 = noGrade
	}
	return gradeValue(grade.Float64, scale)
}

// gradeFault says why a grade fits neither the points nor, if any, the scale.
func gradeFault(grade, least, most float64, scale []string) string {
	switch {
	case scale == nil && (grade < least || grade > most):
		return fmt.Sprintf("the grade %v is outside %v to %v", grade, least, most)
	case scale != nil && (grade != math.Trunc(grade) || grade < 1 || grade > float64(len(scale))):
		choices := make([]string, len(scale))
		for i, name := range scale {
			choices[i] = fmt.Sprintf("%d (%s)", i+1, name)
		}
		return fmt.Sprintf("the grade %v is not on the scale: use %s", grade, strings.Join(choices, ", "))
	}
	return ""
}

func readGrades(ctx context.Context, c *gateway.Call, refs []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
	k, err := classOf(ctx, c, refs[0].In)
	if err != nil {
		return nil, err
	}
	type saved struct {
		User, Attempt int64
		Grade         sql.NullFloat64
		Feedback      string
		Format        int64
	}
	users := idsOf(refs)
	grades, err := queryMap(ctx, c, func(g saved) [2]int64 { return [2]int64{g.User, g.Attempt} }, `
		SELECT g.userid, g.attemptnumber, g.grade, COALESCE(f.commenttext, ''), COALESCE(f.commentformat, 1)
		FROM {assign_grades} g LEFT JOIN {assignfeedback_comments} f ON f.grade = g.id WHERE g.assignment = ? AND g.userid IN (?)`, k.id, users)
	if err != nil {
		return nil, err
	}
	type booked struct {
		User  int64
		Grade sql.NullFloat64
		Held  int64
	}
	gradebook, err := queryMap(ctx, c, func(g booked) int64 { return g.User }, `
		SELECT u.id, g.finalgrade, i.locked + COALESCE(g.locked + g.overridden, 0)
		FROM {grade_items} i JOIN {user} u ON u.id IN (?) LEFT JOIN {grade_grades} g ON g.itemid = i.id AND g.userid = u.id
		WHERE i.courseid = ? AND i.itemtype = 'mod' AND i.itemmodule = 'assign' AND i.iteminstance = ? AND i.itemnumber = 0`, users, k.Course, k.id)
	if err != nil {
		return nil, err
	}
	flags, err := flagsOf(ctx, c, k.id, users)
	if err != nil {
		return nil, err
	}
	latest, err := k.latestAttempts(ctx, c, users)
	return k.things(refs, func(ref gateway.Ref) []gateway.Cell {
		g, ok := grades[[2]int64{ref.ID, ref.Part}]
		if !ok {
			g.Format = formatHTML
		}
		cells := []gateway.Cell{
			cell(gradeField, storedGrade(g.Grade, k.scale)),
			cell(workflowField, word(flags[ref.ID].State)),
			derived(gradebookField, storedGrade(gradebook[ref.ID].Grade, k.scale)),
			fact(heldField, flag(gradebook[ref.ID].Held != 0)),
			permanent(attemptsField, integer(latest[ref.ID]+1)),
		}
		if k.Comments > 0 {
			cells = append(cells, cell(feedbackField, richText(g.Feedback, g.Format)))
		}
		return cells
	}), err
}

func restoreGrades(c *gateway.Call, targets []gateway.Target) []gateway.Write {
	rows := each(targets, func(t gateway.Target) any {
		grade, _ := strconv.ParseFloat(t.Value(gradeField).Stored, 64) // It was written from a number.
		row := object{"userid": t.Ref.ID, "attemptnumber": t.Ref.Part, "grade": grade, "addattempt": false, "workflowstate": t.Value(workflowField).Stored}
		if feedback, ok := t.To[feedbackField]; ok {
			fillFeedback(row, feedback)
		}
		return row
	})
	common := object{"assignmentid": targets[0].Ref.In, "applytoall": false}
	if c.Can(saveGrades) {
		return batches(saveGrades, "grades", rows, common)
	}
	return each(items(rows), func(row object) gateway.Write {
		maps.Copy(row, common)
		return gateway.Write{Function: saveGrade, Args: row}
	})
}

func fillFeedback(row object, feedback gateway.Value) {
	data, ok := row["plugindata"].(object)
	if !ok {
		data = object{}
	}
	data[feedbackEditor] = object{"text": feedback.Stored, "format": feedback.Extra}
	row["plugindata"] = data
}

// planGrades checks the rows of a call. sent holds each row's own arguments.
func planGrades(ctx context.Context, c *gateway.Call, p *gateway.Plan, args gradeArguments, sent []object) error {
	k, err := classOf(ctx, c, args.AssignmentID)
	if err != nil {
		return err
	}
	latest, err := k.latestAttempts(ctx, c, each(args.Grades, func(row gradeRow) int64 { return row.UserID }))
	if err != nil {
		return err
	}
	teams, err := k.teams(ctx, c)
	if err != nil {
		return err
	}
	// Each row grades its own student, who comes first, and perhaps their team.
	graded := make([][]gateway.Ref, len(args.Grades))
	for i, row := range args.Grades {
		ref := assignGrades.Ref(k.id, row.UserID)
		if ref.Part = row.AttemptNumber; ref.Part < 0 {
			ref.Part = latest[row.UserID]
		}
		graded[i] = []gateway.Ref{ref}
		if _, ok := k.students[row.UserID]; ok && k.Teams && args.ApplyToAll {
			for _, ref.ID = range slices.Sorted(maps.Keys(k.students)) {
				if ref.ID != row.UserID && teams[ref.ID] == teams[row.UserID] {
					graded[i] = append(graded[i], ref)
				}
			}
		}
	}
	things, err := p.Read(ctx, slices.Concat(graded...)...)
	if err != nil {
		return err
	}
	named := map[int64]bool{}
	for i, row := range args.Grades {
		own := graded[i][0]
		if !k.admit(p, own, named) {
			continue
		}
		k.checkRow(p, own, row, things[own])
		k.checkAttempt(c, p, own, row, latest[own.ID])
		row = k.fillRow(p, row, sent[i], things[own])
		for _, ref := range graded[i] {
			named[ref.ID] = true
			k.wantRow(c, p, ref, row, things[ref])
		}
	}
	return nil
}

// checkRow refuses what Moodle would drop without a word.
func (k *class) checkRow(p *gateway.Plan, ref gateway.Ref, row gradeRow, now gateway.Thing) {
	changes := decimal(row.Grade).Stored != now.Value(gradeField).Stored
	switch fault := gradeFault(row.Grade, 0, float64(k.MaxGrade), k.scale); {
	case k.AdvancedForm > 0 && row.AdvancedGradingData == nil:
		p.Refuse(ref, "the assignment is graded with a rubric or marking guide, so Moodle would ignore grade: send advancedgradingdata, or grade in Moodle")
	case k.AdvancedForm == 0 && row.AdvancedGradingData != nil:
		p.Refuse(ref, "the assignment has no rubric or marking guide in use, so Moodle would ignore advancedgradingdata")
	case now.Value(heldField) == flag(true) && (changes || k.AdvancedForm > 0):
		p.Refuse(ref, "the grade is locked or overridden in the gradebook, so Moodle would ignore a new one: clear that in the gradebook first")
	case k.AdvancedForm > 0, row.Grade == noGrade:
	case k.MaxGrade == 0 && changes:
		p.Refuse(ref, "the assignment is not graded: send grade -1 to give only feedback")
	case k.MaxGrade != 0 && fault != "":
		p.Refuse(ref, "%s, so Moodle would drop it", fault)
	}
	if feedback := row.PluginData.Feedback; feedback != nil && feedback.Text != "" && k.Comments == 0 {
		p.Refuse(ref, "feedback comments are switched off in this assignment, so Moodle would drop the feedback: switch them on in its settings, or leave the feedback out")
	}
	if k.Workflow {
		checkWorkflowState(p, ref, row.WorkflowState)
	}
}

func (k *class) checkAttempt(c *gateway.Call, p *gateway.Plan, ref gateway.Ref, row gradeRow, latest int64) {
	last := k.MaxAttempts != -1 && latest+1 >= k.MaxAttempts
	switch {
	case ref.Part > latest:
		p.Refuse(ref, "there is no attempt number %d, and Moodle would make one up: attempts count from 0, and -1 is the latest", ref.Part)
	case row.AddAttempt && (last || k.Reopen == "none" || ref.Part < latest):
		p.Refuse(ref, "the assignment allows no further attempt here, so Moodle would ignore addattempt")
	case row.AddAttempt:
		p.Want(ref, attemptsField, integer(latest+2))
	case ref.Part < latest && !p.Undoing:
		c.Note("A grade for an earlier attempt does not reach the gradebook. Use attemptnumber -1 for the latest.")
	}
}

// fillRow repeats the present feedback and marking state where the row has none,
// since Moodle would fail on the one and clear the other.
func (k *class) fillRow(p *gateway.Plan, row gradeRow, sent object, now gateway.Thing) gradeRow {
	if feedback := now.Value(feedbackField); row.PluginData.Feedback == nil && k.Comments > 0 {
		fillFeedback(sent, feedback)
		if k.Teams { // The team gets it too.
			row.PluginData.Feedback = &editor{feedback.Stored, feedback.Extra}
		}
	}
	if !p.Undoing && (row.WorkflowState == "" || !k.Workflow) {
		row.WorkflowState = now.Value(workflowField).Stored
		sent["workflowstate"] = row.WorkflowState
	}
	return row
}

func (k *class) wantRow(c *gateway.Call, p *gateway.Plan, ref gateway.Ref, row gradeRow, now gateway.Thing) {
	if k.AdvancedForm > 0 {
		p.Expect(ref, gradeField)
		p.Irreversible("a rubric's or marking guide's earlier marks are not recorded")
	} else {
		p.Want(ref, gradeField, gradeValue(row.Grade, k.scale))
		if before := now.Value(gradeField); row.Grade == noGrade && asInteger(before) != noGrade {
			p.Warn(ref, "grade -1 removes the grade %s", before.Shown)
		}
	}
	if feedback := row.PluginData.Feedback; feedback != nil && k.Comments > 0 {
		wantText(p, ref, feedbackField, now.Value(feedbackField), richText(feedback.Text, feedback.Format))
	}
	if row.WorkflowState != now.Value(workflowField).Stored {
		p.Want(ref, workflowField, word(row.WorkflowState))
	}
	if k.Workflow && row.WorkflowState != "released" && !p.Undoing {
		c.Note("%s uses marking workflow: students and the gradebook get a grade only once its workflowstate is released.", k.Name)
	}
	if row.PluginData.Files != nil {
		p.Warn(ref, "files_filemanager replaces all feedback files with those of that draft area, which Bedel does not verify")
		p.Irreversible("feedback files are not recorded")
	}
}
