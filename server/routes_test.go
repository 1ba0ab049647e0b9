package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/golang-jwt/jwt/v5"
)

const listTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

// post sends a body to /mcp. headers are names and values in turn.
func post(t *testing.T, url, bearer, body string, headers ...string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/mcp", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	headers = append(headers, "Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Authorization", "Bearer "+bearer)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	if resp.StatusCode == http.StatusUnauthorized && !strings.HasPrefix(resp.Header.Get("WWW-Authenticate"), "Bearer") {
		t.Error("a 401 lacks its challenge")
	}
	return resp.StatusCode, string(text)
}

func TestOnlyGenuineKeysPass(t *testing.T) {
	servertest.Both(t, func(t *testing.T, b *servertest.Bedel) {
		key := b.Key(t, keys.Spec{User: "teacher"})
		var genuine jwt.RegisteredClaims
		parsed, _, err := jwt.NewParser().ParseUnverified(key.JWT, &genuine)
		if err != nil {
			t.Fatal(err)
		}
		resigned := func(change func(*jwt.RegisteredClaims)) string {
			claims := genuine
			change(&claims)
			text, _ := b.Store.Secret.Sign(claims)
			return text
		}
		forged := func(method jwt.SigningMethod, secret any) string {
			token := jwt.NewWithClaims(method, genuine)
			token.Header["kid"] = parsed.Header["kid"]
			text, _ := token.SignedString(secret)
			return text
		}
		if status, body := post(t, b.Address.URL, resigned(func(*jwt.RegisteredClaims) {}), listTools); status != http.StatusOK {
			t.Fatalf("the genuine claims got %d %s", status, body)
		}
		for name, bearer := range map[string]string{
			"empty":          "",
			"cut":            key.JWT[:len(key.JWT)-1],
			"forged":         forged(jwt.SigningMethodHS256, []byte("a guess at the server's own secret")),
			"alg none":       forged(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
			"expired":        resigned(func(c *jwt.RegisteredClaims) { c.ExpiresAt = jwt.NewNumericDate(time.Now().Add(-time.Second)) }),
			"no expiry":      resigned(func(c *jwt.RegisteredClaims) { c.ExpiresAt = nil }),
			"wrong audience": resigned(func(c *jwt.RegisteredClaims) { c.Audience = []string{"other"} }),
			"wrong issuer":   resigned(func(c *jwt.RegisteredClaims) { c.Issuer = "other" }),
			"unknown id":     resigned(func(c *jwt.RegisteredClaims) { c.ID = "nothing.here" }),
		} {
			if status, body := post(t, b.Address.URL, bearer, listTools); status != http.StatusUnauthorized {
				t.Errorf("%s: got %d %s", name, status, body)
			}
		}
		if _, err := b.Keys.Revoke(t.Context(), key.ID); err != nil {
			t.Fatal(err)
		}
		if status, body := post(t, b.Address.URL, key.JWT, listTools); status != http.StatusUnauthorized || !strings.Contains(body, "revoked") {
			t.Errorf("revoked: got %d %s", status, body)
		}
	})
}

func TestChangesInMoodleStopAKeyAtOnce(t *testing.T) {
	for statement, want := range map[string]string{
		`DELETE FROM {external_tokens}`:                           "no longer has the token",
		`UPDATE {external_tokens} SET validuntil = 1000`:          "expired",
		`UPDATE {external_services_users} SET validuntil = 1000`:  "expired",
		`UPDATE {user} SET suspended = 1`:                         "suspended",
		`UPDATE {user} SET deleted = 1`:                           "deleted",
		`UPDATE {external_tokens} SET iprestriction = '10.0.0.1'`: "127.0.0.1",
	} {
		b := servertest.Demo(t)
		key := b.Key(t, keys.Spec{User: "teacher"})
		key.Text(t, "core_webservice_get_site_info", `{}`)
		if err := b.Demo.Exec(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
		if status, body := post(t, b.Address.URL, key.JWT, listTools); status != http.StatusUnauthorized || !strings.Contains(body, want) {
			t.Errorf("after %s: got %d %s", statement, status, body)
		}
	}
}

func TestForwardedAddressCountsOnlyFromATrustedProxy(t *testing.T) {
	for _, test := range []struct {
		trusted   []string
		forwarded string
		want      int
	}{
		{server.Loopback, "192.0.2.7", http.StatusOK},
		{server.Loopback, "198.51.100.1", http.StatusUnauthorized},
		{server.Loopback, "192.0.2.7, 198.51.100.1", http.StatusUnauthorized}, // The caller wrote the first.
		{nil, "192.0.2.7", http.StatusUnauthorized},
	} {
		b := servertest.Demo(t, func(c *server.Config) { c.Address.TrustedProxies = test.trusted })
		key := b.Key(t, keys.Spec{User: "teacher"})
		if err := b.Demo.Exec(t.Context(), `UPDATE {external_tokens} SET iprestriction = '192.0.2.0/24'`); err != nil {
			t.Fatal(err)
		}
		if status, body := post(t, b.Address.URL, key.JWT, listTools, "X-Forwarded-For", test.forwarded); status != test.want {
			t.Errorf("%+v: got %d %s", test, status, body)
		}
	}
}

func TestBehindAReverseProxy(t *testing.T) {
	var local string
	b := servertest.Demo(t, func(c *server.Config) {
		local = c.Address.URL
		c.Address, _ = server.NewAddress(nil, "https://Bedel.example.edu:443/", server.Loopback)
	})
	key := b.Key(t, keys.Spec{User: "teacher"})
	for _, test := range []struct {
		host, origin string
		want         int
	}{
		{"bedel.example.edu", "", http.StatusOK},
		{"bedel.example.edu", "https://bedel.example.edu", http.StatusOK},
		{"", "http://localhost:6274", http.StatusOK},
		{"rebound.example.com", "", http.StatusForbidden},
		{"bedel.example.edu", "https://lms.example.edu", http.StatusForbidden},
		{"bedel.example.edu", "null", http.StatusForbidden},
	} {
		if status, body := post(t, local, key.JWT, listTools, "Host", test.host, "Origin", test.origin); status != test.want {
			t.Errorf("%+v: got %d %s", test, status, body)
		}
	}
}

func TestOversizedRequestsAreRefused(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher"})
	call := func(arguments string) (int, string) {
		return post(t, b.Address.URL, key.JWT, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"moodle_run_tool","arguments":{"x":`+arguments+`}}}`)
	}
	if status, _ := call(`"` + strings.Repeat("a", 4<<20) + `"`); status != http.StatusRequestEntityTooLarge {
		t.Errorf("4 MiB got %d", status)
	}
	if _, body := call(strings.Repeat("[", 65) + strings.Repeat("]", 65)); !strings.Contains(body, "64") {
		t.Errorf("deep nesting got %s", body)
	}
}
