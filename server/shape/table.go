package shape

import (
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// minHoistRows is the fewest rows for which a constant column moves to
// "every_row". Below it the saving is smaller than the explanation.
const minHoistRows = 4

// layout is the columns of a table. The tables nested in one column share a
// layout, so their header is written once.
type layout struct {
	columns []*column
	rows    int
}

type column struct {
	name string
	// through leads from a row's object to the object that holds field: nested
	// objects and pooled lists are flattened into dotted columns.
	through []string
	field   *field
	// nested is set for a list of objects.
	nested *layout

	filled int // rows in which it is not empty
	first  any
	varies bool
	kept   bool
}

func isTable(n *catalog.Node) bool {
	return n.Kind == catalog.List && n.Item != nil && n.Item.Kind == catalog.Object && !isWarnings(n)
}

func allObjects(list []any) bool {
	return !slices.ContainsFunc(list, func(item any) bool {
		_, ok := item.(map[string]any)
		return !ok && item != nil
	})
}

func newLayout(f *field) *layout {
	l := &layout{}
	l.add(f, "", nil)
	return l
}

func (l *layout) add(f *field, prefix string, through []string) {
	for _, c := range f.fields {
		name := join(prefix, c.node.Name)
		if c.node.Kind == catalog.Object || c.pooled {
			l.add(c, name, append(slices.Clip(through), c.node.Name))
			continue
		}
		col := &column{name: name, through: through, field: c}
		if isTable(c.node) {
			col.nested = newLayout(c)
			if only := col.only(); only != nil {
				col.name = join(name, only.name)
			}
		}
		l.columns = append(l.columns, col)
	}
}

// only returns the one plain column of a nested table that has no other. Such
// a table is shown as a list of values: "roles.shortname": ["student"].
func (c *column) only() *column {
	if c.nested != nil && len(c.nested.columns) == 1 && c.nested.columns[0].nested == nil {
		return c.nested.columns[0]
	}
	return nil
}

// table returns a list of objects as columns and rows.
func (v *viewer) table(f *field, list []any) Object {
	l := newLayout(f)
	return l.table(v.rows(l, list))
}

// table finishes rows whose every cell has been noted.
func (l *layout) table(rows []any) Object {
	var everyRow Object
	table := Object{{keyColumns, l.header("", &everyRow)}}
	if len(everyRow) > 0 {
		table = append(table, Member{keyEveryRow, everyRow})
	}
	l.compact(rows)
	return append(table, Member{keyRows, rows})
}

// rows fills every column, and notes which are empty or constant.
func (v *viewer) rows(l *layout, list []any) []any {
	rows := make([]any, len(list))
	n := len(l.columns)
	cells := make([]any, len(list)*n)
	for i, item := range list {
		row := Row(cells[i*n : (i+1)*n])
		object, _ := item.(map[string]any)
		for j, c := range l.columns {
			row[j] = v.cell(c, object)
			c.note(row[j])
			c.varies = c.varies || v.ForSheet // A sheet keeps its constant columns.
		}
		rows[i] = row
	}
	l.rows += len(list)
	return rows
}

func (v *viewer) cell(c *column, object map[string]any) any {
	for _, name := range c.through {
		object = pool(object[name])
	}
	data := object[c.field.node.Name]
	list, _ := data.([]any)
	if c.nested == nil || len(list) == 0 || !allObjects(list) {
		return v.value(c.field, c.field.node, data, object)
	}
	only := c.only()
	if only == nil {
		return v.rows(c.nested, list)
	}
	values := make([]any, len(list))
	for i, item := range list {
		inner, _ := item.(map[string]any)
		values[i] = v.cell(only, inner)
	}
	return values
}

// pool returns an object as it is, and a list of objects as one object whose
// lists are theirs joined.
func pool(data any) map[string]any {
	list, ok := data.([]any)
	if !ok {
		object, _ := data.(map[string]any)
		return object
	}
	pooled := map[string]any{}
	for _, item := range list {
		object, _ := item.(map[string]any)
		for name, value := range object {
			if more, ok := value.([]any); ok {
				joined, _ := pooled[name].([]any)
				pooled[name] = append(joined, more...)
			}
		}
	}
	return pooled
}

func (c *column) note(cell any) {
	if cell == nil {
		return
	}
	if c.filled++; c.filled == 1 {
		c.first = cell
	}
	c.varies = c.varies || !same(c.first, cell)
}

// same reports whether a and b are equal scalars, or equal lists of scalars.
func same(a, b any) bool {
	switch a := a.(type) {
	case bool, int64, float64, string:
		return a == b
	case []any:
		list, ok := b.([]any)
		return ok && slices.EqualFunc(a, list, same)
	}
	return false
}

func (c *column) named() bool {
	return c.field.named || c.only() != nil && c.only().field.named
}

// header decides which columns stay and returns their names. A nested table's
// name is an object that gives its columns. Constants go to everyRow.
func (l *layout) header(prefix string, everyRow *Object) []any {
	names := []any{}
	for _, c := range l.columns {
		switch {
		case c.filled == 0 && !c.named():
		case len(names) > 0 && !c.varies && c.filled == l.rows && l.rows >= minHoistRows && !c.named():
			*everyRow = append(*everyRow, Member{join(prefix, c.name), c.first})
		case c.nested != nil && c.only() == nil:
			c.kept = true
			names = append(names, Object{{c.name, c.nested.header(join(prefix, c.name), everyRow)}})
		default:
			c.kept = true
			names = append(names, c.name)
		}
	}
	return names
}

// compact removes from rows the columns that header left out, and the empty
// cells at the end of each.
func (l *layout) compact(rows []any) {
	for i, item := range rows {
		row, ok := item.(Row)
		if !ok {
			continue
		}
		out := row[:0]
		for j, c := range l.columns {
			if !c.kept {
				continue
			}
			if nested, ok := row[j].([]any); ok && c.nested != nil {
				c.nested.compact(nested)
			}
			out = append(out, row[j])
		}
		for len(out) > 1 && out[len(out)-1] == nil {
			out = out[:len(out)-1]
		}
		rows[i] = out
	}
}
