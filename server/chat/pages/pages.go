// Package pages is the chat in the panel, and its settings under Organisation.
package pages

//go:generate go tool templ generate -log-level warn

import (
	"context"
	"embed"
	"errors"
	"net/http"

	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/panel"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/gin-gonic/gin"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
)

//go:embed assets messages
var files embed.FS

var (
	messages = ui.NewMessages(files)
	tr       = messages.T
	assets   = []*ui.Asset{ui.NewAsset(files, "assets/chat.css"), ui.NewAsset(files, "assets/chat.js")}
)

const (
	aiPath       = "/organisation/ai"
	creditsPath  = "/organisation/credits"
	usagePath    = "/organisation/usage"
	identityPath = "/organisation/moodle/chat"
)

type pages struct {
	*ui.Web
	engine   *chat.Engine
	markdown *markdown
}

// Register adds the pages.
func Register(web *ui.Web, engine *chat.Engine) {
	p := &pages{web, engine, newMarkdown(web.Site.URL+"/", web.URL+"/files/")}
	web.AddAssets(assets...)
	web.AddSidebar(ui.NavItem{Path: "/chat", Label: messages.Label("chat"), Icon: "chat", Order: 15, Level: ui.Member, Visible: p.offered})
	web.AddSettings(
		ui.NavItem{Path: aiPath, Label: messages.Label("ai"), Order: 33},
		ui.NavItem{Path: creditsPath, Label: messages.Label("credits"), Order: 35},
		ui.NavItem{Path: usagePath, Label: messages.Label("usage"), Order: 37},
	)

	r := web.Routes.Group("/chat", ui.Require(ui.Member))
	r.GET("", handle(p.show))
	r.POST("", handle(p.send))
	r.POST("/attach", handle(p.attach))
	r.POST("/withdraw", handle(p.withdraw))
	r.GET("/:id", handle(p.show))
	r.POST("/:id", handle(p.send))
	r.GET("/:id/events", handle(p.events))
	r.POST("/:id/stop", handle(p.stop))
	r.POST("/:id/approvals/:approval/:decision", handle(p.decide))
	r.POST("/:id/rename", handle(p.rename))
	r.POST("/:id/delete", handle(p.delete))

	r = web.Routes.Group("", ui.Require(ui.Administrator))
	r.GET(aiPath, handle(p.showAI))
	r.POST(aiPath, handle(p.setAI))
	r.GET(identityPath, handle(p.showIdentity))
	r.POST(identityPath, handle(p.setIdentity))
	r.GET(usagePath, handle(p.showUsage))
	r.GET(creditsPath, handle(p.showCredits))
	r.POST(creditsPath, ui.Require(ui.Owner), handle(p.setPlan))
	r.POST(creditsPath+"/grant", ui.Require(ui.Owner), handle(p.grant))
}

func handle(h func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		switch err := h(c); {
		case err == nil:
		case errors.Is(err, chat.ErrNotFound):
			ui.NotFound(c)
		case chat.NoticeOf(err) != nil:
			ui.Refuse(c, http.StatusConflict, explain(c.Request.Context(), chat.NoticeOf(err)))
		default:
			ui.Fail(c, err)
		}
	}
}

func person(ctx context.Context) chat.Person {
	v := ui.VisitorOf(ctx)
	return chat.Person{ID: v.Member.ID, Address: v.Address}
}

func administers(ctx context.Context) bool { return ui.VisitorOf(ctx).Level >= ui.Administrator }

// offered hides a chat that is off, except from those who can turn it on.
func (p *pages) offered(ctx context.Context) bool {
	if administers(ctx) {
		return true
	}
	_, err := p.engine.Acting(ctx, person(ctx))
	off := chat.NoticeOf(err)
	return err == nil || off != nil && off.AboutLink()
}

// explain puts a notice into words.
func explain(ctx context.Context, n *chat.Notice) string {
	text := tr(ctx, "notice_"+string(n.Kind), "Need", credits(ctx, n.Need), "Left", credits(ctx, n.Left),
		"Rounds", chat.MaxRounds, "Output", ui.Number(ctx, chat.MaxOutput), "Length", ui.Number(ctx, chat.MaxLength),
		"PerMinute", chat.MaxPerMinute, "Files", chat.MaxFiles)
	if n.Detail != "" {
		text += "\n“" + n.Detail + "”"
	}
	return text
}

// credits shows more decimals for the small amounts that one message costs.
func credits(ctx context.Context, a ledger.Amount) string {
	decimals := 2
	if a > 0 && a < ledger.Credit/1000 {
		decimals = 6
	} else if a < ledger.Credit {
		decimals = 4
	}
	return message.NewPrinter(ui.Language(ctx)).Sprint(number.Decimal(float64(a)/float64(ledger.Credit), number.MinFractionDigits(2), number.MaxFractionDigits(decimals)))
}

func settingsPage(ctx context.Context) ui.Page {
	page := panel.OrganisationPage(ctx)
	page.Assets = append(assets[:len(assets):len(assets)], page.Assets...)
	return page
}
