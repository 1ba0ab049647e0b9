package server

import (
	"io"
	"log/slog"

	"github.com/bedel-mcp/bedel/server/redact"
)

// NewLogger returns a structured logger that masks anything like a credential.
func NewLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if _, isError := a.Value.Any().(error); isError || a.Value.Kind() == slog.KindString {
			return slog.String(a.Key, redact.Text(a.Value.String()))
		}
		return a
	}}))
}
