package shape

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/shape/shapetest"
)

var reference = sync.OnceValue(func() *catalog.Catalog {
	c, err := catalog.Parse(gen.Catalog)
	if err != nil {
		panic(err)
	}
	return c
})

func function(t testing.TB, name string) *catalog.Function {
	t.Helper()
	f := reference().Function(name)
	if f == nil {
		t.Fatalf("no function %s", name)
	}
	return f
}

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

// data reads JSON as dynamic data.
func data(t testing.TB, text string) any {
	t.Helper()
	object, err := catalog.ParseArguments([]byte(`{"v":` + text + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return object["v"]
}

// view returns the JSON of a view, without its standing remarks.
func view(t testing.TB, name, result string, sel ...string) string {
	t.Helper()
	input := data(t, result)
	doc, err := View(function(t, name), input, Options{Select: sel, Location: zone(t, "Europe/Madrid"), Lang: "en"})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(data(t, result), input); diff != "" {
		t.Errorf("View changed its input:\n%s", diff)
	}
	return marshal(t, slices.DeleteFunc(doc.(Object), func(m Member) bool { return m.Name == "more_fields" || m.Name == "note" }))
}

const (
	contents = `[{"id":1,"section":0,"name":"Q&amp;A","visible":1,"summary":"","modules":[
		{"id":11,"modname":"forum","name":"News","visible":1,"url":"u11"},{"id":12,"modname":"page","name":"A","visible":1,"url":"u12"}]},
		{"id":2,"section":1,"name":"Cells","visible":0,"summary":"<p>Read <b>this</b></p>","summaryformat":1,"modules":[
		{"id":13,"modname":"page","name":"B","visible":1},{"id":14,"modname":"page","name":"C","visible":1}]}]`
	warning = `{"item":"course","itemid":9,"warningcode":"1","message":"No access"}`
)

func TestView(t *testing.T) {
	for _, tt := range []struct {
		name, function, result string
		sel                    []string
		want                   string
	}{
		{"nested tables share a header", "core_course_get_contents", contents, nil,
			`{"columns":["id","section","name","visible","summary",{"modules":["id","modname","name"]}],"every_row":{"modules.visible":1},` +
				`"rows":[[1,0,"Q&A",1,null,[[11,"forum","News"],[12,"page","A"]]],[2,1,"Cells",0,"Read **this**",[[13,"page","B"],[14,"page","C"]]]]}`},
		{"bare names reach nested fields", "core_course_get_contents", contents, []string{"Name, URL"},
			`{"columns":["name",{"modules":["name","url"]}],"rows":[["Q&A",[["News","u11"],["A","u12"]]],["Cells",[["B"],["C"]]]]}`},
		{"a path means only itself", "core_course_get_contents", contents, []string{".modules[].id"},
			`{"columns":["modules.id"],"rows":[[[11,12]],[[13,14]]]}`},
		{"a selected column stays when empty", "core_group_get_course_groups", `[{"id":1,"idnumber":""}]`, []string{"idnumber", "id"},
			`{"columns":["idnumber","id"],"rows":[[null,1]]}`},
		{"dates but not durations", "mod_quiz_get_quizzes_by_courses",
			`{"quizzes":[{"id":1,"timeopen":0,"timeclose":1801411200,"timelimit":1801411200,"attempts":0}],"warnings":[]}`, nil,
			`{"times_in":"Europe/Madrid","quizzes":{"columns":["id","timeclose","timelimit","attempts"],"rows":[[1,"2027-01-31T17:00",1801411200,0]]}}`},
		{"nested objects are flattened", "mod_forum_get_discussion_posts", `{"posts":[{"id":1,"author":{"fullname":"Ana"},"unread":false}]}`, nil,
			`{"posts":{"columns":["id","author.fullname","unread"],"rows":[[1,"Ana",false]]}}`},
		{"lists that only hold lists are pooled", "mod_assign_get_submissions",
			`{"assignments":[{"submissions":[{"id":1,"plugins":[{"editorfields":[{"text":"Hi"}],"fileareas":[{"files":[]}]},` +
				`{"fileareas":[{"files":[{"fileurl":"a"}]},{"files":[{"fileurl":"b"}]}]},{"type":"comments"}]}]}]}`, nil,
			`{"assignments":{"columns":[{"submissions":["id","plugins.editorfields.text","plugins.fileareas.files.fileurl"]}],"rows":[[[[1,["Hi"],["a","b"]]]]]}}`},
		{"warnings whatever is selected", "mod_assign_get_assignments", `{"courses":[{"id":2}],"warnings":[` + warning + `]}`, []string{"courses.id"},
			`{"warnings":[` + warning + `],"courses":{"columns":["id"],"rows":[[2]]}}`},
		{"null is done", "enrol_manual_enrol_users", `null`, nil, `{"done":true}`},
		{"no bare warnings is done", "mod_assign_save_submission", `[]`, nil, `{"done":true}`},
		{"bare warnings are not done", "mod_assign_save_submission", `[` + warning + `]`, []string{"item"}, `{"warnings":[` + warning + `]}`},
		{"only empty warnings is done", "core_course_delete_courses", `{"warnings":[]}`, nil, `{"done":true}`},
		{"an empty answer is shown", "core_calendar_get_calendar_events", `{"events":[],"warnings":[]}`, nil, `{"events":[]}`},
		{"an empty answer beside other fields", "core_course_search_courses", `{"total":0,"courses":[],"warnings":[]}`, nil, `{"total":0,"courses":[]}`},
		{"an empty answer with a selection", "core_calendar_get_calendar_events", `{"events":[]}`, []string{"name"}, `{"events":[]}`},
		{"an empty list", "core_group_get_course_groups", `[]`, nil, `{"rows":[]}`},
		{"a scalar", "core_message_get_unread_conversations_count", `0`, nil, `{"result":0}`},
	} {
		if got := view(t, tt.function, tt.result, tt.sel...); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", tt.name, got, tt.want)
		}
	}
}

func TestShortenedTextSaysSo(t *testing.T) {
	text := strings.TrimSpace(strings.Repeat("wörd ", 200))
	result := `[{"id":1,"description":"` + text + `"}]`
	got := view(t, "core_group_get_course_groups", result)
	if !strings.Contains(got, "wörd…[+800 characters]") || !strings.Contains(got, `"shortened":"select description for`) {
		t.Errorf("default view: %s", got)
	}
	for _, sel := range []string{"description", "*"} {
		if got := view(t, "core_group_get_course_groups", result, sel); !strings.Contains(got, text) || strings.Contains(got, "shortened") {
			t.Errorf("select %s: %s", sel, got)
		}
	}
}

func TestCheckSelect(t *testing.T) {
	f := function(t, "core_enrol_get_enrolled_users")
	for name, want := range map[string]string{"emial": "nearest are email,", "last_access": "nearest are lastaccess,", "roles.nam": "roles.name"} {
		if err := CheckSelect(f, []string{"id", name}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", name, err, want)
		}
	}
	if err := CheckSelect(f, []string{"*", "nosuch"}); err == nil {
		t.Error(`an unknown name passed beside "*"`)
	}
	if err := CheckSelect(function(t, "enrol_manual_enrol_users"), []string{"id"}); err == nil {
		t.Error("a field was selected from null")
	}
}

func TestFields(t *testing.T) {
	f := function(t, "core_enrol_get_enrolled_users")
	for sel, want := range map[string]string{
		"":               "id fullname email roles.shortname groups.name lastcourseaccess",
		"id,fullname":    "id fullname",
		"description":    "description descriptionformat",
		"roles.*":        "roles.roleid roles.name roles.shortname roles.sortorder",
		"ROLES.roleid  ": "roles.roleid",
	} {
		if got := strings.Join(Fields(f, []string{sel}), " "); got != want {
			t.Errorf("%q: got %s, want %s", sel, got, want)
		}
	}
}

func TestDefaultViewsNameRealFields(t *testing.T) {
	for name, parts := range defaultViews {
		p := newPlan(function(t, name))
		for _, part := range parts {
			for field := range strings.FieldsSeq(part.names) {
				if field, _, _ = strings.Cut(field, "~"); p.add(join(part.under, field)) == nil {
					t.Errorf("%s has no field %s", name, join(part.under, field))
				}
			}
		}
	}
}

// filled returns a result in which every value is different, and counts them.
func filled(n *catalog.Node, items int, count *int) any {
	switch {
	case n == nil:
		return nil
	case n.Kind == catalog.List:
		list := make([]any, items)
		for i := range list {
			list[i] = filled(n.Item, 1, count)
		}
		return list
	case n.Kind == catalog.Object:
		object := map[string]any{}
		for _, c := range n.Fields {
			object[c.Name] = filled(c, items, count)
		}
		return object
	}
	*count++
	return fmt.Sprintf("value-%d-", *count)
}

func TestEveryFunctionShowsEveryValue(t *testing.T) {
	for _, f := range reference().Functions {
		count := 0
		result := filled(f.Returns, 2, &count)
		all, err := View(f, result, Options{Select: []string{"*"}})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Count(marshal(t, all), `"value-`); got != count {
			t.Errorf("%s shows %d of %d values", f.Name, got, count)
		}
		checkPages(t, all, 6000)
		if same, _ := Readable(f, result, Options{}); marshal(t, same) != marshal(t, result) {
			t.Errorf("%s: Readable changed plain text", f.Name)
		}

		// What Fields names is all that the default view reads.
		needed, err := Stored(f, result, Fields(f, nil))
		if err != nil {
			t.Fatal(err)
		}
		want, _ := View(f, result, Options{})
		if got, _ := View(f, needed, Options{}); marshal(t, got) != marshal(t, want) {
			t.Errorf("%s reads fields that Fields does not name", f.Name)
		}
	}
}

func TestReadableAndStored(t *testing.T) {
	f := function(t, "mod_page_get_pages_by_courses")
	result := data(t, `{"pages":[{"id":1,"name":"","content":"<b>x</b>","contentformat":1,"timemodified":1801411200},{"timemodified":0}],"warnings":[`+warning+`]}`)
	got, _ := Readable(f, result, Options{Location: zone(t, "Europe/Madrid")})
	want := data(t, `{"pages":[{"id":1,"name":"","content":"**x**","contentformat":1,"timemodified":"2027-01-31T17:00:00+01:00"},{"timemodified":null}],"warnings":[`+warning+`]}`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Readable (-want +got):\n%s", diff)
	}
	got, _ = Stored(f, result, []string{"content"})
	want = data(t, `{"pages":[{"content":"<b>x</b>","contentformat":1},{}],"warnings":[`+warning+`]}`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Stored (-want +got):\n%s", diff)
	}
	if got := marshal(t, Warnings(f, result)); got != "["+warning+"]" {
		t.Errorf("Warnings = %s", got)
	}
}

func participants(n int) []any {
	users := make([]any, n)
	for i := range users {
		users[i] = map[string]any{
			"id": int64(i), "fullname": "Student " + strconv.Itoa(i), "email": strconv.Itoa(i) + "@example.com",
			"lastcourseaccess": int64(1801411200 + i), "roles": []any{map[string]any{"shortname": "student"}}, "groups": []any{},
		}
	}
	return users
}

func TestRecordsRestoreConstants(t *testing.T) {
	doc, _ := View(function(t, "core_enrol_get_enrolled_users"), participants(5), Options{})
	want := map[string]any{
		"id": 4.0, "fullname": "Student 4", "email": "4@example.com", "lastcourseaccess": "2027-01-31T16:00:04", "roles.shortname": []any{"student"},
	}
	if diff := cmp.Diff(want, shapetest.Records(decoded(t, doc))[4]); diff != "" {
		t.Error(diff)
	}
	if doc.(Object).Get("more_fields") == nil || doc.(Object).Get(keyEveryRow) == nil {
		t.Errorf("view = %s", marshal(t, doc))
	}
}

func BenchmarkView(b *testing.B) {
	f, opts := function(b, "core_enrol_get_enrolled_users"), Options{Location: zone(b, "Europe/Madrid")}
	for _, n := range []int{30, 10_000, 100_000} {
		users := participants(n)
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := View(f, users, opts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
