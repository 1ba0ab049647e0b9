package reports

import (
	"context"
	"database/sql"
	"slices"
	"sync"

	"github.com/bedel-mcp/bedel/gen/moodle/quiz"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
)

var quizFunctions = []string{"mod_quiz_get_quizzes_by_courses", "mod_quiz_get_quiz_access_information", "mod_quiz_get_user_best_grade"}

var quizResults = report(gateway.Tool[gradeArgs, quizResult]{
	Name:    "moodle_quiz_results",
	Summary: "Summarise quiz results for a class: scores, averages and who has not attempted; or a student's own",
	Role:    catalog.Student,
	Needs:   []string{"mod_quiz_get_quizzes_by_courses"},
	Uses:    quizFunctions,
	Run:     runQuizzes,
})

type quizResult struct {
	coverage
	Quizzes []quizRow `json:"quizzes"`
}

type quizRow struct {
	activityRef
	QuizID    int64    `json:"quizid"`
	TimeClose int64    `json:"timeclose,omitempty"`
	Method    string   `json:"method" doc:"Which attempts make the grade"`
	Max       *float64 `json:"max,omitempty"`
	Students  *int     `json:"students,omitempty" doc:"Absent if the quiz was not checked"`
	Finished  *int     `json:"finished,omitempty" doc:"Students with a finished attempt"`
	statistics
	Who  []quizStudent `json:"who,omitempty" doc:"With cmid or below, lowest first"`
	Note string        `json:"note,omitempty"`
}

type quizStudent struct {
	score
	Attempts int    `json:"attempts"`
	Status   string `json:"status,omitempty"`
}

var gradingMethods = map[int64]string{1: "highest", 2: "average", 3: "first", 4: "last"}

func runQuizzes(ctx context.Context, c *gateway.Call, args gradeArgs) (result quizResult, err error) {
	if err := args.check(); err != nil {
		return result, err
	}
	result.Quizzes, result.coverage, err = cover(ctx, c, args.selection, args.CMID, func(ctx context.Context, k *course) ([]quizRow, error) {
		ms, err := k.modules(ctx)
		if err != nil {
			return nil, err
		}
		quizzes, err := k.quizzes(ctx, ms)
		if err == nil && k.cmid != 0 && len(quizzes) == 0 {
			err = k.noActivity("quiz")
		}
		if err != nil {
			return nil, err
		}
		return parallel(ctx, quizzes, func(ctx context.Context, q *classQuiz) (quizRow, error) {
			row := quizRow{
				activityRef: activityRef{k.courseRef, q.CourseModule, q.Name}, QuizID: q.ID, TimeClose: q.closes,
				Method: gradingMethods[q.GradeMethod], Max: q.Grade, Note: joinNotes(k.caveats(q.module)...),
			}
			err := noteDenial(&row.Note, k.addQuizResults(ctx, q, &row, args.Below))
			return row, err
		})
	})
	return result, err
}

// A classQuiz is a quiz that Moodle shows to the user.
type classQuiz struct {
	quiz.Quiz
	module *module
	// closes is the usual date, or in a student's report their own.
	closes int64
	// roster is shared by a course's quizzes, and loaded when one needs it.
	roster func() ([]student, error)
}

func (k *course) quizzes(ctx context.Context, ms modules) ([]*classQuiz, error) {
	if !ms.has("quiz") {
		return nil, nil
	}
	found, err := quiz.GetQuizzesByCourses(ctx, k.call, quiz.GetQuizzesByCoursesParams{CourseIDs: []int64{k.CourseID}})
	if err != nil {
		return nil, err
	}
	schedules, err := k.schedules(ctx, "quiz")
	roster := sync.OnceValues(func() ([]student, error) { return k.roster(ctx, rosterQuery{}) })
	var all []*classQuiz
	for _, q := range found.Quizzes {
		if m := ms[q.CourseModule]; m != nil {
			closes := schedules[q.ID].usual
			if k.own {
				closes = q.TimeClose
			}
			all = append(all, &classQuiz{q, m, closes, roster})
		}
	}
	return all, err
}

