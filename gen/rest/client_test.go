package rest

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const token = "0123456789abcdef0123456789abcdef"

// mock is a Moodle that counts its requests.
type mock struct {
	*httptest.Server
	calls atomic.Int64
}

func newMock(t testing.TB, handler http.HandlerFunc) *mock {
	m := &mock{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.calls.Add(1)
		handler(w, r)
	}))
	t.Cleanup(m.Close)
	return m
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func newClient(t testing.TB, cfg Config) *Client {
	t.Helper()
	c, err := New(cfg, token)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}

func TestFailures(t *testing.T) {
	thrown := func(code string) string {
		return `{"exception":"moodle_exception","errorcode":"` + code + `","message":"m"}`
	}
	for _, tt := range []struct {
		name, body, want, code string
		status                 int
		mayHaveRun             bool
	}{
		{"exception", thrown("invalidparameter"), "check the arguments", "invalidparameter", 200, false},
		{"exception after stray output", "<b>x</b>" + thrown("nopermissions"), "roles", "nopermissions", 200, false},
		{"bad stored data", thrown("invalidresponse"), "site's stored data", "invalidresponse", 200, true},
		{"site policy", thrown("sitepolicynotagreed"), "in a browser and accept", "sitepolicynotagreed", 200, false},
		{"PHP error", `{"exception":"TypeError","message":"m"}`, "TypeError", "", 200, true},
		{"a sentence as the code", `{"exception":"x","errorcode":"<div>Too short.</div><div>No digit.</div>","message":"error/<div>Too short.</div><div>No digit.</div>"}`,
			": Too short. No digit.", "<div>Too short.</div><div>No digit.</div>", 200, false},
		{"numeric code", `{"exception":"x","errorcode":7,"message":"m"}`, "(7)", "7", 200, false},
		{"removed function", `{"exception":"x","errorcode":"invalidrecord","message":"table external_functions"}`, "no such function", "invalidrecord", 200, false},
		{"wrong id", `{"exception":"x","errorcode":"invalidrecord","message":"table course"}`, "each id", "invalidrecord", 200, false},
		{"bare warnings", `[{"item":"assign","itemid":3,"warningcode":"couldnotsave","message":"Closed"}]`, "Closed (couldnotsave, assign, id 3)", "couldnotsave", 200, false},
		{"empty", "", "reply is empty", "", 200, true},
		{"web page", "<html>front page</html>", "wwwroot", "", 200, true},
		{"broken off", `[{"id":1},{"id":2}`, "broken JSON", "", 200, true},
		{"REST off", "", "REST protocol are off", "", 403, false},
		{"firewall", "<html>no</html>", "firewall", "", 403, false},
		{"not Moodle", "", "no Moodle at", "", 404, false},
		{"too large", "", "split it", "", 413, false},
		{"maintenance", "<h1>Site under maintenance</h1>", "is in maintenance", "", 503, false},
		{"proxy lost PHP", "<h1>Unavailable</h1>", "overloaded", "", 503, true},
		{"crash", "null", "error log", "", 500, true},
		{"gateway timeout", "", "504", "", 504, true},
	} {
		for _, write := range []bool{false, true} {
			t.Run(fmt.Sprint(tt.name, "/write=", write), func(t *testing.T) {
				m := newMock(t, answering(tt.status, tt.body))
				_, err := newClient(t, Config{URL: m.URL}).Call(t.Context(), Request{Function: "local_demo_add", Write: write})
				wantError(t, err, "local_demo_add: ", tt.want)
				unknown := write && tt.mayHaveRun
				if errors.Is(err, ErrOutcomeUnknown) != unknown || strings.Contains(fmt.Sprint(err), "may have been applied") != unknown {
					t.Errorf("error = %v; outcome unknown should be %t", err, unknown)
				}
				if refusal, ok := errors.AsType[*Error](err); tt.code != "" && (!ok || refusal.Code != tt.code) {
					t.Errorf("error = %#v, want code %q", err, tt.code)
				}
				if status, ok := errors.AsType[*StatusError](err); tt.status != 200 && (!ok || status.Status != tt.status) {
					t.Errorf("error = %#v, want status %d", err, tt.status)
				}
				if n := m.calls.Load(); n != 1 {
					t.Errorf("sent %d requests, want 1", n)
				}
			})
		}
	}
}

