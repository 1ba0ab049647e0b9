package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCatalog(t *testing.T) {
	t.Setenv("BEDEL_STATE", t.TempDir())
	awkward := filepath.Join(t.TempDir(), "catalog.json")
	err := os.WriteFile(awkward, []byte(`{"format":1,"release":"5.1","functions":[{"name":"local_x_get_y","component":"local_x",
		"label":"read","description":"a | [b](c) *d*","params":{"kind":"object"}}]}`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		args       []string
		has, lacks string
	}{
		{nil, "tool_mobile_call_external_functions", "\t"},
		{[]string{"--role", "Admin"}, "core_user_delete_users", "tool_mobile_call_external_functions"},
		{[]string{"--role", "student", "core_group_*"}, "core_group_get_course_user_groups", "core_group_create_groups"},
		{[]string{"core_group_create_groups"}, "  groups: list of object\n    courseid: int\n", "core_group_delete_groups"},
		{[]string{"--json", "mod_page_*"}, `"effect": "read"`, "mod_quiz"},
		{[]string{"--markdown"}, "\n## core_course\n", "\n## moodle\n"},
		{[]string{"--markdown", "--catalog", awkward}, `| local_x_get_y | read |`, "[b](c)"},
	} {
		got := mustBedel(t, append([]string{"catalog"}, test.args...)...)
		if !strings.Contains(got, test.has) || strings.Contains(got, test.lacks) {
			t.Errorf("catalog %v printed:\n%.600s", test.args, got)
		}
	}
}
