package site

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"strconv"
	"time"

	"github.com/bedel-mcp/bedel/server/moodledb"
)

// facts are what only PHP can tell. Without PHP they are all zero.
type facts struct {
	URL          string            `json:"wwwroot"`
	Database     moodledb.Settings `json:"database"`
	MaxInputVars int               `json:"maxinputvars"`
	MaxPostBytes int64             `json:"maxpostbytes"`
	ReverseProxy bool              `json:"reverseproxy"`
	SSLProxy     bool              `json:"sslproxy"`
	// Guest is the guest account's id, which marks the tokens that Bedel minted.
	Guest int64 `json:"guest"`
	// Forced holds the settings that config.php puts over the database's.
	Forced         map[string]string `json:"forced"`
	PHPTimezone    string            `json:"phptimezone"`
	CLIMaintenance bool              `json:"climaintenance"`
	UpgradeDue     bool              `json:"upgradedue"`
}

// statusSettings are the site settings that a [Status] depends on.
var statusSettings = []string{"maintenance_enabled", "upgraderunning", "timezone", "forcetimezone", "grade_report_showonlyactiveenrol"}

// state is what the database tells.
type state struct {
	settings  map[string]string
	multilang bool
	functions int
	// fingerprint changes whenever the catalogue may have.
	fingerprint string
}

func (s *Site) readState(ctx context.Context) (st state, err error) {
	st.settings, err = s.DB.Settings(ctx, append([]string{"version", "release", "allversionshash"}, statusSettings...)...)
	if err != nil || s.source == nil {
		return st, err
	}
	var lastFunction int64
	if err := s.DB.QueryRow(ctx, "SELECT COUNT(*), COALESCE(MAX(id), 0) FROM {external_functions}").Scan(&st.functions, &lastFunction); err != nil {
		return st, err
	}
	// allversionshash alone would miss a plugin that is installed or removed
	// without a whole upgrade run.
	versions, err := moodledb.Collect(ctx, s.DB, func(rows *sql.Rows, v *[2]string) error { return rows.Scan(&v[0], &v[1]) },
		"SELECT plugin, value FROM {config_plugins} WHERE name = 'version' ORDER BY id")
	if err != nil {
		return st, err
	}
	st.fingerprint = digest(st.settings["version"], st.settings["allversionshash"], versions, st.functions, lastFunction, s.source.stamp())

	// A filter may be on in one course only. At -9999 it is disabled everywhere.
	filters, err := moodledb.Collect(ctx, s.DB, moodledb.Column[string], `SELECT f.filter FROM {filter_active} f
		WHERE f.filter IN ('multilang', 'multilang2') GROUP BY f.filter HAVING MAX(f.active) = 1 AND MIN(f.active) > -9999`)
	st.multilang = len(filters) > 0
	return st, err
}

func (st state) status(f facts) Status {
	settings := maps.Clone(st.settings)
	maps.Copy(settings, f.Forced)
	maintenance := settings["maintenance_enabled"]
	runningUntil, _ := strconv.ParseInt(settings["upgraderunning"], 10, 64)
	forced := location(settings["forcetimezone"])
	return Status{
		Maintenance:    f.CLIMaintenance || maintenance != "" && maintenance != "0",
		CLIMaintenance: f.CLIMaintenance,
		Upgrading:      f.UpgradeDue || runningUntil >= time.Now().Unix(),
		Multilang:      st.multilang,
		Location:       cmp.Or(forced, location(settings["timezone"]), location(f.PHPTimezone), time.UTC),
		ForcedLocation: forced != nil,
		Forced:         f.Forced,
	}
}
