package writes

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math"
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
		Function: saveGrade, Kinds: withBlind(assignGrades), Pitfalls: gradePitfalls, Unchecked: gradesUnchecked,
		Plan: plan(func(ctx context.Context, c *gateway.Call, p *gateway.Plan, args gradeArguments) error {
			args.Grades = []gradeRow{args.gradeRow}
			return planGrades(ctx, c, p, args, []object{p.Args})
		}),
	},
	{
		Function: saveGrades, Kinds: withBlind(assignGrades), Pitfalls: gradePitfalls, Unchecked: gradesUnchecked,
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
	k, err := ClassOf(ctx, c, refs[0].In)
	if err != nil {
		return nil, err
	}
	type saved struct {
		User, Attempt int64
		Grade         sql.NullFloat64
		Feedback      string
		Format        int64
	}
	users := each(refs, k.UserOf)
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
	latest, err := k.LatestAttempts(ctx, c, users)
	return k.things(refs, func(user, attempt int64) []gateway.Cell {
		g, ok := grades[[2]int64{user, attempt}]
		if !ok {
			g.Format = formatHTML
		}
		cells := []gateway.Cell{
			cell(gradeField, storedGrade(g.Grade, k.Scale)),
			cell(workflowField, word(flags[user].State)),
			derived(gradebookField, storedGrade(gradebook[user].Grade, k.Scale)),
			fact(heldField, flag(gradebook[user].Held != 0)),
			permanent(attemptsField, integer(latest[user]+1)),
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
		row := object{"userid": targetUser(t), "attemptnumber": t.Ref.Part, "grade": grade, "addattempt": false, "workflowstate": t.Value(workflowField).Stored}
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
