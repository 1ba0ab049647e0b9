package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/bedel-mcp/bedel/server/store/storetest"
	"github.com/google/go-cmp/cmp"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(t testing.TB, st *store.Store, query string, args ...any) int64 {
	t.Helper()
	result, err := st.ExecContext(t.Context(), query, args...)
	check(t, err)
	n, err := result.RowsAffected()
	check(t, err)
	return n
}

func column[T any](t testing.TB, st *store.Store, query string, args ...any) []T {
	t.Helper()
	list, err := store.Collect(t.Context(), st, func(row store.Scanner) (v T, err error) {
		err = row.Scan(&v)
		return v, err
	}, query, args...)
	check(t, err)
	return list
}

func refused(t *testing.T, dir, dsn, want string) {
	t.Helper()
	st, err := store.OpenAt(t.Context(), dir, dsn)
	if err == nil {
		st.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("error = %v, want %q", err, want)
	}
}

func onServers(t *testing.T, test func(t *testing.T, engine storetest.Engine, dsn string)) {
	for _, engine := range storetest.Engines[1:] {
		t.Run(string(engine), func(t *testing.T) { test(t, engine, storetest.DSN(t, engine)) })
	}
}

func TestValuesSurviveReopeningAndAreEncrypted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, dsn string) {
		dir := filepath.Join(t.TempDir(), "odd name?#%")
		st := storetest.OpenAt(t, dir, dsn)
		for _, value := range []string{"first", "hunter2-in-plain"} {
			check(t, st.Put(t.Context(), "dsn", value))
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

		st = storetest.OpenAt(t, dir, "") // The directory knows its database.
		var got string
		if found, err := st.Get(t.Context(), "dsn", &got); !found || err != nil || got != "hunter2-in-plain" {
			t.Errorf("Get = %q, %v, %v", got, found, err)
		}
		if found, err := st.Get(t.Context(), "other", &got); found || err != nil {
			t.Errorf("Get of an absent name = %v, %v", found, err)
		}
	})
}

