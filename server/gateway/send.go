package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/redact"
)

// Can reports whether the call's hooks may call that function.
func (c *Call) Can(function string) bool {
	reach := c.Session.Reach
	if function == c.Entry.Name || reach.Has(function) {
		return true
	}
	uses := func(tool string) bool {
		return slices.ContainsFunc(c.Session.gateway.extensions[tool], func(x Extension) bool { return slices.Contains(x.Uses, function) })
	}
	return reach.Supports(function) && (uses(c.Entry.Name) || c.undo != nil && uses(c.undo.tool))
}

// Fetch calls a Moodle function without the hooks of its extensions, and returns
// its redacted, filtered result as dynamic data. A write still passes its [Check].
func (c *Call) Fetch(ctx context.Context, function string, args map[string]any) (result any, err error) {
	err = c.within(ctx, function, args, nil, func(ctx context.Context, inner *Call) error {
		result, err = c.fetch(ctx, inner)
		return err
	})
	return result, err
}

// Call implements [rest.Caller], so that hooks can use the generated wrappers.
// The reply is filtered to the key's courses. It may hold secrets, which are
// taken out of the built-in tool's own result.
func (c *Call) Call(ctx context.Context, req rest.Request) (reply rest.Reply, err error) {
	args, err := rest.Arguments(req.Args)
	if err != nil {
		return reply, err
	}
	err = c.within(ctx, req.Function, args, &Request{Raw: req.Settings.Raw}, func(ctx context.Context, inner *Call) error {
		if len(c.Session.Key.Courses) == 0 {
			reply, err = c.send(ctx, inner)
			return err
		}
		result, err := c.fetch(ctx, inner)
		if err == nil {
			reply.JSON, err = json.Marshal(result)
		}
		return err
	})
	return reply, err
}

// inner puts a hook's call through the same checks as any other.
func (c *Call) inner(ctx context.Context, function string, args map[string]any, req *Request) (*Call, error) {
	inv := c.Session.Reach.Inventory
	if !c.Can(function) {
		_, err := c.Session.Reach.Lookup(function)
		return nil, err
	}
	if inv.IsBuiltin(function) {
		return nil, fmt.Errorf("%s is not a Moodle function", function)
	}
	entry, _ := inv.Entry(function)
	inner, err := c.Session.newCall(ctx, entry, args, req, c.job)
	if err != nil {
		return nil, err
	}
	inner.parent = c
	if root := c.root(); inv.IsBuiltin(root.Entry.Name) {
		root.touch(inner.namedCourses(ctx)...)
	}
	return inner, nil
}

// within does work for a hook's call, if the hook may make it.
func (c *Call) within(ctx context.Context, function string, args map[string]any, req *Request, work func(context.Context, *Call) error) error {
	if req == nil {
		req = c.Request
	}
	inner, err := c.inner(ctx, function, args, req)
	if err != nil {
		return err
	}
	allowance := c.Effect
	if !c.running {
		allowance = catalog.Read
	} else if c.needsConfirmation() && c.Effect != catalog.Read {
		allowance = catalog.Destructive
	}
	switch {
	case inner.Effect > allowance:
		return fmt.Errorf("%s may not make the %s call %s", c.Entry.Name, inner.Effect, function)
	case inner.Effect == catalog.Read || function == c.Entry.Name:
		return work(ctx, inner) // c's own record covers it.
	}
	if err := inner.makePlan(ctx); err != nil {
		return err
	}
	if inner.plan != nil && inner.plan.risks != nil && allowance < catalog.Destructive {
		return fmt.Errorf("%s was not sent, because nobody has confirmed this:%s", function, bullets(inner.plan.risks))
	}
	return inner.recorded(ctx, func(ctx context.Context) error {
		return inner.verified(ctx, func(ctx context.Context) error { return work(ctx, inner) })
	})
}

