package gateway_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/toolset"
)

const (
	bio, history = 2, 3
	createGroups = "core_group_create_groups"
	deleteGroups = "core_group_delete_groups"
	getGroups    = "core_group_get_course_groups"
	newGroup     = `{"groups":[{"courseid":2,"name":"Lab C","description":"","enrolmentkey":"open-sesame"}]}`
)

type object = map[string]any

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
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

func lastRecord(t *testing.T, b *servertest.Bedel) audit.Record {
	t.Helper()
	records, err := b.Audit.List(t.Context(), audit.Filter{Limit: 1})
	if err != nil || len(records) == 0 {
		t.Fatalf("no record: %v", err)
	}
	return records[0]
}

func TestWhatIsOutOfReachIsNotFoundDescribedOrRun(t *testing.T) {
	b := servertest.Demo(t)
	for _, test := range []struct {
		spec       keys.Spec
		tool, want string
	}{
		{keys.Spec{User: "teacher"}, createGroups, "read-only"},
		{keys.Spec{User: "teacher"}, "core_course_set_favourite_courses", "read-only"}, // Moodle labels it read.
		{keys.Spec{User: "student1", Write: true}, createGroups, "needs the role editingteacher"},
		{keys.Spec{User: "admin", Write: true}, "tool_mobile_call_external_functions", "never served"},
		{keys.Spec{User: "admin", Write: true}, "core_calendar_get_calendar_export_token", "never served"},
		{keys.Spec{User: "teacher", Tools: []string{"mod_forum_*", "core_webservice_*"}}, getGroups, "allowed tools"},
		{keys.Spec{User: "admin", Write: true, Courses: []string{"BIO101"}}, "core_user_create_users", "allowed courses"},
	} {
		key := b.Key(t, test.spec)
		contains(t, key.Refusal(t, test.tool, `{}`), test.want)
		if r := lastRecord(t, b); r.Outcome != audit.Refused || r.Tool != test.tool || r.KeyID != key.ID {
			t.Errorf("recorded %+v", r)
		}
		contains(t, key.Refusal(t, toolset.Schema, object{"name": test.tool}), test.want)
		lacks(t, key.Text(t, toolset.Find, object{"query": test.tool, "limit": 25}), test.tool)
		lacks(t, key.Refusal(t, test.tool+"z", `{}`), test.tool+"?", test.tool+" ")
		lacks(t, key.Text(t, toolset.Run, `{"name":"core_webservice_get_site_info","jq":"[.functions[].name]|map(select(.==\"`+test.tool+`\"))"}`), test.tool)
		if b.Demo.Calls(test.tool) > 0 {
			t.Errorf("%s reached Moodle", test.tool)
		}
	}
}

func TestMistakesAreRefusedBeforeMoodleIsCalled(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher", Write: true})
	for args, want := range map[string]string{
		`{"name":"core_enrol_get_users_courses","arguments":{"userid":7,"colour":"red"}}`:       "colour",
		`{"name":"core_course_find_everything"}`:                                                "unknown function",
		`{"name":"core_course_get_contents","arguments":[]}`:                                    "courseid is required",
		`{"name":"moodle_find_tools"}`:                                                          "call it directly",
		`{"name":"core_course_get_content"}`:                                                    "did you mean core_course_get_contents",
		`{"name":"core_course_get_contents","courseid":2}`:                                      `inside "arguments"`,
		`{"name":"core_course_get_contents","arguments":[2]}`:                                   "must be an object",
		`{"name":"core_course_get_contents","arguments":{"courseid":2},"select":["nmae"]}`:      "nmae",
		`{"name":"core_course_get_contents","arguments":{"courseid":2},"jq":".["}`:              "jq",
		`{"name":"core_course_get_contents","each":[{"courseid":2},{"courseid":"x"}]}`:          "each[1]",
		`{"name":"core_course_get_contents","each":[]}`:                                         "each is empty",
		`{"name":"core_course_get_contents","each":[` + strings.Repeat(`{},`, 200) + `{}]}`:     "the limit is 200",
		`{"name":"core_course_get_courses","arguments":{"options":{"ids":[]}},"cursor":"ab-1"}`: "cursor",
	} {
		contains(t, key.Refusal(t, toolset.Run, args), want)
	}
	if n := b.Demo.Calls(""); n > 0 {
		t.Errorf("%d requests reached Moodle", n)
	}
}

