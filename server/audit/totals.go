package audit

import (
	"context"
	"database/sql"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
)

const slotLength = 15 * time.Minute

// Total counts calls, and those among them that were refused, failed or have an
// unknown outcome.
type Total struct{ Calls, Errors int }

// ToolTotal is the total of one tool.
type ToolTotal struct {
	Tool string
	Total
}

func (o Outcome) errorCount() int {
	if o == OK || o == Previewed {
		return 0
	}
	return 1
}

// totals are additions to audit_totals, which spares reports a scan of the audit.
type totals map[slot]Total

type slot struct {
	start time.Time
	tool  string
}

func (ts totals) add(r *Record, calls, errors int) totals {
	s := slot{r.At.UTC().Truncate(slotLength), r.Tool}
	ts[s] = Total{ts[s].Calls + calls, ts[s].Errors + errors}
	return ts
}

func (ts totals) write(ctx context.Context, tx *sql.Tx) error {
	for s, t := range ts {
		_, err := tx.ExecContext(ctx, `INSERT INTO audit_totals (slot, tool, calls, errors) VALUES (?, ?, ?, ?) ON CONFLICT (slot, tool)
			DO UPDATE SET calls = audit_totals.calls + excluded.calls, errors = audit_totals.errors + excluded.errors`,
			store.Time(&s.start), s.tool, t.Calls, t.Errors)
		if err != nil {
			return err
		}
	}
	return nil
}

// Total counts the calls from one quarter of an hour up to another.
func (l *Log) Total(ctx context.Context, from, until time.Time) (t Total, err error) {
	if err := l.catchUp(); err != nil {
		return t, err
	}
	err = l.store.QueryRowContext(ctx, `SELECT COALESCE(SUM(calls), 0), COALESCE(SUM(errors), 0) FROM audit_totals WHERE slot >= ? AND slot < ?`,
		store.Time(&from), store.Time(&until)).Scan(&t.Calls, &t.Errors)
	return t, err
}

// TopTools returns the tools most called since a quarter of an hour.
func (l *Log) TopTools(ctx context.Context, since time.Time, limit int) ([]ToolTotal, error) {
	if err := l.catchUp(); err != nil {
		return nil, err
	}
	return store.Collect(ctx, l.store, func(row store.Scanner) (t ToolTotal, err error) {
		err = row.Scan(&t.Tool, &t.Calls, &t.Errors)
		return t, err
	}, `SELECT tool, SUM(calls), SUM(errors) FROM audit_totals WHERE slot >= ? GROUP BY tool ORDER BY 2 DESC, 1 LIMIT ?`, store.Time(&since), limit)
}
