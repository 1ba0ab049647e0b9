package moodledb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// maxConnections leaves the server's connections to Moodle's own users.
	maxConnections = 8
	connectTimeout = 10 * time.Second
)

// Open connects with read-only sessions and checks that the database holds a
// Moodle under the prefix.
func Open(ctx context.Context, cfg Config) (*DB, error) {
	if !isIdentifier(cfg.Prefix) {
		return nil, fmt.Errorf("the table prefix %q may hold only letters, digits and underscores", cfg.Prefix)
	}
	pool, err := cfg.ReadOnly()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(maxConnections)
	pool.SetMaxIdleConns(maxConnections)
	pool.SetConnMaxIdleTime(5 * time.Minute)
	db := New(pool, cfg.Dialect, cfg.Prefix)

	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := db.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("cannot reach Moodle's %s (%s): check that it is running, or give its address with --moodle-db", cfg, OneLine(err))
	}
	if _, err := db.Settings(ctx, "version"); err != nil {
		pool.Close()
		return nil, fmt.Errorf("found no Moodle with the table prefix %q in the %s (%s): check the prefix and the user's rights", cfg.Prefix, cfg, OneLine(err))
	}
	return db, nil
}

// ReadOnly returns a pool of read-only sessions. It does not connect yet.
func (c Config) ReadOnly() (*sql.DB, error) {
	connector, err := c.connector()
	if err != nil {
		return nil, fmt.Errorf("the settings for the %s are unusable: %w", c, err)
	}
	if c.Dialect == MySQL {
		connector = readOnlyMySQL{connector}
	}
	return sql.OpenDB(connector), nil
}

// OneLine keeps the last line of a driver's error: pgx gives one for each attempt.
func OneLine(err error) string {
	text := err.Error()
	return strings.TrimSpace(text[strings.LastIndex(text, "\n")+1:])
}

// connector hands the password to the driver as a field and never inside a
// string that a driver might quote in an error.
func (c Config) connector() (driver.Connector, error) {
	switch c.Dialect {
	case MySQL:
		m, err := c.MySQL()
		if err != nil {
			return nil, err
		}
		return mysql.NewConnector(m)
	case PostgreSQL:
		p, err := c.PostgreSQL()
		if err != nil {
			return nil, err
		}
		if !c.Pooled {
			p.RuntimeParams["default_transaction_read_only"] = "on"
		}
		return stdlib.GetConnector(*p), nil
	}
	return nil, errors.New("only MySQL, MariaDB and PostgreSQL can be opened")
}

// MySQL returns the settings for MySQL's driver.
func (c Config) MySQL() (*mysql.Config, error) {
	m := mysql.NewConfig()
	m.User, m.Passwd, m.DBName = c.User, c.Password, c.Name
	m.Net, m.Addr = "tcp", c.address()
	if c.onSocket() {
		m.Net = "unix"
	}
	m.Timeout = connectTimeout
	m.InterpolateParams = true // One round trip for a query, not three.
	m.Logger = &mysql.NopLogger{}
	switch c.SSL {
	case "", "disable":
	case "require":
		m.TLSConfig = "skip-verify"
	case "verify-full":
		m.TLSConfig = "true"
	default:
		return nil, fmt.Errorf("ssl is %q: use require or verify-full", c.SSL)
	}
	return m, nil
}

// readOnlyMySQL makes each session read-only by the one statement that every
// version of MySQL and MariaDB accepts.
type readOnlyMySQL struct{ driver.Connector }

func (c readOnlyMySQL) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, "SET SESSION TRANSACTION READ ONLY", nil); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// PostgreSQL returns the settings for PostgreSQL's driver.
func (c Config) PostgreSQL() (*pgx.ConnConfig, error) {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	var settings strings.Builder
	for name, value := range map[string]string{"host": c.Host, "port": c.port(), "user": c.User, "dbname": c.Name, "sslmode": c.SSL} {
		if value != "" {
			fmt.Fprintf(&settings, "%s='%s' ", name, quote.Replace(value))
		}
	}
	p, err := pgx.ParseConfig(settings.String())
	if err != nil {
		return nil, err
	}
	if c.Password != "" {
		p.Password = c.Password
	}
	p.ConnectTimeout = connectTimeout
	p.RuntimeParams["application_name"] = "bedel"
	p.RuntimeParams["client_encoding"] = "UTF8"
	if c.Pooled {
		p.DefaultQueryExecMode = pgx.QueryExecModeExec
	}
	if c.Schema != "" {
		p.RuntimeParams["search_path"] = c.Schema
	}
	return p, nil
}
