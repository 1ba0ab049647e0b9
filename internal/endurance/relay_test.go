package endurance

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
)

// relay passes connections on to a server, so that a test can take that server away
// without touching it.
type relay struct {
	t                        *testing.T
	address, network, target string
	// down drops every connection and refuses new ones.
	down context.CancelFunc
	// frozen, while locked, holds back all bytes and keeps the connections open.
	frozen sync.RWMutex
}

func newRelay(t *testing.T, network, target string) *relay {
	r := &relay{t: t, address: "127.0.0.1:0", network: network, target: target}
	r.up()
	t.Cleanup(func() { r.down() })
	return r
}

func (r *relay) up() {
	listener, err := net.Listen("tcp", r.address)
	check(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	r.address, r.down = listener.Addr().String(), func() {
		listener.Close()
		cancel()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(ctx, near)
		}
	}()
}

func (r *relay) pass(ctx context.Context, near net.Conn) {
	defer near.Close()
	far, err := net.Dial(r.network, r.target)
	if err != nil {
		return
	}
	defer far.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for to, from := range map[net.Conn]net.Conn{near: far, far: near} {
		go func() {
			_, _ = io.Copy(gatedWriter{to, &r.frozen}, from)
			cancel()
		}()
	}
	<-ctx.Done()
}

type gatedWriter struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (w gatedWriter) Write(p []byte) (int, error) {
	w.gate.RLock()
	defer w.gate.RUnlock()
	return w.to.Write(p)
}

// newDatabaseRelay also returns the DSN of the site's database by way of the relay.
func newDatabaseRelay(t *testing.T, site *moodletest.Site) (*relay, string) {
	var db struct{ Scheme, Network, Address, User, Password, Name, Prefix string }
	site.Run(t, `<?php global $CFG, $DB;
		$postgres = $DB->get_dbfamily() === 'postgres';
		$socket = !$postgres && $CFG->dbhost === 'localhost';
		$port = ($CFG->dboptions['dbport'] ?? '') ?: ($postgres ? 5432 : 3306);
		return ['scheme' => $postgres ? 'postgres' : 'mysql', 'network' => $socket ? 'unix' : 'tcp',
			'address' => $socket ? $DB->get_field_sql('SELECT @@socket') : "$CFG->dbhost:$port",
			'user' => $CFG->dbuser, 'password' => $CFG->dbpass, 'name' => $CFG->dbname, 'prefix' => $CFG->prefix];`, nil, &db)
	r := newRelay(t, db.Network, db.Address)
	dsn := url.URL{Scheme: db.Scheme, User: url.UserPassword(db.User, db.Password), Host: r.address, Path: db.Name, RawQuery: "prefix=" + db.Prefix}
	return r, dsn.String()
}

// front stands before Moodle's web server.
type front struct {
	*relay
	fault atomic.Pointer[misbehaviour]

	mu         sync.Mutex
	open, peak int
}

// misbehaviour answers in Moodle's place.
type misbehaviour func(w http.ResponseWriter, r *http.Request, moodle http.Handler)

func newFront(t *testing.T, siteURL string) *front {
	site, err := url.Parse(siteURL)
	check(t, err)
	moodle := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: site.Scheme, Host: site.Host})
	moodle.ErrorLog = log.New(io.Discard, "", 0)
	f := &front{}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.count(1)
		defer f.count(-1)
		if fault := f.fault.Load(); fault != nil {
			(*fault)(w, r, moodle)
		} else {
			moodle.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(web.Close)
	f.relay = newRelay(t, "tcp", web.Listener.Addr().String())
	return f
}

func (f *front) misbehave(how misbehaviour) { f.fault.Store(&how) }
func (f *front) behave()                    { f.fault.Store(nil) }

// count returns the requests that are open, and the most that ever were.
func (f *front) count(change int) (open, peak int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open += change
	f.peak = max(f.peak, f.open)
	return f.open, f.peak
}