// fetch sends target, which is c or a call of its hooks, and cleans the result.
func (c *Call) fetch(ctx context.Context, target *Call) (any, error) {
	reply, err := c.send(ctx, target)
	if err != nil {
		return nil, err
	}
	fn := target.Entry.Function
	result, err := cmp.Or(target.returns, fn.Returns).Decode(reply.JSON)
	if err == nil {
		result = redact.Result(fn, result)
		if courses := c.Session.Key.Courses; len(courses) > 0 {
			result, err = c.Session.Reach.Inventory.Scope.Filter(ctx, fn, result, courses)
		}
	}
	if err != nil && target.Effect != catalog.Read {
		return nil, fmt.Errorf("%w: its reply could not be read: %w", rest.ErrOutcomeUnknown, err)
	}
	return result, err
}

func (c *Call) send(ctx context.Context, target *Call) (rest.Reply, error) {
	g, name, raw := c.Session.gateway, target.Entry.Name, target.Request.Raw
	if err := g.admission.acquire(ctx, c.job.usage); err != nil {
		return rest.Reply{}, err
	}
	reply, err := func() (rest.Reply, error) {
		defer g.admission.release(c.job.usage)
		return callMoodle(ctx, c.Session.client, rest.Request{
			Function: name, Args: target.Args, Write: target.Effect != catalog.Read,
			// Without its filter Moodle runs the languages of a name together.
			Settings: rest.Settings{Raw: raw, KeepFilePlaceholders: raw, Filter: !raw && g.config.Site.Status().Multilang},
		})
	}()
	if reply.Stray {
		c.Note("Moodle printed stray output before its answer, which was ignored. The administrator should look at the site's plugins.")
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return reply, fmt.Errorf("the call ran past its time limit of %s: %w", g.timeFor(c.Request.Tool), err)
	} else if err != nil {
		return reply, g.explain(ctx, name, err)
	}
	return reply, nil
}

// callMoodle repeats a read, once, that Moodle failed with a database write.
// Requests that arrive together race to make the rows that Moodle creates on
// first use, such as a preference set at login, and the loser fails.
func callMoodle(ctx context.Context, client *rest.Client, req rest.Request) (rest.Reply, error) {
	reply, err := client.Call(ctx, req)
	if refusal, ok := errors.AsType[*rest.Error](err); ok && !req.Write && refusal.Code == "dmlwriteexception" {
		return client.Call(ctx, req)
	}
	return reply, err
}

// explain names an upgrade or maintenance if that is what caused a refusal.
func (g *Gateway) explain(ctx context.Context, function string, err error) error {
	if errors.Is(err, rest.ErrOutcomeUnknown) {
		return err
	}
	refusal, refused := errors.AsType[*rest.Error](err)
	if refused && (strings.HasPrefix(refusal.Code, "invalidrecord") || refusal.Code == "accessexception") {
		// With debugging off, a removed function and a wrong id get one answer.
		var id int64
		if errors.Is(g.config.Site.DB.QueryRow(ctx, `SELECT id FROM {external_functions} WHERE name = ?`, function).Scan(&id), moodledb.ErrNotFound) {
			g.refresh(ctx)
			return fmt.Errorf("%s is gone from this site, probably after an upgrade: search again with moodle_find_tools", function)
		}
	}
	if status, ok := errors.AsType[*rest.StatusError](err); ok && status.Maintenance || refused && refusal.Code == "sitemaintenance" {
		g.refresh(ctx)
		return cmp.Or(closed(g.config.Site.Status()), err)
	}
	return err
}

// guarded turns a panic in one call into that call's error.
func guarded(ctx context.Context, c *Call, work func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.Session.gateway.config.Logger.ErrorContext(ctx, "panic", "tool", c.Entry.Name, "cause", redact.Text(fmt.Sprint(cause)), "stack", string(debug.Stack()))
			err = errors.New("a fault in Bedel stopped the call: tell the administrator, whose log has the details")
			if c.running && c.Effect != catalog.Read {
				err = fmt.Errorf("%w: %w", rest.ErrOutcomeUnknown, err)
			}
		}
	}()
	return work(ctx)
}
