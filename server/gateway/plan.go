package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Plan is what a [Check] makes of one call.
type Plan struct {
	// Args start as a copy of the call's. The check may fill them in, and they are
	// then validated again and sent.
	Args map[string]any
	// Undoing is set when the call puts back earlier values. They are then to be
	// sent as they are, even where they would be a mistake in a new call.
	Undoing bool
	// InTool is set when a built-in tool makes the call. The tool answers for what
	// lies beyond this one write.
	InTool bool

	call         *Call
	refs         []Ref
	before       map[Ref]Thing
	wants        map[cellKey]want
	guards       map[cellKey]bool
	problems     []Problem
	risks        []string
	irreversible string
	unverified   string
}

type cellKey struct {
	ref   Ref
	field string
}

type want struct {
	value Value
	// any is set if the call asks for a change whose result only Moodle knows.
	any bool
}

// Read reads things and watches them: each of their cells is read again after
// the write. What the user cannot see is left out.
func (p *Plan) Read(ctx context.Context, refs ...Ref) (map[Ref]Thing, error) {
	things, err := p.call.read(ctx, refs)
	for _, ref := range refs {
		_, watched := p.before[ref]
		if thing, ok := things[ref]; ok && !watched {
			p.refs, p.before[ref] = append(p.refs, ref), thing
		}
	}
	return things, err
}

// Want says what a cell of a thing that was read should become. It reports false
// if the call has already said so for that cell.
func (p *Plan) Want(ref Ref, field string, value Value) bool {
	_, repeated := p.wants[cellKey{ref, field}]
	p.wants[cellKey{ref, field}] = want{value: value}
	return !repeated
}

// Expect says that the call asks for a cell to change, to a value that Moodle
// works out.
func (p *Plan) Expect(ref Ref, field string) {
	p.wants[cellKey{ref, field}] = want{Value{Stored: "?", Shown: "what Moodle works out"}, true}
}

// Guard makes undoing depend on these cells staying as the write leaves them,
// even if it does not change them. It protects what others add to a new thing.
func (p *Plan) Guard(ref Ref, fields ...string) {
	for _, field := range fields {
		p.guards[cellKey{ref, field}] = true
	}
}

// Refuse stops the call once the check has finished. ref may be zero.
func (p *Plan) Refuse(ref Ref, format string, args ...any) {
	p.problems = append(p.problems, Problem{ref, p.about(ref, format, args)})
}

// Warn makes the call destructive, and says what would be lost. ref may be zero.
func (p *Plan) Warn(ref Ref, format string, args ...any) {
	if !p.Undoing { // The undo's own preview has shown every value.
		p.risks = append(p.risks, p.about(ref, format, args))
	}
}

// Irreversible says why the call cannot be undone.
func (p *Plan) Irreversible(reason string) { p.irreversible = reason }

func (p *Plan) about(ref Ref, format string, args []any) string {
	text := fmt.Sprintf(format, args...)
	if thing, ok := p.before[ref]; ok {
		return subject(thing.Name, thing.Within) + ": " + text
	}
	return text
}

// Problem is one reason for a [Refusal].
type Problem struct {
	// Ref is the thing at fault, or zero for the call as a whole.
	Ref    Ref
	Reason string
}

// Refusal is the error of a write that its check stopped. Nothing of it was sent.
type Refusal struct {
	Function string
	Problems []Problem
}

const maxProblems = 20

func (r *Refusal) Error() string {
	reasons := make([]string, len(r.Problems))
	for i, problem := range r.Problems {
		reasons[i] = problem.Reason
	}
	return r.Function + " was not sent:" + bullets(reasons)
}

// bullets lists the first of the lines, and counts the rest.
func bullets(lines []string) string {
	text := "\n- " + strings.Join(lines[:min(len(lines), maxProblems)], "\n- ")
	if more := len(lines) - maxProblems; more > 0 {
		text += fmt.Sprintf("\n- and %d more", more)
	}
	return text
}