func TestOnlyReadsAreRepeatedOnABrokenConnection(t *testing.T) {
	for write, wantCalls := range map[bool]int64{false: 3, true: 2} {
		var m *mock
		m = newMock(t, func(w http.ResponseWriter, r *http.Request) {
			if m.calls.Load() == 2 {
				panic(http.ErrAbortHandler)
			}
			fmt.Fprint(w, "null")
		})
		c := newClient(t, Config{URL: m.URL})
		if _, err := c.Call(t.Context(), Request{Function: "warm_up"}); err != nil {
			t.Fatal(err)
		}
		_, err := c.Call(t.Context(), Request{Function: "f", Write: write})
		if errors.Is(err, ErrOutcomeUnknown) != write || (err != nil) != write || m.calls.Load() != wantCalls {
			t.Errorf("write=%t: error %v after %d requests, want %d", write, err, m.calls.Load(), wantCalls)
		}
	}
}

func TestWriteOutcome(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	m := newMock(t, func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm() // The server notices a closed connection only after the body.
		cancel()
		<-r.Context().Done()
	})
	c := newClient(t, Config{URL: m.URL})
	write := Request{Function: "f", Write: true}
	if _, err := c.Call(ctx, write); !errors.Is(err, ErrOutcomeUnknown) || !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled while running: %v", err)
	}
	if _, err := c.Call(ctx, write); errors.Is(err, ErrOutcomeUnknown) || !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled beforehand: %v", err)
	}
	m.Close()
	if _, err := c.Call(t.Context(), write); err == nil || errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("never connected: %v", err)
	}
}

func TestClientsShareOneConnection(t *testing.T) {
	var peers sync.Map
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		fmt.Fprintf(w, "%q", r.PostFormValue("wstoken"))
	})
	c := newClient(t, Config{URL: m.URL})
	for _, other := range []string{"a", "b", "c"} {
		var got string
		if err := Invoke(t.Context(), c.WithToken(other+"\n"), Request{Function: "f"}, &got); err != nil || got != other {
			t.Errorf("sent token %q, %v; want %q", got, err, other)
		}
	}
	n := 0
	for range peers.Range {
		n++
	}
	if n != 1 {
		t.Errorf("used %d connections, want 1", n)
	}
}

func TestSettings(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%q", r.URL.RequestURI()) })
	c := WithSettings(newClient(t, Config{URL: m.URL + "/lms/"}), Settings{Raw: true, Filter: true, KeepFilePlaceholders: true, Lang: "pt&br"})
	var got string
	err := Invoke(t.Context(), c, Request{Function: "f"}, &got)
	want := "/lms/webservice/rest/server.php?moodlewsrestformat=json&moodlewssettingraw=1&moodlewssettingfilter=1&moodlewssettingfileurl=0&moodlewssettinglang=pt%26br"
	if err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestDialKeepsTheHostAndRedirectsAreNotFollowed(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "lms.test" {
			http.Redirect(w, r, "http://lms.test"+serverScript+"?wstoken="+token, http.StatusSeeOther)
			return
		}
		fmt.Fprint(w, "null")
	})
	dial, write := m.Listener.Addr().String(), Request{Function: "f", Write: true}
	for _, cfg := range []Config{{URL: "http://lms.test", Dial: dial}, {URL: "https://lms.test", Dial: "http://" + dial}} {
		if _, err := newClient(t, cfg).Call(t.Context(), write); err != nil {
			t.Errorf("%+v: %v", cfg, err)
		}
	}
	_, err := newClient(t, Config{URL: "http://wrong.test", Dial: dial}).Call(t.Context(), write)
	wantError(t, err, "http://wrong.test", "redirected to http://lms.test and not followed", "wwwroot")
	if m.calls.Load() != 3 || errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("%d requests, error %v", m.calls.Load(), err)
	}
}

