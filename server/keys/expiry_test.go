package keys_test

import (
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/keys"
)

// The zero time means a key without end, which no other text may give.
func FuzzParseExpiry(f *testing.F) {
	for _, seed := range []string{"90d", " Never ", "2027/6/30", "2027-06-30T12:00:00+02:00", "0001-01-01T00:00:00Z", "0000-12-31"} {
		f.Add(seed)
	}
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if expires, err := keys.ParseExpiry(text, now); err == nil && expires.IsZero() != strings.EqualFold(strings.TrimSpace(text), "never") {
			t.Errorf("%q gave %v", text, expires)
		}
	})
}
