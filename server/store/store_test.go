package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/server/store"
)

func open(t *testing.T, dir string) *store.Store {
	t.Helper()
	st, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { st.Close() })
	return st
}

func TestValuesSurviveReopeningAndAreEncrypted(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd name?#%")
	st := open(t, dir)
	for _, value := range []string{"first", "hunter2-in-plain"} {
		if err := st.Put(t.Context(), "dsn", value); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		data, _ := os.ReadFile(filepath.Join(dir, file.Name()))
		info, _ := file.Info()
		if strings.Contains(string(data), "hunter2") || info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v or holds the value in plain text", file.Name(), info.Mode())
		}
	}
	st.Close()

	st = open(t, dir)
	var got string
	if found, err := st.Get(t.Context(), "dsn", &got); !found || err != nil || got != "hunter2-in-plain" {
		t.Errorf("Get = %q, %v, %v", got, found, err)
	}
	if found, err := st.Get(t.Context(), "other", &got); found || err != nil {
		t.Errorf("Get of an absent name = %v, %v", found, err)
	}
}

func TestOpenRefusesWhatItWouldHarm(t *testing.T) {
	for want, damage := range map[string]func(*store.Store) error{
		"secret is missing": func(st *store.Store) error { return os.Remove(filepath.Join(st.Dir, "secret")) },
		"newer Bedel": func(st *store.Store) error {
			_, err := st.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (99999, 1)`)
			return err
		},
	} {
		st := open(t, t.TempDir())
		if err := damage(st); err != nil {
			t.Fatal(err)
		}
		if _, err := store.Open(t.Context(), st.Dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestFirstOpensAtOnceAgree(t *testing.T) {
	dir := t.TempDir()
	ids := make([]string, 4)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() {
			st, err := store.Open(t.Context(), dir)
			if err != nil {
				t.Error(err)
				return
			}
			ids[i] = st.Secret.ID()
			st.Close()
		})
	}
	group.Wait()
	for _, id := range ids {
		if id != ids[0] {
			t.Errorf("secrets differ: %v", ids)
		}
	}
}
