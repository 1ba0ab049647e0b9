package panel

import (
	"net/http"
	"net/url"

	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/gin-gonic/gin"
)

func memberPath(id string) string { return "/organisation/members/" + id }

type membersView struct {
	members     []members.Member
	invitations []members.Link
	form        *ui.Form
	// newLink is the address of an invitation that was just made.
	newLink string
}

func (p *panel) listMembers(c *gin.Context) error {
	return p.renderMembers(c, membersView{form: roleForm(members.RoleMember)})
}

func roleForm(role members.Role) *ui.Form {
	return &ui.Form{Values: url.Values{"role": {role.String()}}}
}

func (p *panel) renderMembers(c *gin.Context, v membersView) (err error) {
	ctx := c.Request.Context()
	if v.members, err = p.Members.List(ctx); err != nil {
		return err
	}
	if v.invitations, err = p.Members.Invitations(ctx); err != nil {
		return err
	}
	ui.Render(c, v.form.Status(), membersPage(v))
	return nil
}

func (p *panel) invite(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	role, err := members.ParseRole(form.Get("role"))
	if err != nil {
		form.Reject("role", tr(ctx, "choose_one"))
		return p.renderMembers(c, membersView{form: form})
	}
	link, err := p.Members.Invite(ctx, ui.VisitorOf(ctx).Member, role, form.Get("name"))
	if rejected(ctx, form, err) {
		return p.renderMembers(c, membersView{form: form})
	} else if err != nil {
		return err
	}
	return p.renderMembers(c, membersView{form: roleForm(members.RoleMember), newLink: link.URL(p.URL)})
}

func (p *panel) withdraw(c *gin.Context) error {
	ctx := c.Request.Context()
	return done(c, p.Members.Withdraw(ctx, ui.VisitorOf(ctx).Member, c.Param("id")), "/organisation", tr(ctx, "withdrawn"))
}

func (p *panel) showMember(c *gin.Context) error { return p.renderMember(c, "") }

func (p *panel) renderMember(c *gin.Context, resetLink string) error {
	ctx := c.Request.Context()
	m, err := p.Members.Get(ctx, c.Param("id"))
	if err == nil {
		ui.Render(c, http.StatusOK, memberPage(m, p.userLabel(ctx, m.MoodleUserID), resetLink))
	}
	return err
}

func (p *panel) setRole(c *gin.Context) error {
	ctx := c.Request.Context()
	role, err := members.ParseRole(c.PostForm("role"))
	if err != nil {
		ui.Refuse(c, http.StatusUnprocessableEntity, err.Error())
		return nil
	}
	return done(c, p.Members.SetRole(ctx, ui.VisitorOf(ctx).Member, c.Param("id"), role), afterManaging(c), tr(ctx, "saved"))
}

func (p *panel) removeMember(c *gin.Context) error {
	ctx := c.Request.Context()
	return done(c, p.Members.Remove(ctx, ui.VisitorOf(ctx).Member, c.Param("id")), afterManaging(c), tr(ctx, "removed"))
}

// afterManaging is where to go next: those who changed themselves may no longer
// see the list.
func afterManaging(c *gin.Context) string {
	if ui.VisitorOf(c.Request.Context()).Member.ID == c.Param("id") {
		return "/"
	}
	return "/organisation"
}

func (p *panel) resetMember(c *gin.Context) error {
	ctx := c.Request.Context()
	link, err := p.Members.LinkFor(ctx, ui.VisitorOf(ctx).Member, c.Param("id"), members.Reset)
	if err != nil {
		return err
	}
	return p.renderMember(c, link.URL(p.URL))
}