// makePlan runs the check of a write, if it has one, and takes over the
// arguments that the check filled in.
func (c *Call) makePlan(ctx context.Context) error {
	check := c.Session.gateway.checkOf(c.Entry.Name)
	if check == nil || !c.writesToMoodle() {
		return nil
	}
	p := &Plan{
		Args: catalog.CloneArguments(c.Args), Undoing: c.root().undo != nil, InTool: c.parent != nil,
		call: c, before: map[Ref]Thing{}, wants: map[cellKey]want{}, guards: map[cellKey]bool{},
	}
	err := c.canCheck()
	if err == nil {
		err = check.Plan(ctx, c, p)
	}
	if reason, ok := errors.AsType[Unverifiable](err); ok {
		c.plan = &Plan{unverified: string(reason)}
		if check.Unchecked != "" {
			c.plan.risks = []string{fmt.Sprintf("This call cannot be checked, because %s. %s", reason, check.Unchecked)}
		}
		return nil
	}
	if _, refused := errors.AsType[*rest.Error](err); refused {
		return fmt.Errorf("%s was not sent, because Moodle refused to show what it would change: %w", c.Entry.Name, err)
	} else if err != nil {
		return fmt.Errorf("%s was not sent, because it could not be checked: %w", c.Entry.Name, err)
	}
	if len(p.problems) > 0 {
		return &Refusal{c.Entry.Name, p.problems}
	}
	filled, err := c.Session.newCall(ctx, c.Entry, p.Args, c.Request, c.job)
	if err != nil {
		return err
	}
	c.Args, c.Effect, c.plan = filled.Args, max(c.Effect, filled.Effect), p
	return nil
}

func (c *Call) canCheck() error {
	for _, x := range c.Session.gateway.extensions[c.Entry.Name] {
		if i := slices.IndexFunc(x.Uses, func(name string) bool { return !c.Can(name) }); x.check != nil && i >= 0 {
			return Unverifiable("the key cannot call " + x.Uses[i])
		}
	}
	return nil
}

// intended returns the cells that the call asks for, as they are before it.
func (p *Plan) intended() []entry {
	var entries []entry
	for _, ref := range p.refs {
		for _, cell := range p.before[ref].Cells {
			if w, ok := p.wants[cellKey{ref, cell.Field}]; ok {
				e := p.entry(ref, cell)
				e.Wanted, e.After, e.Status = w.value, w.value, Unverified
				entries = append(entries, e)
			}
		}
	}
	return entries
}

func (p *Plan) entry(ref Ref, cell Cell) entry {
	thing := p.before[ref]
	return entry{Ref: ref, Name: thing.Name, Within: thing.Within, Field: cell.Field, Mode: cell.Mode, Guard: p.guards[cellKey{ref, cell.Field}], Before: cell.Value}
}

// show puts a plan into the call's preview.
func (c *Call) show(p *Plan) {
	if p == nil {
		return
	}
	for _, risk := range p.risks {
		c.RequireConfirmation("%s", risk)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.foreseen = append(c.foreseen, p.intended()...)
	if p.irreversible != "" {
		c.caveats = append(c.caveats, "This cannot be undone: "+p.irreversible+".")
	}
}

// Foresee checks a write that a built-in tool is going to make, without sending
// it, and adds its before- and after-values and its risks to the tool's preview.
// It is for Prepare. The error is a [*Refusal] if the check would stop the write.
//
// Each write is checked against Moodle as it is now, not as the tool's earlier
// writes will leave it.
func (c *Call) Foresee(ctx context.Context, function string, args map[string]any) error {
	inner, err := c.inner(ctx, function, args, c.Request)
	if err == nil {
		err = inner.makePlan(ctx)
	}
	if err == nil {
		c.show(inner.plan)
	}
	return err
}

// overlap refuses a request whose items change the same thing. They run at the
// same time, so none of them would have true before-values.
func overlap(calls []*Call) error {
	owners := map[Ref]int{}
	for i, c := range calls {
		for _, e := range c.foreseen {
			if owner, taken := owners[e.Ref]; taken && owner != i {
				return fmt.Errorf("nothing was sent, because each[%d] and each[%d] both change %s: make them one item, or two calls", owner, i, subject(e.Name, e.Within))
			}
			owners[e.Ref] = i
		}
	}
	return nil
}
