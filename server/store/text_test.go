package store

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzEscape(f *testing.F) {
	for _, seed := range []string{"", "plain", "end  ", "\x00\xff", "\U0010fe00", "\U0010feff\U0010ff00", "\xf4\x8f\x00", "\ufffd"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		stored := escape(s)
		if !utf8.ValidString(stored) || strings.Contains(stored, "\x00") || strings.HasSuffix(stored, " ") ||
			utf8.RuneCountInString(stored) > len(s) || unescape(stored) != s {
			t.Errorf("%q is stored as %q and read as %q", s, stored, unescape(stored))
		}
	})
}
