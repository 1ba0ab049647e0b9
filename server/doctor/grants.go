package doctor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// tableList names the tables in Bedel's SQL. A test keeps it in step.
//
//go:embed tables.txt
var tableList string

// neededTables adds each activity type's own table, which holds its names.
func neededTables(modules []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(strings.Fields(tableList), modules...))))
}

// neededTables leaves out what the site's release or plugins lack.
func (h *host) neededTables() []string {
	return slices.DeleteFunc(neededTables(h.Modules), func(table string) bool { return !slices.Contains(h.Tables, table) })
}

// PrintGrants writes the SQL that lets a database user read what Bedel needs on
// the site, and no more. For MySQL, user is NAME or NAME@HOST.
func PrintGrants(ctx context.Context, w io.Writer, config Config, user string) error {
	e := &exam{Config: config}
	defer e.close()
	if _, err := e.begin(ctx); err != nil {
		return err
	}
	if e.Connection.Dir == "" {
		return errors.New("only PHP can list the site's tables: give --moodle DIR")
	}
	h, err := askHost(ctx, e.Connection)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, h.grants(user))
	return err
}

func (h *host) grants(user string) string {
	var sql strings.Builder
	quote := func(name string) string { return pgx.Identifier{name}.Sanitize() }
	place, grantee := "", quote(user)
	if h.MySQL {
		quote = func(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
		place, grantee = quote(h.Database)+".", quote(user)
		if name, from, found := strings.Cut(user, "@"); found {
			grantee = quote(strings.Trim(name, "'")) + "@" + quote(strings.Trim(from, "'"))
		}
	} else if h.Schema != "" {
		place = quote(h.Schema) + "."
		fmt.Fprintf(&sql, "GRANT USAGE ON SCHEMA %s TO %s;\n", quote(h.Schema), grantee)
	}
	for _, table := range h.neededTables() {
		fmt.Fprintf(&sql, "GRANT SELECT ON %s%s TO %s;\n", place, quote(h.Prefix+table), grantee)
	}
	return sql.String()
}
