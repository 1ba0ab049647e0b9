package reports

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"sync"

	"github.com/bedel-mcp/bedel/gen/moodle/assign"
	"github.com/bedel-mcp/bedel/server/fast"
)

var assignmentFunctions = []string{"mod_assign_list_participants", "mod_assign_get_submission_status", "mod_assign_get_assignments"}

// An assignment is one that Moodle shows to the user.
type assignment struct {
	assign.Assignment
	module *module
	due    schedule
	// participants asks Moodle at most once.
	participants func() ([]assign.Participant, error)
}

func (a *assignment) offline() bool { return a.NoSubmissions != 0 }
func (a *assignment) blind() bool   { return a.BlindMarking != 0 && a.RevealIdentities == 0 }

// assignments returns those among the modules, earliest deadline first.
func (k *course) assignments(ctx context.Context, ms modules) ([]*assignment, error) {
	if !ms.has("assign") {
		return nil, nil
	}
	lists := map[int64]func() ([]assign.Participant, error){}
	for cmid, m := range ms {
		lists[cmid] = sync.OnceValues(func() ([]assign.Participant, error) { return fast.Participants(ctx, k.call, m.instance, k.groupID) })
	}
	// The one assignment that was asked for will need its list: ask for both at once.
	if k.cmid != 0 && !k.own {
		var early sync.WaitGroup
		early.Go(func() { _, _ = lists[k.cmid]() })
		defer early.Wait()
	}
	found, err := assign.GetAssignments(ctx, k.call, assign.GetAssignmentsParams{CourseIDs: []int64{k.CourseID}, IncludeNotEnrolledCourses: new(true)})
	if err != nil {
		return nil, err
	}
	if len(found.Courses) == 0 {
		return nil, denial("Moodle does not show you this course's assignments")
	}
	schedules, err := k.schedules(ctx, "assign")
	var all []*assignment
	for _, a := range found.Courses[0].Assignments {
		if m := ms[a.CMID]; m != nil {
			all = append(all, &assignment{a, m, schedules[a.ID], lists[a.CMID]})
		}
	}
	slices.SortFunc(all, func(a, b *assignment) int {
		return cmp.Or(cmp.Compare(a.due.usual, b.due.usual), cmp.Compare(a.CMID, b.CMID))
	})
	return all, err
}

func (k *course) assignmentCaveats(a *assignment) []string {
	notes := k.caveats(a.module, "profile", "grouping") // Moodle applies these to participants.
	if k.own {
		return notes
	}
	if a.blind() {
		notes = append(notes, "blind marking: identities are withheld")
	}
	if a.MarkingWorkflow != 0 && a.MarkingAllocation != 0 {
		notes = append(notes, "markers are allocated: a marker sees only their own students")
	}
	return notes
}

// Moodle's states of a submission.
const (
	submitted = "submitted"
	draft     = "draft"
	reopened  = "reopened"
)

// A submission is a student's or a team's latest attempt.
type submission struct {
	status        string
	time, attempt int64
}

// A work is how far one student has got with an assignment.
type work struct {
	// person is what may be shown, and user who it is.
	person
	user     int64
	team     int64
	teamName string
	// submission is the team's if there are teams. own is always the student's.
	submission
	own submission
	// grade is negative if there is none, and marked is when it or feedback was saved.
	grade    float64
	marked   int64
	workflow string
}

// handedIn reports whether the student has nothing left to hand in.
func (w *work) handedIn(a *assignment) bool {
	if w.status == submitted {
		return true
	}
	// The team's stays a draft until its last member has submitted.
	return a.TeamSubmission != 0 && a.RequireAllTeamMembersSubmit != 0 && w.own.status == submitted && w.own.attempt == w.attempt
}

// locked reports whether the student lacks the one team that they need to submit.
func (w *work) locked(a *assignment) bool {
	return a.TeamSubmission != 0 && a.PreventSubmissionNotInGroup != 0 && w.team == 0
}

