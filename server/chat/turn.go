package chat

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/store"
)

// State is how far a turn is.
type State string

// The states.
const (
	Running State = "running"
	// Waiting turns need a decision. They hold no credits and no server.
	Waiting State = "waiting"
	Done    State = "done"
)

// Turn is a member's message and all that came of it.
type Turn struct {
	ID, Conversation string `json:"-"`
	Number           int    `json:"-"`
	State            State  `json:"-"`
	version          int64

	At    time.Time
	Text  string
	Files []File
	// Steps are the model's replies.
	Steps []Step
	// Notice says why the turn ended early.
	Notice *Notice
	// Trimmed is set if the model was not sent the whole conversation.
	Trimmed bool
	Usage   model.Usage
	Cost    ledger.Amount
}

// File is an attachment.
type File struct {
	Name, URL string
	Size      int64
}

// Step is one reply of the model.
type Step struct {
	Text, Memo string
	Calls      []Call
}

// Call is a tool call, and what became of it.
type Call struct {
	model.Call
	// Function is the tool itself, where Name is only the way to it.
	Function string
	Status   Status
	// Approval is set for a call that could change Moodle.
	Approval *Approval
}

// Status is how far a call is.
type Status string

// The statuses of a call that is still open.
const (
	Queued   Status = "queued"
	Pending  Status = "pending"
	Approved Status = "approved"
	// Sending is stored before a change is sent, so that it is never sent again.
	Sending Status = "sending"
)

// The statuses of a call that has its result.
const (
	Ran     Status = "ran"
	Failed  Status = "failed"
	Denied  Status = "denied"
	Skipped Status = "skipped"
	Unknown Status = "unknown"
)

// Approval is the gateway's preview of a call, as it is shown.
type Approval struct {
	// ID is new for each preview, so a decision is about the one that was seen.
	ID           string
	Tool, Action string
	Effect       catalog.Effect
	Risky        bool
	Lines        []string
	Rows         []gateway.Row
	// Arguments are indented JSON.
	Arguments string
	// Username is who makes the change in Moodle.
	Username string
	// Digest covers the key and all of the above.
	Digest string
	// Renewed is set if an earlier preview was approved and no longer held.
	Renewed bool
	// Standing is set if a [Permission] let the call run unasked.
	Standing bool
}

// open returns the first call without a result, or nil.
func (t *Turn) open() *Call {
	if len(t.Steps) == 0 {
		return nil
	}
	calls := t.Steps[len(t.Steps)-1].Calls
	for i := range calls {
		if calls[i].Result == "" {
			return &calls[i]
		}
	}
	return nil
}

func (c *Call) end(status Status, result string) {
	c.Status, c.Result, c.Failed = status, result, status != Ran
}

// close ends the turn. Every call gets a result, as providers demand.
func (t *Turn) close(why *Notice) {
	for c := t.open(); c != nil; c = t.open() {
		if c.Status == Sending {
			c.end(Unknown, "The server stopped during this call, so the change may or may not have been made. Check in Moodle before repeating it.")
		} else {
			c.end(Skipped, "This call was not run, because the message ended first ("+string(why.Kind)+").")
		}
	}
	// Images and reasoning serve only the turn that they are in.
	for i := range t.Steps {
		t.Steps[i].Memo = ""
		for j := range t.Steps[i].Calls {
			t.Steps[i].Calls[j].Images = nil
		}
	}
	t.State, t.Notice = Done, why
}

// Conversations hold Moodle's personal data, so they are stored sealed.
func (e *Engine) seal(label string, v any) string {
	data, _ := json.Marshal(v) // It holds only text, numbers and times.
	return e.Store.Secret.Seal("chat "+label, data)
}

func (e *Engine) unseal(label, sealed string, v any) error {
	data, err := e.Store.Secret.Unseal("chat "+label, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// turns returns the turns that a condition picks, latest first.
func (e *Engine) turns(ctx context.Context, db store.Querier, limit int, where string, args ...any) ([]*Turn, error) {
	return store.Collect(ctx, db, func(row store.Scanner) (*Turn, error) {
		var t Turn
		var sealed string
		if err := row.Scan(&t.ID, &t.Conversation, &t.Number, &t.State, &t.version, &sealed); err != nil {
			return nil, err
		}
		return &t, e.unseal(t.ID, sealed, &t)
	}, `SELECT id, conversation_id, number, state, version, sealed FROM chat_turns WHERE `+where+` ORDER BY number DESC LIMIT ?`, append(args, limit)...)
}

// turn returns the latest turn that a condition picks, or [ErrNotFound].
func (e *Engine) turn(ctx context.Context, db store.Querier, where string, args ...any) (*Turn, error) {
	list, err := e.turns(ctx, db, 1, where, args...)
	if err != nil {
		return nil, err
	}
	if len(list) == 0 {
		return nil, ErrNotFound
	}
	return list[0], nil
}

const inOwn = `conversation_id IN (SELECT id FROM chat_conversations WHERE id = ? AND member_id = ?)`

// latest returns the last turn of one of the member's conversations.
func (e *Engine) latest(ctx context.Context, db store.Querier, member, conversation string) (*Turn, error) {
	return e.turn(ctx, db, inOwn, conversation, member)
}

// save stores a turn, unless it has been deleted.
func (e *Engine) save(ctx context.Context, tx *sql.Tx, t *Turn) error {
	_, err := tx.ExecContext(ctx, `UPDATE chat_turns SET state = ?, version = version + 1, sealed = ? WHERE id = ?`, t.State, e.seal(t.ID, t), t.ID)
	return err
}

func orNotFound(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}
