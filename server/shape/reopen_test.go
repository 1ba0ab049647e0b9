package shape

import (
	"fmt"
	"strings"
	"testing"
)

func TestHTMLThatWouldMultiplyIsLeftAsItIs(t *testing.T) {
	var marks, shielded strings.Builder
	for i := range 100 {
		fmt.Fprintf(&marks, "<font size=%d>", i)
		fmt.Fprintf(&shielded, "<b id=%d><object></b></object>", i)
	}
	link := `<a href="/` + strings.Repeat("x", 5000) + `">`
	for _, start := range []string{marks.String(), shielded.String(), link} {
		if source := "<p>" + start + strings.Repeat("<p>x", 2000); Markdown(source) != source {
			t.Errorf("%.40s was converted", source)
		}
	}
}

func TestUntidyHTMLIsStillConverted(t *testing.T) {
	for _, source := range []string{
		`<font face="Times New Roman"><b>` + strings.Repeat("<p>A line of text</p>", 2000),
		strings.Repeat(`<p><a href="/x"><b>bold<br>link</b></a><ul><li>one<li>two</ul>`, 2000),
		"<div>" + strings.Repeat("x</i>", 20000),
	} {
		if got := Markdown(source); strings.Contains(got, "<") {
			t.Errorf("%.40s became %.40s", source, got)
		}
	}
}
