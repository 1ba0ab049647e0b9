package reports

import (
	"context"
	"database/sql"
	"fmt"
)

// A schedule is an activity's deadline, for which 0 means none. Moodle's
// functions give only the caller's own date, and even that without an extension.
type schedule struct {
	usual int64
	// personal holds the dates that overrides and extensions give.
	personal map[int64]int64
}

func (s schedule) of(user int64) int64 {
	if date, ok := s.personal[user]; ok {
		return date
	}
	return s.usual
}

// touches reports whether anyone's deadline lies in a range.
func (s schedule) touches(from, to int64) bool {
	for _, date := range s.personal {
		if within(date, from, to) {
			return true
		}
	}
	return within(s.usual, from, to)
}

func within(date, from, to int64) bool { return date != 0 && from <= date && date <= to }

// overridable describes the kinds of activity that have overrides.
var overridable = map[string]struct {
	// deadline is a column of the activity and of its overrides, which refer to it by key.
	deadline, key string
	// event is the deadline's type in the calendar.
	event string
}{
	"assign": {"duedate", "assignid", "due"},
	"quiz":   {"timeclose", "quiz", "close"},
	"lesson": {"deadline", "lessonid", "close"},
}

// schedules returns the deadlines of one overridable kind of activity, by instance.
func (k *course) schedules(ctx context.Context, modName string) (map[int64]schedule, error) {
	kind := overridable[modName]
	all := map[int64]schedule{}
	var instance, user int64
	var date sql.NullInt64
	err := k.db.Scan(ctx, []any{&instance, &date}, func() { all[instance] = schedule{date.Int64, map[int64]int64{}} },
		fmt.Sprintf("SELECT id, %s FROM {%s} WHERE course = ?", kind.deadline, modName), k.CourseID)
	if err != nil {
		return nil, err
	}

	// Later rows replace earlier ones, so the strongest override comes last. An
	// assignment takes one override whole: the user's, or else the first group's.
	// The others take the user's date, or else the most generous group's.
	order := "o.sortorder DESC"
	if modName != "assign" {
		order = fmt.Sprintf("CASE WHEN o.%[1]s = 0 THEN 1 ELSE 0 END, o.%[1]s", kind.deadline)
	}
	fields := []any{&instance, &user, &date}
	replace := func() {
		if s, ok := all[instance]; ok && date.Valid {
			s.personal[user] = date.Int64
		} else if modName == "assign" {
			delete(s.personal, user)
		}
	}
	const who = "COALESCE(m.userid, o.userid)"
	err = k.db.Scan(ctx, fields, replace, fmt.Sprintf(`SELECT a.id, %[1]s, o.%[2]s
		FROM {%[3]s} a JOIN {%[3]s_overrides} o ON o.%[4]s = a.id LEFT JOIN {groups_members} m ON m.groupid = o.groupid
		WHERE a.course = ? AND %[1]s > 0%[5]s ORDER BY CASE WHEN m.userid IS NULL THEN 1 ELSE 0 END, %[6]s`,
		who, kind.deadline, modName, kind.key, k.about(who), order), k.CourseID)
	if err != nil || modName != "assign" {
		return all, err
	}
	return all, k.db.Scan(ctx, fields, replace, `SELECT a.id, f.userid, f.extensionduedate FROM {assign} a
		JOIN {assign_user_flags} f ON f.assignment = a.id WHERE a.course = ? AND f.extensionduedate > 0`+k.about("f.userid"), k.CourseID)
}
