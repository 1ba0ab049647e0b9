package endurance

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/chat/ledger"
)

// reckon stops the traffic, and compares what was acknowledged with what Moodle and
// the state hold.
func (tr *traffic) reckon() {
	until(tr.t, func() (enough bool) {
		tr.locked(func() { enough = len(tr.revoked) > 0 && len(tr.grants) > 0 && tr.messages > 0 })
		return enough
	}, func() string { return "a revocation, a grant of credits and a chat message" })
	tr.stop()
	until(tr.t, func() bool {
		open, _ := tr.moodle.count(0)
		return open == 0
	}, func() string { return "late requests to reach Moodle" })
	tr.reckonKeys()
	tr.inState(func(ctx context.Context, s *server.Server) {
		var integrity string
		if err := s.Store.QueryRowContext(ctx, `PRAGMA integrity_check`).Scan(&integrity); integrity != "ok" {
			tr.t.Errorf("the state database is damaged: %s %v", integrity, err)
		}
		tr.reckonWrites(ctx, s)
		tr.reckonCredits(ctx, s)
	})
}

func (tr *traffic) reckonKeys() {
	random := rand.New(rand.NewPCG(3, 0))
	for _, c := range tr.live {
		if err := c.read(random, tr.school); err != nil {
			tr.t.Errorf("the acknowledged key %s does not work: %v", c.keyID, err)
		}
	}
	for _, c := range tr.revoked {
		if err := c.read(random, tr.school); err == nil || !strings.Contains(err.Error(), "revoked") {
			tr.t.Errorf("the revoked key %s gave %v", c.keyID, err)
		}
	}
	tr.t.Logf("keys: %d live, %d revoked", len(tr.live), len(tr.revoked))
}

func (tr *traffic) reckonWrites(ctx context.Context, s *server.Server) {
	t := tr.t
	var events []string
	tr.site.Run(t, `<?php global $DB;
		$where = 'name LIKE ?';
		$names = $DB->get_fieldset_select('event', 'name', $where, [$input['like']]);
		$DB->delete_records_select('event', $where, [$input['like']]);
		return $names;`, object{"like": tr.marker + "%"}, &events)
	applied := map[string]int{}
	for _, name := range events {
		applied[name]++
	}
	records, err := s.Audit.List(ctx, audit.Filter{Tool: "core_calendar_create_calendar_events"})
	check(t, err)
	recorded := map[string]audit.Outcome{}
	for _, r := range records {
		if events, ok := r.Arguments["events"].([]any); ok {
			recorded[events[0].(object)["name"].(string)] = r.Outcome
		}
	}
	var acknowledged, refused, doubtful, doubtfulApplied int
	for name, err := range tr.writes {
		_, answered := errors.AsType[refusal](err)
		n, outcome := applied[name], recorded[name]
		switch {
		case n > 1:
			t.Errorf("%s ran %d times", name, n)
		case n == 1 && outcome != audit.OK && outcome != audit.Unknown, n == 0 && outcome == audit.OK:
			t.Errorf("%s ran %d times, and the audit has %q", name, n, outcome)
		case err == nil:
			if acknowledged++; n == 0 {
				t.Errorf("%s was acknowledged, and is not in Moodle", name)
			}
		case answered && !strings.Contains(err.Error(), rest.ErrOutcomeUnknown.Error()):
			if refused++; n == 1 {
				t.Errorf("%s was applied, and its caller was told: %v", name, err)
			}
		default:
			doubtful, doubtfulApplied = doubtful+1, doubtfulApplied+n
		}
	}
	t.Logf("writes: %d acknowledged, %d refused, %d unanswered or of unknown outcome (%d of them applied)", acknowledged, refused, doubtful, doubtfulApplied)
}

func (tr *traffic) reckonCredits(ctx context.Context, s *server.Server) {
	t := tr.t
	number := func(query string, args ...any) (n int64) {
		check(t, s.Store.QueryRowContext(ctx, query, args...).Scan(&n))
		return n
	}
	until(t, func() bool { return number(`SELECT COUNT(*) FROM chat_runs`) == 0 }, func() string { return "the chat's messages to be settled" })
	for _, id := range tr.grants {
		if number(`SELECT COUNT(*) FROM credit_entries WHERE id = ?`, "grant "+id+" 1") != 1 {
			t.Errorf("the acknowledged grant %s is lost", id)
		}
	}
	standing, err := s.Chat.Ledger.Standing(ctx, "")
	check(t, err)
	granted := ledger.Amount(number(`SELECT SUM(balance) FROM credit_entries WHERE kind = 'grant'`))
	spent := ledger.Amount(number(`SELECT SUM(spent) FROM credit_entries`))
	if standing.Held != 0 || standing.Balance != granted-spent || spent == 0 {
		t.Errorf("%s credits were granted and %s spent, but the ledger has %+v", granted, spent, standing)
	}
	turns, charges := number(`SELECT COUNT(*) FROM chat_turns`), number(`SELECT COUNT(*) FROM credit_entries WHERE kind = 'charge'`)
	if turns < int64(tr.messages) || charges > tr.asked.Load() || charges != number(`SELECT COUNT(DISTINCT message_id) FROM credit_entries WHERE kind = 'charge'`) {
		t.Errorf("%d messages were acknowledged and %d reached the model, but there are %d turns and %d charges", tr.messages, tr.asked.Load(), turns, charges)
	}
	t.Logf("credits: %d grants, %d messages, %d requests to the model, %d charges", len(tr.grants), tr.messages, tr.asked.Load(), charges)
}
