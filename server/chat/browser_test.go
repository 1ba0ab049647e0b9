package chat_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/browsertest"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/chat/model/modeltest"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// tour is the browser in front of one rig.
type tour struct {
	*browsertest.Browser
	r        *rig
	t        *testing.T
	provider string
	ana, ben *talker
}

// TestInABrowser has no subtests, since they would share the browser's test.
func TestInABrowser(t *testing.T) {
	browser := browsertest.Open(t)
	browser.Strict()
	for _, provider := range protocols {
		r := simulated(t)
		b := &tour{browser, r, t, provider, r.member("Ana", members.RoleMember), r.member("Ben", members.RoleOwner)}
		for _, step := range []func(){b.setUp, b.read, b.approveAndDeny, b.alwaysAllow, b.isolation, b.limits, b.stop, b.restart, b.attach, b.credits} {
			r.forgetSends()
			step()
		}
		r.stop()
	}
	if os.Getenv("BEDEL_TEST_MOODLE") == "" {
		t.Log("no change is checked in a real Moodle: BEDEL_TEST_MOODLE is not set")
		return
	}
	gradeInARealMoodle(t, browser)
}

func (b *tour) as(m *talker) {
	cookie := uitest.Session(b.t, b.r.Members, m.ID, 0)
	must(chromedp.Call(b.Context(), network.SetCookie, network.SetCookieParams{Name: cookie.Name, Value: cookie.Value, URL: b.r.Address.URL}))
}

func (b *tour) open(path string) {
	b.t.Helper()
	if status := b.Visit(b.r.Address.URL + path); status != 200 {
		b.t.Fatalf("%s: %d", path, status)
	}
}

// look is left out for the second protocol, whose pages are the same.
func (b *tour) look(name string) {
	b.t.Helper()
	if b.provider == protocols[0] {
		b.Look("chat-" + name)
	}
}

func (b *tour) has(selector string) bool {
	return browsertest.Run(b.Browser, chromedp.Evaluate[bool](fmt.Sprintf(`!!document.querySelector(%q)`, selector)))
}

