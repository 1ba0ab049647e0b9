package writes

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// record is a row by its column names, for tables whose columns differ between
// Moodle's releases and activity types. NULL columns are left out.
type record map[string]string

func (r record) int(column string) int64 {
	n, _ := strconv.ParseInt(r[column], 10, 64)
	return n
}

func records(ctx context.Context, c *gateway.Call, text string, args ...any) ([]record, error) {
	return moodledb.Collect(ctx, c.Session.Site().DB, func(rows *sql.Rows, r *record) error {
		columns, err := rows.Columns()
		if err != nil {
			return err
		}
		values := each(columns, func(string) any { return new(sql.NullString) })
		*r, err = record{}, rows.Scan(values...)
		for i, column := range columns {
			if value := values[i].(*sql.NullString); value.Valid {
				(*r)[column] = value.String
			}
		}
		return err
	}, text, args...)
}

// recordOf returns a table's row with that id, which is empty if there is none.
func recordOf(ctx context.Context, c *gateway.Call, table string, id int64) (record, error) {
	rows, err := records(ctx, c, `SELECT * FROM {`+table+`} WHERE id = ?`, id)
	if len(rows) == 0 {
		return record{}, err
	}
	return rows[0], nil
}

// readEach makes a [gateway.Kind]'s Read from one for a single thing, which
// returns nil for what the user may not see.
func readEach(read func(context.Context, *gateway.Call, gateway.Ref) (*gateway.Thing, error)) func(context.Context, *gateway.Call, []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
	return func(ctx context.Context, c *gateway.Call, refs []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
		things := map[gateway.Ref]gateway.Thing{}
		for _, ref := range refs {
			thing, err := read(ctx, c, ref)
			if err != nil {
				return nil, err
			}
			if thing != nil {
				things[ref] = *thing
			}
		}
		return things, nil
	}
}

// errUnseen leaves the decision to Moodle, which usually refuses such a write.
const errUnseen = gateway.Unverifiable("Moodle does not show your user what it would change")

// watch is [gateway.Plan.Read] for one thing, which the user must be able to see.
func watch(ctx context.Context, p *gateway.Plan, ref gateway.Ref) (gateway.Thing, error) {
	things, err := p.Read(ctx, ref)
	thing, ok := things[ref]
	if err == nil && !ok {
		err = errUnseen
	}
	return thing, err
}

// A setting is an argument that a function stores as it is, in the column of the
// same name.
type setting struct {
	name, label string
	form        form
}

type form int

const (
	asText form = iota
	// asRich text has its format in the column and argument name+"format".
	asRich
	asNumber
	asFlag
	asDate
	asSecret
)

func (s setting) value(c *gateway.Call, stored string, format int64) gateway.Value {
	n, _ := strconv.ParseInt(stored, 10, 64)
	switch s.form {
	case asRich:
		return richText(stored, format)
	case asNumber:
		return integer(n)
	case asFlag:
		return flag(n != 0)
	case asDate:
		return date(c, n)
	case asSecret:
		if stored != "" {
			return gateway.Value{Stored: stored, Shown: "(secret)"}
		}
	}
	return text(stored)
}

type settings []setting

func (all settings) cells(c *gateway.Call, r record) []gateway.Cell {
	return each(all, func(s setting) gateway.Cell { return cell(s.label, s.value(c, r[s.name], r.int(s.name+"format"))) })
}

// argument returns a scalar argument as a column would hold it.
func argument(value any) string {
	if on, ok := value.(bool); ok {
		return flag(on).Stored
	}
	return fmt.Sprint(value)
}

// want asks for the settings that args holds. Any argument that is neither a
// setting nor one of known is reported as unverified.
func (all settings) want(c *gateway.Call, p *gateway.Plan, ref gateway.Ref, now gateway.Thing, args object, known ...string) {
	for _, s := range all {
		known = append(known, s.name)
		value, given := args[s.name]
		if !given {
			continue
		}
		before := now.Value(s.label)
		format, ok := args[s.name+"format"].(int64)
		if !ok {
			format = before.Extra
		}
		switch after := s.value(c, argument(value), format); s.form {
		case asRich:
			wantText(p, ref, s.label, before, after)
		case asText:
			// A plain name can hold translations too.
			p.Want(ref, s.label, after)
			warnOfLoss(p, ref, s.label, before, after)
		default:
			p.Want(ref, s.label, after)
		}
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(args)), func(name string) bool { return slices.Contains(known, name) })
	if len(others) > 0 {
		unrecorded(c, p, strings.Join(others, ", "))
	}
}