func TestAnEmptyFilterDoesNotWidenACourseLimit(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "admin", Courses: []string{"BIO101"}})
	contains(t, key.Refusal(t, "core_course_get_courses", `{"options":{"ids":[]}}`), "options.ids is empty")
	if n := b.Demo.Calls(""); n > 0 {
		t.Errorf("%d requests reached Moodle", n)
	}
}

func TestSecretsAreInNoResultOrRecord(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher", Write: true})
	lacks(t, key.Text(t, createGroups, newGroup), "open-sesame")
	r := lastRecord(t, b)
	recorded, _ := json.Marshal(r)
	contains(t, string(recorded), "Lab C")
	lacks(t, string(recorded), "open-sesame")
	if r.Outcome != audit.OK || r.Effect != "write" || r.Username != "teacher" || !slices.Equal(r.Courses, []int64{bio}) || r.Duration <= 0 {
		t.Errorf("recorded %+v", r)
	}
	for _, way := range []object{{}, {"raw": true}, {"select": "*"}, {"jq": "tojson"}} {
		way["name"], way["arguments"] = getGroups, object{"courseid": bio}
		text := key.Text(t, toolset.Run, way)
		contains(t, text, "Lab C")
		lacks(t, text, "open-sesame")
	}
	lacks(t, key.Text(t, toolset.Run, `{"name":"core_webservice_get_site_info","raw":true,"jq":"keys"}`), "userprivateaccesskey")
}

func TestArgumentsCanPutAWriteOutOfBounds(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher", Write: true})
	contains(t, key.Refusal(t, "core_course_edit_module", `{"id":1,"action":"explode"}`), "served only with action=", "hide")
	contains(t, key.Refusal(t, createGroups, `{"groups":[{"courseid":2,"name":"A","description":"<a href='/x.php?sesskey=REDACTED'>x</a>"}]}`), "break the link")
	if n := b.Demo.Calls(""); n > 0 {
		t.Errorf("%d requests reached Moodle", n)
	}
	key.Text(t, createGroups, `{"groups":[{"courseid":2,"name":"A","description":"The name was REDACTED."}]}`)
}

func TestWriteIsNotSentUnlessItIsRecorded(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher", Write: true})
	if _, err := b.Store.Exec(`ALTER TABLE audit RENAME TO unreachable`); err != nil {
		t.Fatal(err)
	}
	contains(t, key.Refusal(t, createGroups, newGroup), "not sent")
	if b.Demo.Calls(createGroups) > 0 {
		t.Error("the write was sent")
	}
}

func TestBadAnswersToAWrite(t *testing.T) {
	for answer, outcome := range map[string]audit.Outcome{
		`{"exception":"invalid_response_exception","errorcode":"invalidresponse","message":"m"}`:   audit.Unknown,
		`{"exception":"invalid_parameter_exception","errorcode":"invalidparameter","message":"m"}`: audit.Failed,
		``:                    audit.Unknown,
		`<html>oops</html>`:   audit.Unknown,
		`[{"id":{"x":true}}]`: audit.Unknown,
	} {
		b := servertest.Demo(t)
		b.Demo.Answer(createGroups, answer)
		message := b.Key(t, keys.Spec{User: "teacher", Write: true}).Refusal(t, createGroups, newGroup)
		if got := lastRecord(t, b).Outcome; got != outcome || b.Demo.Calls(createGroups) != 1 ||
			strings.Contains(message, "may have been applied") != (outcome == audit.Unknown) {
			t.Errorf("%q: recorded as %s after %d requests: %s", answer, got, b.Demo.Calls(createGroups), message)
		}
	}
}

