// Package demosite simulates a small Moodle school, for "bedel demo" and for tests.
//
// It speaks Moodle's REST protocol on a loopback port, checks arguments and
// shapes replies by the reference catalogue, and keeps its state in Moodle-shaped
// tables in memory. [Functions] lists what really behaves.
//
// The school has the users admin, teacher and student1 to student12. The teacher
// edits all three courses: BIO101 (id 2, students 1 to 10), HIST201 (id 3,
// students 1 to 8) and MATH101 (id 4, students 5 to 12). Each has two groups, a
// forum, a hidden page and three assignments: one graded, one overdue for some,
// and one due soon. student7 has stopped coming; student4 and student9 are failing.
package demosite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	_ "modernc.org/sqlite" // The "sqlite" driver.

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/site"
)

// Demo is a running simulated site. It is safe for concurrent use.
type Demo struct {
	// Site is Bedel's link to it, with the six services already set up.
	Site *site.Site

	url       string
	catalog   *catalog.Catalog
	functions map[string]func(*call, row) any
	server    *http.Server
	db        *sql.DB

	// turn runs one transaction at a time on conn, which also keeps the database alive.
	turn sync.Mutex
	conn *sql.Conn

	hooks   sync.Mutex
	calls   map[string]int
	answers map[string][]byte
}

// Start seeds a new school and serves it until [Demo.Close].
func Start(ctx context.Context) (*Demo, error) {
	d := &Demo{functions: functions(), calls: map[string]int{}, answers: map[string][]byte{}}
	if err := d.start(ctx); err != nil {
		return nil, fmt.Errorf("starting the simulated school: %w", errors.Join(err, d.Close()))
	}
	return d, nil
}

func (d *Demo) start(ctx context.Context) (err error) {
	if d.catalog, err = catalog.Parse(gen.Catalog); err != nil {
		return err
	}
	// Connections that open one name in the memdb file system share a database.
	if d.db, err = sql.Open("sqlite", "file:/"+rand.Text()+"?vfs=memdb&_pragma=busy_timeout(10000)"); err != nil {
		return err
	}
	if d.conn, err = d.db.Conn(ctx); err != nil {
		return err
	}
	err = d.transact(ctx, func(c *call) {
		c.seedSchool(d.catalog.Release)
		c.seedServices(d.catalog.Entries())
	})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	d.url = "http://" + listener.Addr().String()
	mux := http.NewServeMux()
	mux.HandleFunc("/webservice/rest/server.php", d.serveREST)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "This school is simulated: it has no pages or files.", http.StatusNotFound)
	})
	d.server = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = d.server.Serve(listener) }() // It ends with Close.
	client, err := rest.New(rest.Config{URL: d.url, MaxInputVars: maxInputVars, MaxPostBytes: maxPostBytes}, "")
	if err != nil {
		return err
	}
	d.Site = site.New(d.url, client, moodledb.New(d.db, moodledb.SQLite, prefix), d, d.catalog)
	return d.Site.Refresh(ctx)
}

// Close stops serving and discards the school.
func (d *Demo) Close() error {
	var errs []error
	if d.server != nil {
		errs = append(errs, d.server.Close())
	}
	d.turn.Lock()
	defer d.turn.Unlock()
	if d.conn != nil {
		_ = d.conn.Close() // It fails only if already closed.
	}
	if d.Site != nil {
		errs = append(errs, d.Site.Close())
	} else if d.db != nil {
		errs = append(errs, d.db.Close())
	}
	return errors.Join(errs...)
}

func (d *Demo) transact(ctx context.Context, run func(*call)) error {
	// PHP too finishes a script whose client has gone.
	ctx = context.WithoutCancel(ctx)
	d.turn.Lock()
	defer d.turn.Unlock()
	tx, err := d.conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Does nothing after Commit.
	c := &call{ctx: ctx, tx: tx, url: d.url}
	if run(c); c.err != nil {
		return c.err
	}
	return tx.Commit()
}

// Exec changes the school behind Bedel's back, as an administrator might. The
// statement is SQLite's, with {table} names.
func (d *Demo) Exec(ctx context.Context, statement string, args ...any) error {
	return d.transact(ctx, func(c *call) { c.exec(statement, args...) })
}

// Calls returns how many requests have named a function, refused ones included.
// The empty name counts all requests.
func (d *Demo) Calls(function string) int {
	d.hooks.Lock()
	defer d.hooks.Unlock()
	total := 0
	for name, n := range d.calls {
		if function == "" || name == function {
			total += n
		}
	}
	return total
}

// Answer makes body the reply to every request for a function, with no checks,
// until restore is called. The function need not be in the catalogue.
func (d *Demo) Answer(function, body string) (restore func()) {
	d.hooks.Lock()
	defer d.hooks.Unlock()
	d.answers[function] = []byte(body)
	return func() {
		d.hooks.Lock()
		defer d.hooks.Unlock()
		delete(d.answers, function)
	}
}

// record counts a request, and returns the reply that [Demo.Answer] set for it.
func (d *Demo) record(function string) (reply []byte, ok bool) {
	d.hooks.Lock()
	defer d.hooks.Unlock()
	reply, ok = d.answers[function]
	if !ok && d.catalog.Function(function) == nil {
		function = "" // Made-up names must not grow the map.
	}
	d.calls[function]++
	return reply, ok
}
