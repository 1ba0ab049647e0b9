package panel

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/site"
)

// link is the state of one link between Bedel and Moodle.
type link struct {
	name   string
	tone   ui.Tone
	detail string
}

const probeTime = 3 * time.Second

// health tries each link now, the REST server with probe.
func (p *panel) health(ctx context.Context, probe func(context.Context) error) []link {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	restErr := make(chan error, 1)
	go func() { restErr <- probe(ctx) }()
	databaseErr := p.Site.DB.Ping(ctx)
	_, servicesErr := p.Site.Services(ctx)
	status, cat := p.Site.Status(), p.Site.Catalog()

	checked := func(name, fine string, err error) link {
		if err != nil {
			return link{name, ui.Bad, redact.Text(err.Error())}
		}
		return link{name, ui.Good, fine}
	}
	optional := func(name string, on bool, with, without string) link {
		if on {
			return link{name, ui.Good, with}
		}
		return link{name, ui.Plain, without}
	}
	web := checked(tr(ctx, "link_rest"), tr(ctx, "link_rest_ok"), <-restErr)
	if status.Maintenance || status.Upgrading {
		web.tone, web.detail = ui.Warning, tr(ctx, "link_maintenance")
	}
	functions := checked(tr(ctx, "catalogue"), tr(ctx, "link_catalogue_ok", "Release", cat.Release, "Count", len(cat.Functions)), status.CatalogErr)
	if functions.tone == ui.Good && len(cat.Skipped) > 0 {
		functions.tone, functions.detail = ui.Warning, functions.detail+" "+tr(ctx, "link_skipped", "Count", len(cat.Skipped))
	}
	return []link{
		web,
		checked(tr(ctx, "link_database"), tr(ctx, "link_database_ok"), databaseErr),
		checked(tr(ctx, "link_services"), tr(ctx, "link_services_ok"), servicesErr),
		functions,
		optional(tr(ctx, "link_php"), p.Site.Admin != nil, tr(ctx, "link_php_on"), tr(ctx, "link_php_off")),
		optional(tr(ctx, "link_plugin"), p.config.Moodle.Available(ctx), tr(ctx, "link_plugin_on"), tr(ctx, "link_plugin_off")),
	}
}

const (
	nobodysToken = "bedelhealthcheck"
	noSuchToken  = "invalidtoken"
)

// probeREST calls as nobody. A working server answers that it has no such token,
// and logs a failed login.
func (p *panel) probeREST(ctx context.Context) error {
	return site.ProbeREST(ctx, p.Site.REST)
}

// probeQuietly leaves Moodle's log alone while all seems well.
func (p *panel) probeQuietly(ctx context.Context) error {
	settings, err := p.Site.DB.Settings(ctx, "webserviceprotocols")
	if err == nil && slices.Contains(strings.Split(settings["webserviceprotocols"], ","), "rest") && p.checksTokens(ctx) {
		return nil
	}
	return p.probeREST(ctx)
}

// checksTokens asks the upload script, which gets as far as the token only if
// web services are on, and logs nothing.
func (p *panel) checksTokens(ctx context.Context) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.Site.REST.URL()+"/webservice/upload.php?token="+nobodysToken, http.NoBody)
	if err != nil {
		return false
	}
	resp, err := p.Site.REST.Transport().RoundTrip(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	var refusal struct {
		Code string `json:"errorcode"`
	}
	return json.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(&refusal) == nil && refusal.Code == noSuchToken
}
