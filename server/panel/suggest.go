package panel

import (
	"context"
	"net/http"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/gin-gonic/gin"
)

const maxSuggestions = 8

// suggest answers a picker with options as JSON.
func (p *panel) suggest(c *gin.Context) error {
	find := map[string]func(context.Context, string) ([]ui.Option, error){
		"users": p.suggestUsers, "courses": p.suggestCourses, "tools": p.suggestTools, "keys": p.suggestKeys,
	}[c.Param("kind")]
	if find == nil {
		return errNotFound
	}
	list, err := find(c.Request.Context(), strings.TrimSpace(c.Query("q")))
	if err == nil {
		c.JSON(http.StatusOK, list)
	}
	return err
}

func each[T, U any](list []T, convert func(T) U) []U {
	converted := make([]U, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func (p *panel) suggestUsers(ctx context.Context, text string) ([]ui.Option, error) {
	users, err := p.Site.DB.SearchUsers(ctx, text, maxSuggestions)
	return each(users, func(u moodledb.User) ui.Option {
		return ui.Option{Value: u.Username, Label: u.FullName, Hint: u.Username + " · " + u.Email}
	}), err
}

func (p *panel) suggestCourses(ctx context.Context, text string) ([]ui.Option, error) {
	courses, err := p.Site.DB.SearchCourses(ctx, text, maxSuggestions)
	return each(courses, func(c moodledb.Course) ui.Option { return ui.Option{Value: byID(c.ID), Label: c.String()} }), err
}

func (p *panel) suggestTools(ctx context.Context, text string) ([]ui.Option, error) {
	inventory, err := p.config.Gateway.Policy.Inventory(ctx)
	if err != nil || strings.Contains(text, "*") {
		return []ui.Option{}, err
	}
	found := search(inventory, text, func(e catalog.Entry) bool { return e.Effect != catalog.Never })
	return each(found[:min(len(found), maxSuggestions)], func(e catalog.Entry) ui.Option {
		return ui.Option{Value: e.Name, Label: e.Name, Hint: e.Summary}
	}), nil
}

func (p *panel) suggestKeys(ctx context.Context, text string) ([]ui.Option, error) {
	list, err := p.config.Keys.List(ctx, keys.Filter{Search: text, Limit: maxSuggestions})
	return each(list, func(k keys.Key) ui.Option {
		return ui.Option{Value: k.ID, Label: k.Name, Hint: k.Username + " · " + tr(ctx, "status_"+string(k.Status))}
	}), err
}
