package shape

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

func shown(text, lang string, format any) string {
	v := newViewer(Options{Lang: lang, SiteURL: "https://lms.test"})
	return v.text(&field{text: prose, format: "format"}, text, map[string]any{"format": format})
}

func TestHTMLBecomesMarkdown(t *testing.T) {
	for _, tt := range [][2]string{
		{"Q&amp;A &lt;1&gt; &#039;x&#039;", "Q&A <1> 'x'"},
		{"&amp;amp;", "&amp;"},
		{"?a=1&copy=2 &notit; &nosuch;", "?a=1&copy=2 &notit; &nosuch;"},
		{"a<b and c>d", "a<b and c>d"},
		{`{"html":"<b>x</b> &amp;"}`, `{"html":"<b>x</b> &amp;"}`},
		{`<p>a</p><p>&nbsp;</p><p>&nbsp;</p><p>&nbsp;&nbsp;indented</p>`, "a\n\n  indented"},
		{`<div class="no-overflow"><p dir="ltr">One&nbsp;two</p><p>x &lt; 5</p></div>`, "One two\n\nx < 5"},
		{"<p><b>x &lt; 5</b>, a_b * 2<br>next</p>", "**x < 5**, a_b * 2\nnext"},
		{`<p>\(x^2\) 10<sup>2</sup> H<sub>2</sub>O <del>no</del></p>`, `\(x^2\) 10<sup>2</sup> H<sub>2</sub>O ~~no~~`},
		{"<h3>T</h3><ol><li>a</li><li>b</li></ol>", "### T\n\n1. a\n2. b"},
		{"<pre><code>if (a &lt; b) &amp;lt;</code></pre>", "```\nif (a < b) &lt;\n```"},
		{`<a href="/mod/page/view.php?id=2&amp;x=1">p</a>`, "[p](https://lms.test/mod/page/view.php?id=2&x=1)"},
		{"<table><tr><td>a</td><td>b</td></tr><tr><td>1</td><td>2</td></tr></table>", "| a | b |\n|---|---|\n| 1 | 2 |"},
		{"<table><tr><td>1</td><td>2</td></tr><tr><td><h3>x</h3></td></tr></table>", "1 | 2\n\n### x"},
		{"<b><table><tr><td>1</td><td>2</td></tr></table></b>", "**1 | 2**"},
		{`<iframe src="https://v.test/1"></iframe>`, "[embedded iframe](https://v.test/1)"},
		{`<video controls="true"><source src="https://v.test/a.mp4">a.mp4</video>`, "[embedded video](https://v.test/a.mp4)"},
		{`<img src="data:image/png;base64,AAAA" alt="cell">`, "[embedded image cell]"},
		{`<select name="a"><option>red</option><option selected>blue</option></select>`, "red | [x] blue"},
		{`<input type="radio" checked>Yes<br><input type="radio">No<input type="hidden" value="h">`, "[x] Yes\n[ ] No"},
		{`<p>It is <input type="text" value="42"></p><textarea readonly>My essay</textarea>`, "It is [42]\n\nMy essay"},
		{"<p>a</p><script>alert(1)</script><style>p{}</style>", "a"},
	} {
		if got := shown(tt[0], "en", nil); got != tt[1] {
			t.Errorf("%s\n got %q\nwant %q", tt[0], got, tt[1])
		}
	}
	if deep := strings.Repeat("<b>", 5000) + "kept</b>"; !strings.Contains(shown(deep, "en", nil), "kept") {
		t.Error("deep HTML was lost")
	}
}

