package redact

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
)

// The verdict on every secret-looking result field of the functions that Bedel serves.
var (
	removedFields = strings.Fields(`enrolmentkey guestjoinurl guestpassword hint instructorcustomparameters
		password pushid resourcekey secret servicesalt userprivateaccesskey`)
	keptFields = strings.Fields(`accesstoken browserexamkey collapsediconkey completionpass completionpassgrade
		configkey contenthash enrolpassword filehash forgottenpasswordurl gradepass gradetopass key md5hash
		passwordpolicy passwordrequired preferencekey publickeyset recaptchachallengehash recaptchapublickey
		sha1hash uniquehash usepassword chatsid joinurl pass`)
)

var secretLooking = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|salt|hash|credential|signature|pushid|joinurl|customparam|^hint$|chatsid`)

func TestEverySecretLookingFieldHasAVerdict(t *testing.T) {
	c, err := catalog.Parse(gen.Catalog)
	if err != nil {
		t.Fatal(err)
	}
	var walk func(f *catalog.Function, n *catalog.Node)
	walk = func(f *catalog.Function, n *catalog.Node) {
		if n == nil {
			return
		}
		walk(f, n.Item)
		for _, field := range n.Fields {
			walk(f, field)
			sample, ok := map[string]any{"bool": true, "int": int64(1)}[field.Type]
			if !ok {
				sample = "text"
			}
			_, kept := Result(f, map[string]any{field.Name: sample}).(map[string]any)[field.Name]
			switch remove := slices.Contains(removedFields, field.Name); {
			case kept == remove:
				t.Errorf("%s: %s kept: %t, want %t", f.Name, field.Name, kept, !remove)
			case kept && secretLooking.MatchString(field.Name) && !slices.Contains(keptFields, field.Name):
				t.Errorf("%s: %s looks like a secret: read its source and give it a verdict", f.Name, field.Name)
			}
		}
	}
	for _, e := range c.Entries() {
		if e.Effect != catalog.Never {
			walk(e.Function, e.Returns)
		}
	}
}
