package adminapi_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/adminapi"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/servertest"
)

type client struct {
	*servertest.Bedel
	t     *testing.T
	admin members.Member
	token members.Token
}

func connect(t *testing.T, b *servertest.Bedel) client {
	admin := uitest.Member(t, b.Members, members.RoleAdmin, "ana")
	token, err := b.Members.CreateToken(t.Context(), admin, "nightly", time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	return client{b, t, admin, token}
}

func call[T any](c client, route, body string, want int) (result T) {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, _ := http.NewRequestWithContext(c.t.Context(), method, c.Address.URL+"/api/v1"+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+c.token.Secret)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		c.t.Fatal(err)
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&result); err != nil || resp.StatusCode != want {
		c.t.Fatalf("%s %s: got %d, want %d: %+v, %v", route, body, resp.StatusCode, want, result, err)
	}
	return result
}

func TestKeysAndAudit(t *testing.T) {
	servertest.Both(t, func(t *testing.T, b *servertest.Bedel) {
		c := connect(t, b)
		issued := call[adminapi.IssuedKey](c, "POST /keys", `{"user":"teacher","tools":["core_webservice_*"]}`, 201)
		if k := issued.Key; k.Write || k.Expires.IsZero() || k.Role != "editingteacher" {
			t.Errorf("made %+v", k)
		}
		path := " /keys/" + issued.Key.ID
		if k := call[adminapi.Key](c, "PATCH"+path, `{"write":true}`, 200); !k.Write || len(k.Tools) != 1 {
			t.Errorf("edited to %+v", k)
		}
		if k := call[adminapi.Key](c, "PATCH"+path, `{"all_tools":true}`, 200); !k.Write || k.Tools != nil {
			t.Errorf("edited to %+v", k)
		}
		rotated := call[adminapi.IssuedKey](c, "POST"+path+"/rotate", "", 200)
		if k, err := b.Keys.Find(t.Context(), rotated.Secret); err != nil || k.ID != issued.Key.ID || rotated.Secret == issued.Secret {
			t.Errorf("rotated to %+v: %v", k, err)
		}
		for _, step := range [][2]string{{"suspend", "suspended"}, {"resume", "active"}, {"revoke", "revoked"}} {
			if k := call[adminapi.Key](c, "POST"+path+"/"+step[0], "", 200); string(k.Status) != step[1] {
				t.Errorf("after %s the key is %s", step[0], k.Status)
			}
		}
		call[any](c, "PATCH"+path, `{"write":true}`, 409)
		if events, err := history.List(t.Context(), b.Store, issued.Key.ID, "", 1); err != nil || events[0].Actor != "ana@example.org (API token nightly)" {
			t.Errorf("the history has %+v: %v", events, err)
		}

		other := b.Key(t, keys.Spec{User: "student1"})
		first := call[adminapi.KeyList](c, "GET /keys?limit=1", "", 200)
		last := call[adminapi.KeyList](c, "GET /keys?limit=1&after="+first.Next, "", 200)
		if first.Keys[0].ID != other.ID || last.Keys[0].ID != issued.Key.ID || last.Next != "" {
			t.Errorf("listed %+v, then %+v", first, last)
		}
		other.Text(t, "core_webservice_get_site_info", "{}")
		for query, want := range map[string]int{"outcome=ok&since=2020-01-01T00:00:00Z&key=" + other.ID: 1, "until=2020-01-01T00:00:00Z": 0} {
			if page := call[adminapi.CallList](c, "GET /audit?"+query, "", 200); len(page.Calls) != want || page.Calls == nil {
				t.Errorf("%s lists %+v", query, page)
			}
		}
		if err := b.Members.RevokeToken(t.Context(), c.admin, c.token.ID); err != nil {
			t.Fatal(err)
		}
		call[any](c, "GET /keys", "", 401)
	})
}

func TestBadRequestsMakeNothing(t *testing.T) {
	c := connect(t, servertest.Demo(t))
	for _, tt := range []struct {
		route, body string
		status      int
		field       string
	}{
		{"POST /keys", `{"user":"teacher","course":["2"]}`, 400, ""},
		{"POST /keys", `{"user":"teacher","write":false,"write":true}`, 400, ""},
		{"POST /keys", `{"user":"teacher"} {}`, 400, ""},
		{"POST /keys", `{"user":"teacher","courses":[]}`, 422, "courses"},
		{"POST /keys", `{"user":"teacher","role":"boss"}`, 422, "role"},
		{"POST /keys", `{"user":"teacher","expires":"soon"}`, 422, "expires"},
		{"POST /keys", ``, 422, "user"},
		{"PATCH /keys/none", `{"tools":["x"],"all_tools":true}`, 422, "tools"},
		{"GET /keys/none", ``, 404, ""},
		{"GET /keys?limit=1001", ``, 422, "limit"},
		{"GET /keys?status=on", ``, 422, "status"},
		{"GET /audit?since=yesterday", ``, 400, ""},
	} {
		if f := call[adminapi.Failure](c, tt.route, tt.body, tt.status); f.Error == "" || tt.field != "" && f.Fields[tt.field] == "" {
			t.Errorf("%s %s: %+v", tt.route, tt.body, f)
		}
	}
	if page := call[adminapi.KeyList](c, "GET /keys", "", 200); len(page.Keys) != 0 {
		t.Errorf("made %+v", page.Keys)
	}
}
