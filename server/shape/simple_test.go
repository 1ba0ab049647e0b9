package shape

import (
	"testing"
	"unicode/utf8"
)

func FuzzSimpleMarkdown(f *testing.F) {
	f.Add(`<div class="a"><p>One &amp; <b>two</b></p><ul><li>a</li><li><i>b</i></li></ul></div>`)
	for _, odd := range []string{"a\x00b", "a\vb", "a&emsp;b", "&#0A", "a&nbsp; &nbsp;b", "<p>&nbsp;</p><p>a&nbsp;</p>"} {
		f.Add(odd)
	}
	f.Fuzz(func(t *testing.T, source string) {
		// Moodle's replies are JSON, so they hold no other bytes.
		if got, ok := simpleMarkdown(source); ok && utf8.ValidString(source) && got != convert(source, "") {
			t.Errorf("%q: got %q, and the converter %q", source, got, convert(source, ""))
		}
	})
}
