package panel_test

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/servertest"
)

func TestTranslations(t *testing.T) { uitest.Translations(t) }

// served is a server with an owner.
type served struct {
	*servertest.Bedel
	origin string
	owner  members.Member
}

func start(t testing.TB, options ...servertest.Option) *served {
	return withOwner(t, servertest.Demo(t, options...))
}

func withOwner(t testing.TB, b *servertest.Bedel) *served {
	return &served{b, strings.Replace(b.Address.URL, "https:", "http:", 1), uitest.Member(t, b.Members, members.RoleOwner, "owner")}
}

type reply struct {
	status int
	header http.Header
	body   string
}

// send makes one request with a form as its body. headers are names and values in turn.
func (s *served) send(t testing.TB, method, path, body string, headers ...string) reply {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), method, s.origin+path, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	check(t, err)
	defer resp.Body.Close()
	return reply{resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
}

// browser is a session without a browser.
type browser struct {
	t      testing.TB
	s      *served
	cookie string
}

func (s *served) as(t testing.TB, m members.Member) browser {
	return browser{t, s, uitest.Session(t, s.Members, m.ID, 0).String()}
}

func (b browser) get(path string) reply {
	b.t.Helper()
	return b.s.send(b.t, http.MethodGet, path, "", "Cookie", b.cookie)
}

// post sends fields, which are names and values in turn.
func (b browser) post(path string, fields ...string) reply {
	b.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return b.s.send(b.t, http.MethodPost, path, form.Encode(), "Cookie", b.cookie)
}

// follow returns the browser with the session that a reply gave it.
func (b browser) follow(r reply) browser {
	for _, cookie := range (&http.Response{Header: r.header}).Cookies() {
		if pair := cookie.Name + "=" + cookie.Value; strings.HasSuffix(cookie.Name, "_session") || strings.HasSuffix(cookie.Name, "_browser") {
			b.cookie = strings.TrimPrefix(b.cookie+"; "+pair, "; ")
		}
	}
	return b
}

var tags = regexp.MustCompile(`<[^>]*>`)

func (r reply) want(t testing.TB, status int, texts ...string) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("got %d, want %d: %.1500s", r.status, status, tags.ReplaceAllString(r.body, " "))
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			t.Fatalf("the page lacks %q: %.1500s", text, tags.ReplaceAllString(r.body, " "))
		}
	}
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
