package writes_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/toolset"
)

type object = map[string]any

// user calls with one key.
type user struct {
	*servertest.Key
	t *testing.T
	// fill puts ids into arguments and expectations.
	fill func(string) string
}

func as(t *testing.T, b *servertest.Bedel, name string) user {
	t.Helper()
	return user{b.Key(t, keys.Spec{User: name, Write: true}), t, strings.Clone}
}

func (u user) shows(text string, wants ...string) {
	u.t.Helper()
	for _, want := range wants {
		contains(u.t, text, u.fill(want))
	}
}

// do makes a call that must run at once.
func (u user) do(tool, args string, wants ...string) string {
	u.t.Helper()
	result, err := u.Call(u.t.Context(), tool, u.fill(args))
	if err != nil || result.Preview != nil {
		u.t.Fatalf("%s %s: %s %v", tool, args, result.JSON, err)
	}
	u.shows(string(result.JSON), wants...)
	return string(result.JSON)
}

func (u user) refused(tool, args string, wants ...string) string {
	u.t.Helper()
	message := u.Refusal(u.t, tool, u.fill(args))
	u.shows(message, wants...)
	return message
}

// preview makes a call that must wait for confirmation.
func (u user) preview(tool, args string, wants ...string) *gateway.Preview {
	u.t.Helper()
	result, err := u.Call(u.t.Context(), tool, u.fill(args))
	if err != nil || result.Preview == nil {
		u.t.Fatalf("%s %s gave no preview: %s %v", tool, args, result.JSON, err)
	}
	u.shows(strings.Join(result.Preview.Lines, "\n"), wants...)
	return result.Preview
}

func confirming(tool, args, token string) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s,"confirm":%q}`, tool, args, token)
}

// confirm previews a call, which must show wants, and runs it.
func (u user) confirm(tool, args string, wants ...string) string {
	u.t.Helper()
	return u.do(toolset.Run, confirming(tool, args, u.preview(tool, args, wants...).Token))
}

var changeID = regexp.MustCompile(`(?:"change":\{"id":"|This is change )(\w+)`)

// undoing returns moodle_undo's arguments for a result or an error.
func undoing(t *testing.T, result string) string {
	t.Helper()
	match := changeID.FindStringSubmatch(result)
	if match == nil {
		t.Fatalf("no change id in: %s", result)
	}
	return `{"change":"` + match[1] + `"}`
}

func (u user) undo(result string, wants ...string) string {
	u.t.Helper()
	return u.confirm(gateway.UndoTool, undoing(u.t, result), wants...)
}

// contains looks in JSON text as in the strings that it holds.
func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.ReplaceAll(text, `\"`, `"`), want) {
			t.Errorf("%q is missing from: %s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, bad := range unwanted {
		if strings.Contains(text, bad) {
			t.Errorf("%q is in: %s", bad, text)
		}
	}
}

// stored returns the first column of a query's rows, joined by commas.
func stored(t *testing.T, b *servertest.Bedel, query string, args ...any) string {
	t.Helper()
	rows, err := b.Site.DB.Query(t.Context(), query, args...)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value *string
		if err := rows.Scan(&value); err != nil {
			t.Fatal(err)
		}
		if value == nil {
			value = new("NULL")
		}
		values = append(values, strings.TrimSuffix(*value, ".00000"))
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return strings.Join(values, ",")
}

func holds(t *testing.T, b *servertest.Bedel, want, query string, args ...any) {
	t.Helper()
	if got := stored(t, b, query, args...); got != want {
		t.Errorf("%s %v: got %q, want %q", query, args, got, want)
	}
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

var f = fmt.Sprintf

// gradeRow is one student's arguments. feedback is left out unless given.
func gradeRow(student any, grade float64, feedback ...string) string {
	row := f(`"userid":%v,"grade":%v,"attemptnumber":-1,"addattempt":false,"workflowstate":""`, student, grade)
	for _, text := range feedback {
		row += f(`,"plugindata":{"assignfeedbackcomments_editor":{"text":%s,"format":1}}`, encode(text))
	}
	return row
}

func oneGrade(assignment any, row string) string {
	return f(`{"assignmentid":%v,"applytoall":false,%s}`, assignment, row)
}

func manyGrades(assignment any, rows ...string) string {
	return f(`{"assignmentid":%v,"applytoall":false,"grades":[{%s}]}`, assignment, strings.Join(rows, "},{"))
}

const (
	saveGrade      = "mod_assign_save_grade"
	saveGrades     = "mod_assign_save_grades"
	saveExtensions = "mod_assign_save_user_extensions"
)
