package gencmd

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
)

// upgrade drives scripts/regenerate in a scratch repository whose wrappers have
// a function that the site lacks. A stand-in for gh records the pull request.
const upgrade = `set -eux
mkdir bin && cat >bin/gh <<'END' && chmod +x bin/gh
#!/bin/sh
case $2 in
  list) [ ! -f ../pr ] || echo 7 ;;
  *) echo "$@" >>../pr; for last; do :; done; cat "$last" >>../pr ;;
esac
END
export PATH=$PWD/bin:$PATH BEDEL=$PWD/bin/bedel
go -C "$ROOT" build -o "$BEDEL" ./cmd/bedel
git init -q --bare origin && git init -q -b main app && cd app && git remote add origin ../origin
git config user.name Test && git config user.email test@example.com
go mod init example.com/app
BEDEL_MOODLE= "$BEDEL" generate --catalog ../old.json --out gen --save-catalog
git add . && git commit -qm Start && git push -q origin main
export BEDEL_ONLY=core_webservice_get_site_info
again() { git reset -q --hard && git clean -fdq && "$ROOT/scripts/regenerate" --pull-request; }

REGENERATE_TEST=false again && exit 1 || test $? = 1
grep -q 'create --base main --head moodle-upgrade .*breaking' ../pr
grep -q 'tests failed' ../pr
grep -q local_x_get ../pr
git cat-file -e origin/moodle-upgrade:gen/moodle/webservice/webservice.gen.go
test -z "$(git ls-tree origin/moodle-upgrade gen/moodle/x)"

# The same code is not proposed twice, and a person's commit is not overwritten.
fix=$(git commit-tree origin/moodle-upgrade^{tree} -p origin/moodle-upgrade -m 'Fix the caller')
git push -q origin "$fix:moodle-upgrade"
again
BEDEL_ONLY=core_get_string again && exit 1 || test $? = 2
test "$(git -C ../origin rev-parse moodle-upgrade)" = "$fix"

git reset -q --hard && git clean -fdq && git merge -q "$fix"
again 2>&1 | grep 'gen is up to date'
test "$(grep -c '^pr ' ../pr)" = 1
`

func TestRegenerateScript(t *testing.T) {
	site := moodletest.Open(t)
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "bash", "-c", upgrade)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "ROOT="+root, "BEDEL_MOODLE="+site.Dir)
	if err := os.WriteFile(filepath.Join(cmd.Dir, "old.json"), []byte(small), 0o644); err != nil {
		t.Fatal(err)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		lines := strings.Split(string(out), "\n")
		t.Errorf("%v\n%s", err, strings.Join(lines[max(0, len(lines)-30):], "\n"))
	}
}
