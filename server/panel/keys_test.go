package panel_test

import (
	"encoding/csv"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/google/go-cmp/cmp"
)

var (
	unlimited = []string{"courses_scope", "all", "tools_scope", "all"}
	jwtText   = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`)
)

func TestLifeOfAKey(t *testing.T) {
	servertest.Both(t, func(t *testing.T, b *servertest.Bedel) {
		s := withOwner(t, b)
		ctx, owner := t.Context(), s.as(t, s.owner)
		if page := owner.get("/").want(t, 200, "REST server answers"); strings.Contains(page.body, "Failing") {
			t.Errorf("a link is failing: %s", tags.ReplaceAllString(page.body, " "))
		}
		owner.get("/suggest/users?q=TEACH").want(t, 200, `"Value":"teacher"`)
		course := regexp.MustCompile(`id:\d+`).FindString(owner.get("/suggest/courses").body)
		form := []string{"user", "Teacher ", "name", "<b>Ágata's</b>", "access", "write", "courses_scope", "some", "courses_chosen", course,
			"tools_scope", "some", "tools", "core_webservice_*, core_group_*"}
		count := owner.post("/keys/new/reach", form...).want(t, 200)
		jwt := jwtText.FindString(owner.post("/keys/new", form...).want(t, 201, "&lt;b&gt;Ágata", "claude mcp add", "ChatGPT").body)
		k := must(s.Keys.Find(ctx, jwt))
		count.want(t, 200, fmt.Sprint(len(must(s.Keys.Reach(ctx, k)).Entries()), " tools"))
		if !k.Write || len(k.Courses) != 1 || len(k.Tools) != 2 || time.Until(k.Expires).Round(time.Hour) != 90*24*time.Hour {
			t.Errorf("made %+v", k)
		}
		works := func(jwt string, want int) {
			t.Helper()
			s.send(t, "POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Authorization", "Bearer "+jwt,
				"Content-Type", "application/json", "Accept", "application/json, text/event-stream").want(t, want)
		}
		works(jwt, 200)
		owner.get("/keys?q=%C3%A1GATA").want(t, 200, k.ID)

		owner.post("/catalogue/core_webservice_get_site_info", "key", k.ID).want(t, 200, "&#34;teacher&#34;")
		owner.post("/catalogue/core_course_get_contents", "key", k.ID, "arg_courseid", "2").want(t, 422)
		owner.post("/catalogue/core_group_create_groups", "key", k.ID, "arg_groups",
			fmt.Sprintf(`[{"courseid":%d,"name":"From the panel","description":""}]`, k.Courses[0])).want(t, 422, "read-only")
		if calls := must(s.Audit.List(ctx, audit.Filter{Outcome: audit.OK})); len(calls) != 1 || calls[0].Actor != "owner@example.org" {
			t.Errorf("the audit has %+v", calls)
		}

		path := "/keys/" + k.ID
		edit := append([]string{"seen", k.Fingerprint(), "name", "Reader", "access", "read"}, unlimited...)
		owner.post(path+"/edit", edit...).want(t, 303)
		owner.post(path+"/edit", append([]string{"seen", k.Fingerprint(), "access", "write"}, unlimited...)...).want(t, 422, "Someone changed")
		if now := must(s.Keys.Get(ctx, k.ID)); now.Write || now.Name != "Reader" || now.Courses != nil || !now.Expires.Equal(k.Expires) {
			t.Errorf("edited to %+v", now)
		}
		owner.post(path+"/suspend").want(t, 303)
		works(jwt, 401)
		owner.post(path+"/resume").want(t, 303)
		rotated := jwtText.FindString(owner.post(path+"/rotate").want(t, 200).body)
		works(jwt, 401)
		works(rotated, 200)
		owner.post(path+"/revoke").want(t, 303)
		works(rotated, 401)
		owner.post(path+"/resume").want(t, 409)

		var got []string
		for _, e := range must(history.List(ctx, s.Store, k.ID, "", 10)) {
			got = append(got, strings.TrimSuffix(e.Action+" by "+e.Actor, " by owner@example.org"))
		}
		if diff := cmp.Diff([]string{"key_revoked", "key_rotated", "key_resumed", "key_suspended", "key_edited", "key_made"}, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestBadKeyFormsMakeNothing(t *testing.T) {
	s := start(t)
	owner := s.as(t, s.owner)
	for _, tt := range []struct {
		field string
		form  []string
	}{
		{"user", []string{"user", " "}},
		{"user", []string{"user", "nobody"}},
		{"role", []string{"user", "student1", "role", "admin"}},
		{"courses", []string{"courses_scope", "some", "courses", " "}},
		{"courses", []string{"courses_scope", "", "courses", ","}},
		{"courses", []string{"courses_scope", "some", "courses_chosen", "id:9999"}},
		{"tools", []string{"tools_scope", "some", "tools", "no_such_*"}},
		{"expires", []string{"expires", "date"}},
		{"expires", []string{"expires", "date", "last_day", "2001-01-01"}},
	} {
		form := slices.Concat(tt.form, unlimited, []string{"user", "teacher", "name", "Kept"})
		owner.post("/keys/new", form...).want(t, 422, `id="field-`+tt.field+`-notes" class="notes"><p class="error">`, `value="Kept"`)
	}
	owner.post("/keys/new", "name", strings.Repeat("x", 1<<20)).want(t, 400, "1 MiB")
	if made := must(s.Keys.List(t.Context(), keys.Filter{})); len(made) != 0 {
		t.Errorf("made %+v", made)
	}
}

func TestAuditPagesAndExport(t *testing.T) {
	s := start(t)
	owner, key := s.as(t, s.owner), s.Key(t, keys.Spec{User: "teacher"})
	const calls = 1234
	day := time.Date(2027, 1, 1, 0, 0, 0, 0, s.Site.Status().Location).AddDate(time.Now().Year()-2027, 0, 0)
	for i := range calls { // Many share a time, which paging must survive.
		s.Audit.Add(audit.Record{At: day.Add(time.Duration(i/100) * time.Hour), KeyID: key.ID, UserID: key.UserID, Username: "=1+1", Tool: "tool", Outcome: audit.Failed})
	}
	s.Audit.Add(audit.Record{At: day.AddDate(0, 0, 1), KeyID: key.ID, UserID: key.UserID, Tool: "tool", Outcome: audit.Failed})
	query := fmt.Sprintf("?key=%s&user=TEACHER&tool=Tool&outcome=failed&from=%s&to=%[2]s", key.ID, day.Format(time.DateOnly))

	seen := map[string]bool{}
	for next := []string{"", "/audit" + query}; next != nil; {
		page := owner.get(html.UnescapeString(next[1])).want(t, 200).body
		for _, id := range regexp.MustCompile(`/audit/calls/[\w-]+`).FindAllString(page, -1) {
			seen[id] = true
		}
		next = regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(page)
	}
	sheet, marked := strings.CutPrefix(owner.get("/audit/export"+query).want(t, 200).body, "\ufeff")
	rows := must(csv.NewReader(strings.NewReader(sheet)).ReadAll())
	if len(seen) != calls || len(rows) != calls+1 || !marked || rows[1][3] != "'=1+1" {
		t.Errorf("paged through %d and exported %d, starting %q", len(seen), len(rows)-1, rows[1])
	}
	for _, bad := range []string{"?from=yesterday", "?key=none", "?user=nobody"} {
		owner.get("/audit"+bad).want(t, 422, `class="error"`)
		owner.get("/audit/export"+bad).want(t, 422, `class="error"`)
	}
}

func TestEveryToolHasAPage(t *testing.T) {
	s := start(t)
	owner := s.as(t, s.owner)
	for _, e := range must(s.Gateway.Policy.Inventory(t.Context())).Entries {
		owner.get("/catalogue/"+e.Name).want(t, 200, "</html>")
	}
}

func TestAKeyCanBeStoppedWhileMoodleIsAway(t *testing.T) {
	s := start(t)
	owner, key := s.as(t, s.owner), s.Key(t, keys.Spec{User: "teacher", Courses: []string{"2"}})
	check(t, s.Site.DB.Close())
	owner.get("/").want(t, 200, "Failing")
	owner.get("/keys/"+key.ID).want(t, 200, "id:2")
	owner.post("/keys/"+key.ID+"/revoke").want(t, 303)
	if k := must(s.Keys.Get(t.Context(), key.ID)); k.Status != keys.Revoked {
		t.Errorf("the key is %s", k.Status)
	}
}

func TestTryingAnExportWithAKeyThatCanWrite(t *testing.T) {
	s := start(t)
	key := s.Key(t, keys.Spec{User: "teacher", Write: true})
	page := s.as(t, s.owner).post("/catalogue/moodle_export_csv", "key", key.ID,
		"arg_name", "core_enrol_get_enrolled_users", "arg_arguments", `{"courseid":2}`).want(t, 200, "downloadUrl")
	s.send(t, "GET", regexp.MustCompile(`/files/\w+/export.csv`).FindString(page.body), "").want(t, 200, "fullname")
}

func TestLookingUpARotatedKey(t *testing.T) {
	s := start(t)
	owner, key := s.as(t, s.owner), s.Key(t, keys.Spec{User: "teacher"})
	must(s.Keys.Rotate(t.Context(), key.ID, nil))
	owner.get("/audit?key="+key.JWT).want(t, 422, "was rotated", key.ID)
	owner.get("/catalogue?key="+key.JWT).want(t, 422, "was rotated")
	owner.post("/catalogue/core_webservice_get_site_info", "key", key.JWT).want(t, 422, "was rotated")
}
