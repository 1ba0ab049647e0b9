package demosite

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

const prefix = "mdl_"

var tableNames = strings.NewReplacer("{", prefix, "}", "")

// A row is a database record, a call's arguments or a part of its result. Their
// shapes come from the catalogue at run time. A missing field reads as zero.
type row map[string]any

func (r row) int(name string) int64   { return number(r[name]) }
func (r row) is(name string) bool     { return r.int(name) != 0 }
func (r row) text(name string) string { s, _ := r[name].(string); return s }
func (r row) list(name string) []any  { l, _ := r[name].([]any); return l }
func (r row) object(name string) row  { o, _ := r[name].(row); return o }

func (r row) objects(name string) []row {
	var rows []row
	for _, item := range r.list(name) {
		rows = append(rows, item.(row))
	}
	return rows
}

// options returns a call's list of name and value pairs as one row of strings.
func (r row) options() row {
	options := row{}
	for _, o := range r.objects("options") {
		options[o.text("name")] = o["value"]
	}
	return options
}

func number(v any) int64 {
	var n int64
	switch v := v.(type) {
	case int64:
		n = v
	case int:
		n = int64(v)
	case float64:
		n = int64(v)
	case bool:
		if v {
			n = 1
		}
	case string:
		_, _ = fmt.Sscan(v, &n) // As in PHP, other text counts as zero.
	}
	return n
}

// window returns count rows from an offset; all of the rest if count is not positive.
func window(rows []row, from, count int64) []row {
	rows = rows[min(max(from, 0), int64(len(rows))):]
	if count > 0 && count < int64(len(rows)) {
		return rows[:count]
	}
	return rows
}

func warning(item string, id any, code, message string) row {
	return row{"item": item, "itemid": id, "warningcode": code, "message": message}
}

// An exception is Moodle's refusal of a call.
type exception struct {
	Class   string `json:"exception"`
	Code    string `json:"errorcode"`
	Message string `json:"message"`
}

func (e *exception) Error() string { return e.Message }

func refusal(code, message string) *exception { return &exception{"moodle_exception", code, message} }

func invalidParameter(detail string) *exception {
	return &exception{"invalid_parameter_exception", "invalidparameter", "Invalid parameter: " + detail}
}

// notSimulated refuses what a real site would do but the simulator does not.
func notSimulated(what string) *exception {
	return refusal("notsimulated", what+" is not simulated in the demo school; it needs a real Moodle. Simulated: "+strings.Join(Functions(), ", "))
}

var (
	errNoRecord     = &exception{"dml_missing_record_exception", "invalidrecord", "There is no such record."}
	errNoPermission = &exception{"required_capability_exception", "nopermissions", "Your role does not allow that."}
	errNotEnrolled  = &exception{"require_login_exception", "requireloginerror", "You cannot enter that course or activity."}
	errCourse       = refusal("errorcoursecontextnotvalid", "You cannot enter that course.")
)

// A call is one transaction on the simulated site. It keeps its first error,
// after which queries do nothing and the transaction is rolled back, so a
// function reads straight through, like one that may throw.
type call struct {
	ctx  context.Context
	tx   *sql.Tx
	url  string
	user row // The token's user, with its externalserviceid.
	err  error
}

// require fails the call with err unless ok.
func (c *call) require(ok bool, err error) {
	if !ok && c.err == nil {
		c.err = err
	}
}

func (c *call) rows(query string, args ...any) []row {
	if c.err != nil {
		return nil
	}
	var all []row
	all, c.err = c.query(query, args)
	return all
}

func (c *call) query(query string, args []any) ([]row, error) {
	rows, err := c.tx.QueryContext(c.ctx, tableNames.Replace(query), args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	var all []row
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		r := make(row, len(columns))
		for i, name := range columns {
			r[name] = values[i]
		}
		all = append(all, r)
	}
	return all, rows.Err()
}

// find returns the first row of a query, or nil.
func (c *call) find(query string, args ...any) row {
	if rows := c.rows(query, args...); len(rows) > 0 {
		return rows[0]
	}
	return nil
}

// record returns the row of a table with that id, which must exist.
func (c *call) record(table string, id any) row {
	r := c.find("SELECT * FROM {"+table+"} WHERE id = ?", id)
	if r == nil {
		c.require(false, errNoRecord)
		return row{}
	}
	return r
}

// column returns the values of a query whose one column is named id.
func (c *call) column(query string, args ...any) []any {
	var values []any
	for _, r := range c.rows(query, args...) {
		values = append(values, r["id"])
	}
	return values
}

// exec runs a statement and returns the id of the row that it inserted.
func (c *call) exec(statement string, args ...any) int64 {
	if c.err != nil {
		return 0
	}
	var result sql.Result
	if result, c.err = c.tx.ExecContext(c.ctx, tableNames.Replace(statement), args...); c.err != nil {
		return 0
	}
	var id int64
	id, c.err = result.LastInsertId()
	return id
}

// insert adds a row to a table and returns its id.
func (c *call) insert(table string, r row) int64 {
	var columns []string
	var values []any
	for name, v := range r {
		columns, values = append(columns, name), append(values, v)
	}
	marks := strings.Repeat(", ?", len(r))[2:]
	return c.exec("INSERT INTO {"+table+"} ("+strings.Join(columns, ", ")+") VALUES ("+marks+")", values...)
}

func (c *call) me() int64     { return c.user.int("id") }
func (c *call) isAdmin() bool { return c.me() == adminID }

// role returns the caller's highest role in a course, or 0 if they cannot enter it.
func (c *call) role(course any) catalog.Role {
	if c.isAdmin() {
		return catalog.Admin
	}
	held := c.rows(`SELECT r.archetype FROM participants p
		LEFT JOIN {role_assignments} ra ON ra.contextid = p.contextid AND ra.userid = p.userid LEFT JOIN {role} r ON r.id = ra.roleid
		WHERE p.courseid = ? AND p.userid = ? AND p.active`, course, c.me())
	var highest catalog.Role
	if len(held) > 0 || number(course) == siteCourse {
		highest = catalog.User
	}
	for _, r := range held {
		var role catalog.Role
		if role.UnmarshalText([]byte(r.text("archetype"))) == nil {
			highest = max(highest, role)
		}
	}
	return highest
}

// enter fails the call unless the caller holds at least that role in the course.
// Moodle's functions differ in how they refuse an outsider.
func (c *call) enter(course any, least catalog.Role, outsider error) catalog.Role {
	c.record("course", course)
	role := c.role(course)
	c.require(role != 0, outsider)
	c.require(role >= least, errNoPermission)
	return role
}

// coursesOrMine returns the given course ids, or without any the caller's own.
func (c *call) coursesOrMine(ids []any) []any {
	if len(ids) > 0 {
		return ids
	}
	return c.column("SELECT courseid AS id FROM participants WHERE userid = ? AND active ORDER BY 1", c.me())
}

func (c *call) link(format string, args ...any) string { return c.url + fmt.Sprintf(format, args...) }
