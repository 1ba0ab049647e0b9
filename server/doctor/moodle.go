package doctor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/generator/introspect"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/site"
)

//go:embed host.php
var hostScript string

// host is what host.php reports.
type host struct {
	Version, User, DataRoot  string
	Unwritable               []string
	Prefix, Database, Schema string
	MySQL                    bool
	Tables, Modules          []string
	Time                     int64
	// ahead is how far its clock is ahead of this machine's.
	ahead time.Duration
}

func askHost(ctx context.Context, c server.Connection) (*host, error) {
	h := new(host)
	if err := (&introspect.PHP{Command: c.PHP, Dir: c.Dir}).RunDuringUpgrade(ctx, hostScript, nil, h); err != nil {
		return nil, err
	}
	h.ahead = time.Until(time.Unix(h.Time, 0))
	return h, nil
}

func (e *exam) php(ctx context.Context) Check {
	err := e.links.PHPErr
	if err == nil && e.Connection.Dir == "" {
		return skipped("running without PHP: set-up and making keys need --moodle DIR")
	}
	if err == nil {
		e.host, err = askHost(ctx, e.Connection)
	}
	switch {
	case errors.Is(err, introspect.ErrDatabase):
		return ok("it starts, and reads config.php")
	case err != nil:
		return failure(err, "make `php admin/cli/checks.php` work in Moodle's directory as the web server's user, and give that PHP as --php")
	}
	return ok("PHP %s runs Moodle as %s", e.host.Version, e.host.User)
}

func (e *exam) database(ctx context.Context) Check {
	switch {
	case errors.Is(e.links.PHPErr, introspect.ErrDatabase):
		return failed(e.links.PHPErr.Error(), "start the database, or correct $CFG->dbhost, dbuser and dbpass in config.php")
	case e.links.DBErr != nil:
		return failure(e.links.DBErr, "correct --moodle-db, as docs/moodle.md describes it")
	case e.links.DB == nil:
		return skipped("only PHP can say where it is")
	}
	const fix = "have the database's administrator run what `bedel doctor --moodle DIR --grants USER` prints"
	db := e.links.DB
	modules, err := moodledb.Collect(ctx, db, moodledb.Column[string], "SELECT name FROM {modules}")
	if err != nil {
		e.unreadable = true
		return failed("cannot read the table modules: "+err.Error(), fix)
	}
	tables := neededTables(modules)
	if e.host != nil {
		tables = e.host.neededTables()
	}
	unreadable := slices.DeleteFunc(slices.Clone(tables), func(table string) bool {
		_, err := moodledb.Collect(ctx, db, moodledb.Column[int64], "SELECT 1 FROM {"+table+"} WHERE 1 = 0")
		return err == nil
	})
	e.unreadable = len(unreadable) > 0 && e.host != nil
	switch {
	case len(unreadable) == 0:
		return ok("all %d tables that Bedel uses are readable", len(tables))
	case e.host == nil:
		// MySQL gives the same refusal for a table that does not exist.
		return warning("these tables are unreadable, or not in this release: "+some(unreadable), "if the site has them, "+fix)
	}
	return failed("Bedel's database user may not read: "+some(unreadable), fix)
}

func (e *exam) catalogue(ctx context.Context) Check {
	if e.links.Err() != nil {
		return skipped("it needs the links above")
	}
	link, err := e.links.Site(ctx)
	if err != nil && e.unreadable {
		return skipped("it needs the database's tables")
	} else if err != nil {
		return failure(err, "run `bedel introspect --moodle DIR -o FILE` to see which step fails; without PHP, give that file as --catalog")
	}
	e.site = link
	cat, status := link.Catalog(), link.Status()
	var lost []string
	for _, s := range cat.Skipped {
		lost = append(lost, s.Name+" ("+s.Reason+")")
	}
	switch err := server.Overrides(e.settings).Check(cat); {
	case err != nil:
		return failed(err.Error(), "correct [effects] in settings.toml")
	case status.CatalogErr != nil:
		return failure(status.CatalogErr, "make the catalogue again with `bedel introspect`")
	case status.Maintenance || status.Upgrading:
		return warning("the site is in maintenance or being upgraded, so tools refuse", "finish with `php admin/cli/upgrade.php` and `php admin/cli/maintenance.php --disable`")
	case lost != nil:
		return warning("these functions cannot be described, and are left out: "+some(lost), "update or remove the plugins that declare them")
	}
	return ok("Moodle %s, %d functions", cat.Release, len(cat.Functions))
}

const setUp = "run `bedel serve --moodle DIR` once: it lists its changes and asks"

// untouched reports a site that awaits its first set-up, where that is no fault.
func (e *exam) untouched(ctx context.Context) bool {
	if e.address.URL != "" || e.links.DB == nil {
		return false
	}
	records, err := e.links.DB.PluginSettings(ctx, site.Component)
	return err == nil && len(records) == 0
}

func (e *exam) services(ctx context.Context) Check {
	if e.site == nil {
		return skipped("it needs the catalogue")
	}
	plan, err := e.site.Plan(ctx)
	switch {
	case err != nil:
		return failure(err, "do as that says, then "+setUp)
	case len(plan) > 0 && e.untouched(ctx):
		return warning(fmt.Sprintf("Moodle is not set up yet, which takes %d changes", len(plan)), setUp)
	case len(plan) > 0:
		return failed("set-up has this to repair: "+some(plan), setUp)
	}
	services, err := e.site.Services(ctx)
	if err != nil {
		return failure(err, setUp)
	}
	disabled, err := moodledb.Collect(ctx, e.site.DB, moodledb.Column[string],
		"SELECT name FROM {external_services} WHERE enabled = 0 AND id IN (?) ORDER BY id", slices.Collect(maps.Values(services)))
	if err != nil {
		return failure(err, "mend the database's check first")
	}
	if len(disabled) > 0 {
		return failed("no key works on a disabled service: "+some(disabled), "enable it at "+e.site.URL+"/admin/settings.php?section=externalservices")
	}
	return ok("the services of all %d roles are in place", len(services))
}
