// Package history records who changed keys, members and settings.
package history

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
	"github.com/google/uuid"
)

// Event is one change.
type Event struct {
	ID    string
	At    time.Time
	Actor string
	// Action is a kind of thing and what befell it, such as "key_revoked".
	Action string
	// Subject is a key's id, a member's email address or a setting's name.
	Subject string
	Detail  string
}

func (e *Event) fields() []any {
	return []any{&e.ID, store.Time(&e.At), &e.Actor, &e.Action, &e.Subject, &e.Detail}
}

type actorKey struct{}

// By names who makes the changes under the returned context. Without it they
// are recorded as Bedel's own.
func By(ctx context.Context, actor string) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// Execer is a transaction or a store.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Record adds an event. Give it the change's own transaction where there is one.
func Record(ctx context.Context, db Execer, action, subject, detail string) error {
	actor, _ := ctx.Value(actorKey{}).(string)
	e := Event{uuid.Must(uuid.NewV7()).String(), time.Now(), cmp.Or(actor, "Bedel"), action, subject, detail}
	_, err := db.ExecContext(ctx, `INSERT INTO history (id, at, actor, action, subject, detail) VALUES (?, ?, ?, ?, ?, ?)`, e.fields()...)
	return err
}

// List returns up to limit events, newest first. If they are not empty, subject
// picks one subject's, and after continues after the event with that ID.
func List(ctx context.Context, st *store.Store, subject, after string, limit int) ([]Event, error) {
	var where store.Where
	where.If(subject != "", "subject = ?", subject)
	where.If(after != "", "id < ?", after)
	return store.Collect(ctx, st, func(row store.Scanner) (e Event, err error) {
		err = row.Scan(e.fields()...)
		return e, err
	}, `SELECT id, at, actor, action, subject, detail FROM history`+where.String()+` ORDER BY id DESC LIMIT ?`, append(where.Args, limit)...)
}
