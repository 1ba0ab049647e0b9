package files_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/google/go-cmp/cmp"
)

const participants = "core_enrol_get_enrolled_users"

// export returns the answer, and the file without its byte order mark.
func export(t *testing.T, key *servertest.Key, args object) (answer, string) {
	t.Helper()
	a := call(t, key, "moodle_export_csv", args)
	text, marked := strings.CutPrefix(expect(t, "GET", a.DownloadURL, nil, 200, ""), "\ufeff")
	reader := csv.NewReader(strings.NewReader(text))
	if args["semicolon"] == true {
		reader.Comma = ';'
	}
	rows := must(reader.ReadAll())
	if !marked || a.Header != nil && (!slices.Equal(rows[0], a.Header) || len(rows) != a.RowCount+1) {
		t.Errorf("the answer %+v does not describe the file %.500q", a, text)
	}
	return a, strings.ReplaceAll(text, "\r\n", "\n")
}

func TestExportShapes(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher"})
	student := `"roles":[{"roleid":5,"shortname":"student"}]`
	b.Demo.Answer(participants, `[{"id":1,"fullname":"Zoë","email":"z@x.test",`+student+`,"groups":[{"id":1,"name":"A"},{"id":2,"name":"B"}]},
		{"id":2,"fullname":"=1+1",`+student+`},{"id":3,"fullname":"C",`+student+`},{"id":4,"fullname":"D",`+student+`}]`)
	long := strings.Repeat("word ", 200) + "end"
	b.Demo.Answer("core_course_get_contents", `[{"id":1,"name":"Empty","modules":[]},{"id":2,"name":"Week","summary":"`+long+`","modules":[
		{"id":5,"name":"Quiz","dates":[{"label":"Opens","timestamp":86400},{"label":"Closes","timestamp":172800}]},{"id":6,"name":"Page"}]}]`)
	for _, c := range []struct {
		args object
		want string
	}{
		{object{"name": participants}, "id,fullname,email,roles.shortname,groups.name\n1,Zoë,z@x.test,student,A; B\n2,'=1+1,,student,\n3,C,,student,\n4,D,,student,\n"},
		{object{"name": participants, "select": "fullname,groups.id,groups.name"}, "fullname,groups.id,groups.name\nZoë,1; 2,A; B\n'=1+1,,\nC,,\nD,,\n"},
		{object{"name": participants, "jq": `.[:2] | map({who: .fullname, "a loss": (-.id / 2)})`, "semicolon": true}, "who;a loss\nZoë;-0,5\n'=1+1;-1\n"},
		{object{"name": participants, "jq": `.[:2] | map([.id, .email])`}, "1,z@x.test\n2,\n"},
		{object{"name": participants, "jq": `length`}, "value\n4\n"},
		{object{"name": "core_course_get_contents", "select": "modules.name,modules.dates.label"}, "modules.name,modules.dates.label\n,\nQuiz,Opens; Closes\nPage,\n"},
	} {
		c.args["arguments"] = `{"courseid":2}`
		_, got := export(t, key, c.args)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%v:\n%s", c.args, diff)
		}
	}
	a, got := export(t, key, object{"name": "core_course_get_contents", "arguments": object{"courseid": 2}, "filename": "outline"})
	if contains(t, got, long, "Opens; Closes,1970-01-02 "); a.RowCount != 3 || !strings.HasSuffix(a.DownloadURL, "/outline.csv") {
		t.Errorf("got %+v", a)
	}
	none := call(t, key, "moodle_export_csv", object{"name": participants, "arguments": object{"courseid": 2}, "jq": "[]"})
	if contains(t, strings.Join(none.Notes, ""), "no rows"); none.DownloadURL != "" {
		t.Errorf("got %+v", none)
	}
}

func TestExportObeysTheKey(t *testing.T) {
	b := servertest.Demo(t)
	ofCourse := func(name string, id int) object { return object{"name": name, "arguments": object{"courseid": id}} }
	for want, c := range map[string]struct {
		spec keys.Spec
		args object
	}{
		"allowed tools":   {keys.Spec{Tools: []string{"moodle_export_csv"}}, ofCourse(participants, 2)},
		"certain courses": {keys.Spec{Courses: []string{"2"}}, ofCourse(participants, 3)},
		"only reads":      {keys.Spec{Write: true}, ofCourse("core_course_view_course", 2)},
		"which moodle_ex": {keys.Spec{}, ofCourse("moodle_export_csv", 2)},
		"no field":        {keys.Spec{}, object{"name": participants, "select": "colour"}},
		"be an object":    {keys.Spec{}, object{"name": participants, "arguments": 2}},
		"without @csv":    {keys.Spec{}, object{"name": participants, "jq": ".[] | [.id] | @csv"}},
	} {
		c.spec.User = "teacher"
		contains(t, b.Key(t, c.spec).Refusal(t, "moodle_export_csv", c.args), want)
	}
	if n := b.Demo.Calls(participants); n != 0 {
		t.Errorf("%d reads were sent", n)
	}
	key := b.Key(t, keys.Spec{User: "teacher"})
	a, _ := export(t, key, ofCourse(participants, 2))
	must(b.Keys.Edit(t.Context(), key.ID, keys.Change{Courses: &[]string{"3"}}))
	expect(t, "GET", a.DownloadURL, nil, 410, "stopped or changed")
}

func TestASmallResultCannotMakeAHugeExport(t *testing.T) {
	b := servertest.Demo(t, func(c *server.Config) { c.Settings.Limits.ReplySize.Bytes = 1 << 20 })
	key := b.Key(t, keys.Spec{User: "teacher"})
	for program, want := range map[string]string{
		`[range(5000) | {(tostring): 1}]`:                         "too many cells",
		`[{text: ("x" * 100000), rows: [range(20000) | {n: .}]}]`: "limit of 1.0 MiB",
	} {
		contains(t, key.Refusal(t, "moodle_export_csv", object{"name": "core_webservice_get_site_info", "jq": program}), want)
	}
}
