package oauth_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/store/storetest"
)

func TestDiscovery(t *testing.T) {
	a := newApp(t, servertest.Demo(t))
	own := a.Address.URL
	for _, suffix := range []string{"", "/mcp"} {
		a.get("/.well-known/oauth-protected-resource"+suffix).expect(200, `"resource":"`+own+`/mcp"`).expect(200, `"authorization_servers":["`+own+`"]`)
		a.get("/.well-known/oauth-authorization-server"+suffix).expect(200, `"issuer":"`+own+`"`).expect(200, `"client_id_metadata_document_supported":true`)
	}
	local := strings.Replace(own, "127.0.0.1", "localhost", 1)
	for host, want := range map[string]string{"": own, strings.TrimPrefix(local, "http://"): local, "other.example": own} {
		challenge := a.send("POST", "/mcp", "", "Host", host).expect(401, "").header.Get("WWW-Authenticate")
		if challenge != `Bearer resource_metadata="`+want+`/.well-known/oauth-protected-resource/mcp", scope="moodle:read moodle:write"` {
			t.Errorf("as %q the challenge is %s", host, challenge)
		}
	}
	a.start("consent", "resource="+local+"/mcp/")
}

func TestCORS(t *testing.T) {
	a := newApp(t, servertest.Demo(t))
	for _, test := range []struct{ path, origin, want string }{
		{"/.well-known/oauth-authorization-server", "https://app.example", "*"},
		{"/oauth/register", "https://app.example", "*"},
		{"/oauth/token", "https://app.example", "*"},
		{"/oauth/revoke", "https://app.example", "*"},
		{"/mcp", "http://localhost:6274", "*"},
		{"/mcp", "https://app.example", ""},
		{"/oauth/consent", "https://app.example", ""},
	} {
		r := a.send("OPTIONS", test.path, "", "Origin", test.origin)
		if got := r.header.Get("Access-Control-Allow-Origin"); got != test.want || (r.status == 204) != (got == "*") {
			t.Errorf("%+v: got %d %q", test, r.status, got)
		}
	}
}

func TestRegistration(t *testing.T) {
	a := newApp(t, servertest.Demo(t))
	for metadata, want := range map[string]string{
		``:                      "invalid_client_metadata",
		`[]`:                    "invalid_client_metadata",
		`{"redirect_uris":"x"}`: "invalid_client_metadata",
		`{}`:                    "invalid_redirect_uri",
		`{"redirect_uris":["http://app.example/"]}`:                                         "invalid_redirect_uri",
		`{"redirect_uris":[` + strings.Repeat(`"app://a",`, 10) + `"app://a"]}`:             "invalid_redirect_uri",
		`{"redirect_uris":["app://a"],"client_name":"` + strings.Repeat("a", 17<<10) + `"}`: "invalid_client_metadata",
	} {
		a.register(metadata).expect(400, want)
	}
	made := a.register(`{"client_id":"` + a.id + `","redirect_uris":["cursor://a/cb"],"token_endpoint_auth_method":"private_key_jwt",
		"grant_types":["authorization_code","urn:ietf:params:oauth:grant-type:device_code"]}`)
	if made.expect(201, `"token_endpoint_auth_method":"none"`).field("client_id") == a.id {
		t.Error("a client chose its own id")
	}
	a.get(a.start("consent", "redirect_uri=&client_id="+made.field("client_id"))).expect(200, "No name given").expect(200, "<strong>cursor://</strong>")
}

func TestRegistrationsAreBounded(t *testing.T) {
	b := servertest.Demo(t)
	used, idle := newApp(t, b), newApp(t, b)
	tokens := used.connect(used.paste(b.Key(t, keys.Spec{User: "teacher"}).JWT), "")
	used.sql(`INSERT INTO oauth_clients SELECT i, '', '[]', i + at FROM (SELECT MAX(created_at) AS at FROM oauth_clients) newest, ` + storetest.Numbers(9999))
	newApp(t, b)
	idle.get(idle.authorizeURL("")).expect(400, "invalid_client")
	used.refresh(tokens, "").expect(200, "")
}

