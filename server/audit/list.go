package audit

import (
	"context"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
)

// Filter picks records. A zero field picks all.
type Filter struct {
	ID      string
	KeyID   string
	UserID  int64
	Tool    string
	Outcome Outcome
	// Since is inclusive, and Until is not.
	Since, Until time.Time
	// After continues a listing after the record with this ID.
	After string
	Limit int
}

// List returns the records that match, newest first.
func (l *Log) List(ctx context.Context, f Filter) ([]Record, error) {
	if err := l.catchUp(); err != nil {
		return nil, err
	}
	var where store.Where
	// The first of these filters picks the index, which holds the later ones.
	// An expression keeps the planner from picking theirs.
	equal := func(wanted bool, column, expression string, value any) {
		if len(where.Args) > 0 {
			column = expression
		}
		where.If(wanted, column+" = ?", value)
	}
	where.If(f.ID != "", "id = ?", f.ID)
	where.If(f.KeyID != "", "key_id = ?", f.KeyID)
	equal(f.UserID != 0, "user_id", "user_id + 0", f.UserID)
	equal(f.Tool != "", "tool", "COALESCE(tool, '')", f.Tool)
	equal(f.Outcome != "", "outcome", "COALESCE(outcome, '')", f.Outcome)
	where.If(!f.Until.IsZero(), "at < ?", store.Time(&f.Until))
	where.If(!f.Since.IsZero(), "at >= ?", store.Time(&f.Since))
	where.If(f.After != "", "(at, id) < (SELECT at, id FROM audit WHERE id = ?)", f.After)
	query := `SELECT ` + columns + ` FROM audit` + where.String() + ` ORDER BY at DESC, id DESC`
	if f.Limit > 0 {
		query, where.Args = query+` LIMIT ?`, append(where.Args, f.Limit)
	}
	return store.Collect(ctx, l.store, func(row store.Scanner) (r Record, err error) {
		err = row.Scan(r.fields()...)
		return r, err
	}, query, where.Args...)
}
