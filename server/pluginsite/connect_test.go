package pluginsite_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/pluginsite"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/google/go-cmp/cmp"
)

type pluginState struct {
	Settings map[string]string
	// Services gives each one's count of the plugin's functions, and its file switches.
	Services map[string]string
}

func (r *rig) state(t *testing.T) (s pluginState) {
	r.Moodle.Run(t, `<?php $services = [];
		foreach ($DB->get_records_select('external_services', "shortname LIKE 'mcpconnector%'") as $s) {
			$own = $DB->count_records_select('external_services_functions', "externalserviceid = ? AND functionname LIKE 'local_mcpconnector%'", [$s->id]);
			$services[$s->shortname] = "$own $s->downloadfiles $s->uploadfiles";
		}
		return ['settings' => get_config('local_mcpconnector'), 'services' => $services];`, nil, &s)
	return s
}

func TestConnectAndDisconnect(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	check(t, r.link.Disconnect(ctx)) // An earlier run may have left the plugin connected.
	before := r.state(t)

	guard := map[string]any{"curlsecurityblockedhosts": "10.0.0.0/8\r\n127.0.0.0/8", "curlsecurityallowedport": "443\n80"}
	r.configure(t, guard)
	plan, err := r.link.Plan(ctx)
	check(t, err)
	if len(plan.Obstacles) != 2 || !strings.HasPrefix(plan.Obstacles[0], "curlsecurityblockedhosts") || !strings.HasSuffix(plan.Obstacles[0], "the entry 127.0.0.0/8") ||
		!strings.HasPrefix(plan.Obstacles[1], "curlsecurityallowedport") || !strings.HasSuffix(plan.Obstacles[1], r.port()) {
		t.Errorf("obstacles: %q", plan.Obstacles)
	}
	if diff := cmp.Diff(before, r.state(t)); diff != "" || len(plan.Steps) == 0 {
		t.Fatalf("planning gave %q and changed:\n%s", plan.Steps, diff)
	}
	check(t, r.link.Connect(ctx))
	if err := r.link.Verify(ctx); err == nil {
		t.Error("the licence was verified through a closed guard")
	}
	stored, err := r.Site.DB.Settings(ctx, "curlsecurityblockedhosts", "curlsecurityallowedport")
	check(t, err)
	for name, want := range guard {
		if stored[name] != want {
			t.Errorf("%s became %q", name, stored[name])
		}
	}

	r.connect(t)
	check(t, r.link.Verify(ctx))
	connected := r.state(t)
	if connected.Settings["panel_url"] != r.link.URL || connected.Settings["mcp_url"] != r.link.URL+"/mcp" || connected.Settings["license_status"] != "ok" ||
		connected.Services["mcpconnector_editingteacher"] != "24 1 1" || connected.Services["mcpconnector_student"] != "0 1 1" {
		t.Errorf("connected: %+v", connected)
	}
	if plan, err = r.link.Plan(ctx); err != nil || len(plan.Steps)+len(plan.Obstacles) > 0 {
		t.Errorf("a second plan is %+v, %v", plan, err)
	}
	if differences := contract.Differences(r.Site.Catalog()); differences != nil {
		t.Errorf("the site's plugin differs: %q", differences)
	}

	check(t, r.link.Disconnect(ctx))
	if before.Settings["panel_url"] == "" {
		before.Settings["panel_url"] = r.link.URL
	}
	if diff := cmp.Diff(before, r.state(t)); diff != "" {
		t.Errorf("disconnecting left:\n%s", diff)
	}
	if steps, err := r.link.DisconnectPlan(ctx); err != nil || len(steps) > 0 {
		t.Errorf("left to undo: %q, %v", steps, err)
	}

	// As if the plugin had had no panel_url, without ever giving it none.
	check(t, r.link.Connect(ctx))
	r.Moodle.Run(t, `<?php $record = json_decode(get_config('local_bedel', 'plugin'), true);
		$record['settings']['panel_url'] = null;
		set_config('plugin', json_encode($record), 'local_bedel');`, nil, nil)
	check(t, r.link.Disconnect(ctx))
	if left := r.state(t).Settings; left["panel_url"] != r.link.URL || left["panel_secret"] != before.Settings["panel_secret"] {
		t.Errorf("with no earlier panel, disconnecting left %v", left)
	}
	r.Moodle.Run(t, `<?php set_config('panel_url', $input['panel_url'], 'local_mcpconnector');`, before.Settings, nil)
}

func TestWatchReportsADifferentPlugin(t *testing.T) {
	cat := &catalog.Catalog{Functions: contract.Functions().Functions[1:]}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var log bytes.Buffer
	pluginsite.Watch(ctx, site.New("", nil, nil, nil, cat), slog.New(slog.NewTextHandler(&log, nil)))
	if !strings.Contains(log.String(), "add_random_questions is missing") {
		t.Errorf("logged %q", log.String())
	}
}
