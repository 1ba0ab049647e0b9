package audit

import (
	"context"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
)

// Filter picks records. A zero field picks all.
type Filter struct {
	KeyID   string
	Tool    string
	Outcome Outcome
	Since   time.Time
	// After continues a listing after the record with this ID.
	After string
	Limit int
}

// List returns the records that match, newest first.
func (l *Log) List(ctx context.Context, f Filter) ([]Record, error) {
	if batch, err := l.flush(); err != nil {
		l.enqueue(batch...)
		return nil, err
	}
	var where store.Where
	where.If(f.KeyID != "", "key_id = ?", f.KeyID)
	where.If(f.Tool != "", "tool = ?", f.Tool)
	where.If(f.Outcome != "", "outcome = ?", f.Outcome)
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