func TestOnlyAReadIsRepeatedAfterLosingARaceInMoodle(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher", Write: true})
	for _, test := range []struct {
		function, args string
		requests       int
	}{{"core_course_search_courses", `{"criterianame":"search","criteriavalue":"a"}`, 2}, {createGroups, newGroup, 1}} {
		b.Demo.Answer(test.function, `{"exception":"dml_write_exception","errorcode":"dmlwriteexception","message":"m"}`)
		contains(t, key.Refusal(t, test.function, test.args), "dmlwriteexception")
		if got := b.Demo.Calls(test.function); got != test.requests {
			t.Errorf("%s was sent %d times", test.function, got)
		}
	}
}

func TestStrayOutputIsNoted(t *testing.T) {
	b := servertest.Demo(t)
	b.Demo.Answer(getGroups, `<p>tidying {3} rows</p>[]`)
	contains(t, b.Key(t, keys.Spec{User: "teacher"}).Text(t, getGroups, `{"courseid":2}`), "stray output")
}

func TestSitePolicyAndWrongIDsAreExplainedAndLeaveTheKeyWorking(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher"})
	lacks(t, key.Refusal(t, "core_course_get_contents", `{"courseid":999}`), "is gone")
	restore := b.Demo.Answer("core_course_get_contents", `{"exception":"moodle_exception","errorcode":"sitepolicynotagreed","message":"m"}`)
	contains(t, key.Refusal(t, "core_course_get_contents", `{"courseid":2}`), "browser")
	restore()
	key.Text(t, "core_course_get_contents", `{"courseid":2}`)
}

func TestMaintenanceIsSaidAndEndsAtOnce(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher"})
	if err := b.Demo.Exec(t.Context(), `REPLACE INTO {config} (name, value) VALUES ('maintenance_enabled', '1')`); err != nil {
		t.Fatal(err)
	}
	if err := b.Site.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	contains(t, key.Refusal(t, getGroups, `{"courseid":2}`), "in maintenance")
	if err := b.Demo.Exec(t.Context(), `DELETE FROM {config} WHERE name = 'maintenance_enabled'`); err != nil {
		t.Fatal(err)
	}
	key.Text(t, getGroups, `{"courseid":2}`)
}

func TestDestructiveCallRunsOnceAndOnlyAsPreviewed(t *testing.T) {
	b, ctx := servertest.Demo(t), t.Context()
	key, other := b.Key(t, keys.Spec{User: "teacher", Write: true}), b.Key(t, keys.Spec{User: "teacher", Write: true})
	var made struct{ Result int64 }
	if err := json.Unmarshal([]byte(key.Text(t, toolset.Run, `{"name":"`+createGroups+`","jq":".[0].id","arguments":`+newGroup+`}`)), &made); err != nil {
		t.Fatal(err)
	}
	request := func(id int64, token string) gateway.Request {
		return gateway.Request{Tool: deleteGroups, Arguments: object{"groupids": []any{id}}, Confirm: token}
	}
	preview := func() string {
		result, err := key.Run(ctx, request(made.Result, ""))
		if err != nil || result.Preview == nil {
			t.Fatalf("no preview: %s, %v", result.JSON, err)
		}
		contains(t, string(result.JSON), "Lab C", result.Preview.Token)
		return result.Preview.Token
	}
	expired := preview()
	if _, err := b.Store.Exec(`UPDATE confirmations SET expires_at = 1`); err != nil {
		t.Fatal(err)
	}
	token := preview()
	_, expiredErr := key.Run(ctx, request(made.Result, expired))
	_, guessErr := key.Run(ctx, request(made.Result, "yes"))
	_, argumentsErr := key.Run(ctx, request(1, token))
	_, keyErr := other.Run(ctx, request(made.Result, token))
	if expiredErr == nil || guessErr == nil || argumentsErr == nil || keyErr == nil || b.Demo.Calls(deleteGroups) > 0 {
		t.Fatalf("a wrong confirmation ran: %v; %v; %v; %v", expiredErr, guessErr, argumentsErr, keyErr)
	}

	var ran atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if _, err := key.Run(ctx, request(made.Result, token)); err == nil {
				ran.Add(1)
			}
		})
	}
	group.Wait()
	if ran.Load() != 1 || b.Demo.Calls(deleteGroups) != 1 {
		t.Errorf("eight confirmations ran %d times", b.Demo.Calls(deleteGroups))
	}
	lacks(t, key.Text(t, getGroups, `{"courseid":2}`), "Lab C")
}

