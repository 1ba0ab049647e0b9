package panel_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/internal/browsertest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tour is one person's way through every page.
type tour struct {
	*browsertest.Browser
	t *testing.T
	s *servertest.Bedel
}

func TestInABrowser(t *testing.T) {
	b := tour{browsertest.Open(t), t, servertest.Demo(t, func(c *server.Config) { c.Simulated = true })}
	b.Strict()
	b.found()
	b.keys()
	b.catalogue()
	b.audit()
	b.organisation()
	b.ownPages()
}

func (b tour) open(path string) {
	b.t.Helper()
	if status := b.Visit(b.s.Address.URL + path); status != 200 {
		b.t.Fatalf("%s: %d", path, status)
	}
}

func (b tour) press(selector, keys string) {
	keys, enter := strings.CutSuffix(keys, kb.Enter)
	browsertest.Run(b.Browser, chromedp.SendKeys(chromedp.CSS(selector), keys))
	if enter { // SendKeys would type it even if the page cancels the key.
		must(chromedp.Call(b.Context(), input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13}))
	}
}

func (b tour) await(selector, text string) {
	b.t.Helper()
	browsertest.Run(b.Browser, chromedp.Poll[bool](fmt.Sprintf(`document.querySelector(%q)?.innerText.includes(%q)`, selector, text)))
}

func (b tour) look(name, text string) {
	b.t.Helper()
	b.Expect("main", text)
	b.Look(name)
}

func (b tour) found() {
	b.open("/docs/mcp-connection")
	b.look("guide", b.s.Address.URL+"/mcp")
	link := must(b.s.Members.Found(b.t.Context())).URL("")
	b.open(link)
	b.open(link) // Looking does not spend it.
	b.Fill("[name=name]", "Demo owner")
	b.Fill("[name=email]", "owner@example.org")
	b.Fill("[name=password]", "short")
	b.Follow("button.primary")
	b.Expect("#field-password-notes .error", "too short")
	b.look("join", "Welcome")
	b.Fill("[name=password]", uitest.Password)
	b.Follow("button.primary")
	b.look("overview-empty", "Simulated school")
	b.Visit(b.s.Address.URL + link)
	b.look("refusal", "used or has expired")
}

func (b tour) keys() {
	b.open("/keys")
	b.look("keys-empty", "No keys yet")
	b.Follow(".empty a")
	b.press("[name=user]", "teach")
	b.await("#field-user-options", "teacher")
	b.press("[name=user]", kb.ArrowDown+kb.Enter)
	b.await("#reach", "tools")
	b.Fill("[name=name]", "Marking assistant")
	b.Click("[name=access][value=write]")
	b.Click("[name=courses_scope][value=some]")
	b.await("#reach", "at least one")
	b.Click("[name=courses]")
	b.Click("#field-courses-options li")
	b.Click("[name=tools_scope][value=some]")
	b.press("[name=tools]", "core_course_get_contents"+kb.Enter)
	b.await("#reach", "1 tool")
	b.press("[name=tools]", "mod_assign_*"+kb.Enter)
	b.await("#reach", "tools")
	b.press("[name=tools]", "forum posts")
	b.await("#field-tools-options", "mod_forum")
	b.look("key-new", "Destructive")
	b.press("[name=tools]", strings.Repeat(kb.Backspace, len("forum posts")))
	b.Follow("aside.card button")
	b.Click(".setups details:nth-child(5) summary")
	b.look("key-issued", "Copy the key now")
	b.Expect(".setups details[open]", b.Text(".secret code"))

	browsertest.Run(b.Browser, chromedp.Reload())
	b.Expect(".facts", "core_course_get_contents, mod_assign_*")
	b.Follow(".heading a")
	b.await("#reach", "tools")
	b.look("key-edit", "Edit Marking assistant")
	b.Click("[name=courses_scope][value=all]")
	b.Follow("aside.card button")
	b.Expect(".facts", "All the user's courses")
	b.Follow("[action$=suspend] button")
	b.Expect(".facts", "Suspended")
	b.Follow("[action$=resume] button")
	b.Click("button[popovertarget$=rotate]")
	b.look("key-rotate", "stops at once")
	b.Follow("[action$=rotate] .primary")
	b.Expect(".secret", "eyJ")
}

func (b tour) catalogue() {
	b.open("/catalogue")
	b.Fill("[name=q]", "course contents")
	b.Fill("[name=role]", "student")
	b.Follow(".filters button")
	b.look("catalogue", "core_course_get_contents")
	b.Follow("td a[href$=core_course_get_contents]")
	b.Click("[name=key]")
	b.Click("#field-key-options li")
	b.Fill("[name=arg_courseid]", "2")
	b.Follow("main .primary")
	b.look("tool", "What an assistant gets")
}

