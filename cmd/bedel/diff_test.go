package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/cli"
)

func TestDiffExitCodes(t *testing.T) {
	const reference = "../../gen/catalog.json"
	empty := filepath.Join(t.TempDir(), "empty.json")
	if err := os.WriteFile(empty, []byte(`{"format":1,"release":"0","functions":[]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{empty, reference, "--json"}, 0, `"removed": []`},
		{[]string{reference, empty, "--format", "Markdown"}, 1, "- `core_course_get_contents`"},
		{[]string{empty, empty, "--format", "xml"}, 2, "use text, markdown or json"},
		{[]string{empty, "diff.go"}, 2, "not a Bedel catalogue"},
		{[]string{empty}, 2, "OLD NEW"},
	} {
		var out strings.Builder
		code := cli.Run(t.Context(), rootCommand(), append([]string{"diff"}, tt.args...), nil, &out, &out)
		if code != tt.code || !strings.Contains(out.String(), tt.want) {
			t.Errorf("%v: exit %d, want %d and %q in %.200s", tt.args, code, tt.code, tt.want, &out)
		}
	}
}
