package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// drift is the least difference between clocks that is worth a warning.
const drift = 30 * time.Second

func (e *exam) clock(ctx context.Context) Check {
	ahead := map[string]time.Duration{}
	if e.host != nil {
		ahead["PHP"] = e.host.ahead
	}
	if now, known := e.databaseTime(ctx); known {
		ahead["the database"] = time.Until(now)
	}
	if now, known := e.webServerTime(ctx); known {
		ahead["the web server"] = time.Until(now)
	}
	if len(ahead) == 0 {
		return skipped("no other clock could be read")
	}
	names := slices.Sorted(maps.Keys(ahead))
	worst := slices.MaxFunc(names, func(a, b string) int { return int((ahead[a].Abs() - ahead[b].Abs()) / time.Second) })
	apart := ahead[worst].Abs().Round(time.Second)
	detail := fmt.Sprintf("the clock of %s is %s from this machine's", worst, apart)
	const fix = "keep both machines' time by NTP: timedatectl set-ntp true"
	switch {
	case apart >= contract.Window:
		return failed(detail+", so the plugin's signatures fail and expiries disagree", fix)
	case apart >= drift:
		return warning(detail, fix)
	}
	return ok("agrees with %s", strings.Join(names, ", "))
}

func (e *exam) databaseTime(ctx context.Context) (time.Time, bool) {
	if e.links.DB == nil {
		return time.Time{}, false
	}
	query := "SELECT UNIX_TIMESTAMP()"
	if e.links.DB.Dialect() == moodledb.PostgreSQL {
		query = "SELECT CAST(EXTRACT(EPOCH FROM now()) AS BIGINT)"
	}
	var seconds int64
	err := e.links.DB.QueryRow(ctx, query).Scan(&seconds)
	return time.Unix(seconds, 0), err == nil
}

// webServerTime posts, so that no cache answers, to a path that runs no PHP. Any
// status has a date.
func (e *exam) webServerTime(ctx context.Context) (time.Time, bool) {
	if e.links.REST == nil {
		return time.Time{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.links.REST.URL()+"/pix/moodlelogo.png", nil)
	if err != nil {
		return time.Time{}, false
	}
	resp, err := e.links.REST.Transport().RoundTrip(req)
	if err != nil {
		return time.Time{}, false
	}
	defer resp.Body.Close()
	now, err := http.ParseTime(resp.Header.Get("Date"))
	return now, err == nil
}
