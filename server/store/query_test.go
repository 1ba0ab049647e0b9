package store_test

import (
	"database/sql"
	"errors"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/server/store"
	"github.com/bedel-mcp/bedel/server/store/storetest"
	"github.com/google/go-cmp/cmp"
)

// awkward are ids that some engine would refuse, change or take for one another.
var awkward = []string{"", " ", "a", "A", "a ", "a  ", "á", "a\x00", "a\x00b", "\xff\xfe", "\ufffd", "a\U0010fe00", strings.Repeat("\x00", 250), "😀", "😁", `'?\`, "$1"}

const insertConfirmation = `INSERT INTO confirmations (token, subject, expires_at) VALUES (?, ?, ?)`

func TestStatementsMeanTheSameOnEveryEngine(t *testing.T) {
	storetest.Each(t, func(t *testing.T, dsn string) {
		st := storetest.OpenAt(t, t.TempDir(), dsn)
		equal := func(what string, want, got any) {
			t.Helper()
			if !cmp.Equal(want, got) {
				t.Errorf("%s: got %.80q, want %.80q", what, got, want)
			}
		}
		for _, id := range awkward {
			exec(t, st, insertConfirmation, id, id+id, 1)
		}
		for _, id := range awkward {
			equal("by id", []string{id + id}, column[string](t, st, `SELECT subject FROM confirmations WHERE token = ?`, id))
		}
		exec(t, st, insertConfirmation, "B", "", 1)
		equal("order", []string{"A", "B", "a", "á"}, column[string](t, st, `SELECT token FROM confirmations WHERE token IN ('a', 'á', 'A', 'B') ORDER BY token`))

		large := strings.Repeat("é'", 1<<20)
		equal("an UPDATE", int64(1), exec(t, st, `UPDATE confirmations SET subject = ?, expires_at = NULLIF(?, 0) WHERE token = 'B'`, large, math.MaxInt64))
		equal("large text", []string{large}, column[string](t, st, `SELECT subject FROM confirmations WHERE expires_at = ?`, math.MaxInt64))
		equal("an UPDATE to the same value", int64(1), exec(t, st, `UPDATE confirmations SET expires_at = ? WHERE token = 'a'`, true))

		const unlessThere = insertConfirmation + ` ON CONFLICT (token) DO NOTHING`
		equal("DO NOTHING", []int64{1, 0}, []int64{exec(t, st, unlessThere, "new", "", 5), exec(t, st, unlessThere, "new", "", 6)})
		exec(t, st, insertConfirmation+` ON CONFLICT (token) DO UPDATE SET expires_at = confirmations.expires_at + excluded.expires_at`, "new", "", 2)
		equal("DO UPDATE", []int64{7}, column[int64](t, st, `SELECT SUM(expires_at) FROM confirmations WHERE token = 'new'`))
		if _, err := st.ExecContext(t.Context(), insertConfirmation, "new", "", 1); err == nil {
			t.Error("a key was inserted twice")
		}

		exec(t, st, `INSERT INTO results (id, key_id, limits, tool, expires_at) VALUES ('r', '', '', '', 0)`)
		exec(t, st, `INSERT INTO result_pages (result_id, page, sealed) VALUES ('r', ?, '')`, math.MaxInt64)
		exec(t, st, `DELETE FROM results`)
		equal("ON DELETE CASCADE", []string{}, column[string](t, st, `SELECT result_id FROM result_pages`))

		failure := errors.New("no")
		err := st.Transact(t.Context(), func(tx *sql.Tx) error {
			_, err := tx.ExecContext(t.Context(), insertConfirmation, "undone", "", 1)
			return errors.Join(err, failure)
		})
		equal("a failed transaction", "no", err.Error())
		equal("its row", []string{}, column[string](t, st, `SELECT token FROM confirmations WHERE token = 'undone'`))
	})
}

func TestWritesRunOneAfterAnotherAcrossReplicas(t *testing.T) {
	storetest.Each(t, func(t *testing.T, dsn string) {
		dir := t.TempDir()
		replicas := []*store.Store{storetest.OpenAt(t, dir, dsn), storetest.OpenAt(t, dir, dsn)}
		exec(t, replicas[0], insertConfirmation, "count", "", 0)
		const writers, each = 8, 10
		var group sync.WaitGroup
		for i := range writers {
			st := replicas[i%2]
			group.Go(func() {
				for range each {
					err := st.Transact(t.Context(), func(tx *sql.Tx) error {
						var n int
						if err := tx.QueryRowContext(t.Context(), `SELECT expires_at FROM confirmations`).Scan(&n); err != nil {
							return err
						}
						_, err := tx.ExecContext(t.Context(), `UPDATE confirmations SET expires_at = ?`, n+1)
						return err
					})
					_, alone := st.ExecContext(t.Context(), `UPDATE confirmations SET expires_at = expires_at + 1`)
					if err != nil || alone != nil {
						t.Error(err, alone)
					}
				}
			})
		}
		group.Wait()
		if got := column[int](t, replicas[1], `SELECT expires_at FROM confirmations`)[0]; got != 2*writers*each {
			t.Errorf("%d of %d additions were kept", got, 2*writers*each)
		}
	})
}

func TestLostConnectionsAreReplaced(t *testing.T) {
	onServers(t, func(t *testing.T, engine storetest.Engine, dsn string) {
		st := storetest.OpenAt(t, t.TempDir(), dsn)
		other := storetest.OpenAt(t, st.Dir, dsn)
		st.SetMaxOpenConns(1)
		hangUp := func() {
			if engine == "mysql" {
				exec(t, other, `KILL ?`, column[int](t, st, `SELECT CONNECTION_ID()`)[0])
			} else {
				exec(t, other, `SELECT pg_terminate_backend(CAST(? AS int), 5000)`, column[int](t, st, `SELECT pg_backend_pid()`)[0])
			}
		}
		count, err := st.PrepareContext(t.Context(), `SELECT COUNT(*) FROM confirmations`)
		check(t, err)
		defer count.Close()
		hangUp()
		exec(t, st, insertConfirmation, "once", "", 1)
		hangUp()
		var n int
		if err := count.QueryRowContext(t.Context()).Scan(&n); err != nil || n != 1 {
			t.Errorf("count = %d, %v", n, err)
		}
	})
}
