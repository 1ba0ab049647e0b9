package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/shape"
)

// readBackTime is granted afresh, since a write that timed out needs it most.
const readBackTime = 30 * time.Second

func (c *Call) writesToMoodle() bool {
	return c.Effect != catalog.Read && !c.Session.Reach.Inventory.IsBuiltin(c.Entry.Name)
}

// verified does the work of a recorded call. If that is a checked write, its
// before-values are stored first, and what became of them is read back whether
// or not Moodle answers with an error.
func (c *Call) verified(ctx context.Context, work func(context.Context) error) error {
	if !c.writesToMoodle() {
		return work(ctx)
	}
	p, g := c.plan, c.Session.gateway
	if p == nil || p.unverified != "" || len(p.refs) == 0 {
		reason := "Bedel does not read this kind of change back"
		if p != nil {
			reason = cmp.Or(p.unverified, reason)
		}
		if c.root().undo == nil { // An undo reads everything back itself.
			c.Note("%s was sent but not verified, because %s. It cannot be undone with %s.", c.Entry.Name, reason, UndoTool)
		}
		return work(ctx)
	}
	s := &step{Function: c.Entry.Name, Irreversible: p.irreversible, Entries: p.intended()}
	if err := g.beginStep(ctx, c, s); err != nil {
		g.config.Logger.ErrorContext(ctx, "could not record a write's before-values", "error", err)
		return errors.New("the call was not sent, because Bedel could not record the values that it would replace: tell the administrator")
	}
	c.job.add(s, c.root())
	err := guarded(ctx, c, work)
	_, answered := errors.AsType[*rest.Error](err)
	unfinished := errors.Is(err, rest.ErrOutcomeUnknown) && !answered

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readBackTime)
	defer cancel()
	readErr := guarded(ctx, c, func(ctx context.Context) error {
		after, err := c.read(ctx, p.refs)
		if err == nil {
			s.Entries = p.compare(after, unfinished)
		}
		return err
	})
	if readErr != nil {
		c.Note("%s was sent but not verified, because reading back failed: %s", c.Entry.Name, detail(readErr))
		return err
	}
	g.endStep(ctx, c, s)
	return err
}

// compare says what became of each watched cell. If Moodle may still be at work,
// a cell that has not changed yet proves nothing.
func (p *Plan) compare(after map[Ref]Thing, unfinished bool) []entry {
	var entries []entry
	for _, ref := range p.refs {
		thing, seen := after[ref]
		for _, cell := range p.before[ref].Cells {
			e := p.entry(ref, cell)
			w, asked := p.wants[cellKey{ref, cell.Field}]
			e.Wanted, e.After = w.value, thing.Value(cell.Field)
			same, granted := e.After.Stored == e.Before.Stored, w.any || e.After.Stored == w.value.Stored
			switch {
			case !asked && seen && e.Guard && (same || cell.Mode == Context):
				e.Status = followed
			case !asked && (same || !seen || cell.Mode == Context):
				continue
			case !seen, asked && unfinished && same && !granted:
				e.Status, e.After = Unverified, w.value
			case !asked && cell.Mode == Derived:
				e.Status = followed
			case !asked:
				e.Status = Unasked
			case granted && same:
				e.Status = Unchanged
			case granted:
				e.Status = Changed
			case same:
				e.Status = Ignored
			default:
				e.Status = Altered
			}
			entries = append(entries, e)
		}
	}
	return entries
}

// conclude makes a call's error tell the truth about its writes: a failure says
// what was saved all the same, and a write of which Moodle applied nothing fails.
func (c *Call) conclude(result any, err error) error {
	entries := c.job.entries(c)
	has := func(statuses ...Status) bool {
		return slices.ContainsFunc(entries, func(e entry) bool { return slices.Contains(statuses, e.Status) })
	}
	applied := has(Changed, Altered, Unasked, Unverified)
	switch {
	case len(entries) == 0:
		return err
	case err == nil && (applied || !has(Ignored) || c.plan == nil):
		return nil
	case err == nil:
		err = errors.New("no error came from Moodle, but it did not apply the call")
		if warnings := shape.Warnings(c.Entry.Function, result); warnings != nil {
			text, _ := shape.Marshal(warnings) // Dynamic data always encodes.
			err = fmt.Errorf("%w, and warned: %s", err, text)
		}
	}
	if !applied {
		return fmt.Errorf("%w\nRead back afterwards, nothing had changed:%s", err, c.Session.gateway.account(entries))
	}
	return fmt.Errorf("%w\nDo not simply repeat the call. This is change %s, read back afterwards:%s", err, c.job.changeID(), c.Session.gateway.account(entries))
}