func TestEach(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher"})
	const each = `"name":"` + getGroups + `","arguments":{"courseid":3},"each":[{"courseid":2},{"courseid":999},{}]`
	contains(t, key.Text(t, toolset.Run, `{`+each+`}`), `"failed":"1 of 3 items"`, `{"item":1,"error":`, `{"item":2,"result":`)
	contains(t, key.Text(t, toolset.Run, `{`+each+`,"jq":"map(.[0].courseid)"}`), `"result":[2,null,3]`, `{"item":1,"error":`)
	text := key.Text(t, toolset.Run, `{"name":"core_course_get_contents","each":[{"courseid":2},{"courseid":3}]}`)
	if strings.Count(text, `"more_fields"`) != 1 || strings.Count(text, `"note"`) != 1 {
		t.Errorf("the view's hints must stand once: %s", text)
	}

	before := b.Demo.Calls("")
	limited := b.Key(t, keys.Spec{User: "teacher", Courses: []string{"BIO101"}})
	contains(t, limited.Refusal(t, toolset.Run, `{`+each+`}`), "nothing was sent", "2 of 3")
	if b.Demo.Calls("") != before {
		t.Error("an item was sent although another was refused")
	}
}

func TestEachItemCountsAgainstTheRate(t *testing.T) {
	b := servertest.Demo(t, func(c *server.Config) { c.Settings.Limits.CallsPerMinute = 3 })
	key := b.Key(t, keys.Spec{User: "teacher"})
	key.Text(t, toolset.Run, `{"name":"`+getGroups+`","arguments":{"courseid":2},"each":[{},{},{}]}`)
	contains(t, key.Refusal(t, getGroups, `{"courseid":2}`), "3 calls a minute", "try again in")
}

func TestJQCannotHideWarningsOrMakeAWriteLookFailed(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher", Write: true})
	contains(t, key.Text(t, toolset.Run, `{"name":"mod_assign_get_assignments","arguments":{"courseids":[2,999]},"jq":".courses|length"}`), `"warnings":[`, `"result":1`)
	contains(t, key.Text(t, toolset.Run, `{"name":"`+createGroups+`","jq":"error(\"no\")","arguments":`+newGroup+`}`), "the call itself ran", "Lab C")
}

func TestCursorIsBoundToTheKeyAndItsLimits(t *testing.T) {
	b := servertest.Demo(t, func(c *server.Config) { c.Settings.Limits.PageCharacters = 1000 })
	key, other := b.Key(t, keys.Spec{User: "teacher"}), b.Key(t, keys.Spec{User: "teacher"})
	const users = "core_enrol_get_enrolled_users"
	var all, cursor string
	for args := (object{"courseid": bio, "select": "*"}); ; args["cursor"] = cursor {
		text := key.Text(t, users, args)
		var page struct{ Cursor string }
		if err := json.Unmarshal([]byte(text), &page); err != nil || len([]rune(text)) > 1000 {
			t.Fatalf("a page of %d characters: %v", len(text), err)
		}
		if all += text; page.Cursor == "" {
			break
		}
		cursor = page.Cursor
	}
	for i := 1; i <= 10; i++ {
		contains(t, all, fmt.Sprintf("student%d@", i))
	}
	if cursor == "" || b.Demo.Calls(users) != 1 {
		t.Fatalf("cursor %q after %d requests", cursor, b.Demo.Calls(users))
	}
	contains(t, other.Refusal(t, users, object{"cursor": cursor}), "unknown or has expired")
	contains(t, key.Refusal(t, getGroups, object{"cursor": cursor}), "continues a result of "+users)
	if _, err := b.Keys.Edit(t.Context(), key.ID, keys.Change{Courses: &[]string{fmt.Sprint(history)}, Role: new(catalog.Teacher)}); err != nil {
		t.Fatal(err)
	}
	contains(t, key.Refusal(t, users, object{"cursor": cursor}), "limits have changed")
}
