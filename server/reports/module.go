package reports

import (
	"context"
	"slices"
	"strings"
)

// A module is where and for whom an activity stands in its course. It comes
// from the database, so nothing of it is shown until Moodle lists the activity.
type module struct {
	cmid, instance, section int64
	modName                 string
	hidden, separateGroups  bool
	// restriction joins the activity's own with those of the sections around it.
	restriction condition
	// members is loaded if any activity of the course depends on groups.
	members *membership
}

// modules holds a course's activities by cmid.
type modules map[int64]*module

// has reports whether there is an activity of that kind.
func (ms modules) has(modName string) bool {
	for _, m := range ms {
		if m.modName == modName {
			return true
		}
	}
	return false
}

const separateGroups = 1

// modules returns the course's activities, or the one that was asked for.
func (k *course) modules(ctx context.Context) (modules, error) {
	restricting, err := k.setting(ctx, "enableavailability")
	if err != nil {
		return nil, err
	}
	var (
		all                          = modules{}
		row                          module
		visible, groupMode, relative int64
		own, ofSection               string
		needGroups                   bool
	)
	err = k.db.Scan(ctx, []any{&row.cmid, &row.instance, &row.section, &row.modName, &visible, &groupMode, &relative, &own, &ofSection}, func() {
		m := row
		m.hidden, m.separateGroups = visible == 0, groupMode == separateGroups
		if restricting == "1" {
			m.restriction = allOf(own, ofSection)
		}
		needGroups = needGroups || m.separateGroups || len(m.restriction.Children) > 0
		all[m.cmid] = &m
	}, `SELECT cm.id, cm.instance, cm.section, m.name, cm.visible, CASE WHEN c.groupmodeforce = 0 THEN cm.groupmode ELSE c.groupmode END,
			c.relativedatesmode, COALESCE(cm.availability, ''), COALESCE(s.availability, '')
		FROM {course_modules} cm JOIN {modules} m ON m.id = cm.module JOIN {course} c ON c.id = cm.course JOIN {course_sections} s ON s.id = cm.section
		WHERE cm.course = ? AND cm.deletioninprogress = 0 AND m.visible = 1`, k.CourseID)
	if err == nil && all.has("subsection") {
		err = k.inheritFromSubsections(ctx, all)
	}
	var members *membership
	if err == nil && needGroups {
		members, err = k.membership(ctx)
	}
	if relative != 0 {
		k.call.Note("Course %d moves its dates for each student (relative dates mode). The dates here are the course's own.", k.CourseID)
	}
	for cmid, m := range all {
		if m.members = members; k.cmid != 0 && cmid != k.cmid {
			delete(all, cmid)
		}
	}
	return all, err
}

// inheritFromSubsections restricts activities as the subsection around them is.
func (k *course) inheritFromSubsections(ctx context.Context, all modules) error {
	parents := map[int64]*module{}
	var section, cmid int64
	err := k.db.Scan(ctx, []any{&section, &cmid}, func() { parents[section] = all[cmid] },
		`SELECT s.id, cm.id FROM {course_sections} s JOIN {course_modules} cm ON cm.course = s.course AND cm.instance = s.itemid
		JOIN {modules} m ON m.id = cm.module WHERE s.course = ? AND s.component = 'mod_subsection' AND m.name = 'subsection'`, k.CourseID)
	for _, m := range all {
		if parent := parents[m.section]; parent != nil {
			m.hidden = m.hidden || parent.hidden
			m.restriction.Children = slices.Concat(m.restriction.Children, parent.restriction.Children)
		}
	}
	return err
}

// excludes reports whether the user's groups alone keep them from the activity.
func (m *module) excludes(user int64) bool { return m.restriction.holds(user, m.members) == no }

const noteHidden = "hidden from students"

// caveats returns what a teacher must know to read figures about the activity.
// applied are the kinds of restriction, beside groups, that the figures respect.
func (k *course) caveats(m *module, applied ...string) []string {
	var notes []string
	if k.own {
		return nil
	}
	if m.hidden || k.hidden {
		notes = append(notes, noteHidden)
	}
	open := slices.DeleteFunc(m.restriction.undecided(), func(kind string) bool { return slices.Contains(applied, kind) })
	if len(open) > 0 {
		notes = append(notes, "restricted by "+strings.Join(open, ", ")+": some students counted here may be unable to open it")
	}
	return notes
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}
