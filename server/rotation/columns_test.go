package rotation

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A sealed column that is not listed would be lost when a secret is retired.
func TestEverySealedColumnIsListed(t *testing.T) {
	files, _ := filepath.Glob("../store/migrations/*.sql")
	statement := regexp.MustCompile(`^(?:CREATE|ALTER) TABLE (\w+)`)
	sealed := regexp.MustCompile(`(?i)(?:^\s+|ADD COLUMN )(\w+) `)
	declared, listed := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var table string
		for line := range strings.Lines(string(data)) {
			if m := statement.FindStringSubmatch(line); m != nil {
				table = m[1]
			}
			if m := sealed.FindStringSubmatch(line); m != nil && strings.Contains(strings.ToLower(line), "sealed") {
				declared[table+"."+m[1]] = true
			}
		}
	}
	for _, c := range columns {
		listed[c.table+"."+c.name] = true
	}
	if diff := cmp.Diff(declared, listed); diff != "" {
		t.Errorf("-migrations +columns:\n%s", diff)
	}
}
