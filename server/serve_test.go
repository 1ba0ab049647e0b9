package server

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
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
