package reports

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
)

var needsGrading = report(gateway.Tool[gradingArgs, gradingResult]{
	Name:    "moodle_needs_grading",
	Summary: "List the assignment submissions and quiz attempts that are waiting for a grade",
	Role:    catalog.Teacher,
	Needs:   []string{"mod_assign_get_assignments", "mod_assign_list_participants"},
	Uses:    quizFunctions,
	Run:     runGrading,
})

type gradingArgs struct {
	selection
	CMID int64 `json:"cmid,omitempty" doc:"One assignment or quiz, student by student"`
}

type gradingResult struct {
	coverage
	Waiting    int          `json:"waiting" doc:"In all, counting each student of a team"`
	Activities []gradingRow `json:"activities" doc:"Those with nothing waiting are left out"`
}

type gradingRow struct {
	activityRef
	ModName  string           `json:"modname"`
	Instance int64            `json:"instance" doc:"The assignment's or quiz's own id"`
	Waiting  *int             `json:"waiting,omitempty" doc:"Absent if it cannot be known"`
	Since    int64            `json:"since,omitempty" doc:"When the oldest was handed in"`
	Who      []gradingStudent `json:"who,omitempty" doc:"Oldest first. With cmid, or if few are waiting in all."`
	Note     string           `json:"note,omitempty"`
}

type gradingStudent struct {
	person
	Submitted int64  `json:"timesubmitted,omitempty"`
	Status    string `json:"status,omitempty" doc:"Absent for work that is on time and has no grade yet"`
	Team      string `json:"team,omitempty"`
}

// namesUnasked is the most students that a report on many activities names.
const namesUnasked = 100

func runGrading(ctx context.Context, c *gateway.Call, args gradingArgs) (result gradingResult, err error) {
	result.Activities, result.coverage, err = cover(ctx, c, args.selection, args.CMID, func(ctx context.Context, k *course) ([]gradingRow, error) {
		return k.toGrade(ctx)
	})
	for i := range result.Activities {
		row := &result.Activities[i]
		if result.Waiting += len(row.Who); len(row.Who) > 0 {
			slices.SortStableFunc(row.Who, func(a, b gradingStudent) int { return cmp.Compare(a.Submitted, b.Submitted) })
			row.Since = row.Who[0].Submitted
		}
	}
	if args.CMID == 0 && result.Waiting > namesUnasked {
		c.Note("Too many are waiting to name them all. Give an activity's cmid for its students.")
		for i := range result.Activities {
			result.Activities[i].Who = nil
		}
	}
	return result, err
}

func (k *course) toGrade(ctx context.Context) ([]gradingRow, error) {
	if err := k.requireClass(); err != nil {
		return nil, err
	}
	ms, err := k.modules(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := eachAssignment(ctx, k, ms, k.assignmentToGrade)
	if err != nil {
		return nil, err
	}
	quizzes, err := k.quizzes(ctx, ms)
	if err != nil {
		return nil, err
	}
	quizRows, err := parallel(ctx, quizzes, k.quizToGrade)
	rows = append(rows, quizRows...)
	switch {
	case err != nil:
		return nil, err
	case k.cmid == 0:
		return slices.DeleteFunc(rows, func(row gradingRow) bool { return row.Waiting != nil && *row.Waiting == 0 }), nil
	case len(rows) == 0:
		return nil, k.noActivity("assignment or quiz")
	}
	return rows, nil
}

func (k *course) assignmentToGrade(a *assignment, load func() ([]*work, error)) (gradingRow, error) {
	row := gradingRow{activityRef: activityRef{k.courseRef, a.CMID, a.Name}, ModName: "assign", Instance: a.ID, Note: joinNotes(k.assignmentCaveats(a)...)}
	works, err := load()
	if err != nil {
		err = noteDenial(&row.Note, err)
		return row, err
	}
	unknown := 0
	for _, w := range works {
		status, waits := w.toGrade(a)
		switch {
		case !waits:
		case a.offline() && !w.graded(a):
			unknown++
		case a.offline() || w.status == submitted:
			if within(a.due.of(w.user), 0, w.time-1) && !a.offline() {
				status = joinNotes(status, "late")
			}
			row.Who = append(row.Who, gradingStudent{w.person, w.time, status, w.teamName})
		}
	}
	if unknown > 0 {
		row.Note = joinNotes(fmt.Sprintf("not tracked: nothing is handed in through Moodle, and %d of %d students have no grade", unknown, len(works)), row.Note)
	}
	if unknown == 0 || len(row.Who) > 0 {
		row.Waiting = new(len(row.Who))
	}
	return row, nil
}

// graded reports whether the latest attempt has a grade or, in an assignment
// that takes none, feedback.
func (w *work) graded(a *assignment) bool {
	if a.Grade == 0 {
		return w.marked > w.time
	}
	return w.grade >= 0
}

// toGrade reports whether the work, once handed in, waits for a teacher, and why.
func (w *work) toGrade(a *assignment) (status string, waits bool) {
	switch {
	case !w.graded(a):
		if w.attempt > 0 {
			status = fmt.Sprint("attempt ", w.attempt+1)
		}
		waits = true
	case w.time >= w.marked && !a.offline():
		status, waits = "changed since grading", true
	case a.MarkingWorkflow != 0 && w.workflow != "released":
		status, waits = "graded, not released", true
	}
	if waits && w.workflow != "" && w.workflow != "notmarked" {
		status = joinNotes(status, "workflow: "+w.workflow)
	}
	return status, waits
}

// quizToGrade finds the attempts with questions that a teacher must mark.
func (k *course) quizToGrade(ctx context.Context, q *classQuiz) (gradingRow, error) {
	row := gradingRow{activityRef: activityRef{k.courseRef, q.CourseModule, q.Name}, ModName: "quiz", Instance: q.ID}
	students, err := k.quizStudents(ctx, q)
	if err != nil {
		err = noteDenial(&row.Note, err)
		return row, err
	}
	attempts, err := k.attempts(ctx, q.ID)
	for _, s := range students {
		if end := attempts[s.UserID].ungraded; end != 0 {
			row.Who = append(row.Who, gradingStudent{person: s.person, Submitted: end})
		}
	}
	row.Waiting = new(len(row.Who))
	return row, err
}
