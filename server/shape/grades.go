package shape

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// gradesFunction is the function whose default view is a grade table.
const gradesFunction = "gradereport_user_get_grade_items"

const cellsLegend = "points, in brackets after a letter or scale value; null is no grade; give userid for feedback"

// grade is one student's entry for one grade item, as Moodle reports it.
type grade map[string]any

func (g grade) text(name string) string {
	s, _ := g[name].(string)
	return s
}

func (g grade) number(name string) (float64, bool) {
	switch n := g[name].(type) {
	case float64:
		return n, true
	case int64:
		return float64(n), true
	}
	return 0, false
}

var anyTag = regexp.MustCompile(`<[a-zA-Z/][^<>]*>`)

// formatted returns one of Moodle's renderings of the grade without its pass,
// fail and penalty icons, or "" for its dash.
func (g grade) formatted(name string) string {
	s := g.text(name)
	if strings.Contains(s, "<") {
		s = anyTag.ReplaceAllString(s, "")
	}
	if s = strings.TrimSpace(unescape(s)); s == "-" {
		return ""
	}
	return s
}

// decimal reads a number as Moodle formats it in any language, and says how far
// rounding may have moved it.
func decimal(s string) (value, slack float64, ok bool) {
	s = strings.Replace(s, ",", ".", 1)
	value, err := strconv.ParseFloat(s, 64)
	_, fraction, _ := strings.Cut(s, ".")
	return value, 0.50001 * math.Pow10(-len(fraction)), err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

// cell returns the grade's points, or a string if there is more to say: the
// scale value or letter that the course displays, or that it does not count.
func (g grade) cell(sayHidden bool) any {
	points, graded := g.number("graderaw")
	_, hasPoints := g["graderaw"]
	_, hasDisplay := g["gradeformatted"]
	switch {
	case g != nil && !hasPoints && !hasDisplay:
		// The course has turned off the grade column of its user report.
		if g["percentageformatted"] == nil && g["lettergradeformatted"] == nil {
			return "not shown"
		}
		return nonEmpty(cmp.Or(g.formatted("percentageformatted"), g.formatted("lettergradeformatted")))
	case g["gradeneedsupdate"] == true:
		return "awaiting regrade"
	case !graded && g["gradeishidden"] == true && sayHidden:
		return "hidden"
	case !graded:
		return nil
	}
	isPoints := func(s string) bool {
		value, slack, ok := decimal(s)
		return ok && math.Abs(value-points) <= slack
	}
	shown := g.formatted("gradeformatted")
	var notes []string
	switch {
	case shown == "" || isPoints(shown):
		shown = ""
	case !slices.ContainsFunc(strings.FieldsFunc(shown, func(r rune) bool { return r == ' ' || r == '(' || r == ')' }), isPoints):
		notes = append(notes, strconv.FormatFloat(points, 'f', -1, 64))
	}
	if g["gradeishidden"] == true && sayHidden {
		notes = append(notes, "hidden")
	}
	if status := g.text("status"); status == "dropped" || status == "excluded" {
		notes = append(notes, status)
	}
	switch {
	case len(notes) > 0:
		return cmp.Or(shown, strconv.FormatFloat(points, 'f', -1, 64)) + " (" + strings.Join(notes, ", ") + ")"
	case shown != "":
		return shown
	}
	return points
}

// percent returns Moodle's percentage, or works it out if the report hides it.
func (g grade) percent() any {
	if value, _, ok := decimal(strings.TrimRight(g.formatted("percentageformatted"), " %\u00A0")); ok {
		return value
	}
	points, graded := g.number("graderaw")
	low, _ := g.number("grademin")
	if high, ok := g.number("grademax"); graded && ok && high > low {
		return math.Round((points-low)/(high-low)*10000) / 100
	}
	return nil
}

// gradeItem is a column of the gradebook.
type gradeItem struct {
	first grade
	label string
	// grades has an element for each student: nil if the item is not theirs.
	grades []grade
}

// bound returns the item's "grademin" or "grademax", and whether it differs
// between the students who have a grade. A total's does when they have been
// graded on different items.
func (it *gradeItem) bound(name string) (value any, varies bool) {
	for _, g := range it.grades {
		switch {
		case g["graderaw"] == nil:
		case value == nil:
			value = g[name]
		case !same(value, g[name]):
			return nil, true
		}
	}
	if value == nil {
		value = it.first[name]
	}
	return value, false
}

// hidden reports whether the item is hidden from every student.
func (it *gradeItem) hidden() bool {
	return !slices.ContainsFunc(it.grades, func(g grade) bool { return g != nil && g["gradeishidden"] != true })
}

// gradeItems returns every student's items, in the gradebook's order, under
// labels that tell them apart.
func (v *viewer) gradeItems(students []any) []*gradeItem {
	var items []*gradeItem
	byID := map[int64]*gradeItem{}
	uses := map[string]int{"userid": 1, "student": 1}
	for i, s := range students {
		student, _ := s.(map[string]any)
		list, _ := student["gradeitems"].([]any)
		var previous *gradeItem
		for _, entry := range list {
			g, _ := entry.(map[string]any)
			id, _ := g["id"].(int64)
			it := byID[id]
			if it == nil {
				it = &gradeItem{first: g, label: v.itemName(g), grades: make([]grade, len(students))}
				byID[id] = it
				uses[it.label]++
				items = slices.Insert(items, slices.Index(items, previous)+1, it)
			}
			it.grades[i], previous = g, it
		}
	}
	for _, it := range items {
		if uses[it.label] > 1 {
			it.label = fmt.Sprintf("%s #%v", it.label, it.first["id"])
		}
	}
	return items
}

func (v *viewer) itemName(g grade) string {
	if name := v.name(g["itemname"]); name != nil {
		return name.(string)
	}
	switch g.text("itemtype") {
	case "course":
		return "Course total"
	case "category":
		return "Category total"
	}
	return "Unnamed item"
}

func (v *viewer) name(data any) any {
	s, _ := data.(string)
	return nonEmpty(v.text(&field{text: prose}, s, nil))
}

func nonEmpty(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// kind is the activity's module, or else "manual", "category" or "course".
func (g grade) kind() any { return nonEmpty(cmp.Or(g.text("itemmodule"), g.text("itemtype"))) }

func nonZero(value any) any {
	if value == 0.0 || value == int64(0) || value == false {
		return nil
	}
	return value
}

// grades returns the gradebook: a student-by-item table for a class, and a
// table of items with their feedback for one student.
func (v *viewer) grades(students []any) Object {
	items := v.gradeItems(students)
	if len(students) == 1 {
		return v.studentGrades(students[0], items)
	}
	columns := []any{"userid", "student"}
	rows := make([]Row, len(students))
	for i, s := range students {
		student, _ := s.(map[string]any)
		rows[i] = append(make(Row, 0, len(items)+4), student["userid"], v.name(student["userfullname"]))
	}
	addColumn := func(it *gradeItem, suffix string, cell func(grade) any) {
		columns = append(columns, it.label+suffix)
		for i, g := range it.grades {
			rows[i] = append(rows[i], cell(g))
		}
	}
	var legend []Row
	for _, it := range items {
		hidden := it.hidden()
		addColumn(it, "", func(g grade) any { return g.cell(!hidden) })
		bounds := map[string]any{}
		for _, name := range []string{"min", "max"} {
			var varies bool
			if bounds[name], varies = it.bound("grade" + name); varies {
				bounds[name] = "per student"
				addColumn(it, " "+name, func(g grade) any {
					if g["graderaw"] == nil {
						return nil
					}
					return g["grade"+name]
				})
			}
		}
		if it.first["itemtype"] == "course" {
			addColumn(it, " %", grade.percent)
		}
		legend = append(legend, Row{
			it.first["id"], it.label, it.first.kind(), bounds["max"], it.first["cmid"], nonZero(bounds["min"]), nonZero(hidden),
		})
	}
	list := make([]any, len(rows))
	for i, row := range rows {
		list[i] = row
	}
	return Object{
		{"items", plainTable([]string{"id", "name", "type", "max", "cmid", "min", "hidden"}, legend)},
		{"cells", cellsLegend},
		{keyColumns, columns},
		{keyRows, list},
	}
}

func (v *viewer) studentGrades(s any, items []*gradeItem) Object {
	student, _ := s.(map[string]any)
	feedback := &field{text: prose, format: "feedbackformat"}
	var rows []Row
	for _, it := range items {
		g := it.first
		graded, _ := g["gradedategraded"].(int64)
		rows = append(rows, Row{
			g["id"], it.label, g.kind(), g["cmid"], g.cell(true), nonZero(g["grademin"]), g["grademax"], g.percent(),
			nonEmpty(g.formatted("lettergradeformatted")), nonZero(g["rank"]), nonEmpty(g.formatted("averageformatted")),
			v.clock.brief(graded), nonEmpty(v.text(feedback, g.text("feedback"), g)),
		})
	}
	names := []string{"id", "name", "type", "cmid", "grade", "min", "max", "percent", "letter", "rank", "class_average", "graded", "feedback"}
	return append(Object{{"userid", student["userid"]}, {"student", v.name(student["userfullname"])}}, plainTable(names, rows)...)
}

// plainTable returns rows as a table without its empty columns. A "grade"
// column always stays, to show that there is none.
func plainTable(names []string, rows []Row) Object {
	l := &layout{}
	for _, name := range names {
		l.columns = append(l.columns, &column{name: name, field: &field{named: name == "grade"}, varies: true})
	}
	list := make([]any, len(rows))
	for i, row := range rows {
		for j, c := range l.columns {
			c.note(row[j])
		}
		list[i] = row
	}
	return l.table(list)
}
