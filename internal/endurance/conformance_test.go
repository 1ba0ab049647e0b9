package endurance

import (
	"encoding/json"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/internal/process"
)

const suite = "node_modules/.bin/conformance"

// inapplicable gives the reason for each scenario, or scenario/check, that cannot judge
// Bedel. Whatever is not named here must pass, so a newer suite's additions count.
var inapplicable = []struct {
	names  *regexp.Regexp
	reason string
}{
	{regexp.MustCompile(`^(prompts-|resources-|sep-2164-|completion-|logging-)|^caching/sep-2549-(prompts|resources)-`),
		"Bedel declares only tools"},
	{regexp.MustCompile(`^(tools-call-|elicitation-|json-schema-|input-required-result-)`),
		"calls a fixture tool or prompt of the suite's own reference server"},
	{regexp.MustCompile(`^server-stateless/sep-2575-(server-rejects-undeclared-capability|missing-capability-http-400|http-server-no-independent-requests-on-stream|server-no-log-without-loglevel)$`),
		"calls a fixture tool or prompt of the suite's own reference server"},
	{regexp.MustCompile(`^server-stateless/.*-list-changed-on-subscription$`), "Bedel declares no list changes"},
	{regexp.MustCompile(`^http-custom-header-`), "no tool has an x-mcp-header parameter"},
	{regexp.MustCompile(`^(server-session-lifecycle|server-sse-polling)/|^server-sse-multiple-streams/.*-session$`), "Bedel keeps no sessions"},
}

func excuse(name string) string {
	for _, rule := range inapplicable {
		if rule.names.MatchString(name) {
			return rule.reason
		}
	}
	return ""
}

// startDemo returns the address of a `bedel demo` behind a proxy that adds its key,
// because the suite sends none. Host and Origin pass unchanged.
func startDemo(t *testing.T) string {
	var key lockedBuffer
	cmd := exec.Command(*binary, "demo", "--listen", "127.0.0.1:0")
	cmd.Stdout = &key
	demo, err := process.Start(cmd, io.Discard)
	check(t, err)
	t.Cleanup(func() { demo.End(os.Interrupt) })
	until(t, func() bool { return strings.HasSuffix(key.String(), "\n") }, func() string { return "the demo's key" })
	target, err := url.Parse(demo.URL)
	check(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -time.Nanosecond, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+strings.TrimSpace(key.String()))
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL + "/mcp"
}

var resultDirectory = regexp.MustCompile(`^server-(.*)-\d{4}-\d\d-\d\dT.*$`)

func TestConformance(t *testing.T) {
	needBinary(t)
	if _, err := os.Stat(suite); err != nil {
		t.Skip("needs the conformance suite: run `make conformance`")
	}
	address := startDemo(t)
	for _, revision := range []string{"2026-07-28", "2025-11-25"} {
		t.Run(revision, func(t *testing.T) {
			dir := t.TempDir()
			// It exits with 1 because of the scenarios that do not apply.
			out, err := exec.CommandContext(t.Context(), suite, "server", "--url", address, "--suite", "all", "--spec-version", revision, "-o", dir).CombinedOutput()
			results, _ := os.ReadDir(dir)
			if len(results) == 0 {
				t.Fatalf("the suite did not run; it needs Node 22 or later: %v\n%s", err, out)
			}
			passed, scenarios, excused := 0, []string{}, map[string][]string{}
			for _, result := range results {
				scenario := resultDirectory.ReplaceAllString(result.Name(), "$1")
				var checks []struct{ ID, Status, ErrorMessage string }
				data, err := os.ReadFile(filepath.Join(dir, result.Name(), "checks.json"))
				check(t, err)
				check(t, json.Unmarshal(data, &checks))
				for _, c := range checks {
					switch reason := excuse(scenario + "/" + c.ID); {
					case reason != "":
						excused[reason] = append(excused[reason], scenario)
					case c.Status == "SUCCESS":
						passed, scenarios = passed+1, append(scenarios, scenario)
					case c.Status != "INFO":
						t.Errorf("%s/%s: %s %s", scenario, c.ID, c.Status, c.ErrorMessage)
					}
				}
			}
			if t.Logf("%d checks passed in %v", passed, slices.Compact(scenarios)); !slices.Contains(scenarios, "tools-list") {
				t.Error("the tools were never listed")
			}
			for reason, names := range excused {
				t.Logf("not counted, in whole or part (%s): %v", reason, slices.Compact(names))
			}
		})
	}
}
