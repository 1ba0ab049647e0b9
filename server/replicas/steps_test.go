package replicas_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/bedel-mcp/bedel/server/secret"
)

// Each request goes to the other replica than the one before it.

const siteInfo = "core_webservice_get_site_info"

func (c *cluster) teacher() keys.Issued {
	return c.a.Key(c.T, keys.Spec{User: "teacher", Write: true}).Issued
}

func (c *cluster) course() int64 {
	if c.a.Moodle != nil {
		return c.a.Moodle.School(c.T).Small[0].ID
	}
	return 2
}

func (c *cluster) newGroup() (name, arguments string) {
	name = "Lab " + rand.Text()[:8]
	return name, fmt.Sprintf(`{"groups":[{"courseid":%d,"name":%q,"description":""}]}`, c.course(), name)
}

func (c *cluster) groupsNamed(name string) (n int) {
	check(c.T, c.a.Site.DB.QueryRow(c.Context(), `SELECT COUNT(*) FROM {groups} WHERE name = ?`, name).Scan(&n))
	return n
}

func firstOwner(c *cluster) {
	link := must(c.a.Members.Found(c.Context()))
	if c.a != c.b {
		must(c.b.Members.Found(c.Context())) // As the second replica's start does.
	}
	const profile = "name=Zo%C3%AB&email=owner@example.org&password=a+long+test+password"
	c.post(link.URL(""), profile).want(303, "")
	c.get("/organisation").want(200, "Zoë")
	if again := c.post(link.URL(""), strings.Replace(profile, "owner@", "late@", 1)); again.status < 400 {
		c.Errorf("the link worked twice: %d", again.status)
	}
}

func revocation(c *cluster) {
	key := c.teacher()
	for _, step := range []struct {
		action string
		want   int
	}{{"suspend", 401}, {"resume", 200}, {"revoke", 401}} {
		c.post("/keys/"+key.ID+"/"+step.action, "").want(303, "")
		c.run(key.JWT, siteInfo, "{}", "").want(step.want, "")
		c.run(key.JWT, siteInfo, "{}", "").want(step.want, "")
	}
}

func oauthCodes(c *cluster) {
	const callback = "https://app.example/callback" // Nothing follows the redirect to it.
	client := c.send(http.MethodPost, "/oauth/register", `{"client_name":"Helper","redirect_uris":["`+callback+`"]}`,
		"Content-Type", "application/json").want(201, "").field("client_id")
	verifier := rand.Text() + rand.Text()
	common := "client_id=" + client + "&redirect_uri=" + callback
	consent := c.get("/oauth/authorize?response_type=code&code_challenge_method=S256&code_challenge="+secret.Digest(verifier)+"&"+common).want(303, "").location
	consent = c.post(strings.Replace(consent, "consent", "consent/key", 1), "key="+c.teacher().JWT).want(303, "").location
	answer := must(url.Parse(c.post(consent, "decision=allow&access=read&range=all").want(303, "").location))
	exchange := "grant_type=authorization_code&code_verifier=" + verifier + "&code=" + answer.Query().Get("code") + "&" + common
	tokens := c.post("/oauth/token", exchange).want(200, "")
	tokens = c.post("/oauth/token", "grant_type=refresh_token&client_id="+client+"&refresh_token="+tokens.field("refresh_token")).want(200, "")
	c.run(tokens.field("access_token"), siteInfo, "{}", "").want(200, "teacher")
	c.get("/healthz") // So that the replay goes where the code was not spent.
	c.post("/oauth/token", exchange).want(400, "invalid_grant")
	c.run(tokens.field("access_token"), siteInfo, "{}", "").want(401, "")
}

func confirmations(c *cluster) {
	key := c.teacher().JWT
	name, arguments := c.newGroup()
	c.run(key, "core_group_create_groups", arguments, "").want(200, name)
	var id int64
	check(c.T, c.a.Site.DB.QueryRow(c.Context(), `SELECT id FROM {groups} WHERE name = ?`, name).Scan(&id))
	remove := func(more string) reply {
		return c.run(key, "core_group_delete_groups", fmt.Sprintf(`{"groupids":[%d]}`, id), more)
	}
	confirm := `,"confirm":"` + remove("").field("confirm") + `"`
	before := c.groupsNamed(name)
	if r := remove(confirm); before != 1 || c.groupsNamed(name) != 0 {
		c.Errorf("%d groups before the confirmation, whose answer is %s", before, r.body)
	}
	remove(confirm).want(200, `"isError":true`)
}

func cursors(c *cluster) {
	key, arguments := c.teacher().JWT, fmt.Sprintf(`{"courseid":%d}`, c.course())
	more := `,"select":["*"]`
	page := c.run(key, "core_enrol_get_enrolled_users", arguments, more)
	more += `,"cursor":"` + page.field("cursor") + `"`
	for range 2 {
		c.run(key, "core_enrol_get_enrolled_users", arguments, more).want(200, `"page":2`)
	}
}

