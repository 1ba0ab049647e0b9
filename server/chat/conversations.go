package chat

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
)

// Conversation is one member's. Every method that takes one takes its member
// too, and returns [ErrNotFound] to anyone else.
type Conversation struct {
	ID, Title string
	Updated   time.Time
	// Waiting is set if it needs a decision.
	Waiting bool
}

// Conversations lists a member's, latest first.
func (e *Engine) Conversations(ctx context.Context, member string) ([]Conversation, error) {
	return store.Collect(ctx, e.Store, func(row store.Scanner) (c Conversation, err error) {
		var title string
		if err := row.Scan(&c.ID, &title, store.Time(&c.Updated), &c.Waiting); err != nil {
			return c, err
		}
		err = e.unseal(c.ID, title, &c.Title)
		return c, err
	}, `SELECT id, title, updated_at, EXISTS (SELECT 1 FROM chat_turns t WHERE t.conversation_id = c.id AND t.state = ?)
		FROM chat_conversations c WHERE member_id = ? ORDER BY updated_at DESC`, Waiting, member)
}

// Latest is above the number of any turn.
const Latest = math.MaxInt32

// Turns returns, in order, the last limit turns whose number is below before.
func (e *Engine) Turns(ctx context.Context, member, conversation string, before, limit int) ([]*Turn, error) {
	list, err := e.turns(ctx, e.Store, limit, inOwn+` AND number < ?`, conversation, member, before)
	if err == nil && len(list) == 0 {
		err = ErrNotFound
	}
	slices.Reverse(list)
	return list, err
}

const maxTitle = 80

func titleOf(text string) string {
	title := []rune(strings.Join(strings.Fields(text), " "))
	if len(title) > maxTitle {
		title = append(title[:maxTitle-1], '…')
	}
	return string(title)
}

// Rename gives a conversation a title.
func (e *Engine) Rename(ctx context.Context, member, conversation, title string) error {
	if title = titleOf(title); title == "" {
		return &Notice{Kind: Empty}
	}
	found, err := store.Changed(e.Store.ExecContext(ctx, `UPDATE chat_conversations SET title = ? WHERE id = ? AND member_id = ?`,
		e.seal(conversation, title), conversation, member))
	if err == nil && !found {
		err = ErrNotFound
	}
	return err
}

// Delete stops a conversation and deletes it. Its audit and its costs stay.
func (e *Engine) Delete(ctx context.Context, member, conversation string) error {
	if err := e.Stop(ctx, member, conversation); err != nil {
		return err
	}
	_, err := e.Store.ExecContext(ctx, `DELETE FROM chat_conversations WHERE id = ? AND member_id = ?`, conversation, member)
	return err
}

// Stop ends a conversation's last turn, on whichever server it runs. A change
// that has been sent is seen through.
func (e *Engine) Stop(ctx context.Context, member, conversation string) error {
	var t *Turn
	err := e.Store.Transact(ctx, func(tx *sql.Tx) (err error) {
		if t, err = e.latest(ctx, tx, member, conversation); err != nil {
			return err
		}
		if t.State == Waiting {
			t.close(&Notice{Kind: Stopped})
			return e.save(ctx, tx, t)
		}
		_, err = tx.ExecContext(ctx, `UPDATE chat_runs SET stopping = 1 WHERE turn_id = ?`, t.ID)
		return err
	})
	if err != nil {
		return err
	}
	if r := e.local(t.ID); r != nil {
		r.cancel(&Notice{Kind: Stopped})
		return nil
	}
	return e.settleLapsed(ctx)
}

// watchInterval is how often a page learns of more text.
const watchInterval = 80 * time.Millisecond

// Watch shows a conversation's last turn, with the text that the model is
// writing, at once and then whenever either changes. It returns when the turn no
// longer runs, show fails, or the engine closes. The *Turn stays the same for as
// long as only the text changes.
func (e *Engine) Watch(ctx context.Context, member, conversation string, show func(t *Turn, writing string) error) error {
	t, err := e.latest(ctx, e.Store, member, conversation)
	if err != nil {
		return err
	}
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var shown *Turn
	var written string
	for {
		d, err := e.draftOf(ctx, t.ID)
		if err != nil {
			return err
		}
		var version int64
		if err := e.Store.QueryRowContext(ctx, `SELECT version FROM chat_turns WHERE id = ?`, t.ID).Scan(&version); err != nil {
			return orNotFound(err)
		}
		if version != t.version {
			if t, err = e.turn(ctx, e.Store, `id = ?`, t.ID); err != nil {
				return err
			}
		}
		if d.Step != len(t.Steps) || t.State != Running {
			d.Text = "" // It has become a step.
		}
		if t != shown || d.Text != written {
			if err := show(t, d.Text); err != nil || t.State != Running {
				return err
			}
			shown, written = t, d.Text
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		case <-e.life.Done():
			return nil
		}
	}
}
