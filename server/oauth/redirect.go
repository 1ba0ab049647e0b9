package oauth

import (
	"net/url"
	"slices"
	"strings"
)

const maxURILength = 512

// browserSchemes are those that a browser acts on itself, so no app owns them.
var browserSchemes = []string{"about", "blob", "chrome", "data", "file", "filesystem", "ftp", "intent", "javascript", "vbscript", "view-source", "ws", "wss"}

// parseURI reads an absolute URI that every browser reads alike and that can be
// shown without a look-alike letter. It returns nil for anything else.
func parseURI(text string) *url.URL {
	if len(text) > maxURILength || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`\#"<>`, r) }) {
		return nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme == "" || u.Opaque != "" || u.User != nil || strings.ContainsFunc(u.Host, func(r rune) bool { return r > '~' || r == '%' }) {
		return nil
	}
	return u
}

// parseRedirect reads a URI that a code may be sent to: https, http on
// loopback, or an app's own scheme. It returns nil for anything else.
func parseRedirect(text string) *url.URL {
	switch u := parseURI(text); {
	case u == nil, slices.Contains(browserSchemes, u.Scheme):
	case u.Scheme == "http" && !isLoopback(u), u.Scheme == "https" && u.Hostname() == "":
	case slices.ContainsFunc([]string{"code", "state", "iss", "error"}, u.Query().Has): // They would pass for the answer's.
	default:
		return u
	}
	return nil
}

func isLoopback(u *url.URL) bool {
	return u.Scheme == "http" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname())
}

// matchesRedirect compares character by character, except for the port on
// loopback, which a native app picks anew each time.
func matchesRedirect(registered, asked string) bool {
	r, a := parseRedirect(registered), parseRedirect(asked)
	if r == nil || a == nil {
		return false
	}
	if isLoopback(r) && isLoopback(a) {
		return strings.Replace(registered, r.Host, r.Hostname(), 1) == strings.Replace(asked, a.Host, a.Hostname(), 1)
	}
	return registered == asked
}

// destination is where a redirect URI leads, in the few words that a person can
// check. local is true for an app on their own device, which any app can claim
// to be.
func destination(redirectURI string) (where string, local bool) {
	u, _ := url.Parse(redirectURI) // It passed parseRedirect.
	if u.Scheme == "https" || u.Scheme == "http" {
		return strings.ToLower(u.Hostname()), isLoopback(u)
	}
	return u.Scheme + "://", true
}
