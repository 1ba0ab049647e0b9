package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/jq"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/shape"
	"golang.org/x/sync/errgroup"
)

// Request is moodle_run_tool's arguments.
type Request struct {
	Tool      string
	Arguments map[string]any
	// Select names the fields to return in place of the default view.
	Select []string
	// Cursor continues an earlier result. The rest is then ignored.
	Cursor string
	// JQ is a program to run over the whole result.
	JQ string
	// Each, if not nil, runs the tool once per item, laid over Arguments.
	Each []map[string]any
	// Raw asks for Moodle's own JSON with stored text.
	Raw bool
	// Confirm is the token from this request's preview. A write that is given one
	// runs only if it would still do exactly what the preview showed.
	Confirm string
	// Progress, if set, is told how far a long call has got, one report at a time.
	Progress func(Progress)

	// dry stops the request at its preview, whatever its effect.
	dry bool
	// forSheet asks for the view that [Call.Sheet] flattens.
	forSheet bool
}

// Result is one page of an answer, or a preview.
type Result struct {
	// JSON is always one object.
	JSON   []byte
	Images []Image
	// Preview is set if nothing ran because the request needs confirmation.
	Preview *Preview
	// Failed is set if every item of Each failed.
	Failed bool
}

// Run runs a tool. Its errors are written for the key's holder, and hold no
// secrets.
func (s *Session) Run(ctx context.Context, req Request) (Result, error) {
	req.Tool = toolName(req.Tool)
	result, err := s.run(ctx, &req)
	if err != nil {
		return Result{}, &redactedError{err}
	}
	return result, nil
}

// Preview checks a request as [Session.Run] would, and says what it would do
// without doing it. To run exactly that, repeat the request with the preview's
// token as Confirm. A read has only its Action and Effect, and needs no token.
// The session's next run does not count against the key's rate again, so the
// session must not be in use elsewhere.
func (s *Session) Preview(ctx context.Context, req Request) (*Preview, error) {
	if req.Cursor != "" {
		return &Preview{Action: "Show the next page of a result.", Effect: catalog.Read}, nil
	}
	req.dry, req.Confirm = true, ""
	result, err := s.Run(ctx, req)
	return result.Preview, err
}

type redactedError struct{ error }

func (e *redactedError) Error() string { return redact.Text(e.error.Error()) }
func (e *redactedError) Unwrap() error { return e.error }

func (s *Session) run(ctx context.Context, req *Request) (Result, error) {
	g := s.gateway
	if limit := g.config.Limits.Each; len(req.Each) > limit {
		return Result{}, fmt.Errorf("each has %d items, and the limit is %d: split it", len(req.Each), limit)
	}
	// Refusals for load are not recorded: a flood must not fill the disk.
	u, err := s.admitRequest(req)
	if err != nil {
		return Result{}, err
	}
	defer g.admission.leave(u)
	ctx, cancel := context.WithTimeout(ctx, g.timeFor(req.Tool))
	defer cancel()
	if req.Cursor != "" {
		return s.continued(ctx, req)
	}

	start := time.Now()
	calls, err := s.prepare(ctx, req, newJob(u, req))
	var preview *Preview
	if err == nil {
		preview, err = s.confirm(ctx, req, calls)
	}
	switch {
	case err != nil:
		s.recordUnsent(req, start, coursesOf(ctx, calls), audit.Refused, err)
		return Result{}, err
	case preview != nil && preview.Effect == catalog.Read && !preview.Destructive:
		return Result{Preview: preview}, nil
	case preview != nil:
		s.recordUnsent(req, start, coursesOf(ctx, calls), audit.Previewed, nil)
		return preview.result()
	}
	return s.present(ctx, req, s.executeAll(ctx, calls))
}

var longCalls = regexp.MustCompile(`backup|restore|import|duplicate_course|delete_courses|` + UndoTool)

func (g *Gateway) timeFor(tool string) time.Duration {
	if longCalls.MatchString(tool) {
		return g.config.Limits.LongCallTime.Duration
	}
	return g.config.Limits.CallTime.Duration
}

