// Package ui is what every page of Bedel is built from: layouts, form
// components, translations, and the middleware that guards a browser's requests.
//
// Pages run under a policy that allows no inline script or style. Use the
// classes in assets/*.css, and an [Asset] for more.
package ui

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/gin-gonic/gin"
	"golang.org/x/text/language"
)

// Config is what a [Web] is made from.
type Config struct {
	// URL is the server's origin. With https, cookies are bound to it.
	URL     string
	Members *members.Service
	Site    *site.Site
	Secret  *secret.Secret
	Logger  *slog.Logger
	// AllRoutes lists the server's routes, once all are registered.
	AllRoutes func() gin.RoutesInfo
	// Simulated labels every page as showing a simulated school.
	Simulated bool
}

// Web is the browser-facing side of one server. Add entries and assets before
// it serves.
type Web struct {
	Config
	// Routes is where pages are registered. Its middleware sets the security
	// headers, refuses cross-origin writes and forms over 1 MiB, and finds the
	// language and the [Visitor]. Anyone can reach a route without [Require].
	Routes *gin.RouterGroup

	origins           *http.CrossOriginProtection
	sidebar, settings []NavItem
	assets            map[string]*Asset
	routes            func() gin.RoutesInfo
}

// New returns a Web whose routes are under parent.
func New(parent *gin.RouterGroup, config Config) (*Web, error) {
	w := &Web{Config: config, origins: http.NewCrossOriginProtection(), assets: map[string]*Asset{}, routes: sync.OnceValue(config.AllRoutes)}
	// A proxy may change Host, which is all that an older browser's Origin is compared with.
	if err := w.origins.AddTrustedOrigin(config.URL); err != nil {
		return nil, err
	}
	w.AddAssets(baseStyle, partsStyle, baseScript, favicon)
	parent.GET("/assets/:name", w.serveAsset)
	w.Routes = parent.Group("", w.begin, w.guard, w.identify)
	w.Routes.POST("/language", w.setLanguage)
	return w, nil
}

// NotFound is the handler for a path that has no route.
func (w *Web) NotFound(c *gin.Context) {
	w.begin(c)
	NotFound(c)
}

// request is what templates know of the request that they answer.
type request struct {
	web      *Web
	path     string
	back     string // Where to return after changing the language or signing in.
	language language.Tag
	visitor  Visitor
	notice   string
}

type requestKey struct{}

func current(ctx context.Context) *request {
	if r, ok := ctx.Value(requestKey{}).(*request); ok {
		return r
	}
	return &request{language: language.English}
}

const (
	policyHeader = "Content-Security-Policy"
	basePolicy   = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxFormBytes = 1 << 20
)

func (w *Web) begin(c *gin.Context) {
	r := &request{web: w, path: c.Request.URL.Path, back: w.pageOf(c), language: w.language(c)}
	c.Request = c.Request.WithContext(context.WithValue(c.Request.Context(), requestKey{}, r))
	c.Header(policyHeader, basePolicy+"; form-action 'self'")
	c.Header("Cache-Control", "no-store")
	c.Header("Cross-Origin-Resource-Policy", "same-origin")
	c.Header("Referrer-Policy", "same-origin")
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("X-Frame-Options", "DENY")
	if w.secure() {
		c.Header("Strict-Transport-Security", "max-age=31536000")
	}
}

// pageOf returns the page that a request belongs to. A form posts to its own
// page, or to a path below it.
func (w *Web) pageOf(c *gin.Context) string {
	if c.Request.Method == http.MethodGet {
		return c.Request.URL.RequestURI()
	}
	page := url.URL{Path: c.Request.URL.Path, RawQuery: c.Request.URL.RawQuery}
	for route := c.FullPath(); len(route) > 1; route, page.Path = path.Dir(route), path.Dir(page.Path) {
		if slices.ContainsFunc(w.routes(), func(r gin.RouteInfo) bool { return r.Method == http.MethodGet && r.Path == route }) {
			return page.RequestURI()
		}
	}
	return "/"
}

// AllowLeaving lets the forms of this page end in a redirect to another site.
// Browsers hold every hop to the policy, so no list of origins would do.
func AllowLeaving(c *gin.Context) { c.Header(policyHeader, basePolicy) }

// guard refuses writes from any other origin. SameSite cookies would not do:
// Moodle is often the same site, and course authors can run scripts there.
func (w *Web) guard(c *gin.Context) {
	ctx := c.Request.Context()
	if w.origins.Check(c.Request) != nil {
		Refuse(c, http.StatusForbidden, tr(ctx, "cross_origin"))
		return
	}
	if kind := c.ContentType(); kind == gin.MIMEPOSTForm || kind == gin.MIMEMultipartPOSTForm {
		c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, maxFormBytes)
	}
	if c.Request.ParseForm() != nil {
		// A failed read cancels the request, and with it any page.
		c.Request = c.Request.WithContext(context.WithoutCancel(ctx))
		Refuse(c, http.StatusBadRequest, tr(ctx, "bad_form"))
	}
}

func (w *Web) secure() bool { return strings.HasPrefix(w.URL, "https:") }
