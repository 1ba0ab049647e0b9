package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
)

// idleAfter is how long after its last answer a server gives back spare memory.
const idleAfter = 10 * time.Second

// answer serves the listeners until ctx ends, and then drains.
func (s *Server) answer(ctx context.Context, listener net.Listener, handler http.Handler) error {
	// Left to itself, the runtime keeps a large answer's memory for minutes.
	idle := time.AfterFunc(idleAfter, debug.FreeOSMemory)
	defer idle.Stop()
	web := s.httpServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isProbe(r.URL.Path) { // A monitor never rests.
			defer idle.Reset(idleAfter)
		}
		if s.drain.admit() {
			defer s.drain.earlier.Done()
		}
		handler.ServeHTTP(w, r)
	}))
	defer web.Close()
	failed := make(chan error, 2)
	go func() { failed <- web.Serve(listener) }()
	if s.MetricsListener != nil {
		figures := s.httpServer(s.metrics.Handler())
		defer figures.Close()
		go func() { failed <- figures.Serve(s.MetricsListener) }()
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	// The listener stays open meanwhile, because a call may have Moodle fetch a
	// file from this server. What arrives then gets its own time to finish.
	grace := s.Settings.Limits.LongCallTime.Duration
	s.Logger.Info("stopping once the requests in flight are answered")
	select {
	case <-s.drain.begin():
	case <-time.After(grace):
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	err := web.Shutdown(last)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("cut off the requests that were still open after long_call_time (%s)", grace)
	}
	return err
}

// requestTime is how long a request may take to arrive with its body. It does not
// bound the answer. MCP and uploads, whose bodies are large, set their own.
const requestTime = 30 * time.Second

func (s *Server) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: requestTime, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.Logger.Handler(), slog.LevelWarn),
	}
}

// drain is the end of a server's life.
type drain struct {
	mu sync.Mutex
	// serving ends when draining begins.
	serving context.Context
	stop    context.CancelFunc
	// earlier counts the open requests that came before that.
	earlier sync.WaitGroup
}

func newDrain() *drain {
	d := new(drain)
	d.serving, d.stop = context.WithCancel(context.Background())
	return d
}

func (d *drain) begun() bool { return d.serving.Err() != nil }

// admit adds a request to earlier, and reports whether it was in time for that.
func (d *drain) admit() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.begun() {
		return false
	}
	d.earlier.Add(1)
	return true
}

// begin returns a channel that closes when the earlier requests are answered.
func (d *drain) begin() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stop()
	answered := make(chan struct{})
	go func() {
		d.earlier.Wait()
		close(answered)
	}()
	return answered
}

// endStreams cancels a request whose answer is an event stream when draining
// begins. Such a stream has no end to wait for, and its client reconnects.
func (d *drain) endStreams(c *gin.Context) {
	ctx, cancel := context.WithCancel(c.Request.Context())
	defer cancel()
	w := &streamWatcher{ResponseWriter: c.Writer, streaming: sync.OnceFunc(func() {
		stop := context.AfterFunc(d.serving, cancel)
		context.AfterFunc(ctx, func() { stop() })
	})}
	c.Request, c.Writer = c.Request.WithContext(ctx), w
	c.Next()
}

type streamWatcher struct {
	gin.ResponseWriter
	streaming func()
}

func (w *streamWatcher) Flush() {
	if strings.HasPrefix(w.Header().Get("Content-Type"), "text/event-stream") {
		w.streaming()
	}
	w.ResponseWriter.Flush()
}

// Unwrap is for [http.ResponseController].
func (w *streamWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }
