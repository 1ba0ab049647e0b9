// Package oauth is the OAuth 2.1 authorization server for /mcp.
//
//	authorize > sign in, or paste a key > consent > code > token > refresh ...
//
// A grant is a key. Codes and tokens are JWTs that only point at it, each kind
// with its own audience, so every check of a key holds for them too. All
// clients are public: PKCE and the rotation of refresh tokens protect them.
package oauth

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/signin"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/gin-gonic/gin"
)

// Config is what a [Server] is made from.
type Config struct {
	// URL is the server's origin, and the issuer.
	URL      string
	Store    *store.Store
	Site     *site.Site
	Keys     *keys.Service
	Gateway  *gateway.Gateway
	SignIn   *signin.Service
	Settings settings.Settings
	Logger   *slog.Logger
	// Caller returns the address that a request really came from.
	Caller func(*gin.Context) netip.Addr
}

// Server authorizes clients.
type Server struct {
	config    Config
	requests  signin.Pending[request]
	documents *documents
}

// New returns a server.
func New(config Config) *Server {
	return &Server{config: config, requests: signin.NewPending[request](config.SignIn, purpose), documents: newDocuments()}
}

const (
	purpose = "oauth"

	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	serverMetadataPath   = "/.well-known/oauth-authorization-server"
	resourcePath         = "/mcp"
	registerPath         = "/oauth/register"
	authorizePath        = "/oauth/authorize"
	moodlePath           = "/oauth/moodle"
	keyPath              = consentPath + "/key"
	consentPath          = "/oauth/consent"
	exchangePath         = "/oauth/token"
	revokePath           = "/oauth/revoke"
)

// Requests a minute from one address. A school, or a vendor's cloud, puts many
// people behind one.
const (
	registrationsPerMinute = 30
	signInStepsPerMinute   = 120
	tokenRequestsPerMinute = 600
)

// Register adds the endpoints for clients to routes, and the pages to web.
func (s *Server) Register(routes gin.IRouter, web *ui.Web) {
	endpoint := func(method, path string, handlers ...gin.HandlerFunc) {
		routes.OPTIONS(path, AllowOrigins)
		routes.Group("", AllowOrigins).Handle(method, path, handlers...)
	}
	for _, suffix := range []string{"", resourcePath} {
		endpoint(http.MethodGet, resourceMetadataPath+suffix, s.resourceMetadata)
		endpoint(http.MethodGet, serverMetadataPath+suffix, s.serverMetadata)
	}
	tokens := ui.NewLimiter(tokenRequestsPerMinute, time.Minute)
	endpoint(http.MethodPost, registerPath, s.post(ui.NewLimiter(registrationsPerMinute, time.Minute), http.StatusCreated, s.register))
	endpoint(http.MethodPost, exchangePath, s.post(tokens, http.StatusOK, s.token))
	endpoint(http.MethodPost, revokePath, s.post(tokens, http.StatusOK, s.revoke))

	limited := ui.NewLimiter(signInStepsPerMinute, time.Minute).ByAddress
	web.AddAssets(style)
	web.Routes.GET(authorizePath, limited, s.authorize)
	web.Routes.GET(moodlePath, limited, s.beginSignIn)
	web.Routes.POST(keyPath, limited, s.pasteKey)
	web.Routes.GET(consentPath, s.showRequest)
	web.Routes.POST(consentPath, s.decide)
	s.config.SignIn.Handle(purpose, s.signedIn)
}

// AllowOrigins is middleware that lets any page read a route's answers, and
// that answers preflights. It is for routes that take no cookie.
func AllowOrigins(c *gin.Context) {
	c.Header("Access-Control-Allow-Origin", "*")
	c.Header("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After")
	if c.Request.Method == http.MethodOptions {
		c.Header("Access-Control-Allow-Methods", "GET, POST, DELETE")
		c.Header("Access-Control-Allow-Headers", "Authorization, *") // The wildcard leaves that one out.
		c.Header("Access-Control-Max-Age", "7200")
		c.AbortWithStatus(http.StatusNoContent)
	}
}

// fault is an error that the client is told of. Its description keeps to the
// characters that OAuth allows there, so it never quotes a request.
type fault struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (f fault) Error() string { return f.Description }

func invalidRequest(why string) fault { return fault{"invalid_request", why} }

const (
	maxBody     = 16 << 10
	maxBodyTime = 10 * time.Second
	maxWorkTime = time.Minute
)

// post makes an endpoint that anyone may send a body to.
func (s *Server) post(limiter *ui.Limiter, success int, handle func(context.Context, *gin.Context) (any, error)) gin.HandlerFunc {
	return func(c *gin.Context) {
		c.Header("Cache-Control", "no-store")
		if limiter.Exceeded(c, ui.AddressKey(c)) {
			c.JSON(http.StatusTooManyRequests, fault{"temporarily_unavailable", "too many requests from this address: wait a minute"})
			return
		}
		_ = http.NewResponseController(c.Writer).SetReadDeadline(time.Now().Add(maxBodyTime)) // Not every writer has deadlines.
		c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, maxBody)
		// A change is seen through even if the client hangs up.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request.Context()), maxWorkTime)
		defer cancel()
		answer, err := handle(ctx, c)
		switch f, told := errors.AsType[fault](err); {
		case err == nil:
			c.JSON(success, answer)
		case f == errUnknownClient:
			c.Header("WWW-Authenticate", `Basic realm="Bedel"`)
			c.JSON(http.StatusUnauthorized, f)
		case told:
			c.JSON(http.StatusBadRequest, f)
		default:
			s.config.Logger.ErrorContext(ctx, "could not answer an OAuth request", "route", c.FullPath(), "error", err)
			c.JSON(http.StatusServiceUnavailable, fault{"temporarily_unavailable", "Bedel could not finish the request: try again shortly; its log has the cause"})
		}
	}
}
