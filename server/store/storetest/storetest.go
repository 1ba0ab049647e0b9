// Package storetest gives tests a fresh state on any engine.
package storetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"
)

// Engine is a kind of state database.
type Engine = moodledb.Dialect

// Engines lists them all.
var Engines = []Engine{moodledb.SQLite, moodledb.MySQL, moodledb.PostgreSQL}

// Chosen is the engine that BEDEL_TEST_STATE names: sqlite (the default), mysql
// or postgres.
func Chosen() Engine { return cmp.Or(Engine(os.Getenv("BEDEL_TEST_STATE")), moodledb.SQLite) }

// Open returns a fresh state on the [Chosen] engine.
func Open(t testing.TB) *store.Store {
	t.Helper()
	return OpenAt(t, t.TempDir(), DSN(t, Chosen()))
}

// OpenAt opens a state until the test ends.
func OpenAt(t testing.TB, dir, dsn string) *store.Store {
	t.Helper()
	st, err := store.OpenAt(t.Context(), dir, dsn)
	check(t, err)
	t.Cleanup(func() { st.Close() })
	return st
}

// Each runs a test on every engine, with what [DSN] gives.
func Each(t *testing.T, test func(t *testing.T, dsn string)) {
	for _, engine := range Engines {
		t.Run(string(engine), func(t *testing.T) { test(t, DSN(t, engine)) })
	}
}

// DSN makes an empty database or schema, until the test ends, on the server of
// BEDEL_TEST_MYSQL or BEDEL_TEST_POSTGRES. Without that server it skips the test,
// unless the engine is the chosen one. SQLite's DSN is empty.
func DSN(t testing.TB, engine Engine) string {
	t.Helper()
	if engine == moodledb.SQLite {
		return ""
	}
	variable := "BEDEL_TEST_" + strings.ToUpper(string(engine))
	if os.Getenv(variable) == "" {
		stop := t.Skipf
		if engine == Chosen() {
			stop = t.Fatalf
		}
		stop("needs a %s server: set %s to a DSN whose user may create databases", engine, variable)
	}
	config, err := moodledb.ParseDSN(os.Getenv(variable))
	check(t, err)
	name := "bedel_test_" + strings.ToLower(rand.Text()[:12])
	fresh := url.URL{Scheme: string(engine), User: url.UserPassword(config.User, config.Password), Host: ":" + config.Port, Path: "/" + name}
	options := url.Values{"host": {config.Host}, "ssl": {config.SSL}}
	var admin *sql.DB
	drop := "DROP SCHEMA " + name
	if engine == moodledb.MySQL {
		m, err := config.MySQL()
		check(t, err)
		connector, err := mysql.NewConnector(m)
		check(t, err)
		admin = sql.OpenDB(connector)
	} else {
		p, err := config.PostgreSQL()
		check(t, err)
		admin, drop, fresh.Path = stdlib.OpenDB(*p), drop+" CASCADE", "/"+config.Name
		options.Set("schema", name)
		if config.Pooled {
			options.Set("pooled", "1")
		}
	}
	t.Cleanup(func() { admin.Close() })
	_, err = admin.ExecContext(t.Context(), "CREATE SCHEMA "+name)
	check(t, err)
	t.Cleanup(func() {
		_, err := admin.ExecContext(context.Background(), drop)
		check(t, err)
	})
	fresh.RawQuery = options.Encode()
	return fresh.String()
}

// Numbers is SQL for a table whose column i counts from 1 to n, for filling
// tables on any engine.
func Numbers(n int) string {
	const side = 1000 // MySQL recurses no deeper.
	return fmt.Sprintf(`(WITH RECURSIVE d(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM d WHERE i < %[1]d - 1)
		SELECT a.i * %[1]d + b.i + 1 AS i FROM d a, d b WHERE a.i <= %[2]d / %[1]d AND a.i * %[1]d + b.i < %[2]d) numbers`, side, n)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
