package panel

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/signin"
	"github.com/gin-gonic/gin"
)

const signInPurpose = "panel"

func (p *panel) signInForm(c *gin.Context) error {
	return p.renderSignIn(c, &ui.Form{Values: url.Values{"next": {c.Query("next")}}})
}

func (p *panel) renderSignIn(c *gin.Context, form *ui.Form) error {
	ui.Render(c, form.Status(), signInPage(form, p.config.Moodle.Available(c.Request.Context())))
	return nil
}

func (p *panel) signIn(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	form.Set("next", c.Request.FormValue("next"))
	if p.guessedTooOften(c, form.Get("email")) {
		return nil
	}
	m, err := p.Members.Authenticate(ctx, form.Get("email"), form.Get("password"))
	if errors.Is(err, members.ErrWrongPassword) {
		form.Reject("password", tr(ctx, "wrong_credentials"))
		return p.renderSignIn(c, form)
	} else if err != nil {
		return err
	}
	return p.enter(c, m.ID, 0, form.Get("next"), "")
}

// guessedTooOften counts a try at an account's password, and answers if it is
// one too many.
func (p *panel) guessedTooOften(c *gin.Context, email string) bool {
	exceeded := p.guesses.Exceeded(c, members.FoldEmail(email))
	if exceeded {
		ui.TooMany(c)
	}
	return exceeded
}

func (p *panel) enter(c *gin.Context, memberID string, moodleUserID int64, next, notice string) error {
	err := p.SignIn(c, memberID, moodleUserID)
	if err == nil {
		ui.Redirect(c, next, notice)
	}
	return err
}

func (p *panel) beginMoodle(c *gin.Context) error {
	const maxNext = 2000 // It is stored for a stranger.
	next := c.Query("next")
	if len(next) > maxNext {
		next = ""
	}
	return p.toMoodle(c, signInPurpose, next)
}

func (p *panel) toMoodle(c *gin.Context, purpose, data string) error {
	if ctx := c.Request.Context(); !p.config.Moodle.Available(ctx) {
		ui.Refuse(c, http.StatusConflict, tr(ctx, "needs_plugin"))
		return nil
	}
	return p.config.Moodle.Begin(c, purpose, data)
}

func (p *panel) moodleSignedIn(c *gin.Context, who signin.Identity) {
	if err := p.enter(c, "", who.ID, who.Data, ""); err != nil {
		answerError(c, err)
	}
}

func (p *panel) signOut(c *gin.Context) error {
	err := p.SignOut(c)
	if err == nil {
		ui.Redirect(c, ui.SignInPath, tr(c.Request.Context(), "signed_out"))
	}
	return err
}

// joinForm does not spend the link: mail scanners and chat previews fetch it too.
func (p *panel) joinForm(c *gin.Context) error { return p.renderJoin(c, &ui.Form{}) }

func (p *panel) renderJoin(c *gin.Context, form *ui.Form) error {
	link, err := p.Members.Peek(c.Request.Context(), c.Param("secret"))
	if err == nil {
		ui.Render(c, form.Status(), joinPage(link, form))
	}
	return err
}

func (p *panel) join(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	m, err := p.Members.Accept(ctx, c.Param("secret"), members.Profile{Name: form.Get("name"), Email: form.Get("email"), Password: form.Get("password")})
	if rejected(ctx, form, err) {
		return p.renderJoin(c, form)
	} else if err != nil {
		return err
	}
	return p.enter(c, m.ID, 0, "/", "")
}
