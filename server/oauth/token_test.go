package oauth_test

import (
	"encoding/base64"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/golang-jwt/jwt/v5"
)

// resigned returns a genuine token with one claim changed.
func (a *app) resigned(token, claim string, value any) string {
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser().ParseUnverified(token, claims); err != nil {
		panic(err)
	}
	claims[claim] = value
	return must(a.Store.Secret.Sign(claims))
}

func TestExchangeRefusals(t *testing.T) {
	a := withPlugin(t)
	other := newApp(t, a.Bedel)
	code := a.allow(a.signIn("teacher"), "").answer().Get("code")
	for changes, want := range map[string]string{
		"grant_type=password":                            "unsupported_grant_type",
		"client_id=":                                     "invalid_request",
		"client_id=" + other.id:                          "another client",
		"code=":                                          "invalid_request",
		"code=nonsense":                                  "invalid_grant",
		"code=" + code + "&code=" + code:                 "more than once",
		"code=" + a.resigned(code, "exp", 1):             "expired",
		"code_verifier=":                                 "code_verifier",
		"code_verifier=" + other.verifier:                "code_verifier",
		"redirect_uri=http://localhost/cb":               "redirect_uri",
		"resource=https://other.example/mcp":             "invalid_target",
		"padding=" + strings.Repeat("a", 17<<10):         "16 KiB",
		"grant_type=refresh_token&refresh_token=" + code: "invalid_grant",
	} {
		a.exchange(code, changes).expect(400, want)
	}
	a.exchange(code, "client_id=nobody").expect(401, "invalid_client")
	a.send("POST", "/oauth/token", "{}", "Content-Type", "application/json").expect(400, "invalid_request")
	if a.mintedTokens() != 0 {
		t.Error("a token was minted before the exchange")
	}

	tokens := a.post("/oauth/token", url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {a.verifier}},
		"Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(a.id+":"))).expect(200, `"expires_in":3600`)
	if tokens.header.Get("Cache-Control") != "no-store" {
		t.Error("tokens may be cached")
	}
	a.exchange(code, "code_verifier="+other.verifier).expect(400, "code_verifier")
	a.call(tokens).expect(200, "teacher")
	a.exchange(code, "").expect(400, "used before")
	a.call(tokens).expect(401, "revoked")
	if a.mintedTokens() != 0 {
		t.Error("the revoked grant left its token")
	}
}

func TestOnlyAnAccessTokenForThisServerOpensMCP(t *testing.T) {
	a := withPlugin(t)
	code := a.allow(a.signIn("teacher"), "").answer().Get("code")
	tokens := a.exchange(code, "")
	access := tokens.field("access_token")
	for name, bearer := range map[string]string{
		"code": code, "refresh token": tokens.field("refresh_token"), "cut": access[:len(access)-2],
		"expired": a.resigned(access, "exp", 1), "for another server": a.resigned(access, "aud", "https://other.example/mcp"),
	} {
		r := a.run(bearer, "core_webservice_get_site_info", "{}")
		if r.status != 401 || !strings.HasPrefix(r.header.Get("WWW-Authenticate"), `Bearer error="invalid_token", resource_metadata=`) {
			t.Errorf("%s: got %d %v", name, r.status, r.header)
		}
	}
	a.refresh(tokens, "refresh_token="+access).expect(400, "invalid_grant")
}

func TestRefreshRotatesAndReuseRevokes(t *testing.T) {
	a := withPlugin(t)
	first := a.connect(a.signIn("teacher"), "")
	a.refresh(first, "client_id="+newApp(t, a.Bedel).id).expect(400, "another client")
	a.refresh(first, "refresh_token="+a.resigned(first.field("refresh_token"), "exp", 1)).expect(400, "expired")
	second := a.refresh(first, "scope=moodle:write").expect(200, `"scope":"moodle:read"`)
	third := a.refresh(second, "")
	a.call(third).expect(200, "teacher")
	a.refresh(first, "").expect(400, "used before")
	a.call(third).expect(401, "revoked")
	a.refresh(third, "").expect(400, "revoked")
}

func TestRacesLeaveNoGrant(t *testing.T) {
	a := withPlugin(t)
	code := a.allow(a.signIn("teacher"), "").answer().Get("code")
	tokens := a.connect(a.signIn("teacher"), "")
	for name, spend := range map[string]func() reply{
		"code": func() reply { return a.exchange(code, "") }, "refresh token": func() reply { return a.refresh(tokens, "") },
	} {
		var group sync.WaitGroup
		var bodies [6]string
		for i := range bodies {
			group.Go(func() { bodies[i] = spend().body })
		}
		group.Wait()
		all := strings.Join(bodies[:], "\n")
		if won := strings.Count(all, "access_token"); won > 1 || won+strings.Count(all, "invalid_grant") != len(bodies) {
			t.Errorf("one %s gave\n%s", name, all)
		}
	}
	if left := a.grants(keys.Active); len(left) != 0 || a.mintedTokens() != 0 {
		t.Errorf("left are %v and %d Moodle tokens", left, a.mintedTokens())
	}
}

