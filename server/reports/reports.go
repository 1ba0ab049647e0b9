// Package reports answers the questions that teachers and students ask most,
// each in one call and a small result.
//
// Moodle's REST answers decide which courses, activities and people a user may
// see. Facts that no function gives for a whole class, such as overrides, are
// read from the database, and are shown only for what Moodle has authorised.
package reports

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"golang.org/x/sync/errgroup"
)

// Extensions returns the reports as built-in tools.
func Extensions() []gateway.Extension {
	return []gateway.Extension{
		missingSubmissions.Extension(), needsGrading.Extension(), gradeSummary.Extension(), inactiveStudents.Extension(),
		upcomingDeadlines.Extension(), quizResults.Extension(), completionSummary.Extension(),
	}
}

// report completes a tool with what every report shares.
func report[P, R any](t gateway.Tool[P, R]) gateway.Tool[P, R] {
	t.Effect = catalog.Read
	t.Needs = append(t.Needs, "core_enrol_get_users_courses", "core_course_get_courses_by_field")
	t.Uses = append(t.Uses, "core_enrol_get_enrolled_users", "core_group_get_activity_allowed_groups", "gradereport_user_get_access_information")
	return t
}

// selection holds the arguments that choose courses and people.
type selection struct {
	CourseID int64 `json:"courseid,omitempty" doc:"One course. Without it, all my courses."`
	GroupID  int64 `json:"groupid,omitempty" doc:"Only this group's students"`
}

// coverage says which courses a result speaks for.
type coverage struct {
	Checked int             `json:"courses_checked"`
	Skipped []skippedCourse `json:"skipped,omitempty" doc:"Courses about which the result says nothing"`
}

type skippedCourse struct {
	courseRef
	Why string `json:"why"`
}

type courseRef struct {
	CourseID int64  `json:"courseid"`
	Course   string `json:"course" doc:"Short name"`
}

type activityRef struct {
	courseRef
	CMID int64  `json:"cmid"`
	Name string `json:"name"`
}

type person struct {
	UserID int64  `json:"userid,omitempty" doc:"Absent under blind marking"`
	Name   string `json:"name"`
}

// cover builds rows for each chosen course in parallel, and joins them in the
// courses' order. A course that the user has no right to report on is named as
// skipped, unless it is the one that was asked for: that is an error.
func cover[R any](ctx context.Context, c *gateway.Call, s selection, cmid int64, build func(context.Context, *course) ([]R, error)) ([]R, coverage, error) {
	courses, err := chooseCourses(ctx, c, s, cmid)
	if err != nil {
		return nil, coverage{}, err
	}
	type outcome struct {
		rows   []R
		denied string
	}
	outcomes, err := parallel(ctx, courses, func(ctx context.Context, k *course) (outcome, error) {
		var rows []R
		err := k.findRole(ctx)
		if err == nil {
			rows, err = build(ctx, k)
		}
		if why := whyDenied(err); why != "" && !k.chosen {
			return outcome{denied: why}, nil
		} else if err != nil {
			return outcome{}, fmt.Errorf("course %d: %w", k.CourseID, err)
		}
		return outcome{rows: rows}, nil
	})
	rows, covered := []R{}, coverage{}
	for i, o := range outcomes {
		if o.denied != "" {
			covered.Skipped = append(covered.Skipped, skippedCourse{courses[i].courseRef, o.denied})
			continue
		}
		covered.Checked++
		rows = append(rows, o.rows...)
	}
	return rows, covered, err
}

// width bounds the goroutines of one fan-out. The gateway bounds the calls.
const width = 8

// parallel returns the results of work for all items in order, or the first error.
func parallel[T, R any](ctx context.Context, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(width)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = work(ctx, item)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// A denial says that the user may not see something, as opposed to a failure.
type denial string

func (d denial) Error() string { return string(d) }

var deniedCodes = []string{
	"accessdenied", "errorcoursecontextnotvalid", "nopermission", "nopermissions",
	"nopermissiontoviewgrades", "notingroup", "requireloginerror",
}

// whyDenied returns the reason if err is a denial, ours or Moodle's, or else "".
func whyDenied(err error) string {
	if d, ok := errors.AsType[denial](err); ok {
		return string(d)
	}
	if e, ok := errors.AsType[*rest.Error](err); ok && slices.Contains(deniedCodes, e.Code) {
		return "Moodle refused: " + e.Message
	}
	return ""
}

const (
	day     = int64(24 * time.Hour / time.Second)
	maxDays = 3650
)

// span returns a days argument in seconds.
func span(days *int64, byDefault int64) (int64, error) {
	if days == nil {
		return byDefault * day, nil
	}
	if *days < 0 || *days > maxDays {
		return 0, fmt.Errorf("days is %d, and must be from 0 to %d", *days, maxDays)
	}
	return *days * day, nil
}
