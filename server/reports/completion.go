package reports

import (
	"context"
	"slices"

	"github.com/bedel-mcp/bedel/gen/moodle/completion"
	moodlecourse "github.com/bedel-mcp/bedel/gen/moodle/course"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
)

var completionSummary = report(gateway.Tool[gradeArgs, completionResult]{
	Name:    "moodle_completion_summary",
	Summary: "Summarise activity and course completion: each student's progress and who is behind; or a student's own",
	Role:    catalog.Student,
	Needs:   []string{"core_course_get_contents", "core_completion_get_activities_completion_status"},
	Run:     runCompletion,
})

type completionResult struct {
	coverage
	Courses []completionRow `json:"courses"`
}

type completionRow struct {
	courseRef
	Students   int                  `json:"students,omitempty"`
	Mean       *float64             `json:"mean_percent,omitempty" doc:"Of tracked activities done"`
	Completed  *int                 `json:"completed_course,omitempty" doc:"Students who have. Absent if the course has no completion criteria."`
	Untracked  int                  `json:"activities_not_tracked,omitempty"`
	Activities []activityCompletion `json:"activities,omitempty" doc:"The tracked ones, when one course is asked for"`
	Who        []studentCompletion  `json:"who,omitempty" doc:"Lowest first, when one course is asked for or with below"`
	Note       string               `json:"note,omitempty"`
}

type activityCompletion struct {
	CMID     int64  `json:"cmid"`
	Name     string `json:"name"`
	Students int    `json:"students" doc:"How many it is for"`
	Done     int    `json:"done"`
	Failed   int    `json:"failed,omitempty" doc:"Finished below the pass grade, which does not count as done"`
	Note     string `json:"note,omitempty"`

	module *module
}

type studentCompletion struct {
	score
	Done      int   `json:"done"`
	Of        int   `json:"of" doc:"Tracked activities that are for this student"`
	Failed    int   `json:"failed,omitempty"`
	Completed int64 `json:"timecompleted,omitempty" doc:"When they completed the course"`
}

// Moodle's states of completion, beside 0 for incomplete.
const (
	complete = 1
	passed   = 2
	failed   = 3
)

func runCompletion(ctx context.Context, c *gateway.Call, args gradeArgs) (result completionResult, err error) {
	if err := args.check(); err != nil {
		return result, err
	}
	result.Courses, result.coverage, err = cover(ctx, c, args.selection, args.CMID, func(ctx context.Context, k *course) ([]completionRow, error) {
		row, err := k.completion(ctx, args.Below)
		return []completionRow{row}, err
	})
	return result, err
}

func (k *course) completion(ctx context.Context, below *float64) (completionRow, error) {
	row := completionRow{courseRef: k.courseRef}
	enabled, err := k.setting(ctx, "enablecompletion")
	if err != nil || enabled != "1" || !k.tracksCompletion {
		row.Note = "not tracked: completion is turned off"
		return row, err
	}
	students, err := k.trackedStudents(ctx)
	if err != nil {
		return row, err
	}
	if err := k.addTrackedActivities(ctx, &row); err != nil {
		return row, err
	}
	progress, err := k.countCompletion(ctx, row.Activities, students)
	if err != nil {
		return row, err
	}
	if k.cmid == 0 {
		if row.Completed, err = k.addCourseCompletion(ctx, progress); err != nil {
			return row, err
		}
		if row.Completed == nil {
			row.Note = joinNotes(row.Note, "completion of the course itself is not tracked")
		}
	}

	var percents []float64
	for _, s := range students {
		p := progress[s.UserID]
		if p.Of > 0 {
			p.Percent = new(percent(float64(p.Done), float64(p.Of)))
			percents = append(percents, *p.Percent)
		}
		if below == nil && (k.chosen || k.own) && (p.Of > 0 || p.Completed != 0) || p.isBelow(below) {
			row.Who = append(row.Who, *p)
		}
	}
	slices.SortStableFunc(row.Who, func(a, b studentCompletion) int { return a.compare(b.score) })
	if row.Students, row.Mean = len(students), summarise(percents, nil).Mean; !k.chosen {
		row.Activities = nil
	}
	return row, nil
}

