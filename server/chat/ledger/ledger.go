// Package ledger accounts for what the chat spends.
//
// Entries are only ever added. Each moves up to three sums: the prepaid balance,
// what is held for messages in progress, and what has been spent. The methods
// that take a transaction rely on it to run alone, so that a check and the entry
// that follows it cannot be parted.
package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/google/uuid"
)

// Ledger is the organisation's credits.
type Ledger struct {
	store *store.Store
	now   func() time.Time
}

// New returns the ledger in st. Days and months are those of now's time zone.
func New(st *store.Store, now func() time.Time) *Ledger { return &Ledger{st, now} }

// Account names one message of one member.
type Account struct {
	Message, Member string
	// Name is kept with the entries, which outlive the member.
	Name string
}

type entry struct {
	Account
	id, kind             string
	balance, held, spent Amount
	usage                model.Usage
}

// MonthLayout is how months are named.
const MonthLayout = "2006-01"

// add also keeps the totals, so that no check reads the whole ledger.
func (l *Ledger) add(ctx context.Context, tx *sql.Tx, e entry) error {
	now, u, estimated := l.now(), e.usage, 0
	if u.Estimated {
		estimated = 1
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO credit_entries (id, at, day, kind, message_id, member_id, member_name, balance, held, spent,
		input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, estimated) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		cmp.Or(e.id, uuid.Must(uuid.NewV7()).String()), store.Time(&now), now.Format(time.DateOnly), e.kind, e.Message, e.Member, e.Name,
		e.balance, e.held, e.spent, u.Input, u.Output, u.CacheRead, u.CacheWrite, estimated)
	if err != nil {
		return err
	}
	totals := []any{e.balance, e.held, e.spent, now.Format(MonthLayout), e.Member}
	found, err := store.Changed(tx.ExecContext(ctx, `UPDATE credit_totals SET balance = balance + ?, held = held + ?, spent = spent + ?, entries = entries + 1
		WHERE month = ? AND member_id = ?`, totals...))
	if err == nil && !found {
		_, err = tx.ExecContext(ctx, `INSERT INTO credit_totals (balance, held, spent, month, member_id, entries) VALUES (?, ?, ?, ?, ?, 1)`, totals...)
	}
	return err
}

// Standing is where the organisation and one member stand now.
type Standing struct {
	// Balance is the prepaid one, whether or not the plan uses it.
	Balance Amount
	// Held is reserved for messages in progress. Spent is this month's.
	Held, Spent Amount
	// Left is what the organisation can still reserve.
	Left Amount
	// MemberLeft is the same under the member's cap, or nil without one.
	MemberLeft *Amount
}

// Available is what the member can still reserve.
func (s Standing) Available() Amount { return min(s.Left, *cmp.Or(s.MemberLeft, &s.Left)) }

// Standing returns the standing of a member under the plan in force.
func (l *Ledger) Standing(ctx context.Context, member string) (Standing, error) {
	plan, err := l.Plan(ctx)
	if err != nil {
		return Standing{}, err
	}
	return l.standing(ctx, l.store, plan, member)
}

// standing counts what is held from any month against the present one, in which
// it would be spent.
func (l *Ledger) standing(ctx context.Context, db store.RowQuerier, plan Plan, member string) (s Standing, err error) {
	month := l.now().Format(MonthLayout)
	var used Amount
	err = db.QueryRowContext(ctx, `SELECT COALESCE(SUM(balance), 0), COALESCE(SUM(held), 0), COALESCE(SUM(CASE WHEN month = ? THEN spent END), 0),
		COALESCE(SUM(CASE WHEN member_id = ? THEN held + CASE WHEN month = ? THEN spent ELSE 0 END END), 0) FROM credit_totals`,
		month, member, month).Scan(&s.Balance, &s.Held, &s.Spent, &used)
	s.Left = max(plan.Allowance-s.Spent-s.Held, 0)
	if plan.Prepaid {
		s.Left = max(s.Balance-s.Held, 0)
	}
	if limit := plan.CapOf(member); limit != nil {
		s.MemberLeft = new(max(*limit-used, 0))
	}
	return s, err
}

func heldFor(ctx context.Context, tx *sql.Tx, a Account) (held Amount, err error) {
	err = tx.QueryRowContext(ctx, `SELECT COALESCE(SUM(held), 0) FROM credit_entries WHERE message_id = ?`, a.Message).Scan(&held)
	return held, err
}