// quizStudents returns those whose results Moodle lets the user see.
func (k *course) quizStudents(ctx context.Context, q *classQuiz) ([]student, error) {
	if k.own {
		return q.roster()
	}
	access, err := quiz.GetQuizAccessInformation(ctx, k.call, quiz.GetQuizAccessInformationParams{QuizID: q.ID})
	if err != nil {
		return nil, err
	}
	if !access.CanViewReports {
		return nil, denial("you may not see this quiz's reports")
	}
	roster, err := q.roster()
	if err != nil {
		return nil, err
	}
	return k.audience(ctx, q.module, roster)
}

// attempts sums up one student's attempts at a quiz, previews aside.
type attempts struct {
	finished, open, abandoned int
	// ungraded is the end of the first attempt that waits for a teacher, or 0.
	ungraded int64
}

// unfinished says why there is no finished attempt, or "" if there is one.
func (a attempts) unfinished() string {
	switch {
	case a.finished > 0:
		return ""
	case a.open > 0:
		return "in progress"
	case a.abandoned > 0:
		return "never submitted"
	}
	return "not attempted"
}

// attempts returns a quiz's attempts by user. Moodle gives one user's at a time.
func (k *course) attempts(ctx context.Context, quizID int64) (map[int64]attempts, error) {
	all := map[int64]attempts{}
	var user, end int64
	var state string
	var marks sql.NullFloat64
	return all, k.db.Scan(ctx, []any{&user, &state, &end, &marks}, func() {
		a := all[user]
		switch state {
		case "finished", "submitted": // A submitted one waits for automatic grading.
			if a.finished++; state == "finished" && !marks.Valid && a.ungraded == 0 {
				a.ungraded = max(end, 1)
			}
		case "inprogress", "overdue":
			a.open++
		case "abandoned":
			a.abandoned++
		}
		all[user] = a
	}, "SELECT userid, state, timefinish, sumgrades FROM {quiz_attempts} WHERE quiz = ? AND preview = 0"+k.about("userid")+" ORDER BY attempt", quizID)
}

// quizGrades returns the grades that Moodle has worked out by the quiz's method.
// A student's own comes from Moodle, which applies the review options.
func (k *course) quizGrades(ctx context.Context, quizID int64) (map[int64]*float64, error) {
	if k.own {
		best, err := quiz.GetUserBestGrade(ctx, k.call, quiz.GetUserBestGradeParams{QuizID: quizID})
		return map[int64]*float64{k.me(): best.Grade}, err
	}
	grades := map[int64]*float64{}
	var user int64
	var grade float64
	return grades, k.db.Scan(ctx, []any{&user, &grade}, func() { grades[user] = new(grade) }, "SELECT userid, grade FROM {quiz_grades} WHERE quiz = ?", quizID)
}

func (k *course) addQuizResults(ctx context.Context, q *classQuiz, row *quizRow, below *float64) error {
	students, err := k.quizStudents(ctx, q)
	if err != nil {
		return err
	}
	attempts, err := k.attempts(ctx, q.ID)
	if err != nil {
		return err
	}
	grades, err := k.quizGrades(ctx, q.ID)
	if err != nil {
		return err
	}
	var percents []float64
	finished := 0
	for _, s := range students {
		a := attempts[s.UserID]
		result := quizStudent{score{person: s.person}, a.finished + a.open + a.abandoned, a.unfinished()}
		if grade := grades[s.UserID]; grade != nil && q.Grade != nil && *q.Grade > 0 {
			result.Grade, result.Percent = new(round(*grade)), new(percent(*grade, *q.Grade))
			percents = append(percents, *result.Percent)
		}
		if a.finished > 0 {
			finished++
			switch {
			case a.ungraded != 0 && !k.own:
				result.Status = "an attempt needs grading"
			case result.Grade == nil:
				result.Status = "no grade to show"
			}
		}
		if below == nil && (k.cmid != 0 || k.own) || result.isBelow(below) {
			row.Who = append(row.Who, result)
		}
	}
	slices.SortStableFunc(row.Who, func(a, b quizStudent) int { return a.compare(b.score) })
	if !k.own {
		row.Students, row.Finished, row.statistics = new(len(students)), &finished, summarise(percents, below)
	}
	return nil
}
