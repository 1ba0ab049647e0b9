// Package edits offers the built-in tools that change many things, or part of
// one: importing grades, shifting dates and editing text.
//
// Each works out its writes in Prepare and shows them in a preview. A confirmed
// call is prepared again, and the gateway runs it only if the preview would be
// the same. The writes go through the call, so the gateway checks, reads back and
// records them as one change. Stored values come from the database, once an
// answer from Moodle has shown that the user may see them.
package edits

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/bedel-mcp/bedel/gen/moodle/course"
	"github.com/bedel-mcp/bedel/server/files"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/isolate"
	"github.com/bedel-mcp/bedel/server/shape"
)

// Extensions returns the tools. It only defines them, so transfers may be nil.
// limits bound the reading of a workbook.
func Extensions(transfers *files.Service, limits isolate.Limits) []gateway.Extension {
	return []gateway.Extension{importer{transfers, limits}.tool().Extension(), shiftDates.Extension(), editText.Extension()}
}

// object is an object of dynamic data.
type object = map[string]any

const (
	getCourses = "core_course_get_courses_by_field"
	noPlugin   = "the plugin local_mcpconnector, which this site or key does not have"
)

// editableCourse returns a course's name, if the user may edit it. Moodle gives
// a course's bookkeeping only to those who may.
func editableCourse(ctx context.Context, c *gateway.Call, id int64) (string, error) {
	found, err := course.GetCoursesByField(ctx, c, course.GetCoursesByFieldParams{Field: new("id"), Value: new(strconv.FormatInt(id, 10))})
	switch {
	case err != nil:
		return "", err
	case len(found.Courses) == 0 || found.Courses[0].CacheRev == 0 && found.Courses[0].TimeModified == 0:
		return "", fmt.Errorf("there is no course %d that you may edit", id)
	}
	return plainName(c, found.Courses[0].FullName), nil
}

func plainName(c *gateway.Call, stored string) string {
	return shape.Name(stored, c.Session.Token.Lang)
}

// errOutOfTime stops a job between two writes, so that none is cut off with an
// unknown outcome.
var errOutOfTime = errors.New("the call's time limit was near")

// send makes writes in order until one fails, and returns how many went through.
func send(ctx context.Context, c *gateway.Call, writes []gateway.Write, sent func(n int)) (int, error) {
	var slowest time.Duration
	for i, w := range writes {
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < 2*slowest {
			return i, errOutOfTime
		}
		start := time.Now()
		if _, err := c.Fetch(ctx, w.Function, w.Args); err != nil {
			return i, err
		}
		slowest = max(slowest, time.Since(start))
		sent(i + 1)
	}
	return len(writes), nil
}

// count writes "1 row" or "2 rows".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
