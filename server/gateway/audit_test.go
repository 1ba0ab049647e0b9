package gateway_test

import (
	"slices"
	"testing"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

func TestTheAuditNamesCoursesThatTheArgumentsDoNot(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher", Write: true, Courses: []string{"BIO101"}})
	for _, test := range []struct {
		tool, args string
		outcome    audit.Outcome
	}{
		{"moodle_missing_submissions", `{}`, audit.OK},
		{"moodle_export_csv", `{"name":"core_enrol_get_enrolled_users","arguments":{"courseid":2}}`, audit.OK},
		{deleteGroups, `{"groupids":[1]}`, audit.Previewed},
	} {
		key.Text(t, test.tool, test.args)
		records, err := b.Audit.List(t.Context(), audit.Filter{Tool: test.tool})
		if err != nil || len(records) != 1 || records[0].Outcome != test.outcome || !slices.Equal(records[0].Courses, []int64{bio}) {
			t.Errorf("%s is recorded as %+v (%v)", test.tool, records, err)
		}
	}
}
