package reports

import (
	"context"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
)

var missingSubmissions = report(gateway.Tool[missingArgs, missingResult]{
	Name:    "moodle_missing_submissions",
	Summary: "List the students who have not submitted assignments that are due, or a student's own overdue work",
	Role:    catalog.Student,
	Needs:   []string{"mod_assign_get_assignments"},
	Uses:    assignmentFunctions,
	Run:     runMissing,
})

type missingArgs struct {
	selection
	CMID int64  `json:"cmid,omitempty" doc:"One assignment, whether or not it is due yet"`
	Days *int64 `json:"days,omitempty" doc:"Also count work that falls due within this many days. Default 0: overdue work only."`
}

type missingResult struct {
	coverage
	Missing     int          `json:"missing" doc:"Submissions missing in all"`
	NotDue      int          `json:"assignments_not_yet_due,omitempty" doc:"Left out: give days or cmid to see them"`
	Assignments []missingRow `json:"assignments"`
}

type missingRow struct {
	activityRef
	AssignID int64            `json:"assignid"`
	DueDate  int64            `json:"duedate,omitempty"`
	Students *int             `json:"students,omitempty" doc:"How many are to hand it in. Absent if that was not checked."`
	Missing  *int             `json:"missing,omitempty"`
	Later    int              `json:"due_later,omitempty" doc:"Not handed in, but not missing: they have an extension or override"`
	Who      []missingStudent `json:"who,omitempty"`
	Note     string           `json:"note,omitempty"`

	notDue bool
}

type missingStudent struct {
	person
	Status  string `json:"status,omitempty" doc:"Absent if they have handed in nothing"`
	DueDate int64  `json:"duedate,omitempty" doc:"Their own, if it differs"`
	Team    string `json:"team,omitempty"`
}

func runMissing(ctx context.Context, c *gateway.Call, args missingArgs) (result missingResult, err error) {
	ahead, err := span(args.Days, 0)
	if err != nil {
		return result, err
	}
	result.Assignments, result.coverage, err = cover(ctx, c, args.selection, args.CMID, func(ctx context.Context, k *course) ([]missingRow, error) {
		ms, err := k.modules(ctx)
		if err != nil {
			return nil, err
		}
		rows, err := eachAssignment(ctx, k, ms, func(a *assignment, works func() ([]*work, error)) (missingRow, error) {
			return k.missingFrom(a, works, k.now+ahead)
		})
		switch {
		case err == nil && k.cmid != 0 && len(rows) == 0:
			err = k.noActivity("assignment")
		case k.own && k.cmid == 0:
			rows = slices.DeleteFunc(rows, func(row missingRow) bool { return row.Missing != nil && *row.Missing == 0 })
		}
		return rows, err
	})
	result.Assignments = slices.DeleteFunc(result.Assignments, func(row missingRow) bool {
		result.Missing += len(row.Who)
		if row.notDue {
			result.NotDue++
		}
		return row.notDue
	})
	return result, err
}

// missingFrom reports who has not handed in what was due by a time.
func (k *course) missingFrom(a *assignment, load func() ([]*work, error), by int64) (missingRow, error) {
	row := missingRow{activityRef: activityRef{k.courseRef, a.CMID, a.Name}, AssignID: a.ID, DueDate: a.due.usual}
	if k.own {
		row.DueDate = a.due.of(k.me())
		a.due = schedule{usual: row.DueDate}
	}
	switch {
	case k.cmid == 0 && row.DueDate != 0 && !a.due.touches(0, by):
		row.notDue = true
		return row, nil
	case a.offline():
		row.Note = "not tracked: nothing is handed in through Moodle"
		return row, nil
	case k.cmid != 0:
	case !k.own && (a.module.hidden || k.hidden):
		row.Note = "not checked: " + noteHidden
		return row, nil
	case !a.due.touches(0, by):
		row.Note = "not checked: no due date"
		return row, nil
	}

	row.Note = joinNotes(k.assignmentCaveats(a)...)
	works, err := load()
	if err != nil {
		err = noteDenial(&row.Note, err)
		return row, err
	}
	for _, w := range works {
		due := a.due.of(w.user)
		late := within(due, 0, by)
		switch {
		case w.handedIn(a):
		case !late && k.cmid == 0:
			row.Later++
		default:
			s := missingStudent{person: w.person, Status: w.shortfall(a), Team: w.teamName}
			if due != row.DueDate && !late {
				s.Status = joinNotes(s.Status, "not due yet")
			}
			// Whoever granted a date would know the student by it.
			if due != row.DueDate && !a.blind() {
				s.DueDate = due
			}
			row.Who = append(row.Who, s)
		}
	}
	row.Students, row.Missing = new(len(works)), new(len(row.Who))
	return row, nil
}

// shortfall says what there is in place of a submission, if anything.
func (w *work) shortfall(a *assignment) string {
	var status string
	switch {
	case w.locked(a):
		status = "cannot submit: not in exactly one team"
	case w.status == draft:
		status = draft
	case w.status == reopened:
		status = "reopened for another attempt"
	}
	if w.grade >= 0 {
		return joinNotes(status, "graded anyway")
	}
	return status
}
