package oauth_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/servertest"
)

// No test follows a redirect to it.
const redirectURI = "https://app.example/callback"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// app is a registered client and the browser of the person who uses it.
type app struct {
	*servertest.Bedel
	t            *testing.T
	browser      *http.Client
	id, verifier string
}

func newApp(t *testing.T, b *servertest.Bedel) *app {
	t.Helper()
	a := &app{Bedel: b, t: t, browser: uitest.Client(t, b.Address.URL), verifier: rand.Text() + rand.Text()}
	a.id = a.register(`{"client_name":"Helper","redirect_uris":["`+redirectURI+`","http://localhost/cb"]}`).expect(201, "").field("client_id")
	return a
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// send makes a request to the server. headers are names and values in turn.
func (a *app) send(method, target, body string, headers ...string) reply {
	req := must(http.NewRequestWithContext(a.t.Context(), method, a.Address.URL+strings.TrimPrefix(target, a.Address.URL), strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := a.browser.Do(req)
	if err != nil {
		panic(err)
	}
	defer resp.Body.Close()
	return reply{a.t, resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
}

func (a *app) get(target string) reply { return a.send("GET", target, "") }

func (a *app) post(target string, form url.Values, headers ...string) reply {
	return a.send("POST", target, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (a *app) register(metadata string) reply {
	return a.send("POST", "/oauth/register", metadata, "Content-Type", "application/json")
}

func (r reply) expect(status int, text string) reply {
	r.t.Helper()
	if r.status != status || !strings.Contains(html.UnescapeString(r.body), text) {
		r.t.Fatalf("got %d, want %d with %q: %s %s", r.status, status, text, r.header.Get("Location"), r.body)
	}
	return r
}

func (r reply) field(name string) string {
	var fields map[string]any
	_ = json.Unmarshal([]byte(r.body), &fields)
	text, _ := fields[name].(string)
	return text
}

func (r reply) location() string {
	r.t.Helper()
	return r.expect(303, "").header.Get("Location")
}

func (r reply) answer() url.Values {
	r.t.Helper()
	return must(url.Parse(r.location())).Query()
}

// with lays a query string over a form.
func with(form url.Values, changes string) url.Values {
	maps.Copy(form, must(url.ParseQuery(changes)))
	return form
}

func (a *app) authorizeURL(changes string) string {
	return a.Address.URL + "/oauth/authorize?" + with(url.Values{
		"response_type": {"code"}, "client_id": {a.id}, "redirect_uri": {redirectURI}, "state": {"a b&c"},
		"code_challenge": {secret.Digest(a.verifier)}, "code_challenge_method": {"S256"}, "resource": {a.Address.URL + "/mcp"},
	}, changes).Encode()
}

// start returns the address of a new request's step.
func (a *app) start(step, changes string) string {
	a.t.Helper()
	return strings.Replace(a.get(a.authorizeURL(changes)).location(), "consent", step, 1)
}

// paste returns the address of the consent page for a key.
func (a *app) paste(key string) string {
	a.t.Helper()
	return a.post(a.start("consent/key", ""), url.Values{"key": {key}}).location()
}

func (a *app) allow(page, changes string) reply {
	return a.post(page, with(url.Values{"decision": {"allow"}, "access": {"read"}, "range": {"all"}}, changes))
}

func (a *app) exchange(code, changes string) reply {
	return a.post("/oauth/token", with(url.Values{
		"grant_type": {"authorization_code"}, "client_id": {a.id}, "code": {code}, "code_verifier": {a.verifier}, "redirect_uri": {redirectURI},
	}, changes))
}

// connect consents, and returns the tokens.
func (a *app) connect(page, choices string) reply {
	a.t.Helper()
	return a.exchange(a.allow(page, choices).answer().Get("code"), "").expect(200, "access_token")
}

func (a *app) refresh(tokens reply, changes string) reply {
	return a.post("/oauth/token", with(url.Values{"grant_type": {"refresh_token"}, "client_id": {a.id}, "refresh_token": {tokens.field("refresh_token")}}, changes))
}

func (a *app) run(bearer, name, arguments string, headers ...string) reply {
	return a.send("POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"moodle_run_tool","arguments":{"name":"`+name+`","arguments":`+arguments+`}}}`,
		append(headers, "Authorization", "Bearer "+bearer, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")...)
}

func (a *app) call(tokens reply, headers ...string) reply {
	return a.run(tokens.field("access_token"), "core_webservice_get_site_info", "{}", headers...)
}

// grants returns the grants' keys, newest first.
func (a *app) grants(status keys.Status) []keys.Key {
	return must(a.Keys.List(a.t.Context(), keys.Filter{Origin: keys.OAuth, Status: status}))
}

func (a *app) mintedTokens() (n int) {
	must(0, a.Site.DB.QueryRow(a.t.Context(), `SELECT COUNT(*) FROM {external_tokens} WHERE name LIKE 'Bedel key %'`).Scan(&n))
	return n
}

func (a *app) sql(statement string) { must(a.Store.ExecContext(a.t.Context(), statement)) }

// withPlugin starts a server that takes the plugin for connected.
func withPlugin(t *testing.T, options ...servertest.Option) *app {
	t.Helper()
	b := servertest.Demo(t, options...)
	must(0, pluginapi.NewConnection().Save(t.Context(), b.Store))
	return newApp(t, b)
}

// toMoodle begins a sign-in, and returns the state that Moodle is sent.
func (a *app) toMoodle() string {
	a.t.Helper()
	return a.get(a.start("moodle", "")).answer().Get("state")
}

// deliver does what authorize.php does once that user has logged in.
func (a *app) deliver(state, username string) reply {
	ctx := a.t.Context()
	connection, token := must(pluginapi.LoadConnection(ctx, a.Store)), must(a.Demo.Token(ctx, username))
	return a.deliverAs(connection, contract.DeliverRequest{State: state, MoodleToken: token, MoodleUserID: must(a.Site.DB.Token(ctx, token)).UserID})
}

func (a *app) deliverAs(connection pluginapi.Connection, req contract.DeliverRequest) reply {
	req.LicenseKey, req.MoodleRoles = connection.License, contract.Roles{"admin"}
	body := bytes.TrimSpace(must(json.Marshal(req)))
	return a.send("POST", "/api/moodle/oauth/deliver", string(body), contract.SignatureHeader, contract.Sign(connection.Secret, time.Now(), body))
}

func (a *app) callbackURL(state, username string) string {
	a.t.Helper()
	return a.deliver(state, username).expect(200, "callbackUrl").field("callbackUrl")
}

// signIn returns the address of the consent page for a Moodle user.
func (a *app) signIn(username string) string {
	a.t.Helper()
	return a.get(a.callbackURL(a.toMoodle(), username)).location()
}
