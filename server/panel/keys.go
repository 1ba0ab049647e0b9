package panel

import (
	"context"
	"net/http"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/gin-gonic/gin"
)

func keyPath(id string) string { return "/keys/" + id }

func (p *panel) withKey(h func(*gin.Context, keys.Key) error) gin.HandlerFunc {
	return handle(func(c *gin.Context) error {
		k, err := p.config.Keys.Get(c.Request.Context(), c.Param("id"))
		if err != nil {
			return err
		}
		return h(c, k)
	})
}

func (p *panel) listKeys(c *gin.Context) error {
	form := ui.Queried(c)
	filter := keys.Filter{Search: form.Text("q"), Status: keys.Status(form.Get("status")), After: form.Get("after"), Limit: pageSize + 1}
	list, err := p.config.Keys.List(c.Request.Context(), filter)
	if err != nil {
		return err
	}
	list, next := paged(c, list, func(k keys.Key) string { return k.ID })
	ui.Render(c, http.StatusOK, keysPage(form, list, filter != keys.Filter{Limit: filter.Limit}, next))
	return nil
}

// keyView is what a key's page shows.
type keyView struct {
	keys.Key
	user    string
	courses []ui.Option
	reach   reachView
	calls   []audit.Record
	changes []history.Event
}

func (p *panel) showKey(c *gin.Context, k keys.Key) error { return p.renderKey(c, k, &ui.Form{}) }

func (p *panel) renderKey(c *gin.Context, k keys.Key, rotation *ui.Form) (err error) {
	const latest = 5
	ctx := c.Request.Context()
	v := keyView{Key: k, user: p.userLabel(ctx, k.UserID), courses: p.courseOptions(ctx, k.Courses)}
	if k.Status != keys.Revoked {
		v.reach = viewReach(p.config.Keys.Reach(ctx, k))
	}
	if v.calls, err = p.config.Audit.List(ctx, audit.Filter{KeyID: k.ID, Limit: latest}); err != nil {
		return err
	}
	if v.changes, err = history.List(ctx, p.config.Store, k.ID, "", pageSize); err != nil {
		return err
	}
	ui.Render(c, rotation.Status(), keyPage(v, rotation))
	return nil
}

func (p *panel) suspendKey(c *gin.Context, k keys.Key) error {
	ctx := c.Request.Context()
	_, err := p.config.Keys.Suspend(ctx, k.ID, keys.Administrator)
	return done(c, err, keyPath(k.ID), tr(ctx, "key_is_suspended"))
}

func (p *panel) resumeKey(c *gin.Context, k keys.Key) error {
	ctx := c.Request.Context()
	_, err := p.config.Keys.Resume(ctx, k.ID, keys.Administrator)
	return done(c, err, keyPath(k.ID), tr(ctx, "key_is_resumed"))
}

func (p *panel) rotateKey(c *gin.Context, k keys.Key) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	expires := readExpiry(ctx, form)
	if !form.Valid() {
		return p.renderKey(c, k, form)
	}
	issued, err := p.config.Keys.Rotate(ctx, k.ID, expires)
	rejectKey(form, err)
	if issued.ID == "" {
		return p.renderKey(c, k, form)
	}
	// With an error left over, the old key has ended all the same.
	ui.Render(c, http.StatusOK, issuedPage(issued, p.mcpURL(), form))
	return nil
}

func (p *panel) revokeKey(c *gin.Context, k keys.Key) error {
	ctx := c.Request.Context()
	return done(c, p.revoke(ctx, k.ID), keyPath(k.ID), tr(ctx, "key_is_revoked"))
}

func (p *panel) revoke(ctx context.Context, id string) error {
	_, err := p.config.Keys.RevokeOrLog(ctx, id, p.Logger)
	return err
}
