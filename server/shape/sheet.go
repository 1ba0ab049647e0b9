package shape

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Sheet is a result as flat rows. A cell is nil, a scalar, or a list of those.
type Sheet struct {
	// Columns is nil for rows that came as bare lists.
	Columns []string
	Rows    [][]any
	// Beside is what the result says apart from its rows, such as its warnings.
	Beside Object
}

// attributes are the lists that describe their row, and so share it. The items
// of any other list are rows in their own right.
var attributes = words("roles groups customfields preferences enrolledcourses contacts dates tags " +
	"attachments introattachments introfiles files plugins configs enrollmentmethods filters courseformatoptions warnings")

// remarks are the members of a document that are about its rows.
var remarks = words(keyWarnings + " " + keyTimesIn + " skipped")

// SheetOf flattens what [View] made with [Options.ForSheet].
func SheetOf(view Object) (Sheet, error) {
	var f flattener
	var beside, body Object
	view, _ = Hints(view)
	for _, m := range view {
		if remarks[m.Name] {
			beside = append(beside, m)
		} else {
			body = append(body, m)
		}
	}
	var s Sheet
	if rows, ok := body.Get(keyRows).([]any); ok {
		header, _ := body.Get(keyColumns).([]any)
		s = f.sheetOf(records(header, rows))
		s.Beside = slices.DeleteFunc(body, func(m Member) bool { return m.Name == keyColumns || m.Name == keyRows })
	} else if len(body) == 1 && body[0].Name == keyResult {
		s = f.sheetOf(unfold(body[0].Value))
	} else {
		s = f.sheetOf(unfold(body))
	}
	s.Beside = append(beside, s.Beside...)
	return s, f.err
}

// SheetOfData flattens dynamic data. Its objects have no order, so the columns
// come in the order in which hint, such as a jq program, names them.
func SheetOfData(data any, hint string) (Sheet, error) {
	list, _ := data.([]any)
	if len(list) > 0 && !slices.ContainsFunc(list, func(item any) bool { _, ok := item.([]any); return !ok || holdsRecords(item) }) {
		s := Sheet{Rows: make([][]any, len(list))}
		for i, row := range list {
			s.Rows[i] = row.([]any)
		}
		return s, nil
	}
	// A later mention wins: a program names its output's fields last.
	rank := map[string]int{}
	for i, word := range nameInHint.FindAllString(hint, -1) {
		rank[strings.Trim(word, `"`)] = i + 1
	}
	var f flattener
	s := f.sheetOf(ordered(data, rank))
	return s, f.err
}

var nameInHint = regexp.MustCompile(`"[^"\\]*"|\w+`)

func ordered(data any, rank map[string]int) any {
	switch data := data.(type) {
	case []any:
		list := make([]any, len(data))
		for i, item := range data {
			list[i] = ordered(item, rank)
		}
		return list
	case map[string]any:
		o := make(Object, 0, len(data))
		for _, name := range slices.SortedFunc(maps.Keys(data), func(a, b string) int { return cmp.Or(rank[a]-rank[b], strings.Compare(a, b)) }) {
			o = append(o, Member{name, ordered(data[name], rank)})
		}
		return o
	}
	return data
}

// unfold turns a view's tables back into lists of objects.
func unfold(v any) any {
	switch v := v.(type) {
	case Object:
		header, isTable := v.Get(keyColumns).([]any)
		if rows, ok := v.Get(keyRows).([]any); ok && isTable && len(v) == 2 {
			return records(header, rows)
		}
		o := make(Object, len(v))
		for i, m := range v {
			o[i] = Member{m.Name, unfold(m.Value)}
		}
		return o
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = unfold(item)
		}
		return list
	}
	return ordered(v, nil)
}

func records(header, rows []any) []any {
	list := make([]any, len(rows))
	for i, item := range rows {
		row, _ := item.(Row)
		record := make(Object, len(header))
		for j, column := range header {
			var cell any
			if j < len(row) {
				cell = row[j]
			}
			if nested, ok := column.(Object); ok {
				inner, _ := cell.([]any)
				record[j] = Member{nested[0].Name, records(nested[0].Value.([]any), inner)}
			} else {
				record[j] = Member{column.(string), unfold(cell)}
			}
		}
		list[i] = record
	}
	return list
}

func holdsRecords(v any) bool {
	switch v := v.(type) {
	case Object, map[string]any:
		return true
	case []any:
		return slices.ContainsFunc(v, holdsRecords)
	}
	return false
}

// maxCells bounds the work of flattening. Rows repeat their parents' cells, so a
// small result can make a huge sheet.
const maxCells = 4_000_000

