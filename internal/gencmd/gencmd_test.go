package gencmd

import (
	"os"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/cli"
)

const small = `{"format":1,"release":"5.1","functions":[{"name":"local_x_get","component":"local_x","description":"GPL words","params":{"kind":"object"}}]}`

func TestCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("BEDEL_MOODLE", "")
	write := func(name, content string) {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(args string, wantCode int, want ...string) {
		t.Helper()
		var out strings.Builder
		code := cli.Run(t.Context(), Command(nil), strings.Fields(args), nil, &out, &out)
		for _, text := range want {
			if code != wantCode || !strings.Contains(out.String(), text) {
				t.Errorf("%s: exit %d with %q; want %d with %q", args, code, &out, wantCode, text)
			}
		}
	}
	write("site.json", small)
	const generate = "--catalog site.json --out lms --save-catalog"
	expect("--catalog site.json", 2, "pass --out")
	expect(generate, 2, "not inside a Go module")
	write("go.mod", "module example.com/app\n")
	expect("--out lms", 2, "--moodle")
	expect(generate+" --package ./lms", 2, "import path")
	expect(generate+" --check", 1, "missing  lms/moodle/x/x.gen.go", "missing  lms/catalog.json")
	if _, err := os.Stat("lms"); err == nil {
		t.Error("--check wrote files")
	}
	expect(generate, 0, "Functions: 1.")
	expect(generate+" --check", 0, "Files changed: 0.")
	expect(generate+" --check --docs", 1, "changed  lms/moodle/x/x.gen.go")
	expect("--catalog lms/catalog.json --out lms --docs", 2, "only signatures")
	write("lms/catalog.json", `{"mine":true}`)
	expect(generate, 2, "lms/catalog.json is in the way")
}
