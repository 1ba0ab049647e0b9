package ledger

import (
	"context"
	"fmt"

	"github.com/bedel-mcp/bedel/server/history"
)

// Plan is what the owner has decided.
type Plan struct {
	Rates Rates
	// Prepaid spends from the balance that [Ledger.Grant] fills. Otherwise each
	// calendar month has the Allowance.
	Prepaid   bool
	Allowance Amount
	// Cap, if not nil, is what a member may spend in a month. Caps, by member id,
	// stand in for it.
	Cap  *Amount
	Caps map[string]Amount
}

// StartingPlan holds until an owner sets another, so spending always has a bound.
var StartingPlan = Plan{
	Rates:     Rates{Input: 3 * Credit, Output: 15 * Credit, CacheRead: 3 * Credit / 10, CacheWrite: 15 * Credit / 4},
	Allowance: 50 * Credit,
}

// CapOf returns a member's monthly cap, or nil.
func (p Plan) CapOf(member string) *Amount {
	if own, ok := p.Caps[member]; ok {
		return &own
	}
	return p.Cap
}

const planName = "chat credits"

// Plan returns the plan in force.
func (l *Ledger) Plan(ctx context.Context) (Plan, error) {
	p := StartingPlan
	_, err := l.store.Get(ctx, planName, &p)
	return p, err
}

// SetPlan replaces the plan. What has been charged keeps its price.
func (l *Ledger) SetPlan(ctx context.Context, p Plan) error {
	r := p.Rates
	if min(r.Input, r.Output, r.CacheRead, r.CacheWrite) < 0 || max(r.Input, r.Output, r.CacheRead, r.CacheWrite) > MaxRate {
		return fmt.Errorf("rates must be between 0 and %s", MaxRate)
	}
	if err := l.store.Put(ctx, planName, p); err != nil {
		return err
	}
	detail := fmt.Sprintf("rates=%s/%s/%s/%s prepaid=%t allowance=%s", r.Input, r.Output, r.CacheRead, r.CacheWrite, p.Prepaid, p.Allowance)
	if p.Cap != nil {
		detail += " cap=" + p.Cap.String()
	}
	return history.Record(ctx, l.store, "chat_plan_set", "", detail)
}
