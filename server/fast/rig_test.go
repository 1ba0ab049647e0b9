package fast_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/fast"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/google/go-cmp/cmp"
)

// wire records the requests that reach Moodle.
type wire struct {
	mu   sync.Mutex
	sent []url.Values
}

// tap puts the wire between a server and its site.
func (w *wire) tap(t *testing.T) servertest.Option {
	return func(config *server.Config) {
		target, err := url.Parse(config.Site.URL)
		check(t, err)
		proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host }}
		proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // Only cancelled requests fail.
		listener := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			form, _ := url.ParseQuery(string(body) + "&" + r.URL.RawQuery)
			r.Body = io.NopCloser(bytes.NewReader(body))
			w.mu.Lock()
			w.sent = append(w.sent, form)
			w.mu.Unlock()
			proxy.ServeHTTP(out, r)
		}))
		t.Cleanup(listener.Close)
		config.Site.REST, err = rest.New(rest.Config{URL: config.Site.URL, Dial: listener.URL}, "")
		check(t, err)
	}
}

func (w *wire) take() []url.Values {
	w.mu.Lock()
	defer w.mu.Unlock()
	sent := w.sent
	w.sent = nil
	return sent
}

// rig has two gateways to one site: with the fast paths, and without.
type rig struct {
	*servertest.Bedel
	wire        *wire
	fast, plain *gateway.Gateway
}

type classArgs struct {
	CourseID int64 `json:"courseid"`
}

// classTool shows what other built-in tools get from [fast.ClassGrades].
var classTool = gateway.Tool[classArgs, struct {
	JSON string `json:"json"`
}]{
	Name: "moodle_test_class", Summary: "Test", Effect: catalog.Read, Role: catalog.Student, Uses: fast.Uses,
	Run: func(ctx context.Context, c *gateway.Call, args classArgs) (out struct {
		JSON string `json:"json"`
	}, err error,
	) {
		result, err := fast.ClassGrades(ctx, c, args.CourseID, 0)
		data, _ := json.Marshal(result)
		out.JSON = string(data)
		return out, err
	},
}

func newRig(t *testing.T, start func(testing.TB, ...servertest.Option) *servertest.Bedel) *rig {
	r := &rig{wire: &wire{}}
	r.Bedel = start(t, r.wire.tap(t))
	config := gateway.Config{
		Site: r.Site, Store: r.Store, Keys: r.Keys.Registry, Audit: r.Audit, Limits: r.Settings.Limits,
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	config.Limits.PageCharacters = 1 << 30
	r.plain = gateway.New(config)
	config.Extensions = append(fast.Extensions(), classTool.Extension())
	r.fast = gateway.New(config)
	return r
}

// answer returns a request's document, or {"error": message}, and what was sent for it.
func (r *rig) answer(t *testing.T, g *gateway.Gateway, key *servertest.Key, req gateway.Request) (map[string]any, []url.Values) {
	t.Helper()
	session, err := g.Open(t.Context(), key.JWT, netip.MustParseAddr("127.0.0.1"))
	check(t, err)
	r.wire.take()
	result, err := session.Run(t.Context(), req)
	if err != nil {
		return map[string]any{"error": err.Error()}, r.wire.take()
	}
	var doc map[string]any
	check(t, json.Unmarshal(result.JSON, &doc))
	return doc, r.wire.take()
}

// same fails unless the fast answer is the plain one.
func (r *rig) same(t *testing.T, key *servertest.Key, req gateway.Request) (map[string]any, []url.Values) {
	t.Helper()
	got, sent := r.answer(t, r.fast, key, req)
	want, _ := r.answer(t, r.plain, key, req)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%+v (-plain +fast):\n%.3000s", req, diff)
	}
	return got, sent
}

// option returns the value of a name/value option or plain argument in a request.
func option(form url.Values, name string) string {
	for field, values := range form {
		if n := len(field) - len("[name]"); n > 0 && field[n:] == "[name]" && slices.Contains(values, name) {
			return form.Get(field[:n] + "[value]")
		}
	}
	return form.Get(name)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
