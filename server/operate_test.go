package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/metrics"
	"github.com/bedel-mcp/bedel/server/servertest"
)

const siteInfoCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"core_webservice_get_site_info","arguments":{}}}`

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mcpRequest(origin, key string) *http.Request {
	req, _ := http.NewRequest(http.MethodPost, origin+"/mcp", strings.NewReader(siteInfoCall))
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	req.RemoteAddr = "127.0.0.1:1"
	return req
}

// fetch returns an answer's status and body as one text, or the error.
func fetch(resp *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return resp.Status + " " + string(body)
}

// second starts another server on b's state and site, to be stopped at will.
func second(t *testing.T, b *servertest.Bedel, figures net.Listener) (origin string, stop func() <-chan error) {
	s, err := server.New(t.Context(), b.Config)
	succeed(t, err)
	s.MetricsListener = figures
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() {
		defer close(stopped)
		defer s.Close()
		stopped <- s.Serve(ctx, listener)
	}()
	t.Cleanup(func() {
		for range stopped {
		}
	})
	return "http://" + listener.Addr().String(), func() <-chan error { cancel(); return stopped }
}

func TestEachRequestHasALineWithItsIDAndNoSecret(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher"})
	var log bytes.Buffer
	config := b.Config
	config.Logger = server.LogFormat{JSON: true}.Logger(&log)
	s, err := server.New(t.Context(), config)
	succeed(t, err)
	defer s.Close()
	handler, err := s.Handler()
	succeed(t, err)

	const hidden = "s3cr3t"
	for _, c := range []struct {
		req         *http.Request
		id, route   string
		kept, byKey bool
	}{
		{mcpRequest(b.Address.URL, key.JWT), "0f8e2c1a-from-proxy", "/mcp", true, true},
		{mcpRequest(b.Address.URL, hidden), `a" level=` + hidden, "/mcp", false, false},
		{httptest.NewRequest(http.MethodGet, "/files/"+hidden+"/a.pdf", nil), "", "/files/*link", false, false},
		{httptest.NewRequest(http.MethodGet, "/oauth/authorize?code="+hidden, nil), strings.Repeat(hidden, 20), "/oauth/authorize", false, false},
		{httptest.NewRequest(hidden, "/nowhere/"+hidden, nil), "", "none", false, false},
	} {
		log.Reset()
		c.req.Header.Set("X-Request-Id", c.id)
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, c.req)
		var line struct {
			Route, Key string
			Status     int
			ID         string `json:"request_id"`
		}
		succeed(t, json.Unmarshal(log.Bytes(), &line))
		if line.ID == "" || line.ID != answer.Header().Get("X-Request-Id") || (line.ID == c.id) != c.kept || line.Route != c.route ||
			line.Status != answer.Code || (line.Key == key.ID) != c.byKey || strings.Contains(log.String(), hidden) || strings.Contains(log.String(), key.JWT) {
			t.Errorf("%s %s was logged as %s", c.req.Method, c.req.URL, &log)
		}
	}
	log.Reset()
	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/healthz", nil))
	if log.Len() > 0 {
		t.Errorf("a probe was logged at the default level: %s", &log)
	}
}

func TestMetricsAreApartAndBounded(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher"})
	for _, address := range []string{":0", "0.0.0.0:0", "8701"} {
		if _, err := metrics.Listen(address); err == nil {
			t.Errorf("metrics listen on %q", address)
		}
	}
	figures, err := metrics.Listen("127.0.0.1:0")
	succeed(t, err)
	origin, _ := second(t, b, figures)
	fetch(http.DefaultClient.Do(mcpRequest(origin, key.JWT)))
	if got := fetch(http.Get(origin + "/metrics")); !strings.HasPrefix(got, "404") {
		t.Errorf("the public listener answered %s", got)
	}
	got := fetch(http.Get("http://" + figures.Addr().String() + "/metrics"))
	for _, want := range []string{
		`bedel_http_requests_total{route="/mcp",status="200"} 1`, `bedel_calls_total{effect="read",outcome="ok"} 1`,
		`bedel_call_duration_seconds_bucket{effect="read",le="+Inf"} 1`, `bedel_moodle_maintenance 0`, `go_goroutines `,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing from %s", want, got)
		}
	}
	if strings.Contains(got, `route="/metrics"`) || strings.Contains(got, key.ID) {
		t.Errorf("a path or a key became a label: %s", got)
	}
}

func TestStoppingFinishesACallInFlight(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	b := servertest.Demo(t, func(c *server.Config) {
		moodle, err := url.Parse(c.Site.URL)
		succeed(t, err)
		slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			close(arrived)
			<-release
			httputil.NewSingleHostReverseProxy(moodle).ServeHTTP(w, r)
		}))
		t.Cleanup(slow.Close)
		c.Site.REST, err = rest.New(rest.Config{URL: c.Site.URL, Dial: slow.Listener.Addr().String()}, "")
		succeed(t, err)
	})
	key := b.Key(t, keys.Spec{User: "teacher"})
	origin, stop := second(t, b, nil)
	answer := make(chan string, 1)
	go func() { answer <- fetch(http.DefaultClient.Do(mcpRequest(origin, key.JWT))) }()
	<-arrived
	stopped := stop()
	ready := "200"
	for ; strings.HasPrefix(ready, "200"); time.Sleep(5 * time.Millisecond) {
		ready = fetch(http.Get(origin + "/readyz"))
	}
	if alive := fetch(http.Get(origin + "/healthz")); !strings.HasPrefix(ready, "503") || !strings.HasPrefix(alive, "200") {
		t.Errorf("while draining, /readyz gave %q and /healthz %q", ready, alive)
	}
	close(release)
	if got := <-answer; !strings.Contains(got, "sitename") {
		t.Errorf("the call got %s", got)
	}
	succeed(t, <-stopped)
	succeed(t, <-stopped) // It closes once the server has.
	if records, err := b.Audit.List(t.Context(), audit.Filter{}); err != nil || len(records) != 1 || records[0].Outcome != audit.OK {
		t.Errorf("the audit holds %v, %v", records, err)
	}
}

// BenchmarkObserve is a whole request that does nothing but get its id, its
// line and its figures.
func BenchmarkObserve(b *testing.B) {
	bedel := servertest.Demo(b, func(c *server.Config) { c.Logger = server.LogFormat{Level: slog.LevelDebug}.Logger(io.Discard) })
	handler, err := bedel.Handler()
	succeed(b, err)
	req := httptest.NewRequest(http.MethodGet, "/healthz", nil)
	for b.Loop() {
		handler.ServeHTTP(httptest.NewRecorder(), req)
	}
}
