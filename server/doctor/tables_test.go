package doctor

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite tables.txt")

// How the server's code and the scope rules name one of Moodle's tables.
var tableNames = map[string]*regexp.Regexp{
	".go":   regexp.MustCompile(`(?:(?:FROM|JOIN)\s+|\s[a-z]{1,3}, )\{(\w+)\}|recordOf\(ctx, c, "(\w+)"|\{"\w+", "(assign_\w+)", "`),
	".yaml": regexp.MustCompile(`(?:FROM|JOIN)\s+\{(\w+)\}|\b(?:table|module): (\w+)`),
}

func TestTheListOfTablesIsTheCodes(t *testing.T) {
	named := map[string]bool{}
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "demosite" || entry.Name() == "rules") {
			return fs.SkipDir
		}
		pattern := tableNames[filepath.Ext(path)]
		if err != nil || pattern == nil || strings.HasSuffix(path, "_test.go") {
			return err
		}
		data, err := os.ReadFile(path)
		for _, match := range pattern.FindAllStringSubmatch(string(data), -1) {
			named[strings.Join(match[1:], "")] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Join(slices.Sorted(maps.Keys(named)), "\n") + "\n"
	if *update {
		if err := os.WriteFile("tables.txt", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, tableList); diff != "" {
		t.Errorf("tables.txt is stale; run go test ./server/doctor -run Tables -update:\n%s", diff)
	}
}

func TestGrantsQuoteNames(t *testing.T) {
	h := host{Prefix: "m_", Database: "a`b", Schema: "s", Tables: []string{"hvp", "sessions"}, Modules: []string{"hvp"}}
	if got, want := h.grants(`x"y`), "GRANT USAGE ON SCHEMA \"s\" TO \"x\"\"y\";\nGRANT SELECT ON \"s\".\"m_hvp\" TO \"x\"\"y\";\n"; got != want {
		t.Errorf("PostgreSQL gets %s", got)
	}
	h.MySQL = true
	if got, want := h.grants("'bedel'@'%'"), "GRANT SELECT ON `a``b`.`m_hvp` TO `bedel`@`%`;\n"; got != want {
		t.Errorf("MySQL gets %s", got)
	}
}
