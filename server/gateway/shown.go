package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/shape"
)

// DefaultView reports whether the request leaves it to Bedel what to show.
func (r *Request) DefaultView() bool { return !r.Raw && r.JQ == "" && !shape.Selects(r.Select) }

// Shown returns the dotted paths of the values in the call's result that its
// request can show. See [shape.Fields].
func (c *Call) Shown() []string {
	selection := c.Request.Select
	if !c.Request.DefaultView() && !shape.Selects(selection) {
		selection = []string{"*"}
	}
	return shape.Fields(c.Entry.Function, selection)
}

// FetchShown is [Call.Fetch] of the call's own function, for a hook that returns
// the result as it is: values that are not [Call.Shown] may be missing.
func (c *Call) FetchShown(ctx context.Context, args map[string]any) (result any, err error) {
	err = c.within(ctx, c.Entry.Name, args, nil, func(ctx context.Context, inner *Call) error {
		inner.returns = c.shownReturns()
		result, err = c.fetch(ctx, inner)
		return err
	})
	return result, err
}

// shownReturns describes the part of the reply that is worth decoding, or is
// nil for all of it. A course limit reads ids that nobody is shown, and jq's
// output comes with the warnings from everywhere.
func (c *Call) shownReturns() *catalog.Node {
	if c.Effect != catalog.Read || len(c.Session.Key.Courses) > 0 || c.Request.JQ != "" || c.Request.Raw {
		return nil
	}
	return prune(c.Entry.Returns, c.Shown())
}

// prune returns a copy of n with only the values at those paths, and the fields
// beside them that redaction goes by.
func prune(n *catalog.Node, paths []string) *catalog.Node {
	if n == nil || n.Kind == catalog.Value || len(paths) == 0 {
		return n
	}
	pruned := *n
	pruned.Item, pruned.Fields = prune(n.Item, paths), nil
	for _, field := range n.Fields {
		wanted := slices.Contains(redact.Labels, field.Name)
		var below []string
		for _, path := range paths {
			if name, rest, nested := strings.Cut(path, "."); name == field.Name {
				if wanted = true; nested {
					below = append(below, rest)
				}
			}
		}
		if wanted {
			pruned.Fields = append(pruned.Fields, prune(field, below))
		}
	}
	return &pruned
}
