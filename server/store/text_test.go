package store

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzEscape(f *testing.F) {
	for _, seed := range []string{"", "plain", "end  ", "\x00\xff", mark, mark + "00", mark[:2] + "\x00", "\ufffd"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		stored := escape(s)
		if !utf8.ValidString(stored) || strings.Contains(stored, "\x00") || strings.HasSuffix(stored, " ") || unescape(stored) != s {
			t.Errorf("%q is stored as %q and read as %q", s, stored, unescape(stored))
		}
		unescape(s)
	})
}