// await waits for text that arrives without a page load.
func (b *tour) await(selector, want string) {
	b.t.Helper()
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))`, selector, want)
	b.r.until(selector+" holds "+want, func() bool { return browsertest.Run(b.Browser, chromedp.Evaluate[bool](script)) })
}

const (
	lastDone = `.turn:last-of-type[data-state="done"]`
	message  = "#composer textarea"
)

func (b *tour) press(selector string, script ...reply) int {
	b.t.Helper()
	b.r.model.Script(script...)
	return b.Follow(selector)
}

func (b *tour) say(text string, script ...reply) int {
	b.t.Helper()
	b.Fill(message, text)
	return b.press("#send", script...)
}

func (b *tour) setUp() {
	b.as(b.ana)
	b.open("/chat")
	if b.Expect("#off", "An administrator can turn it on"); b.has(`.sidebar a[href="/chat"]`) {
		b.t.Error("a member is offered a chat that is off")
	}
	b.as(b.ben)
	b.open("/chat")
	b.Expect("#off", "AI is not enabled")
	b.look("off")
	b.Follow("#off .button")
	b.Click(`[name=provider][value=` + b.provider + `]`)
	b.Fill("[name=url]", b.r.model.URL)
	b.Fill("[name=model]", "test-model")
	b.Fill("[name=key]", modeltest.Key)
	b.Follow("#ai .primary")
	b.Expect("#chat-state", "No chat identity")
	b.look("ai")
	if strings.Contains(browsertest.Run(b.Browser, chromedp.Evaluate[string](`document.documentElement.outerHTML`)), modeltest.Key) {
		b.t.Error("the provider's key is shown")
	}
	b.Follow("#chat-state a")
	b.Click("[name=mode][value=key]")
	b.Fill("select[name=key]", b.r.key.ID)
	b.Follow("#review")
	holds(b.t, b.Text("#exposure"), "Every member (2 now", "(teacher)", "Biology", "make changes", "Not saved")
	b.look("identity")
	b.Follow("#exposure .primary")
	b.Expect("#exposure", "In force")
}

func (b *tour) read() {
	b.as(b.ana)
	b.open("/account")
	b.Follow(`.sidebar a[href="/chat"]`)
	b.look("new")
	answer := reply{Hold: make(chan struct{}), Text: "Biology has **two groups**:\n\n| Group | Members |\n|---|--:|\n| Group A | 5 |\n| Group B | 5 |\n\n" +
		"![chart](" + b.r.model.URL + "/chart.png) <img src=/healthz>"}
	b.say("Which groups does <b>Biology</b> have?", reply{Text: "Let me look.", Calls: []model.Call{readGroups}}, answer)
	b.await("#writing td", "Group B")
	b.Click(".call summary")
	b.look("streaming")
	close(answer.Hold)
	b.await(lastDone+" .cost", "0.0102 credits · 6,000 tokens in, 200 out")
	b.Expect(".call[open]", b.r.stored(`SELECT MIN(name) FROM {groups} WHERE courseid = 2`))
	b.Expect("#balance", "49.99")
	if b.Expect(".question", "<b>Biology</b>"); b.has(".turn img, .turn a") {
		b.t.Error("the model's text made an image or a link")
	}
}

func (b *tour) approveAndDeny() {
	b.say("Add a group for the field trip", reply{Text: "I will add it to Biology.", Calls: []model.Call{createGroup("Field trip")}})
	b.await("#approval", createGroups)
	b.Visit(b.URL())
	holds(b.t, b.Text("#approval"), "Biology", `"name": "Field trip"`, "user teacher")
	b.look("approval")
	if b.r.hasGroup("Field trip") {
		b.t.Fatal("it ran unasked")
	}
	b.press("#approve", fine)
	b.await(lastDone+` [data-status="ran"]`, createGroups)

	b.say("And another", calling(createGroup("Unwanted")))
	b.await("#approval", "Unwanted")
	b.Fill(message, "Not yet sent")
	b.press("#deny", reply{Text: "I have left it."})
	b.await(lastDone+` [data-status="denied"]`, createGroups)
	holds(b.t, strings.Join(b.r.model.Last().Results, "\n")+browsertest.Run(b.Browser, chromedp.Value(chromedp.CSS(message))), "The person denied", "Not yet sent")
	if !b.r.hasGroup("Field trip") || b.r.hasGroup("Unwanted") {
		b.t.Error("Moodle does not have just the approved group")
	}
}

func (b *tour) alwaysAllow() {
	b.open("/chat")
	b.say("Make two labs", calling(createGroup("Lab 1")))
	b.await("#approval", "Lab 1")
	b.press("#always", calling(createGroup("Lab 2")), fine)
	b.await(lastDone+" .call summary", "Always allowed")

	b.say("Delete the first", calling(b.r.deleteGroup("Lab 1")))
	b.await("#approval", "Lab 1")
	b.Click("#approval button[popovertarget]")
	if b.Expect("#approval .dialog", "can destroy data"); !b.r.hasGroup("Lab 1") || b.has("#always") {
		b.t.Fatal("one step was enough for a destructive function")
	}
	b.look("second-step")
	b.press("#approval .dialog .primary", calling(b.r.deleteGroup("Lab 2")), fine)
	b.await(lastDone, "Done.")
	holds(b.t, b.Text("#permissions"), createGroups, deleteGroups)

	b.Follow(`#permissions [value="` + createGroups + `"]`)
	b.say("One more", calling(createGroup("Lab 3")))
	b.await("#approval", "Lab 3")
	if b.r.hasGroup("Lab 2") || b.r.hasGroup("Lab 3") || strings.Contains(b.Text("#permissions"), createGroups) {
		b.t.Error("a permission did not hold, or outlived its withdrawal")
	}
}

func (b *tour) isolation() {
	anas := b.URL()
	// Ana's session ends with text unsent, and Ben signs in to the same tab.
	b.open("/chat")
	b.Fill(message, "Unsent")
	must(b.r.Store.ExecContext(b.t.Context(), `DELETE FROM browser_sessions`))
	b.Follow("#permissions button")
	b.as(b.ben)
	if b.open("/chat"); browsertest.Run(b.Browser, chromedp.Value(chromedp.CSS(message))) != "" {
		b.t.Error("a member sees another's unsent text")
	}

	b.as(b.ana)
	b.Visit(anas)
	b.as(b.ben)
	if status := b.press("#approve"); status != 404 || b.r.hasGroup("Lab 3") {
		b.t.Errorf("an owner's approval in a member's conversation: %d", status)
	}
	for _, address := range []string{anas, anas + "/events"} {
		if status := b.Visit(address); status != 404 {
			b.t.Errorf("an owner at %s: %d", address, status)
		}
	}
	b.open("/chat")
	if b.has("#conversations a, #permissions") {
		b.t.Error("an owner sees a member's conversations or permissions")
	}
	b.say("Delete the trip", calling(b.r.deleteGroup("Field trip")))
	b.await("#approval", deleteGroups)
	b.Follow("#stop")
	b.Expect(lastDone, "Not run")

	b.as(b.ana)
	b.Visit(anas)
	b.Click(`[popovertarget="rename"]`)
	b.Fill("[name=title]", "Labs & <i>more</i>")
	b.Follow("#rename .primary")
	b.Expect("#conversations", "Labs & <i>more</i>")
	b.Click(".heading .danger")
	b.Follow(".heading .danger.primary")
	if status := b.Visit(anas); status != 404 {
		b.t.Errorf("a deleted conversation: %d", status)
	}
}

