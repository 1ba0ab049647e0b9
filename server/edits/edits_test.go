package edits_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

const (
	importGrades = "moodle_import_grades"
	shiftDates   = "moodle_shift_dates"
	editText     = "moodle_edit_text"
)

var f = fmt.Sprintf

// user calls with one key.
type user struct {
	*servertest.Key
	t *testing.T
	b *servertest.Bedel
}

func as(t *testing.T, b *servertest.Bedel, spec keys.Spec) user {
	t.Helper()
	spec.Write = true
	return user{b.Key(t, spec), t, b}
}

func (u user) in(t *testing.T) user {
	u.t = t
	return u
}

func (u user) contains(text string, wants ...string) string {
	u.t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.ReplaceAll(text, `\"`, `"`), want) {
			u.t.Errorf("%q is missing from: %s", want, text)
		}
	}
	return text
}

func (u user) refused(tool, args string, wants ...string) string {
	u.t.Helper()
	return u.contains(u.Refusal(u.t, tool, args), wants...)
}

// preview makes a call that must wait, and returns the request that confirms it.
func (u user) preview(tool, args string, wants ...string) gateway.Request {
	u.t.Helper()
	arguments, err := catalog.ParseArguments([]byte(args))
	if err != nil {
		u.t.Fatal(err)
	}
	req := gateway.Request{Tool: tool, Arguments: arguments}
	result, err := u.Run(u.t.Context(), req)
	if err != nil || result.Preview == nil {
		u.t.Fatalf("%s %s gave no preview: %s %v", tool, args, result.JSON, err)
	}
	u.contains(strings.Join(result.Preview.Lines, "\n"), wants...)
	req.Confirm = result.Preview.Token
	return req
}

func (u user) run(req gateway.Request, wants ...string) string {
	u.t.Helper()
	result, err := u.Run(u.t.Context(), req)
	if err != nil {
		u.t.Fatalf("%s: %v", req.Tool, err)
	}
	return u.contains(string(result.JSON), wants...)
}

func (u user) fails(req gateway.Request, wants ...string) string {
	u.t.Helper()
	result, err := u.Run(u.t.Context(), req)
	if err == nil {
		u.t.Fatalf("%s did not fail: %s", req.Tool, result.JSON)
	}
	return u.contains(err.Error(), wants...)
}

var changeID = regexp.MustCompile(`(?:"change":\{"id":"|This is change )(\w+)`)

// undo reverses the change that a result or an error names.
func (u user) undo(result string) string {
	u.t.Helper()
	match := changeID.FindStringSubmatch(result)
	if match == nil {
		u.t.Fatalf("no change id in: %s", result)
	}
	return u.run(u.preview(gateway.UndoTool, f(`{"change":%q}`, match[1])))
}

// upload returns the fileUrl of a file with that content.
func (u user) upload(content string) string {
	u.t.Helper()
	session, err := u.Open(u.t.Context())
	if err != nil {
		u.t.Fatal(err)
	}
	slot, err := u.b.Files.Save(u.t.Context(), session.Key, "grades.csv", strings.NewReader(content))
	if err != nil {
		u.t.Fatal(err)
	}
	return slot.FileURL
}

// stored returns a query's rows, with spaces between rows and colons between columns.
func (u user) stored(query string, args ...any) string {
	u.t.Helper()
	rows, err := u.b.Site.DB.Query(u.t.Context(), query, args...)
	if err != nil {
		u.t.Fatal(err)
	}
	defer rows.Close()
	var lines []string
	for columns, _ := rows.Columns(); rows.Next(); {
		values, fields := make([]*string, len(columns)), make([]any, len(columns))
		for i := range values {
			fields[i] = &values[i]
		}
		if err := rows.Scan(fields...); err != nil {
			u.t.Fatal(err)
		}
		var line []string
		for _, value := range values {
			if value != nil {
				line = append(line, strings.TrimSuffix(*value, ".00000"))
			}
		}
		lines = append(lines, strings.Join(line, ":"))
	}
	if err := rows.Err(); err != nil {
		u.t.Fatal(err)
	}
	return strings.Join(lines, " ")
}

