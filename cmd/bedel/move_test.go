package main

import (
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/store/storetest"
)

func TestStateMovesThereAndBack(t *testing.T) {
	for _, engine := range storetest.Engines[1:] {
		t.Run(string(engine), func(t *testing.T) {
			dsn, st := storetest.DSN(t, engine), storetest.OpenAt(t, t.TempDir(), "")
			t.Setenv("BEDEL_STATE", st.Dir)
			if err := st.Put(t.Context(), "kept", true); err != nil {
				t.Fatal(err)
			}
			if _, stderr, code := bedel(t, "key", "list", "--state-db", dsn); code != 2 || !strings.Contains(stderr, "bedel state move") {
				t.Errorf("--state-db before the move exited with %d: %s", code, stderr)
			}
			for _, to := range []string{dsn, "SQLite"} {
				if got := strings.Join(strings.Fields(mustBedel(t, "state", "move", "--to", to)), " "); !strings.Contains(got, "named_values 2 ") {
					t.Errorf("the move printed %s", got)
				}
				mustBedel(t, "key", "list")
			}
			if _, stderr, code := bedel(t, "state", "move", "--to", dsn); code != 2 || !strings.Contains(stderr, "empty it") {
				t.Errorf("a move onto the old tables exited with %d: %s", code, stderr)
			}
		})
	}
}
