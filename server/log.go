package server

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/gin-gonic/gin"
)

// LogFormat says which lines a logger writes, and how. The zero value is text
// from the level info up.
type LogFormat struct {
	JSON  bool
	Level slog.Level
}

// Logger returns a structured logger that masks anything like a credential. A
// line that is logged with a request's context carries the request's id.
func (f LogFormat) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.Level, ReplaceAttr: mask}
	if f.JSON {
		return slog.New(withRequestID{slog.NewJSONHandler(w, options)})
	}
	return slog.New(withRequestID{slog.NewTextHandler(w, options)})
}

func mask(_ []string, a slog.Attr) slog.Attr {
	switch a.Value.Kind() {
	case slog.KindString:
		return slog.String(a.Key, redact.Text(a.Value.String()))
	case slog.KindAny:
		if err, ok := a.Value.Any().(error); ok {
			return slog.String(a.Key, redact.Text(err.Error()))
		}
	}
	return a
}

type requestIDKey struct{}

type withRequestID struct{ slog.Handler }

func (h withRequestID) Handle(ctx context.Context, r slog.Record) error {
	if id, ok := ctx.Value(requestIDKey{}).(string); ok {
		r = r.Clone()
		r.AddAttrs(slog.String("request_id", id))
	}
	return h.Handler.Handle(ctx, r)
}

func (h withRequestID) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withRequestID{h.Handler.WithAttrs(attrs)}
}

func (h withRequestID) WithGroup(name string) slog.Handler {
	return withRequestID{h.Handler.WithGroup(name)}
}

const (
	requestIDHeader = "X-Request-Id"
	// loggedKey is where a handler leaves the id of the request's key.
	loggedKey = "logged key"
)

var saneRequestID = regexp.MustCompile(`^[\w@-]{8,64}$`)

// observe gives a request its id, and logs and counts it once it is answered.
// It names the route and never the path or the query, where links keep their
// secrets.
func (s *Server) observe(c *gin.Context) {
	id := c.GetHeader(requestIDHeader)
	if !saneRequestID.MatchString(id) {
		id = rand.Text()[:16]
	}
	c.Header(requestIDHeader, id)
	ctx := context.WithValue(c.Request.Context(), requestIDKey{}, id)
	c.Request = c.Request.WithContext(ctx)

	start, answered := time.Now(), s.metrics.Request()
	defer func() {
		took, status := time.Since(start), c.Writer.Status()
		route, method := c.FullPath(), knownMethod(c.Request.Method)
		if route == "" {
			route = "none"
		}
		answered(route, status, took)

		level := slog.LevelInfo
		if status >= http.StatusInternalServerError {
			level = slog.LevelWarn
		} else if isProbe(route) {
			level = slog.LevelDebug
		}
		attrs := []slog.Attr{
			slog.String("method", method), slog.String("route", route), slog.Int("status", status),
			slog.Float64("ms", float64(took.Microseconds())/1000), slog.Int("bytes", max(c.Writer.Size(), 0)), slog.String("caller", c.ClientIP()),
		}
		if key := c.GetString(loggedKey); key != "" {
			attrs = append(attrs, slog.String("key", key))
		}
		s.Logger.LogAttrs(ctx, level, "request", attrs...)
	}()
	c.Next()
}

// knownMethod keeps a client's own words out of the log.
func knownMethod(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
		return method
	}
	return "other"
}

func isProbe(path string) bool { return path == "/healthz" || path == "/readyz" }
