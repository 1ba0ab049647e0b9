// Package panel is the web interface for keys, the catalogue, the audit and the
// organisation. Its handlers bind, call the services that the command line and
// the API also use, and answer.
package panel

//go:generate go tool templ generate -log-level warn

import (
	"embed"
	"time"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/signin"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/gin-gonic/gin"
)

//go:embed assets messages
var embedded embed.FS

var (
	messages = ui.NewMessages(embedded)
	tr       = messages.T
	assets   = []*ui.Asset{ui.NewAsset(embedded, "assets/panel.css"), ui.NewAsset(embedded, "assets/panel.js")}
)

// Config is what the panel works on.
type Config struct {
	Store   *store.Store
	Keys    *keys.Service
	Audit   *audit.Log
	Gateway *gateway.Gateway
	Moodle  *signin.Service
}

type panel struct {
	*ui.Web
	config Config
	// guesses limits the passwords tried for one account, from wherever.
	guesses *ui.Limiter
}

// Register adds the panel's pages.
func Register(web *ui.Web, config Config) {
	p := &panel{Web: web, config: config, guesses: ui.NewLimiter(10, time.Minute)}
	web.AddAssets(assets...)
	web.AddSidebar(
		ui.NavItem{Path: "/", Label: messages.Label("overview"), Icon: "overview", Order: 10, Level: ui.Administrator},
		ui.NavItem{Path: "/keys", Label: messages.Label("keys"), Icon: "key", Order: 20, Level: ui.Administrator},
		ui.NavItem{Path: "/catalogue", Label: messages.Label("catalogue"), Icon: "book", Order: 30, Level: ui.Member},
		ui.NavItem{Path: "/audit", Label: messages.Label("audit"), Icon: "list", Order: 40, Level: ui.Administrator},
		ui.NavItem{Path: "/organisation", Label: messages.Label("organisation"), Icon: "people", Order: 50, Level: ui.Administrator},
		ui.NavItem{Path: "/connections", Label: messages.Label("connections"), Icon: "plug", Order: 60, Level: ui.MoodleUser},
	)
	web.AddSettings(
		ui.NavItem{Path: "/organisation", Label: messages.Label("members"), Order: 10},
		ui.NavItem{Path: "/organisation/sign-in", Label: messages.Label("policy"), Order: 20},
		ui.NavItem{Path: "/organisation/moodle", Label: messages.Label("moodle"), Order: 30},
		ui.NavItem{Path: "/organisation/tokens", Label: messages.Label("tokens"), Order: 40},
	)
	config.Moodle.Handle(signInPurpose, p.moodleSignedIn)
	config.Moodle.Handle(linkPurpose, p.moodleLinked)
	p.routes()
}

func (p *panel) routes() {
	// A whole school may share one address.
	limited := ui.NewLimiter(30, time.Minute).ByAddress

	r := p.Routes
	r.GET("/docs/mcp-connection", handle(p.guide))
	r.GET(ui.SignInPath, handle(p.signInForm))
	r.POST(ui.SignInPath, limited, handle(p.signIn))
	r.GET(ui.SignInPath+"/moodle", limited, handle(p.beginMoodle))
	r.POST("/sign-out", handle(p.signOut))
	r.GET(members.LinkPath+":secret", handle(p.joinForm))
	r.POST(members.LinkPath+":secret", limited, handle(p.join))

	r = p.Routes.Group("", ui.Require(ui.MoodleUser))
	r.GET("/", handle(p.home))
	r.GET("/connections", handle(p.connections))
	r.POST("/connections/:id/revoke", handle(p.disconnect))

	r = p.Routes.Group("", ui.Require(ui.Member))
	r.GET("/account", handle(p.account))
	r.POST("/account/password", handle(p.changePassword))
	r.POST("/account/link", handle(p.beginLink))
	r.POST("/account/unlink", handle(p.unlink))
	r.GET("/catalogue", handle(p.catalogue))
	r.GET("/catalogue/:name", handle(p.tool))

	r = p.Routes.Group("", ui.Require(ui.Administrator))
	r.POST("/catalogue/:name", handle(p.try))
	r.GET("/suggest/:kind", handle(p.suggest))
	r.GET("/keys", handle(p.listKeys))
	r.GET("/keys/new", handle(p.newKey))
	r.POST("/keys/new", handle(p.createKey))
	r.POST("/keys/new/reach", handle(p.newReach))
	r.GET("/keys/:id", p.withKey(p.showKey))
	r.GET("/keys/:id/edit", p.withKey(p.editForm))
	r.POST("/keys/:id/edit", p.withKey(p.editKey))
	r.POST("/keys/:id/edit/reach", p.withKey(p.editedReach))
	r.POST("/keys/:id/suspend", p.withKey(p.suspendKey))
	r.POST("/keys/:id/resume", p.withKey(p.resumeKey))
	r.POST("/keys/:id/rotate", p.withKey(p.rotateKey))
	r.POST("/keys/:id/revoke", p.withKey(p.revokeKey))
	r.GET("/audit", handle(p.listCalls))
	r.GET("/audit/export", handle(p.exportCalls))
	r.GET("/audit/calls/:id", handle(p.showCall))
	r.POST("/audit/calls/:id/undo", handle(p.undoCall))
	r.GET("/audit/changes", handle(p.listChanges))
	r.GET("/organisation", handle(p.listMembers))
	r.POST("/organisation/invitations", handle(p.invite))
	r.POST("/organisation/invitations/:id/withdraw", handle(p.withdraw))
	r.GET("/organisation/members/:id", handle(p.showMember))
	r.POST("/organisation/members/:id/role", handle(p.setRole))
	r.POST("/organisation/members/:id/remove", handle(p.removeMember))
	r.POST("/organisation/members/:id/reset", ui.Require(ui.Owner), handle(p.resetMember))
	r.GET("/organisation/sign-in", handle(p.showPolicy))
	r.POST("/organisation/sign-in", handle(p.setPolicy))
	r.GET("/organisation/moodle", handle(p.showMoodle))
	r.GET("/organisation/tokens", handle(p.listTokens))
	r.POST("/organisation/tokens", handle(p.createToken))
	r.POST("/organisation/tokens/:id/revoke", handle(p.revokeToken))
}

// handle adapts a handler that either answers or returns an error.
func handle(h func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := h(c); err != nil {
			answerError(c, err)
		}
	}
}

func (p *panel) mcpURL() string { return p.URL + "/mcp" }

func page(title, lead string) ui.Page { return ui.Page{Title: title, Lead: lead, Assets: assets} }

const pageSize = 50

// paged cuts a list that was fetched with one item more than pageSize. If there
// are more, it also returns the address of the next page.
func paged[T any](c *gin.Context, list []T, cursor func(T) string) (_ []T, next string) {
	if len(list) <= pageSize {
		return list, ""
	}
	query := c.Request.URL.Query()
	query.Set("after", cursor(list[pageSize-1]))
	return list[:pageSize], c.Request.URL.Path + "?" + query.Encode()
}
