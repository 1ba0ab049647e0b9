package mcpapi_test

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tiktoken-go/tokenizer/codec"
)

var update = flag.Bool("update", false, "rewrite testdata/tools.json")

func list(t *testing.T, client *mcp.ClientSession) *mcp.ListToolsResult {
	t.Helper()
	result, err := client.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// The snapshot shows a reviewer what models will read.
func TestToolList(t *testing.T) {
	client := servertest.Demo(t).Key(t, keys.Spec{User: "teacher", Write: true}).Connect(t, nil)
	listed := list(t, client)
	if len(listed.Tools) > 16 || listed.CacheScope != "private" {
		t.Errorf("%d tools, cached as %q", len(listed.Tools), listed.CacheScope)
	}
	seen := map[string]any{"instructions": client.InitializeResult().Instructions, "tools": listed.Tools}
	compact, _ := json.Marshal(seen)
	tokens, err := codec.NewO200kBase().Count(string(compact))
	if t.Logf("%d tokens", tokens); err != nil || tokens > 2500 {
		t.Errorf("the list and instructions take %d tokens, over 2,500: %v", tokens, err)
	}

	got, _ := json.MarshalIndent(seen, "", "  ")
	if *update {
		if err := os.WriteFile("testdata/tools.json", got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile("testdata/tools.json")
	if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
		t.Errorf("the list changed; if that is meant, run this test with -update: %v\n%s", err, diff)
	}
}

// Clients cap a tool's name at 64 characters, their own prefix included.
func TestLongFunctionNamesNeedNoLongToolNames(t *testing.T) {
	key := servertest.Demo(t).Key(t, keys.Spec{User: "admin", Write: true})
	for _, tool := range list(t, key.Connect(t, nil)).Tools {
		if len("mcp__my_school_moodle__"+tool.Name) > 64 {
			t.Errorf("%s leaves no room for a prefix", tool.Name)
		}
	}
	const long = "core_course_get_enrolled_courses_with_action_events_by_timeline_classification"
	if got := key.Text(t, "moodle_tool_schema", map[string]any{"name": long}); !strings.Contains(got, `"name":"`+long+`"`) {
		t.Errorf("described as %s", got)
	}
	twin := strings.TrimSuffix(long, "n") + "s"
	if got := key.Refusal(t, "moodle_run_tool", map[string]any{"name": twin}); !strings.Contains(got, "unknown function") {
		t.Errorf("its twin got %s", got)
	}
}

func TestListFollowsTheKey(t *testing.T) {
	key := servertest.Demo(t).Key(t, keys.Spec{User: "teacher", Tools: []string{"mod_forum_*"}})
	client := key.Connect(t, nil)
	var names []string
	for _, tool := range list(t, client).Tools {
		if names = append(names, tool.Name); !tool.Annotations.ReadOnlyHint {
			t.Errorf("%s of a read-only key is not marked read-only", tool.Name)
		}
	}
	if want := []string{"mod_forum_get_forum_discussions", "moodle_find_tools", "moodle_run_tool", "moodle_tool_schema"}; !slices.Equal(names, want) {
		t.Errorf("listed %v", names)
	}
	for name, want := range map[string]string{"core_course_get_contents": "allowed tools", "mod_forum_get_discussion_posts": "call moodle_run_tool"} {
		if _, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: name}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("calling %s gave %v, want %q", name, err, want)
		}
	}
}

func TestThePersonIsAskedWhereTheClientCan(t *testing.T) {
	for answer, wantCalls := range map[string]int{"accept": 1, "decline": 0, "cancel": 0, "cannot ask": 0} {
		b := servertest.Demo(t)
		var asked string
		options := &mcp.ClientOptions{}
		if answer != "cannot ask" {
			options.ElicitationHandler = func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				asked = req.Params.Message
				return &mcp.ElicitResult{Action: answer}, nil
			}
		}
		result, err := b.Key(t, keys.Spec{User: "teacher", Write: true}).Connect(t, options).CallTool(t.Context(), &mcp.CallToolParams{
			Name: "moodle_run_tool", Arguments: json.RawMessage(`{"name":"core_group_delete_groups","arguments":{"groupids":[1]}}`)})
		if err != nil {
			t.Fatal(err)
		}
		text := result.Content[0].(*mcp.TextContent).Text
		if b.Demo.Calls("core_group_delete_groups") != wantCalls ||
			strings.Contains(asked, "Biology") == (answer == "cannot ask") || strings.Contains(text, `"confirm"`) != (answer == "cannot ask") {
			t.Errorf("%s: asked %q and answered %s", answer, asked, text)
		}
	}
}

func TestUndeclaredCapabilitiesAreNotServed(t *testing.T) {
	client := servertest.Demo(t).Key(t, keys.Spec{User: "teacher"}).Connect(t, nil)
	if result, err := client.ListPrompts(t.Context(), nil); err == nil {
		t.Errorf("prompts: %v", result)
	}
	if result, err := client.ListResources(t.Context(), nil); err == nil {
		t.Errorf("resources: %v", result)
	}
	list(t, client)
}
