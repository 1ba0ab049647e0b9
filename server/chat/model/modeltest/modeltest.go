// Package modeltest is a loopback server that speaks Anthropic's and OpenAI's
// streaming protocols from a script. It fails the test on a request that either
// protocol's rules refuse.
package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/server/chat/model"
)

// Key is the only key that the server takes.
const Key = "test-provider-key"

// Usage is what a [Reply] reports unless it says otherwise.
var Usage = model.Usage{Input: 1000, Output: 100, CacheRead: 2000}

// Reply is the script for one request.
type Reply struct {
	// Thinking comes first, signed, from Anthropic.
	Thinking string
	Text     string
	// Calls without an id are given one.
	Calls []model.Call
	Usage model.Usage
	// Truncated ends the reply at its limit of tokens.
	Truncated bool

	// Status refuses the request with an error of that Type and Message. Without a
	// status, a Type is an error in the stream after the text.
	Status        int
	Type, Message string
	// Cut ends the response after the text.
	Cut bool
	// Hold stops after the text until it is closed or the client goes away.
	Hold chan struct{}
}

// Request is a request as it arrived.
type Request struct {
	URL       string
	Header    http.Header
	Body      string
	MaxTokens int64
	// Messages counts those of the conversation, in the protocol's own way.
	Messages int
	// Results are the tools' results, in order.
	Results []string
}

// Server serves both protocols at once.
type Server struct {
	URL string

	t        testing.TB
	mu       sync.Mutex
	script   []Reply
	requests []Request
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{t: t}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(readAnthropic, streamAnthropic))
	mux.Handle("POST /v1/chat/completions", s.handler(readOpenAI, streamOpenAI))
	mux.Handle("POST /openai/deployments/{name}/chat/completions", s.handler(readOpenAI, streamOpenAI))
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Script adds the replies to the next requests.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, replies...)
}

// Requests returns all that have arrived.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Last returns the latest request.
func (s *Server) Last() Request {
	all := s.Requests()
	return all[len(all)-1]
}

func (s *Server) next(req Request) (reply Reply, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, req)
	if len(s.script) == 0 {
		return reply, fmt.Errorf("request %d has no reply in the script; its results are %q", len(s.requests), req.Results)
	}
	reply, s.script = s.script[0], s.script[1:]
	reply.Usage = cmp.Or(reply.Usage, Usage)
	calls := reply.Calls
	reply.Calls = nil
	for i, c := range calls {
		c.ID = cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", len(s.requests), i))
		reply.Calls = append(reply.Calls, c)
	}
	return reply, nil
}

type object = map[string]any

func errorOf(kind, message string) object {
	return object{"type": "error", "error": object{"type": kind, "message": message}}
}

func (s *Server) handler(read func(*Request) error, write func(stream, Reply)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		req := Request{URL: r.URL.String(), Header: r.Header, Body: string(body)}
		var reply Reply
		if key := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); key != Key {
			reply = Reply{Status: http.StatusUnauthorized, Type: "authentication_error", Message: "Incorrect key: " + key}
		} else if err = read(&req); err == nil {
			reply, err = s.next(req)
		}
		if err != nil {
			s.t.Errorf("the model's server refused a request: %v", err)
			reply = Reply{Status: http.StatusBadRequest, Type: "invalid_request_error", Message: err.Error()}
		}
		if reply.Status == 0 {
			w.Header().Set("Content-Type", "text/event-stream")
			write(stream{w, r}, reply)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Location", r.URL.String())
		w.WriteHeader(reply.Status)
		_ = json.NewEncoder(w).Encode(errorOf(reply.Type, reply.Message)) // The client may have gone.
	}
}

type stream struct {
	w http.ResponseWriter
	r *http.Request
}

func (s stream) send(event string, data object) {
	if event != "" {
		fmt.Fprintf(s.w, "event: %s\n", event)
	}
	encoded, _ := json.Marshal(data) // It holds only text and numbers.
	fmt.Fprintf(s.w, "data: %s\n\n", encoded)
	_ = http.NewResponseController(s.w).Flush() // The client may have gone.
}

// goesOn waits as the reply says, and reports whether there is more to send.
func (s stream) goesOn(reply Reply) bool {
	if reply.Hold != nil {
		select {
		case <-reply.Hold:
		case <-s.r.Context().Done():
			return false
		}
	}
	return !reply.Cut
}

// pieces cuts text into up to three parts.
func pieces(text string) (parts []string) {
	runes := []rune(text)
	for size := len(runes)/3 + 1; len(runes) > 0; runes = runes[min(size, len(runes)):] {
		parts = append(parts, string(runes[:min(size, len(runes))]))
	}
	return parts
}