func TestRevocation(t *testing.T) {
	a := withPlugin(t)
	revoke := func(client, token string) reply {
		return a.post("/oauth/revoke", url.Values{"client_id": {client}, "token": {token}})
	}
	revoke(a.id, "").expect(400, "invalid_request")
	revoke(a.id, "nonsense").expect(200, "")
	for _, kind := range []string{"access_token", "refresh_token"} {
		tokens := a.connect(a.signIn("teacher"), "")
		revoke("other", tokens.field(kind)).expect(400, "another client")
		revoke(a.id, a.resigned(tokens.field(kind), "exp", 1)).expect(200, "")
		a.call(tokens).expect(200, "teacher")
		revoke(a.id, tokens.field(kind)).expect(200, "")
		revoke(a.id, tokens.field(kind)).expect(200, "")
		a.call(tokens).expect(401, "revoked")
		a.refresh(tokens, "").expect(400, "invalid_grant")
	}
	if a.mintedTokens() != 0 {
		t.Error("a revoked grant left its token")
	}
}

func TestAGrantIsAKey(t *testing.T) {
	a, ctx := withPlugin(t), t.Context()
	own, other := a.course("BIO101"), a.course("HIST201")
	tokens := a.connect(a.signIn("teacher"), "access=write&range=some&course="+own).expect(200, "moodle:write")
	key := a.grants(keys.Active)[0]
	if key.Name != "Helper (app.example)" || key.Username != "teacher" || time.Until(key.Expires).Round(time.Hour) != 90*24*time.Hour {
		t.Errorf("the key is %+v", key)
	}
	a.createGroup(tokens, own).expect(200, "New group")
	a.createGroup(tokens, other).expect(200, `"isError":true`)
	if records := must(a.Audit.List(ctx, audit.Filter{KeyID: key.ID, Outcome: audit.OK})); len(records) != 1 {
		t.Errorf("the audit has %v", records)
	}
	if _, err := a.Keys.Rotate(ctx, key.ID, nil); err == nil {
		t.Error("a grant was rotated into a lasting key")
	}
	must(a.Keys.Suspend(ctx, key.ID, keys.Administrator))
	a.call(tokens).expect(401, "suspended")
	a.refresh(tokens, "").expect(400, "suspended")
	must(a.Keys.Resume(ctx, key.ID, keys.Administrator))
	tokens = a.refresh(tokens, "").expect(200, "")
	must(a.Keys.Revoke(ctx, key.ID))
	a.call(tokens).expect(401, "revoked")
	a.refresh(tokens, "").expect(400, "revoked")
}

func TestSweepLeavesNoOrphan(t *testing.T) {
	a := withPlugin(t)
	for name, statement := range map[string]string{
		"idle":    `UPDATE oauth_grants SET expires_at = 1`,
		"expired": `UPDATE access_keys SET expires_at = 1; DELETE FROM oauth_grants WHERE key_id = ''`,
		"crashed": `DELETE FROM oauth_grants; UPDATE access_keys SET created_at = 1`,
	} {
		a.allow(a.signIn("teacher"), "") // Abandoned.
		tokens := a.connect(a.signIn("teacher"), "")
		must(0, a.OAuth.Sweep(t.Context()))
		a.call(tokens).expect(200, "teacher")
		for part := range strings.SplitSeq(statement, ";") {
			a.sql(part)
		}
		a.refresh(tokens, "").expect(400, "expired")
		must(0, a.OAuth.Sweep(t.Context()))
		var rows int
		must(0, a.Store.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM oauth_grants`).Scan(&rows))
		if rows != 0 || a.mintedTokens() != 0 {
			t.Errorf("%s: %d grants and %d Moodle tokens are left", name, rows, a.mintedTokens())
		}
	}
}

func TestGrantsOfOneHolderAreBounded(t *testing.T) {
	a := withPlugin(t)
	signedIn, key := a.connect(a.signIn("teacher"), ""), a.Key(t, keys.Spec{User: "teacher"})
	oldest := a.connect(a.paste(key.JWT), "")
	for range 20 {
		a.call(oldest).expect(200, "teacher")
		a.connect(a.paste(key.JWT), "")
	}
	a.call(oldest).expect(401, "revoked")
	a.call(signedIn).expect(200, "teacher")
}

func TestSecureCookieBehindTLS(t *testing.T) {
	var local string
	b := servertest.Demo(t, func(c *server.Config) {
		local, c.Address = c.Address.URL, must(server.NewAddress(nil, "https://bedel.example", server.Loopback))
	})
	a := newApp(t, &servertest.Bedel{Server: &server.Server{Config: server.Config{Address: server.Address{URL: local}}}})
	a.get(a.authorizeURL("")).expect(400, "only for "+b.Address.URL+"/mcp")
	cookie := a.get(a.authorizeURL("resource=https://BEDEL.example:443/mcp")).expect(303, "").header.Get("Set-Cookie")
	if !strings.HasPrefix(cookie, "__Host-") || !strings.HasSuffix(cookie, "HttpOnly; Secure; SameSite=Lax") {
		t.Errorf("the cookie is %s", cookie)
	}
}

func TestADroppedMoodleTokenSendsTheClientBackToConsent(t *testing.T) {
	a := withPlugin(t)
	tokens := a.connect(a.signIn("teacher"), "")
	must(0, a.Demo.Exec(t.Context(), `DELETE FROM {external_tokens}`))
	a.call(tokens).expect(401, "invalid_token")
	a.refresh(tokens, "").expect(400, "invalid_grant")
	a.call(a.connect(a.signIn("teacher"), "")).expect(200, "teacher")
}
