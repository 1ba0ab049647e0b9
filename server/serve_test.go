package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/gin-gonic/gin"
)

func TestDrainingEndsStreamsAndNothingElse(t *testing.T) {
	s := &Server{Config: Config{Settings: settings.Default(), Logger: slog.New(slog.DiscardHandler)}, drain: newDrain()}
	release := make(chan struct{})
	engine := gin.New()
	engine.Use(s.drain.endStreams)
	engine.GET("/:kind/:type", func(c *gin.Context) {
		c.Header("Content-Type", c.Param("kind")+"/"+c.Param("type"))
		if err := http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{}); err != nil {
			t.Error(err)
		}
		c.Writer.Flush()
		select {
		case <-c.Request.Context().Done():
		case <-release:
			_, _ = c.Writer.WriteString("finished")
		}
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stopped := make(chan error)
	go func() { stopped <- s.answer(ctx, listener, engine) }()
	open := func(contentType string) (rest func() string) {
		resp, err := http.Get("http://" + listener.Addr().String() + "/" + contentType) //nolint:bodyclose // rest closes it.
		if err != nil {
			t.Fatal(err)
		}
		return func() string {
			defer resp.Body.Close()
			body, _ := io.ReadAll(resp.Body)
			return string(body)
		}
	}
	stream, download := open("text/event-stream"), open("text/csv")
	stop()
	if got := stream(); got != "" {
		t.Errorf("the stream went on: %q", got)
	}
	close(release)
	if got := download(); got != "finished" {
		t.Errorf("the download was cut off: %q", got)
	}
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestOnlyABodyHasADeadline(t *testing.T) {
	s := &Server{Config: Config{Logger: slog.New(slog.DiscardHandler)}}
	const limit = requestTime / 100
	web := httptest.NewUnstartedServer(nil)
	web.Config = s.httpServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/unread":
			w.WriteHeader(http.StatusUnauthorized)
			return
		case "/upload":
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute)) // The status tells.
		}
		if _, err := io.ReadAll(r.Body); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		select {
		case <-r.Context().Done():
			w.WriteHeader(http.StatusServiceUnavailable)
		case <-time.After(2 * limit):
		}
	}))
	web.Config.ReadTimeout /= 100
	web.Start()
	t.Cleanup(web.Close)
	for name, test := range map[string]struct {
		path, sent, late string
		length, want     int
	}{
		"a stalled form":             {"/", "a", "", 2, http.StatusBadRequest},
		"a stalled body left unread": {"/unread", "a", "", 2, http.StatusUnauthorized},
		"a long call":                {"/", "ab", "", 2, http.StatusOK},
		"a stream":                   {"/", "", "", 0, http.StatusOK},
		"a slow upload":              {"/upload", "a", "b", 2, http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			conn, err := net.Dial("tcp", web.Listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			defer time.AfterFunc(10*time.Second, func() { conn.Close() }).Stop()
			fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: bedel\r\nContent-Length: %d\r\n\r\n%s", test.path, test.length, test.sent)
			if test.late != "" {
				time.Sleep(2 * limit)
				fmt.Fprint(conn, test.late)
			}
			resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err != nil {
				t.Fatal(err)
			}
			if resp.Body.Close(); resp.StatusCode != test.want {
				t.Errorf("got %d, want %d", resp.StatusCode, test.want)
			}
		})
	}
}
