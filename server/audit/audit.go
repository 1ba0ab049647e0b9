// Package audit records every call that passes the gateway.
package audit

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
	"github.com/google/uuid"
)

// Outcome is how a call ended.
type Outcome string

// The outcomes.
const (
	OK Outcome = "ok"
	// Refused calls were stopped by Bedel before they were sent.
	Refused Outcome = "refused"
	// Previewed calls were answered with a request for confirmation.
	Previewed Outcome = "previewed"
	// Failed calls were sent and answered with an error.
	Failed Outcome = "failed"
	// Unknown writes may have been applied. A write has this outcome from just
	// before it is sent until its answer arrives, so a crash leaves the truth.
	Unknown Outcome = "unknown"
)

// Outcomes lists every outcome.
var Outcomes = []Outcome{OK, Refused, Previewed, Failed, Unknown}

// Record is one call.
type Record struct {
	ID       string    `json:"id"`
	At       time.Time `json:"at"`
	KeyID    string    `json:"key"`
	UserID   int64     `json:"userid"`
	Username string    `json:"username"`
	// Actor names who used the key, where Bedel knows more than the key says.
	Actor   string  `json:"actor,omitempty"`
	Tool    string  `json:"tool"`
	Effect  string  `json:"effect,omitempty"`
	Courses []int64 `json:"courses,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Detail is the error, if there was one.
	Detail   string        `json:"detail,omitempty"`
	Duration time.Duration `json:"duration_ns"`
	// Arguments are a write's arguments, without secrets.
	Arguments map[string]any `json:"arguments,omitempty"`
}

const (
	columns = `id, at, key_id, user_id, username, actor, tool, effect, courses, outcome, detail, duration, arguments`
	insert  = `INSERT INTO audit (` + columns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`

	flushDelay = 200 * time.Millisecond
	// maxPending bounds memory while the database cannot be written.
	maxPending = 10_000
)

// fields serves both as the arguments of insert and as Scan's destinations.
func (r *Record) fields() []any {
	return []any{&r.ID, store.Time(&r.At), &r.KeyID, &r.UserID, &r.Username, &r.Actor, &r.Tool, &r.Effect,
		store.JSON(&r.Courses), &r.Outcome, &r.Detail, &r.Duration, store.JSON(&r.Arguments)}
}

// Log writes and reads the audit. Close it to write the last records.
type Log struct {
	// Ended is told of each call that ends. Set it before the first.
	Ended func(*Record)

	store  *store.Store
	logger *slog.Logger

	flushing sync.Mutex // Held while a batch is written.
	mu       sync.Mutex
	pending  []Record
	timer    *time.Timer // Set while a flush is due.
}

// New returns the audit in st.
func New(st *store.Store, logger *slog.Logger) *Log {
	return &Log{Ended: func(*Record) {}, store: st, logger: logger}
}

func newID() string { return uuid.Must(uuid.NewV7()).String() }

// Begin durably records a write that is about to be sent, and gives it its ID.
// The write must not be sent if Begin fails.
func (l *Log) Begin(ctx context.Context, r *Record) error {
	r.ID, r.Outcome = newID(), Unknown
	return l.write(ctx, []Record{*r})
}

// End records how a write from [Log.Begin] ended. If that fails, the stored
// outcome stays [Unknown].
func (l *Log) End(ctx context.Context, r *Record) {
	l.Ended(r)
	ctx = context.WithoutCancel(ctx)
	err := l.store.Transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx,
			`UPDATE audit SET outcome = ?, detail = ?, duration = ? WHERE id = ?`, r.Outcome, r.Detail, r.Duration, r.ID)
		if err != nil {
			return err
		}
		return totals{}.add(r, 0, r.Outcome.errorCount()-Unknown.errorCount()).write(ctx, tx)
	})
	if err != nil {
		l.logger.Error("could not record a write's outcome", "audit", r.ID, "outcome", r.Outcome, "error", err)
	}
}

// Add records a call that changed nothing. It returns at once: such records
// are written in batches, so that reads never wait for the disk.
func (l *Log) Add(r Record) {
	r.ID = newID()
	l.Ended(&r)
	l.enqueue(r)
}

func (l *Log) enqueue(records ...Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if room := maxPending - len(l.pending); len(records) > room {
		l.logger.Error("the audit is behind: dropping records of reads", "dropped", len(records)-room)
		records = records[:room]
	}
	l.pending = append(l.pending, records...)
	if l.timer == nil {
		l.timer = time.AfterFunc(flushDelay, func() {
			if batch, err := l.flush(); err != nil {
				l.logger.Error("could not write the audit; will try again", "error", err)
				l.enqueue(batch...)
			}
		})
	}
}

// flush writes the pending records, and returns them.
func (l *Log) flush() ([]Record, error) {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	l.mu.Lock()
	batch := l.pending
	if l.timer != nil {
		l.timer.Stop()
	}
	l.pending, l.timer = nil, nil
	l.mu.Unlock()
	if len(batch) == 0 {
		return nil, nil
	}
	return batch, l.write(context.Background(), batch)
}

// catchUp writes the pending records, so that a query sees them.
func (l *Log) catchUp() error {
	batch, err := l.flush()
	if err != nil {
		l.enqueue(batch...)
	}
	return err
}

func (l *Log) write(ctx context.Context, batch []Record) error {
	return l.store.Transact(ctx, func(tx *sql.Tx) error {
		stmt, err := tx.PrepareContext(ctx, insert)
		if err != nil {
			return err
		}
		defer stmt.Close()
		sums := totals{}
		for i := range batch {
			// A batch comes again if the answer to its commit was lost.
			if added, err := store.Changed(stmt.ExecContext(ctx, batch[i].fields()...)); err != nil {
				return err
			} else if added {
				sums.add(&batch[i], 1, batch[i].Outcome.errorCount())
			}
		}
		return sums.write(ctx, tx)
	})
}

// Close writes the records that are still pending.
func (l *Log) Close() error {
	_, err := l.flush()
	return err
}

// Prune deletes the records from before a time, in batches short enough not to
// hold up writes.
func (l *Log) Prune(ctx context.Context, before time.Time) error {
	if _, err := l.store.ExecContext(ctx, `DELETE FROM audit_totals WHERE slot < ?`, store.Time(new(before.Truncate(slotLength)))); err != nil {
		return err
	}
	for {
		more, err := store.Changed(l.store.ExecContext(ctx,
			`DELETE FROM audit WHERE at <= (SELECT MAX(at) FROM (SELECT at FROM audit WHERE at < ? ORDER BY at LIMIT 2000) oldest)`, store.Time(&before)))
		if err != nil || !more {
			return err
		}
	}
}
