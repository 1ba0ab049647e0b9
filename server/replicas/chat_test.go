package replicas_test

import (
	"bufio"
	"net/http"
	"path"
	"strings"

	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/chat/model/modeltest"
	"github.com/bedel-mcp/bedel/server/servertest"
)

func chatting(c *cluster) {
	ctx, provider := c.Context(), modeltest.Start(c.T)
	owner := must(c.a.Members.List(ctx))[0].ID
	check(c.T, c.a.Chat.SetAI(ctx, chat.AI{Enabled: true, Provider: chat.Anthropic, URL: provider.URL, Model: "scripted"}, modeltest.Key))
	check(c.T, c.a.Chat.SetIdentity(ctx, chat.Identity{KeyID: c.teacher().ID}))
	check(c.T, c.a.Chat.Ledger.SetPlan(ctx, ledger.Plan{Rates: ledger.StartingPlan.Rates, Prepaid: true}))
	latest := func(page string) *chat.Turn {
		return must(c.b.Chat.Turns(ctx, owner, path.Base(page), chat.Latest, 1))[0]
	}
	await := func(page string, state chat.State) (turn *chat.Turn) {
		eventually(c.T, "a message to be "+string(state), func() bool {
			turn = latest(page)
			return turn.State == state
		})
		return turn
	}

	// Credits: none, then one grant that is sent twice.
	c.post("/chat", "text=Hello").want(422, "")
	for range 2 {
		c.post("/organisation/credits/grant", "id=form1&amount=100").want(303, "")
	}

	// An approval is given where the message did not start, and counts once.
	name, arguments := c.newGroup()
	provider.Script(
		modeltest.Reply{Calls: []model.Call{{Name: "moodle_run_tool", Arguments: `{"name":"core_group_create_groups","arguments":` + arguments + `}`}}},
		modeltest.Reply{Text: "Made."})
	page := c.post("/chat", "text=Make+a+group").want(303, "").location
	approve := page + "/approvals/" + await(page, chat.Waiting).Steps[0].Calls[0].Approval.ID + "/approve"
	before := c.groupsNamed(name)
	c.post(approve, "").want(303, "")
	c.post(approve, "")
	first := await(page, chat.Done)
	if after := c.groupsNamed(name); before != 0 || after != 1 || first.Notice != nil {
		c.Errorf("%d groups before the approval and %d after; the notice is %v", before, after, first.Notice)
	}

	// A message is watched, and stopped, where it does not run.
	provider.Script(modeltest.Reply{Text: "So far so good", Hold: make(chan struct{})})
	c.post(page, "text=Go+on").want(303, "")
	running := c.last
	events := c.open(http.MethodGet, page+"/events", "")
	defer events.Body.Close()
	lines := bufio.NewScanner(events.Body)
	for !strings.Contains(lines.Text(), "So far so good") {
		if !lines.Scan() {
			c.Fatalf("the stream ended without the text: %v", lines.Err())
		}
	}
	if c.a != c.b { // A replica that starts, even under the same name, settles nothing that is live.
		other := map[bool]*servertest.Bedel{true: c.b, false: c.a}[running == c.upstreams[0]]
		check(c.T, other.Chat.Start(ctx, running))
		check(c.T, other.Chat.Sweep(ctx))
	}
	if held := must(c.b.Chat.Ledger.Standing(ctx, owner)).Held; held == 0 || latest(page).State != chat.Running {
		c.Errorf("the message is %s and holds %s", latest(page).State, held)
	}
	c.get("/healthz")
	c.post(page+"/stop", "").want(303, "")
	second := await(page, chat.Done)
	if second.Notice == nil || second.Notice.Kind != chat.Stopped {
		c.Errorf("the notice is %v", second.Notice)
	}

	got := must(c.a.Chat.Ledger.Standing(ctx, owner))
	if first.Cost != 2*ledger.StartingPlan.Rates.Cost(modeltest.Usage) || second.Cost == 0 ||
		got.Held != 0 || got.Balance != 100*ledger.Credit-first.Cost-second.Cost {
		c.Errorf("messages that cost %s and %s leave %+v", first.Cost, second.Cost, got)
	}
}
