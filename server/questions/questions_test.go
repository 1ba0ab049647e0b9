package questions

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

var clean = map[string]string{
	"gift":  "$CATEGORY: top/Año\n\n// [tag:uno]\n::Uno:: ¿Capital de España? {\n=Madrid\n~León\n}\n\nSets use \\{ and \\}. {TRUE#No#Sí}\n\nPi? {#3.14:0.01}\n\nMatch. {=a -> 1 =b -> 2}\n\n",
	"aiken": "¿Capital de España?\nA. León\nB. Madrid\nANSWER: B\n\n2 + 2?\nA. 4\nB. 5\nANSWER: A\n\n",
	"xml":   "<quiz>\n<question type=\"essay\">\n<name><text>Año</text></name>\n</question>\n</quiz>\n",
}

func mustRead(t *testing.T, format, text string) Set {
	t.Helper()
	set, err := Read(format, []byte(text))
	if err != nil || set.Faults.Count > 0 {
		t.Fatalf("%s %q: %v %v", format, text, err, set.Faults)
	}
	return set
}

func TestSavedInAnyWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for format, text := range clean {
		for range 200 {
			saved := text
			if format != "xml" {
				saved = strings.ReplaceAll(saved, "\n\n", pick("\n\n", "\n\u00a0\n", " \n\t\n\n", "\n\f\n"))
			}
			saved = pick("", "\n\n") + pick(saved, "```"+format+"\n"+saved+"```") + pick("", "\x1a")
			saved = pick("", "\ufeff") + strings.ReplaceAll(saved, "\n", pick("\n", "\r\n", "\r", "\r\r\n"))
			if order := random.IntN(4); order < 2 {
				saved, _ = unicode.UTF16(order == 0, unicode.UseBOM).NewEncoder().String(saved)
			}
			if got := mustRead(t, format, saved); got.Text != text {
				t.Fatalf("%q gave %q", saved, got.Text)
			}
		}
	}
}

func TestTypedInAnyWay(t *testing.T) {
	latin, _ := charmap.ISO8859_1.NewEncoder().String(`<?xml version="1.0" encoding="ISO-8859-1"?>` + clean["xml"])
	for _, c := range [][2]string{
		{"aiken", "¿Capital de España?\na) León\nb) Madrid\nAnswer : b\n2 + 2?\n(A) 4\n(B)5\nanswer:A) 4"},
		{"gift", strings.NewReplacer("$CATEGORY: top/Año\n\n", "$Category: top/Año\n", "TRUE", "True").Replace(clean["gift"])},
		{"xml", latin},
		{"xml", "\n <?xml version='1.0' encoding='UTF-16'?>\n" + clean["xml"]},
		{"xml", `<?xml version="1.0" encoding="windows-1252"?>` + clean["xml"]},
	} {
		if got := mustRead(t, c[0], c[1]); got.Text != clean[c[0]] {
			t.Errorf("%q gave %q", c[1], got.Text)
		}
	}
}