func (u user) holds(want, query string, args ...any) {
	u.t.Helper()
	if got := u.stored(query, args...); got != want {
		u.t.Errorf("%s %v:\n got %q\nwant %q", query, args, got, want)
	}
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// marks lists an assignment's grades and feedback.
const marks = `SELECT g.grade, NULLIF(f.commenttext, '') FROM {assign_grades} g LEFT JOIN {assignfeedback_comments} f ON f.grade = g.id
	WHERE g.assignment = ? AND (g.grade >= 0 OR f.commenttext <> '') ORDER BY g.userid`

func TestImportOnTheSimulatedSchool(t *testing.T) {
	u := as(t, servertest.Demo(t), keys.Spec{User: "teacher", Courses: []string{"BIO101"}, Tools: []string{importGrades, gateway.UndoTool}})
	id := u.stored(`SELECT MAX(id) FROM {assign} WHERE course = 2`)
	call := func(file, more string) string {
		return f(`{"assignmentid":%s,"fileurl":%q%s}`, id, u.upload(file), more)
	}

	faulty := "Name;Nota\nAna Sample;150\nNobody Here;1\nBen Example;8,5\nexample, ben;2"
	u.refused(importGrades, call(faulty, ""), "nothing was imported: 3 rows", "line 2: Ana Sample", "150 is outside", `line 3: "Nobody Here"`, "line 5: Ben Example")
	first := u.run(u.preview(importGrades, call(faulty, `,"skiplines":[2,3,5]`), "for 1 student", "no grade → 8.5", "skipped): line 2-3, 5"), `"saved",1,"4"`)
	u.holds("8.5", marks, id)

	rows := f(`{"assignmentid":%s,"rows":[{"student":"student1","grade":7,"feedback":"Good"},{"student":"student2","grade":"9"},{"student":"student3"}]}`, id)
	stale := u.preview(importGrades, rows, "8.5 → 9")
	u.undo(first)
	u.fails(stale, "differ from the preview's")
	second := u.run(u.preview(importGrades, rows), `"saved",2,"1-2"`, `"no grade or feedback given",1,"3"`)
	u.holds("7:<p>Good</p> 9", marks, id)
	u.contains(u.Text(t, importGrades, rows), `"already so"`)
	u.undo(second)
	u.holds("", marks, id)

	u.refused(importGrades, f(`{"assignmentid":%s,"rows":[{"student":"student1","grade":1}]}`, u.stored(`SELECT MAX(id) FROM {assign}`)), "course")
	u.refused(importGrades, f(`{"assignmentid":%s}`, id), "either rows or a fileurl")
	u.refused(importGrades, f(`{"assignmentid":%s,"fileurl":"https://example.com/grades.csv"}`, id), "not a fileUrl of this key")
}

func TestWithoutThePlugin(t *testing.T) {
	b := servertest.Demo(t)
	if err := b.Demo.Exec(t.Context(), `DELETE FROM {external_services_functions} WHERE functionname LIKE 'local_mcpconnector%'`); err != nil {
		t.Fatal(err)
	}
	if err := b.Demo.Exec(t.Context(), `UPDATE {course_sections} SET summary = 'Cells'`); err != nil {
		t.Fatal(err)
	}
	u := as(t, b, keys.Spec{User: "teacher"})
	u.refused(editText, `{"courseid":2,"sectionnum":1,"find":"Cells","replace":"Genes"}`, "takes the plugin")
	u.contains(u.Text(t, shiftDates, `{"courseid":2,"weeks":1}`), "Nothing was moved", "Food web poster", "takes the plugin")
	u.refused(shiftDates, `{"courseid":2}`, "give days or weeks")
	u.refused(shiftDates, `{"courseid":2,"days":1,"cmids":[]}`, "cmids")
	u.refused(shiftDates, `{"courseid":2,"days":1,"cmids":[9999]}`, "no activity with the cmid 9999")
	u.refused(editText, `{"courseid":2,"sectionnum":99,"find":"a","replace":"b"}`, "has no section 99")
	u.refused(editText, `{"find":"a","replace":"b"}`, "give an activity's cmid")
}
