package moodledb

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	_ "modernc.org/sqlite"
)

// fixture is a Moodle-shaped database under a prefix of its own.
type fixture struct {
	*DB
	config Config
	writer *sql.DB
}

var tableName = regexp.MustCompile(`\{(\w+)\}`)

func (f fixture) exec(t testing.TB, statements string) {
	t.Helper()
	for statement := range strings.SplitSeq(statements, ";\n") {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if _, err := f.writer.Exec(tableName.ReplaceAllString(statement, f.config.Prefix+"$1")); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

var dsnVariables = map[Dialect]string{MySQL: "BEDEL_TEST_MYSQL", PostgreSQL: "BEDEL_TEST_POSTGRES"}

func newFixture(t testing.TB, d Dialect, rows string) fixture {
	t.Helper()
	var f fixture
	var err error
	if d == SQLite {
		f.writer, err = sql.Open("sqlite", filepath.Join(t.TempDir(), "moodle.db")+"?_pragma=synchronous(off)")
	} else if dsn := os.Getenv(dsnVariables[d]); dsn == "" {
		t.Skipf("needs a %s server: set %s to the DSN of a database that tests may create tables in", d, dsnVariables[d])
	} else if f.config, err = ParseDSN(dsn); err == nil {
		writable := f.config
		writable.Pooled = true
		connector, connectorErr := writable.connector()
		f.writer, err = sql.OpenDB(connector), connectorErr
	}
	if err != nil {
		t.Fatal(err)
	}
	f.config.Prefix = "T" + rand.Text()[:8] + "_"
	schema, err := os.ReadFile("testdata/schema.sql")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, table := range tableName.FindAllString(string(schema), -1) {
			f.exec(t, "DROP TABLE IF EXISTS "+table)
		}
		f.writer.Close()
	})
	if d == MySQL {
		schema = []byte(strings.ReplaceAll(string(schema), ");\n", ") CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci;\n"))
	}
	f.exec(t, string(schema)+rows)
	if d == SQLite {
		f.DB = New(f.writer, d, f.config.Prefix)
		return f
	}
	if f.DB, err = Open(t.Context(), f.config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func onEachDialect(t *testing.T, rows string, test func(*testing.T, fixture)) {
	for _, d := range []Dialect{SQLite, MySQL, PostgreSQL} {
		t.Run(string(d), func(t *testing.T) { test(t, newFixture(t, d, rows)) })
	}
}

const threeCourses = `INSERT INTO {course} VALUES (2, 1, 'a', 'what? {a b}'), (3, 1, 'b', 'O''Neil \ 100%'), (4, 1, 'c', 'C')`

func TestQuery(t *testing.T) {
	many := make([]int64, 100_000)
	for i := range many {
		many[i] = int64(i + 3)
	}
	onEachDialect(t, threeCourses, func(t *testing.T, f fixture) {
		for _, tt := range []struct {
			where string
			args  []any
			want  []int64
		}{
			{"id IN (?) AND shortname IN (?) AND category = ?", []any{[]int64{2, 3}, []string{"b", "c"}, 1}, []int64{3}},
			{"id IN (?)", []any{[]int64{}}, nil},
			{"shortname IN (?)", []any{[]string(nil)}, nil},
			{"id IN (?)", []any{many}, []int64{3, 4}},
			{"fullname = 'what? {a b}' AND id = ?", []any{2}, []int64{2}},
			{"shortname = ?", []any{`x' OR '1'='1`}, nil},
			{"shortname = ?", []any{`\' OR 1=1 -- `}, nil},
		} {
			got, err := Collect(t.Context(), f.DB, Column[int64], "SELECT id FROM {course} WHERE "+tt.where+" ORDER BY id", tt.args...)
			if err != nil || !cmp.Equal(got, tt.want) {
				t.Errorf("%s: got %v, %v; want %v", tt.where, got, err, tt.want)
			}
		}
		var id int64
		err := f.QueryRow(t.Context(), "SELECT id FROM {course} WHERE id = ?", 99).Scan(&id)
		if !errors.Is(err, ErrNotFound) || !errors.Is(err, sql.ErrNoRows) {
			t.Errorf("no row: got %v", err)
		}
	})
}

func TestBadQueries(t *testing.T) {
	db := New(nil, MySQL, "mdl_")
	for query, want := range map[string]string{
		"DELETE FROM {user} WHERE id = ?": "must start with SELECT",
		"SELECT ?, ?":                     "more placeholders",
		"SELECT 1":                        "fewer placeholders",
		"SELECT ? FROM {a`b}":             "not a table name",
		"SELECT ?, 'a":                    "not closed",
	} {
		if err := db.QueryRow(t.Context(), query, 1).Scan(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
}

func TestSessionsAreReadOnly(t *testing.T) {
	for d := range dsnVariables {
		t.Run(string(d), func(t *testing.T) {
			f := newFixture(t, d, threeCourses)
			_, err := f.sql.Exec("DELETE FROM " + f.table("course"))
			if err == nil || !strings.Contains(strings.ReplaceAll(strings.ToLower(err.Error()), "-", " "), "read only") {
				t.Errorf("a write gave %v", err)
			}
		})
	}
}

func TestQuerySurvivesAnAlteredColumn(t *testing.T) {
	f := newFixture(t, PostgreSQL, threeCourses)
	for range 2 {
		if _, err := f.FindCourse(t.Context(), "a"); err != nil {
			t.Fatal(err)
		}
		f.exec(t, "ALTER TABLE {course} ALTER fullname TYPE VARCHAR(1333)")
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add("SELECT '?' FROM {user} WHERE id = ?")
	f.Fuzz(func(t *testing.T, query string) {
		text, args, err := New(nil, PostgreSQL, "m_").translate(query, []any{"value"})
		if err == nil && (len(args) != 1 || !strings.Contains(text, "$1")) {
			t.Errorf("%q became %q with %v", query, text, args)
		}
	})
}
