package panel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/files"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/gin-gonic/gin"
)

const exportBatch = 1000

// exportCalls streams every call that the filters pick, a batch at a time.
func (p *panel) exportCalls(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Queried(c)
	filter, err := p.readAuditFilter(ctx, form)
	if err != nil {
		return err
	}
	if !form.Valid() {
		ui.Render(c, form.Status(), callsPage(form, nil, true, ""))
		return nil
	}
	zone := ui.Location(ctx)
	c.Header("Content-Type", "text/csv; charset=utf-8")
	c.Header("Content-Disposition", fmt.Sprintf(`attachment; filename="bedel-audit-%s.csv"`, time.Now().In(zone).Format(time.DateOnly)))
	sheet := files.NewCSV(c.Writer, false)
	sheet.Texts("time", "key", "userid", "username", "actor", "tool", "effect", "courses", "outcome", "detail", "milliseconds", "arguments", "id")
	for filter.Limit = exportBatch; ; {
		batch, err := p.config.Audit.List(ctx, filter)
		if err != nil {
			// A broken connection tells the browser that the file is not whole.
			p.Logger.WarnContext(ctx, "an export of the audit stopped", "error", err)
			return http.NewResponseController(c.Writer).SetWriteDeadline(time.Unix(1, 0))
		}
		for _, r := range batch {
			sheet.Texts(callRow(r, zone)...)
		}
		if sheet.Flush() != nil || len(batch) < exportBatch {
			return nil
		}
		filter.After = batch[len(batch)-1].ID
	}
}

func callRow(r audit.Record, zone *time.Location) []string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	var arguments []byte
	if len(r.Arguments) > 0 {
		arguments, _ = json.Marshal(r.Arguments) // They were read from JSON.
	}
	return []string{r.At.In(zone).Format(time.RFC3339), r.KeyID, number(r.UserID), r.Username, r.Actor, r.Tool, r.Effect,
		strings.Join(each(r.Courses, number), " "), string(r.Outcome), r.Detail, number(r.Duration.Milliseconds()), string(arguments), r.ID}
}
