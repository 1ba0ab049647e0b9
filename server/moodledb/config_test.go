package moodledb

import (
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestParseDSN(t *testing.T) {
	for dsn, want := range map[string]Config{
		"mysql://u:pw@db:3307/m":                       {Dialect: MySQL, Host: "db", Port: "3307", User: "u", Password: "pw", Name: "m", Prefix: "mdl_"},
		" MariaDB://u:p@s/s#?@/m?socket=/s&prefix=\n":  {Dialect: MySQL, Host: "/s", User: "u", Password: "p@s/s#?", Name: "m"},
		"u:p?w@tcp(db:3306)/m?prefix=x_":               {Dialect: MySQL, Host: "db", Port: "3306", User: "u", Password: "p?w", Name: "m", Prefix: "x_"},
		"u@unix(/run/my.sock)/m":                       {Dialect: MySQL, Host: "/run/my.sock", User: "u", Name: "m", Prefix: "mdl_"},
		"postgres://u:p%25@[::1]/m?sslmode=require":    {Dialect: PostgreSQL, Host: "::1", User: "u", Password: "p%", Name: "m", Prefix: "mdl_", SSL: "require"},
		"postgresql:///m?host=/run&schema=s&pooled=on": {Dialect: PostgreSQL, Host: "/run", Name: "m", Prefix: "mdl_", Schema: "s", Pooled: true},
	} {
		got, err := ParseDSN(dsn)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", dsn, err, diff)
		}
	}
	for _, dsn := range []string{
		"", "SECRET", "mysql://u:SECRET@db", "mysql://u:SECRET%@db/m", "mysql://u:SECRET/m", "mysql://u:SECRET@/m",
		"oracle://u:SECRET@db/m", "postgres://db/m?password=SECRET", "host=db password=SECRET", "u:SECRET@tcp(db/m",
	} {
		if _, err := ParseDSN(dsn); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v", dsn, err)
		}
	}
}

func TestAnyPasswordSurvivesADSN(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.String().Draw(t, "password")
		for _, written := range []string{url.PathEscape(password), strings.ReplaceAll(password, "%", "%25")} {
			got, err := ParseDSN("postgres://u:" + written + "@db/m")
			if want := (Config{Dialect: PostgreSQL, Host: "db", User: "u", Password: password, Name: "m", Prefix: "mdl_"}); err != nil || got != want {
				t.Fatalf("got %#v, %v", got, err)
			}
		}
	})
}

func FuzzParseDSN(f *testing.F) {
	f.Add("mysql://u:pw@db:3307/m?prefix=a")
	f.Add("u:pw@tcp(db)/m")
	f.Fuzz(func(t *testing.T, dsn string) {
		if c, err := ParseDSN(dsn); err == nil && (c.Name == "" || c.Dialect == "") {
			t.Errorf("%q gave %#v", dsn, c)
		}
	})
}

func TestSettingsAreReadAsMoodleDoes(t *testing.T) {
	for _, tt := range []struct {
		Settings
		want string
	}{
		{Settings{Family: "mysql", Host: "localhost", Port: "3307", MySQLSocket: "/ini.sock"}, "/ini.sock"},
		{Settings{Family: "mysql", Host: "localhost", Socket: "1", MySQLSocket: "/ini.sock"}, "/ini.sock"},
		{Settings{Family: "mysql", Socket: "/own.sock", MySQLSocket: "/ini.sock"}, "/own.sock"},
		{Settings{Family: "mysql", Host: "127.0.0.1", Socket: "/own.sock"}, "127.0.0.1:3306"},
		{Settings{Family: "mysql", Host: "db", MySQLPort: "3310"}, "db:3310"},
		{Settings{Family: "mysql", Host: "db:3311"}, "db:3311"},
		{Settings{Family: "mysql", Host: "[::1]", Port: "3312"}, "[::1]:3312"},
		{Settings{Family: "postgres", Host: "localhost"}, "localhost:5432"},
		{Settings{Family: "postgres", Host: "127.0.0.1", Socket: "1"}, "the default socket"},
		{Settings{Family: "postgres", Host: "localhost", Socket: "/run/pg"}, "/run/pg"},
		{Settings{Family: "postgres", Host: "db", Socket: "/run/pg", Port: "6432"}, "db:6432"},
	} {
		if c, err := tt.Config(); err != nil || c.address() != tt.want {
			t.Errorf("%+v: got %s, %v; want %s", tt.Settings, c.address(), err, tt.want)
		}
	}
	if _, err := (Settings{Family: "mssql"}).Config(); err == nil || !strings.Contains(err.Error(), "mssql") {
		t.Errorf("SQL Server: got %v", err)
	}
}

func wantOneLine(t *testing.T, c Config, want string) {
	t.Helper()
	_, err := Open(t.Context(), c)
	if err == nil {
		t.Fatalf("opened the %s", c)
	}
	shown := fmt.Sprintf("%v %+v %s", err, c, slog.AnyValue(c).Resolve())
	if !strings.Contains(err.Error(), want) || strings.Contains(shown, "\n") || strings.Contains(shown, "SECRET") {
		t.Errorf("got %s\nwant one line with %q and no password", shown, want)
	}
}

func TestOpenExplainsItsFailures(t *testing.T) {
	for d := range dsnVariables {
		t.Run(string(d), func(t *testing.T) {
			absent := Config{Dialect: d, Host: t.TempDir() + "/none", User: "u", Password: "SECRET' x", Name: "m"}
			wantOneLine(t, absent, "cannot reach")
			absent.Prefix = "a;b"
			wantOneLine(t, absent, "prefix")

			c := newFixture(t, d, "").config
			c.Prefix = "other_"
			wantOneLine(t, c, `no Moodle with the table prefix "other_"`)
			c.User, c.Password = "nobodyatall", "SECRET"
			wantOneLine(t, c, "cannot reach")
			c.Host, c.SSL = "localhost", "sometimes"
			wantOneLine(t, c, "unusable")
		})
	}
}

func TestPostgresSchemaAndPooler(t *testing.T) {
	f := newFixture(t, PostgreSQL, threeCourses)
	pooled := f.config
	pooled.Pooled = true
	schema := strings.ToLower(f.config.Prefix)
	f.exec(t, "CREATE SCHEMA "+schema+";\nCREATE TABLE "+schema+".{config} (name TEXT, value TEXT);\nCREATE TABLE "+schema+".{course} AS SELECT id + 10 AS id, category, shortname, fullname FROM {course}")
	t.Cleanup(func() { f.exec(t, "DROP SCHEMA "+schema+" CASCADE") })
	f.config.Schema = schema
	for want, config := range map[int64]Config{2: pooled, 12: f.config} {
		db, err := Open(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		if c, err := db.FindCourse(t.Context(), "A"); err != nil || c.ID != want {
			t.Errorf("got %+v, %v; want course %d", c, err, want)
		}
		db.Close()
	}
}
