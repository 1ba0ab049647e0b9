package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/metrics"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// observeFlags say how a server is watched.
type observeFlags struct{ metricsListen string }

func (f *observeFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.metricsListen, "metrics-listen", "", "loopback `address` for Prometheus's /metrics (default: none)")
	flags.Var(new(logFormatFlag), "log-format", "text or json")
	flags.TextVar(new(slog.Level), "log-level", slog.LevelInfo, "lowest `level` to log: debug, info, warn or error")
}

// serve runs the server until ctx ends and its calls have finished. It calls
// welcome once nothing more can keep the server from starting.
func (f *observeFlags) serve(ctx context.Context, s *server.Server, listener net.Listener, welcome func() error) (err error) {
	if f.metricsListen != "" {
		if s.MetricsListener, err = metrics.Listen(f.metricsListen); err != nil {
			return err
		}
		defer s.MetricsListener.Close()
	}
	// A second signal does not wait.
	defer context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt, syscall.SIGTERM) })()
	if err := welcome(); err != nil {
		return err
	}
	return s.Serve(ctx, listener)
}

type logFormatFlag struct{ json bool }

func (*logFormatFlag) Type() string { return "format" }

func (f *logFormatFlag) String() string {
	if f.json {
		return "json"
	}
	return "text"
}

func (f *logFormatFlag) Set(text string) error {
	if f.json = strings.EqualFold(text, "json"); !f.json && !strings.EqualFold(text, "text") {
		return errors.New("use text or json")
	}
	return nil
}

// logFormat reads the flags of [observeFlags], if the command has them.
func logFormat(cmd *cobra.Command) (format server.LogFormat) {
	if flag := cmd.Flags().Lookup("log-format"); flag != nil {
		format.JSON = flag.Value.(*logFormatFlag).json
		_ = cmd.Flags().GetText("log-level", &format.Level) // It was parsed once already.
	}
	return format
}

func logger(cmd *cobra.Command) *slog.Logger { return logFormat(cmd).Logger(cmd.ErrOrStderr()) }

// unattended reports whether standard error is kept as a log, where a link into
// the panel does not belong. systemd sets JOURNAL_STREAM, and a desktop's
// terminals inherit it, so it has to name this very stream.
func unattended(cmd *cobra.Command) bool {
	var stream syscall.Stat_t
	journal := syscall.Fstat(syscall.Stderr, &stream) == nil && os.Getenv("JOURNAL_STREAM") == fmt.Sprintf("%d:%d", stream.Dev, stream.Ino)
	return journal || logFormat(cmd).JSON
}
