package chat

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/store"
)

const (
	// A run stores its draft and renews its lease at each beat. Any server settles
	// a run whose lease has ended.
	beatInterval = time.Second
	leaseTime    = 30 * time.Second
)

// run is one server's work on a turn, until the turn ends or waits.
type run struct {
	*Engine
	id      string
	person  Person
	account ledger.Account
	turn    *Turn
	cancel  context.CancelCauseFunc

	draft atomic.Pointer[draft]
	// nudge asks for a beat now.
	nudge chan struct{}
	// storing keeps a beat from storing a draft that has just been paid for.
	storing sync.Mutex
}

// draft is a reply that is not yet a step: all that settling needs after a crash.
type draft struct {
	Account ledger.Account
	Rates   ledger.Rates
	// Step is the index that the reply will have.
	Step  int
	Text  string
	Usage model.Usage
}

var (
	// errWaiting ends a run whose turn needs a decision.
	errWaiting = errors.New("the turn waits for a decision")
	// errLost ends a run that could not store its work. What is stored is then
	// settled as after a crash.
	errLost = errors.New("the turn could not be stored")
)

// launch runs the turn that begin returns, if any, once its transaction commits.
func (e *Engine) launch(ctx context.Context, p Person, begin func(*sql.Tx, *run) (*Turn, error)) error {
	m, err := e.Members.Get(ctx, p.ID)
	if err != nil {
		return err
	}
	e.mu.Lock()
	server, closed := e.server, context.Cause(e.life)
	if closed == nil {
		e.working.Add(1)
		defer e.working.Done()
	}
	e.mu.Unlock()
	if closed != nil {
		return closed
	}
	r := &run{Engine: e, id: newID(), person: p, account: ledger.Account{Member: m.ID, Name: m.Name}, nudge: make(chan struct{}, 1)}
	err = e.Store.Transact(ctx, func(tx *sql.Tx) (err error) {
		if r.turn, err = begin(tx, r); err != nil || r.turn == nil {
			return err
		}
		r.account.Message = r.turn.ID
		r.draft.Store(&draft{Account: r.account})
		_, err = tx.ExecContext(ctx, `INSERT INTO chat_runs (id, turn_id, server, lease_until, stopping, draft) VALUES (?, ?, ?, ?, 0, ?)`,
			r.id, r.turn.ID, server, at(time.Now().Add(leaseTime)), e.seal(r.id, r.draft.Load()))
		return err
	})
	if err != nil || r.turn == nil {
		return err
	}
	ctx, r.cancel = context.WithCancelCause(history.By(e.life, m.Email))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.runs[r.turn.ID] = r
	e.working.Go(func() { r.do(ctx) })
	return nil
}

func (e *Engine) local(turn string) *run {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.runs[turn]
}

func (r *run) do(ctx context.Context) {
	// The lease must last through a change that is seen through after a stop.
	lasting := context.WithoutCancel(ctx)
	worked := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() { r.keepAlive(lasting, worked) })
	err := r.guarded(ctx)
	close(worked)
	beating.Wait()
	if err != nil && !errors.Is(err, errLost) && !errors.Is(err, errWaiting) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	r.cancel(nil)
	if !errors.Is(err, errLost) {
		err = r.finish(lasting, err)
	}
	if err != nil {
		r.Logger.ErrorContext(lasting, "a chat message was given up, and will be settled from what is stored", "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.runs[r.turn.ID] == r {
		delete(r.runs, r.turn.ID)
	}
}

// guarded keeps a panic from taking the server with it.
func (r *run) guarded(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: panic: %s\n%s", errLost, redact.Text(fmt.Sprint(cause)), debug.Stack())
		}
	}()
	return r.work(ctx)
}

func (r *run) keepAlive(ctx context.Context, worked <-chan struct{}) {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-worked:
			return
		case <-ticker.C:
		case <-r.nudge:
		}
		r.storing.Lock()
		err := r.Store.Transact(ctx, func(tx *sql.Tx) error { return r.beat(ctx, tx, r.draft.Load()) })
		r.storing.Unlock()
		if err != nil {
			r.cancel(&Notice{Kind: Interrupted})
		}
	}
}

// beat stores a draft and renews the lease. It fails if another server has settled
// the run, and cancels the run if its member has stopped it.
func (r *run) beat(ctx context.Context, tx *sql.Tx, d *draft) error {
	var stopping bool
	if err := tx.QueryRowContext(ctx, `SELECT stopping FROM chat_runs WHERE id = ?`, r.id).Scan(&stopping); err != nil {
		return err
	}
	if stopping {
		r.cancel(&Notice{Kind: Stopped})
	}
	_, err := tx.ExecContext(ctx, `UPDATE chat_runs SET lease_until = ?, draft = ? WHERE id = ?`, at(time.Now().Add(leaseTime)), r.seal(r.id, d), r.id)
	return err
}

