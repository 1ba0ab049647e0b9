package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bedel-mcp/bedel/internal/process"
)

// command runs bedel on the bench's state and site.
func (b *bench) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.binary, append(args, "--state", b.state, "--moodle", b.site.Dir)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// setUp lets Bedel set the site up, and makes the teacher's key. Every setting
// is the default but the limit on calls a minute.
func (b *bench) setUp(ctx context.Context) (revoke func() error, err error) {
	if err := os.WriteFile(filepath.Join(b.state, "settings.toml"), []byte("[limits]\ncalls_per_minute = 1000000\n"), 0o600); err != nil {
		return nil, err
	}
	s, err := b.serve(ctx)
	if err != nil {
		return nil, err
	}
	s.stop()
	cmd := b.command(ctx, "key", "create", "--user", "teacher", "--json")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("bedel key create: %w", err)
	}
	var issued struct{ ID, Key string }
	if err := json.Unmarshal(out, &issued); err != nil {
		return nil, err
	}
	b.key = issued.Key
	return b.command(context.WithoutCancel(ctx), "key", "revoke", issued.ID).Run, nil
}

// server is a running `bedel serve`.
type server struct {
	mcpClient
	*process.Server
}

func (b *bench) serve(ctx context.Context, flags ...string) (*server, error) {
	s, err := process.Start(b.command(ctx, append([]string{"serve", "--yes", "--listen", "127.0.0.1:0"}, flags...)...), io.Discard)
	if err != nil {
		return nil, err
	}
	return &server{mcpClient{s.URL + "/mcp", b.key}, s}, nil
}

func (s *server) stop() {
	client.CloseIdleConnections()
	s.End(os.Interrupt)
}
