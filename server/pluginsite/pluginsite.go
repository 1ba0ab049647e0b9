// Package pluginsite looks after local_mcpconnector on the site: it points the
// plugin at Bedel, reports a plugin that differs from the pinned one, and makes
// up for what its functions leave unchecked.
package pluginsite

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/bedel-mcp/bedel/server/site"
)

//go:embed plugin.php
var script string

// Link joins the plugin of a panel's site to that panel.
type Link struct {
	Panel *pluginapi.Handler
	// URL is the panel's origin.
	URL string
}

// Plan is what connecting would do.
type Plan struct {
	// Steps are the changes in Moodle. A connected plugin needs none.
	Steps []string `json:"steps"`
	// Obstacles are the settings of Moodle's outbound-request guard that keep it
	// from calling Bedel. Bedel never changes them.
	Obstacles []string `json:"obstacles"`
	// Notes are what else the administrator should know.
	Notes []string `json:"notes"`
}

// request is the input of plugin.php.
type request struct {
	Action string `json:"action"`
	Apply  bool   `json:"apply"`
	URL    string `json:"url"`
	pluginapi.Connection
	// Keys are the ids of the keys that the plugin made here.
	Keys []string `json:"keys"`
}

func (l Link) run(ctx context.Context, req request, output any) error {
	made, err := l.Panel.Keys.List(ctx, keys.Filter{Origin: keys.Plugin})
	if err != nil {
		return err
	}
	req.URL, req.Keys = l.URL, []string{}
	for _, key := range made {
		req.Keys = append(req.Keys, key.ID)
	}
	return l.Panel.Site.RunScript(ctx, script, req.Apply, req, output)
}

// connect uses the stored credentials, so that doing it twice changes nothing.
func (l Link) connect(ctx context.Context, apply bool) (plan Plan, err error) {
	if l.URL == "" {
		return plan, errors.New("this server has no address yet: run `bedel serve --moodle DIR --public-url URL` first")
	}
	connection, err := pluginapi.LoadConnection(ctx, l.Panel.Store)
	if errors.Is(err, pluginapi.ErrNotConnected) {
		if connection, err = pluginapi.NewConnection(), nil; apply {
			err = connection.Save(ctx, l.Panel.Store)
		}
	}
	if err == nil {
		err = l.run(ctx, request{Action: "connect", Apply: apply, Connection: connection}, &plan)
	}
	return plan, err
}

// Plan returns what [Link.Connect] would do, and changes nothing.
func (l Link) Plan(ctx context.Context) (Plan, error) {
	plan, err := l.connect(ctx, false)
	if !strings.HasPrefix(l.URL, "https://") {
		plan.Notes = append(plan.Notes, l.URL+" is not https, so Moodle sends its users' tokens to it unencrypted, and the plugin transfers no files: put Bedel behind TLS, give `bedel serve` that --public-url, and connect again")
	}
	cat := l.Panel.Site.Catalog()
	for _, line := range contract.Differences(cat) {
		plan.Notes = append(plan.Notes, fmt.Sprintf("The plugin differs from release %s: %s", contract.Release, line))
	}
	withheld := contract.Withheld(cat)
	for _, f := range cat.Functions {
		if why := withheld[f.Name]; why != "" {
			plan.Notes = append(plan.Notes, f.Name+" is not offered: "+why)
		}
	}
	return plan, err
}

// Connect gives the plugin the panel's address and credentials, and completes
// its services. A running server needs no restart.
func (l Link) Connect(ctx context.Context) error {
	_, err := l.connect(ctx, true)
	return err
}

// Verify has Moodle check its licence with the panel, which the plugin insists
// on before it makes keys. The server must be running.
func (l Link) Verify(ctx context.Context) error {
	var problem string
	if err := l.run(ctx, request{Action: "verify", Apply: true}, &problem); err != nil || problem == "" {
		return err
	}
	return fmt.Errorf("the plugin could not verify its licence at %s (%s): check that `bedel serve` is running with this state and that Moodle's host reaches it, then connect again", l.URL, problem)
}

// DisconnectPlan returns what [Link.Disconnect] would change, in plain lines.
func (l Link) DisconnectPlan(ctx context.Context) (steps []string, err error) {
	err = l.run(ctx, request{Action: "disconnect"}, &steps)
	return steps, err
}

// Disconnect undoes [Link.Connect], and revokes the plugin's keys.
func (l Link) Disconnect(ctx context.Context) error {
	if err := l.run(ctx, request{Action: "disconnect", Apply: true}, nil); err != nil {
		return err
	}
	if err := (pluginapi.Connection{}).Save(ctx, l.Panel.Store); err != nil {
		return err
	}
	_, err := l.Panel.RevokeAll(ctx, time.Now())
	return err
}

// Watch logs how the site's plugin differs from the pinned one, at once and
// after each upgrade, until ctx ends.
func Watch(ctx context.Context, s *site.Site, log *slog.Logger) {
	ticker := time.NewTicker(5 * time.Second)
	defer ticker.Stop()
	var checked *catalog.Catalog
	for {
		if cat := s.Catalog(); cat != checked {
			checked = cat
			for _, line := range contract.Differences(cat) {
				log.WarnContext(ctx, "local_mcpconnector differs from the release that Bedel knows", "release", contract.Release, "difference", line)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
