package edits

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/gen/moodle/course"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/shape"
	"github.com/bedel-mcp/bedel/server/writes"
)

const (
	getContents    = "core_course_get_contents"
	updateAssign   = "local_mcpconnector_update_assign"
	saveExtensions = "mod_assign_save_user_extensions"

	maxShiftDays = 3660
)

type shiftArguments struct {
	CourseID int64   `json:"courseid"`
	Days     int     `json:"days,omitempty" doc:"Days later, or earlier if negative"`
	Weeks    int     `json:"weeks,omitempty" doc:"Weeks later, or earlier if negative. They add to days."`
	CMIDs    []int64 `json:"cmids,omitempty" doc:"Only these activities"`
	Since    int64   `json:"since,omitempty" doc:"Move only the dates that are on or after this one"`
}

type shiftResult struct {
	Moved    []moved   `json:"moved" doc:"Read back from Moodle"`
	NotMoved []unmoved `json:"not_moved" doc:"Dates to change by hand in Moodle"`
}

type moved struct {
	CMID       int64  `json:"cmid"`
	Name       string `json:"name"`
	Dates      int    `json:"dates_moved"`
	Extensions int    `json:"extensions_moved"`
}

type unmoved struct {
	CMID int64  `json:"cmid,omitempty"`
	Name string `json:"name"`
	What string `json:"what"`
	Why  string `json:"why"`
}

var shiftDates = gateway.Tool[shiftArguments, shiftResult]{
	Name:    "moodle_shift_dates",
	Summary: "Shift (postpone, bring forward) all of a course's assignment due dates, cut-offs and extensions by days or weeks, keeping local times.",
	Effect:  catalog.Write, Role: catalog.EditingTeacher,
	Needs: []string{getCourses, getContents}, Uses: []string{updateAssign, saveExtensions, listParticipants},
	Prepare: func(ctx context.Context, c *gateway.Call, args shiftArguments) error {
		s := &shift{call: c, args: args, days: args.Days + 7*args.Weeks, result: shiftResult{[]moved{}, []unmoved{}}}
		if err := s.prepare(ctx); err != nil {
			return fmt.Errorf("no date was moved: %w", err)
		}
		c.State = s
		return nil
	},
	Run: func(ctx context.Context, c *gateway.Call, _ shiftArguments) (shiftResult, error) {
		return c.State.(*shift).run(ctx)
	},
}

// A shift is one call's work.
type shift struct {
	call   *gateway.Call
	args   shiftArguments
	days   int
	writes []gateway.Write
	result shiftResult
}

// covers reports whether a date is set and is one of those to move.
func (s *shift) covers(date int64) bool { return date > 0 && date >= s.args.Since }

func (s *shift) local(date int64) time.Time { return time.Unix(date, 0).In(s.call.Session.Location()) }

func (s *shift) show(date int64) string { return s.local(date).Format("Mon 2006-01-02 15:04") }

// move returns what a date is to become.
func (s *shift) move(date int64) int64 {
	if !s.covers(date) {
		return date
	}
	t, exact := shape.AddDays(s.local(date), s.days)
	if !exact {
		s.call.RequireConfirmation("%s becomes %s, because the clocks skip its time that night.", s.show(date), s.show(t.Unix()))
	}
	return t.Unix()
}

func (s *shift) prepare(ctx context.Context) error {
	switch {
	case s.days == 0:
		return errors.New("give days or weeks, negative for earlier")
	case max(s.args.Days, s.args.Weeks, s.days) > maxShiftDays, min(s.args.Days, s.args.Weeks, s.days) < -maxShiftDays:
		return fmt.Errorf("dates can move by at most %d days", maxShiftDays)
	case s.args.CMIDs != nil && len(s.args.CMIDs) == 0:
		return errors.New("cmids is empty: name the activities, or leave it out to move all")
	}
	name, err := editableCourse(ctx, s.call, s.args.CourseID)
	if err != nil {
		return err
	}
	sections, err := course.GetContents(ctx, s.call, course.GetContentsParams{
		CourseID: s.args.CourseID, Options: []course.GetContentsParamsOption{{Name: "excludecontents", Value: "1"}},
	})
	if err != nil {
		return err
	}
	var modules []course.Module
	for _, section := range sections {
		for _, m := range section.Modules {
			if m.Name = plainName(s.call, m.Name); s.args.CMIDs == nil || slices.Contains(s.args.CMIDs, m.ID) {
				modules = append(modules, m)
			}
		}
	}
	for _, cmid := range s.args.CMIDs {
		if !slices.ContainsFunc(modules, func(m course.Module) bool { return m.ID == cmid }) {
			return fmt.Errorf("%s has no activity with the cmid %d", name, cmid)
		}
	}
	for _, m := range modules {
		if m.ModName == "assign" {
			if err := s.planAssignment(ctx, m); err != nil {
				return err
			}
		}
	}
	if err := s.listUnmovable(ctx, name, modules); err != nil {
		return err
	}
	if len(s.writes) == 0 {
		s.call.Note("Nothing was moved: there is no assignment date here that Bedel can move.")
		return nil
	}
	direction := "later"
	if s.days < 0 {
		direction = "earlier"
	}
	s.call.RequireConfirmation("Move the dates of %s in %s %s %s, keeping their times in %s.",
		count(len(s.result.Moved), "assignment"), name, count(max(s.days, -s.days), "day"), direction, s.call.Session.Location())
	s.previewUnmoved()
	return nil
}