func TestRateLimits(t *testing.T) {
	a := newApp(t, servertest.Demo(t))
	for route, limit := range map[string]int{"POST /oauth/register": 30, "GET /oauth/authorize": 120, "POST /oauth/token": 600} {
		method, path, _ := strings.Cut(route, " ")
		n := 0
		for ; n <= 2*limit && a.send(method, path, "", "X-Forwarded-For", "192.0.2.1").status != 429; n++ {
		}
		if n < limit || n > 2*limit {
			t.Errorf("%s was limited after %d requests", route, n)
		}
		a.send(method, path, "", "X-Forwarded-For", "192.0.2.2").expect(400, "")
	}
}

func TestAuthorizeRefusals(t *testing.T) {
	a := newApp(t, servertest.Demo(t))
	// Until the client and its URI are known, nothing leads anywhere.
	for changes, want := range map[string]string{
		"client_id=":                             "invalid_client",
		"client_id=nobody":                       "invalid_client",
		"redirect_uri=":                          "redirect_uri",
		"redirect_uri=https://app.example/other": "redirect_uri",
		"redirect_uri=http://localhost:9/other":  "redirect_uri",
		"state=1&state=2":                        "more than once",
		"state=" + strings.Repeat("s", 2049):     "state is over",
	} {
		if r := a.get(a.authorizeURL(changes)).expect(400, want); r.header.Get("Location") != "" || strings.Contains(r.body, `href="http`) {
			t.Errorf("%.40s leads away", changes)
		}
	}
	for changes, want := range map[string]string{
		"response_type=token":                  "unsupported_response_type",
		"response_mode=fragment":               "invalid_request",
		"code_challenge=":                      "invalid_request",
		"code_challenge=short":                 "invalid_request",
		"code_challenge_method=":               "invalid_request",
		"code_challenge_method=plain":          "invalid_request",
		"resource=https://other.example/mcp":   "invalid_target",
		"resource=" + a.Address.URL + "/files": "invalid_target",
	} {
		a.get(a.authorizeURL(changes)).expect(400, `href="`+redirectURI+"?error="+want)
		got := a.get(a.authorizeURL(changes + "&redirect_uri=http://localhost:9/cb")).answer()
		if got.Get("error") != want || got.Get("state") != "a b&c" || got.Get("iss") != a.Address.URL {
			t.Errorf("%s: got %v", changes, got)
		}
	}
}

func TestMetadataDocuments(t *testing.T) {
	documents := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, uri := "https://"+r.Host+r.URL.Path, redirectURI
		switch r.URL.Path {
		case "/moved":
			w.Header().Set("Location", "/good")
			w.WriteHeader(http.StatusFound)
		case "/missing":
			w.WriteHeader(http.StatusNotFound)
		case "/large":
			fmt.Fprint(w, strings.Repeat(" ", 17<<10))
		case "/other":
			id += "x"
		case "/elsewhere":
			uri += "x"
		}
		fmt.Fprintf(w, `{"client_id":%q,"client_name":"Documented","redirect_uris":[%q],"token_endpoint_auth_method":"private_key_jwt"}`, id, uri)
	}))
	defer documents.Close()
	a := newApp(t, servertest.Demo(t))
	a.OAuth.FetchThrough(documents.Client().Transport)
	for id, want := range map[string]string{
		documents.URL + "/moved":                                     "could not be fetched",
		documents.URL + "/missing":                                   "could not be fetched",
		documents.URL + "/large":                                     "16 KiB",
		documents.URL + "/other":                                     "own URL",
		documents.URL + "/elsewhere":                                 "redirect_uri",
		documents.URL + "/":                                          "must be https and have a path",
		documents.URL + "/a/../good":                                 "must be https and have a path",
		documents.URL + "/good#a":                                    "must be https and have a path",
		strings.Replace(documents.URL, "https", "http", 1) + "/good": "must be https and have a path",
	} {
		a.id = id
		a.get(a.authorizeURL("")).expect(400, want)
	}
	a.id = documents.URL + "/good"
	page := a.paste(a.Key(t, keys.Spec{User: "teacher"}).JWT)
	a.get(page).expect(200, "Documented").expect(200, "As described by 127.0.0.1")
	a.call(a.refresh(a.connect(page, ""), "")).expect(200, "teacher")
}

