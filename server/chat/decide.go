package chat

import (
	"context"
	"database/sql"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/store"
)

// Decision is a member's answer to an [Approval].
type Decision string

// The decisions.
const (
	Approve Decision = "approve"
	Deny    Decision = "deny"
	// Always approves, and gives a [Permission] for calls that are not destructive.
	Always Decision = "always"
	// AlwaysDestructive is the second step that a destructive call's permission takes.
	AlwaysDestructive Decision = "always-destructive"
)

// Lasting returns the decision that gives a permission for calls like this one.
// There is none for a call that a guard stopped: each of those is asked about.
func (a *Approval) Lasting() Decision {
	switch {
	case a.Risky:
		return ""
	case a.Effect == catalog.Destructive:
		return AlwaysDestructive
	}
	return Always
}

// Decide answers the approval with that id, and takes its turn on. It does nothing
// if the approval has been answered or replaced, so a second press is harmless.
func (e *Engine) Decide(ctx context.Context, p Person, conversation, approval string, d Decision) error {
	return e.launch(ctx, p, func(tx *sql.Tx, _ *run) (*Turn, error) {
		t, err := e.latest(ctx, tx, p.ID, conversation)
		if err != nil || t.State != Waiting || t.open().Approval.ID != approval {
			return nil, err
		}
		c := t.open()
		c.Status, t.State = Approved, Running
		switch {
		case d == Approve:
		case d == Deny:
			c.end(Denied, "The person denied this call, so nothing was changed.")
		case d != "" && d == c.Approval.Lasting():
			if err := permit(ctx, tx, p.ID, Permission{c.Approval.Tool, c.Approval.Effect}); err != nil {
				return nil, err
			}
		default:
			return nil, &Notice{Kind: NotStanding}
		}
		return t, e.save(ctx, tx, t)
	})
}

// Permission lets one member's chat run one function unasked, up to an effect.
type Permission struct {
	Tool   string
	Effect catalog.Effect
}

func permit(ctx context.Context, tx *sql.Tx, member string, p Permission) error {
	if _, err := tx.ExecContext(ctx, deletePermission, member, p.Tool); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO chat_permissions (member_id, tool, effect) VALUES (?, ?, ?)`, member, p.Tool, int(p.Effect))
	return err
}

func (e *Engine) permitted(ctx context.Context, member string, a *Approval) (bool, error) {
	var n int
	err := e.Store.QueryRowContext(ctx, `SELECT COUNT(*) FROM chat_permissions WHERE member_id = ? AND tool = ? AND effect >= ?`,
		member, a.Tool, int(a.Effect)).Scan(&n)
	return n > 0 && !a.Risky, err
}

// Permissions lists a member's.
func (e *Engine) Permissions(ctx context.Context, member string) ([]Permission, error) {
	return store.Collect(ctx, e.Store, func(row store.Scanner) (p Permission, err error) {
		err = row.Scan(&p.Tool, (*int)(&p.Effect))
		return p, err
	}, `SELECT tool, effect FROM chat_permissions WHERE member_id = ? ORDER BY tool`, member)
}

const deletePermission = `DELETE FROM chat_permissions WHERE member_id = ? AND tool = ?`

// Withdraw ends a permission. It holds from the next call, even in a running turn.
func (e *Engine) Withdraw(ctx context.Context, member, tool string) error {
	_, err := e.Store.ExecContext(ctx, deletePermission, member, tool)
	return err
}
