package browsertest_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/bedel-mcp/bedel/internal/browsertest"
)

func TestForm(t *testing.T) {
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusCreated)
		}
		fmt.Fprintf(w, `<!doctype html><meta charset=utf-8><h1>Hello %s %s</h1><form method=post><input name=who><input type=checkbox name=loud><button>Go</button></form>`,
			html.EscapeString(r.FormValue("who")), html.EscapeString(r.FormValue("loud")))
	}))
	t.Cleanup(site.Close)
	b := browsertest.Open(t)
	b.Visit(site.URL)
	b.Fill("[name=who]", "Zoë")
	b.Click("[name=loud]")
	if status := b.Follow("button"); status != http.StatusCreated {
		t.Errorf("status = %d", status)
	}
	b.Expect("h1", "Hello Zoë on")
}