func TestMarkdownKeepsTheMeaning(t *testing.T) {
	const head = "<table><tr><td>A</td><td>B</td><td>C</td></tr>"
	const header = "| A | B | C |\n|---|---|---|\n"
	for _, tt := range [][2]string{
		{head + "<tr><td>|x|</td><td><p>1</p><p>2<br>3</p></td><td><ol><li>a<li>b</ol><ul><li><p>c</p></ul></td></tr></table>", header + `| \|x\| | 1<br>2<br>3 | 1. a<br>2. b<br>- c |`},
		{head + "<tr><th>Total</th><td>1</td><td>2</td></tr></table>", header + "| Total | 1 | 2 |"},
		{head + `<tr><td colspan="2">a</td><td rowspan="3">b</td></tr><tr><td>c</td><td>d</td></tr><tr><td>e</td></tr></table>`, header + "| a | ← | b |\n| c | d | ↑ |\n| e |  | ↑ |"},
		{head + `<tr><td rowspan="2">a</td><td>b</td><td>c</td></tr><tr><td rowspan="2">d</td><td>e</td></tr><tr><td>f</td><td>g</td></tr></table>`, header + "| a | b | c |\n| ↑ | d | e |\n| f | ↑ | g |"},
		{`<ol type="a"><li>x</li><li><p>y</p></li></ol>`, "- a. x\n- b. y"},
		{`<ol start="3" style="list-style-type: upper-roman"><li>x</li><li>y</li></ol>`, "- III. x\n- IV. y"},
		{`<ol><li>x</li><li></li><li>y</li><li value="9">z</li></ol>`, "- 1. x\n- 2.\n- 3. y\n- 9. z"},
		{`<ol reversed><li>x</li><li>y</li></ol>`, "- 2. x\n- 1. y"},
		{`<p><math xmlns="http://www.w3.org/1998/Math/MathML"><mfrac><mn>1</mn><mn>2</mn></mfrac></math></p>`, "<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>"},
		{`<p><span style="text-decoration: line-through;">Friday</span> 10<span style="color:red;vertical-align:super">2</span></p>`, "~~Friday~~ 10<sup>2</sup>"},
		{`<details><summary>Hint</summary>Add</details><a name="top">Top</a>`, "Hint\n\nAdd\n\nTop"},
		{`<video><track src="/a.vtt"><source src="/a.mp4"></video>`, "[embedded video](https://lms.test/a.mp4)"},
	} {
		if got := shown(tt[0], "en", nil); got != tt[1] {
			t.Errorf("%s\n got %q\nwant %q", tt[0], got, tt[1])
		}
	}
	if got := shown("<b>one</b>\ntwo", "en", int64(formatAuto)); got != "**one** two" {
		t.Errorf("words ran together: %q", got)
	}
}

// hostile returns HTML of about n pieces in the shapes that converters handle worst.
func hostile(n int) map[string]string {
	r := strings.Repeat
	return map[string]string{
		"spans":      `<table><tr><td colspan="2000000000" rowspan="2000000000">kept</td></tr></table>`,
		"ragged":     "<table><tr>" + r("<td>kept</td>", n) + "</tr>" + r("<tr><td>b</td></tr>", n) + "</table>",
		"quotations": r("<blockquote>", 400) + r("kept<br>", n) + "</blockquote>",
		"lists":      r("<ul><li>", 200) + r("kept<br>", n) + "</li>",
		"tables":     r("<table><tr><td>", 100) + r("kept<br>", n) + "</td>",
		"bold":       r("<b>kept</b>", n),
		"comments":   r("kept<!-- -->", n) + "</p>",
		"items":      "<ol>" + r("<li>kept</li>", n) + "</ol>",
		"letters":    `<ol type="a">` + r("<li>kept</li>", n) + "</ol>",
		"languages":  r("{mlang en}kept", n) + r(`<span lang="en" class="multilang">`, 100),
	}
}

func TestMarkdownIsNeverVastlyLongerThanItsHTML(t *testing.T) {
	for name, source := range hostile(1000) {
		if got := shown(source, "en", nil); len(got) > 6*len(source) || strings.Count(got, "kept") != strings.Count(source, "kept") {
			t.Errorf("%s: %d bytes became %d: %.80q", name, len(source), len(got), got)
		}
	}
}

func BenchmarkHostileHTML(b *testing.B) {
	for _, n := range []int{3000, 30_000} {
		for name, source := range hostile(n) {
			b.Run(name+strconv.Itoa(n), func(b *testing.B) {
				for b.Loop() {
					shown(source, "en", nil)
				}
			})
		}
	}
}

func TestFormatIsRespected(t *testing.T) {
	const text = "<b>a</b> &amp;\nb"
	for format, want := range map[any]string{int64(0): "**a** &\nb", int64(1): "**a** & b", int64(2): text, int64(4): text, "2": text} {
		if got := shown(text, "en", format); got != want {
			t.Errorf("format %v: got %q, want %q", format, got, want)
		}
	}
}

func TestIdentifiersAreNotText(t *testing.T) {
	for name, kind := range map[string]string{"idnumber": "raw", "fileurl": "raw", "name": "file", "link": "url", "valueraw": "raw"} {
		if textKindOf(&catalog.Node{Type: kind}, name) != literal {
			t.Errorf("%s of type %s would be converted", name, kind)
		}
	}
}

