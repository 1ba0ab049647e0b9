package catalog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/google/go-cmp/cmp"
)

var parsedReference = sync.OnceValues(func() (*catalog.Catalog, error) { return catalog.Parse(gen.Catalog) })

func referenceCatalog(t testing.TB) *catalog.Catalog {
	t.Helper()
	c, err := parsedReference()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func valueNode(name, typ string) *catalog.Node {
	return &catalog.Node{Name: name, Kind: catalog.Value, Type: typ, Nullable: true}
}

func objectNode(name string, fields ...*catalog.Node) *catalog.Node {
	return &catalog.Node{Name: name, Kind: catalog.Object, Fields: fields}
}

func listNode(name string, item *catalog.Node) *catalog.Node {
	return &catalog.Node{Name: name, Kind: catalog.List, Item: item}
}

func optionalNode(n *catalog.Node) *catalog.Node {
	n.Presence = catalog.Optional
	return n
}

func defaultedNode(n *catalog.Node, value string) *catalog.Node {
	n.Presence, n.Default = catalog.Defaulted, json.RawMessage(value)
	return n
}

func functionOf(fields ...*catalog.Node) *catalog.Function {
	return &catalog.Function{Name: "local_demo_do", Params: objectNode("", fields...)}
}

func mustParse(t testing.TB, text string) map[string]any {
	t.Helper()
	args, err := catalog.ParseArguments([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return args
}

func TestCheckNormalises(t *testing.T) {
	tests := []struct{ function, in, want string }{
		{"core_course_get_contents", `{"courseid":"4"}`, `{"courseid":4}`},
		{"core_course_get_contents", `{"courseId":4.0,"options":[]}`, `{"courseid":4}`},
		{"core_course_get_contents", `{"course_id":" 4 ","options":null}`, `{"courseid":4}`},
		{"core_course_get_contents", `{"Course ID":"4.0"}`, `{"courseid":4}`},
		{"core_course_get_contents", `{"courseid":9007199254740993}`, `{"courseid":9007199254740993}`},
		{"core_course_get_contents", `{"courseid":4,"options":{"name":"cmid","value":7}}`, `{"courseid":4,"options":[{"name":"cmid","value":"7"}]}`},
		{"core_course_get_contents", `{"courseid":4,"options":{"excludemodules":false,"cmid":7}}`,
			`{"courseid":4,"options":[{"name":"cmid","value":"7"},{"name":"excludemodules","value":"0"}]}`},
		{"core_course_get_contents", `{"courseid":4,"options":{}}`, `{"courseid":4}`},
		{"core_course_get_courses", `{"options":{}}`, `{}`},
		{"core_course_get_courses", `{"options":[]}`, `{}`},
		{"core_course_get_courses", `{"options":"{\"ids\":[\"2\"]}"}`, `{"options":{"ids":[2]}}`},
		{"core_enrol_get_users_courses", `{"userid":7,"returnusercount":"False"}`, `{"userid":7,"returnusercount":false}`},
		{"core_enrol_get_users_courses", `{"userid":7,"returnusercount":1}`, `{"userid":7,"returnusercount":true}`},
		{"mod_assign_get_assignments", `{"courseids":4,"capabilities":[]}`, `{"courseids":[4]}`},
		{"mod_assign_get_assignments", `{"courseids":"[4, 5]"}`, `{"courseids":[4,5]}`},
		{"core_user_get_users_by_field", `{"field":"id","values":[3,2.5,1e21]}`, `{"field":"id","values":["3","2.5","1000000000000000000000"]}`},
		{"core_user_get_users_by_field", `{"field":"idnumber","values":"[A] 007"}`, `{"field":"idnumber","values":["[A] 007"]}`},
		{"core_course_update_courses", `{"courses":{"id":4,"visible":false,"showgrades":"true"}}`, `{"courses":[{"id":4,"visible":0,"showgrades":1}]}`},
		{"core_group_create_groups", `{"groups":[{"courseid":4,"name":"x < 5 > y","description":""}]}`, `{"groups":[{"courseid":4,"name":"x < 5 > y","description":""}]}`},
		{"core_grades_update_grades", `{"source":"s","courseid":4,"component":"mod_assign","activityid":1,"itemnumber":0,"grades":[{"studentid":3,"grade":"7"}]}`,
			`{"source":"s","courseid":4,"component":"mod_assign","activityid":1,"itemnumber":0,"grades":[{"studentid":3,"grade":7.0}]}`},
	}
	for _, tt := range tests {
		args := mustParse(t, tt.in)
		got, err := referenceCatalog(t).Function(tt.function).Check(args)
		if err != nil {
			t.Errorf("%s: %v", tt.in, err)
			continue
		}
		if diff := cmp.Diff(mustParse(t, tt.want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.in, diff)
		}
		if !cmp.Equal(args, mustParse(t, tt.in)) {
			t.Errorf("%s: the caller's arguments were changed", tt.in)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	tests := []struct{ function, in, want string }{
		{"core_enrol_get_users_courses", `{"userid":7,"colour":"red"}`, "colour is not a known field: use userid, returnusercount"},
		{"core_enrol_get_users_courses", `{"usrid":7}`, "did you mean userid?; userid is required: give a whole number"},
		{"core_enrol_get_users_courses", `{"userid":7,"userId":8}`, "given twice"},
		{"core_enrol_get_users_courses", `{"userid":null}`, "userid must be a whole number (got null)"},
		{"core_enrol_get_users_courses", `{"userid":true}`, "userid must be a whole number (got true)"},
		{"core_enrol_get_users_courses", `{"userid":7.5}`, "userid must be a whole number"},
		{"core_enrol_get_users_courses", `{"userid":"1.000"}`, "userid must be a whole number"},
		{"core_enrol_get_users_courses", `{"userid":""}`, "userid must be a whole number"},
		{"core_enrol_get_users_courses", `{"userid":9007199254740993.0}`, "userid must be a whole number"},
		{"core_enrol_get_users_courses", `{"userid":[7]}`, "(got a list)"},
		{"core_enrol_get_users_courses", `{"userid":7,"returnusercount":2}`, "must be true or false"},
		{"core_course_get_contents", `{"courseid":4,"options[0][name]":"x"}`, "not a known field"},
		{"core_course_get_contents", `{"courseid":4,"wsfunction":"x"}`, "not a known field"},
		{"core_course_get_contents", `{"id":4}`, "did you mean courseid?"},
		{"core_course_get_courses", `{"options":{"ids":[]}}`, "options.ids is empty"},
		{"core_course_get_courses", `{"options":{"ids":"[]"}}`, "options.ids is empty"},
		{"core_course_get_courses", `{"options":{"ids":[null]}}`, "options.ids[0] must be a whole number"},
		{"core_course_get_courses", `{"ids":[2]}`, "did you mean options.ids?"},
		{"mod_assign_get_assignments", `{"courseids":[]}`, "often means everything"},
		{"mod_assign_get_assignments", `{"courseids":{}}`, "courseids[0] must be a whole number"},
		{"mod_assign_get_assignments", `{"courseids":"1,000"}`, "courseids[0] must be a whole number"},
		{"mod_assign_get_assignments", `{"courseid":4}`, "did you mean courseids?"},
		{"core_group_create_groups", `{"groups":[]}`, "groups is empty"},
		{"core_group_create_groups", `{"name":"A"}`, "did you mean groups[0].name?"},
		{"core_group_create_groups", `{"groups":[{"courseid":4,"name":"x<5","description":""}]}`, `groups[0].name is plain text`},
		{"core_group_create_groups", `{"groups":[{"courseid":4,"name":true,"description":""}]}`, `groups[0].name must be text`},
		{"core_group_create_groups", `{"groups":[{"courseid":4,"name":"A","description":"\u0000"}]}`, `NUL`},
		{"core_user_update_users", `{"users":[{"id":3,"username":"Ana"}]}`, `users[0].username must be in lower case`},
		{"mod_quiz_save_overrides", `{"data":{"quizid":1,"overrides":[{"userid":3},{}]}}`, "data.overrides[1] is empty"},
		{"mod_quiz_save_overrides", `{"data":{"quizid":1,"overrides":[{"userid":null}]}}`, "data.overrides[0] is empty"},
		{"mod_assign_save_submission", `{"assignmentid":1,"plugindata":{}}`, "plugindata is empty"},
	}
	for _, tt := range tests {
		got, err := referenceCatalog(t).Function(tt.function).Check(mustParse(t, tt.in))
		if err == nil || got != nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, %v; want an error with %q", tt.in, got, err, tt.want)
		}
	}
}

func TestCheckRequiresTopLevelOptional(t *testing.T) {
	f := functionOf(valueNode("from", "int"), optionalNode(valueNode("note", "text")), valueNode("to", "int"))
	for _, in := range []string{`{"from":1,"to":2}`, `{"from":1,"note":null,"to":2}`} {
		if _, err := f.Check(mustParse(t, in)); err == nil || !strings.Contains(err.Error(), ": note ") {
			t.Errorf("%s: got %v, want a refusal that names note", in, err)
		}
	}
}

func TestCheckDoesNotSwapEmptyForADefault(t *testing.T) {
	field := optionalNode(valueNode("a", "int"))
	f := functionOf(defaultedNode(objectNode("one", field), `{"a":1}`), defaultedNode(listNode("many", objectNode("", field)), `[{"a":1}]`))
	for _, in := range []string{`{"one":{}}`, `{"many":[]}`} {
		if got, err := f.Check(mustParse(t, in)); err == nil {
			t.Errorf("%s: got %v, want a refusal", in, got)
		}
	}
}

func TestCheckDoesNotGuessBetweenSimilarNames(t *testing.T) {
	f := functionOf(defaultedNode(valueNode("userid", "int"), "0"), defaultedNode(valueNode("user_id", "int"), "0"))
	if got, err := f.Check(mustParse(t, `{"userId":1}`)); err == nil {
		t.Errorf("got %v, want a refusal", got)
	}
}

func TestCheckCapsItsReport(t *testing.T) {
	f := referenceCatalog(t).Function("core_group_create_groups")
	groups := strings.Repeat(`{"courseid":"x","name":"A","description":""},`, 500)
	_, err := f.Check(mustParse(t, `{"groups":[`+groups+`{"courseid":4,"description":""}]}`))
	report, ok := errors.AsType[*catalog.ArgumentError](err)
	if !ok || !report.More || len(report.Problems) != 4 || report.Problems[3].Path != "groups[500].name" {
		t.Errorf("a repeated mistake hid another: %v", err)
	}

	args := map[string]any{}
	for i := range 5000 {
		args[fmt.Sprint(i, strings.Repeat("long\n", 100))] = int64(1)
	}
	if _, err := f.Check(args); err == nil || len(err.Error()) > 2500 || strings.Contains(err.Error(), "\n") {
		t.Errorf("want a short error on one line, got %v", err)
	}
}

func TestCheckKeepsSecretsAndLongValuesOutOfErrors(t *testing.T) {
	f := functionOf(valueNode("password", "alpha"), valueNode("enrolmentkey", "int"), valueNode("note", "text"),
		listNode("data", objectNode("", valueNode("name", "raw"), valueNode("value", "alpha"))),
		listNode("users", objectNode("", valueNode("password", "raw"))))
	_, err := f.Check(mustParse(t, `{"users":"[{\"password\":\"hunter2\"","password":"hunter2","enrolmentkey":"hunter2","passwrd":"hunter2",
		"data":{"quizpassword":"hunter2"},"note":"<b>hunter2 `+strings.Repeat("x", 100)+`"}`))
	report, ok := errors.AsType[*catalog.ArgumentError](err)
	if !ok || len(report.Problems) != 6 || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestParamRules(t *testing.T) {
	const span = `<span lang="en" class="multilang">`
	tests := map[string]struct{ good, bad []string }{
		"text": {
			[]string{"", "a < b", "a > b & c", "año 😀", span + "Hi</span>" + span + "Ho</span> < 3", `<lang lang="en">Hi</lang>`},
			[]string{"x<5", "a<", "<b>x</b>", span + "Hi", "<span>x</span>", "a < b" + span + "Hi</span>"},
		},
		"notags":      {[]string{"1 < 2"}, []string{span + "Hi</span>"}},
		"alpha":       {[]string{"", "Ab"}, []string{"a1", "a_b", "é", "a\n"}},
		"username":    {[]string{"ana.b@x", "josé luis"}, []string{"Ana", "Émile", " ana"}},
		"raw_trimmed": {[]string{"a b", "a\f"}, []string{" a", "a\n"}},
		"file":        {[]string{"week 1 (é).pdf"}, []string{"a/b", "it's", "a&b", "..", "c:"}},
		"path":        {[]string{"/", "/a/b/", "./a"}, []string{"/a//b", "/a/../b", `a\b`}},
		"url":         {[]string{"", "https://example.org/a?b=c#d"}, []string{"https://example.org/a b"}},
		"component":   {[]string{"", "mod_forum"}, []string{"Mod_forum", "mod/forum"}},
		"sequence":    {[]string{"1,2"}, []string{"1, 2"}},
		"float":       {[]string{"1.5", ".5", "-1e3"}, []string{"1,5", "NaN", "Inf", "0x10", "1_0", ""}},
		"unheard_of":  {[]string{"<any> thing"}, []string{"\xff"}},
	}
	for typ, tt := range tests {
		f := functionOf(valueNode("v", typ))
		for want, values := range map[bool][]string{true: tt.good, false: tt.bad} {
			for _, v := range values {
				if _, err := f.Check(map[string]any{"v": v}); (err == nil) != want {
					t.Errorf("%s %q: accepted is %t, want %t", typ, v, err == nil, want)
				}
			}
		}
	}
}

func TestParseArguments(t *testing.T) {
	for in, want := range map[string]map[string]any{
		``: {}, ` null `: {}, `[]`: {},
		`"{\"a\":1}"`: {"a": int64(1)},
		`{"a":[9223372036854775807,1.0,null,true,"\u00e9"],"":{}}`: {"a": []any{int64(1<<63 - 1), 1.0, nil, true, "é"}, "": map[string]any{}},
	} {
		if diff := cmp.Diff(want, mustParse(t, in)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", in, diff)
		}
	}
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	mustParse(t, nested(catalog.MaxDepth))
	for in, want := range map[string]string{
		nested(catalog.MaxDepth + 1): "limited to 64",
		`[1]`:                        "must be a JSON object",
		`{"a":1,"a":2}`:              "duplicate",
		`{"a":1}{}`:                  "more text",
		`{"a":9223372036854775808}`:  "/a is too large",
		`{"a":1e999}`:                "too large",
		`{a:1}`:                      "JSON",
		`{"a":[1`:                    "JSON",
		"{\"a\":\"\xff\"}":           "UTF-8",
	} {
		if _, err := catalog.ParseArguments([]byte(in)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want an error with %q", in, err, want)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	f := referenceCatalog(b).Function("core_group_create_groups")
	raw := []byte(`{"groups":[` + strings.Repeat(`{"courseid":4,"name":"Lab group","description":"<p>Tuesdays</p>"},`, 11) + `{"courseid":4,"name":"A","description":""}]}`)
	for b.Loop() {
		args, _ := catalog.ParseArguments(raw)
		if _, err := f.Check(args); err != nil {
			b.Fatal(err)
		}
	}
}
