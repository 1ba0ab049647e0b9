package oauth

import (
	"bytes"
	"net/url"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
)

func TestTranslations(t *testing.T) { uitest.Translations(t) }

func TestParseRedirect(t *testing.T) {
	for _, uri := range []string{
		"https://claude.ai/api/mcp/auth_callback", "https://app.example:8443/cb?tenant=a", "http://127.0.0.1:33418", "http://localhost/cb",
		"http://[::1]:9/cb", "cursor://anysphere.cursor-retrieval/oauth/callback", "com.example.app:/cb",
	} {
		if parseRedirect(uri) == nil {
			t.Errorf("%s was refused", uri)
		}
	}
	for _, uri := range []string{
		"", "/cb", "//app.example/cb", "https:app.example", "https:///app.example", "https:/app.example", "http://app.example/cb", "HTTP://app.example/",
		"http://localhost.app.example/", "http://localhost@app.example/", "https://good.example@app.example/", `https://app.example\@good.example/`,
		"https://app.example/#", "https://app.example/ cb", "https://аpp.example/", "https://%D0%B0pp.example/", "https://app.example/\n",
		"JavaScript://x/%0Aalert(1)", "javascript:alert(1)", "data:text/html,x", "file:///tmp/x", "https://app.example/?code=1",
		"https://app.example/" + strings.Repeat("a", maxURILength),
	} {
		if parseRedirect(uri) != nil {
			t.Errorf("%q was accepted", uri)
		}
	}
}

func TestMatchesRedirect(t *testing.T) {
	for _, test := range []struct {
		registered, asked string
		want              bool
	}{
		{"https://app.example/cb", "https://app.example/cb", true},
		{"http://localhost/cb", "http://localhost:5123/cb", true},
		{"http://127.0.0.1:1/cb", "http://127.0.0.1:2/cb", true},
		{"http://[::1]/cb", "http://[::1]:2/cb", true},
		{"http://localhost/cb", "http://127.0.0.1/cb", false},
		{"http://localhost/cb", "http://localhost:2/cb/", false},
		{"http://localhost/cb", "http://localhost:2/cb?x=1", false},
		{"http://localhost/cb", "http://localhost:2@app.example/cb", false},
		{"https://localhost/cb", "https://localhost:2/cb", false},
		{"https://app.example/cb", "https://app.example:443/cb", false},
		{"https://app.example/cb", "https://APP.example/cb", false},
		{"https://app.example/cb", "https://app.example/cb/../x", false},
	} {
		if got := matchesRedirect(test.registered, test.asked); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

// Nothing is dialled: the guard is only asked.
func TestGuardAdmitsOnlyPublicAddresses(t *testing.T) {
	for address, want := range map[string]bool{
		"93.184.215.14:443": true, "[2606:4700::1]:443": true, "93.184.215.14:22": false,
		"127.0.0.1:443": false, "0.0.0.0:443": false, "10.1.2.3:443": false, "172.16.0.1:443": false, "192.168.1.1:443": false,
		"169.254.1.1:443": false, "100.64.0.1:443": false, "224.0.0.1:443": false, "[::1]:443": false, "[fd00::1]:443": false,
		"[fe80::1%eth0]:443": false, "[::ffff:10.0.0.1]:443": false, "[64:ff9b::a00:1]:443": false, "[2002:a00:1::]:443": false,
	} {
		if err := guard.Safe("tcp4", address, nil); (err == nil) != want {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestPasted(t *testing.T) {
	for _, text := range []string{"a.b.c", " a.b\r\n.c\u00a0", "Authorization: Bearer a.b.c", `"Authorization": "Bearer a.b.c"}}}`, "“a.b.c”."} {
		if got := pasted(text); got != "a.b.c" {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func FuzzParseClient(f *testing.F) {
	f.Add([]byte(`{"client_name":"a\u202eb\n","redirect_uris":["http://localhost:1/cb?a=b","app://x"]}`))
	f.Add([]byte(`{"client_name":"` + strings.Repeat("é", 99) + `","redirect_uris":["https://app.example"]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := parseClient(bytes.NewReader(data))
		if err != nil {
			return
		}
		if utf8.RuneCountInString(c.Name) > maxNameLength || strings.ContainsFunc(c.Name, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("the name is %q", c.Name)
		}
		for _, uri := range c.RedirectURIs {
			answer, err := url.Parse((&Server{}).answerURL(request{RedirectURI: uri}, url.Values{"code": {"c"}}))
			if err != nil || answer.Host != parseRedirect(uri).Host || answer.Query().Get("code") != "c" || !matchesRedirect(uri, uri) {
				t.Errorf("%q is answered at %v (%v)", uri, answer, err)
			}
		}
	})
}
