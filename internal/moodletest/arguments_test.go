package moodletest

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
)

type object = map[string]any

var sample = Course{Marker: "MARK", ByKind: map[string][]int64{
	"course": {4}, "group": {7, 8}, "user:student": {20}, "user:idle": {21},
	"instance:forum": {30}, "instance:forum:scale": {31}, "attempt:quiz": {40}, "attempt:quiz:open": {41},
}}

func reference(t *testing.T) *catalog.Catalog {
	t.Helper()
	c, err := catalog.Parse(gen.Catalog)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestArguments(t *testing.T) {
	cat := reference(t)
	for name, want := range map[string]object{
		"mod_forum_get_forum_discussions": {"forumid": int64(30)},
		"core_group_add_group_members":    {"members": []any{object{"groupid": int64(7), "userid": int64(21)}}},
		"core_user_get_users_by_field":    {"field": "id", "values": []any{"20"}},
		"core_course_search_courses":      {"criterianame": "search", "criteriavalue": "MAR"},
		"mod_quiz_get_attempt_summary": {
			"attemptid": int64(41), "preflightdata": []any{object{"name": "quizpassword", "value": Secret}},
		},
		"mod_wiki_get_subwikis":          nil, // The sample has no wiki.
		"tool_policy_get_policy_version": nil, // No rule knows its id.
		"tool_moodlenet_search_courses":  nil, // It would contact another host.
		"core_user_delete_users":         nil,
	} {
		got, ok := sample.Arguments(cat.Function(name))
		if diff := cmp.Diff(want, got); diff != "" || ok != (want != nil) {
			t.Errorf("%s: built %t (-want +got):\n%s", name, ok, diff)
		}
	}
}

func TestOptionalIDs(t *testing.T) {
	f := reference(t).Function("mod_forum_get_forum_discussions")
	all, _ := sample.AllArguments(f)
	if diff := cmp.Diff(object{"forumid": int64(30), "groupid": int64(7)}, all); diff != "" {
		t.Errorf("AllArguments (-want +got):\n%s", diff)
	}
	ids := []IDArgument{{"forumid", "instance:forum", []int64{30, 31}}, {"groupid", "group", []int64{7, 8}}}
	if diff := cmp.Diff(ids, sample.IDArguments(f)); diff != "" {
		t.Errorf("IDArguments (-want +got):\n%s", diff)
	}
	mixed, _ := sample.ArgumentsWith(f, "groupid", 99)
	if diff := cmp.Diff(object{"forumid": int64(30), "groupid": int64(99)}, mixed); diff != "" {
		t.Errorf("ArgumentsWith (-want +got):\n%s", diff)
	}
}

// A misspelt name would silently give a function the wrong arguments, or
// arguments that it must not have.
func TestEveryRuleNamesAFunction(t *testing.T) {
	functions := reference(t).Functions
	for _, set := range ruleSets() {
		for _, pattern := range set.functions {
			if _, err := path.Match(pattern, ""); err != nil {
				t.Errorf("%s: %v", pattern, err)
			}
			one := ruleSet{functions: []string{pattern}}
			only43 := strings.HasPrefix(pattern, "mod_chat_") || strings.HasPrefix(pattern, "mod_survey_")
			if builtin := strings.HasPrefix(pattern, "moodle_"); !only43 && !builtin && !slices.ContainsFunc(functions, func(f *catalog.Function) bool { return one.covers(f.Name) }) {
				t.Errorf("%s matches no function", pattern)
			}
		}
	}
}

func TestChanged(t *testing.T) {
	before := Snapshot{"same": "1", "edited": "2", "gone": "3"}
	got := fmt.Sprint(before.Changed(Snapshot{"same": "1", "edited": "4", "added": "5"}))
	if want := "[added edited gone]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
