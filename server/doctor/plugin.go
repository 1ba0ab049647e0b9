package doctor

import (
	"context"
	"errors"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/bedel-mcp/bedel/server/pluginsite"
)

func (e *exam) plugin(ctx context.Context) Check {
	if e.site == nil {
		return skipped("it needs the catalogue")
	}
	const connect = "run `bedel plugin connect` while the server is up"
	settings, err := e.site.DB.PluginSettings(ctx, "local_mcpconnector")
	if err != nil {
		return failure(err, "mend the database's check first")
	} else if settings["version"] == "" {
		return skipped("local_mcpconnector is not installed; it is optional")
	}
	if _, err = pluginapi.LoadConnection(ctx, e.store); err != nil && !errors.Is(err, pluginapi.ErrNotConnected) {
		return failure(err, connect)
	}
	e.connected = err == nil

	var plan pluginsite.Plan
	if origin := e.origin(); origin != "" && e.site.Admin != nil {
		registry, err := keys.NewRegistry(ctx, e.store)
		if err != nil {
			return failure(err, "mend the state's check first")
		}
		panel := &pluginapi.Handler{Store: e.store, Site: e.site, Keys: keys.NewService(registry, e.site, nil)}
		if plan, err = (pluginsite.Link{Panel: panel, URL: origin}).Plan(ctx); err != nil {
			return failure(err, connect)
		}
		e.obstacles = append([]string{}, plan.Obstacles...)
	}
	switch differences := contract.Differences(e.site.Catalog()); {
	case e.connected && len(plan.Steps) > 0:
		return failed("the connection has this to repair: "+some(plan.Steps), connect)
	case len(differences) > 0:
		return warning("the plugin is not the release that Bedel knows: "+some(differences), "install release "+contract.Release+" of local_mcpconnector, or upgrade Bedel")
	case !e.connected:
		return warning("local_mcpconnector is installed, but not connected to this server", "to give out keys and sign in through Moodle, "+connect)
	case settings["license_status"] != "ok":
		return failed("the plugin has not verified its licence, so it makes no keys", connect)
	}
	return ok("release %s is connected", contract.Release)
}

func (e *exam) guard(context.Context) Check {
	if e.obstacles == nil {
		return skipped("it applies only to the plugin, and needs PHP and Bedel's address")
	}
	if len(e.obstacles) == 0 {
		return ok("Moodle may call %s", e.origin())
	}
	check := failed("Moodle may not call "+e.origin()+": "+some(e.obstacles), "serve Bedel at a --public-url that the guard allows, or change that setting")
	if !e.connected {
		check.Status = Warning
	}
	return check
}
