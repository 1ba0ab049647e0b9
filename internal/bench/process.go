package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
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
	pid  int
	stop func()
}

var serving = regexp.MustCompile(`^Serving .* at (\S+/mcp)$`)

func (b *bench) serve(ctx context.Context, flags ...string) (*server, error) {
	ctx, cancel := context.WithCancel(ctx)
	cmd := b.command(ctx, append([]string{"serve", "--yes", "--listen", "127.0.0.1:0"}, flags...)...)
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	stop := func() {
		client.CloseIdleConnections()
		cancel()
		_ = cmd.Wait() // It reports the cancellation.
	}
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := serving.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return &server{mcpClient{match[1], b.key}, cmd.Process.Pid, stop}, nil
		}
		fmt.Fprintln(&said, lines.Text())
	}
	stop()
	return nil, fmt.Errorf("bedel serve did not start:\n%s", &said)
}

// The lines of /proc/PID/status that give resident memory: now, its private part, and at its peak.
const (
	resident = "VmRSS"
	private  = "RssAnon"
	peak     = "VmHWM"
)

func (s *server) megabytes(line string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), line+":")
	number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kibibytes, err := strconv.ParseFloat(number, 64)
	return kibibytes * 1024 / 1e6, err
}
