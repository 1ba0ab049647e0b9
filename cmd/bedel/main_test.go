package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/internal/tsclient"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

// output is a stream that a running command writes while a test reads it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func bedel(t *testing.T, args ...string) (stdout, stderr string, code int) {
	var out, errs output
	code = cli.Run(context.WithoutCancel(t.Context()), rootCommand(), args, strings.NewReader(""), &out, &errs)
	return out.String(), errs.String(), code
}

func mustBedel(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, code := bedel(t, args...)
	if code != 0 {
		t.Fatalf("bedel %v exited with %d: %s", args, code, stderr)
	}
	return strings.TrimSpace(stdout)
}

// serving runs a server command until the test ends, and returns once it is up.
func serving(t *testing.T, args ...string) (mcpURL, stdout, stderr string) {
	t.Helper()
	var out, errs output
	done := make(chan int, 1)
	go func() {
		done <- cli.Run(t.Context(), rootCommand(), append(args, "--listen", "127.0.0.1:0"), nil, &out, &errs)
	}()
	for !strings.Contains(errs.String(), "Connect a client") {
		select {
		case code := <-done:
			t.Fatalf("exited with %d: %s", code, errs.String())
		case <-time.After(10 * time.Millisecond):
		}
	}
	t.Cleanup(func() {
		if code := <-done; code != 0 {
			t.Errorf("exited with %d: %s", code, errs.String())
		}
	})
	return regexp.MustCompile(`http://\S+/mcp\b`).FindString(errs.String()), strings.TrimSpace(out.String()), errs.String()
}

func statusWith(t *testing.T, mcpURL, key string) int {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, mcpURL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode
}

