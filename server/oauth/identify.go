package oauth

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/signin"
	"github.com/gin-gonic/gin"
)

// held returns the request that the URL names, or answers and returns false.
func (s *Server) held(c *gin.Context) (request, bool) {
	r, err := s.requests.Get(c, c.Query("request"))
	if err != nil {
		signin.Fail(c, err)
	}
	return r, err == nil
}

func (s *Server) askWho(c *gin.Context, status int, r request, form *ui.Form) {
	ui.AllowLeaving(c)
	ui.Render(c, status, identifyPage(c.Query("request"), r, s.config.SignIn.Available(c.Request.Context()), form))
}

func (s *Server) beginSignIn(c *gin.Context) {
	if _, ok := s.held(c); !ok {
		return
	}
	if err := s.config.SignIn.Begin(c, purpose, c.Query("request")); err != nil {
		signin.Fail(c, err)
	}
}

func (s *Server) signedIn(c *gin.Context, who signin.Identity) {
	r, err := s.requests.Get(c, who.Data)
	if err != nil {
		signin.Fail(c, err)
		return
	}
	r.Person = person{UserID: who.ID, Token: who.Token}
	s.proceed(c, r)
}

// admit returns a Moodle user who may have a grant by signing in.
func (s *Server) admit(ctx context.Context, userID int64) (moodledb.User, error) {
	user, err := s.config.SignIn.Admit(ctx, userID)
	if err != nil {
		return user, err
	}
	given, err := s.config.Keys.List(ctx, keys.Filter{Origin: keys.Plugin, UserID: userID})
	if slices.ContainsFunc(given, func(k keys.Key) bool { return k.Bars() }) {
		err = signin.ErrBarred
	}
	return user, err
}

func (s *Server) pasteKey(c *gin.Context) {
	r, ok := s.held(c)
	if !ok {
		return
	}
	ctx, form := c.Request.Context(), ui.Posted(c)
	session, err := s.config.Gateway.Open(ctx, pasted(form.Get("key")), s.config.Caller(c))
	if refusal, ok := errors.AsType[keys.Refusal](err); ok {
		form.Reject("key", tr(ctx, "key_refused", "Why", refusal.Error()))
		s.askWho(c, http.StatusUnprocessableEntity, r, form)
		return
	} else if err != nil {
		ui.Fail(c, err)
		return
	}
	r.Person = person{UserID: session.Key.UserID, KeyID: session.Key.ID, KeySerial: session.Key.Serial()}
	s.proceed(c, r)
}

// pasted finds the key in what was copied from an email or a client's set-up.
func pasted(text string) string {
	if _, key, found := strings.Cut(text, "Bearer "); found {
		text = key
	}
	return strings.Trim(strings.Join(strings.Fields(text), ""), "\"'`“”,.}")
}
