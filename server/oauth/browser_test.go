package oauth_test

import (
	"bufio"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/browsertest"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/internal/tsclient"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

// wholeLife has the official TypeScript client connect as the teacher, for the
// course BIO101. identify takes the browser from the first page to the consent.
func (a *app) wholeLife(browser *browsertest.Browser, identify func()) {
	t := a.t
	node := tsclient.Command(t, "oauth.mjs", a.Address.URL+"/mcp", "teacher")
	node.Stderr = t.Output()
	out := must(node.StdoutPipe())
	must(0, node.Start())
	page, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatalf("the client named no page: %v", node.Wait())
	}
	browser.Visit(strings.TrimSpace(page))
	identify()
	browser.Expect("#client", "TypeScript client")
	browser.Expect("#destination", "127.0.0.1")
	browser.Expect("#account", "teacher")
	browser.Click(`[name=range][value=some]`)
	browser.Click(`[name=course][value="` + a.course("BIO101") + `"]`)
	browser.Follow(`[value=allow]`)
	browser.Expect("h1", "Back in the app")
	if err := node.Wait(); err != nil {
		t.Fatal(err)
	}
	if grants := a.grants(keys.Revoked); len(grants) != 1 || grants[0].Write || len(grants[0].Courses) != 1 {
		t.Errorf("the revoked grants are %+v", grants)
	}
}

func TestTypeScriptClientWithAPastedKey(t *testing.T) {
	servertest.Both(t, func(t *testing.T, b *servertest.Bedel) {
		browser, key := browsertest.Open(t), b.Key(t, keys.Spec{User: "teacher", Write: true})
		newApp(t, b).wholeLife(browser, func() {
			browser.Fill("#field-key", key.JWT)
			browser.Follow("#continue")
		})
		key.Text(t, "core_webservice_get_site_info", `{}`)
	})
}

func TestTypeScriptClientWithAMoodleLogin(t *testing.T) {
	moodletest.Open(t).School(t)
	b, browser := servertest.Real(t), browsertest.Open(t)
	b.ConnectPlugin(t)

	a := newApp(t, b)
	logIn := func(browser *browsertest.Browser, username, password string) {
		browser.Follow("#moodle")
		browser.LogInToMoodle(username, password)
	}
	minted := a.mintedTokens()
	a.wholeLife(browser, func() { logIn(browser, "teacher", moodletest.Password) })
	if a.mintedTokens() != minted {
		t.Error("the revoked grant left its Moodle token")
	}

	// The teacher, still logged in, follows a link from a stranger.
	browser.Visit(a.get(a.start("moodle", "")).location())
	browser.Expect("[role=alert]", "another browser")

	for _, test := range []struct{ username, password, want string }{
		{"student1", moodletest.Password, "role in Moodle"},
		{"guest", "guest", "Guests"},
	} {
		browser := browsertest.Open(t)
		browser.Visit(a.authorizeURL(""))
		logIn(browser, test.username, test.password)
		browser.Expect("main.bare", test.want)
	}
}
