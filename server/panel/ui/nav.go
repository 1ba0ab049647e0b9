package ui

import (
	"context"
	"slices"
	"strings"
)

// NavItem is a link in the sidebar, or a tab under Organisation.
type NavItem struct {
	// Path is also the start of the paths on which the item is marked as current.
	Path  string
	Label func(context.Context) string
	// Icon is one of [Icon]'s names. Tabs have none.
	Icon string
	// Order places the item, lowest first. The panel's own are multiples of ten.
	Order int
	// Level is the lowest that sees the item. It guards no route: see [Require].
	Level Level
	// Visible, if set, can hide the item from a request.
	Visible func(context.Context) bool
}

// Label returns a [NavItem.Label] for a message.
func (m *Messages) Label(id string) func(context.Context) string {
	return func(ctx context.Context) string { return m.T(ctx, id) }
}

// AddSidebar adds links to the sidebar.
func (w *Web) AddSidebar(items ...NavItem) { w.sidebar = ordered(w.sidebar, items) }

// AddSettings adds tabs to the [Settings] layout. Their paths start with /organisation/.
func (w *Web) AddSettings(items ...NavItem) { w.settings = ordered(w.settings, items) }

func ordered(list, more []NavItem) []NavItem {
	list = append(list, more...)
	slices.SortStableFunc(list, func(a, b NavItem) int { return a.Order - b.Order })
	return list
}

// Sidebar returns the links that the request's visitor sees.
func Sidebar(ctx context.Context) []NavItem { return visible(ctx, current(ctx).web.sidebar) }

func visible(ctx context.Context, items []NavItem) []NavItem {
	return slices.DeleteFunc(slices.Clone(items), func(item NavItem) bool {
		return VisitorOf(ctx).Level < item.Level || item.Visible != nil && !item.Visible(ctx)
	})
}

// currentPath returns the longest of the items' paths that the request is under.
func currentPath(ctx context.Context, items []NavItem) (best string) {
	for _, item := range items {
		if strings.HasPrefix(current(ctx).path+"/", item.Path+"/") || item.Path == current(ctx).path {
			best = max(best, item.Path)
		}
	}
	return best
}