func teacherCreatesGroup(t *testing.T, mcpURL, key, group string) {
	t.Helper()
	node := tsclient.Command(t, "teacher.mjs", mcpURL, group)
	node.Env = append(os.Environ(), "BEDEL_KEY="+key)
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestDemo(t *testing.T) {
	mcpURL, key, stderr := serving(t, "demo")
	if status := statusWith(t, mcpURL, key); status != http.StatusOK || !strings.Contains(stderr, "SIMULATED") {
		t.Errorf("the printed key got %d; the banner is: %s", status, stderr)
	}
	t.Run("TypeScript client", func(t *testing.T) { teacherCreatesGroup(t, mcpURL, key, "Field trip") })
}

func TestTheDemosChatHasOnlyARealModel(t *testing.T) {
	if _, _, stderr := serving(t, "demo"); !strings.Contains(stderr, "chat needs a real model") {
		t.Errorf("without a provider: %s", stderr)
	}
	t.Setenv("BEDEL_AI_KEY", "not-to-be-shown")
	_, _, stderr := serving(t, "demo", "--ai-provider", "compatible", "--ai-url", "http://model.test", "--ai-model", "m")
	if !strings.Contains(stderr, "uses m at http://model.test/v1") || strings.Contains(stderr, "not-to-be-shown") {
		t.Errorf("with a provider: %s", stderr)
	}
	if _, stderr, code := bedel(t, "demo", "--listen", "127.0.0.1:0", "--ai-provider", "openai"); code != 2 || !strings.Contains(stderr, "name the model") {
		t.Errorf("without a model: %d %s", code, stderr)
	}
}

func TestServeARealMoodle(t *testing.T) {
	moodle := moodletest.Open(t)
	moodle.School(t)
	t.Setenv("BEDEL_STATE", t.TempDir())
	t.Setenv("BEDEL_PHP", moodle.PHP.Command)
	mcpURL, _, _ := serving(t, "serve", "--moodle", moodle.Dir, "--yes")
	if _, _, again := serving(t, "serve"); strings.Contains(again, "will make") {
		t.Errorf("a second run wants changes: %s", again)
	}

	key := mustBedel(t, "key", "create", "--user", "teacher", "--write", "--name", "End to end")
	var listed []struct{ ID, Name string }
	if err := json.Unmarshal([]byte(mustBedel(t, "key", "list", "--json")), &listed); err != nil || len(listed) != 1 {
		t.Fatalf("listed %v: %v", listed, err)
	}
	id := listed[0].ID
	t.Run("TypeScript client", func(t *testing.T) {
		group := "Field trip " + rand.Text()[:6]
		teacherCreatesGroup(t, mcpURL, key, group)
		var groupID json.Number
		moodle.Run(t, `<?php return (int) $DB->get_field('groups', 'id', $input, MUST_EXIST);`, map[string]string{"name": group}, &groupID)

		remove := []string{"call", "--key", key, "core_group_delete_groups", `{"groupids":[` + groupID.String() + `]}`}
		stdout, _, code := bedel(t, remove...)
		var preview struct{ Confirm string }
		if err := json.Unmarshal([]byte(stdout), &preview); err != nil || code != 1 || !strings.Contains(stdout, group) {
			t.Fatalf("exit code %d with the preview %s", code, stdout)
		}
		mustBedel(t, append(remove, "--confirm", preview.Confirm)...)
		if got := mustBedel(t, "audit", "--key", id, "--since", "1h", "--outcome", "ok"); !strings.Contains(got, "core_group_create_groups") ||
			!strings.Contains(got, "core_group_delete_groups") {
			t.Errorf("the audit is:\n%s", got)
		}
	})

	for _, step := range []struct {
		command []string
		want    int
	}{
		{[]string{"suspend"}, http.StatusUnauthorized},
		{[]string{"resume"}, http.StatusOK},
		{[]string{"edit", "--read-only", "--tools", "core_*"}, http.StatusOK},
		{[]string{"revoke"}, http.StatusUnauthorized},
	} {
		mustBedel(t, append(append([]string{"key"}, step.command...), id)...)
		if got := statusWith(t, mcpURL, key); got != step.want {
			t.Errorf("after %v the key got %d", step.command, got)
		}
	}
}

func TestAKeyCanStandInForItsID(t *testing.T) {
	b := servertest.Demo(t)
	t.Setenv("BEDEL_STATE", b.Store.Dir)
	old, err := b.Keys.Create(t.Context(), keys.Spec{User: "teacher"})
	if err != nil {
		t.Fatal(err)
	}
	current, err := b.Keys.Rotate(t.Context(), old.ID, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, stderr, code := bedel(t, "key", "revoke", old.JWT); code != 2 || !strings.Contains(stderr, "rotated") || !strings.Contains(stderr, old.ID) {
		t.Errorf("revoking by the replaced key exited with %d: %s", code, stderr)
	}
	for _, step := range [][2]string{{"suspend", "suspended"}, {"resume", "active"}, {"revoke", "revoked"}} {
		if got := mustBedel(t, "key", step[0], current.JWT); !strings.Contains(got, old.ID) || !strings.Contains(got, step[1]) {
			t.Errorf("%s printed:\n%s", step[0], got)
		}
	}
}

func TestEachFailureToStartIsOneClearLine(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	t.Setenv("BEDEL_LISTEN", "127.0.0.1:0")
	empty := t.TempDir()
	for _, test := range []struct {
		want string
		args []string
	}{
		{"already in use", []string{"serve", "--moodle", empty, "--listen", busy.Addr().String()}},
		{"config.php", []string{"serve", "--moodle", empty}},
		{"no-such-php", []string{"serve", "--moodle", empty, "--php", "no-such-php"}},
		{"database", []string{"serve", "--catalog", "../../gen/catalog.json", "--moodle-url", "http://127.0.0.1:9",
			"--moodle-db", "mysql://u:hunter2@/m?socket=" + empty + "/none.sock"}},
		{"must be an origin", []string{"serve", "--moodle", empty, "--public-url", "bedel.example.edu"}},
		{"--trusted-proxies", []string{"serve", "--moodle", empty, "--trusted-proxies", "proxy.example.edu"}},
		{"--token is empty", []string{"key", "create", "--user", "maria", "--token", ""}},
		{`unknown command "revok"`, []string{"key", "revok", "abc"}},
		{"there is no state", []string{"key", "list"}},
	} {
		_, stderr, code := bedel(t, append(test.args, "--state", t.TempDir())...)
		if code != 2 || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, test.want) || strings.Contains(stderr, "hunter2") {
			t.Errorf("%v exited with %d: %s", test.args, code, stderr)
		}
	}
}
