package chat_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/toolset"
)

func TestAnApprovalOutlivesARestartAndRunsOnce(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r *rig) {
		ana := r.member("Ana", members.RoleMember)
		ana.say("Make a group", reply{Thinking: "First look.", Calls: []model.Call{readGroups, createGroup("Lab"), readGroups}})
		id := ana.pending().ID
		if r.spent() != round || r.hasGroup("Lab") {
			t.Fatal("a waiting turn has paid for one round and changed nothing")
		}
		r.restart(r.image())
		r.model.Script(fine)
		var presses sync.WaitGroup
		for range 6 {
			presses.Go(func() {
				if err := r.Chat.Decide(t.Context(), ana.Person, ana.conversation, id, chat.Approve); err != nil {
					t.Error(err)
				}
			})
		}
		presses.Wait()
		turn := ana.rest()
		ended(t, turn, "")
		holds(t, r.model.Last().Results[2], "Lab")
		if n := r.demo.Calls(createGroups); n != 1 || turn.Cost != 2*round || r.spent() != 2*round {
			t.Errorf("ran %d times for %s", n, turn.Cost)
		}
		record := must(r.Audit.List(t.Context(), audit.Filter{Tool: createGroups, Outcome: audit.OK}))[0]
		if record.Actor != "ana@example.org" || record.KeyID != r.key.ID {
			t.Errorf("recorded %+v", record)
		}
		for _, secret := range []string{r.key.JWT, r.key.ID, must(r.Keys.MoodleToken(r.key.Key))} {
			if strings.Contains(r.model.Last().Body, secret) {
				t.Error("the key reached the model")
			}
		}
	})
}

func TestAnApprovalCoversOnlyWhatWasShown(t *testing.T) {
	r := simulated(t).on(chat.Compatible)
	ctx, ana := t.Context(), r.member("Ana", members.RoleMember)
	assignment, student := r.stored(`SELECT MAX(id) FROM {assign} WHERE course = 2`), r.stored(`SELECT id FROM {user} WHERE username = 'student1'`)
	ana.say("Give an 8", calling(grade(assignment, student, 8)))
	first := ana.pending()
	holds(t, strings.Join(first.Lines, "\n"), "no grade → 8", r.stored(`SELECT lastname FROM {user} WHERE id = ?`, student))

	outside := grade(assignment, student, 5)
	must(toolset.Call{Name: outside.Name, Arguments: []byte(outside.Arguments)}.Do(ctx, must(r.Gateway.OpenKey(ctx, r.key.ID, ana.Address))))
	ana.decide(chat.Approve)
	holds(t, strings.Join(ana.pending().Lines, "\n"), "5 → 8")
	check(t, r.Chat.Decide(ctx, ana.Person, ana.conversation, first.ID, chat.Approve))
	if !ana.pending().Renewed {
		t.Error("the new preview is not marked")
	}

	other := must(r.Keys.Create(ctx, keys.Spec{User: "admin", Write: true}))
	check(t, r.Chat.SetIdentity(ctx, chat.Identity{KeyID: other.ID}))
	if ana.decide(chat.Approve); ana.pending().Username != "admin" {
		t.Error("another identity was not asked about")
	}

	must(r.Keys.Edit(ctx, other.ID, keys.Change{Write: new(false)}))
	ended(t, ana.decide(chat.Approve, fine), "")
	holds(t, r.model.Last().Results[0], "read-only")

	check(t, r.Chat.SetIdentity(ctx, chat.Identity{KeyID: r.key.ID}))
	ana.say("Again", calling(grade(assignment, student, 8)))
	must(r.Keys.Suspend(ctx, r.key.ID, keys.Administrator))
	ended(t, ana.decide(chat.Approve), chat.BadIdentity)
	refused(t, ana.send("Hello"), chat.BadIdentity)
	if n := r.demo.Calls("mod_assign_save_grade"); n != 1 {
		t.Errorf("Moodle got %d grades, of which one was from outside", n)
	}
}

