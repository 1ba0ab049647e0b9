// Package doctor checks each link between an assistant and Moodle, and names
// the fix for each fault. It changes neither the site nor the state.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
)

// Status is a check's verdict.
type Status string

// The verdicts.
const (
	OK Status = "ok"
	// Warning is for what works less well than it could, or is yet to be done.
	Warning Status = "warning"
	Failed  Status = "failed"
	// Skipped checks do not apply, or depend on one that failed.
	Skipped Status = "skipped"
)

// Check is the result of one check. A warning and a failure have a Fix.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func ok(format string, args ...any) Check {
	return Check{Status: OK, Detail: fmt.Sprintf(format, args...)}
}
func skipped(why string) Check         { return Check{Status: Skipped, Detail: why} }
func warning(detail, fix string) Check { return Check{Status: Warning, Detail: detail, Fix: fix} }
func failed(detail, fix string) Check  { return Check{Status: Failed, Detail: detail, Fix: fix} }

// failure reports an error. Bedel's errors end in their own advice, after a
// colon; otherwise is the fix for one that does not.
func failure(err error, otherwise string) Check {
	text := err.Error()
	if i := strings.LastIndex(text, ": "); i >= 0 {
		verb, _, _ := strings.Cut(text[i+2:], " ")
		if strings.Contains(" add change check copy finish give install open pass put remove restore run try upgrade use ", " "+verb+" ") {
			return failed(text[:i], text[i+2:])
		}
	}
	return failed(text, otherwise)
}

// Config says what to check. What it leaves out is taken from the state.
type Config struct {
	StateDir   string
	Connection server.Connection
	PublicURL  string
}

// exam is what the checks have found so far.
type exam struct {
	Config
	settings settings.Settings
	// store is a blank stand-in where there is no state that can be read.
	store   *store.Store
	address server.Address
	links   *site.Links
	host    *host      // Nil without a working PHP.
	site    *site.Site // Nil unless the catalogue could be loaded.
	restErr error
	// unreadable is set when the database check has failed on a table.
	unreadable bool
	// obstacles are nil unless the plugin could be asked.
	obstacles []string
	connected bool

	closers []func() error
}

// checkTime bounds each check, so that a link that hangs is a finding.
const checkTime = time.Minute

// Run makes every check. Its error says that there is nothing to check.
func Run(ctx context.Context, config Config) ([]Check, error) {
	e := &exam{Config: config}
	defer e.close()
	state, err := e.begin(ctx)
	if err != nil {
		return nil, err
	}
	var checks []Check
	for _, step := range []struct {
		name string
		run  func(context.Context) Check
	}{
		{"state", func(context.Context) Check { return state }},
		{"PHP", e.php},
		{"permissions", e.permissions},
		{"database", e.database},
		{"catalogue", e.catalogue},
		{"Host and proxy", e.route},
		{"REST", e.rest},
		{"services", e.services},
		{"plugin", e.plugin},
		{"outbound guard", e.guard},
		{"public URL", e.publicURL},
		{"clock", e.clock},
	} {
		limited, cancel := context.WithTimeout(ctx, checkTime)
		c := step.run(limited)
		cancel()
		checks = append(checks, Check{step.name, c.Status, redact.Text(c.Detail), redact.Text(c.Fix)})
	}
	return checks, ctx.Err()
}

// begin reads the state, and tries the links that it and the flags name.
func (e *exam) begin(ctx context.Context) (state Check, err error) {
	if state, err = e.openState(ctx); err != nil {
		return state, err
	}
	if e.Connection, e.address, err = server.Recall(ctx, e.store, e.Connection, server.Address{}); err != nil {
		return state, err
	}
	if !e.Connection.NamesSite() && state.Status == OK {
		return state, errors.New("say where Moodle is: give --moodle DIR, or the --state of a server that has run")
	}
	if e.address.Public {
		e.PublicURL = cmp.Or(e.PublicURL, e.address.URL)
	}
	if e.Connection.NamesSite() {
		limited, cancel := context.WithTimeout(ctx, checkTime)
		defer cancel()
		e.links = site.Reach(limited, e.Connection.Config(e.settings))
		e.closers = append(e.closers, e.links.Close)
	} else {
		unknown := errors.New("the state does not say where Moodle is: give --moodle DIR")
		e.links = &site.Links{PHPErr: unknown}
	}
	return state, nil
}

func (e *exam) close() {
	for i := len(e.closers) - 1; i >= 0; i-- {
		_ = e.closers[i]() // Nothing was written.
	}
}

// some lists the first few items.
func some(items []string) string {
	const most = 4
	if len(items) > most {
		return fmt.Sprintf("%s; and %d more", strings.Join(items[:most], "; "), len(items)-most)
	}
	return strings.Join(items, "; ")
}
