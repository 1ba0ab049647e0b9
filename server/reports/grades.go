package reports

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/fast"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

const gradeReport = "gradereport_user_get_grade_items"

var gradeSummary = report(gateway.Tool[gradeArgs, gradesResult]{
	Name:    "moodle_grade_summary",
	Summary: "Summarise a class's grades: averages, and the students who are failing or below a percentage; or a student's own",
	Role:    catalog.Student,
	Needs:   []string{gradeReport},
	Uses:    fast.Uses,
	Run:     runGrades,
})

type gradesResult struct {
	coverage
	Items []gradeRow `json:"items" doc:"Each course's total; for one course without below, its other grade items too"`
}

type gradeRow struct {
	courseRef
	Name     string   `json:"name"`
	CMID     int64    `json:"cmid,omitempty"`
	Max      *float64 `json:"max,omitempty" doc:"Absent if it differs between students"`
	Students int      `json:"students,omitempty"`
	statistics
	Values []scaleCount   `json:"scale_values,omitempty" doc:"How many have each value, in place of percentages"`
	Who    []gradeStudent `json:"who,omitempty" doc:"Lowest first. With below or cmid, or for the total of one small class."`
	Note   string         `json:"note,omitempty"`
}

type scaleCount struct {
	Value    string `json:"value"`
	Students int    `json:"students"`

	rank float64
}

type gradeStudent struct {
	score
	Value string `json:"value,omitempty" doc:"On a scale"`
}

func runGrades(ctx context.Context, c *gateway.Call, args gradeArgs) (result gradesResult, err error) {
	if err := args.check(); err != nil {
		return result, err
	}
	result.Items, result.coverage, err = cover(ctx, c, args.selection, args.CMID, func(ctx context.Context, k *course) ([]gradeRow, error) {
		// The total alone answers for many courses, and says who is below a mark.
		everyItem := k.chosen && args.Below == nil
		columns, err := k.gradebook(ctx, func(g entry) bool {
			if k.cmid != 0 {
				return g.cmid() == k.cmid
			}
			return everyItem || g.isTotal()
		})
		if err != nil {
			return nil, err
		}
		scales, err := moodledb.Collect(ctx, k.db, moodledb.Column[int64], "SELECT id FROM {grade_items} WHERE courseid = ? AND gradetype = 2", k.CourseID)
		var rows []gradeRow
		for _, col := range columns {
			rows = append(rows, k.gradeRow(col, slices.Contains(scales, col.id), args.Below))
		}
		switch {
		case err != nil || len(rows) > 0:
			return rows, err
		case k.cmid != 0:
			return nil, k.noActivity("graded activity")
		}
		return nil, denial("the course's grade report shows you no total")
	})
	return result, err
}

// An entry is one student's grade for one item, as Moodle's user report has it.
// A course's settings decide which of its fields are there.
type entry map[string]any

func (g entry) isTotal() bool           { return g["itemtype"] == "course" }
func (g entry) cmid() int64             { return field[int64](map[string]any(g), "cmid") }
func (g entry) text(name string) string { return field[string](map[string]any(g), name) }

func (g entry) number(name string) *float64 {
	switch n := g[name].(type) {
	case float64:
		return &n
	case int64:
		return new(float64(n))
	}
	return nil
}

var icons = regexp.MustCompile(`<[a-zA-Z/][^<>]*>`)

// percent prefers the numbers, because Moodle rounds its own to the item's decimals.
func (g entry) percent() *float64 {
	points, low, high := g.number("graderaw"), g.number("grademin"), g.number("grademax")
	if points != nil && low != nil && high != nil && *high > *low {
		return new(percent(*points-*low, *high-*low))
	}
	text := strings.TrimRight(g.text("percentageformatted"), " %\u00a0")
	if value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		return &value
	}
	return nil
}

// A column is one grade item with the entries of the students who have it.
type column struct {
	id       int64
	students []person
	entries  []entry
}

