package shape

import (
	"bytes"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

var curated = strings.Fields(`core_webservice_get_site_info core_enrol_get_users_courses core_course_get_courses_by_field
	core_course_get_contents core_enrol_get_enrolled_users gradereport_user_get_grade_items core_calendar_get_calendar_events
	mod_assign_get_assignments mod_forum_get_forum_discussions core_message_get_messages core_group_get_course_groups
	core_user_get_users_by_field`)

func checkExamples(t *testing.T, c *catalog.Catalog) {
	t.Helper()
	for _, e := range c.Entries() {
		example := decoded(t, Describe(e))["example"].(map[string]any)
		args, err := catalog.ParseArguments([]byte(marshal(t, example["arguments"])))
		if err == nil {
			args, err = Dates(e.Function, args, nil)
		}
		if err == nil {
			_, err = e.Check(args)
		}
		if err != nil {
			t.Errorf("%s: %v", e.Name, err)
		}
	}
}

func TestEveryExampleIsValid(t *testing.T) { checkExamples(t, reference()) }

func TestGuidesNameRealArguments(t *testing.T) {
	for name, g := range guides {
		if strings.HasPrefix(name, "moodle_") {
			continue // A built-in tool is in no catalogue.
		}
		f := function(t, name)
		var arguments Object
		describeArguments(f, f.Params, "", &arguments)
		check := func(path string) {
			if arguments.Get(path) == nil {
				t.Errorf("%s has no argument %s", name, path)
			}
		}
		for path := range g.arguments {
			check(path)
		}
		for path := range g.hints {
			check(path)
		}
		if g.list.path != "" {
			check(g.list.path + "[]." + g.list.key)
		}
	}
}

func TestDescribe(t *testing.T) {
	for name, wants := range map[string][]string{
		"core_course_get_contents":         {`"effect":"read"`, `"courseid":"integer, required"`, `"sectionnumber":`, `modules[{id url name`, `"default_view":"id section`},
		"local_mcpconnector_update_assign": {`"duedate":"date`, "the end of it for duedate"},
		"local_mcpconnector_update_module": {"raw:true", "in HTML"},
		"core_course_update_courses":       {"raw:true", `"courses[].id":"integer, required"`},
	} {
		got := marshal(t, Describe(catalog.EntryOf(function(t, name))))
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %s:\n%s", name, want, got)
			}
		}
	}
}

func TestSignature(t *testing.T) {
	for name, want := range map[string]string{
		"core_webservice_get_site_info":   "",
		"enrol_manual_enrol_users":        "enrolments[{roleid, userid, courseid}]",
		"mod_assign_save_user_extensions": "assignmentid, userids[], dates[date]",
		"core_user_get_users_by_field":    "field:string, values[string]",
	} {
		if got := Signature(function(t, name)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestCuratedInputSchemas(t *testing.T) {
	var all []byte
	for _, name := range curated {
		f := function(t, name)
		text, err := InputSchema(f, Member{"cursor", Object{{"type", "string"}}})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, text...)
		doc, _ := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("input.json", doc); err != nil {
			t.Fatal(err)
		}
		if err := compiler.MustCompile("input.json").Validate(decoded(t, Example(f))); err != nil {
			t.Errorf("%s refuses its example: %v", name, err)
		}
	}
	// Half of the tool list's 2,500 tokens is for names, summaries and instructions.
	if n, _ := codec.NewO200kBase().Count(string(all)); n > 1100 {
		t.Errorf("the schemas take %d tokens", n)
	} else {
		t.Logf("%d tokens", n)
	}
}
