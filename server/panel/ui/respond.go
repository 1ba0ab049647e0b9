package ui

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/gin-gonic/gin"
)

const noticeCookie = "notice"

// Render answers with a page or a part of one, and ends the handler chain.
func Render(c *gin.Context, status int, page templ.Component) {
	ctx := c.Request.Context()
	r := current(ctx)
	if sealed := r.web.Cookie(c, noticeCookie); sealed != "" {
		notice, _ := r.web.Secret.Unseal(noticeCookie, sealed) // A forged one says nothing.
		r.notice = string(notice)
		r.web.SetCookie(c, noticeCookie, "", 0)
	}
	c.Abort()
	var html bytes.Buffer
	if err := page.Render(ctx, &html); err != nil {
		logFault(c, err)
		c.String(http.StatusInternalServerError, tr(ctx, "fault"))
		return
	}
	c.Data(status, "text/html; charset=utf-8", html.Bytes())
}

// Redirect sends the browser to a page of this server, which shows the notice
// if it is not empty. Any other target becomes the home page.
func Redirect(c *gin.Context, path, notice string) {
	if w := current(c.Request.Context()).web; notice != "" {
		w.SetCookie(c, noticeCookie, w.Secret.Seal(noticeCookie, []byte(notice)), time.Minute)
	}
	// Not http.Redirect: it cleans the path, which could undo the check.
	c.Header("Location", localPath(path))
	c.AbortWithStatus(http.StatusSeeOther)
}

func localPath(path string) string {
	// Parse refuses control characters, which browsers would drop.
	if _, err := url.Parse(path); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}

// Refuse answers with a page that says why the request was not carried out.
func Refuse(c *gin.Context, status int, message string) {
	Render(c, status, refusal(status, message))
}

// NotFound answers that there is no such page.
func NotFound(c *gin.Context) {
	Refuse(c, http.StatusNotFound, tr(c.Request.Context(), "not_found"))
}

// Fail logs an error that the visitor can do nothing about, and apologises.
func Fail(c *gin.Context, err error) {
	logFault(c, err)
	Refuse(c, http.StatusInternalServerError, tr(c.Request.Context(), "fault"))
}

func logFault(c *gin.Context, err error) {
	if ctx := c.Request.Context(); ctx.Err() == nil {
		current(ctx).web.Logger.ErrorContext(ctx, "could not serve a page", "route", c.FullPath(), "error", err)
	}
}
