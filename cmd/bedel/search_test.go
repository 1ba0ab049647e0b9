package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/cli"
)

func TestSearchCommand(t *testing.T) {
	t.Setenv("BEDEL_MOODLE", "")
	search := func(args ...string) (code int, output string) {
		var out strings.Builder
		return cli.Run(t.Context(), rootCommand(), append([]string{"search"}, args...), nil, &out, &out), out.String()
	}
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"course", "outline"}, 0, "core_course_get_contents(courseid)\n    read: "},
		{[]string{"--json", "zzqqxx"}, 0, "[]"},
		{[]string{"zzqqxx"}, 1, "no function matches"},
		{[]string{" "}, 2, "say what to look for"},
		{[]string{"--limit", "0", "quiz"}, 2, "--limit must be at least 1"},
		{[]string{"--catalog", "absent.json", "quiz"}, 2, "absent.json"},
	} {
		if code, output := search(c.args...); code != c.code || !strings.Contains(output, c.want) {
			t.Errorf("%q: exit %d, %q", c.args, code, output)
		}
	}
	_, output := search("--json", "--limit", "2", "criar grupos")
	var matches []searchMatch
	if err := json.Unmarshal([]byte(output), &matches); err != nil || len(matches) != 2 || matches[0].Name != "core_group_create_groups" {
		t.Errorf("%v: %s", err, output)
	}
}
