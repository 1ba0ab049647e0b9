// Package replicas_test takes a running Bedel through everything that keeps state:
// alone on each engine, and as two replicas behind nginx.
package replicas_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/store/storetest"
)

func TestOneServerOnEveryEngine(t *testing.T) {
	storetest.Each(t, func(t *testing.T, dsn string) {
		b := servertest.Demo(t, shortPages, stateAt(t, dsn))
		tour(t, &cluster{a: b, b: b})
	})
}

func TestTwoReplicasBehindNginx(t *testing.T) {
	nginx, err := exec.LookPath("nginx")
	if err != nil {
		if nginx, err = exec.LookPath("/usr/sbin/nginx"); err != nil {
			t.Skip("needs nginx: put it on PATH")
		}
	}
	for _, engine := range storetest.Engines[1:] {
		run := func(t *testing.T, start func(testing.TB, ...servertest.Option) *servertest.Bedel) {
			dsn := storetest.DSN(t, engine)
			front := must(net.Listen("tcp", "127.0.0.1:0"))
			c := &cluster{}
			behind := func(config *server.Config) {
				c.upstreams = append(c.upstreams, strings.TrimPrefix(config.Address.URL, "http://"))
				config.Address = must(server.NewAddress(nil, "http://"+front.Addr().String(), server.Loopback))
			}
			c.a = start(t, shortPages, behind, stateAt(t, dsn))
			c.b = c.a.Replica(t, dsn, shortPages, behind)
			startNginx(t, nginx, front, c.upstreams)
			tour(t, c)
		}
		t.Run(string(engine)+"/simulated", func(t *testing.T) { run(t, servertest.Demo) })
		t.Run(string(engine)+"/real", func(t *testing.T) {
			moodletest.Open(t).School(t)
			run(t, servertest.Real)
		})
	}
}

func shortPages(c *server.Config) { c.Settings.Limits.PageCharacters = 2000 }

func stateAt(t *testing.T, dsn string) servertest.Option {
	return func(c *server.Config) { c.Store = storetest.OpenAt(t, t.TempDir(), dsn) }
}

// With one process and no retries, nginx's round robin alternates strictly.
const nginxConf = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
	upstream bedel { server %s; server %s; }
	server {
		listen %s;
		client_max_body_size 0;
		add_header X-Replica $upstream_addr always;
		location / {
			proxy_pass http://bedel;
			proxy_next_upstream off;
			proxy_http_version 1.1;
			proxy_request_buffering off;
			proxy_set_header Host $http_host;
			proxy_set_header X-Forwarded-For $remote_addr;
		}
	}
}`

// startNginx takes over the address of front.
func startNginx(t *testing.T, nginx string, front net.Listener, upstreams []string) {
	dir, address := t.TempDir(), front.Addr().String()
	conf := filepath.Join(dir, "nginx.conf")
	check(t, os.WriteFile(conf, fmt.Appendf(nil, nginxConf, upstreams[0], upstreams[1], address), 0o600))
	check(t, front.Close())
	cmd := exec.CommandContext(t.Context(), nginx, "-p", dir, "-c", conf, "-e", "stderr")
	cmd.Stderr, cmd.Cancel = t.Output(), func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It ends by the signal.
	eventually(t, "nginx to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// cluster is two replicas, or one server twice, and a browser in front of them.
type cluster struct {
	*testing.T
	a, b      *servertest.Bedel
	upstreams []string
	browser   *http.Client
	// last is the replica that gave the last answer.
	last string
}

func tour(t *testing.T, c *cluster) {
	c.browser = uitest.Client(t, c.a.Address.URL)
	for _, step := range []struct {
		name string
		run  func(*cluster)
	}{
		{"first owner", firstOwner}, {"revocation", revocation}, {"OAuth", oauthCodes}, {"confirmations", confirmations},
		{"cursors", cursors}, {"uploads", uploads}, {"plugin", plugin}, {"chat", chatting}, {"reports and sweeps", reportsAndSweeps},
	} {
		t.Run(step.name, func(t *testing.T) {
			c.T = t
			step.run(c)
		})
	}
}

// open makes a request, and fails if the same replica answers twice running.
// headers are names and values in turn.
func (c *cluster) open(method, target, body string, headers ...string) *http.Response {
	c.Helper()
	origin := c.a.Address.URL
	req := must(http.NewRequestWithContext(c.Context(), method, origin+strings.TrimPrefix(target, origin), strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := c.browser.Do(req)
	check(c.T, err)
	replica := resp.Header.Get("X-Replica")
	if c.a != c.b && replica == c.last {
		c.Fatalf("%s %s went to %q again", method, target, replica)
	}
	c.last = replica
	return resp
}

type reply struct {
	t              *testing.T
	status         int
	location, body string
}

func (c *cluster) send(method, target, body string, headers ...string) reply {
	c.Helper()
	resp := c.open(method, target, body, headers...)
	defer resp.Body.Close()
	return reply{c.T, resp.StatusCode, resp.Header.Get("Location"), string(must(io.ReadAll(resp.Body)))}
}

func (c *cluster) get(target string) reply        { return c.send(http.MethodGet, target, "") }
func (c *cluster) post(target, form string) reply { return c.send(http.MethodPost, target, form) }

// run calls a tool over MCP. more is further members of moodle_run_tool's arguments.
func (c *cluster) run(bearer, tool, arguments, more string) reply {
	c.Helper()
	r := c.send(http.MethodPost, "/mcp",
		fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"moodle_run_tool","arguments":{"name":%q,"arguments":%s%s}}}`, tool, arguments, more),
		"Authorization", "Bearer "+bearer, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	r.body = strings.ReplaceAll(r.body, `\"`, `"`)
	return r
}

func (r reply) want(status int, text string) reply {
	r.t.Helper()
	if r.status != status || !strings.Contains(r.body, text) {
		r.t.Fatalf("got %d, want %d with %q: %s %.1500s", r.status, status, text, r.location, r.body)
	}
	return r
}

// field returns the first JSON member of that name, at any depth.
func (r reply) field(name string) string {
	r.t.Helper()
	match := regexp.MustCompile(`"` + name + `":"?([^",}]+)`).FindStringSubmatch(r.body)
	if match == nil {
		r.t.Fatalf("there is no %s in %d %.1500s", name, r.status, r.body)
	}
	return match[1]
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
