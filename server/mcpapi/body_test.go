package mcpapi

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestLargeRequestsShareBoundedRoom(t *testing.T) {
	const largest = 4 * smallBody
	m := &room{largest: largest, byKey: map[string]int64{}}
	// try sends a request and, while that is open, does meanwhile.
	try := func(key string, size, want int, meanwhile func()) {
		t.Helper()
		w := httptest.NewRecorder()
		r := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(strings.Repeat("x", size)))
		if key == "chunked" {
			r.ContentLength = -1
		}
		m.receive(w, r, key, func(body []byte) {
			if len(body) != size {
				t.Errorf("%d of %d bytes were read", len(body), size)
			}
			meanwhile()
		})
		if w.Code != want {
			t.Errorf("%d bytes of key %s got %d, want %d", size, key, w.Code, want)
		}
	}
	nothing := func() {}
	twice := func(key string, meanwhile func()) {
		try(key, largest, http.StatusOK, func() { try(key, largest, http.StatusOK, meanwhile) })
	}
	twice("a", func() {
		try("a", smallBody+1, http.StatusTooManyRequests, nothing)
		twice("chunked", func() {
			try("c", smallBody+1, http.StatusTooManyRequests, nothing)
			try("a", smallBody, http.StatusOK, nothing)
		})
	})
	try("a", largest+1, http.StatusRequestEntityTooLarge, nothing)
	try("chunked", largest+1, http.StatusRequestEntityTooLarge, nothing)
	if m.total != 0 || len(m.byKey) != 0 {
		t.Errorf("room is still taken: %d, %v", m.total, m.byKey)
	}
}