// prepare checks every item of a request before any is sent.
func (s *Session) prepare(ctx context.Context, req *Request, j *job) ([]*Call, error) {
	if err := s.gateway.available(ctx); err != nil {
		return nil, err
	}
	entry, err := s.Reach.Lookup(req.Tool)
	if err != nil {
		return nil, err
	}
	if err := checkOptions(entry, req); err != nil {
		return nil, err
	}
	calls := make([]*Call, max(len(req.Each), 1))
	errs := make([]error, len(calls))
	s.forEach(len(calls), func(i int) {
		args := req.Arguments
		if req.Each != nil {
			args = map[string]any{}
			maps.Copy(args, req.Arguments)
			maps.Copy(args, req.Each[i])
		}
		errs[i] = guarded(ctx, &Call{Session: s, Entry: entry}, func(ctx context.Context) (err error) {
			if args, err = s.withDefaults(ctx, entry, args, req, j); err != nil {
				return err
			}
			if calls[i], err = s.newCall(ctx, entry, args, req, j); err != nil {
				return err
			}
			return calls[i].prepare(ctx)
		})
	})
	if req.Each == nil {
		return calls, errs[0]
	}
	if err := itemErrors(errs); err != nil {
		return nil, err
	}
	return calls, overlap(calls)
}

func checkOptions(entry catalog.Entry, req *Request) error {
	if req.Each != nil && len(req.Each) == 0 {
		return errors.New("each is empty: give at least one item, or leave it out to run once")
	}
	if req.JQ != "" {
		if err := jq.Check(req.JQ); err != nil {
			return err
		}
	}
	return shape.CheckSelect(entry.Function, req.Select)
}

const maxItemErrors = 5

func itemErrors(errs []error) error {
	var shown []error
	refused := 0
	for i, err := range errs {
		if err == nil {
			continue
		}
		if refused++; refused <= maxItemErrors {
			shown = append(shown, fmt.Errorf("each[%d]: %w", i, err))
		}
	}
	if refused == 0 {
		return nil
	}
	return fmt.Errorf("nothing was sent, because %d of %d items cannot run:\n%w", refused, len(errs), errors.Join(shown...))
}

// outcome is how one item ended.
type outcome struct {
	call   *Call
	result any
	err    error
}

func (s *Session) executeAll(ctx context.Context, calls []*Call) []outcome {
	outcomes := make([]outcome, len(calls))
	var done atomic.Int64
	s.forEach(len(calls), func(i int) {
		result, err := calls[i].execute(ctx)
		if len(calls) > 1 {
			calls[i].Progress(int(done.Add(1)), len(calls), "items")
		}
		outcomes[i] = outcome{calls[i], result, err}
	})
	return outcomes
}

// forEach does work for 0..n-1 in parallel, as wide as Moodle may be called.
func (s *Session) forEach(n int, work func(i int)) {
	if n == 1 {
		work(0)
		return
	}
	var group errgroup.Group
	group.SetLimit(s.gateway.config.Limits.InFlight)
	for i := range n {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // No work returns an error.
}

// coursesOf returns the courses of those calls whose arguments were accepted.
func coursesOf(ctx context.Context, calls []*Call) (courses []int64) {
	for _, c := range calls {
		if c != nil {
			courses = union(courses, c.touch(c.namedCourses(ctx)...))
		}
	}
	return courses
}

const maxToolName = 200

// recordUnsent records a request of which nothing reached Moodle. Arguments
// that were never validated may be anything, so they are not kept.
func (s *Session) recordUnsent(req *Request, start time.Time, courses []int64, how audit.Outcome, err error) {
	r := s.record(clip(req.Tool, maxToolName))
	r.At, r.Duration, r.Courses, r.Outcome = start, time.Since(start), courses, how
	if entry, ok := s.Reach.Inventory.Entry(req.Tool); ok {
		r.Effect = entry.Effect.String()
	}
	if err != nil {
		r.Detail = detail(err)
	}
	s.gateway.config.Audit.Add(r)
}