// assignDates are the plugin's arguments and the table's columns alike.
var assignDates = [...]string{"allowsubmissionsfromdate", "duedate", "cutoffdate", "gradingduedate"}

func (s *shift) planAssignment(ctx context.Context, m course.Module) error {
	// Moodle's functions give the dates with the user's own override applied.
	var dates [len(assignDates)]int64
	if err := s.call.Session.Site().DB.QueryRow(ctx, `SELECT allowsubmissionsfromdate, duedate, cutoffdate, gradingduedate FROM {assign} WHERE id = ?`, m.Instance).
		Scan(&dates[0], &dates[1], &dates[2], &dates[3]); err != nil {
		return err
	}
	extensions, err := s.extensionsOf(ctx, m)
	if err != nil {
		return err
	}
	if !s.call.Can(updateAssign) {
		const why = "moving it takes " + noPlugin
		for i, label := range []string{"opens", "due", "cut-off", "grade by"} {
			s.leaveDate(m, label, dates[i], why)
		}
		s.leaveCount(m, len(extensions), "extension", why)
		return nil
	}
	args := object{"cmid": m.ID}
	for i, date := range dates {
		if s.covers(date) {
			args[assignDates[i]] = s.move(date)
		}
	}
	row := moved{CMID: m.ID, Name: m.Name, Dates: len(args) - 1}
	var own []gateway.Write
	if row.Dates > 0 {
		own = []gateway.Write{{Function: updateAssign, Args: args}}
		if err := s.call.Foresee(ctx, updateAssign, args); err != nil {
			return err
		}
	}
	extending, err := s.planExtensions(ctx, m, extensions, max(dates[0], dates[1]), max(s.move(dates[0]), s.move(dates[1])), &row)
	if err != nil || own == nil && extending == nil {
		return err
	}
	// Moodle takes no extension that ends before the due date, so the order matters.
	if s.days > 0 {
		own, extending = extending, own
	}
	s.writes, s.result.Moved = slices.Concat(s.writes, own, extending), append(s.result.Moved, row)
	return nil
}

type extension struct{ user, until int64 }

func (s *shift) extensionsOf(ctx context.Context, m course.Module) (found []extension, err error) {
	var e extension
	err = s.call.Session.Site().DB.Scan(ctx, []any{&e.user, &e.until}, func() {
		if s.covers(e.until) {
			found = append(found, e)
		}
	}, `SELECT userid, extensionduedate FROM {assign_user_flags} WHERE assignment = ? AND extensionduedate > 0 ORDER BY userid`, m.Instance)
	return found, err
}

// planExtensions returns the writes for the extensions of an assignment that is
// due at one time and will be due at another, and counts them in row.
func (s *shift) planExtensions(ctx context.Context, m course.Module, extensions []extension, due, newDue int64, row *moved) (batches []gateway.Write, err error) {
	if len(extensions) == 0 || !s.call.Can(saveExtensions) || !s.call.Can(listParticipants) {
		s.leaveCount(m, len(extensions), "extension", "the key cannot call "+saveExtensions)
		return nil, nil
	}
	class, err := writes.ClassOf(ctx, s.call, m.Instance)
	if err != nil {
		return nil, err
	}
	students := studentsOf(class)
	var all, foreseeable []extension
	var strangers, stale int
	for _, e := range extensions {
		if students[e.user] == nil {
			strangers++
			continue
		} else if e.until < due {
			stale++
			continue
		}
		switch to := (extension{e.user, s.move(e.until)}); {
		case to.until < newDue:
			return nil, fmt.Errorf("the extension of %s in %s would end on %s, before the assignment is due: choose an earlier since", students[e.user], m.Name, s.show(to.until))
		case to.until < due: // It can be checked only once the due date has moved.
			all = append(all, to)
			s.call.RequireConfirmation("%s in %s: extension: %s → %s", students[e.user], m.Name, s.show(e.until), s.show(to.until))
		default:
			all, foreseeable = append(all, to), append(foreseeable, to)
		}
	}
	s.leaveCount(m, strangers, "extension", "not of a current student whom you can grade")
	s.leaveCount(m, stale, "extension", "it already ends before the due date, and Moodle saves no such extension")
	for batch := range slices.Chunk(all, batchRows) {
		batches = append(batches, gateway.Write{Function: saveExtensions, Args: extensionArguments(m, batch)})
	}
	if row.Extensions = len(all); foreseeable != nil {
		err = s.call.Foresee(ctx, saveExtensions, extensionArguments(m, foreseeable))
	}
	return batches, err
}

func extensionArguments(m course.Module, extensions []extension) object {
	var users, dates []any
	for _, e := range extensions {
		users, dates = append(users, e.user), append(dates, e.until)
	}
	return object{"assignmentid": m.Instance, "userids": users, "dates": dates}
}

func (s *shift) run(ctx context.Context) (shiftResult, error) {
	sent, err := send(ctx, s.call, s.writes, func(n int) { s.call.Progress(n, len(s.writes), "moving dates") })
	if err == nil && slices.ContainsFunc(s.call.Rows(), func(r gateway.Row) bool { return r.Status == gateway.Ignored || r.Status == gateway.Altered }) {
		err = errors.New("no error came from Moodle, but it did not keep every date")
	}
	if err != nil {
		err = fmt.Errorf("the shift is not complete after %d of %d writes, and repeating it would move some dates twice: %w", sent, len(s.writes), err)
	}
	return s.result, err
}
