package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/shape"
)

// Call is one function with arguments that passed validation and policy. It is
// also how an [Extension] calls Moodle, from any number of goroutines.
type Call struct {
	Session *Session
	Entry   catalog.Entry
	// Args are exactly what is sent. Hooks must not change them.
	Args map[string]any
	// Effect is the function's effect with these arguments.
	Effect catalog.Effect
	// Request is the request that the call is an item of.
	Request *Request
	// State carries anything from an extension's Prepare to its Run.
	State any

	job     *job
	parent  *Call // Set for a call that a hook makes.
	running bool  // Past Prepare and, if need be, confirmed.
	auditID string
	plan    *Plan
	undo    *undo
	// returns, if set, is the part of the reply that is worth decoding.
	returns *catalog.Node

	mu       sync.Mutex
	notes    []string
	concerns []string
	images   []Image
	// courses are those that the call has named or read so far, for the audit.
	courses []int64
	// foreseen and caveats are for the preview: the cells that the call asks for,
	// and what will not be reversible.
	foreseen []entry
	caveats  []string
	said     map[string]bool
}

// root returns the client's own call.
func (c *Call) root() *Call {
	for c.parent != nil {
		c = c.parent
	}
	return c
}

// Image is a picture that goes with a result.
type Image struct {
	MIMEType string
	Data     []byte
}

// Note adds a remark that is shown beside the result or the preview.
func (c *Call) Note(format string, args ...any) {
	c = c.root()
	c.add(&c.notes, "note", format, args...)
}

// Debug logs a remark for the administrator. args are as for [slog.Logger.Debug].
func (c *Call) Debug(ctx context.Context, message string, args ...any) {
	c.Session.gateway.config.Logger.DebugContext(ctx, message, append(args, "tool", c.Entry.Name)...)
}

// RequireConfirmation makes the call wait for confirmation, and adds a line to
// its preview. Only Prepare can do so.
func (c *Call) RequireConfirmation(format string, args ...any) {
	c.add(&c.concerns, "concern", format, args...)
}

func (c *Call) add(list *[]string, sort, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.said == nil {
		c.said = map[string]bool{}
	}
	if line := fmt.Sprintf(format, args...); !c.said[sort+line] {
		*list, c.said[sort+line] = append(*list, line), true
	}
}

// Attach adds a picture to the result.
func (c *Call) Attach(image Image) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.images = append(c.images, image)
}

func (c *Call) needsConfirmation() bool {
	return c.Effect == catalog.Destructive || len(c.concerns) > 0
}

// newCall validates arguments and holds them to the key's limits.
func (s *Session) newCall(ctx context.Context, entry catalog.Entry, args map[string]any, req *Request, j *job) (*Call, error) {
	args, err := shape.Dates(entry.Function, args, s.Location())
	if err != nil {
		return nil, err
	}
	if args, err = entry.Check(args); err != nil {
		return nil, err
	}
	effect := entry.EffectOf(args)
	if effect == catalog.Never && entry.Actions() != nil {
		return nil, fmt.Errorf("%s is served only with %s", entry.Name, strings.Join(entry.Actions(), "; or "))
	}
	limits := s.Key.Limits
	limits.Write = limits.Write && !s.ReadOnly
	if err := limits.Permit(entry.Name, effect); err != nil {
		return nil, err
	}
	if effect != catalog.Read && redact.HoldsMask(args) {
		return nil, fmt.Errorf("the text holds a link whose credential Bedel replaced with %s, and saving that would break the link: edit this text in Moodle, or take the link out", redact.Mask)
	}
	if len(s.Key.Courses) > 0 {
		if args, err = s.Reach.Inventory.Scope.Confine(ctx, entry.Function, args, s.Key.UserID, s.Key.Courses); err != nil {
			return nil, err
		}
	}
	return &Call{Session: s, Entry: entry, Args: args, Effect: effect, Request: req, job: j}, nil
}

func (c *Call) prepare(ctx context.Context) error {
	for _, x := range slices.Concat(c.Session.gateway.extensions[EveryFunction], c.Session.gateway.extensions[c.Entry.Name]) {
		if x.Prepare != nil {
			if err := x.Prepare(ctx, c); err != nil {
				return err
			}
		}
	}
	err := c.makePlan(ctx)
	c.show(c.plan)
	return err
}

// execute runs a prepared call and returns its redacted, filtered result.
func (c *Call) execute(ctx context.Context) (result any, err error) {
	c.running = true
	work := func(ctx context.Context) (err error) {
		run := c.Session.gateway.runner(c.Entry.Name)
		if run == nil {
			c.returns = c.shownReturns()
			result, err = c.fetch(ctx, c)
			return err
		}
		if result, err = run(ctx, c); err == nil && c.Session.Reach.Inventory.IsBuiltin(c.Entry.Name) {
			result = redact.Result(c.Entry.Function, result)
		}
		return err
	}
	err = c.recorded(ctx, func(ctx context.Context) error {
		err := c.verified(ctx, work)
		return c.conclude(result, err)
	})
	return result, err
}

// recorded does work under the audit. A write is recorded first, is not made if
// that fails, and is seen through even if its caller goes away.
func (c *Call) recorded(ctx context.Context, work func(context.Context) error) error {
	log := c.Session.gateway.config.Audit
	record := c.record(ctx)
	if c.Effect != catalog.Read {
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("the call was not sent: %w", err)
		}
		if err := log.Begin(ctx, &record); err != nil {
			c.Session.gateway.config.Logger.ErrorContext(ctx, "could not record a write", "error", err)
			return errors.New("the call was not sent, because Bedel could not record it in its audit: tell the administrator")
		}
		c.auditID = record.ID
		deadline, _ := ctx.Deadline()
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
	}
	err := guarded(ctx, c, work)
	record.Courses = c.touch(record.Courses...)
	record.Duration, record.Outcome = time.Since(record.At), audit.OK
	if err != nil {
		record.Outcome, record.Detail = audit.Failed, detail(err)
		if errors.Is(err, rest.ErrOutcomeUnknown) {
			record.Outcome = audit.Unknown
		}
	}
	if c.Effect == catalog.Read {
		log.Add(record)
	} else {
		log.End(ctx, &record)
	}
	return err
}

func (s *Session) record(tool string) audit.Record {
	return audit.Record{At: time.Now(), KeyID: s.Key.ID, UserID: s.Key.UserID, Username: s.Token.Username, Actor: s.Actor, Tool: tool}
}

func (c *Call) record(ctx context.Context) audit.Record {
	r := c.Session.record(c.Entry.Name)
	r.Effect = c.Effect.String()
	if c.Effect != catalog.Read {
		r.Arguments = redact.Arguments(c.Args)
	}
	r.Courses = c.touch(c.namedCourses(ctx)...)
	return r
}

// namedCourses returns the courses that the call's arguments lead to.
func (c *Call) namedCourses(ctx context.Context) []int64 {
	courses, err := c.Session.Reach.Inventory.Scope.Courses(ctx, c.Entry.Function, c.Args)
	if err != nil {
		c.Session.gateway.config.Logger.WarnContext(ctx, "could not tell a call's courses for the audit", "tool", c.Entry.Name, "error", err)
	}
	return courses
}

// touch adds to the call's courses, and returns them all in rising order.
func (c *Call) touch(courses ...int64) []int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.courses = union(c.courses, courses)
	return c.courses
}

func union(a, b []int64) []int64 {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

const maxDetail = 1000

func detail(err error) string { return clip(redact.Text(err.Error()), maxDetail) }

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
