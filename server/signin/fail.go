package signin

import (
	"embed"
	"errors"
	"net/http"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/gin-gonic/gin"
)

//go:generate go tool templ generate -log-level warn

//go:embed messages
var files embed.FS

var tr = ui.NewMessages(files).T

// Fail answers with a page that says why a sign-in cannot go on.
func Fail(c *gin.Context, err error) {
	ctx := c.Request.Context()
	var why string
	switch refusal, _ := errors.AsType[keys.Refusal](err); {
	case refusal == ErrExpired:
		why = tr(ctx, "expired")
	case refusal == ErrOtherBrowser:
		why = tr(ctx, "other_browser")
	case refusal == ErrAccount:
		why = tr(ctx, "account")
	case refusal == ErrRole:
		why = tr(ctx, "role")
	case refusal == ErrBarred:
		why = tr(ctx, "barred")
	case errors.Is(err, pluginapi.ErrNotConnected):
		why = tr(ctx, "not_connected")
	case refusal != "":
		why = refusal.Error()
	default:
		ui.Fail(c, err)
		return
	}
	ui.Render(c, http.StatusForbidden, failure(why))
}
