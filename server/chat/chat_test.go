package chat_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/chat/model/modeltest"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
)

func TestEveryFailureEndsInANoticeAndAFairCharge(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r *rig) {
		ana := r.member("Ana", members.RoleMember)
		var total ledger.Amount
		for _, test := range []struct {
			reply     reply
			want      chat.Kind
			estimated bool
			cost      ledger.Amount
		}{
			{reply: reply{Status: 429, Type: "rate_limit_error"}, want: "rate_limited"},
			{reply: reply{Status: 529, Type: "overloaded_error"}, want: "overloaded"},
			{reply: reply{Status: 400, Message: "prompt is too long"}, want: "too_long"},
			{reply: reply{Text: half, Cut: true}, want: "cut", estimated: true},
			{reply: reply{Text: half, Type: "overloaded_error"}, want: "overloaded", estimated: true},
			{reply: reply{Text: strings.Repeat("endless ", 5000), Hold: make(chan struct{})}, want: chat.OverOutput, estimated: true},
			{reply: reply{Text: " "}, want: chat.Silent, cost: round},
			{reply: reply{Calls: []model.Call{createGroup("Lab"), {Name: "moodle_run_tool", Arguments: `{"na`}}, Truncated: true}, want: chat.NoRoom, cost: round},
			{reply: reply{Text: half, Truncated: true, Usage: model.Usage{Input: 1, Output: chat.MaxOutput - 100}}, want: chat.OverOutput, cost: 3 + 15*(chat.MaxOutput-100)},
		} {
			turn := ana.say("Look", calling(readGroups), test.reply)
			ended(t, turn, test.want)
			want := round + test.cost
			if test.estimated {
				want = max(ledger.StartingPlan.Rates.Cost(turn.Usage), round+1)
			}
			if total += want; turn.Cost != want || turn.Usage.Estimated != test.estimated || r.spent() != total {
				t.Errorf("%s cost %s, want %s: %+v", test.want, turn.Cost, want, turn.Usage)
			}
		}
		odd := []model.Call{{ID: "same", Name: "moodle_run_tool", Arguments: `{"name":`}, {ID: "same", Name: "no such tool", Arguments: ``},
			{ID: "a.b", Name: createGroups, Arguments: `{}`}, {Name: "moodle_find_tools", Arguments: `[1]`}}
		ana.conversation = ""
		ended(t, ana.say("Try", calling(odd...), fine), "")
		for i, want := range []string{"cannot be read as JSON", "invalid_name", "not a listed tool", "Nothing was run"} {
			holds(t, r.model.Last().Results[i], want)
		}
	})
}

// TestHistoryStaysValid relies on the model's server, which checks each request.
func TestHistoryStaysValid(t *testing.T) {
	r := simulated(t)
	random, ana := rand.New(rand.NewPCG(8, 8)), r.member("Ana", members.RoleMember)
	find := model.Call{Name: "moodle_tool_schema", Arguments: `{"name":"nothing"}`}
	var total ledger.Amount
	for i := range 18 {
		r.on(protocols[random.IntN(2)])
		var script []reply
		for range random.IntN(3) {
			script = append(script, reply{Thinking: "Hm.", Calls: slices.Repeat([]model.Call{find}, []int{1, 1, 2, 5, 40}[random.IntN(5)])})
		}
		question := fmt.Sprint("Question ", i, ".")
		switch random.IntN(5) {
		case 0:
			ana.say(question, append(script, reply{Status: 500})...)
		case 1:
			ana.say(question, append(script, calling(createGroup("Lab"), find))...)
		case 2:
			ana.say(question, append(script, calling(createGroup("Lab")))...)
			ana.decide(chat.Deny, reply{Text: half, Cut: true})
		default:
			ana.say(question, append(script, fine)...)
		}
		total += ana.rest().Cost
		holds(t, r.model.Last().Body, question)
	}
	longest := slices.MaxFunc(r.model.Requests(), func(a, b modeltest.Request) int { return a.Messages - b.Messages }).Messages
	if longest > chat.MaxHistory || longest < chat.MaxHistory-3 || r.spent() != total || r.hasGroup("Lab") {
		t.Errorf("the longest history was %d, and %s was spent for %s", longest, r.spent(), total)
	}
}

