package panel

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/signin"
	"github.com/gin-gonic/gin"
)

const linkPurpose = "link"

func (p *panel) account(c *gin.Context) error { return p.renderAccount(c, &ui.Form{}) }

func (p *panel) renderAccount(c *gin.Context, form *ui.Form) error {
	ctx := c.Request.Context()
	m := ui.VisitorOf(ctx).Member
	ui.AllowLeaving(c)
	ui.Render(c, form.Status(), accountPage(m, p.userLabel(ctx, m.MoodleUserID), p.config.Moodle.Available(ctx), form))
	return nil
}

func (p *panel) changePassword(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	m := ui.VisitorOf(ctx).Member
	if p.guessedTooOften(c, m.Email) {
		return nil
	}
	err := p.Members.ChangePassword(ctx, m, form.Get("current"), form.Get("password"))
	if errors.Is(err, members.ErrWrongPassword) {
		form.Reject("current", tr(ctx, "wrong_password"))
	}
	if rejected(ctx, form, err) {
		return p.renderAccount(c, form)
	} else if err != nil {
		return err
	}
	return p.enter(c, m.ID, 0, "/account", tr(ctx, "password_changed"))
}

// beginLink asks for the password, because a link is another way in.
func (p *panel) beginLink(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	m := ui.VisitorOf(ctx).Member
	if p.guessedTooOften(c, m.Email) {
		return nil
	}
	if _, err := p.Members.Authenticate(ctx, m.Email, form.Get("confirm")); errors.Is(err, members.ErrWrongPassword) {
		form.Reject("confirm", tr(ctx, "wrong_password"))
		return p.renderAccount(c, form)
	} else if err != nil {
		return err
	}
	return p.toMoodle(c, linkPurpose, m.ID)
}

func (p *panel) moodleLinked(c *gin.Context, who signin.Identity) {
	ctx := c.Request.Context()
	m := ui.VisitorOf(ctx).Member
	if m.ID != who.Data {
		ui.Refuse(c, http.StatusForbidden, tr(ctx, "link_other_member"))
	} else if err := p.Members.LinkMoodle(ctx, m, who.ID); err != nil {
		answerError(c, err)
	} else {
		ui.Redirect(c, "/account", tr(ctx, "linked"))
	}
}

func (p *panel) unlink(c *gin.Context) error {
	ctx := c.Request.Context()
	return done(c, p.Members.LinkMoodle(ctx, ui.VisitorOf(ctx).Member, 0), "/", tr(ctx, "unlinked"))
}

// done sends the browser on with a notice, unless the change failed.
func done(c *gin.Context, err error, path, notice string) error {
	if err == nil {
		ui.Redirect(c, path, notice)
	}
	return err
}

// connections lists the keys that act as the visitor, whoever made them.
func (p *panel) connections(c *gin.Context) (err error) {
	ctx := c.Request.Context()
	var list []keys.Key
	if user := ui.VisitorOf(ctx).MoodleUserID; user != 0 {
		if list, err = p.config.Keys.List(ctx, keys.Filter{UserID: user}); err != nil {
			return err
		}
	}
	list = slices.DeleteFunc(list, func(k keys.Key) bool { return k.Status == keys.Revoked })
	ui.Render(c, http.StatusOK, connectionsPage(list))
	return nil
}

func (p *panel) disconnect(c *gin.Context) error {
	ctx := c.Request.Context()
	k, err := p.config.Keys.Get(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	if user := ui.VisitorOf(ctx).MoodleUserID; user == 0 || user != k.UserID {
		return errNotFound
	}
	if why := whyKept(ctx, k); why != "" {
		ui.Refuse(c, http.StatusConflict, why)
		return nil
	}
	return done(c, p.revoke(ctx, k.ID), "/connections", tr(ctx, "key_is_revoked"))
}

// whyKept says why a key's user may not revoke it, if they may not: what replaced
// it would lack an administrator's suspension or limits.
func whyKept(ctx context.Context, k keys.Key) string {
	switch {
	case k.Bars():
		return tr(ctx, "key_bars")
	case k.Origin == keys.Chat:
		return tr(ctx, "key_of_chat")
	}
	return ""
}

func (p *panel) guide(c *gin.Context) error {
	ui.Render(c, http.StatusOK, guidePage(p.mcpURL()))
	return nil
}