func (b tour) audit() {
	b.simulateUse()
	b.open("/")
	b.look("overview", "Most used tools")
	b.open("/keys")
	b.look("keys", "Marking assistant")
	b.Follow("td a")
	b.look("key", "Key made")
	b.open("/audit")
	b.look("audit", "Next page")
	b.Fill("[name=outcome]", "ok")
	b.Fill("[name=tool]", "core_group_create_groups")
	b.Follow(".filters button")
	b.Follow("td a")
	b.look("call", "Field trip")
	b.open("/audit/changes")
	b.look("changes", "Key rotated")
}

// simulateUse makes a few keys, and two weeks of calls.
func (b tour) simulateUse() {
	b.s.Key(b.t, keys.Spec{User: "student1", Name: "Study helper", Expires: time.Now().AddDate(0, 1, 0)})
	key := b.s.Key(b.t, keys.Spec{User: "teacher", Name: "Claude", Write: true})
	tools := []string{"core_course_get_contents", "moodle_missing_submissions", "gradereport_user_get_grade_items",
		"mod_assign_get_assignments", "core_enrol_get_enrolled_users", "mod_forum_get_forum_discussions"}
	random := rand.New(rand.NewPCG(1, 2))
	for day := range 14 {
		for range 20 + random.IntN(70) + 5*(14-day) {
			r := audit.Record{At: time.Now().AddDate(0, 0, -day).Add(-time.Minute), KeyID: key.ID, UserID: key.UserID, Username: key.Username,
				Tool: tools[min(random.IntN(6), random.IntN(7))], Outcome: audit.OK, Duration: time.Duration(20+random.IntN(90)) * time.Millisecond}
			if random.IntN(25) == 0 {
				r.Outcome, r.Detail = audit.Refused, "the key is limited to other courses"
			}
			b.s.Audit.Add(r)
		}
	}
	key.Text(b.t, "core_group_create_groups", `{"groups":[{"courseid":2,"name":"Field trip","description":""}]}`)
}

func (b tour) organisation() {
	uitest.Member(b.t, b.s.Members, members.RoleMember, "ana")
	b.open("/organisation")
	b.Fill("[name=name]", "Library")
	b.Follow("main .primary")
	b.look("members", "/join/")
	b.Follow("[action$=withdraw] button")
	b.Expect(".alert", "withdrawn")
	b.Follow("tbody tr:nth-child(2) a")
	b.Follow("[action$=reset] button")
	b.look("member", "sets this member's password")
	b.Click("button[popovertarget$=remove]")
	b.Follow("[action$=remove] .primary")
	b.Follow(".tabs a[href$=sign-in]")
	b.Click("[value=student]")
	b.Follow("main .primary")
	b.look("policy", "Saved")
	if policy := must(b.s.SignIn.Policy(b.t.Context())); len(policy.Roles) != 5 {
		b.t.Errorf("the policy is %v", policy)
	}
	b.Follow(".tabs a[href$=moodle]")
	b.look("moodle", "REST server answers")
	b.Follow(".tabs a[href$=tokens]")
	b.Fill("[name=name]", "Nightly report")
	b.Follow("[action$=tokens] .primary")
	b.look("tokens", "bedel_admin_")
	b.Click("td button")
	b.Follow("td .primary")
	b.Expect("main", "No API tokens")
}

func (b tour) ownPages() {
	ctx := b.t.Context()
	check(b.t, pluginapi.NewConnection().Save(ctx, b.s.Store))
	b.Follow(".account a")
	b.look("account", "Link my Moodle account")
	b.Fill("[name=current]", uitest.Password)
	b.Fill("[name=password]", "another long password")
	b.Follow("main .primary")
	b.Expect(".alert", "changed")
	owner := must(b.s.Members.ByEmail(ctx, "owner@example.org"))
	check(b.t, b.s.Members.LinkMoodle(ctx, owner, must(b.s.Site.DB.FindUser(ctx, "teacher")).ID))
	b.open("/connections")
	b.look("connections", "Marking assistant")

	b.Follow("[name=language][value=pt]")
	b.open("/")
	b.look("overview-pt", "Visão geral")
	browsertest.Run(b.Browser, chromedp.EmulateViewport(375, 800))
	b.Click(".topbar button")
	b.look("menu", "Visão geral")
	b.Follow("[name=language][value=es]")
	b.open("/keys")
	b.look("keys-es", "Nueva clave")
	b.Follow("[name=language][value=en]")

	b.Follow(".account button")
	b.open("/keys")
	b.look("sign-in", "Sign in with Moodle")
	b.Fill("[name=email]", owner.Email)
	b.Fill("[name=password]", "another long password")
	b.Follow("form.stack button")
	b.Expect("h1", "Keys")

	b.Follow(".account button")
	b.open(must(b.s.Members.LinkFor(ctx, members.Host, owner.ID, members.Entry)).URL(""))
	b.Expect(".figures", "Active keys")
}
