package introspect_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/generator/introspect"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/internal/moodletest/testplugin"
	"github.com/google/go-cmp/cmp"
)

func wantOneLine(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

func TestBadCommands(t *testing.T) {
	for command, want := range map[string]string{
		"no-such-php": "no-such-php was not found",
		`php "`:       "balanced quotes",
		"php | tee":   "no shell operators",
		"true":        "docker exec -i",
		"cat":         "did not run the script",
		`sh -c "echo no such container >&2; exit 3"`: "no such container",
	} {
		php := introspect.PHP{Command: command, Dir: t.TempDir()}
		wantOneLine(t, php.Run(t.Context(), "<?php", map[string]string{"password": "hunter2"}, nil), want)
	}
}

func TestWrongDirectory(t *testing.T) {
	if _, err := exec.LookPath("php"); err != nil {
		t.Skip("needs php")
	}
	dir := t.TempDir()
	wantOneLine(t, (&introspect.PHP{Dir: dir}).Run(t.Context(), "<?php", nil, nil), "is not a Moodle directory")
	wantOneLine(t, (&introspect.PHP{Dir: filepath.Join(dir, "it's gone")}).Run(t.Context(), "<?php", nil, nil), "it's gone is not a directory")

	if err := os.CopyFS(dir, fstest.MapFS{"lib/setup.php": {}, "config.php": {Data: []byte("$CFG->dbpass = 'hunter2';")}}); err != nil {
		t.Fatal(err)
	}
	wantOneLine(t, (&introspect.PHP{Dir: dir}).Run(t.Context(), "<?php", nil, nil), "config.php did not load Moodle")
}

func TestSource(t *testing.T) {
	_, err := (&introspect.Source{}).Load(t.Context())
	wantOneLine(t, err, "--catalog FILE")
	both := introspect.Source{PHP: introspect.PHP{Dir: "site"}, File: "../../gen/catalog.json"}
	_, err = both.Load(t.Context())
	wantOneLine(t, err, "not both")
	t.Setenv("BEDEL_MOODLE", "site")
	for _, s := range []introspect.Source{both, {Fallback: gen.Catalog}} {
		if c, err := s.Load(t.Context()); err != nil || c.Function("core_course_get_contents") == nil {
			t.Errorf("file %q: %v", s.File, err)
		}
	}
}

func TestRun(t *testing.T) {
	site := moodletest.Open(t)
	const text = "'\"?> $x \\ \n é {{request}}"
	var got struct {
		Text    string
		AsOwner bool
	}
	site.Run(t, `<?php
		echo '{"result":1}'; ob_start(); echo 'left open';
		register_shutdown_function(fn() => print('late'));
		return ['text' => $input['text'], 'asowner' => !fileowner($CFG->dataroot) || fileowner(make_request_directory()) !== 0];`,
		map[string]string{"text": text}, &got)
	if got.Text != text || !got.AsOwner {
		t.Errorf("got %+v", got)
	}
	for script, want := range map[string]string{
		`throw new coding_exception("two\nlines");`: "two lines",
		`class a implements Countable {}`:           "PHP fatal error",
		`exit('goodbye');`:                          "goodbye",
		`return (;`:                                 "syntax error",
		`$DB->get_records_sql('SELECT nope FROM {user} WHERE id > 0 AND password = ?', ['hunter2']);`: "dmlreadexception",
	} {
		wantOneLine(t, site.PHP.Run(t.Context(), "<?php "+script, nil, nil), want)
	}
}

func TestMaintenance(t *testing.T) {
	site := moodletest.Open(t)
	site.Run(t, `<?php touch("$CFG->dataroot/climaintenance.html");`, nil, nil)
	if _, err := introspect.Catalog(t.Context(), site.PHP); !errors.Is(err, introspect.ErrMaintenance) {
		t.Errorf("got %v", err)
	}
	if err := site.PHP.RunDuringUpgrade(t.Context(), `<?php unlink("$CFG->dataroot/climaintenance.html");`, nil, nil); err != nil {
		t.Fatal(err)
	}
}

func TestAwkwardPlugin(t *testing.T) {
	site := moodletest.Open(t)
	if os.Getenv("BEDEL_PHP") != "" {
		t.Skip("needs the site's files on this machine")
	}
	before := site.Catalog(t)
	testplugin.Copy(t, site.Dir)
	if _, err := introspect.Catalog(t.Context(), site.PHP); !errors.Is(err, introspect.ErrUpgradePending) {
		t.Errorf("before the upgrade: got %v", err)
	}
	testplugin.Install(t, site.Dir)
	c := site.Catalog(t)

	var added []string
	for _, f := range c.Functions {
		if old := before.Function(f.Name); old == nil {
			added = append(added, f.Name)
		} else if !cmp.Equal(old, f) {
			t.Errorf("%s differs between runs", f.Name)
		}
	}
	if !slices.Equal(added, testplugin.Working) || len(c.Functions) != len(before.Functions)+len(added) {
		t.Fatalf("added %v, skipped %v", added, c.Skipped)
	}
	for i, reason := range []string{"external_function_parameters", "licence expired", "PHP fatal error"} {
		if !slices.ContainsFunc(c.Skipped, func(s catalog.Skipped) bool {
			return s.Name == testplugin.Broken[i] && strings.Contains(s.Reason, reason)
		}) {
			t.Errorf("%s is not skipped for %q: %v", testplugin.Broken[i], reason, c.Skipped)
		}
	}
	for _, f := range c.Function(testplugin.Prefix + "computed").Params.Fields {
		if want := map[string]string{"limit": "20"}[f.Name]; string(f.Default) != want || f.Presence != catalog.Defaulted {
			t.Errorf("%s has the default %q, want %q", f.Name, f.Default, want)
		}
	}
	if odd := c.Function(testplugin.Prefix + "odd").Returns; odd.Field("7") == nil || odd.Field("new\nline */") == nil {
		t.Errorf("odd names were lost: %s", c.Function(testplugin.Prefix+"odd").OutputSchema())
	}
	_, err := c.Function(testplugin.Prefix + "move").Check(map[string]any{"from": int64(1), "to": int64(2)})
	wantOneLine(t, err, "note is required")

	client := site.Client(t, "admin")
	tree := strings.Repeat(`{"items":[`, 8) + "7" + strings.Repeat("]}", 8)
	for _, tt := range []struct{ name, args, want string }{
		{"set_note", `{"Note":42}`, `null`},
		{"get_note", `{}`, `{"note":"42"}`},
		{"noisy", `{}`, `{"note":"done"}`},
		{"deep", `{"tree":` + tree + `}`, tree},
		{"keywords", `{"func":"3"}`, `"func":3`},
		{"odd", `{"data":{"7":"a","with space":"b"}}`, `"with space":"b"`},
	} {
		got, err := call(t, client, c.Function(testplugin.Prefix+tt.name), tt.args)
		if err != nil || !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, %v; want %s", tt.name, got, err, tt.want)
		}
	}
	_, err = call(t, client, c.Function(testplugin.Prefix+"html"), `{}`)
	if refusal, ok := errors.AsType[*rest.Error](err); !ok || refusal.Code != "invalidresponse" {
		t.Errorf("html: got %v", err)
	}
}

// call goes the whole way that the catalogue serves, from JSON to JSON.
func call(t *testing.T, client *rest.Client, f *catalog.Function, arguments string) (string, error) {
	args, err := catalog.ParseArguments([]byte(arguments))
	if err == nil {
		args, err = f.Check(args)
	}
	if err != nil {
		return "", err
	}
	reply, err := client.Call(t.Context(), rest.Request{Function: f.Name, Args: args})
	if err != nil {
		return "", err
	}
	result, err := f.Returns.Decode(reply.JSON)
	text, _ := json.Marshal(result)
	return string(text), err
}
