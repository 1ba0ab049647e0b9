// Package gateway is the one path from a key to Moodle. MCP, the command line
// and the built-in tools all call through it, so no check can be skipped:
//
//	key > policy > validate > confine > check > confirm > audit > Moodle > read back > redact > filter > shape
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/policy"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
)

// Config is what a [Gateway] is made from.
type Config struct {
	Site   *site.Site
	Store  *store.Store
	Keys   *keys.Registry
	Audit  *audit.Log
	Limits settings.Limits
	Logger *slog.Logger
	// Extensions are the built-in tools and what Bedel adds to Moodle's functions.
	Extensions []Extension
	// Withhold is [policy.Config.Withhold].
	Withhold func(*catalog.Catalog) map[string]string
}

// Gateway opens sessions for keys.
type Gateway struct {
	Policy *policy.Policy

	config     Config
	admission  *admission
	extensions map[string][]Extension
	kinds      map[string]*Kind
}

// New returns a gateway. It panics if two extensions would run one function.
func New(config Config) *Gateway {
	g := &Gateway{config: config, admission: newAdmission(config.Limits), extensions: map[string][]Extension{}, kinds: map[string]*Kind{}}
	for _, x := range append([]Extension{siteInfo}, config.Extensions...) {
		if x.Run != nil && g.runner(x.Name) != nil {
			panic("gateway: two extensions run " + x.Name)
		}
		g.extensions[x.Name] = append(g.extensions[x.Name], x)
		if x.check != nil {
			for _, kind := range x.check.Kinds {
				g.kinds[kind.Name] = kind
			}
		}
	}
	g.Policy = policy.New(config.Site, policy.Config{Builtins: Builtins(config.Extensions), Withhold: config.Withhold})
	return g
}

// Sweep deletes expired confirmations and pages. Call it now and then.
func (g *Gateway) Sweep(ctx context.Context) error {
	g.admission.forgetIdle()
	now := store.Time(new(time.Now()))
	_, confirmErr := g.config.Store.ExecContext(ctx, `DELETE FROM confirmations WHERE expires_at < ?`, now)
	_, resultErr := g.config.Store.ExecContext(ctx, `DELETE FROM results WHERE expires_at < ?`, now)
	return errors.Join(confirmErr, resultErr)
}

// available refuses while Moodle is closed. The status is polled, so it is
// confirmed before anyone is turned away.
func (g *Gateway) available(ctx context.Context) error {
	if closed(g.config.Site.Status()) == nil {
		return nil
	}
	g.refresh(ctx)
	return closed(g.config.Site.Status())
}

func (g *Gateway) refresh(ctx context.Context) {
	if err := g.config.Site.Refresh(ctx); err != nil {
		g.config.Logger.DebugContext(ctx, "could not refresh the site's state", "error", err)
	}
}

func closed(status site.Status) error {
	switch {
	case status.Upgrading:
		return errors.New("the Moodle site is waiting for its administrator to finish an upgrade: try again later")
	case status.Maintenance:
		return errors.New("the Moodle site is in maintenance: try again later")
	}
	return nil
}
