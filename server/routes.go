package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/adminapi"
	"github.com/bedel-mcp/bedel/server/chat/pages"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/mcpapi"
	"github.com/bedel-mcp/bedel/server/oauth"
	"github.com/bedel-mcp/bedel/server/panel"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/gin-gonic/gin"
)

// Version is Bedel's version. Release builds set it with the linker.
var Version = "dev"

func init() { gin.SetMode(gin.ReleaseMode) } // Gin has no other way to be told.

// Handler returns the server's routes, the same ones each time.
func (s *Server) Handler() (http.Handler, error) { return s.handler() }

// newHandler runs once: the server's parts register with each other here.
func (s *Server) newHandler() (http.Handler, error) {
	engine := gin.New()
	engine.RemoteIPHeaders = []string{"X-Forwarded-For"}
	if err := engine.SetTrustedProxies(s.Address.TrustedProxies); err != nil {
		return nil, fmt.Errorf("--trusted-proxies: %w", err)
	}
	engine.Use(s.observe, gin.CustomRecoveryWithWriter(nil, s.recovered), s.drain.endStreams)
	engine.GET("/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	engine.GET("/readyz", s.ready)

	routes := engine.Group("", s.Address.checkHost)
	mcp := mcpapi.New(mcpapi.Config{Version: Version, MaxRequestSize: s.Settings.Limits.RequestSize.Bytes, Logger: s.Logger})
	routes.Any("/mcp", s.Address.checkOrigin, oauth.AllowOrigins, func(c *gin.Context) {
		if session := s.session(c); session != nil {
			c.Set(loggedKey, session.Key.ID)
			c.Header("Cache-Control", "no-store")
			mcp.Serve(c.Writer, c.Request, session)
		}
	})
	s.Plugin.Register(routes.Group("", byPlugin))
	routes.Any("/files/*link", gin.WrapH(s.Files.Handler()))

	web, err := ui.New(routes, ui.Config{URL: s.Address.URL, Members: s.Members, Site: s.Site, Secret: s.Store.Secret, Logger: s.Logger, Simulated: s.Simulated, AllRoutes: engine.Routes})
	if err != nil {
		return nil, err
	}
	engine.NoRoute(web.NotFound)
	s.SignIn.Register(web)
	s.OAuth.Register(routes, web)
	panel.Register(web, panel.Config{Store: s.Store, Keys: s.Keys, Audit: s.Audit, Gateway: s.Gateway, Moodle: s.SignIn})
	pages.Register(web, s.Chat)
	(&adminapi.API{Members: s.Members, Keys: s.Keys, Audit: s.Audit, Logger: s.Logger}).Register(routes)
	return engine, nil
}

func byPlugin(c *gin.Context) {
	c.Request = c.Request.WithContext(history.By(c.Request.Context(), "Moodle plugin"))
}

// session opens the request's key or access token, or answers and returns nil.
func (s *Server) session(c *gin.Context) *gateway.Session {
	scheme, bearer, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		c.Header("WWW-Authenticate", s.OAuth.Challenge(c.Request, ""))
		refuse(c, http.StatusUnauthorized, "missing_token", "connect through OAuth, or send a Bedel key in the header Authorization: Bearer KEY")
		return nil
	}
	session, err := s.OAuth.Open(c.Request.Context(), bearer, ui.Caller(c))
	if refusal, ok := errors.AsType[keys.Refusal](err); ok {
		c.Header("WWW-Authenticate", s.OAuth.Challenge(c.Request, "invalid_token"))
		refuse(c, http.StatusUnauthorized, "invalid_token", refusal.Error())
	} else if err != nil {
		s.Logger.ErrorContext(c.Request.Context(), "could not check a key", "error", err)
		c.Header("Retry-After", "5")
		refuse(c, http.StatusServiceUnavailable, "temporarily_unavailable", "Bedel could not check the key, because a database did not answer: try again shortly")
	}
	return session
}

func (s *Server) ready(c *gin.Context) {
	ctx, cancel := context.WithTimeout(c.Request.Context(), 2*time.Second)
	defer cancel()
	switch {
	case s.drain.begun():
		c.String(http.StatusServiceUnavailable, "stopping\n")
	case s.Store.PingContext(ctx) != nil:
		c.String(http.StatusServiceUnavailable, "the state database does not answer\n")
	case s.Site.DB.Ping(ctx) != nil:
		c.String(http.StatusServiceUnavailable, "Moodle's database does not answer\n")
	default:
		c.String(http.StatusOK, "ok\n")
	}
}

func (s *Server) recovered(c *gin.Context, cause any) {
	s.Logger.ErrorContext(c.Request.Context(), "panic", "route", c.FullPath(), "cause", redact.Text(fmt.Sprint(cause)), "stack", string(debug.Stack()))
	refuse(c, http.StatusInternalServerError, "server_error", "a fault in Bedel stopped the request")
}

// refuse answers in the form of OAuth's errors, which MCP clients show.
func refuse(c *gin.Context, status int, code, description string) {
	c.AbortWithStatusJSON(status, struct {
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}{code, description})
}
