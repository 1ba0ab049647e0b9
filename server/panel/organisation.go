package panel

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/signin"
	"github.com/gin-gonic/gin"
)

func (p *panel) showPolicy(c *gin.Context) error {
	ctx := c.Request.Context()
	policy, err := p.config.Moodle.Policy(ctx)
	if err == nil {
		form := &ui.Form{Values: url.Values{"roles": each(policy.Roles, catalog.Role.String)}}
		ui.Render(c, http.StatusOK, policyPage(form, p.config.Moodle.Available(ctx)))
	}
	return err
}

func (p *panel) setPolicy(c *gin.Context) error {
	ctx := c.Request.Context()
	roles := slices.DeleteFunc(slices.Clone(catalog.Roles), func(role catalog.Role) bool {
		return !slices.Contains(c.Request.PostForm["roles"], role.String())
	})
	if err := p.config.Moodle.SetPolicy(ctx, signin.Policy{Roles: roles}); err != nil {
		return err
	}
	err := history.Record(ctx, p.config.Store, "policy_set", "", strings.Join(each(roles, catalog.Role.String), ", "))
	return done(c, err, "/organisation/sign-in", tr(ctx, "saved"))
}

func (p *panel) showMoodle(c *gin.Context) error {
	ui.Render(c, http.StatusOK, moodlePage(p.Site, p.mcpURL(), p.health(c.Request.Context(), p.probeREST)))
	return nil
}

var tokenLives = []string{"30d", "90d", "365d"}

func (p *panel) listTokens(c *gin.Context) error {
	return p.renderTokens(c, &ui.Form{}, members.Token{})
}

func (p *panel) renderTokens(c *gin.Context, form *ui.Form, made members.Token) error {
	list, err := p.Members.Tokens(c.Request.Context())
	if err == nil {
		ui.Render(c, form.Status(), tokensPage(list, form, made, p.URL))
	}
	return err
}

func (p *panel) createToken(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	life, err := settings.ParseDuration(form.Get("expires"))
	if err != nil || !slices.Contains(tokenLives, form.Get("expires")) {
		form.Reject("expires", tr(ctx, "choose_one"))
		return p.renderTokens(c, form, members.Token{})
	}
	token, err := p.Members.CreateToken(ctx, ui.VisitorOf(ctx).Member, form.Get("name"), life)
	if rejected(ctx, form, err) {
		return p.renderTokens(c, form, members.Token{})
	} else if err != nil {
		return err
	}
	return p.renderTokens(c, &ui.Form{}, token)
}

func (p *panel) revokeToken(c *gin.Context) error {
	ctx := c.Request.Context()
	return done(c, p.Members.RevokeToken(ctx, ui.VisitorOf(ctx).Member, c.Param("id")), "/organisation/tokens", tr(ctx, "token_is_revoked"))
}
