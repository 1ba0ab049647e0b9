// Package clients knows how each MCP client is told about a Bedel server.
package clients

import (
	"fmt"
	"io"
)

// Setup is the configuration of one client.
type Setup struct {
	Client string
	// File is where Text goes. If it is empty, Text is a shell command.
	File string
	Text string
}

// Setups returns ready set-ups for the clients that take a key in a header.
func Setups(mcpURL, key string) []Setup {
	header := "Authorization: Bearer " + key
	headers := fmt.Sprintf(`"headers": {"Authorization": %q}`, "Bearer "+key)
	return []Setup{
		{"Claude Code", "", fmt.Sprintf(`claude mcp add --transport http moodle %s --header %q`, mcpURL, header)},
		{"Gemini CLI", "", fmt.Sprintf(`gemini mcp add --transport http moodle %s --header %q`, mcpURL, header)},
		{"Cursor", "~/.cursor/mcp.json", fmt.Sprintf(`{"mcpServers": {"moodle": {"url": %q, %s}}}`, mcpURL, headers)},
		{"VS Code", ".vscode/mcp.json", fmt.Sprintf(`{"servers": {"moodle": {"type": "http", "url": %q, %s}}}`, mcpURL, headers)},
	}
}

// Print writes the set-ups for a terminal.
func Print(w io.Writer, mcpURL, key string) {
	fmt.Fprintln(w, "Connect a client:")
	for _, s := range Setups(mcpURL, key) {
		if s.File != "" {
			s.Client += ", in " + s.File
		}
		fmt.Fprintf(w, "  %s\n    %s\n", s.Client, s.Text)
	}
}