// trackedStudents returns those whose completion Moodle tracks and shows to the user.
func (k *course) trackedStudents(ctx context.Context) ([]student, error) {
	students, err := k.roster(ctx, rosterQuery{capability: "moodle/course:isincompletionreports"})
	if err != nil {
		return nil, err
	}
	// Moodle answers for one student at a time. The right that it checks for
	// anyone but the user is the same for the whole roster.
	if i := slices.IndexFunc(students, func(s student) bool { return s.UserID != k.me() }); i >= 0 {
		_, err = completion.GetActivitiesCompletionStatus(ctx, k.call, completion.GetActivitiesCompletionStatusParams{CourseID: k.CourseID, UserID: students[i].UserID})
	}
	return students, err
}

// addTrackedActivities lists what students can complete, in the course's order.
func (k *course) addTrackedActivities(ctx context.Context, row *completionRow) error {
	ms, err := k.modules(ctx)
	if err != nil {
		return err
	}
	sections, err := moodlecourse.GetContents(ctx, k.call, moodlecourse.GetContentsParams{
		CourseID: k.CourseID,
		Options:  []moodlecourse.GetContentsParamsOption{{Name: "excludecontents", Value: "1"}, {Name: "includestealthmodules", Value: "1"}},
	})
	if err != nil {
		return err
	}
	for _, section := range sections {
		for _, listed := range section.Modules {
			switch m := ms[listed.ID]; {
			case m == nil || m.modName == "subsection" || m.hidden && k.cmid == 0 || k.own && m.excludes(k.me()):
			case listed.Completion == 0:
				row.Untracked++
			default:
				row.Activities = append(row.Activities, activityCompletion{CMID: m.cmid, Name: listed.Name, Note: joinNotes(k.caveats(m)...), module: m})
			}
		}
	}
	switch {
	case len(row.Activities) > 0:
	case k.cmid == 0:
		row.Note = "not tracked: no activity has completion conditions"
	case row.Untracked > 0:
		row.Note = "not tracked: the activity has no completion conditions"
	default:
		return k.noActivity("activity")
	}
	return nil
}

// countCompletion counts into the activities, and returns the counts by student.
func (k *course) countCompletion(ctx context.Context, activities []activityCompletion, students []student) (map[int64]*studentCompletion, error) {
	type entry struct{ cmid, user int64 }
	states := map[entry]int{}
	var e entry
	var state int
	err := k.db.Scan(ctx, []any{&e.cmid, &e.user, &state}, func() { states[e] = state },
		`SELECT cm.id, c.userid, c.completionstate FROM {course_modules} cm JOIN {course_modules_completion} c ON c.coursemoduleid = cm.id
		WHERE cm.course = ? AND c.completionstate > 0`+k.about("c.userid"), k.CourseID)
	progress := make(map[int64]*studentCompletion, len(students))
	for _, s := range students {
		p := &studentCompletion{score: score{person: s.person}}
		progress[s.UserID] = p
		for i := range activities {
			a := &activities[i]
			if a.module.excludes(s.UserID) {
				continue
			}
			a.Students, p.Of = a.Students+1, p.Of+1
			switch states[entry{a.CMID, s.UserID}] {
			case complete, passed:
				a.Done, p.Done = a.Done+1, p.Done+1
			case failed:
				a.Failed, p.Failed = a.Failed+1, p.Failed+1
			}
		}
	}
	return progress, err
}

// addCourseCompletion notes who has completed the course and returns how many,
// or nil if it has no criteria to meet.
func (k *course) addCourseCompletion(ctx context.Context, progress map[int64]*studentCompletion) (*int, error) {
	var criteria, count int
	err := k.db.QueryRow(ctx, "SELECT COUNT(*) FROM {course_completion_criteria} WHERE course = ?", k.CourseID).Scan(&criteria)
	if err != nil || criteria == 0 {
		return nil, err
	}
	var user, when int64
	return &count, k.db.Scan(ctx, []any{&user, &when}, func() {
		if p := progress[user]; p != nil {
			p.Completed = when
			count++
		}
	}, "SELECT userid, timecompleted FROM {course_completions} WHERE course = ? AND timecompleted > 0"+k.about("userid"), k.CourseID)
}
