// Package uitest checks pages and their translations.
package uitest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"
)

var (
	fieldPattern = regexp.MustCompile(`{{[^}]*}}`)
	usePattern   = regexp.MustCompile(`\b(?:tr\([\w.()]+, |Label\()"(\w+)"[,)]`)
)

// Translations fails unless every language in the working directory's messages/
// has the same messages with the same fields, and they include each one that
// the package's source names in tr(ctx, "id") or Label("id").
func Translations(t *testing.T) {
	t.Helper()
	english := load(t, ui.Languages[0].String())
	for _, tag := range ui.Languages[1:] {
		other := load(t, tag.String())
		for id, want := range english {
			if got := other[id]; got != want {
				t.Errorf("%s: %s is missing or differs in form: got %q, want %q", tag, id, got, want)
			}
		}
		for id := range other {
			if english[id] == "" {
				t.Errorf("%s: %s is not in English", tag, id)
			}
		}
	}
	sources, err := filepath.Glob("*.go")
	check(t, err)
	for _, name := range sources {
		source, err := os.ReadFile(name)
		check(t, err)
		for _, use := range usePattern.FindAllSubmatch(source, -1) {
			if english[string(use[1])] == "" {
				t.Errorf("%s uses the message %s, which does not exist", name, use[1])
			}
		}
	}
}

// load returns the form of each message that has text.
func load(t *testing.T, language string) map[string]string {
	t.Helper()
	path := filepath.Join("messages", language+".toml")
	data, err := os.ReadFile(path)
	check(t, err)
	file, err := i18n.ParseMessageFileBytes(data, path, map[string]i18n.UnmarshalFunc{"toml": toml.Unmarshal})
	check(t, err)
	forms := map[string]string{}
	for _, m := range file.Messages {
		fields := fieldPattern.FindAllString(m.Other, -1)
		slices.Sort(fields)
		if strings.TrimSpace(m.Other) != "" {
			forms[m.ID] = fmt.Sprint("plural: ", m.One != "", ", fields: ", fields)
		}
	}
	return forms
}

// Password is that of the members from [Member].
const Password = "a long test password"

// Member adds a member whose address is name@example.org.
func Member(t testing.TB, service *members.Service, role members.Role, name string) members.Member {
	t.Helper()
	m, err := service.Add(context.Background(), role, members.Profile{Name: name, Email: name + "@example.org", Password: Password})
	check(t, err)
	return m
}

// Session returns the cookie of a new session on an http server, for a member
// or, with an empty memberID, a Moodle user.
func Session(t testing.TB, service *members.Service, memberID string, moodleUserID int64) *http.Cookie {
	t.Helper()
	secret, err := service.StartSession(context.Background(), memberID, moodleUserID)
	check(t, err)
	return &http.Cookie{Name: "bedel_session", Value: secret}
}

// Client returns a client that starts with those cookies for the server at
// origin, and follows no redirect.
func Client(t testing.TB, origin string, cookies ...*http.Cookie) *http.Client {
	t.Helper()
	jar, err := cookiejar.New(nil)
	check(t, err)
	u, err := url.Parse(origin)
	check(t, err)
	jar.SetCookies(u, cookies)
	return &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