func (b *tour) limits() {
	b.open("/chat")
	b.say("Look again and again", slices.Concat(slices.Repeat([]reply{calling(readGroups)}, chat.MaxRounds-1), []reply{calling(createGroup("Eighth"))})...)
	b.await("#approval", "Eighth")
	b.press("#approve", calling(createGroup("Ninth")))
	b.await(lastDone+" .notice", "its 8 rounds")

	b.say("Write a lot", reply{Calls: []model.Call{readGroups}, Usage: model.Usage{Input: 1, Output: 4000}}, reply{Text: half, Truncated: true})
	b.await(lastDone+" .notice", "4,096 tokens")
	if got := b.r.model.Last().MaxTokens; got != 96 || b.r.hasGroup("Ninth") {
		b.t.Errorf("the second round could write %d tokens, or a ninth round ran", got)
	}

	b.say("Look a lot", calling(slices.Repeat([]model.Call{readGroups}, 16)...), fine)
	b.await(lastDone+" .trimmed", "last 40 messages")
	if b.Expect(".turn", "Look again and again"); b.r.model.Last().Messages > chat.MaxHistory {
		b.t.Errorf("sent %d messages", b.r.model.Last().Messages)
	}

	b.open("/chat")
	longest := strings.Repeat("😀\n", chat.MaxLength/2-1) + "ñ!"
	b.say(longest + "!")
	if b.Expect("#refused", "8,000 characters"); browsertest.Run(b.Browser, chromedp.Value(chromedp.CSS(message))) != longest+"!" {
		b.t.Error("the refused text is lost")
	}
	b.look("refused")
	b.r.forgetSends()
	b.say(longest, fine)
	b.await(lastDone, "Done.")

	b.open("/chat")
	for range chat.MaxPerMinute - 1 {
		other := *b.ana
		check(b.t, other.send("Hello", fine))
		other.rest()
		check(b.t, b.r.Chat.Delete(b.t.Context(), other.ID, other.conversation))
	}
	// A slow machine must not let the minute pass.
	must(b.r.Store.ExecContext(b.t.Context(), `UPDATE chat_sends SET at = at + 600000000 WHERE at IN (SELECT at FROM (SELECT at FROM chat_sends ORDER BY at DESC LIMIT 10) latest)`))
	if status := b.say("The eleventh"); status != 429 {
		b.t.Errorf("got %d", status)
	}
	b.Expect("#refused", "10 messages a minute")
	must(b.r.Store.ExecContext(b.t.Context(), `DELETE FROM chat_sends`))
}

// interrupted checks a message that ends after its first words.
func (b *tour) interrupted(end func(), want string) {
	b.t.Helper()
	before := b.r.spent()
	b.open("/chat")
	b.say("Write an essay", held())
	b.await("#writing", half)
	end()
	b.await(lastDone+" .notice", want)
	holds(b.t, b.Text(lastDone), half, "partly estimated")
	if cost := b.r.spent() - before; cost <= 0 || cost > 3*round {
		b.t.Errorf("it cost %s", cost)
	}
	b.say("Go on", fine)
	b.await(lastDone, "Done.")
}

func (b *tour) stop() {
	b.interrupted(func() { b.Follow("#stop") }, "You stopped")
}

func (b *tour) restart() {
	b.interrupted(func() {
		b.r.awaitDraft()
		b.r.restart(b.r.image())
	}, "The server stopped")
	b.look("interrupted")
}