func TestOpenRefusesWhatItWouldHarm(t *testing.T) {
	storetest.Each(t, func(t *testing.T, dsn string) {
		st := storetest.OpenAt(t, t.TempDir(), dsn)
		// A migration is due, and a refusal must not run it.
		exec(t, st, `DELETE FROM goose_db_version WHERE version_id >= 8`)
		exec(t, st, `DROP TABLE audit_totals`)
		exec(t, st, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (99999, TRUE)`)
		refused(t, st.Dir, dsn, "newer Bedel")
		exec(t, st, `DELETE FROM goose_db_version WHERE version_id = 99999`)
		if _, err := store.OpenAsIs(t.Context(), st.Dir); !errors.Is(err, store.ErrOlder) {
			t.Errorf("OpenAsIs gave %v", err)
		}

		path := filepath.Join(st.Dir, "secret")
		check(t, os.WriteFile(path, []byte(strings.Repeat("another ", 8)), 0o600))
		refused(t, st.Dir, dsn, "another secret")
		check(t, os.Remove(path))
		refused(t, st.Dir, dsn, "secret is missing")
		if dsn != "" {
			replica := t.TempDir()
			refused(t, replica, dsn, "secret is missing")
			if files, _ := os.ReadDir(replica); len(files) > 0 {
				t.Errorf("the refused replica was given %v", files)
			}
		}
		if _, err := os.Stat(path); err == nil {
			t.Error("a fresh secret was made")
		}
		if _, err := st.ExecContext(t.Context(), `DELETE FROM audit_totals`); err == nil {
			t.Error("the database was migrated")
		}
	})
}

func files(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	all := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
		all[entry.Name()] = secret.Digest(string(data))
	}
	return all
}

func TestANewerFileKeepsEveryByte(t *testing.T) {
	st := storetest.OpenAt(t, t.TempDir(), "")
	exec(t, st, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (99999, TRUE)`)
	// A copy of open files is what a killed server leaves. The version is only in the journal.
	killed, unindexed := t.TempDir(), t.TempDir()
	check(t, errors.Join(os.CopyFS(killed, os.DirFS(st.Dir)), os.CopyFS(unindexed, os.DirFS(st.Dir)), st.Close()))
	check(t, os.Remove(filepath.Join(unindexed, "bedel.db-shm")))
	for name, dir := range map[string]string{"stopped": st.Dir, "killed": killed, "unindexed": unindexed} {
		before := files(t, dir)
		refused(t, dir, "", "newer Bedel")
		after := files(t, dir)
		if dir == unindexed {
			delete(after, "bedel.db-shm") // SQLite reads no journal without one.
		}
		if diff := cmp.Diff(before, after); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestOnlyAServerStartsAState(t *testing.T) {
	storetest.Each(t, func(t *testing.T, dsn string) {
		dir := t.TempDir()
		if dsn == "" {
			check(t, os.WriteFile(filepath.Join(dir, "bedel.db"), nil, 0o600))
		}
		if _, err := store.OpenExisting(t.Context(), dir, dsn); err == nil || !strings.Contains(err.Error(), "holds no state") {
			t.Errorf("error = %v", err)
		}
		if _, made := files(t, dir)["secret"]; made {
			t.Error("a secret was made")
		}
	})
}

func TestALostAddressIsNotAFreshState(t *testing.T) {
	onServers(t, func(t *testing.T, _ storetest.Engine, dsn string) {
		dir := storetest.OpenAt(t, t.TempDir(), dsn).Dir
		check(t, os.Truncate(filepath.Join(dir, "state-db"), 0))
		refused(t, dir, "", "state-db is empty")
		storetest.OpenAt(t, dir, dsn)
		if !storetest.OpenAt(t, dir, "").Shared() {
			t.Error("the address was not remembered again")
		}
	})
}

func TestOpenNeverStartsAfreshByMistake(t *testing.T) {
	onServers(t, func(t *testing.T, engine storetest.Engine, empty string) {
		refused(t, storetest.OpenAt(t, t.TempDir(), "").Dir, empty, "bedel state move")
		other := storetest.DSN(t, engine)
		st := storetest.OpenAt(t, t.TempDir(), other)
		refused(t, st.Dir, empty, "is empty")
		exec(t, st, `ALTER TABLE named_values RENAME TO mdl_config`)
		refused(t, t.TempDir(), other, "not Bedel's, such as mdl_config")
	})
}

func TestErrorsLeaveOutThePassword(t *testing.T) {
	nowhere := t.TempDir()
	for dsn, want := range map[string]string{
		"mysql://u:hunter2@/db?socket=" + nowhere + "/s":       "cannot reach",
		"postgres://u:hunter2@/db?socket=" + nowhere:           "cannot reach",
		"mysql://u:hunter2@/db?ssl=x&socket=" + nowhere + "/s": "unusable",
		"host=x password=hunter2":                              "malformed",
	} {
		refused(t, t.TempDir(), dsn, want)
	}
}

func TestFirstOpensAtOnceAgree(t *testing.T) {
	storetest.Each(t, func(t *testing.T, dsn string) {
		dir := t.TempDir()
		ids := make([]string, 4)
		var group sync.WaitGroup
		for i := range ids {
			group.Go(func() {
				st, err := store.OpenAt(t.Context(), dir, dsn)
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
	})
}

func TestMySQLFinishesAnInterruptedMigration(t *testing.T) {
	st := storetest.OpenAt(t, t.TempDir(), storetest.DSN(t, "mysql"))
	exec(t, st, `DELETE FROM goose_db_version WHERE version_id > 0`)
	exec(t, st, `DROP TABLE audit_totals`)
	exec(t, storetest.OpenAt(t, st.Dir, ""), `DELETE FROM audit_totals`)
}
