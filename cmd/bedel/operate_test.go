package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/backup"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/bedel-mcp/bedel/server/store/storetest"
)

const siteInfo = "core_webservice_get_site_info"

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refusedWith(t *testing.T, want string, args ...string) {
	t.Helper()
	if _, stderr, code := bedel(t, args...); code != 2 || !strings.Contains(stderr, want) {
		t.Errorf("bedel %v exited with %d: %s; want %q", args, code, stderr, want)
	}
}

// keepCalling uses a key until the result is called.
func keepCalling(t *testing.T, key *servertest.Key) (stop func()) {
	done := make(chan struct{})
	var calls sync.WaitGroup
	calls.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			if _, err := key.Call(t.Context(), siteInfo, "{}"); err != nil {
				t.Error("a call meanwhile:", err)
				return
			}
		}
	})
	return func() { close(done); calls.Wait() }
}

func TestRotatingTheSecretUnderARunningServer(t *testing.T) {
	servertest.Both(t, func(t *testing.T, b *servertest.Bedel) {
		state := "--state=" + b.Store.Dir
		left, moved := b.Key(t, keys.Spec{User: "teacher", Write: true}), b.Key(t, keys.Spec{User: "teacher"})
		var upload struct {
			URL string `json:"uploadUrl"`
		}
		noError(t, json.Unmarshal([]byte(left.Text(t, "moodle_request_file_upload", `{"filename":"a.txt"}`)), &upload))
		noError(t, b.Store.Put(t.Context(), "note", "kept"))

		stop := keepCalling(t, left)
		mustBedel(t, "secret", "rotate", state)
		mustBedel(t, "secret", "rotate", state)
		stop()
		put, err := http.NewRequestWithContext(t.Context(), http.MethodPut, upload.URL, strings.NewReader("text"))
		noError(t, err)
		resp, err := http.DefaultClient.Do(put)
		noError(t, err)
		if resp.Body.Close(); resp.StatusCode/100 != 2 {
			t.Errorf("a link from before the rotation got %s", resp.Status)
		}

		moved.Issued, err = b.Keys.Rotate(t.Context(), moved.ID, nil)
		noError(t, err)
		if _, asked, code := bedel(t, "secret", "retire", state); code != 2 || !strings.Contains(asked, left.ID) || strings.Contains(asked, moved.ID) {
			t.Errorf("retiring, unconfirmed, exited with %d: %s", code, asked)
		}
		left.Text(t, siteInfo, "{}")
		mustBedel(t, "secret", "retire", "--yes", state)
		moved.Text(t, siteInfo, "{}")
		left.Refusal(t, siteInfo, "{}")
		left.Issued, err = b.Keys.Rotate(t.Context(), left.ID, nil)
		noError(t, err)
		left.Text(t, siteInfo, "{}")
		var note string
		if _, err := b.Store.Get(t.Context(), "note", &note); note != "kept" {
			t.Errorf("a stored value became %q, %v", note, err)
		}
		if list := mustBedel(t, "secret", "list", state); strings.Count(list, "\n") != 1 || !strings.HasSuffix(list, "current  2") {
			t.Errorf("the generations are %s", list)
		}
	})
}

