package oauth_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/bedel-mcp/bedel/server/signin"
)

func TestAStrangersLinkDoesNotSignThemInAsTheVictim(t *testing.T) {
	stranger := withPlugin(t)
	victim := newApp(t, stranger.Bedel)
	callback := victim.callbackURL(stranger.toMoodle(), "teacher")
	victim.get(callback).expect(403, "another browser")
	stranger.get(callback).expect(403, "already used")

	// The stranger knows all of the callback but its ticket.
	withoutTicket, _, _ := strings.Cut(victim.callbackURL(stranger.toMoodle(), "teacher"), "&ticket=")
	stranger.get(withoutTicket).expect(403, "expired")
}

func TestAStrangersLinkDoesNotSignTheVictimInAsThem(t *testing.T) {
	stranger := withPlugin(t)
	victim := newApp(t, stranger.Bedel)
	state := victim.toMoodle()
	victim.get(stranger.callbackURL(stranger.toMoodle(), "admin")).expect(403, "another browser")

	// A state that leaked is no good to either, once both have used it.
	callback := stranger.callbackURL(state, "admin")
	victim.deliver(state, "teacher").expect(403, "already used")
	victim.get(callback).expect(403, "already used")
}

func TestSignInRefusals(t *testing.T) {
	a, ctx := withPlugin(t), t.Context()
	for _, state := range []string{"", "nonsense", "e30.00"} {
		a.deliver(state, "teacher").expect(403, "expired")
	}
	connection := must(pluginapi.LoadConnection(ctx, a.Store))
	a.deliverAs(connection, contract.DeliverRequest{State: a.toMoodle(), MoodleToken: "unknown", MoodleUserID: 3}).expect(400, "no such token")
	a.deliverAs(connection, contract.DeliverRequest{State: a.toMoodle(), MoodleToken: must(a.Demo.Token(ctx, "student1")), MoodleUserID: 3}).expect(400, "another user")

	callback := a.callbackURL(a.toMoodle(), "teacher")
	a.get(callback).location()
	a.get(callback).expect(403, "already used")

	state, callback := a.toMoodle(), a.callbackURL(a.toMoodle(), "teacher")
	a.sql(`UPDATE pending_signins SET expires_at = 1`)
	a.deliver(state, "teacher").expect(403, "expired")
	a.get(callback).expect(403, "expired")

	// The plugin's word for the role, admin here, counts for nothing.
	a.get(a.callbackURL(a.toMoodle(), "student1")).expect(403, "role in Moodle")
	must(0, a.SignIn.SetPolicy(ctx, signin.Policy{Roles: catalog.Roles}))
	for username, statement := range map[string]string{
		"student2": `UPDATE {user} SET suspended = 1 WHERE username = 'student2'`,
		"student3": `UPDATE {config} SET value = (SELECT id FROM {user} WHERE username = 'student3') WHERE name = 'siteguest'`,
	} {
		callback := a.callbackURL(a.toMoodle(), username)
		must(0, a.Demo.Exec(ctx, statement))
		a.get(callback).expect(403, "Guests and suspended")
	}
}

func TestThePolicyHoldsAtEveryStep(t *testing.T) {
	a, ctx := withPlugin(t), t.Context()
	must(0, a.SignIn.SetPolicy(ctx, signin.Policy{Roles: []catalog.Role{catalog.Student}}))
	page, code := a.signIn("student1"), a.allow(a.signIn("student1"), "").answer().Get("code")
	tokens := a.connect(a.signIn("student1"), "")
	pasted := a.connect(a.paste(a.Key(t, keys.Spec{User: "student1"}).JWT), "")
	must(0, a.SignIn.SetPolicy(ctx, signin.Policy{}))
	a.allow(page, "").expect(403, "role in Moodle")
	a.exchange(code, "").expect(400, "role may not sign in")
	a.refresh(tokens, "").expect(400, "role may not sign in")
	a.refresh(pasted, "").expect(200, "")
}

func TestWithoutPHPAGrantUsesThePluginsToken(t *testing.T) {
	a := withPlugin(t, func(c *server.Config) { c.Site.Admin = nil })
	a.call(a.connect(a.signIn("teacher"), "")).expect(200, "teacher")
	grant := a.grants(keys.Active)[0]
	token := must(a.Keys.MoodleToken(grant))
	must(a.Keys.Revoke(t.Context(), grant.ID))
	if _, err := a.Site.DB.Token(t.Context(), token); err != nil {
		t.Errorf("the plugin's token is gone: %v", err)
	}
}

func TestASuspendedPluginKeyKeepsItsPersonOut(t *testing.T) {
	a, ctx := withPlugin(t), t.Context()
	given := a.Key(t, keys.Spec{User: "teacher", Origin: keys.Plugin})
	must(a.Keys.Suspend(ctx, a.Key(t, keys.Spec{User: "teacher"}).ID, keys.Administrator))
	tokens := a.connect(a.signIn("teacher"), "")
	for _, by := range []keys.Party{keys.Administrator, keys.Plugin} {
		code := a.allow(a.signIn("teacher"), "").answer().Get("code")
		must(a.Keys.Suspend(ctx, given.ID, by))
		a.get(a.signIn("teacher")).expect(403, "suspended your access")
		a.exchange(code, "").expect(400, "suspended your access")
		a.refresh(tokens, "").expect(400, "suspended your access")
		must(a.Keys.Resume(ctx, given.ID, by))
		tokens = a.refresh(tokens, "").expect(200, "access_token")
	}
}

func TestChangingLanguageAfterAMistakeKeepsTheRequest(t *testing.T) {
	a := withPlugin(t)
	who, consent := a.start("consent", ""), a.signIn("teacher")
	a.post(strings.Replace(who, "consent", "consent/key", 1), url.Values{"key": {"wrong"}}).expect(422, `name="back" value="`+who+`"`)
	a.allow(consent, "range=some").expect(422, `name="back" value="`+consent+`"`)
}
