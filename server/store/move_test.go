package store_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/store"
	"github.com/bedel-mcp/bedel/server/store/storetest"
	"github.com/google/go-cmp/cmp"
)

// filled returns a state with awkward text, NULLs, a foreign key and more rows
// than one statement copies.
func filled(t *testing.T, dsn string) *store.Store {
	st := storetest.OpenAt(t, t.TempDir(), dsn)
	exec(t, st, `INSERT INTO members (id, name, email, role, password, created_at) VALUES ('m', '', '', 1, '', 1)`)
	exec(t, st, `INSERT INTO browser_sessions (digest, member_id, moodle_user_id, expires_at) VALUES ('a', 'm', 0, 1), ('b', NULL, 2, 1)`)
	check(t, st.Transact(t.Context(), func(tx *sql.Tx) error {
		for i := range 700 {
			text := awkward[i%len(awkward)]
			if _, err := tx.ExecContext(t.Context(), insertConfirmation, strconv.Itoa(i/len(awkward))+text, text, i); err != nil {
				return err
			}
		}
		return nil
	}))
	return st
}

func contents(t *testing.T, st *store.Store) []string {
	t.Helper()
	return append(column[string](t, st, `SELECT token || '/' || subject FROM confirmations ORDER BY expires_at`),
		column[string](t, st, `SELECT COALESCE(member_id, 'null') FROM browser_sessions ORDER BY digest`)...)
}

func TestMoveInEveryDirection(t *testing.T) {
	for _, from := range storetest.Engines {
		for _, to := range storetest.Engines {
			if from == "sqlite" && to == "sqlite" {
				continue
			}
			t.Run(string(from)+" to "+string(to), func(t *testing.T) {
				source, target := storetest.DSN(t, from), storetest.DSN(t, to)
				st := filled(t, source)
				running, want := storetest.OpenAt(t, st.Dir, ""), contents(t, st)
				tables, err := st.Move(t.Context(), target)
				check(t, err)
				var rows int64
				for _, table := range tables {
					rows += table.Rows
				}
				moved := storetest.OpenAt(t, st.Dir, "")
				if diff := cmp.Diff(want, contents(t, moved)); diff != "" || rows != 704 || moved.Shared() != (target != "") {
					t.Errorf("%d rows are in the %s: %s", rows, moved, diff)
				}

				if running.Put(t.Context(), "late", 1) == nil {
					t.Error("a server on the old database can still write")
				}
				if _, err := running.Get(t.Context(), "created", new(bool)); err == nil {
					t.Error("a server on the old database can still read")
				}
				if running.PingContext(t.Context()) == nil {
					t.Error("a server on the old database is still ready")
				}
				check(t, moved.PingContext(t.Context()))
				if source != "" && target != "" {
					refused(t, st.Dir, source, "left behind")
				} else if source == "" {
					_, err := moved.Move(t.Context(), "")
					check(t, err)
					if diff := cmp.Diff(want, contents(t, storetest.OpenAt(t, st.Dir, ""))); diff != "" {
						t.Errorf("after moving back: %s", diff)
					}
				}
			})
		}
	}
}

func TestAFailedMoveLosesNothing(t *testing.T) {
	onServers(t, func(t *testing.T, _ storetest.Engine, target string) {
		st := filled(t, "")
		want := contents(t, st)
		fails := func(st *store.Store, reason string) {
			t.Helper()
			if _, err := st.Move(t.Context(), target); err == nil || !strings.Contains(err.Error(), reason) {
				t.Fatalf("error = %v, want %q", err, reason)
			}
		}
		// SQLite takes values that a server cannot hold.
		exec(t, st, `INSERT INTO history VALUES ('h', 1, '', '', ?, '')`, strings.Repeat("x", 300))
		fails(st, "copying the table history")
		st = storetest.OpenAt(t, st.Dir, "")
		exec(t, st, `UPDATE history SET subject = '', at = 1.5`)
		fails(st, "copying the table history")

		st = storetest.OpenAt(t, st.Dir, "")
		if diff := cmp.Diff(want, contents(t, st)); diff != "" || st.Shared() {
			t.Errorf("the state is in the %s: %s", st, diff)
		}
		exec(t, st, `DELETE FROM history`)
		_, err := st.Move(t.Context(), target)
		check(t, err)
		fails(filled(t, ""), "already holds a state")
		fails(storetest.OpenAt(t, st.Dir, ""), "already holds a state")
	})
}

func TestCopyToFileMakesAState(t *testing.T) {
	storetest.Each(t, func(t *testing.T, dsn string) {
		st, dir := filled(t, dsn), t.TempDir()
		// A writer at work neither holds the copy up nor shows in it.
		check(t, st.Transact(t.Context(), func(tx *sql.Tx) error {
			if _, err := tx.ExecContext(t.Context(), insertConfirmation, "later", "", 0); err != nil {
				return err
			}
			_, err := st.CopyToFile(t.Context(), filepath.Join(dir, "bedel.db"))
			return err
		}))
		exec(t, st, `DELETE FROM confirmations WHERE token = 'later'`)
		check(t, os.Link(filepath.Join(st.Dir, "secret"), filepath.Join(dir, "secret")))
		if diff := cmp.Diff(contents(t, st), contents(t, storetest.OpenAt(t, dir, ""))); diff != "" {
			t.Error(diff)
		}
	})
}