func uploads(c *cluster) {
	slot := c.run(c.teacher().JWT, "moodle_request_file_upload", `{"filename":"notes.txt"}`, "")
	content := strings.Repeat(rand.Text(), 100_000)
	if r := c.send(http.MethodPut, slot.field("uploadUrl"), content); r.status >= 300 {
		c.Fatalf("%d %s", r.status, r.body)
	}
	c.send(http.MethodPut, slot.field("uploadUrl"), "another").want(409, "has been used")
	for range 2 {
		if got := c.get(slot.field("fileUrl")); got.body != content {
			c.Errorf("%d with %d bytes of %d", got.status, len(got.body), len(content))
		}
	}
}

func plugin(c *cluster) {
	if c.a.Demo == nil {
		c.Skip("needs the simulator's tokens")
	}
	connection := pluginapi.NewConnection()
	check(c.T, connection.Save(c.Context(), c.a.Store))
	now := time.Now()
	send := func(path, fields string, age time.Duration) reply {
		body := `{"licenseKey":"` + connection.License + `",` + fields + `}`
		return c.send(http.MethodPost, "/api/moodle/"+path, body, contract.SignatureHeader, contract.Sign(connection.Secret, now.Add(-age), []byte(body)))
	}
	creation := `"name":"Laptop","moodleRoles":["editingteacher"],"moodleToken":"` + must(c.a.Demo.Token(c.Context(), "teacher")) + `"`
	made := send("keys", creation, 0)
	if replay := send("keys", creation, 0); replay.status < 400 {
		c.Errorf("a replay was answered with %d", replay.status)
	}
	suspend := `"keyId":"` + made.field("id") + `","suspend":`
	send("keys/suspend", suspend+"true", 0).want(200, "suspended")
	send("keys/suspend", suspend+"false", 5*time.Second).want(200, "suspended") // It was overtaken.
	c.run(made.field("mcpKey"), siteInfo, "{}", "").want(401, "")
}

func reportsAndSweeps(c *cluster) {
	ctx, key := c.Context(), c.b.Key(c.T, keys.Spec{User: "teacher"})
	// No name that a client sends may hold up the audit.
	if _, err := key.Run(ctx, gateway.Request{Tool: strings.Repeat("\x00x", 400)}); err == nil {
		c.Error("an unknown tool ran")
	}
	c.run(key.JWT, siteInfo, "{}", "").want(200, "teacher")
	var records []audit.Record
	eventually(c.T, "both replicas' records", func() bool {
		records = must(c.a.Audit.List(ctx, audit.Filter{KeyID: key.ID}))
		return len(records) == 2
	})
	if rest := must(c.b.Audit.List(ctx, audit.Filter{KeyID: key.ID, After: records[0].ID, Outcome: audit.Refused, Limit: 5})); len(rest) != 1 {
		c.Errorf("after the newest record come %v", rest)
	}
	write := must(c.a.Audit.List(ctx, audit.Filter{Tool: "core_group_create_groups", Outcome: audit.OK}))[0]
	token := must(c.a.Members.CreateToken(ctx, must(c.a.Members.List(ctx))[0], "Script", time.Hour))
	c.send(http.MethodGet, "/api/v1/keys?limit=2", "", "Authorization", "Bearer "+token.Secret).want(200, key.ID)
	must(c.a.Members.Invite(ctx, members.Host, members.RoleAdmin, "Invited"))
	for page, text := range map[string]string{
		"/": siteInfo, "/keys": key.ID, "/keys/" + key.ID: key.ID, "/audit": "/audit/calls/" + records[0].ID, "/audit/calls/" + write.ID: "Lab ",
		"/audit/changes": "owner@example.org", "/organisation": "Invited", "/organisation/tokens": "Script", "/organisation/usage": "Zoë",
	} {
		r := c.get(page)
		r.body = strings.ReplaceAll(r.body, "<wbr>", "")
		r.want(200, text)
	}

	check(c.T, errors.Join(c.b.Gateway.Sweep(ctx), c.b.SignIn.Sweep(ctx), c.b.OAuth.Sweep(ctx), c.b.Keys.Sweep(ctx), c.b.Members.Sweep(ctx),
		c.b.Files.Sweep(ctx), c.b.Chat.Sweep(ctx), c.b.Audit.Prune(ctx, records[0].At)))
	if left := must(c.a.Audit.List(ctx, audit.Filter{})); len(left) != 1 || left[0].ID != records[0].ID {
		c.Errorf("pruning left %v", left)
	}
	c.post("/sign-out", "").want(303, "")
	c.get("/organisation").want(303, "")
}