func TestDocumentsAreNotFetchedFromInside(t *testing.T) {
	var connections atomic.Int32
	inside := httptest.NewUnstartedServer(http.NotFoundHandler())
	inside.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	inside.StartTLS()
	defer inside.Close()
	a := newApp(t, servertest.Demo(t))
	a.get(a.authorizeURL("client_id="+inside.URL+"/client")).expect(400, "could not be fetched")

	a = newApp(t, servertest.Demo(t, func(c *server.Config) { c.Settings.OAuth.MetadataDocuments = false }))
	a.OAuth.FetchThrough(inside.Client().Transport)
	a.get("/.well-known/oauth-authorization-server").expect(200, `"client_id_metadata_document_supported":false`)
	a.get(a.authorizeURL("client_id="+inside.URL+"/client")).expect(400, "does not know the client")
	if connections.Load() != 0 {
		t.Error("the server on loopback was dialled")
	}
}

func TestConsentPage(t *testing.T) {
	a := newApp(t, servertest.Demo(t))
	a.id = a.register(`{"client_name":"<b>Evil\u202e\n</b>","redirect_uris":["` + redirectURI + `"]}`).field("client_id")
	must(0, a.Demo.Exec(t.Context(), `UPDATE {course} SET visible = 0 WHERE shortname = 'HIST201'`))
	page := a.get(a.paste(a.Key(t, keys.Spec{User: "teacher", Write: true}).JWT))
	page.expect(200, "<strong>app.example</strong>").expect(200, `value="read" checked`).expect(200, `value="write">`).expect(200, "World History")
	if !strings.Contains(page.body, "&lt;b&gt;Evil &lt;/b&gt;") {
		t.Errorf("the name is not plain text: %s", page.body)
	}
	if page.header.Get("X-Frame-Options") != "DENY" || !strings.Contains(page.header.Get("Content-Security-Policy"), "frame-ancestors 'none'") {
		t.Errorf("the page can be framed: %v", page.header)
	}
	student := a.get(a.paste(a.Key(t, keys.Spec{User: "student1"}).JWT)).expect(200, "Biology")
	for _, unwanted := range []string{"World History", "Algebra", `value="write"`} {
		if strings.Contains(student.body, unwanted) {
			t.Errorf("a student's read-only key is offered %s", unwanted)
		}
	}
}

func TestConsentRefusals(t *testing.T) {
	b := servertest.Demo(t)
	a, stranger := newApp(t, b), newApp(t, b)
	key := b.Key(t, keys.Spec{User: "teacher", Courses: []string{"BIO101"}})
	other := must(b.Site.DB.FindCourse(t.Context(), "HIST201"))
	a.post(a.start("consent/key", ""), url.Values{"key": {"nonsense"}}).expect(422, "not a key of this Bedel")
	a.get(a.start("moodle", "")).expect(403, "not set up")
	a.allow(a.start("consent", ""), "").expect(403, "expired") // Nobody has said who they are.

	page := a.paste(key.JWT)
	for choices, want := range map[string]string{
		"access=write": "not on offer",
		"range=some":   "at least one",
		"range=":       "at least one",
		fmt.Sprint("range=some&course=", other.ID): "not on offer",
	} {
		a.allow(page, choices).expect(422, want)
	}
	a.post(page, url.Values{"decision": {"allow"}, "range": {"all"}}, "Sec-Fetch-Site", "same-site").expect(403, "another site")
	stranger.start("consent", "")
	stranger.get(page).expect(403, "another browser")
	stranger.allow(page, "").expect(403, "another browser")
	if got := a.allow(page, "decision=deny").answer(); got.Get("error") != "access_denied" || got.Get("iss") != b.Address.URL || got.Has("code") {
		t.Errorf("declining answered %v", got)
	}
	a.allow(page, "").expect(403, "already used")

	page = a.paste(key.JWT)
	tokens := a.connect(page, "")
	a.allow(page, "").expect(403, "already used")
	a.post(a.start("consent/key", ""), url.Values{"key": {tokens.field("access_token")}}).expect(422, "not a key")

	writer := b.Key(t, keys.Spec{User: "teacher", Write: true})
	page = a.post(a.start("consent/key", "scope=openid+moodle:read"), url.Values{"key": {writer.JWT}}).location()
	a.allow(page, "access=write").expect(422, "not on offer")
	must(b.Keys.Rotate(t.Context(), writer.ID, nil))
	a.allow(page, "").expect(403, "expired")
}
