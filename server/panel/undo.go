package panel

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/gin-gonic/gin"
)

// changeOf returns the checked writes that a call was part of, or nil.
func (p *panel) changeOf(ctx context.Context, callID string) (*gateway.Change, error) {
	change, err := p.config.Gateway.ChangeOf(ctx, callID)
	if errors.Is(err, gateway.ErrNoChange) {
		return nil, nil
	}
	return change, err
}

func callPath(id string) string { return "/audit/calls/" + id }

// undoCall previews the reversal of a call's change, or with the preview's token
// makes it. It does so as the key that made the change, under that key's limits
// of today.
func (p *panel) undoCall(c *gin.Context) error {
	ctx, id := c.Request.Context(), c.Param("id")
	change, err := p.changeOf(ctx, id)
	if err != nil {
		return err
	} else if change == nil {
		return errNotFound
	}
	var result gateway.Result
	session, err := p.config.Gateway.OpenKey(ctx, change.KeyID, ui.Caller(c))
	if err == nil {
		session.Actor = ui.VisitorOf(ctx).Actor
		result, err = session.Run(ctx, gateway.Request{
			Tool: gateway.UndoTool, Arguments: map[string]any{"change": change.ID}, Confirm: ui.Posted(c).Get("confirm"),
		})
	}
	switch {
	case err != nil:
		ui.Render(c, http.StatusConflict, undoRefusedPage(id, redact.Text(err.Error())))
	case result.Preview != nil:
		ui.Render(c, http.StatusOK, undoPage(id, result.Preview))
	default:
		ui.Redirect(c, callPath(id), tr(ctx, "undone"))
	}
	return nil
}

// remarks returns the lines of a preview that come before its rows.
func remarks(preview *gateway.Preview) []string {
	end := slices.IndexFunc(preview.Lines, func(line string) bool {
		return len(preview.Rows) > 0 && strings.HasPrefix(preview.Rows[0].String(), strings.TrimSuffix(line, "…"))
	})
	if end < 0 {
		return preview.Lines
	}
	return preview.Lines[:end]
}

// cellLabels names the statuses that need a reader's attention.
var cellLabels = map[gateway.Status]func(context.Context) string{
	gateway.Unchanged:  messages.Label("cell_unchanged"),
	gateway.Ignored:    messages.Label("cell_ignored"),
	gateway.Altered:    messages.Label("cell_altered"),
	gateway.Unasked:    messages.Label("cell_unasked"),
	gateway.Unverified: messages.Label("cell_unverified"),
}
