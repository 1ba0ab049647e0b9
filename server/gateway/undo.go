package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// UndoTool is the name of the built-in tool that reverses a change.
const UndoTool = "moodle_undo"

// undo is a prepared reversal.
type undo struct {
	// tool made the change. Undoing may use the functions that it may.
	tool string
	// entries are the cells to put back, each with its first before-value.
	entries []entry
	writes  []Write
}

// net returns each cell that the steps left different or guarded, with its first
// before-value and its last after-value.
func net(steps []*step) []entry {
	var all, entries []entry
	for _, s := range steps {
		all = append(all, s.Entries...)
	}
	for _, history := range groupBy(all, func(e entry) cellKey { return cellKey{e.Ref, e.Field} }) {
		e := history[len(history)-1]
		if e.Before = history[0].Before; e.Guard || e.Before.Stored != e.After.Stored {
			entries = append(entries, e)
		}
	}
	return entries
}

func (g *Gateway) restorable(e entry) bool {
	kind := g.kinds[e.Ref.Kind]
	return e.Mode == Restorable && kind != nil && kind.Restore != nil
}

func (g *Gateway) whyIrreversible(steps []*step) string {
	for _, s := range steps {
		if s.Irreversible != "" {
			return s.Irreversible
		}
	}
	entries := slices.DeleteFunc(net(steps), func(e entry) bool { return e.Before.Stored == e.After.Stored })
	switch {
	case len(entries) == 0:
		return "it changed nothing"
	case !slices.ContainsFunc(entries, g.restorable):
		return "Moodle has no function that puts these values back"
	}
	return ""
}

// PrepareUndo readies the reversal of a change by the same Moodle user, and asks
// for confirmation. It refuses if any value has been changed again since.
func (c *Call) PrepareUndo(ctx context.Context, id string) error {
	g := c.Session.gateway
	change, err := g.loadChange(ctx, `c.id = ? AND a.user_id = ?`, strings.ToLower(strings.TrimSpace(id)), c.Session.Key.UserID)
	if errors.Is(err, ErrNoChange) {
		return errors.New("no change of yours has that id. It stands in a checked write's result as change.id, and is kept as long as the audit is")
	} else if err != nil {
		return err
	}
	if _, err := c.Session.Reach.Lookup(change.Tool); err != nil {
		return fmt.Errorf("this key cannot undo that change: %w", err)
	}
	if change.Irreversible != "" {
		return errors.New("that change cannot be undone: " + change.Irreversible)
	}
	c.undo = &undo{tool: change.Tool}
	entries := net(change.steps)
	now, err := c.read(ctx, refsOf(entries))
	if err != nil {
		return fmt.Errorf("nothing was undone, because the present values cannot be read: %w", err)
	}
	if err := c.chooseUndone(entries, now); err != nil {
		return err
	}
	c.undo.writes = c.restoring(now)
	for _, w := range c.undo.writes {
		if _, err := c.inner(ctx, w.Function, w.Args, c.Request); err != nil {
			return fmt.Errorf("this key cannot undo that change: %w", err)
		}
	}
	c.RequireConfirmation("Undo the call of %s from %s.", change.Tool, change.At.In(c.Session.Location()).Format("2006-01-02 15:04"))
	return nil
}

func refsOf(entries []entry) []Ref {
	var refs []Ref
	for _, cells := range groupBy(entries, func(e entry) Ref { return e.Ref }) {
		refs = append(refs, cells[0].Ref)
	}
	return refs
}

// chooseUndone picks the cells that still hold what the change left in them.
func (c *Call) chooseUndone(entries []entry, now map[Ref]Thing) error {
	var conflicts, guarded []string
	for _, e := range entries {
		thing, seen := now[e.Ref]
		if !seen {
			return errors.New("nothing was undone, because something that the change touched is gone, or you can no longer see it")
		}
		value, about := thing.Value(e.Field), subject(thing.Name, thing.Within)+": "+e.Field
		conflict := fmt.Sprintf("%s is now %s; the change left it %s", about, value.Shown, e.After.Shown)
		if e.Guard && value.Stored != e.After.Stored {
			guarded = append(guarded, conflict)
		}
		switch {
		case value.Stored == e.Before.Stored, e.Guard && e.Status == followed:
		case e.Mode == Derived && value.Stored == e.After.Stored:
			c.undo.entries = append(c.undo.entries, e)
		case e.Mode != Derived && !c.Session.gateway.restorable(e):
			c.caveats = append(c.caveats, fmt.Sprintf("%s cannot be put back, and stays %s.", about, value.Shown))
		case value.Stored != e.After.Stored:
			conflicts = append(conflicts, conflict)
		default:
			c.undo.entries = append(c.undo.entries, e)
			e.Before, e.After, e.Wanted = value, e.Before, e.Before
			c.foreseen = append(c.foreseen, e)
		}
	}
	if c.foreseen != nil {
		conflicts = slices.Compact(append(conflicts, guarded...))
	}
	if conflicts != nil {
		return errors.New("nothing was undone, because these values have been changed since:" + bullets(conflicts))
	}
	if c.foreseen == nil {
		return errors.New("there is nothing to undo: the values are already as they were before that change")
	}
	return nil
}

// restoring returns the writes that put the chosen cells back.
func (c *Call) restoring(now map[Ref]Thing) []Write {
	var targets []Target
	for _, cells := range groupBy(c.foreseen, func(e entry) Ref { return e.Ref }) {
		target := Target{Ref: cells[0].Ref, Now: now[cells[0].Ref], To: map[string]Value{}}
		for _, e := range cells {
			target.To[e.Field] = e.After
		}
		targets = append(targets, target)
	}
	var early, late []Write
	for _, group := range byHolder(targets, func(t Target) Ref { return t.Ref }) {
		if kind := c.Session.gateway.kinds[group[0].Ref.Kind]; kind.Late {
			late = append(late, kind.Restore(c, group)...)
		} else {
			early = append(early, kind.Restore(c, group)...)
		}
	}
	return append(early, late...)
}

// Undo makes the writes that [Call.PrepareUndo] readied, and returns how many
// values are as they were again. They are checked writes, so they make a change
// of their own. Unless every value is back, the error lists those that are not.
func (c *Call) Undo(ctx context.Context) (int, error) {
	var failures []string
	for i, w := range c.undo.writes {
		if _, err := c.Fetch(ctx, w.Function, w.Args); err != nil {
			failures = append(failures, err.Error())
		}
		c.Progress(i+1, len(c.undo.writes), "putting values back")
		if ctx.Err() != nil {
			break
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readBackTime)
	defer cancel()
	now, err := c.read(ctx, refsOf(c.undo.entries))
	if err != nil {
		return 0, fmt.Errorf("the undo was sent but not verified: %w", err)
	}
	var left []string
	for _, e := range c.undo.entries {
		if value := now[e.Ref].Value(e.Field); value.Stored != e.Before.Stored {
			left = append(left, fmt.Sprintf("%s: %s is %s, and was %s", subject(e.Name, e.Within), e.Field, value.Shown, e.Before.Shown))
		}
	}
	if left != nil {
		return 0, errors.New("not everything was put back:" + bullets(append(slices.Compact(failures), left...)))
	}
	return len(c.foreseen), nil
}
