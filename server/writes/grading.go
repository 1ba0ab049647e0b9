package writes

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bedel-mcp/bedel/server/gateway"
)

// planGrades checks the rows of a call. sent holds each row's own arguments.
func planGrades(ctx context.Context, c *gateway.Call, p *gateway.Plan, args gradeArguments, sent []object) error {
	k, err := ClassOf(ctx, c, args.AssignmentID)
	if err != nil {
		return err
	}
	latest, err := k.LatestAttempts(ctx, c, each(args.Grades, func(row gradeRow) int64 { return row.UserID }))
	if err != nil {
		return err
	}
	// Each row grades its own student, who comes first, and perhaps their team.
	graded := make([][]gateway.Ref, len(args.Grades))
	for i, row := range args.Grades {
		ref := k.ref(assignGrades, row.UserID)
		if ref.Part = row.AttemptNumber; ref.Part < 0 {
			ref.Part = latest[row.UserID]
		}
		graded[i] = []gateway.Ref{ref}
		if _, ok := k.Students[row.UserID]; ok && k.Teams && args.ApplyToAll {
			if graded[i], err = k.wholeTeam(ctx, c, p, ref); err != nil {
				return err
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
		k.checkAttempt(c, p, own, row, latest[row.UserID])
		for _, mate := range graded[i][1:] {
			k.checkMate(p, mate, row, things[mate], things[own])
		}
		row = k.fillRow(p, row, sent[i], things[own])
		for _, ref := range graded[i] {
			named[k.UserOf(ref)] = true
			k.wantRow(c, p, ref, row, things[ref])
		}
	}
	return nil
}

// wholeTeam returns a student's grade followed by those of their team mates.
func (k *Class) wholeTeam(ctx context.Context, c *gateway.Call, p *gateway.Plan, own gateway.Ref) ([]gateway.Ref, error) {
	named := k.UserOf(own)
	team, refs := k.Students[named].Team, []gateway.Ref{own}
	for _, user := range slices.Sorted(maps.Keys(k.Students)) {
		if user != named && k.Students[user].Team == team {
			mate := k.ref(assignGrades, user)
			mate.Part = own.Part
			refs = append(refs, mate)
		}
	}
	started, err := queryOne[int64](ctx, c, `SELECT COUNT(*) FROM {assign_submission} WHERE assignment = ? AND userid = 0 AND groupid = ?`, k.id, team)
	if started == 0 {
		members := fmt.Sprint("the users ", idsOf(refs))
		if k.Blind {
			members = fmt.Sprint("the participants ", idsOf(refs))
		}
		p.Refuse(own, "Moodle fails on applytoall for a team that has no submission: set it to false, and give a row for each of %s", members)
	}
	return refs, err
}

// checkRow refuses what Moodle would drop without a word.
func (k *Class) checkRow(p *gateway.Plan, ref gateway.Ref, row gradeRow, now gateway.Thing) {
	changes := decimal(row.Grade).Stored != now.Value(gradeField).Stored
	switch fault := gradeFault(row.Grade, 0, float64(k.MaxGrade), k.Scale); {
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

// checkMate refuses an applytoall that Moodle would drop for a team mate, or that
// would give them what the row leaves out: Moodle copies that from the named student.
func (k *Class) checkMate(p *gateway.Plan, ref gateway.Ref, row gradeRow, now, named gateway.Thing) {
	const remedy = "or set applytoall to false and give a row for each student"
	differs := func(field string) bool { return now.Value(field).Stored != named.Value(field).Stored }
	switch {
	case now.Value(heldField) == flag(true) && (k.AdvancedForm > 0 || decimal(row.Grade).Stored != now.Value(gradeField).Stored):
		p.Refuse(ref, "the grade is locked or overridden in the gradebook, so Moodle would ignore a new one: clear that first, %s", remedy)
	case row.PluginData.Feedback == nil && differs(feedbackField):
		p.Refuse(ref, "applytoall would replace their feedback with that of %s: give feedback for the whole team, %s", named.Name, remedy)
	case k.Workflow && row.WorkflowState == "" && differs(workflowField):
		p.Refuse(ref, "applytoall would give them the marking state of %s: give a workflowstate for the whole team, %s", named.Name, remedy)
	}
}

func (k *Class) checkAttempt(c *gateway.Call, p *gateway.Plan, ref gateway.Ref, row gradeRow, latest int64) {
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
func (k *Class) fillRow(p *gateway.Plan, row gradeRow, sent object, now gateway.Thing) gradeRow {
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

func (k *Class) wantRow(c *gateway.Call, p *gateway.Plan, ref gateway.Ref, row gradeRow, now gateway.Thing) {
	if k.AdvancedForm > 0 {
		p.Expect(ref, gradeField)
		p.Irreversible("a rubric's or marking guide's earlier marks are not recorded")
	} else {
		p.Want(ref, gradeField, gradeValue(row.Grade, k.Scale))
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
