package fast

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/moodledb"
)

// gradebook is what the database holds of one course's grades.
type gradebook struct {
	items []*item
	// letters are the course's, highest first, if it or a context above has any.
	letters []letter
}

// The types of grade that have a value.
const (
	gradeValue = 1
	gradeScale = 2
)

// item is a column of the gradebook.
type item struct {
	id       int64
	min, max float64
	passMark bool
	format
	// source tells the items apart whose format comes from different settings.
	source format
	// ownBounds says that each grade has its own minimum and maximum. A total's
	// depend on which items the student has been graded on.
	ownBounds bool
	scale     []string
	grades    map[int64]*grade
}

// format says how an item's grades are written.
type format struct{ gradeType, display, decimals int }

// grade is one student's row for one item.
type grade struct {
	value, weight     sql.NullFloat64
	rawMin, rawMax    float64
	status            string
	locked            int64
	overridden        int64
	created, modified sql.NullInt64
	hasFeedback       bool
}

var noGrade = &grade{status: "unknown"}

func (it *item) gradeOf(user int64) *grade { return cmp.Or(it.grades[user], noGrade) }

type letter struct {
	from float64
	name string
}

// isHidden is the SQL condition for a column that holds 1, or a time until when.
func isHidden(column string) string { return "(" + column + " = 1 OR " + column + " >= ?)" }

// readGradebook reads all but the grades, and doubts a course that has anything
// hidden, a regrade pending or its calculations frozen at an old version.
func readGradebook(ctx context.Context, db *moodledb.DB, course int64) (*gradebook, error) {
	now := time.Now().Unix()
	var unusual int
	err := db.QueryRow(ctx, `SELECT
		(SELECT COUNT(*) FROM {grade_items} WHERE courseid = ? AND (needsupdate <> 0 OR `+isHidden("hidden")+`)) +
		(SELECT COUNT(*) FROM {grade_categories} WHERE courseid = ? AND `+isHidden("hidden")+`) +
		(SELECT COUNT(*) FROM {grade_grades} g JOIN {grade_items} i ON i.id = g.itemid WHERE i.courseid = ? AND `+isHidden("g.hidden")+`) +
		(SELECT COUNT(*) FROM {config} WHERE name = ?)`,
		course, now, course, now, course, now, "gradebook_calculations_freeze_"+strconv.FormatInt(course, 10)).Scan(&unusual)
	if err != nil {
		return nil, err
	}
	if unusual > 0 {
		return nil, doubt("hidden grades or a pending regrade")
	}
	book := &gradebook{}
	if book.items, err = readItems(ctx, db, course); err != nil {
		return nil, err
	}
	book.letters, err = readLetters(ctx, db, course)
	return book, err
}

func readItems(ctx context.Context, db *moodledb.DB, course int64) ([]*item, error) {
	type setting struct {
		name  string
		value sql.NullString
	}
	// The course's settings come last, and win.
	stored, err := moodledb.Collect(ctx, db, func(rows *sql.Rows, s *setting) error { return rows.Scan(new(int), &s.name, &s.value) },
		`SELECT 0, name, value FROM {config} WHERE name IN ('grade_displaytype', 'grade_decimalpoints', 'grade_minmaxtouse')
		UNION ALL SELECT 1, name, value FROM {grade_settings} WHERE courseid = ? ORDER BY 1`, course)
	if err != nil {
		return nil, err
	}
	settings := map[string]int{}
	for _, s := range stored {
		if n, err := strconv.Atoi(s.value.String); err == nil {
			settings[strings.TrimPrefix(s.name, "grade_")] = n
		}
	}
	const boundsFromGrade = 2
	return moodledb.Collect(ctx, db, func(rows *sql.Rows, out **item) error {
		it := &item{grades: map[int64]*grade{}}
		*out = it
		var pass float64
		var itemType, calculation, scale string
		if err := rows.Scan(&it.id, &itemType, &it.source.gradeType, &it.source.display, &it.source.decimals,
			&it.min, &it.max, &pass, &calculation, &scale); err != nil {
			return err
		}
		it.format, it.passMark = it.source, pass != it.min && (it.source.gradeType != gradeScale || pass != 0)
		it.display = cmp.Or(it.display, settings["displaytype"])
		if it.decimals < 0 {
			it.decimals = settings["decimalpoints"]
		}
		it.ownBounds = (itemType == "course" || itemType == "category") && calculation == "" || settings["minmaxtouse"] == boundsFromGrade
		it.scale = strings.Split(scale, ",")
		return nil
	}, `SELECT i.id, i.itemtype, i.gradetype, i.display, COALESCE(i.decimals, -1), i.grademin, i.grademax, i.gradepass,
		COALESCE(i.calculation, ''), COALESCE(s.scale, '')
		FROM {grade_items} i LEFT JOIN {scale} s ON s.id = i.scaleid WHERE i.courseid = ?`, course)
}