func TestTheModelCannotConfirm(t *testing.T) {
	r := simulated(t).on(chat.Anthropic)
	ctx, ana := t.Context(), r.member("Ana", members.RoleMember)
	ana.say("Make it", calling(createGroup("Lab")))
	ana.decide(chat.Approve, fine)
	call := r.deleteGroup("Lab")
	session := must(r.Gateway.OpenKey(ctx, r.key.ID, ana.Address))
	session.Actor = "ana@example.org"
	token := must(toolset.Call{Name: call.Name, Arguments: []byte(call.Arguments)}.Preview(ctx, session)).Token
	for _, spelling := range []string{"confirm", "Confirm"} {
		confirming := model.Call{Name: call.Name, Arguments: `{"` + spelling + `":"` + token + `",` + call.Arguments[1:]}
		ana.say("Delete it", calling(confirming))
		ended(t, ana.decide(chat.Deny, fine), "")
	}
	if body := r.model.Last().Body; !r.hasGroup("Lab") || strings.Contains(body, token) || strings.Contains(strings.Join(r.model.Last().Results, ""), "confirm") {
		t.Errorf("the group is gone, or a token was sent: %s", body)
	}
}

func TestAPermissionIsNarrow(t *testing.T) {
	r := simulated(t).on(chat.Compatible)
	ctx, ana, ben := t.Context(), r.member("Ana", members.RoleMember), r.member("Ben", members.RoleOwner)
	assignment, student := r.stored(`SELECT MAX(id) FROM {assign} WHERE course = 2`), r.stored(`SELECT id FROM {user} WHERE username = 'student1'`)
	ana.say("Grade", calling(grade(assignment, student, 8)))
	ended(t, ana.decide(chat.Always, calling(grade(assignment, student, 9)), fine), "")

	ben.say("Another member", calling(grade(assignment, student, 7)))
	for _, err := range []error{
		r.Chat.Decide(ctx, ana.Person, ben.conversation, ben.pending().ID, chat.Approve), r.Chat.Stop(ctx, ana.ID, ben.conversation),
		r.Chat.Rename(ctx, ana.ID, ben.conversation, "x"), r.Chat.Delete(ctx, ana.ID, ben.conversation), r.Chat.Watch(ctx, ana.ID, ben.conversation, nil),
		(&talker{r, ana.Person, ben.conversation}).send("x"),
	} {
		if !errors.Is(err, chat.ErrNotFound) {
			t.Errorf("in another member's conversation: %v", err)
		}
	}

	ana.say("A guard's warning", calling(grade(assignment, student, -1)))
	for _, d := range []chat.Decision{chat.Always, chat.AlwaysDestructive, ""} {
		refused(t, r.Chat.Decide(ctx, ana.Person, ana.conversation, ana.pending().ID, d), chat.NotStanding)
	}
	ana.say("Another function", calling(createGroup("Lab")))
	ana.decide(chat.Approve, fine)

	must(r.Store.ExecContext(ctx, `INSERT INTO chat_permissions VALUES (?, ?, ?)`, ana.ID, deleteGroups, int(catalog.Write)))
	ana.say("A greater effect", calling(r.deleteGroup("Lab")))
	refused(t, r.Chat.Decide(ctx, ana.Person, ana.conversation, ana.pending().ID, chat.Always), chat.NotStanding)
	if n := r.demo.Calls("mod_assign_save_grade"); n != 2 || !r.hasGroup("Lab") {
		t.Errorf("Moodle got %d grades, or lost the group", n)
	}
}

func TestACrashWhileAChangeIsSentNeverRepeatsIt(t *testing.T) {
	r := simulated(t).on(chat.Anthropic)
	ana := r.member("Ana", members.RoleMember)
	if r.Store.Shared() {
		t.Skip("the trigger is written for SQLite")
	}
	ana.say("Make it", calling(createGroup("Lab")))
	// The trigger stops the engine's work where a crash after sending would.
	must(r.Store.ExecContext(t.Context(), `CREATE TRIGGER crash BEFORE UPDATE ON chat_turns
		WHEN EXISTS (SELECT 1 FROM audit WHERE tool = 'core_group_create_groups' AND outcome = 'ok') BEGIN SELECT RAISE(FAIL, 'crash'); END`))
	check(t, r.Chat.Decide(t.Context(), ana.Person, ana.conversation, ana.pending().ID, chat.Approve))
	r.until("Moodle has the group", func() bool { return r.hasGroup("Lab") })
	r.Chat.Close()
	must(r.Store.ExecContext(t.Context(), `DROP TRIGGER crash`))
	r.restart(r.image())
	ended(t, ana.rest(), chat.Interrupted)
	ana.say("Well?", fine)
	holds(t, r.model.Last().Results[0], "may or may not")
	if n := r.demo.Calls(createGroups); n != 1 {
		t.Errorf("sent %d times", n)
	}
}
