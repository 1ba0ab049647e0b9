package store

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// A dialect is all that sets one engine apart. Statements and migrations are
// written for SQLite, and rewritten for the others as they are sent.
type dialect struct {
	goose goose.Dialect
	// listTables selects the names of the tables.
	listTables string

	// The rest is for database servers.

	connector func(moodledb.Config) (driver.Connector, error)
	// unfit selects the reason why the database cannot hold the state, or "".
	unfit string
	// schema rewrites a CREATE or ALTER statement.
	schema []rewrite
	// statement rewrites any statement. An error for which harmless reports true
	// means that the statement had nothing to do.
	statement func(query string, args []driver.NamedValue) (_ string, harmless func(error) bool)
	// isolation lets a transaction see all that was committed before it got the lock.
	isolation sql.IsolationLevel
	// lockWrites selects one row while the state is here, and locks it. A holder
	// that falls silent loses the lock.
	lockWrites string
	// patience lets the transaction stay silent for long.
	patience string
	// lockSchema selects 1 once no other process is opening the database.
	// unlockSchema is needed where that outlasts the transaction.
	lockSchema, unlockSchema string
}

type rewrite struct {
	from *regexp.Regexp
	to   string
}

var sqliteDialect = &dialect{
	goose:      goose.DialectSQLite3,
	listTables: `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`,
}

var (
	comments = rewrite{regexp.MustCompile(`--.*`), ""}
	integers = rewrite{regexp.MustCompile(`\bINTEGER\b`), "BIGINT"}
)

var dialects = map[moodledb.Dialect]*dialect{
	moodledb.MySQL: {
		goose:      goose.DialectMySQL,
		listTables: `SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()`,
		connector:  mysqlConnector,
		unfit:      `SELECT IF(@@innodb_page_size < 16384, 'its innodb_page_size is under 16 KiB, too small for the indexes', '')`,
		schema: []rewrite{
			comments, integers,
			{regexp.MustCompile(`\bTEXT\b`), "LONGTEXT"},
			// MySQL 8 ignores a column's own REFERENCES.
			{regexp.MustCompile(`(?m)^\s*(\w+) (.*) REFERENCES `), "$1 $2, FOREIGN KEY ($1) REFERENCES "},
			{regexp.MustCompile(`(?s)^(\s*CREATE TABLE.*\))[\s;]*$`), "$1 ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 COLLATE=utf8mb4_bin"},
		},
		statement:    mysqlStatement,
		lockWrites:   `SELECT id FROM write_lock FOR UPDATE`,
		patience:     `SET SESSION wait_timeout = 86400, net_write_timeout = 86400`,
		lockSchema:   `SELECT GET_LOCK(LEFT(CONCAT('bedel ', DATABASE()), 64), 86400)`,
		unlockSchema: `DO RELEASE_LOCK(LEFT(CONCAT('bedel ', DATABASE()), 64))`,
	},
	moodledb.PostgreSQL: {
		goose:      goose.DialectPostgres,
		listTables: `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`,
		connector:  postgresConnector,
		unfit: `SELECT CASE WHEN current_schema() IS NULL THEN 'its schema does not exist, or the user may not use it'
			WHEN current_setting('server_encoding') <> 'UTF8' THEN 'its encoding is not UTF8' ELSE '' END`,
		schema: []rewrite{
			comments, integers,
			{regexp.MustCompile(`\bTEXT\b|\bVARCHAR\(\d+\)`), `$0 COLLATE "C"`},
		},
		statement:  postgresStatement,
		isolation:  sql.LevelReadCommitted,
		lockWrites: `SELECT set_config('idle_in_transaction_session_timeout', '` + silenceSeconds + `s', true) FROM write_lock FOR UPDATE`,
		patience:   `SET LOCAL idle_in_transaction_session_timeout = 0`,
		lockSchema: `SELECT 1 FROM pg_advisory_xact_lock(hashtext('bedel ' || current_schema()))`,
	},
}

// silenceSeconds is how long a replica that is cut off can hold up the others.
const silenceSeconds = "30"

func mysqlConnector(c moodledb.Config) (driver.Connector, error) {
	m, err := c.MySQL()
	if err != nil {
		return nil, err
	}
	m.ClientFoundRows = true // An UPDATE counts the rows that it matches.
	m.Collation = "utf8mb4_bin"
	m.Params = map[string]string{
		"autocommit":   "1",
		"sql_mode":     "'STRICT_ALL_TABLES,ONLY_FULL_GROUP_BY,PIPES_AS_CONCAT,NO_ENGINE_SUBSTITUTION'",
		"wait_timeout": silenceSeconds,
	}
	return mysql.NewConnector(m)
}

func postgresConnector(c moodledb.Config) (driver.Connector, error) {
	p, err := c.PostgreSQL()
	if err != nil {
		return nil, err
	}
	return stdlib.GetConnector(*p), nil
}

var (
	schemaChange = regexp.MustCompile(`^(\s|--.*\n)*(CREATE|ALTER) `)
	onConflict   = regexp.MustCompile(`(?s)ON CONFLICT\s*\([^)]*\)\s*DO (?:NOTHING|UPDATE SET(.*))`)
	excluded     = regexp.MustCompile(`\bexcluded\.(\w+)`)
)

func (d *dialect) translate(query string, args []driver.NamedValue) (string, func(error) bool) {
	if schemaChange.MatchString(query) {
		for _, r := range d.schema {
			query = r.from.ReplaceAllString(query, r.to)
		}
	}
	return d.statement(query, args)
}

func mysqlStatement(query string, _ []driver.NamedValue) (string, func(error) bool) {
	const tableExists, columnExists, indexExists, rowExists = 1050, 1060, 1061, 1062
	upsert := onConflict.FindStringSubmatch(query)
	if upsert == nil {
		// MySQL commits a migration statement by statement, so one that was
		// interrupted meets its own work when it runs again.
		return query, mysqlError(tableExists, columnExists, indexExists)
	}
	if upsert[1] == "" {
		return strings.Replace(query, upsert[0], "", 1), mysqlError(rowExists)
	}
	return strings.Replace(query, upsert[0], "ON DUPLICATE KEY UPDATE"+excluded.ReplaceAllString(upsert[1], "VALUES($1)"), 1), nil
}

func mysqlError(numbers ...uint16) func(error) bool {
	return func(err error) bool {
		e, ok := errors.AsType[*mysql.MySQLError](err)
		return ok && slices.Contains(numbers, e.Number)
	}
}

// postgresStatement numbers the placeholders, and types those of integers, which
// PostgreSQL would take for 32 bits beside a literal.
func postgresStatement(query string, args []driver.NamedValue) (string, func(error) bool) {
	var b strings.Builder
	quoted, n := false, 0
	for _, c := range []byte(query) {
		quoted = quoted != (c == '\'')
		if c != '?' || quoted || n == len(args) {
			b.WriteByte(c)
			continue
		}
		n++
		b.WriteString("$" + strconv.Itoa(n))
		if _, ok := args[n-1].Value.(int64); ok {
			b.WriteString("::bigint")
		}
	}
	return b.String(), nil
}
