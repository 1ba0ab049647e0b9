package gateway

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/policy"
)

// Extension is what Bedel adds to one function. Its hooks reach Moodle only
// through the [Call], so under the key's limits. A function may have several
// extensions, of which one may have Run.
type Extension struct {
	// Name is the function's.
	Name string
	// Uses are the other functions that the hooks may call even if the key's
	// allowed tools leave them out. Every other limit still holds.
	Uses []string
	// Defaults give, by name, the top-level arguments that a request left out.
	Defaults map[string]Default
	// Prepare runs once the arguments are valid and allowed, before any item of
	// the request is sent. It can read, refuse, and ask for confirmation. A
	// confirmed call is prepared again.
	Prepare func(ctx context.Context, c *Call) error
	// Run stands in for the one request to Moodle. Its result is dynamic data
	// that fits the function's Returns.
	Run func(ctx context.Context, c *Call) (any, error)

	builtin *policy.Builtin
	check   *Check
}

// EveryFunction is the Name of an extension whose Prepare sees all calls.
const EveryFunction = "*"

// Builtins returns the tools among the extensions.
func Builtins(extensions []Extension) []policy.Builtin {
	var builtins []policy.Builtin
	for _, x := range extensions {
		if x.builtin != nil {
			builtins = append(builtins, *x.builtin)
		}
	}
	return builtins
}

func (g *Gateway) runner(name string) func(context.Context, *Call) (any, error) {
	for _, x := range g.extensions[name] {
		if x.Run != nil {
			return x.Run
		}
	}
	return nil
}

// Tool defines a built-in tool with arguments P and result R. Both are
// described from their Go types: see [catalog.NodeOf].
type Tool[P, R any] struct {
	Name    string
	Summary string
	Effect  catalog.Effect
	// Role is the lowest role that gets the tool.
	Role catalog.Role
	// Needs are the Moodle functions without which the tool is not offered.
	Needs []string
	// Uses are those that it calls if they are there: ask [Call.Can].
	Uses []string
	// Prepare is optional. See [Extension.Prepare].
	Prepare func(ctx context.Context, c *Call, args P) error
	Run     func(ctx context.Context, c *Call, args P) (R, error)
}

// Extension returns the tool in the form that [Config] takes.
func (t Tool[P, R]) Extension() Extension {
	fn := &catalog.Function{
		Name: t.Name, Component: "bedel",
		Params: catalog.ParamsOf(reflect.TypeFor[P]()), Returns: catalog.NodeOf(reflect.TypeFor[R]()),
	}
	review := catalog.Review{Effect: t.Effect, Role: t.Role, Use: catalog.Common, Summary: t.Summary, Reviewed: true}
	x := Extension{
		Name: t.Name, Uses: slices.Concat(t.Needs, t.Uses),
		builtin: &policy.Builtin{Entry: catalog.Entry{Function: fn, Review: review}, Needs: t.Needs},
		Run: func(ctx context.Context, c *Call) (any, error) {
			var args P
			if err := catalog.Bind(c.Args, &args); err != nil {
				return nil, err
			}
			result, err := t.Run(ctx, c, args)
			if err != nil {
				return nil, err
			}
			data, err := json.Marshal(result)
			if err != nil {
				return nil, err
			}
			return fn.Returns.Decode(data)
		},
	}
	if t.Prepare != nil {
		x.Prepare = func(ctx context.Context, c *Call) error {
			var args P
			if err := catalog.Bind(c.Args, &args); err != nil {
				return err
			}
			return t.Prepare(ctx, c, args)
		}
	}
	return x
}

// siteInfo keeps functions that are out of the key's reach from being listed.
var siteInfo = Extension{
	Name: "core_webservice_get_site_info",
	Run: func(ctx context.Context, c *Call) (any, error) {
		result, err := c.FetchShown(ctx, c.Args)
		info, _ := result.(map[string]any)
		if functions, ok := info["functions"].([]any); ok {
			info["functions"] = slices.DeleteFunc(functions, func(item any) bool {
				function, _ := item.(map[string]any)
				name, _ := function["name"].(string)
				return !c.Session.Reach.Has(name)
			})
		}
		return result, err
	},
}
