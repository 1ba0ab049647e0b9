package audit_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/store/storetest"
)

func newLog(t *testing.T) *audit.Log {
	t.Helper()
	log := audit.New(storetest.Open(t), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { log.Close() })
	return log
}

func list(t *testing.T, log *audit.Log, f audit.Filter) []audit.Record {
	t.Helper()
	records, err := log.List(t.Context(), f)
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestWriteIsUnknownUntilItEnds(t *testing.T) {
	log := newLog(t)
	r := audit.Record{At: time.Now(), Tool: "w", Courses: []int64{4}, Arguments: map[string]any{"name": "A"}}
	if err := log.Begin(t.Context(), &r); err != nil {
		t.Fatal(err)
	}
	if got := list(t, log, audit.Filter{})[0]; got.Outcome != audit.Unknown || got.Arguments["name"] != "A" || got.Courses[0] != 4 {
		t.Errorf("begun: %+v", got)
	}
	r.Outcome, r.Duration = audit.OK, time.Second
	log.End(t.Context(), &r)
	if got := list(t, log, audit.Filter{})[0]; got.Outcome != audit.OK || got.Duration != time.Second {
		t.Errorf("ended: %+v", got)
	}
}

func TestListingFiltersPagesAndPrunes(t *testing.T) {
	log, now := newLog(t), time.Now()
	for i := range 30 {
		// Three records share each moment, which paging must not trip over.
		log.Add(audit.Record{At: now.Add(-time.Duration(i/3) * time.Hour), KeyID: []string{"a", "b"}[i%2], Outcome: audit.OK})
	}
	seen := map[string]bool{}
	for f := (audit.Filter{Limit: 4}); ; {
		page := list(t, log, f)
		if len(page) == 0 {
			break
		}
		for _, r := range page {
			seen[r.ID], f.After = true, r.ID
		}
	}
	if len(seen) != 30 {
		t.Errorf("pages held %d records, want 30", len(seen))
	}
	if got := list(t, log, audit.Filter{KeyID: "a", Since: now.Add(-90 * time.Minute)}); len(got) != 3 {
		t.Errorf("the filter picked %d records, want 3", len(got))
	}
	if err := log.Prune(t.Context(), now.Add(-150*time.Minute)); err != nil {
		t.Fatal(err)
	}
	if got := list(t, log, audit.Filter{}); len(got) != 9 {
		t.Errorf("pruning left %d records, want 9", len(got))
	}
}
