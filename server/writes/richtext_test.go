package writes

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLostMarkup(t *testing.T) {
	for _, test := range []struct{ before, after, want string }{
		{`<p dir="ltr" style="text-align: left;">One<br>two</p>`, `One two`, ""},
		{`<b>a</b> <b>b</b>`, `<strong>a</strong> b`, ""},
		{`<span style="COLOR: red;">a</span>`, `<p style='color:red'>a</p>`, ""},
		{`<a href="/a">a</a>`, `[a](/a)`, "links"},
		{`<table class="grid"><tr><td>a</td></tr></table>`, `a`, "tables; the class grid"},
		{`<a href="@@PLUGINFILE@@/a.pdf?x=1">a</a>`, `<a href="https://lms.test/pluginfile.php/1/a.pdf">a</a>`, "the embedded file a.pdf"},
		{`<iframe src="https://v.test/1"></iframe>`, `<iframe src="https://v.test/2"></iframe>`, `the embedded iframe "https://v.test/1"`},
		{`{mlang en}a{mlang}{mlang es}b{mlang} {mlang es}c{mlang}`, `{mlang en}a{mlang}{mlang es}b{mlang}`, "text in the language es"},
	} {
		if got := strings.Join(lostMarkup(test.before, test.after), "; "); got != test.want {
			t.Errorf("%s to %s: lost %q, want %q", test.before, test.after, got, test.want)
		}
	}
}

func TestLooksLikeMarkdown(t *testing.T) {
	for text, want := range map[string]bool{
		"Very **good**": true, "<p>**Note** this</p>": true, "## Week 1": true, "See [this](https://a.test)": true,
		"- one\n- two": true, "a | b\n--- | ---": true,
		"2**8 and 3**2": false, "#1 in class": false, "- just a dash": false, "a[1](2)": false, "<pre># comment\n# more</pre>": false,
	} {
		if looksLikeMarkdown(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestRemovingAnyKindOfMarkupIsNoticedAndReorderingIsNot(t *testing.T) {
	parts := []string{`<b>a</b>`, `<i>a</i>`, `<img src="@@PLUGINFILE@@/a.png">`, `<span lang="es">a</span>`, `<ul><li>a</li></ul>`, `<p class="x">a</p>`, `<sub>a</sub>`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		before := strings.Join(parts, "")
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		if lost := lostMarkup(before, strings.Join(parts, " and ")); lost != nil {
			t.Fatalf("reordering lost %v", lost)
		}
		if lost := lostMarkup(before, strings.Join(parts[1:], "")); len(lost) != 1 {
			t.Fatalf("removing %s lost %v", parts[0], lost)
		}
	}
}

func FuzzLostMarkup(f *testing.F) {
	f.Add(`<p style="a:b" class=x>{mlang es}@@PLUGINFILE@@/a<img src=`)
	f.Fuzz(func(t *testing.T, text string) {
		if lost := lostMarkup(text, text); lost != nil {
			t.Errorf("an unchanged text lost %v", lost)
		}
	})
}
