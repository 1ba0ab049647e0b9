package moodledb

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// Config says how to reach a database. Printing or logging it leaves out the
// password.
type Config struct {
	Dialect Dialect
	// Host is a name or an address. Starting with "/", it is MySQL's socket or
	// the directory of PostgreSQL's; empty, it is PostgreSQL's usual directory.
	Host string
	// Port is the dialect's usual one if empty.
	Port     string
	User     string
	Password string `json:"-"`
	Name     string
	Prefix   string
	// Schema is PostgreSQL's search path.
	Schema string
	// SSL is empty, "require", "verify-full" or, for PostgreSQL, any sslmode.
	SSL string
	// Pooled says that PostgreSQL is behind a pooler such as PgBouncer. Its
	// sessions are shared with Moodle, so Bedel leaves no state in them.
	Pooled bool
}

func (c Config) String() string {
	return fmt.Sprintf("%s database %q at %s as user %q", c.Dialect, c.Name, c.address(), c.User)
}

// LogValue implements [slog.LogValuer].
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

func (c Config) onSocket() bool { return c.Host == "" || strings.HasPrefix(c.Host, "/") }

func (c Config) port() string {
	if c.Dialect == PostgreSQL {
		return cmp.Or(c.Port, "5432")
	}
	return cmp.Or(c.Port, "3306")
}

func (c Config) address() string {
	if c.onSocket() {
		return cmp.Or(c.Host, "the default socket")
	}
	return net.JoinHostPort(c.Host, c.port())
}

// Settings are a site's database settings as PHP reports them: $CFG's own, and
// its dboptions. Values that PHP counts as empty are "".
type Settings struct {
	Family   string `json:"family"`
	Host     string `json:"dbhost"`
	Name     string `json:"dbname"`
	User     string `json:"dbuser"`
	Password string `json:"dbpass"`
	Prefix   string `json:"prefix"`
	Socket   string `json:"dbsocket"`
	Port     string `json:"dbport"`
	Schema   string `json:"dbschema"`
	SSL      string `json:"ssl"`
	Pooled   bool   `json:"dbhandlesoptions"`
	// MySQLSocket and MySQLPort are php.ini's defaults for mysqli.
	MySQLSocket string `json:"mysqlsocket"`
	MySQLPort   string `json:"mysqlport"`
}

// Config reads the settings as Moodle's own drivers do.
func (s Settings) Config() (Config, error) {
	c := Config{
		Dialect: Dialect(s.Family), Host: s.Host, Port: s.Port,
		User: s.User, Password: s.Password, Name: s.Name, Prefix: s.Prefix, SSL: s.SSL,
	}
	// dbsocket is either a path or a mere switch.
	var path string
	if strings.Contains(s.Socket, "/") {
		path = s.Socket
	}
	switch c.Dialect {
	case MySQL:
		c.Port = cmp.Or(s.Port, s.MySQLPort)
		if s.Host == "" || strings.EqualFold(s.Host, "localhost") {
			c.Host = cmp.Or(path, s.MySQLSocket, "/tmp/mysql.sock")
		} else if host, port, err := net.SplitHostPort(s.Host); err == nil {
			c.Host, c.Port = host, port
		} else {
			c.Host = strings.Trim(s.Host, "[]")
		}
	case PostgreSQL:
		c.Schema, c.Pooled = s.Schema, s.Pooled
		if s.Socket != "" && (s.Host == "localhost" || s.Host == "127.0.0.1") {
			c.Host = path
		}
	default:
		return Config{}, fmt.Errorf("this Moodle runs on %s; Bedel reads MySQL, MariaDB and PostgreSQL", s.Family)
	}
	return c, nil
}

const dsnForm = "write mysql://USER:PASSWORD@HOST:PORT/NAME?prefix=mdl_, or the same with postgres://"

var schemes = map[string]Dialect{
	"mysql": MySQL, "mysqli": MySQL, "mariadb": MySQL,
	"postgres": PostgreSQL, "postgresql": PostgreSQL, "pgsql": PostgreSQL,
}

// ParseDSN reads a database's address:
//
//	mysql://USER:PASSWORD@HOST:PORT/NAME?prefix=mdl_
//	postgres://USER:PASSWORD@/NAME?socket=/run/postgresql&schema=lms
//	USER:PASSWORD@tcp(HOST:PORT)/NAME
//
// The options are prefix (mdl_ by default), socket, ssl, schema and pooled.
// Errors never quote the DSN.
func ParseDSN(dsn string) (Config, error) {
	dsn = strings.TrimSpace(dsn)
	scheme, rest, _ := strings.Cut(dsn, "://")
	c := Config{Dialect: schemes[strings.ToLower(scheme)], Prefix: "mdl_"}
	read := c.readURL
	if c.Dialect == "" {
		read, rest = c.readMySQL, dsn
	}
	options, err := read(rest)
	if err == nil {
		err = c.readOptions(options)
	}
	if err == nil && c.Name == "" {
		err = errors.New("names no database")
	}
	if err != nil {
		return Config{}, fmt.Errorf("the database address %w: %s", err, dsnForm)
	}
	return c, nil
}

var errMalformed = errors.New("is malformed")

func (c *Config) readURL(rest string) (url.Values, error) {
	// The credentials are cut off first, since people paste passwords with
	// "/", "#" or "@" in them unescaped.
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		var userErr, passwordErr error
		c.User, userErr = url.PathUnescape(user)
		c.Password, passwordErr = url.PathUnescape(password)
		if userErr != nil || passwordErr != nil {
			return nil, errors.New("has a % in its user or password that should be %25")
		}
		rest = rest[at+1:]
	}
	u, err := url.Parse("db://" + rest)
	if err != nil {
		return nil, errMalformed
	}
	c.Host, c.Port, c.Name = u.Hostname(), u.Port(), strings.TrimPrefix(u.Path, "/")
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errMalformed
	}
	return options, nil
}

// readMySQL reads the form of Go's MySQL driver.
func (c *Config) readMySQL(dsn string) (url.Values, error) {
	var query string
	if i := strings.LastIndex(dsn, "?"); i > strings.LastIndex(dsn, "@") {
		dsn, query = dsn[:i], dsn[i+1:]
	}
	m, err := mysql.ParseDSN(dsn)
	if err != nil || m.Net != "tcp" && m.Net != "unix" || strings.Contains(m.User+"/"+m.Passwd, "///") {
		return nil, errMalformed
	}
	c.Dialect, c.Host, c.User, c.Password, c.Name = MySQL, m.Addr, m.User, m.Passwd, m.DBName
	if host, port, err := net.SplitHostPort(m.Addr); err == nil {
		c.Host, c.Port = host, port
	}
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, errMalformed
	}
	return options, nil
}

func (c *Config) readOptions(options url.Values) error {
	for name := range options {
		switch value := options.Get(name); strings.ToLower(name) {
		case "prefix":
			c.Prefix = value
		case "socket", "host":
			c.Host = value
		case "schema", "search_path":
			c.Schema = value
		case "ssl", "sslmode":
			c.SSL = value
		case "pooled":
			c.Pooled = value != "0" && !strings.EqualFold(value, "false")
		default:
			return errors.New("has an option other than prefix, socket, ssl, schema and pooled")
		}
	}
	if c.Dialect == MySQL && c.Host == "" {
		return errors.New("names neither a host nor a socket")
	}
	return nil
}
