package panel_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/gin-gonic/gin"
)

// An audience is the kinds of visitor that get past a route's guard.
const (
	anyone      = "anonymous removed key token moodle member admin owner"
	signedIn    = "moodle member admin owner"
	membersUp   = "member admin owner"
	adminsUp    = "admin owner"
	owners      = "owner"
	keyHolder   = "key"
	tokenHolder = "token"
	// ownSecret routes take a credential that no visitor here has.
	ownSecret = ""
)

// routeTable names every route on the engine. The method * stands for all.
var routeTable = map[string][]string{
	anyone: {
		"GET /healthz", "GET /readyz", "GET /assets/:name", "GET /docs/mcp-connection", "GET /api/v1/openapi.yaml",
		"POST /language", "GET /sign-in", "POST /sign-in", "GET /sign-in/moodle", "POST /sign-out", "GET /join/:secret",
		"* /.well-known/oauth-protected-resource", "* /.well-known/oauth-protected-resource/mcp",
		"* /.well-known/oauth-authorization-server", "* /.well-known/oauth-authorization-server/mcp",
		"OPTIONS /mcp", "OPTIONS /oauth/token", "OPTIONS /oauth/revoke", "* /oauth/register",
	},
	ownSecret: {
		"POST /join/:secret", "* /files/*link",
		"GET /oauth/authorize", "GET /oauth/moodle", "GET /oauth/callback", "POST /oauth/consent/key", "* /oauth/consent", "POST /oauth/token", "POST /oauth/revoke",
		"POST /api/moodle/verify", "POST /api/moodle/keys", "POST /api/moodle/keys/list", "POST /api/moodle/keys/revoke",
		"POST /api/moodle/keys/suspend", "POST /api/moodle/keys/revoke-all", "POST /api/moodle/oauth/deliver", "POST /api/moodle/telemetry",
	},
	keyHolder: {"* /mcp"},
	tokenHolder: {
		"* /api/v1/keys", "* /api/v1/keys/:id", "POST /api/v1/keys/:id/suspend", "POST /api/v1/keys/:id/resume",
		"POST /api/v1/keys/:id/rotate", "POST /api/v1/keys/:id/revoke", "GET /api/v1/audit",
	},
	signedIn: {"GET /", "GET /connections", "POST /connections/:id/revoke"},
	membersUp: {
		"GET /account", "POST /account/password", "POST /account/link", "POST /account/unlink", "GET /catalogue", "GET /catalogue/:name",
		"* /chat", "* /chat/:id", "POST /chat/attach", "POST /chat/withdraw", "GET /chat/:id/events", "POST /chat/:id/stop",
		"POST /chat/:id/approvals/:approval/:decision", "POST /chat/:id/rename", "POST /chat/:id/delete",
	},
	adminsUp: {
		"POST /catalogue/:name", "GET /suggest/:kind",
		"GET /keys", "* /keys/new", "POST /keys/new/reach", "GET /keys/:id", "* /keys/:id/edit", "POST /keys/:id/edit/reach",
		"POST /keys/:id/suspend", "POST /keys/:id/resume", "POST /keys/:id/rotate", "POST /keys/:id/revoke",
		"GET /audit", "GET /audit/export", "GET /audit/calls/:id", "POST /audit/calls/:id/undo", "GET /audit/changes",
		"GET /organisation", "POST /organisation/invitations", "POST /organisation/invitations/:id/withdraw",
		"GET /organisation/members/:id", "POST /organisation/members/:id/role", "POST /organisation/members/:id/remove",
		"* /organisation/sign-in", "GET /organisation/moodle", "* /organisation/tokens", "POST /organisation/tokens/:id/revoke",
		"* /organisation/ai", "* /organisation/moodle/chat", "GET /organisation/credits", "GET /organisation/usage",
	},
	owners: {"POST /organisation/members/:id/reset", "POST /organisation/credits", "POST /organisation/credits/grant"},
}

