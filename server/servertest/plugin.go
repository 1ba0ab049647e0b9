package servertest

import (
	"context"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/pluginsite"
)

// swapSettings sets the site's settings, and returns what they were.
const swapSettings = `<?php
$was = [];
foreach ($input as $name => $value) {
    $was[$name] = (string) get_config('core', $name);
    set_config($name, $value);
}
return $was;`

// ConnectPlugin points a real site's local_mcpconnector at the server, so that
// people can sign in with Moodle. It skips the test if the site lacks the plugin.
func (b *Bedel) ConnectPlugin(t testing.TB) {
	t.Helper()
	if b.Site.Catalog().Function("local_mcpconnector_create_module") == nil {
		t.Skip("needs a site with local_mcpconnector")
	}
	// Moodle's own guard would keep the plugin from a server on loopback.
	var was map[string]string
	b.Moodle.Run(t, swapSettings, map[string]string{
		"curlsecurityblockedhosts": "", "curlsecurityallowedport": b.Address.URL[strings.LastIndex(b.Address.URL, ":")+1:], "guestloginbutton": "1",
	}, &was)
	t.Cleanup(func() { b.Moodle.Run(t, swapSettings, was, nil) })
	link := pluginsite.Link{Panel: b.Plugin, URL: b.Address.URL}
	check(t, link.Connect(t.Context()))
	t.Cleanup(func() { check(t, link.Disconnect(context.WithoutCancel(t.Context()))) })
}
