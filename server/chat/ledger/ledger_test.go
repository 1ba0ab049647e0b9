package ledger

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/bedel-mcp/bedel/server/store/storetest"
	"github.com/google/go-cmp/cmp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, now *time.Time) *Ledger {
	return New(storetest.Open(t), func() time.Time { return *now })
}

// TestItAlwaysBalances plays random histories against books that it keeps itself.
func TestItAlwaysBalances(t *testing.T) {
	for seed := range uint64(6) {
		r, ctx := rand.New(rand.NewPCG(seed, 8)), t.Context()
		now := time.Date(2027, 1, 28, 0, 0, 0, 0, time.UTC)
		l := open(t, &now)
		plan := Plan{Prepaid: seed%2 == 0, Allowance: 4000, Cap: new(Amount(2500)), Caps: map[string]Amount{"0": 700},
			Rates: Rates{3 * Credit, 15 * Credit, 3 * Credit / 10, 15 * Credit / 4}}
		var balance Amount
		held, spent, spentBy := map[Account]Amount{}, map[string]Amount{}, map[string]Amount{}
		var entries []string
		refusals, charges := 0, 0
		for step := range 150 {
			now = now.Add(time.Duration(r.IntN(12)) * time.Hour)
			month, n := now.Format(MonthLayout), r.IntN(6)
			a := Account{Message: fmt.Sprint("m", n), Member: fmt.Sprint(n % 3)}
			sums := func() (all, own Amount) {
				for account, amount := range held {
					if all += amount; account.Member == a.Member {
						own += amount
					}
				}
				return all, own
			}
			free := func() (organisation, member Amount) {
				all, own := sums()
				if organisation = plan.Allowance - spent[month] - all; plan.Prepaid {
					organisation = balance - all
				}
				return organisation, *plan.CapOf(a.Member) - spentBy[month+a.Member] - own
			}
			organisation, member := free()
			var err error
			switch op := r.IntN(10); {
			case op == 0:
				amount := Amount(r.IntN(4000) - 1000)
				all, _ := sums()
				if err = l.Grant(ctx, fmt.Sprint(step), amount); err == nil {
					balance += amount
					err = l.Grant(ctx, fmt.Sprint(step), amount)
				} else if errors.Is(err, ErrOverdrawn) && -amount > balance-all {
					err = nil
				}
			case op < 5:
				amount := Amount(r.IntN(1500))
				err = l.store.Transact(ctx, func(tx *sql.Tx) error { return l.Reserve(ctx, tx, plan, a, amount) })
				if _, short := errors.AsType[*Shortfall](err); short != (amount-held[a] > min(organisation, member)) {
					t.Fatalf("seed %d, step %d: reserving %d with %d and %d free: %v", seed, step, amount, organisation, member, err)
				} else if short {
					refusals, err = refusals+1, nil
				} else {
					held[a] = max(held[a], amount)
				}
			case op < 8:
				usage := model.Usage{Input: r.Int64N(60), Output: r.Int64N(30) - 2, CacheRead: r.Int64N(200), CacheWrite: r.Int64N(20)}
				var cost Amount
				err = l.store.Transact(ctx, func(tx *sql.Tx) (err error) {
					cost, err = l.Charge(ctx, tx, plan, a, usage)
					return err
				})
				hundredths := Amount(300*usage.Input + 1500*max(usage.Output, 0) + 30*usage.CacheRead + 375*usage.CacheWrite)
				if want := min((hundredths+99)/100, held[a]+min(organisation, member)); cost != want {
					t.Fatalf("seed %d, step %d: %+v cost %d, want %d", seed, step, usage, cost, want)
				}
				held[a] -= min(cost, held[a])
				spent[month] += cost
				spentBy[month+a.Member] += cost
				if charges++; plan.Prepaid {
					balance -= cost
				}
			default:
				err = l.store.Transact(ctx, func(tx *sql.Tx) error { return l.Settle(ctx, tx, a) })
				delete(held, a)
			}
			all, _ := sums()
			if organisation, member = free(); err != nil || organisation < 0 || member < 0 {
				t.Fatalf("seed %d, step %d: %d and %d are free: %v", seed, step, organisation, member, err)
			}
			want := Standing{Balance: balance, Held: all, Spent: spent[month], Left: organisation, MemberLeft: &member}
			if diff := cmp.Diff(want, must(l.standing(ctx, l.store, plan, a.Member))); diff != "" {
				t.Fatalf("seed %d, step %d: %s", seed, step, diff)
			}
			var sum Standing
			rows := must(store.Collect(ctx, l.store, func(row store.Scanner) (text string, err error) {
				var e entry
				err = row.Scan(&e.id, &e.balance, &e.held, &e.spent)
				sum.Balance, sum.Held = sum.Balance+e.balance, sum.Held+e.held
				return fmt.Sprint(e), err
			}, `SELECT id, balance, held, spent FROM credit_entries`))
			gone := func(e string) bool { return !slices.Contains(rows, e) }
			if slices.ContainsFunc(entries, gone) || sum.Balance != balance || sum.Held != all {
				t.Fatalf("seed %d, step %d: entries changed, or add up to %+v", seed, step, sum)
			}
			entries = rows
		}
		for month, want := range spent {
			for _, use := range must(l.Uses(ctx, must(time.Parse(MonthLayout, month)))) {
				want -= use.Cost
			}
			if want != 0 {
				t.Errorf("seed %d: the use of %s is out by %d", seed, month, want)
			}
		}
		if refusals == 0 || charges == 0 || len(spent) < 2 {
			t.Errorf("seed %d is too tame: %d refusals, %d charges, %d months", seed, refusals, charges, len(spent))
		}
	}
}