func TestConcurrentMessagesCannotOverspend(t *testing.T) {
	r := simulated(t).on(chat.Anthropic)
	ctx, ana := t.Context(), r.member("Ana", members.RoleMember)
	// A message can cost 4,096 of these millionths, so two fit.
	check(t, r.Chat.Ledger.SetPlan(ctx, ledger.Plan{Rates: ledger.Rates{Output: ledger.Credit}, Prepaid: true}))
	check(t, r.Chat.Ledger.Grant(ctx, "1", 10_000))
	long := reply{Text: "Long", Usage: model.Usage{Input: 1, Output: 4000}, Hold: make(chan struct{})}
	r.model.Script(long, long)
	talkers, errs := make([]talker, 8), make([]error, 8)
	var group sync.WaitGroup
	for i := range talkers {
		talkers[i] = *ana
		group.Go(func() { errs[i] = talkers[i].send("Write") })
	}
	group.Wait()
	for i, err := range errs {
		if err != nil {
			refused(t, err, chat.NoCredits)
		} else {
			refused(t, talkers[i].send("More"), chat.Busy)
		}
	}
	close(long.Hold)
	for i, err := range errs {
		if err == nil {
			ended(t, talkers[i].rest(), "")
		}
	}
	if s := must(r.Chat.Ledger.Standing(ctx, "")); s.Balance != 2000 || s.Held != 0 {
		t.Errorf("got %+v", s)
	}
}

func TestACallCountsOnceAgainstTheKeysRate(t *testing.T) {
	r := simulated(t).on(chat.Compatible)
	ana, limits := r.member("Ana", members.RoleMember), r.Settings.Limits
	largest := model.Call{Name: "moodle_run_tool", Arguments: fmt.Sprintf(`{"name":%q,"arguments":%s,"each":[{}%s]}`,
		readGroups.Name, readGroups.Arguments, strings.Repeat(",{}", limits.Each-1))}
	turn := ana.say("Look", calling(slices.Repeat([]model.Call{largest}, limits.CallsPerMinute/limits.Each)...), fine)
	ended(t, turn, "")
	for i, c := range turn.Steps[0].Calls {
		if c.Status != chat.Ran {
			t.Errorf("call %d: %s", i, c.Result)
		}
	}
}

func TestCreditsRunOutBetweenRounds(t *testing.T) {
	r := simulated(t).on(chat.Compatible)
	ana := r.member("Ana", members.RoleMember)
	check(t, r.Chat.Ledger.SetPlan(t.Context(), ledger.Plan{Rates: ledger.Rates{Input: ledger.Credit}, Allowance: ledger.Credit, Caps: map[string]ledger.Amount{ana.ID: 20_000}}))
	ended(t, ana.say("Look", reply{Calls: []model.Call{readGroups}, Usage: model.Usage{Input: 15_000, Output: 1}}), chat.Capped)
	if r.spent() != 15_000 {
		t.Errorf("spent %s", r.spent())
	}
}

func TestOnlyAServerSettlesAndOnlyTheDead(t *testing.T) {
	r := simulated(t).on(chat.Anthropic)
	ctx, ana := t.Context(), r.member("Ana", members.RoleMember)
	check(t, ana.send("Write", held()))
	r.awaitDraft()
	second := must(server.New(ctx, r.Config))
	defer second.Close()
	check(t, errors.Join(second.Chat.Start(ctx, "another address"), second.Chat.Sweep(ctx)))
	seen := errors.New("seen")
	err := second.Chat.Watch(ctx, ana.ID, ana.conversation, func(turn *chat.Turn, writing string) error {
		holds(t, string(turn.State)+writing, "running"+half)
		return seen
	})
	if !errors.Is(err, seen) {
		t.Fatal(err)
	}
	check(t, second.Chat.Stop(ctx, ana.ID, ana.conversation))
	ended(t, ana.rest(), chat.Stopped)
	cost := r.spent()

	// Deleting a running conversation, even just before a crash, does not make it free.
	check(t, ana.send("Write", held()))
	r.awaitDraft()
	must(r.Store.ExecContext(ctx, `DELETE FROM chat_conversations`))
	r.restart(r.image())
	if cost == 0 || r.spent() != 2*cost {
		t.Errorf("spent %s, then %s", cost, r.spent())
	}

	ana.conversation = ""
	check(t, ana.send("Write", held()))
	r.awaitDraft()
	r.restart(r.Store.Dir)
	if ended(t, ana.rest(), chat.Interrupted); r.spent() != 3*cost {
		t.Errorf("after a shutdown, spent %s", r.spent())
	}
}

