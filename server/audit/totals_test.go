package audit_test

import (
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/store/storetest"
)

func TestTotalsAgreeWithTheRecords(t *testing.T) {
	ctx := t.Context()
	st := storetest.Open(t)
	log := audit.New(st, slog.New(slog.DiscardHandler))
	day := time.Date(2027, 3, 1, 0, 0, 0, 0, time.FixedZone("Kathmandu", (5*60+45)*60))
	random := rand.New(rand.NewPCG(1, 2))
	var want audit.Total
	for i := range 300 {
		outcome := audit.Outcomes[random.IntN(len(audit.Outcomes))]
		r := audit.Record{At: day.Add(time.Duration(random.IntN(120)-60) * time.Minute), Tool: "tool", Outcome: outcome}
		if i%10 != 0 {
			log.Add(r)
		} else if err := log.Begin(ctx, &r); err != nil {
			t.Fatal(err)
		} else {
			r.Outcome = outcome
			log.End(ctx, &r)
		}
		if !r.At.Before(day) {
			want.Calls++
			if outcome != audit.OK && outcome != audit.Previewed {
				want.Errors++
			}
		}
	}
	if got, err := log.Total(ctx, day, day.AddDate(0, 0, 1)); err != nil || got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if err := log.Prune(ctx, day); err != nil {
		t.Fatal(err)
	}
	if got, err := log.TopTools(ctx, day.AddDate(0, 0, -1), 5); err != nil || len(got) != 1 || got[0].Total != want {
		t.Errorf("after pruning got %v, %v; want %v", got, err, want)
	}
}
