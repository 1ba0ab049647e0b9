package pages

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"golang.org/x/net/html"
)

func TestTranslations(t *testing.T) {
	uitest.Translations(t)
	for file, prefixes := range map[string]map[string]string{
		"../notice.go": {"Kind": "notice_"}, "../model/failure.go": {"Cause": "notice_"}, "../turn.go": {"Status": "status_"},
	} {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range regexp.MustCompile(`(Kind|Cause|Status) += "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
			if id := prefixes[m[1]] + m[2]; strings.HasPrefix(tr(t.Context(), id), ui.Untranslated) {
				t.Errorf("%s has no message", id)
			}
		}
	}
}

const moodle = "https://lms.test/moodle/"

var examples = map[string]string{
	"| A | B |\n|--|--:|\n| 1 | **2** |":            `<td align="right"><strong>2</strong></td>`,
	"[Essay](" + moodle + "view.php?id=4&x=1)":      `<a href="` + moodle + `view.php?id=4&amp;x=1" rel="noreferrer noopener" target="_blank">Essay</a>`,
	"See " + moodle + "my/":                         `<a href="` + moodle + `my/"`,
	"![chart](https://other.test/a.png?grades=1)":   `<p>chart (https://other.test/a.png?grades=1)</p>`,
	"![](" + moodle + "logo.png)":                   `<p> (` + moodle + `logo.png)</p>`,
	"[![a](//other.test/1)](https://other.test/2)":  `<p>a (//other.test/1) (https://other.test/2)</p>`,
	"[Sign in][1]\n\n[1]: https://lms.test.x.test/": `<p>Sign in (https://lms.test.x.test/)</p>`,
	"[up](" + moodle + "../other)":                  `<p>up (`,
	"<" + moodle + "%2e%2e/other>":                  `<p>` + moodle + `%2e%2e/other</p>`,
	"Go " + moodle + "../other":                     `<p>Go ` + moodle + `../other</p>`,
	"[here](/chat) [x](javascript:alert(1))":        `<p>here (/chat) x (javascript:alert(1))</p>`,
	"https://other.test/?q=1 and ana@example.org":   `<p>https://other.test/?q=1 and ana@example.org</p>`,
	"<img src=x onerror=alert(1)> if a<b":           `<p>&lt;img src=x onerror=alert(1)&gt; if a&lt;b</p>`,
	"<form action=/chat>\n<button>Approve</button>": `&lt;form action=/chat&gt;`,
}

func TestMarkdown(t *testing.T) {
	m := newMarkdown(moodle)
	for source, want := range examples {
		if got, err := m.html(source); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s\n got %s %v\nwant %s", source, got, err, want)
		}
	}
}

func FuzzMarkdownFetchesNothing(f *testing.F) {
	for source := range examples {
		f.Add(source)
	}
	m := newMarkdown(moodle)
	f.Fuzz(func(t *testing.T, source string) {
		out, err := m.html(source)
		if err != nil {
			t.Fatal(err)
		}
		for tokens := html.NewTokenizer(strings.NewReader(out)); tokens.Next() != html.ErrorToken; {
			for _, a := range tokens.Token().Attr {
				if !slices.Contains([]string{"align", "start", "rel", "target"}, a.Key) && (a.Key != "href" || !strings.HasPrefix(a.Val, moodle)) {
					t.Errorf("%q gives %s", source, out)
				}
			}
		}
	})
}
