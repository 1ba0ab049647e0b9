package edits

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/gen/moodle/course"
)

const noFunction = "Moodle has no function that moves it"

func (s *shift) leaveDate(m course.Module, label string, date int64, why string) {
	if s.covers(date) {
		s.result.NotMoved = append(s.result.NotMoved, unmoved{m.ID, m.Name, label + " " + s.show(date), why})
	}
}

func (s *shift) leaveCount(m course.Module, n int, noun, why string) {
	if n > 0 {
		s.result.NotMoved = append(s.result.NotMoved, unmoved{m.ID, m.Name, count(n, noun), why})
	}
}

// overrides are the tables that give users and groups their own dates.
var overrides = map[string]string{
	"assign": `SELECT COALESCE(allowsubmissionsfromdate, 0), COALESCE(duedate, 0), COALESCE(cutoffdate, 0) FROM {assign_overrides} WHERE assignid = ?`,
	"quiz":   `SELECT COALESCE(timeopen, 0), COALESCE(timeclose, 0), 0 FROM {quiz_overrides} WHERE quiz = ?`,
	"lesson": `SELECT COALESCE(available, 0), COALESCE(deadline, 0), 0 FROM {lesson_overrides} WHERE lessonid = ?`,
}

// listUnmovable adds every other date of the activities and, unless some were
// chosen, of the course itself.
func (s *shift) listUnmovable(ctx context.Context, name string, modules []course.Module) error {
	var cmid, expected int64
	var restrictions string
	byID := map[int64]course.Module{}
	for _, m := range modules {
		if byID[m.ID] = m; m.ModName != "assign" {
			for _, date := range m.Dates {
				s.leaveDate(m, strings.ToLower(strings.TrimRight(date.Label, ": ")), date.Timestamp, noFunction)
			}
		}
		if query := overrides[m.ModName]; query != "" {
			var dates [3]int64
			n := 0
			if err := s.call.Session.Site().DB.Scan(ctx, []any{&dates[0], &dates[1], &dates[2]}, func() {
				if slices.ContainsFunc(dates[:], s.covers) {
					n++
				}
			}, query, m.Instance); err != nil {
				return err
			}
			s.leaveCount(m, n, "override", noFunction)
		}
	}
	err := s.call.Session.Site().DB.Scan(ctx, []any{&cmid, &expected, &restrictions}, func() {
		if m, ok := byID[cmid]; ok {
			s.leaveDate(m, "completion expected", expected, "it is a completion setting")
			s.leaveRestrictions(m, restrictions)
		}
	}, `SELECT id, completionexpected, COALESCE(availability, '') FROM {course_modules} WHERE course = ? ORDER BY id`, s.args.CourseID)
	if err != nil || s.args.CMIDs != nil {
		return err
	}
	var section int64
	if err := s.call.Session.Site().DB.Scan(ctx, []any{&section, &restrictions}, func() { s.leaveRestrictions(course.Module{Name: fmt.Sprint("Section ", section)}, restrictions) },
		`SELECT section, COALESCE(availability, '') FROM {course_sections} WHERE course = ? ORDER BY section`, s.args.CourseID); err != nil {
		return err
	}
	var start, end int64
	var events int
	err = s.call.Session.Site().DB.QueryRow(ctx, `SELECT c.startdate, c.enddate, (SELECT COUNT(*) FROM {event} e
			WHERE e.courseid = c.id AND e.eventtype IN ('course', 'group') AND e.timestart >= ?)
		FROM {course} c WHERE c.id = ?`, s.args.Since, s.args.CourseID).Scan(&start, &end, &events)
	whole := course.Module{Name: name}
	s.leaveDate(whole, "course start", start, "change it with "+updateCourses)
	s.leaveDate(whole, "course end", end, "change it with "+updateCourses)
	s.leaveCount(whole, events, "calendar event", "they belong to no activity")
	return err
}

// condition is a node of Moodle's tree of access restrictions.
type condition struct {
	Type     string      `json:"type"`
	Time     int64       `json:"t"`
	Children []condition `json:"c"`
}

func (s *shift) leaveRestrictions(m course.Module, stored string) {
	var walk func(condition)
	walk = func(c condition) {
		if c.Type == "date" {
			s.leaveDate(m, "access restriction", c.Time, "restrictions are left as they are")
		}
		for _, child := range c.Children {
			walk(child)
		}
	}
	var root condition
	_ = json.Unmarshal([]byte(stored), &root) // Other kinds of condition use these names for other things.
	walk(root)
}

// previewUnmoved leaves room in the preview for the dates that do move.
func (s *shift) previewUnmoved() {
	const listed = 15
	left := s.result.NotMoved
	for _, u := range left[:min(len(left), listed)] {
		s.call.RequireConfirmation("Not moved: %s: %s (%s).", u.Name, u.What, u.Why)
	}
	if more := len(left) - listed; more > 0 {
		s.call.RequireConfirmation("Not moved: %d more, which the result will list.", more)
	}
}