// defaultLetters are those of a site that has defined none.
var defaultLetters = []letter{
	{93, "A"}, {90, "A-"}, {87, "B+"}, {83, "B"}, {80, "B-"}, {77, "C+"}, {73, "C"}, {70, "C-"}, {67, "D+"}, {60, "D"}, {0, "F"},
}

// readLetters returns the letters of the nearest context that has any.
func readLetters(ctx context.Context, db *moodledb.DB, course int64) ([]letter, error) {
	var path string
	if err := db.QueryRow(ctx, "SELECT path FROM {context} WHERE contextlevel = 50 AND instanceid = ?", course).Scan(&path); err != nil {
		return nil, err
	}
	for _, part := range slices.Backward(strings.Split(strings.Trim(path, "/"), "/")) {
		contextID, err := strconv.ParseInt(part, 10, 64)
		if err != nil {
			return nil, doubt("a broken context")
		}
		letters, err := moodledb.Collect(ctx, db, func(rows *sql.Rows, l *letter) error { return rows.Scan(&l.from, &l.name) },
			"SELECT lowerboundary, letter FROM {grade_letters} WHERE contextid = ? ORDER BY lowerboundary DESC", contextID)
		if err != nil || len(letters) > 0 {
			return letters, err
		}
	}
	return defaultLetters, nil
}

// checkNoIcons doubts a course where Moodle puts icons beside grades: for a pass
// mark or, in versions that have them, a penalty.
func (b *gradebook) checkNoIcons(ctx context.Context, db *moodledb.DB, course int64) error {
	if slices.ContainsFunc(b.items, func(it *item) bool { return it.passMark }) {
		return doubt("pass and fail icons")
	}
	rows, err := db.Query(ctx, "SELECT * FROM {grade_grades} WHERE id = 0")
	if err != nil {
		return err
	}
	columns, err := rows.Columns()
	if err := errors.Join(err, rows.Err(), rows.Close()); err != nil || !slices.Contains(columns, "deductedmark") {
		return err
	}
	var penalties int
	err = db.QueryRow(ctx, `SELECT COUNT(*) FROM {grade_grades} g JOIN {grade_items} i ON i.id = g.itemid
		WHERE i.courseid = ? AND g.deductedmark > 0`, course).Scan(&penalties)
	if penalties > 0 {
		return doubt("penalty icons")
	}
	return err
}

func (b *gradebook) item(id int64) *item {
	if i := slices.IndexFunc(b.items, func(it *item) bool { return it.id == id }); i >= 0 {
		return b.items[i]
	}
	return nil
}

// readGrades reads the numbers. The same query looks again for what would have
// stopped [readGradebook], so that it holds for exactly these rows.
func (b *gradebook) readGrades(ctx context.Context, db *moodledb.DB, course int64) error {
	now := time.Now().Unix()
	rows, err := db.Query(ctx, `SELECT g.itemid, g.userid, g.finalgrade, g.rawgrademin, g.rawgrademax, g.aggregationstatus,
		g.aggregationweight, g.locked, g.overridden, g.timecreated, g.timemodified, g.feedback IS NOT NULL,
		i.needsupdate <> 0 OR `+isHidden("i.hidden")+` OR `+isHidden("g.hidden")+`
		FROM {grade_items} i JOIN {grade_grades} g ON g.itemid = i.id WHERE i.courseid = ?`, now, now, course)
	if err != nil {
		return err
	}
	defer rows.Close()
	var it *item
	for rows.Next() {
		var itemID, user int64
		var unusual bool
		g := &grade{}
		if err := rows.Scan(&itemID, &user, &g.value, &g.rawMin, &g.rawMax, &g.status, &g.weight, &g.locked, &g.overridden,
			&g.created, &g.modified, &g.hasFeedback, &unusual); err != nil {
			return err
		}
		if it == nil || it.id != itemID {
			it = b.item(itemID)
		}
		if it == nil || unusual {
			return doubt("the gradebook changed")
		}
		it.grades[user] = g
	}
	return rows.Err()
}

// kind is all that chooses between Moodle's ways of reporting a grade.
type kind struct {
	source                 format
	graded, weighted, used bool
	// otherBounds marks a grade stored with bounds that are not its item's. Which
	// are shown depends on a setting, and on the user's permissions.
	otherBounds, ownBounds bool
}

// kinds returns those of a student's grades, each once.
func (b *gradebook) kinds(user int64) []kind {
	var kinds []kind
	for _, it := range b.items {
		g := it.gradeOf(user)
		k := kind{
			source: it.source, graded: g.value.Valid, weighted: g.weight.Valid, used: g.counts(),
			otherBounds: g != noGrade && (g.rawMin != it.min || g.rawMax != it.max), ownBounds: it.ownBounds,
		}
		if !slices.Contains(kinds, k) {
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// counts reports whether the report has nothing to say about the grade's part in its total.
func (g *grade) counts() bool { return g.status == "used" || g.status == "unknown" }