// gradebook returns the wanted items of the current students, the total first.
func (k *course) gradebook(ctx context.Context, wanted func(entry) bool) ([]*column, error) {
	var book any
	enrolled, err := k.current(ctx)
	if err != nil {
		return nil, err
	}
	if k.own {
		book, err = k.call.Fetch(ctx, gradeReport, map[string]any{"courseid": k.CourseID, "userid": k.me()})
	} else {
		book, err = fast.ClassGrades(ctx, k.call, k.CourseID, k.groupID)
	}
	if err != nil {
		return nil, err
	}
	var columns []*column
	byID, anyone := map[int64]*column{}, false
	for _, report := range field[[]any](book, "usergrades") {
		who := person{field[int64](report, "userid"), field[string](report, "userfullname")}
		if _, active := enrolled[who.UserID]; !active {
			continue
		}
		if anyone = true; k.own {
			who = k.myself()
		}
		for _, item := range field[[]any](report, "gradeitems") {
			g, _ := item.(map[string]any)
			if !wanted(g) {
				continue
			}
			id := field[int64](g, "id")
			if byID[id] == nil {
				at := len(columns)
				if entry(g).isTotal() {
					at = 0
				}
				byID[id] = &column{id: id}
				columns = slices.Insert(columns, at, byID[id])
			}
			col := byID[id]
			col.students, col.entries = append(col.students, who), append(col.entries, g)
		}
	}
	if !anyone {
		return nil, errNobody
	}
	return columns, nil
}

func (k *course) gradeRow(col *column, scale bool, below *float64) gradeRow {
	first := col.entries[0]
	row := gradeRow{courseRef: k.courseRef, Name: first.itemName(), CMID: first.cmid()}
	if row.Note = first.whyUnknown(); row.Note != "" {
		return row
	}
	listAll := below == nil && (k.own || k.cmid != 0 || k.chosen && first.isTotal() && len(col.entries) <= namesUnasked)
	var percents []float64
	graded, maxima := 0, map[float64]bool{}
	for i, g := range col.entries {
		s := gradeStudent{score: score{person: col.students[i]}}
		points := g.number("graderaw")
		if scale && points != nil {
			s.Value = strings.TrimSpace(icons.ReplaceAllString(g.text("gradeformatted"), ""))
			row.countValue(s.Value, *points)
			graded++
		} else if s.Percent = g.percent(); s.Percent != nil {
			percents = append(percents, *s.Percent)
			graded++
			if high := g.number("grademax"); high != nil {
				maxima[*high], row.Max = true, high
			}
			// Points out of different maxima would mislead.
			if points != nil && (k.own || !g.isTotal()) {
				s.Grade = new(round(*points))
			}
		}
		if listAll || s.isBelow(below) {
			row.Who = append(row.Who, s)
		}
	}
	slices.SortStableFunc(row.Who, func(a, b gradeStudent) int { return a.compare(b.score) })
	slices.SortFunc(row.Values, func(a, b scaleCount) int { return cmp.Compare(a.rank, b.rank) })
	if len(maxima) > 1 {
		row.Max, row.Note = nil, "each student's percentage is of their own maximum: ungraded work may not count against them"
	}
	if scale && below != nil {
		row.Note, below = "graded on a scale, to which below does not apply", nil
	}
	if k.own {
		row.Values = nil
		return row
	}
	row.Students, row.statistics = len(col.entries), summarise(percents, below)
	row.Graded = &graded
	return row
}

func (row *gradeRow) countValue(value string, rank float64) {
	if i := slices.IndexFunc(row.Values, func(c scaleCount) bool { return c.Value == value }); i >= 0 {
		row.Values[i].Students++
	} else {
		row.Values = append(row.Values, scaleCount{value, 1, rank})
	}
}

func (g entry) itemName() string {
	if name := g.text("itemname"); name != "" {
		return name
	}
	if g.isTotal() {
		return "Course total"
	}
	return "Category total"
}

// whyUnknown returns the reason, if any, why an item's entries hold no figures.
func (g entry) whyUnknown() string {
	_, hasPoints := g["graderaw"]
	_, hasRange := g["grademax"]
	_, hasPercent := g["percentageformatted"]
	switch {
	case g["gradeneedsupdate"] == true:
		return "not known: Moodle has yet to recalculate it"
	case !hasPercent && (!hasPoints || !hasRange):
		return "not known: the course's user report shows neither percentages nor grades with their ranges"
	}
	return ""
}

// field returns a member of a dynamic object, or zero if it has no such value.
func field[T any](object any, name string) T {
	members, _ := object.(map[string]any)
	value, _ := members[name].(T)
	return value
}
