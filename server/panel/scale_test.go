package panel_test

import (
	"log/slog"
	"syscall"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
)

// BenchmarkPages serves the lists from 10,000 keys and a million calls. The calls
// fill the overview's 14 days with 40 tools, and one key made half of them.
func BenchmarkPages(b *testing.B) {
	s := start(b, func(c *server.Config) { c.Logger = slog.New(slog.DiscardHandler) })
	key := s.Key(b, keys.Spec{User: "teacher"})
	const count = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1) `
	must(s.Store.Exec(count+`INSERT INTO access_keys (id, name, origin, user_id, username, limits, status, suspended_by, created_at, expires_at, serial, signed_until, token, minted_id, parent)
		SELECT 'k' || i, 'Key ' || i, origin, 100 + i, 'user' || i, limits, status, '', created_at - i, 0, '', 0, '', 0, '' FROM n, access_keys`, 9_999))
	must(s.Store.Exec(`PRAGMA cache_size = -400000; `+count+`INSERT INTO audit (id, at, key_id, user_id, username, actor, tool, effect, courses, outcome, detail, duration, arguments)
		SELECT printf('%036d', i), ?2 + i * 1200000, IIF(i % 2, ?3, 'k' || (i % 9999)), IIF(i % 2, ?4, 100 + i % 9999), 'user', '',
			'core_course_get_tool_' || (i / 2 % 40), 'read', '[2]', IIF(i % 31, 'ok', 'refused'), '', 9000000, 'null' FROM n; PRAGMA cache_size = -2000`,
		1_000_000, time.Now().Add(-1_200_000*time.Second).UnixMicro(), key.ID, key.UserID))
	must(s.Store.Exec(`INSERT INTO audit_totals SELECT at / 900000000 * 900000000, tool, COUNT(*), SUM(outcome <> 'ok') FROM audit GROUP BY 1, 2`))
	owner := s.as(b, s.owner)
	for _, page := range [][2]string{
		{"overview", "/"},
		{"keys", "/keys"},
		{"keys-last-page", "/keys?after=k9960"},
		{"keys-search-no-match", "/keys?q=nobody"},
		{"key", "/keys/" + key.ID},
		{"audit", "/audit"},
		{"audit-last-page", "/audit?after=000000000000000000000000000000000060"},
		{"audit-user", "/audit?user=teacher"},
		{"audit-tool-outcome", "/audit?tool=core_course_get_tool_7&outcome=refused"},
		{"audit-rare-key-outcome", "/audit?key=k2&outcome=ok"},
		{"audit-busy-key-no-match", "/audit?outcome=failed&key=" + key.ID},
		{"audit-busy-key-other-user", "/audit?user=admin&key=" + key.ID},
	} {
		b.Run(page[0], func(b *testing.B) {
			before := processorTime()
			for b.Loop() {
				owner.get(page[1]).want(b, 200)
			}
			b.ReportMetric((processorTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

// processorTime is this process's, which other work on the machine does not inflate.
func processorTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