func TestEachMemberActsAsTheirOwnUser(t *testing.T) {
	r := simulated(t).on(chat.Compatible)
	ctx, ana := t.Context(), r.member("Ana", members.RoleMember)
	check(t, r.Chat.SetIdentity(ctx, chat.Identity{Own: true}))
	refused(t, ana.send("Hello"), chat.Unlinked)
	actsAs := func(username string, role catalog.Role, write bool) keys.Key {
		t.Helper()
		ana.conversation = ""
		ana.say("Who am I?", calling(model.Call{Name: "core_webservice_get_site_info"}), fine)
		holds(t, r.model.Last().Results[0], `"`+username+`"`)
		check(t, r.Chat.Sweep(ctx))
		made := must(r.Keys.List(ctx, keys.Filter{Origin: keys.Chat, Status: keys.Active}))
		if len(made) != 1 || made[0].Role != role || made[0].Write != write {
			t.Fatalf("got %+v", made)
		}
		return made[0]
	}
	ana.link("student1")
	actsAs("student1", catalog.Student, false)
	ana.link("teacher")
	check(t, r.Chat.SetIdentity(ctx, chat.Identity{Own: true}))
	actsAs("teacher", catalog.EditingTeacher, false)
	check(t, r.Chat.SetIdentity(ctx, chat.Identity{Own: true, Write: true}))
	must(r.Keys.Revoke(ctx, actsAs("teacher", catalog.EditingTeacher, true).ID))
	refused(t, ana.send("Hello"), chat.BadOwnKey)
	ana.link("student1")
	check(t, r.Chat.Sweep(ctx))
	ana.link("teacher")
	refused(t, ana.send("Linked again"), chat.BadOwnKey)
	check(t, r.Chat.SetIdentity(ctx, chat.Identity{Own: true, Write: true}))
	key := actsAs("teacher", catalog.EditingTeacher, true)
	if _, ok := errors.AsType[*chat.SettingError](r.Chat.SetIdentity(ctx, chat.Identity{KeyID: key.ID})); !ok {
		t.Error("one member's key became everyone's identity")
	}
	check(t, errors.Join(r.Members.Remove(ctx, members.Host, ana.ID), r.Chat.Sweep(ctx)))
	if got := must(r.Keys.Get(ctx, key.ID)).Status; got != keys.Revoked {
		t.Errorf("a removed member's key is %s", got)
	}
}