func TestConcurrentReservationsCannotOverspend(t *testing.T) {
	l, ctx := open(t, new(time.Now())), t.Context()
	var made atomic.Int64
	var group sync.WaitGroup
	for i := range 12 {
		group.Go(func() {
			a := Account{Message: fmt.Sprint(i), Member: fmt.Sprint(i)}
			if l.store.Transact(ctx, func(tx *sql.Tx) error { return l.Reserve(ctx, tx, Plan{Allowance: 10}, a, 3) }) == nil {
				made.Add(1)
			}
		})
	}
	if group.Wait(); made.Load() != 3 {
		t.Errorf("%d reservations of 3 were made from 10", made.Load())
	}
}

func TestSwitchingToABalanceNeverOverdrawsIt(t *testing.T) {
	for granted, want := range map[Amount]Amount{0: 0, 30: 0, 200: 120} {
		l, ctx, a := open(t, new(time.Now())), t.Context(), Account{Message: "m", Member: "ana"}
		var cost Amount
		err := errors.Join(l.Grant(ctx, "1", granted), l.store.Transact(ctx, func(tx *sql.Tx) (err error) {
			if err := l.Reserve(ctx, tx, Plan{Allowance: 1000}, a, 100); err != nil {
				return err
			}
			cost, err = l.Charge(ctx, tx, Plan{Prepaid: true, Rates: Rates{Output: Credit}}, a, model.Usage{Output: 80})
			return err
		}))
		if s := must(l.Standing(ctx, "")); err != nil || cost != 80 || s.Spent != 80 || s.Balance != want {
			t.Errorf("with %d granted it cost %d and left %+v: %v", granted, cost, s, err)
		}
	}
}

func TestTheLargestCostFits(t *testing.T) {
	const huge = 1 << 62
	if got := (Rates{MaxRate, MaxRate, MaxRate, MaxRate}).Cost(model.Usage{Input: huge, Output: huge, CacheRead: huge, CacheWrite: huge}); got != 400*MaxRate {
		t.Errorf("got %s", got)
	}
}

func TestParseAmount(t *testing.T) {
	for text, want := range map[string]string{
		"3": "3", " 3.75 ": "3.75", "3,75": "3.75", ".3": "0.3", "0,075": "0.075", "-10": "-10", "-0.5": "-0.5", "100": "100", "0": "0", "0.000001": "0.000001",
		"1,000": "", "1,000.50": "", "0.0000001": "", "": "", "-": "", "1e3": "", "9999999999": "",
	} {
		if got, err := ParseAmount(text); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q: got %s, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParseAmount(f *testing.F) {
	f.Add("-3,75")
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := ParseAmount(text); err == nil && must(ParseAmount(a.String())) != a {
			t.Errorf("%q does not survive being written", text)
		}
	})
}