func TestFaults(t *testing.T) {
	const good = "Q1?\nA. x\nB. y\nANSWER: A\n"
	for _, c := range [][3]string{
		{"gift", clean["aiken"], `give the format "aiken"`},
		{"gift", clean["xml"], `give the format "xml"`},
		{"aiken", clean["gift"], `give the format "gift"`},
		{"aiken", clean["xml"], `give the format "xml"`},
		{"xml", clean["gift"], `give the format "gift"`},
		{"csv", "a,b", "must be gift, aiken or xml"},
		{"gift", " \r\n", "no questions"},
		{"gift", "Just some notes.", "no answers in braces"},
		{"gift", "Q {T}\n\nCaf\xe9? {T}", "line 3 is not UTF-8"},
		{"gift", "Q\x00 \x00{\x00T\x00}\x00", "line 1 is not UTF-8"},
		{"gift", `{\rtf1 Q \{T\}}`, "rich text"},
		{"aiken", "PK\x03\x04", "Word document"},
		{"gift", "One {T}\r\n\r\nTwo {=a\r\n", `line 3: "Two {=a" has a { without a }`},
		{"gift", "One {T}\nTwo {F}", "blank line between questions"},
		{"gift", "Pi {#3,14}", "not a number"},
		{"gift", "Q {~a ~b}", "no right answer"},
		{"gift", "Q {~%33,3%a ~b}", "decimal point"},
		{"gift", "Q {~a}", "two choices"},
		{"gift", "Q {=a -> 1 =b}", "without its ->"},
		{"gift", "Solve {=x=2 ~x=3}", `write it as \=`},
		{"gift", "Solve {=x = 2 ~x = 3}", `write it as \=`},
		{"gift", "Solve {\n= two\n~ three # No, 1 + 1 = 2\n}", `write it as \=`},
		{"gift", "Solve {~%50%x=2 ~%50%y ~z}", `write it as \=`},
		{"gift", "Q {=%50%a =%25%b}", "earns 100%"},
		{"aiken", "Q?\nA.\nB. y\nANSWER: A", "empty option"},
		{"gift", "Q {t}", "ambiguous"},
		{"aiken", good + "\rQ2?\rA. x\rB. y\r", `line 6: the question "Q2?" has no line such as "ANSWER: A"`},
		{"aiken", "Q2?\nA. x\nB. y\n" + good, `line 1: the question "Q2?" has no line`},
		{"aiken", "Week 1 quiz\n\n" + good, `line 1: "Week 1 quiz" has no options`},
		{"aiken", "Q?\nA. x\nB. y\nANSWER: C", "line 4: the answer is C, but the options end at B"},
		{"aiken", "Q?\nA. x\nB. y\nANSWER: A, B", "letter of one option"},
		{"aiken", "Q?\nA. x\nB. y\nANSWER: A and B", "letter of one option"},
		{"aiken", "Q?\nA. x\nC. y\nANSWER: A", "line 3: option C stands where option B should"},
		{"aiken", "Q?\nA. x\nANSWER: A", "two options"},
		{"xml", "\n<?xml version=\"1.0\"?>\r\n<quiz>\r\n<question type=\"essay\">\r\n</quiz>", "line 5: element <question> closed by </quiz>"},
		{"xml", "<quiz>\n<question>Q&A</question></quiz>", "line 2: invalid character entity"},
		{"xml", `<question type="essay"/>`, "one <quiz>"},
		{"xml", clean["xml"] + clean["xml"], "line 6: one <quiz>"},
		{"xml", "\nHere it is:\n\n<quiz/>", "line 2: there is text outside"},
		{"xml", "<quiz/>", "no questions"},
	} {
		set, err := Read(c[0], []byte(c[1]))
		got := set.Faults.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("%s %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestFaultyQuestionsAreLeftOut(t *testing.T) {
	set, err := Read("aiken", []byte(strings.Repeat("Q?\nA. x\nB. y\nANSWER: Z\n", 12)+clean["aiken"]))
	if err != nil || set.Text != clean["aiken"] || set.Count != 2 || !strings.HasSuffix(set.Faults.String(), "and 2 more") {
		t.Errorf("got %+v, %v", set, err)
	}
}

func TestSeveralRightChoices(t *testing.T) {
	for text, remarks := range map[string]int{`Q {=x\=2 ~x\=3}`: 0, "Q {=%50%a =%100%b}": 0, "Q {=%50%a =b}": 0, "Q {~a~b=c}": 0, "Q {=a =b ~c}": 1, "Q {\n=a\n=b\n~c\n}": 1, "Q {=a=b~c}": 1} {
		if set := mustRead(t, "gift", text); set.Remarks.Count != remarks {
			t.Errorf("%q: %+v", text, set)
		}
	}
}

func TestALineOfZeroDoesNotEndAQuestion(t *testing.T) {
	if got := mustRead(t, "gift", "It prints\n0\n1\nTrue? {T}").Text; got != "It prints\\n0\n1\nTrue? {T}\n\n" {
		t.Errorf("got %q", got)
	}
}

func TestRemarksAndSuspects(t *testing.T) {
	set := mustRead(t, "gift", "Week 1\n\nQ {~%33%a ~%66.66667%b ~%-100%c}")
	if set.Remarks.Count != 1 || set.Suspects.Count != 1 || !strings.HasPrefix(set.Suspects.String(), "line 3: 33%") {
		t.Errorf("got %+v", set)
	}
	set = mustRead(t, "xml", "<quiz>\n<question type='stack'>\n<answer fraction='35'/></question></quiz>")
	if got := set.Suspects.String(); !strings.Contains(got, `line 2: the question type "stack"`) || !strings.Contains(got, "line 3: 35%") {
		t.Errorf("got %s", got)
	}
}

// FuzzRead checks that what Read returns is clean: reading it again finds the
// same questions and no fault.
func FuzzRead(f *testing.F) {
	for format, text := range clean {
		f.Add(format, []byte(text))
	}
	f.Fuzz(func(t *testing.T, format string, data []byte) {
		set, err := Read(format, data)
		if err != nil {
			return
		}
		if again, err := Read(format, []byte(set.Text)); err == nil && (again.Count != set.Count || again.Faults.Count > 0) {
			t.Errorf("%q gave %+v, then %+v", data, set, again)
		}
	})
}