func TestMultilang(t *testing.T) {
	const spans = `<span lang="en" class="multilang">Cells</span> <span class="multilang" lang="pt">Células</span>`
	for _, tt := range [][3]string{
		{spans, "pt", "Células"},
		{spans, "pt_br", "Células"},
		{spans, "de", "Cells"},
		{spans + " 1: " + spans, "pt", "Células 1: Células"},
		{spans + " " + spans, "pt", "Células Células"},
		{`<span lang="en" class="multilang">a <span>b</span> c</span><span lang="es" class="multilang">d</span>`, "en", "a b c"},
		{`<span lang="fr">oui</span> <span lang="en">yes</span>`, "en", "oui yes"},
		{`<span lang="en" class="multilang">Term</span> is <span lang="fr" class="multilang">mot</span>`, "en", "Term is mot"},
		{"{mlang en}Cells{mlang}{mlang es, pt-BR}Células{mlang}!", "pt_br", "Células!"},
		{"{mlang en}Cells{mlang}{mlang other}Zellen{mlang}", "de", "Zellen"},
		{"<p>{mlang fr}Oui{mlang}</p><p>{mlang es}Sí{mlang}</p>", "es", "Sí"},
		{"{mlang fr}Oui{mlang}", "en", "Oui"},
		{"{mlang fr}unclosed", "en", "{mlang fr}unclosed"},
	} {
		if got := shown(tt[0], tt[1], nil); got != tt[2] {
			t.Errorf("%s in %s: got %q, want %q", tt[0], tt[1], got, tt[2])
		}
	}
}

func TestParagraphsAgreeWithTheConverter(t *testing.T) {
	pieces := []string{"<p>", "</p>", `<div class="a">`, "</div>", "word", " ", "\n", "&amp;", "&lt;", "*", "1. ", "é", ">"}
	r := rand.New(rand.NewPCG(2, 3))
	for range 500 {
		var source strings.Builder
		source.WriteString("<div><p>")
		for range r.IntN(12) {
			if piece := pieces[r.IntN(len(pieces))]; piece != "</div>" || strings.Count(source.String(), "<div") > strings.Count(source.String(), "</div") {
				source.WriteString(piece)
			}
		}
		got, ok := simpleMarkdown(source.String())
		if want := convert(source.String(), ""); !ok || got != want {
			t.Errorf("%q: got %q, want %q", source.String(), got, want)
		}
	}
}

func TestMarksAndListsAgreeWithTheConverter(t *testing.T) {
	pieces := []string{
		"<p>", "</p>", "word", " ", "\n", "&amp;", "*", "1. ", "é", ":", "<b>bold</b>", "<strong>two\n words</strong>", "<em>x&lt;</em>",
		"<i> padded</i>", "<i></i>", "<b>", "</b>", "<em><b>both</b></em>", "<ul><li>a</li>\n<li>b <i>c</i></li></ul>", "<ol><li>a</li><li>b</li></ol>",
		"<ul>", "<li>", "</li>", "</ul>", "<ul><li> </li></ul>", "<ul></ul>", "<ol>" + strings.Repeat("<li>n</li>", 10) + "</ol>",
	}
	r, simple := rand.New(rand.NewPCG(4, 5)), 0
	for range 10000 {
		var source string
		for range 1 + r.IntN(6) {
			source += pieces[r.IntN(len(pieces))]
		}
		if got, ok := simpleMarkdown(source); ok {
			if simple++; got != convert(source, "") {
				t.Fatalf("%q: got %q, want %q", source, got, convert(source, ""))
			}
		}
	}
	if simple < 1000 {
		t.Errorf("only %d texts were simple", simple)
	}
}

func FuzzText(f *testing.F) {
	f.Add(`<p>{mlang en}a{mlang}<span lang="en" class="multilang">b</span>&amp;</p>`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := shown(text, "en", nil); utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	for name, text := range map[string]string{
		"plain":      "Essay on cells",
		"paragraphs": `<div class="no-overflow"><p>Write 500 words on cells &amp; tissues.</p></div>`,
		"rich":       `<p>Write <b>500 words</b> on <a href="/x">cells</a>.</p><ul><li>one</li><li>two</li></ul>`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				shown(text, "en", int64(1))
			}
		})
	}
}
