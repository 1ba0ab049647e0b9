package server_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/internal/moodletest/testplugin"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAPluginComesAndGoesWithoutARestart(t *testing.T) {
	b := servertest.Real(t)
	client := b.Key(t, keys.Spec{User: "admin", Write: true}).Connect(t, nil)
	reader := b.Key(t, keys.Spec{User: "admin"})
	call := func(tool, args string) string {
		t.Helper()
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
		if err != nil {
			t.Fatal(err)
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
	run := func(function, args string) string {
		return call("moodle_run_tool", `{"name":"`+testplugin.Prefix+function+`","arguments":`+args+`}`)
	}
	want := func(got, part string) {
		t.Helper()
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from: %s", part, got)
		}
	}
	want(run("get_note", `{}`), "unknown function")

	testplugin.Install(t, b.Moodle.Dir)
	installed := time.Now()
	for !strings.Contains(call("moodle_find_tools", `{"query":"bedeltest note"}`), testplugin.Prefix+"set_note") {
		if time.Since(installed) > 5*time.Minute {
			t.Fatal("the plugin never became findable")
		}
		time.Sleep(time.Second)
	}
	t.Logf("findable after %v", time.Since(installed).Round(time.Second))
	run("set_note", `{"note":"room 2"}`)
	want(reader.Text(t, testplugin.Prefix+"get_note", `{}`), "room 2")
	want(reader.Refusal(t, testplugin.Prefix+"set_note", `{"note":"x"}`), "read-only")
	want(run("broken", `{}`), "is broken on this site")
	want(run("move", `{"from":1,"to":2}`), "note is required")
	want(run("html", `{}`), "invalidresponse")

	// As the upgrade that removes a function does, between two of Bedel's looks.
	b.Moodle.Run(t, `<?php $DB->delete_records('external_functions', $input);`, map[string]string{"name": testplugin.Prefix + "get_note"}, nil)
	if got := run("get_note", `{}`); !strings.Contains(got, "is gone") && !strings.Contains(got, "unknown function") {
		t.Errorf("a removed function answered: %s", got)
	}
	if b.Site.Catalog().Function(testplugin.Prefix+"get_note") != nil {
		t.Error("the catalogue was not refreshed")
	}
	if got := call("core_course_get_contents", `{"courseid":987654321}`); strings.Contains(got, "is gone") {
		t.Errorf("a wrong id answered: %s", got)
	}
}