func (b *tour) attach() {
	path := filepath.Join(b.t.TempDir(), "notas de año.txt")
	check(b.t, os.WriteFile(path, []byte("Mitochondria"), 0o600))
	browsertest.Run(b.Browser, chromedp.SetUploadFiles(chromedp.CSS("#picker"), []string{path}))
	b.await(".attachment:has(:enabled)", "notas de año.txt")
	b.say("Keep this", fine)
	b.await(lastDone+" .question", "notas de año.txt · 12 B")
	link := regexp.MustCompile(`fileUrl (http[^\]]+)\]`).FindStringSubmatch(b.r.model.Last().Body)[1]
	check(b.t, must(b.r.Files.Open(b.t.Context(), b.r.key.Key, link)).Close())

	must(b.r.Keys.Edit(b.t.Context(), b.r.key.ID, keys.Change{Write: new(false)}))
	browsertest.Run(b.Browser, chromedp.SetUploadFiles(chromedp.CSS("#picker"), []string{path}))
	b.await("#upload-error", "needs write access")
	b.open("/chat")
	if b.Expect("#no-files", "needs write access"); b.has("#picker") {
		b.t.Error("a read-only chat offers to attach a file")
	}
	b.look("read-only")
}

func (b *tour) credits() {
	b.as(b.ben)
	b.open("/organisation/usage")
	holds(b.t, b.Text("#by-day"), "Ana", "Ben", "0.0051")
	b.look("usage")
	b.open("/organisation/credits")
	b.Click("[name=prepaid][value=true]")
	b.Fill("[name=output]", "12.5")
	b.Fill("[name=cap_ana]", "0")
	b.Follow("#plan .primary")
	b.open("/chat")
	b.say("Hello")
	b.Expect("#refused", "too few credits")
	b.open("/organisation/credits")
	b.Fill("[name=amount]", "20")
	b.Follow("#grant .primary")
	if b.Expect("#standing", "20.00"); must(b.r.Chat.Ledger.Plan(b.t.Context())).Rates.Output != 25*ledger.Credit/2 {
		b.t.Error("the rate was not saved")
	}
	b.look("credits")
	b.as(b.ana)
	b.open("/chat")
	b.say("Hello")
	b.Expect("#refused", "monthly cap")
}

// gradeInARealMoodle approves a grade, as the member's own Moodle user.
func gradeInARealMoodle(t *testing.T, browser *browsertest.Browser) {
	ctx, moodle := t.Context(), moodletest.Open(t)
	school := moodle.School(t)
	link := must(site.Connect(ctx, site.Config{Dir: moodle.Dir, PHP: moodle.PHP.Command}))
	t.Cleanup(func() { link.Close() })
	check(t, link.SetUp(ctx))
	r := start(t, link).on(chat.Anthropic)
	b := &tour{Browser: browser, r: r, t: t, provider: chat.Anthropic, ana: r.member("Ana", members.RoleMember)}
	check(t, r.Members.LinkMoodle(ctx, must(r.Members.Get(ctx, b.ana.ID)), school.Teacher))
	check(t, r.Chat.SetIdentity(ctx, chat.Identity{Own: true, Write: true}))
	assignment, student := school.Small[6].Assignments[4], school.Small[6].Students[29]
	inGradebook := func() string {
		return r.stored(`SELECT COALESCE(MAX(g.finalgrade), -1) FROM {grade_grades} g JOIN {grade_items} i ON i.id = g.itemid
			WHERE i.itemmodule = 'assign' AND i.iteminstance = ? AND g.userid = ?`, assignment.ID, student)
	}
	before := inGradebook()
	b.as(b.ana)
	b.open("/chat")
	b.say("Give a 7", calling(grade(assignment.ID, student, 7)))
	b.await("#approval", "→ 7")
	holds(t, b.Text("#approval"), assignment.Name, r.stored(`SELECT lastname FROM {user} WHERE id = ?`, student))
	b.look("real")
	if inGradebook() != before {
		t.Fatal("it ran unasked")
	}
	b.press("#approve", fine)
	b.await(lastDone, "Done.")
	record := must(r.Audit.List(ctx, audit.Filter{Tool: "mod_assign_save_grade", Outcome: audit.OK}))[0]
	if got := inGradebook(); !strings.HasPrefix(got, "7.0") || record.Actor != "ana@example.org" || record.Username != "teacher" {
		t.Errorf("the gradebook has %s, and the audit %+v", got, record)
	}

	b.say("Undo that", calling(run("moodle_undo", `{"change":%q}`, must(r.Gateway.ChangeOf(ctx, record.ID)).ID)))
	b.await("#approval", "7 →")
	b.press("#approve", fine)
	if b.await(lastDone, "Done."); inGradebook() != before {
		t.Errorf("after the undo the gradebook has %s, not %s", inGradebook(), before)
	}
	must(r.Keys.Revoke(ctx, record.KeyID))
	must(r.Keys.Revoke(ctx, r.key.ID))
}
