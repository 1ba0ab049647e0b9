// Package tsclient lets tests drive Bedel with the official TypeScript MCP client.
package tsclient

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Command returns the command that runs one of this package's scripts, or skips
// the test if Node or the client is not installed.
func Command(t testing.TB, script string, args ...string) *exec.Cmd {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/bedel-mcp/bedel/internal/tsclient").Output()
	if err != nil {
		t.Fatal(err)
	}
	dir := strings.TrimSpace(string(out))
	_, noNode := exec.LookPath("node")
	if _, noClient := os.Stat(filepath.Join(dir, "node_modules")); noNode != nil || noClient != nil {
		t.Skip("needs Node and the TypeScript MCP client: run `npm install --no-package-lock` in internal/tsclient")
	}
	return exec.CommandContext(t.Context(), "node", append([]string{filepath.Join(dir, script)}, args...)...)
}
