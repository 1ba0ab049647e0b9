package ui

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
)

// cookieName has the __Host- prefix on https, so that a sibling host such as
// Moodle cannot plant the cookie.
func (w *Web) cookieName(name string) string {
	if w.secure() {
		return "__Host-bedel_" + name
	}
	return "bedel_" + name
}

// SetCookie sets a cookie that scripts cannot read. An empty value deletes it.
// It is SameSite=Lax, so it comes along when Moodle sends the browser back.
func (w *Web) SetCookie(c *gin.Context, name, value string, life time.Duration) {
	cookie := &http.Cookie{Name: w.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		Secure: w.secure(), HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(c.Writer, cookie)
}

// Cookie returns what [Web.SetCookie] set, or nothing. Two cookies of one name
// count as none, since another host has planted one of them.
func (w *Web) Cookie(c *gin.Context, name string) string {
	if found := c.Request.CookiesNamed(w.cookieName(name)); len(found) == 1 {
		return found[0].Value
	}
	return ""
}
