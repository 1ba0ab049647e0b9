package reports

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/gen/moodle/calendar"
	moodlecourse "github.com/bedel-mcp/bedel/gen/moodle/course"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
)

var upcomingDeadlines = report(gateway.Tool[deadlinesArgs, deadlinesResult]{
	Name:    "moodle_upcoming_deadlines",
	Summary: "List what is due in the next days across my courses, with extensions and overrides",
	Role:    catalog.Student,
	Needs:   []string{"core_calendar_get_calendar_events"},
	Uses:    append([]string{"core_course_get_course_module"}, assignmentFunctions...),
	Run:     runDeadlines,
})

type deadlinesArgs struct {
	selection
	Days *int64 `json:"days,omitempty" doc:"How far ahead to look. Default 14."`
}

type deadlinesResult struct {
	coverage
	Until     int64         `json:"until"`
	Deadlines []deadlineRow `json:"deadlines" doc:"Earliest first"`
}

type deadlineRow struct {
	DueDate int64 `json:"duedate"`
	activityRef
	ModName  string `json:"modname"`
	Students int    `json:"students,omitempty" doc:"How many have this date, if an activity has several"`
	Status   string `json:"status,omitempty" doc:"A student's own progress"`
	Note     string `json:"note,omitempty"`

	// event is the activity's entry for this deadline in the calendar, if it has one.
	event int64
}

// deadlineEvents are the types of calendar event that end an activity or a phase.
var deadlineEvents = []string{"due", "close", "closesubmission", "closeassessment", "expectcompletionon"}

func runDeadlines(ctx context.Context, c *gateway.Call, args deadlinesArgs) (result deadlinesResult, err error) {
	ahead, err := span(args.Days, 14)
	if err != nil {
		return result, err
	}
	result.Until = time.Now().Truncate(time.Minute).Add(time.Minute).Unix() + ahead
	rows, covered, err := cover(ctx, c, args.selection, 0, func(ctx context.Context, k *course) ([]deadlineRow, error) {
		return k.deadlines(ctx, result.Until)
	})
	if err != nil {
		return result, err
	}
	slices.SortFunc(rows, func(a, b deadlineRow) int {
		return cmp.Or(cmp.Compare(a.DueDate, b.DueDate), cmp.Compare(a.CMID, b.CMID), cmp.Compare(a.event, b.event))
	})
	result.coverage = covered
	result.Deadlines, err = authorise(ctx, c, rows)
	return result, err
}

// A deadline is a date of an activity, before Moodle has said who may see it.
type deadline struct {
	schedule
	module *module
	event  int64
}

// deadlines returns a course's rows up to a time, as yet without names.
func (k *course) deadlines(ctx context.Context, until int64) ([]deadlineRow, error) {
	ms, err := k.modules(ctx)
	if err != nil {
		return nil, err
	}
	found, err := k.findDeadlines(ctx, ms)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(d deadline) bool { return !d.touches(k.now, until) })
	if k.own {
		return k.ownDeadlines(ctx, found, until)
	}

	// The class is needed only where the date or the activity is not everyone's.
	var roster []student
	if k.groupID != 0 || slices.ContainsFunc(found, func(d deadline) bool { return len(d.personal) > 0 }) {
		// One who may not see the class still gets the usual dates.
		if roster, err = k.overseen(ctx); err != nil && (k.groupID != 0 || whyDenied(err) == "") {
			return nil, err
		}
	}
	lists, err := parallel(ctx, found, func(ctx context.Context, d deadline) ([]deadlineRow, error) {
		return k.classDeadlines(ctx, d, roster, until)
	})
	return slices.Concat(lists...), err
}

// overseen returns the roster to one who may know its students' own dates.
func (k *course) overseen(ctx context.Context) ([]student, error) {
	teaches, err := k.teaches(ctx)
	if err != nil || !teaches {
		return nil, cmp.Or[error](err, denial("you may not see the students' own dates"))
	}
	return k.roster(ctx, rosterQuery{})
}

func (k *course) findDeadlines(ctx context.Context, ms modules) ([]deadline, error) {
	var found []deadline
	events := map[int64]int64{} // Of the overridable deadlines, by cmid.
	var event, cmid, date int64
	var eventType string
	err := k.db.Scan(ctx, []any{&event, &cmid, &eventType, &date}, func() {
		if m := ms[cmid]; m != nil && overridable[m.modName].event == eventType {
			events[cmid] = event
		} else if m != nil {
			found = append(found, deadline{schedule{usual: date}, m, event})
		}
	}, `SELECT e.id, cm.id, e.eventtype, e.timestart FROM {event} e JOIN {modules} m ON m.name = e.modulename
		JOIN {course_modules} cm ON cm.module = m.id AND cm.instance = e.instance
		WHERE e.courseid = ? AND e.groupid = 0 AND e.eventtype IN (?)`, k.CourseID, deadlineEvents)
	if err != nil {
		return nil, err
	}
	for modName := range overridable {
		if !ms.has(modName) {
			continue
		}
		schedules, err := k.schedules(ctx, modName)
		if err != nil {
			return nil, err
		}
		for _, m := range ms {
			if m.modName == modName {
				found = append(found, deadline{schedules[m.instance], m, events[m.cmid]})
			}
		}
	}
	return found, nil
}

