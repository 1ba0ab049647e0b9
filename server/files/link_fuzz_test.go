package files

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

// A link that passes for Bedel's own must lead an HTTP client nowhere else.
func FuzzParseLink(f *testing.F) {
	const origin = "https://bedel.example.edu"
	for _, seed := range []string{"/files/abc/a.pdf", "/files/up/abc", "/files/abc/..", "@example.org/files/abc/a", ".example.org/files/up/abc"} {
		f.Add(origin + seed)
	}
	s := &Service{config: Config{Origin: origin}}
	f.Fuzz(func(t *testing.T, link string) {
		token, ok := s.parseFileURL(link)
		if !ok {
			token, ok = s.parseUploadURL(link)
		}
		if u, err := url.Parse(link); ok && (err != nil || origin+path.Clean(u.Path) != link || !strings.Contains(u.Path, "/"+token)) {
			t.Errorf("%q passed with the token %q", link, token)
		}
	})
}
