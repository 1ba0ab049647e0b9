package main

import (
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
)

func TestPluginConnectAndUninstall(t *testing.T) {
	moodle := moodletest.Open(t)
	var site struct{ Installed, Guarded bool }
	moodle.Run(t, `<?php return ['installed' => (bool) get_config('local_mcpconnector', 'version'),
		'guarded' => str_contains($CFG->curlsecurityblockedhosts, '127.0.0.0/8')];`, nil, &site)
	if !site.Installed || !site.Guarded {
		t.Skip("needs local_mcpconnector, and Moodle's default guard on outbound requests")
	}
	setting := func(name string) (value string) {
		moodle.Run(t, `<?php return (string) get_config('local_mcpconnector', $input['name']);`, map[string]string{"name": name}, &value)
		return value
	}
	state, before := t.TempDir(), setting("panel_secret")
	t.Run("connect", func(t *testing.T) {
		mcpURL, _, _ := serving(t, "serve", "--moodle", moodle.Dir, "--state", state, "--yes")
		for _, changes := range []bool{true, false} {
			_, stderr, code := bedel(t, "plugin", "connect", "--state", state, "--yes")
			if code == 0 || !strings.Contains(stderr, "the entry 127.0.0.0/8") || strings.Contains(stderr, "will make these changes") != changes ||
				strings.Contains(stderr, setting("panel_secret")) {
				t.Errorf("exit %d:\n%s", code, stderr)
			}
		}
		if got := setting("mcp_url"); got != mcpURL {
			t.Errorf("mcp_url is %q", got)
		}
	})
	mustBedel(t, "uninstall", "--state", state, "--yes")
	if setting("panel_secret") != before || setting("panel_url") == "" {
		t.Error("uninstalling did not put the plugin's settings back")
	}
}