func (k *course) deadlineRow(d deadline, date int64) deadlineRow {
	row := deadlineRow{DueDate: date, activityRef: activityRef{courseRef: k.courseRef, CMID: d.module.cmid}, ModName: d.module.modName, event: d.event}
	if date != d.usual {
		row.Note = "by extension or override"
	}
	if !k.own && (d.module.hidden || k.hidden) {
		row.Note = joinNotes(row.Note, noteHidden)
	}
	return row
}

// classDeadlines returns a row for each date that students of the roster have,
// or without a roster for the usual date.
func (k *course) classDeadlines(ctx context.Context, d deadline, roster []student, until int64) ([]deadlineRow, error) {
	counts := map[int64]int{d.usual: 0}
	if roster != nil && (len(d.personal) > 0 || k.groupID != 0) {
		students, err := k.audience(ctx, d.module, roster)
		if err != nil && whyDenied(err) == "" {
			return nil, err
		}
		if err == nil || k.groupID != 0 {
			clear(counts)
		}
		for _, s := range students {
			counts[d.of(s.UserID)]++
		}
	}
	var rows []deadlineRow
	for date, count := range counts {
		if row := k.deadlineRow(d, date); within(date, k.now, until) {
			if len(counts) > 1 || date != d.usual {
				row.Students = count
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// ownDeadlines returns a student's dates, and how far they are with each.
func (k *course) ownDeadlines(ctx context.Context, found []deadline, until int64) ([]deadlineRow, error) {
	var rows []deadlineRow
	due := modules{}
	for _, d := range found {
		if date := d.of(k.me()); within(date, k.now, until) {
			rows, due[d.module.cmid] = append(rows, k.deadlineRow(d, date)), d.module
		}
	}
	statuses, err := k.ownStatuses(ctx, due)
	for i, row := range rows {
		rows[i].Status = cmp.Or(statuses[row.CMID], "not tracked")
	}
	return rows, err
}

// ownStatuses says, by cmid, how far the student is with assignments and quizzes.
func (k *course) ownStatuses(ctx context.Context, ms modules) (map[int64]string, error) {
	statuses := map[int64]string{}
	assignments, err := k.assignments(ctx, ms)
	if err != nil {
		return nil, err
	}
	for _, a := range slices.DeleteFunc(assignments, (*assignment).offline) {
		works, err := k.works(ctx, a, nil)
		if err != nil {
			return nil, err
		}
		if statuses[a.CMID] = submitted; !works[0].handedIn(a) {
			statuses[a.CMID] = joinNotes("not submitted", works[0].shortfall(a))
		}
	}
	for _, m := range ms {
		if m.modName != "quiz" {
			continue
		}
		attempts, err := k.attempts(ctx, m.instance)
		if err != nil {
			return nil, err
		}
		statuses[m.cmid] = cmp.Or(attempts[k.me()].unfinished(), "attempted")
	}
	return statuses, nil
}

// eventsPerCall keeps a request well below PHP's limit on fields.
const eventsPerCall = 500

// authorise keeps the rows whose activity Moodle shows to the user, under the
// names that it gives. Asking for events by id is several times faster than
// searching the calendar, which also misses extensions on older sites.
func authorise(ctx context.Context, c *gateway.Call, rows []deadlineRow) ([]deadlineRow, error) {
	names := map[int64]string{}
	for _, row := range rows {
		names[row.event] = ""
	}
	delete(names, 0)
	batches := slices.Collect(slices.Chunk(slices.Sorted(maps.Keys(names)), eventsPerCall))
	replies, err := parallel(ctx, batches, func(ctx context.Context, ids []int64) (calendar.GetCalendarEventsResult, error) {
		return calendar.GetCalendarEvents(ctx, c, calendar.GetCalendarEventsParams{
			Events: &calendar.GetCalendarEventsParamsEvents{EventIDs: ids},
			// Moodle always searches as well: give it one second in 1970.
			Options: &calendar.GetCalendarEventsParamsOptions{UserEvents: new(false), SiteEvents: new(false), TimeStart: new(int64(1)), TimeEnd: new(int64(1))},
		})
	})
	if err != nil {
		return nil, err
	}
	for _, reply := range replies {
		for _, e := range reply.Events {
			names[e.ID] = e.Name
		}
	}
	rows, err = parallel(ctx, rows, func(ctx context.Context, row deadlineRow) (deadlineRow, error) {
		if row.event != 0 {
			row.Name = names[row.event]
			return row, nil
		}
		found, err := moodlecourse.GetCourseModule(ctx, c, moodlecourse.GetCourseModuleParams{CMID: row.CMID})
		if row.Name = found.CM.Name; whyDenied(err) != "" {
			err = nil
		}
		return row, err
	})
	return slices.DeleteFunc(rows, func(row deadlineRow) bool { return row.Name == "" }), err
}
