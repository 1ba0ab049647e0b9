package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
)

// TestNoPlantedSecretLeavesMoodle reads a course full of passwords and keys as
// the administrator, who is shown them all.
func TestNoPlantedSecretLeavesMoodle(t *testing.T) {
	site := moodletest.Open(t)
	course := site.Course(t, moodletest.Allowed, moodletest.AllowedMark)
	client := site.Client(t, "admin")
	answered, leaking := 0, 0
	for _, e := range site.Catalog(t).Entries() {
		args, ok := course.Arguments(e.Function)
		// BigBlueButton's functions would contact its server.
		if !ok || e.Effect != catalog.Read || e.Component == "mod_bigbluebuttonbn" {
			continue
		}
		reply, err := client.Call(t.Context(), rest.Request{Function: e.Name, Args: args})
		if err != nil {
			continue
		}
		answered++
		result, err := e.Returns.Decode(reply.JSON)
		if err != nil {
			t.Fatalf("%s: %v", e.Name, err)
		}
		before := marshal(t, result)
		after := marshal(t, Result(e.Function, result))
		if strings.Contains(before, moodletest.Secret) {
			leaking++
		}
		for _, secret := range []string{moodletest.Secret, "userprivateaccesskey", "tokenpluginfile.php"} {
			if i := strings.Index(after, secret); i >= 0 {
				t.Errorf("%s leaks …%s", e.Name, after[max(0, i-80):i+len(secret)])
			}
		}
		if strings.Count(after, course.Marker) != strings.Count(before, course.Marker) {
			t.Errorf("%s lost course text", e.Name)
		}
	}
	t.Logf("%d functions answered; Moodle put the secret in %d replies", answered, leaking)
	if leaking == 0 {
		t.Error("no reply held the secret, so nothing was tested")
	}
}

func marshal(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