// works returns an assignment's current students and their progress. enrolled is
// from [course.current], and is not needed for a student's own report.
func (k *course) works(ctx context.Context, a *assignment, enrolled map[int64]bool) ([]*work, error) {
	var works []*work
	if k.own {
		w := &work{person: k.myself(), user: k.me()}
		if a.TeamSubmission != 0 {
			status, err := assign.GetSubmissionStatus(ctx, k.call, assign.GetSubmissionStatusParams{AssignID: a.ID})
			if err != nil {
				return nil, err
			}
			if status.LastAttempt != nil {
				w.team = status.LastAttempt.SubmissionGroup
			}
		}
		works = append(works, w)
		return works, k.addProgress(ctx, a, works)
	}

	participants, err := a.participants()
	if err != nil {
		return nil, err
	}
	seen := map[int64]bool{}
	for _, p := range participants {
		if _, active := enrolled[p.ID]; !active || seen[p.ID] || a.module.excludes(p.ID) {
			continue
		}
		seen[p.ID] = true
		w := &work{person: person{p.ID, p.FullName}, user: p.ID, team: p.GroupID, teamName: p.GroupName}
		if a.blind() {
			// Moodle adds the real name in brackets for those who may know it.
			alias, _, _ := strings.Cut(p.FullName, " (")
			w.person, w.teamName = person{Name: alias}, ""
		}
		works = append(works, w)
	}
	if len(works) == 0 {
		return nil, errNobody
	}
	if a.blind() {
		slices.SortFunc(works, func(v, w *work) int { return cmp.Compare(v.Name, w.Name) })
	}
	return works, k.addProgress(ctx, a, works)
}

// addProgress fills in submissions and, for a teacher, marking. The participant
// list ignores teams and has no times, and mod_assign_get_submissions renders
// every submission's content.
func (k *course) addProgress(ctx context.Context, a *assignment, works []*work) error {
	type owner struct{ user, team int64 }
	latest := map[owner]submission{}
	var o owner
	var s submission
	err := k.db.Scan(ctx, []any{&o.user, &o.team, &s.status, &s.time, &s.attempt}, func() { latest[o] = s },
		`SELECT userid, groupid, COALESCE(status, ''), timemodified, attemptnumber FROM {assign_submission}
		WHERE assignment = ? AND latest = 1`+k.about("userid"), a.ID)
	byUser := make(map[int64]*work, len(works))
	for _, w := range works {
		byUser[w.user] = w
		w.own, w.grade = latest[owner{user: w.user}], -1
		switch {
		case a.TeamSubmission == 0:
			w.submission = w.own
		case !w.locked(a):
			w.submission = latest[owner{team: w.team}]
		}
	}
	// A student may not learn of a grade before it is released.
	if err != nil || k.own {
		return err
	}

	var grade sql.NullFloat64
	err = k.db.Scan(ctx, []any{&o.user, &s.attempt, &s.time, &grade}, func() {
		if w := byUser[o.user]; w != nil && w.attempt == s.attempt {
			if w.marked = s.time; grade.Valid {
				w.grade = grade.Float64
			}
		}
	}, "SELECT userid, attemptnumber, timemodified, grade FROM {assign_grades} WHERE assignment = ?", a.ID)
	if err != nil || a.MarkingWorkflow == 0 {
		return err
	}
	return k.db.Scan(ctx, []any{&o.user, &s.status}, func() {
		if w := byUser[o.user]; w != nil {
			w.workflow = s.status
		}
	}, "SELECT userid, COALESCE(workflowstate, '') FROM {assign_user_flags} WHERE assignment = ?", a.ID)
}

// eachAssignment builds a row for each of the assignments among the modules. The
// function that build gets loads an assignment's works.
func eachAssignment[R any](ctx context.Context, k *course, ms modules, build func(*assignment, func() ([]*work, error)) (R, error)) ([]R, error) {
	enrolled, err := k.current(ctx)
	if err != nil {
		return nil, err
	}
	assignments, err := k.assignments(ctx, ms)
	if err != nil {
		return nil, err
	}
	return parallel(ctx, assignments, func(ctx context.Context, a *assignment) (R, error) {
		return build(a, func() ([]*work, error) { return k.works(ctx, a, enrolled) })
	})
}

// noteDenial turns a denial about one activity into its row's note, so that the
// rest of the course is still reported. Any other error is returned.
func noteDenial(note *string, err error) error {
	why := whyDenied(err)
	if why == "" {
		return err
	}
	*note = joinNotes("not checked: "+why, *note)
	return nil
}