// commit stores the turn, after with, and drops the draft in one transaction.
func (r *run) commit(ctx context.Context, with func(context.Context, *sql.Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	r.storing.Lock()
	defer r.storing.Unlock()
	blank := &draft{Account: r.account}
	err := r.Store.Transact(ctx, func(tx *sql.Tx) error {
		if err := r.beat(ctx, tx, blank); err != nil {
			return err
		}
		if with != nil {
			if err := with(ctx, tx); err != nil {
				return err
			}
		}
		return r.save(ctx, tx, r.turn)
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errLost, err)
	}
	r.draft.Store(blank)
	return nil
}

// finish settles the run, and leaves its turn waiting or done.
func (r *run) finish(ctx context.Context, cause error) error {
	why := NoticeOf(cause)
	if cause != nil && why == nil && !errors.Is(cause, errWaiting) {
		r.Logger.ErrorContext(ctx, "a chat message failed", "error", cause)
		why = &Notice{Kind: Fault}
	}
	return r.Store.Transact(ctx, func(tx *sql.Tx) error {
		var stopping bool
		if err := tx.QueryRowContext(ctx, `SELECT stopping FROM chat_runs WHERE id = ?`, r.id).Scan(&stopping); err != nil {
			return err
		}
		switch {
		case !errors.Is(cause, errWaiting):
			r.turn.close(why)
		case stopping:
			r.turn.close(&Notice{Kind: Stopped})
		default:
			r.turn.State = Waiting
		}
		return r.release(ctx, tx, r.id, r.account, r.turn)
	})
}

func (e *Engine) release(ctx context.Context, tx *sql.Tx, run string, account ledger.Account, t *Turn) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM chat_runs WHERE id = ?`, run); err != nil {
		return err
	}
	if err := e.Ledger.Settle(ctx, tx, account); err != nil {
		return err
	}
	return e.save(ctx, tx, t)
}

// pay charges for a reply at the rates that held when it was asked for, and adds
// it to its turn.
func (e *Engine) pay(ctx context.Context, tx *sql.Tx, plan ledger.Plan, d *draft, t *Turn, step Step) error {
	plan.Rates = d.Rates
	cost, err := e.Ledger.Charge(ctx, tx, plan, d.Account, d.Usage)
	t.Usage, t.Cost = t.Usage.Add(d.Usage.Plausible()), t.Cost+cost
	if step.Text != "" || len(step.Calls) > 0 {
		t.Steps = append(t.Steps, step)
	}
	return err
}

// settleLapsed settles each run whose lease has ended, from its last stored draft.
func (e *Engine) settleLapsed(ctx context.Context) error {
	now := at(time.Now())
	ids, err := store.Collect(ctx, e.Store, scanText, `SELECT id FROM chat_runs WHERE lease_until < ?`, now)
	if err != nil || len(ids) == 0 {
		return err
	}
	plan, err := e.Ledger.Plan(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		err = errors.Join(err, e.Store.Transact(ctx, func(tx *sql.Tx) error {
			var d draft
			var sealed string
			err := tx.QueryRowContext(ctx, `SELECT draft FROM chat_runs WHERE id = ? AND lease_until < ?`, id, now).Scan(&sealed)
			if errors.Is(err, sql.ErrNoRows) {
				return nil // It has been renewed or settled since.
			}
			if err = cmp.Or(err, e.unseal(id, sealed, &d)); err != nil {
				return err
			}
			t, err := e.turn(ctx, tx, `id = ?`, d.Account.Message)
			if errors.Is(err, ErrNotFound) {
				t = &Turn{} // What a deleted turn used is still owed.
			} else if err != nil {
				return err
			}
			if err := e.pay(ctx, tx, plan, &d, t, Step{Text: d.Text}); err != nil {
				return err
			}
			t.close(&Notice{Kind: Interrupted})
			return e.release(ctx, tx, id, d.Account, t)
		}))
	}
	return err
}

// draftOf returns a turn's draft: the stored one, if the turn runs elsewhere.
func (e *Engine) draftOf(ctx context.Context, turn string) (d draft, err error) {
	if r := e.local(turn); r != nil {
		return *r.draft.Load(), nil
	}
	var id, sealed string
	err = e.Store.QueryRowContext(ctx, `SELECT id, draft FROM chat_runs WHERE turn_id = ?`, turn).Scan(&id, &sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return d, nil
	} else if err == nil {
		err = e.unseal(id, sealed, &d)
	}
	return d, err
}

func scanText(row store.Scanner) (text string, err error) {
	err = row.Scan(&text)
	return text, err
}
