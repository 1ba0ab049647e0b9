package panel

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/shape"
	"github.com/gin-gonic/gin"
)

// readAuditFilter reads the filters that the list and the export share.
func (p *panel) readAuditFilter(ctx context.Context, form *ui.Form) (audit.Filter, error) {
	k, err := p.namedKey(ctx, form)
	if err != nil {
		return audit.Filter{}, err
	}
	day := func(name string, offset int) time.Time {
		if form.Text(name) == "" {
			return time.Time{}
		}
		t, err := time.ParseInLocation(time.DateOnly, form.Text(name), ui.Location(ctx))
		if err != nil {
			form.Reject(name, tr(ctx, "bad_date"))
		}
		return t.AddDate(0, 0, offset)
	}
	f := audit.Filter{KeyID: k.ID, Tool: strings.ToLower(form.Text("tool")), Outcome: audit.Outcome(form.Get("outcome")), Since: day("from", 0), Until: day("to", 1)}
	if form.Text("user") == "" {
		return f, nil
	}
	user, err := p.Site.DB.FindUser(ctx, form.Text("user"))
	if errors.Is(err, moodledb.ErrNotFound) || errors.Is(err, moodledb.ErrAmbiguous) {
		form.Reject("user", err.Error())
		err = nil
	}
	f.UserID = user.ID
	return f, err
}

func (p *panel) listCalls(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Queried(c)
	filter, err := p.readAuditFilter(ctx, form)
	if err != nil {
		return err
	}
	filter.After = form.Get("after")
	filtered := filter != audit.Filter{} || !form.Valid()
	var list []audit.Record
	if filter.Limit = pageSize + 1; form.Valid() {
		if list, err = p.config.Audit.List(ctx, filter); err != nil {
			return err
		}
	}
	list, next := paged(c, list, func(r audit.Record) string { return r.ID })
	form.Del("after")
	ui.Render(c, form.Status(), callsPage(form, list, filtered, next))
	return nil
}

func (p *panel) showCall(c *gin.Context) error {
	ctx := c.Request.Context()
	found, err := p.config.Audit.List(ctx, audit.Filter{ID: c.Param("id")})
	if err != nil {
		return err
	}
	if len(found) != 1 {
		return errNotFound
	}
	change, err := p.changeOf(ctx, found[0].ID)
	if err != nil {
		return err
	}
	arguments, err := shape.Marshal(found[0].Arguments)
	if err == nil {
		ui.Render(c, http.StatusOK, callPage(found[0], p.courseOptions(ctx, found[0].Courses), indented(arguments), change))
	}
	return err
}

func (p *panel) listChanges(c *gin.Context) error {
	list, err := history.List(c.Request.Context(), p.config.Store, "", c.Query("after"), pageSize+1)
	if err == nil {
		ui.Render(c, http.StatusOK, changesPage(paged(c, list, func(e history.Event) string { return e.ID })))
	}
	return err
}