// flattener makes no more cells once it has an error.
type flattener struct {
	cells int
	err   error
}

// afford reports whether that many more cells may be made.
func (f *flattener) afford(cells int) bool {
	if f.cells += cells; f.cells > maxCells {
		f.err = errors.New("the result makes too many cells for one file: select fewer fields, or export it in parts")
	}
	return f.err == nil
}

func (f *flattener) sheetOf(data any) Sheet {
	s := Sheet{Columns: []string{}}
	var rows []Object
	if root, ok := data.(Object); ok {
		rows, s.Beside = f.rootRows(root)
	} else if data != nil {
		rows = f.rowsOf("", data)
	}
	position := map[string]int{}
	for _, row := range rows {
		for _, m := range row {
			if _, ok := position[m.Name]; !ok {
				position[m.Name] = len(s.Columns)
				s.Columns = append(s.Columns, m.Name)
			}
		}
	}
	if !f.afford(len(rows) * len(s.Columns)) {
		return Sheet{}
	}
	for _, row := range rows {
		cells := make([]any, len(s.Columns))
		for _, m := range row {
			cells[position[m.Name]] = m.Value
		}
		s.Rows = append(s.Rows, cells)
	}
	return s
}

// rootRows returns the rows of an outermost object's lists, and its other
// fields apart. An object without lists is itself the one row.
func (f *flattener) rootRows(root Object) (rows []Object, beside Object) {
	cells, lists := f.split("", root, false)
	if len(lists) == 0 {
		return []Object{cells}, nil
	}
	lists = slices.DeleteFunc(lists, func(m Member) bool { return len(m.Value.([]any)) == 0 })
	for _, list := range lists {
		if len(lists) == 1 {
			list.Name = ""
		}
		rows = append(rows, f.rowsOf(list.Name, list.Value)...)
	}
	return rows, cells
}

// rowsOf gives each item of a nested list a row, which repeats its parent's
// cells. The rows of sibling lists follow one another.
func (f *flattener) rowsOf(prefix string, data any) (rows []Object) {
	switch data := data.(type) {
	case []any:
		for _, item := range data {
			rows = append(rows, f.rowsOf(prefix, item)...)
		}
		return rows
	case Object:
		cells, lists := f.split(prefix, data, true)
		for _, list := range lists {
			for _, inner := range f.rowsOf(list.Name, list.Value) {
				if !f.afford(len(cells) + len(inner)) {
					return nil
				}
				rows = append(rows, slices.Concat(cells, inner))
			}
		}
		if rows == nil {
			return []Object{cells}
		}
		return rows
	}
	return []Object{{{cmp.Or(prefix, "value"), data}}}
}

// split parts an object into its own cells, under dotted names, and the lists
// that may give rows. Within a row, [attributes] become cells.
func (f *flattener) split(prefix string, o Object, inRow bool) (cells, lists Object) {
	for _, m := range o {
		if !f.afford(len(prefix) / 32) { // A long name costs as much as cells do.
			return nil, nil
		}
		name := join(prefix, m.Name)
		list, isList := m.Value.([]any)
		inner, isObject := m.Value.(Object)
		switch {
		case isObject:
			moreCells, moreLists := f.split(name, inner, true)
			cells, lists = append(cells, moreCells...), append(lists, moreLists...)
		case !isList || len(list) > 0 && !holdsRecords(list):
			cells = append(cells, Member{name, m.Value})
		case inRow && attributes[base(m.Name)]:
			cells = append(cells, f.pooled(name, list)...)
		default:
			lists = append(lists, Member{name, list})
		}
	}
	return cells, lists
}

// pooled returns a cell for each column of a list, with that column's values.
func (f *flattener) pooled(name string, list []any) Object {
	s := f.sheetOf(list)
	if !f.afford(len(s.Columns) * len(name) / 32) {
		return nil
	}
	cells := make(Object, len(s.Columns))
	for i, column := range s.Columns {
		values := make([]any, len(s.Rows))
		for j, row := range s.Rows {
			values[j] = row[i]
		}
		cells[i] = Member{join(name, column), values}
	}
	return cells
}

// CellText spells a cell of a [Sheet]. The values of a list keep their places.
func CellText(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return ""
	case string:
		return cell
	case float64:
		return strconv.FormatFloat(cell, 'f', -1, 64)
	case []any:
		parts := make([]string, len(cell))
		for i, value := range cell {
			parts[i] = CellText(value)
		}
		for len(parts) > 0 && parts[len(parts)-1] == "" {
			parts = parts[:len(parts)-1]
		}
		return strings.Join(parts, "; ")
	}
	text, _ := Marshal(cell) // A document's values always encode.
	return string(text)
}