func TestAnAdministratorsLimitsOnAnOwnKeyLast(t *testing.T) {
	r := simulated(t).on(chat.Compatible)
	ctx, writing := t.Context(), chat.Identity{Own: true, Write: true}
	set := func(i chat.Identity) { check(t, errors.Join(r.Chat.SetIdentity(ctx, i), r.Chat.Sweep(ctx))) }
	unrevoked := func() []keys.Key {
		return slices.DeleteFunc(must(r.Keys.List(ctx, keys.Filter{Origin: keys.Chat})), func(k keys.Key) bool { return k.Status == keys.Revoked })
	}
	for name, change := range map[string]*keys.Change{
		"read-only":  {Write: new(false)},
		"role":       {Role: new(catalog.Student)},
		"courses":    {Courses: &[]string{"id:2"}},
		"tools":      {Tools: &[]string{"core_group_*"}},
		"expiry":     {Expires: new(time.Now().Add(time.Hour))},
		"suspension": nil,
	} {
		ana := r.member(name, members.RoleMember)
		set(writing)
		ana.link("teacher")
		ana.say("Hello", fine)
		want := unrevoked()[0]
		if change != nil {
			want = must(r.Keys.Edit(ctx, want.ID, *change))
		} else {
			want = must(r.Keys.Suspend(ctx, want.ID, keys.Administrator))
		}
		chats := func() {
			if change != nil {
				ended(t, ana.say("Hello", fine), "")
			} else {
				refused(t, ana.send("Hello"), chat.BadOwnKey)
			}
		}
		for event, happen := range map[string]func(){
			"unlinking": func() { ana.link(""); check(t, r.Chat.Sweep(ctx)) },
			"another account": func() {
				ana.link("student1")
				refused(t, ana.send("Hello"), chat.OtherAccount)
				check(t, r.Chat.Sweep(ctx))
			},
			"a read-only setting": func() { set(chat.Identity{Own: true}); chats() },
			"a shared key":        func() { set(chat.Identity{KeyID: r.key.ID}) },
		} {
			happen()
			ana.link("teacher")
			set(writing)
			chats()
			got := unrevoked()
			if len(got) != 1 || got[0].Fingerprint() != want.Fingerprint() || got[0].Status != want.Status || !got[0].Expires.Equal(want.Expires) {
				t.Fatalf("%s after %s: got %+v, want %+v", name, event, got, want)
			}
			if must(r.Chat.Acting(ctx, ana.Person)).Write != want.Write {
				t.Errorf("%s after %s: the page is wrong about writing", name, event)
			}
		}
		check(t, errors.Join(r.Members.Remove(ctx, members.Host, ana.ID), r.Chat.Sweep(ctx)))
		if got := unrevoked(); len(got) != 0 {
			t.Fatalf("%s: a removed member keeps %+v", name, got)
		}
	}
}

func TestTheProvidersKeyStaysWithItsAddress(t *testing.T) {
	r := simulated(t)
	ctx, ana := t.Context(), r.member("Ana", members.RoleMember)
	refused(t, ana.send("Hello"), chat.Disabled)
	for _, test := range []struct {
		provider, url, key string
		want, field        string
		hasKey             bool
	}{
		{provider: "", field: "provider"},
		{provider: "Anthropic", field: "key"},
		{provider: "anthropic", key: " k\n", want: "https://api.anthropic.com", hasKey: true},
		{provider: "anthropic", url: "https://API.anthropic.com/v1/messages", want: "https://api.anthropic.com", hasKey: true},
		{provider: "anthropic", url: "https://other.test", field: "key"},
		{provider: "openai", url: "http://other.test", key: "k", field: "url"},
		{provider: "azure", url: "https://a.test/openai/deployments/d/chat/completions?api-version=2025-01-01", key: "k", want: "https://a.test?api-version=2025-01-01", hasKey: true},
		{provider: "compatible", url: "http://gpu.test:8000", want: "http://gpu.test:8000/v1"},
		{provider: "compatible", url: "http://gpu.test/api/chat/completions/", key: "k", want: "http://gpu.test/api", hasKey: true},
		{provider: "compatible", url: "http://gpu.test/other", want: "http://gpu.test/other"},
		{provider: "compatible", url: "http://user:pass@gpu.test", field: "url"},
		{provider: "compatible", url: "gpu.test:8000", field: "url"},
		{provider: "compatible", url: "http://gpu.test", key: "Bearer k", field: "key"},
	} {
		// Each is stored disabled, so nothing is sent to it.
		err := r.Chat.SetAI(ctx, chat.AI{Enabled: test.provider == "", Provider: test.provider, URL: test.url, Model: "m"}, test.key)
		wrong, _ := errors.AsType[*chat.SettingError](err)
		got := must(r.Chat.AI(ctx))
		if cmp.Or(wrong, &chat.SettingError{}).Field != test.field || err == nil && (got.URL != test.want || got.HasKey != test.hasKey) {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}