// unrecorded says that part of a call is outside its check.
func unrecorded(c *gateway.Call, p *gateway.Plan, what string) {
	c.Note("Not verified, because Bedel does not read it back: %s.", what)
	p.Irreversible("the earlier value of " + what + " is not recorded")
}

// restore adds to args those of the settings that a target must change, and
// reports whether there were any.
func (all settings) restore(t gateway.Target, args object) bool {
	before := len(args)
	for _, s := range all {
		if value, ok := t.To[s.label]; ok {
			s.put(args, value)
		}
	}
	return len(args) > before
}

func (s setting) put(args object, value gateway.Value) {
	if s.form == asNumber || s.form == asFlag || s.form == asDate {
		args[s.name] = asInteger(value)
	} else {
		args[s.name] = value.Stored
	}
}

// keep fills in the present values of the settings that args leaves out.
func (all settings) keep(now gateway.Thing, args object) {
	for _, s := range all {
		if _, given := args[s.name]; !given {
			s.put(args, now.Value(s.label))
		}
	}
}

// after returns the number that a setting will hold once args are applied.
func (s setting) after(now gateway.Thing, args object) int64 {
	if n, ok := args[s.name].(int64); ok {
		return n
	}
	return asInteger(now.Value(s.label))
}

// inOrder refuses a call that would leave one date before another that it must
// follow. It leaves alone dates that the call does not touch.
func inOrder(c *gateway.Call, p *gateway.Plan, ref gateway.Ref, now gateway.Thing, args object, first, second setting) {
	early, late := first.after(now, args), second.after(now, args)
	if touched := args[first.name] != nil || args[second.name] != nil; touched && !p.Undoing && late != 0 && late < early {
		p.Refuse(ref, "the %s (%s) would be before the %s (%s): send %s and %s together, in order",
			second.label, date(c, late).Shown, first.label, date(c, early).Shown, first.name, second.name)
	}
}

// person is a user as previews name them.
type person struct {
	ID          int64
	First, Last string
}

func (u person) String() string { return fmt.Sprintf("%s %s (user %d)", u.First, u.Last, u.ID) }

// enrolled returns those of the users who have any enrolment in a course.
func enrolled(ctx context.Context, c *gateway.Call, course int64, users []int64) (map[int64]person, error) {
	return queryMap(ctx, c, func(u person) int64 { return u.ID }, `SELECT u.id, u.firstname, u.lastname FROM {user} u
		JOIN {user_enrolments} ue ON ue.userid = u.id JOIN {enrol} e ON e.id = ue.enrolid WHERE e.courseid = ? AND u.id IN (?)`, course, users)
}

func courseName(ctx context.Context, c *gateway.Call, id int64) (string, error) {
	return queryOne[string](ctx, c, `SELECT shortname FROM {course} WHERE id = ?`, id)
}

// ask makes a read call once for the whole request.
func ask(ctx context.Context, c *gateway.Call, function string, args object) (any, error) {
	return gateway.Once(c, fmt.Sprint(function, args), func() (any, error) { return c.Fetch(ctx, function, args) })
}

// at follows field names into dynamic data. It gives nil where one is missing.
func at(data any, path ...string) any {
	for _, name := range path {
		fields, _ := data.(object)
		data = fields[name]
	}
	return data
}

// numberAt is at for an integer. It gives 0 where there is none.
func numberAt(data any, path ...string) int64 {
	n, _ := at(data, path...).(int64)
	return n
}

// options is the name and value list that several of Moodle's functions take.
func options(pairs ...string) []any {
	var list []any
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, object{"name": pair[0], "value": pair[1]})
	}
	return list
}