// Shortfall is the error of a reservation that cannot be made.
type Shortfall struct {
	Need, Left Amount
	// Capped is set if only the member's own cap is in the way.
	Capped bool
}

func (s *Shortfall) Error() string {
	return fmt.Sprintf("%s credits are needed, and %s are left", s.Need, s.Left)
}

// Reserve raises what is held for a message to amount, or returns a [*Shortfall].
func (l *Ledger) Reserve(ctx context.Context, tx *sql.Tx, plan Plan, a Account, amount Amount) error {
	held, err := heldFor(ctx, tx, a)
	if err != nil || held >= amount {
		return err
	}
	s, err := l.standing(ctx, tx, plan, a.Member)
	if err != nil {
		return err
	}
	if more := amount - held; more > s.Available() {
		return &Shortfall{Need: amount, Left: held + s.Available(), Capped: more <= s.Left}
	}
	return l.add(ctx, tx, entry{Account: a, kind: "reserve", held: amount - held})
}

// Charge pays for one request out of what the message holds, and returns the
// cost. Should a provider report more than the request could have used, the rest
// is taken from what is available, and no further; the tokens are all recorded.
func (l *Ledger) Charge(ctx context.Context, tx *sql.Tx, plan Plan, a Account, usage model.Usage) (Amount, error) {
	if usage == (model.Usage{}) {
		return 0, nil
	}
	held, err := heldFor(ctx, tx, a)
	if err != nil {
		return 0, err
	}
	s, err := l.standing(ctx, tx, plan, a.Member)
	if err != nil {
		return 0, err
	}
	cost := min(plan.Rates.Cost(usage), held+s.Available())
	e := entry{Account: a, kind: "charge", held: -min(cost, held), spent: cost, usage: usage.Plausible()}
	if plan.Prepaid {
		e.balance = -min(cost, s.Balance) // The rest was reserved from an allowance.
	}
	return cost, l.add(ctx, tx, e)
}

// Settle gives back all that a message still holds.
func (l *Ledger) Settle(ctx context.Context, tx *sql.Tx, a Account) error {
	held, err := heldFor(ctx, tx, a)
	if err != nil || held == 0 {
		return err
	}
	return l.add(ctx, tx, entry{Account: a, kind: "settle", held: -held})
}

// ErrOverdrawn refuses to take more from the balance than is free.
var ErrOverdrawn = errors.New("the balance does not have that many free credits")

// Grant adds to the prepaid balance or, with a negative amount, takes from it.
// Repeating an id does nothing, so a form that is sent twice counts once.
func (l *Ledger) Grant(ctx context.Context, id string, amount Amount) error {
	id = "grant " + id
	return l.store.Transact(ctx, func(tx *sql.Tx) error {
		var made int
		if err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM credit_entries WHERE id = ?`, id).Scan(&made); err != nil || made > 0 {
			return err
		}
		s, err := l.standing(ctx, tx, Plan{Prepaid: true}, "")
		if err != nil {
			return err
		}
		if -amount > s.Left {
			return ErrOverdrawn
		}
		if err := l.add(ctx, tx, entry{id: id, kind: "grant", balance: amount}); err != nil {
			return err
		}
		return history.Record(ctx, tx, "chat_credits_granted", "", amount.String())
	})
}

// Use is what one member used on one day.
type Use struct {
	Day, Member, Name string
	Messages          int
	Usage             model.Usage
	Cost              Amount
}

// Uses returns a month's use, latest day first.
func (l *Ledger) Uses(ctx context.Context, month time.Time) ([]Use, error) {
	name := month.Format(MonthLayout)
	return store.Collect(ctx, l.store, func(row store.Scanner) (u Use, err error) {
		err = row.Scan(&u.Day, &u.Member, &u.Name, &u.Messages, &u.Usage.Input, &u.Usage.Output, &u.Usage.CacheRead, &u.Usage.CacheWrite, &u.Usage.Estimated, &u.Cost)
		return u, err
	}, `SELECT day, member_id, MAX(member_name), COUNT(DISTINCT message_id), SUM(input_tokens), SUM(output_tokens), SUM(cache_read_tokens),
		SUM(cache_write_tokens), MAX(estimated), SUM(spent) FROM credit_entries WHERE kind = 'charge' AND day BETWEEN ? AND ?
		GROUP BY day, member_id ORDER BY day DESC, SUM(spent) DESC, member_id`, name+"-01", name+"-31")
}