func TestEveryRouteForEveryVisitor(t *testing.T) {
	s := start(t)
	ctx := t.Context()
	key := s.Key(t, keys.Spec{User: "teacher"})
	key.Text(t, "core_webservice_get_site_info", "{}")
	people := map[string]members.Member{"owner": s.owner}
	for name, role := range map[string]members.Role{"member": members.RoleMember, "admin": members.RoleAdmin, "removed": members.RoleAdmin} {
		people[name] = uitest.Member(t, s.Members, role, name)
	}
	token := must(s.Members.CreateToken(ctx, people["admin"], "script", time.Hour))
	removedSession := uitest.Session(t, s.Members, people["removed"].ID, 0)
	removedToken := must(s.Members.CreateToken(ctx, people["removed"], "script", time.Hour))
	check(t, s.Members.Remove(ctx, s.owner, people["removed"].ID))

	// Each request has a session of its own, since one route ends it.
	headersOf := func(visitor string) []string {
		switch visitor {
		case "anonymous":
			return nil
		case "removed":
			return []string{"Cookie", removedSession.String(), "Authorization", "Bearer " + removedToken.Secret}
		case "key":
			return []string{"Authorization", "Bearer " + key.JWT}
		case "token":
			return []string{"Authorization", "Bearer " + token.Secret}
		case "moodle":
			return []string{"Cookie", uitest.Session(t, s.Members, "", key.UserID).String()}
		}
		return []string{"Cookie", uitest.Session(t, s.Members, people[visitor].ID, 0).String()}
	}
	// Pages are asked for things that exist. Changes are aimed at nothing.
	existing := strings.NewReplacer(
		"/keys/:id", "/keys/"+key.ID, "/members/:id", "/members/"+s.owner.ID, "/catalogue/:name", "/catalogue/core_course_get_contents",
		"/calls/:id", "/calls/"+must(s.Audit.List(ctx, audit.Filter{}))[0].ID, ":kind", "users",
		":secret", must(s.Members.Invite(ctx, s.owner, members.RoleMember, "")).Secret)

	audiences := map[string]string{}
	for audience, routes := range routeTable {
		for _, route := range routes {
			audiences[route] = audience
		}
	}
	unused := maps.Clone(audiences)
	for _, route := range must(s.Handler()).(*gin.Engine).Routes() {
		name := route.Method + " " + route.Path
		if _, ok := audiences[name]; !ok {
			name = "* " + route.Path
		}
		audience, ok := audiences[name]
		if !ok {
			t.Errorf("%s %s is not in routeTable: say who may use it", route.Method, route.Path)
			continue
		}
		delete(unused, name)
		if route.Method == http.MethodConnect {
			continue // It names a host, not a path.
		}
		path := route.Path
		if route.Method == http.MethodGet {
			path = existing.Replace(path)
		}
		for visitor := range strings.FieldsSeq(anyone) {
			r := s.send(t, route.Method, path, "", headersOf(visitor)...)
			stopped := r.status == http.StatusUnauthorized || r.status == http.StatusForbidden ||
				strings.HasPrefix(r.header.Get("Location"), ui.SignInPath) && path != "/sign-out"
			if audience == ownSecret {
				stopped = r.status >= http.StatusBadRequest
			}
			if allowed := slices.Contains(strings.Fields(audience), visitor); stopped == allowed || r.status >= http.StatusInternalServerError {
				t.Errorf("%s %s as %s: got %d, want allowed = %v\n%.200s", route.Method, route.Path, visitor, r.status, allowed, r.body)
			}
			if strings.Contains(r.body, ui.Untranslated) || strings.Contains(r.body, key.JWT) || strings.Contains(r.body, token.Secret) {
				t.Errorf("%s %s as %s shows a missing message or a secret", route.Method, route.Path, visitor)
			}
			if policy := r.header.Get("Content-Security-Policy"); strings.HasPrefix(r.header.Get("Content-Type"), "text/html") && r.body != "" &&
				(!strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe")) {
				t.Errorf("%s %s has the policy %q", route.Method, route.Path, policy)
			}
		}
		if route.Method == http.MethodGet || !strings.HasSuffix(audience, owners) || audience == anyone && !strings.HasPrefix(path, "/sign-") {
			continue
		}
		for _, sibling := range [][]string{{"Sec-Fetch-Site", "same-site"}, {"Origin", s.Site.URL}, {"Origin", "null"}} {
			if r := s.send(t, route.Method, path, "", append(headersOf("owner"), sibling...)...); r.status != http.StatusForbidden {
				t.Errorf("%s %s with %v: got %d", route.Method, route.Path, sibling, r.status)
			}
		}
	}
	for name := range unused {
		t.Errorf("%s is in routeTable, but is no route", name)
	}
}