func TestDialKeepsTheTLSName(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `"%s %s"`, r.TLS.ServerName, r.Host)
	}))
	defer server.Close()
	c := newClient(t, Config{URL: "https://example.com", Dial: server.Listener.Addr().String(), Host: "inside.test"})
	c.route.transport.TLSClientConfig = &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	var got string
	if err := Invoke(t.Context(), c, Request{Function: "f"}, &got); err != nil || got != "example.com inside.test" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReverseProxyNeedsTheInternalName(t *testing.T) {
	for _, refusal := range []string{
		`{"exception":"core\\exception\\moodle_exception","errorcode":"reverseproxyabused","message":"m"}`,
		`<a href="https://docs.test/error/moodle/reverseproxyabused">More</a>`,
	} {
		m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{"lms.test": refusal, "inside.test": "null"}[r.Host])
		})
		cfg := Config{URL: "http://lms.test", Dial: m.Listener.Addr().String()}
		_, err := newClient(t, cfg).Call(t.Context(), Request{Function: "f"})
		wantError(t, err, "internal name")
		cfg.Host = "inside.test"
		if _, err := newClient(t, cfg).Call(t.Context(), Request{Function: "f"}); err != nil {
			t.Error(err)
		}
	}
}

func TestConfig(t *testing.T) {
	for cfg, want := range map[Config]string{
		{URL: " https://lms.test/m/ "}:                          "https://lms.test/m",
		{URL: "https://lms.test" + serverScript}:                "https://lms.test",
		{URL: "https://lms.test", Dial: "127.0.0.1:80"}:         "https://lms.test by way of http://127.0.0.1:80",
		{URL: "https://lms.test", Dial: "127.0.0.1"}:            "https://lms.test by way of https://127.0.0.1:443",
		{URL: "https://lms.test", Dial: "[::1]:8443"}:           "https://lms.test by way of https://[::1]:8443",
		{URL: "https://lms.test", Dial: "https://127.0.0.1:80"}: "https://lms.test by way of https://127.0.0.1:80",
	} {
		if got := newClient(t, cfg).route.String(); got != want {
			t.Errorf("%+v routes as %q, want %q", cfg, got, want)
		}
	}
	for _, cfg := range []Config{
		{}, {URL: "lms.test"}, {URL: "ftp://lms.test"}, {URL: "http://lms.test/?wstoken=" + token},
		{URL: "http://lms.test", Dial: "a b"}, {URL: "http://lms.test", Host: "http://inside.test"},
	} {
		if _, err := New(cfg, token); err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("%+v: error = %v", cfg, err)
		}
	}
}

func TestTransportStaysUnderTheSite(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Saw", r.Host+r.URL.Path) })
	transport := newClient(t, Config{URL: "http://lms.test/m", Dial: m.Listener.Addr().String()}).Transport()
	for address, want := range map[string]string{
		"http://lms.test/m/webservice/upload.php": "lms.test/m/webservice/upload.php",
		"http://other.test/m/x":                   "",
		"http://lms.test/mm/x":                    "",
		"http://lms.test/m/%2e%2e/x":              "",
	} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		got := ""
		if resp, err := transport.RoundTrip(req); err == nil {
			got = resp.Header.Get("Saw")
			resp.Body.Close()
		}
		if got != want {
			t.Errorf("%s reached %q, want %q", address, got, want)
		}
	}
}

func TestReplyLimit(t *testing.T) {
	for _, size := range []int{100, 10_000} { // With a length, and in chunks.
		m := newMock(t, answering(200, `"`+strings.Repeat("x", size-2)+`"`))
		if _, err := newClient(t, Config{URL: m.URL, MaxReplyBytes: int64(size)}).Call(t.Context(), Request{Function: "f"}); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		_, err := newClient(t, Config{URL: m.URL, MaxReplyBytes: int64(size - 1)}).Call(t.Context(), Request{Function: "f", Write: true})
		if _, ok := errors.AsType[*LimitError](err); !ok || !errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("over the limit: %v", err)
		}
	}
}

func TestTokenIsNeverShown(t *testing.T) {
	for _, body := range []string{
		`{"exception":"x","errorcode":"y","message":"bad ` + token + `","debuginfo":"` + token + `"}`,
		`[{"item":"` + token + `","warningcode":"y","message":"` + token + `"}]`,
		"<p>" + token + "</p>",
	} {
		c := newClient(t, Config{URL: newMock(t, answering(200, body)).URL})
		_, err := c.Call(t.Context(), Request{Function: "f"})
		var out bytes.Buffer
		for _, v := range []any{err, c, *c, struct{ c Client }{*c}} {
			fmt.Fprintf(&out, "%v %+v %#v %s", v, v, v, v)
			slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", v)
		}
		if err == nil || strings.Contains(out.String(), token) {
			t.Errorf("error %v; printed %s", err, &out)
		}
	}
}
