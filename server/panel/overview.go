package panel

import (
	"context"
	"net/http"
	"time"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/gin-gonic/gin"
)

const (
	chartDays = 14
	topTools  = 6
)

type overviewView struct {
	site       string
	days       []dayTotal
	sum        audit.Total
	busiest    int
	activeKeys int
	tools      []audit.ToolTotal
	health     []link
}

type dayTotal struct {
	start time.Time
	audit.Total
}

// home is the overview or, for those who may not see it, their first page.
func (p *panel) home(c *gin.Context) error {
	ctx := c.Request.Context()
	if ui.VisitorOf(ctx).Level < ui.Administrator {
		ui.Redirect(c, ui.Sidebar(ctx)[0].Path, "")
		return nil
	}
	v, err := p.overview(ctx)
	if err == nil {
		ui.Render(c, http.StatusOK, overviewPage(v))
	}
	return err
}

func (p *panel) overview(ctx context.Context) (v overviewView, err error) {
	now := time.Now().In(ui.Location(ctx))
	start := func(i int) time.Time {
		return time.Date(now.Year(), now.Month(), now.Day()-chartDays+1+i, 0, 0, 0, 0, now.Location())
	}
	for i := range chartDays {
		total, err := p.config.Audit.Total(ctx, start(i), start(i+1))
		if err != nil {
			return v, err
		}
		v.days = append(v.days, dayTotal{start(i), total})
		v.sum = audit.Total{Calls: v.sum.Calls + total.Calls, Errors: v.sum.Errors + total.Errors}
		v.busiest = max(v.busiest, total.Calls)
	}
	if v.tools, err = p.config.Audit.TopTools(ctx, start(0), topTools); err != nil {
		return v, err
	}
	v.site, v.health = p.Site.URL, p.health(ctx, p.probeQuietly)
	v.activeKeys, err = p.config.Keys.Count(ctx, keys.Active)
	return v, err
}