func TestBackupAndRestore(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher"})
	key.Text(t, siteInfo, "{}")
	_, err := b.Audit.List(t.Context(), audit.Filter{}) // It writes what is pending.
	noError(t, err)
	const chosen = "[limits]\neach = 7\n"
	noError(t, os.WriteFile(filepath.Join(b.Store.Dir, "settings.toml"), []byte(chosen), 0o600))
	archive, dir := filepath.Join(t.TempDir(), "bedel.tar.gz"), filepath.Join(t.TempDir(), "restored")

	noError(t, os.WriteFile(archive, nil, 0o644)) // A failed attempt's.
	stop := keepCalling(t, key)
	mustBedel(t, "backup", "--state", b.Store.Dir, archive)
	stop()
	refusedWith(t, "exists", "backup", "--state", b.Store.Dir, archive)
	mustBedel(t, "restore", "--state", dir, archive)
	for _, path := range []string{archive, filepath.Join(dir, "secret"), filepath.Join(dir, "bedel.db")} {
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if got, _ := os.ReadFile(filepath.Join(dir, "settings.toml")); string(got) != chosen {
		t.Errorf("the settings became %q", got)
	}
	restored := storetest.OpenAt(t, dir, "")
	again := servertest.Demo(t, func(c *server.Config) { c.Store, c.Site = restored, b.Site })
	if records, err := again.Audit.List(t.Context(), audit.Filter{}); len(records) == 0 {
		t.Errorf("the audit is gone: %v", err)
	}
	if status := statusWith(t, again.Address.URL+"/mcp", key.JWT); status != http.StatusOK {
		t.Errorf("the key got %d from the restored state", status)
	}
}

func TestRestoreLosesNothing(t *testing.T) {
	source, archive := storetest.Open(t), filepath.Join(t.TempDir(), "bedel.tar.gz")
	mustBedel(t, "backup", "--state", source.Dir, archive)
	target, err := store.Open(t.Context(), t.TempDir())
	noError(t, err)
	noError(t, target.Close())
	state, own := "--state="+target.Dir, target.Secret.ID()
	expectSecret := func(dir, want string) {
		t.Helper()
		if list := mustBedel(t, "secret", "list", "--state", dir); !strings.Contains(list, want) {
			t.Errorf("%s has the secret %s, want %s", dir, list, want)
		}
	}

	refusedWith(t, "--replace", "restore", state, archive)
	serving, err := backup.Hold(target.Dir)
	noError(t, err)
	refusedWith(t, "stop it first", "restore", "--replace", state, archive)
	noError(t, serving.Close())
	whole, err := os.ReadFile(archive)
	noError(t, err)
	flipped := bytes.Clone(whole)
	flipped[len(flipped)-6]++
	for _, broken := range [][]byte{nil, []byte("not an archive"), whole[:len(whole)/2], whole[:len(whole)-4], flipped} {
		noError(t, os.WriteFile(archive+".broken", broken, 0o600))
		refusedWith(t, "nothing was changed", "restore", "--replace", state, archive+".broken")
	}
	expectSecret(target.Dir, own)

	mustBedel(t, "restore", "--replace", state, archive)
	expectSecret(target.Dir, source.Secret.ID())
	kept, _ := filepath.Glob(filepath.Join(target.Dir, "replaced-*"))
	if len(kept) != 1 {
		t.Fatalf("set aside %v", kept)
	}
	expectSecret(kept[0], own)
}

// watcher is an output that calls a function at each write.
type watcher func()

func (w watcher) Write(p []byte) (int, error) { w(); return len(p), nil }

func TestACommandAtWorkKeepsARestoreOutAndLeavesNoCopy(t *testing.T) {
	dir, archive := storetest.Open(t).Dir, filepath.Join(t.TempDir(), "bedel.tar.gz")
	mustBedel(t, "backup", "--state", dir, archive)
	looked := false
	out := watcher(func() {
		looked = true
		refusedWith(t, "stop it first", "restore", "--replace", "--state", dir, archive)
		if left, _ := filepath.Glob(filepath.Join(dir, ".backup-*")); left != nil {
			t.Errorf("a closed pipe would leave %v", left)
		}
	})
	if code := cli.Run(t.Context(), rootCommand(), []string{"backup", "--state", dir, "-"}, nil, out, t.Output()); code != 0 || !looked {
		t.Errorf("the backup exited with %d, having written: %v", code, looked)
	}
}

func TestANewerStateIsRefusedUntouched(t *testing.T) {
	st, err := store.Open(t.Context(), t.TempDir())
	noError(t, err)
	_, err = st.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
	noError(t, err)
	noError(t, st.Close())
	files := func() (all string) {
		for _, name := range []string{"secret", "bedel.db"} {
			data, err := os.ReadFile(filepath.Join(st.Dir, name))
			noError(t, err)
			all += string(data)
		}
		return all
	}
	before := files()
	for _, args := range [][]string{{"key", "list"}, {"secret", "rotate"}, {"backup", "-"}, {"serve", "--listen=127.0.0.1:0"}} {
		refusedWith(t, "newer Bedel", append(args, "--state", st.Dir)...)
		if files() != before {
			t.Fatalf("bedel %v changed the state", args)
		}
	}
}

func TestVersionAndCompletions(t *testing.T) {
	if got := mustBedel(t, "version"); !strings.HasPrefix(got, "bedel "+server.Version+" ") {
		t.Errorf("the version is %q", got)
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		if script := mustBedel(t, "completion", shell); !strings.Contains(script, "__bedel") {
			t.Errorf("%s gets %.80s", shell, script)
		}
	}
	if got := mustBedel(t, "__complete", "secret", "ro"); !strings.HasPrefix(got, "rotate\t") {
		t.Errorf("completed as %q", got)
	}
}
