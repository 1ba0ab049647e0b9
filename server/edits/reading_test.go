package edits

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/sheet"
	"pgregory.net/rapid"
)

// agree compares a result with what is wanted, or after a ! with part of an error.
func agree(t *testing.T, input, got string, err error, want string) {
	t.Helper()
	if fault, ok := strings.CutPrefix(want, "!"); ok {
		if err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%q: got %q and the error %v, want the error %q", input, got, err, fault)
		}
	} else if err != nil || got != want {
		t.Errorf("%q: got %q and the error %v, want %q", input, got, err, want)
	}
}

func TestGrades(t *testing.T) {
	for _, group := range []struct {
		grading
		cells map[string]string
	}{
		{grading{most: 40}, map[string]string{
			"8.5": "8.5", "8,5": "8.5", "+8,50": "8.5", ",5": "0.5", "0": "0", "８": "8", "'8": "8", "7,125": "7.125", "12 pts": "12", "1.25E+01": "12.5",
			"85%": "34", "85,5\u00A0%": "34.2", "17/20": "34", "17 out of 20": "34", "8,5 de 10": "34", "1/3": "13.33333", "40.00 / 40.00": "40",
			"-1": "!below 0", "−3": "!below 0", "1/0": "!out of 0", "B": "!not a grade", "NaN": "!not a grade", "1e1": "!not a grade",
			"8 5": "!not a grade", "1.2.3": "!not a grade", "2027-03-04": "!is a date", "#N/A": "!not a grade", "3/4/2027": "!not a grade",
		}},
		{grading{most: 5000}, map[string]string{"1.234": "!write 1234 or 1.2340", "1.2340": "1.234", "1.234,5": "1234.5", "1,234.5": "1234.5", "1 234": "1234"}},
		{grading{least: 10, most: 20}, map[string]string{"50%": "15"}},
		{grading{scale: []string{"A-", "A", "Très bien", "5"}}, map[string]string{
			"a-": "1", "a": "2", "TRES  BIEN": "3", "5,0": "4", "A+": "!not on the scale", "2": `!"A-", "A", "Très bien", "5"`,
		}},
	} {
		for cell, want := range group.cells {
			got, err := group.parse(cell, 0)
			agree(t, cell, fmt.Sprint(got), err, want)
		}
	}
}

func FuzzGrade(f *testing.F) {
	f.Add("1.234,5 / 2000")
	f.Fuzz(func(t *testing.T, cell string) {
		if grade, err := (grading{most: 100}).parse(cell, 0); err == nil && !(grade >= 0) {
			t.Fatalf("%q gives %v", cell, grade)
		}
	})
}

// readSheet returns the changes that a file asks of a small class, as "user=grade".
func readSheet(t *testing.T, text string, args importArguments, blind bool) (string, error) {
	target := &target{module: "assign", name: "Essay (draft)", grading: grading{most: 100}, present: map[int64]mark{
		14: {60, "<p>Good &amp; <b>clear</b></p><p>Go on</p>"},
	}}
	var students []*student
	for i, line := range []string{"Ana|Ruiz Gil|ana|007", "José|O'Neil|jose|12", "Li|Wu|li1|", "Li|Wu|li2|", "Sam|Tell|sam|S-9"} {
		f := strings.Split(line, "|")
		s := &student{id: int64(10 + i), name: f[0] + " " + f[1], keys: map[role]string{byParticipant: fmt.Sprint(70 + i)}}
		if !blind {
			maps.Copy(s.keys, map[role]string{byName: s.name, byUsername: f[2], byEmail: f[2] + "@example.com", byIDNumber: f[3]})
		}
		students = append(students, s)
	}
	table, err := sheet.Read(t.Context(), []byte(text), sheet.Options{IsKey: args.isKey})
	if err != nil {
		return "", err
	}
	cols, err := findColumns(table.Headings, args.chosenColumns, target.name)
	if err != nil {
		return "", err
	}
	job := newImportJob(target, args)
	job.read(table, cols, newRoster(students, blind))
	for _, line := range slices.Sorted(maps.Keys(job.faults)) {
		return "", fmt.Errorf("line %d: %s", line, job.faults[line])
	}
	var changes []string
	for _, c := range job.changes {
		changes = append(changes, fmt.Sprint(c.id, "=", c.grade, c.feedback))
	}
	return strings.Join(changes, " "), nil
}

func TestSheetsAsTeachersSaveThem(t *testing.T) {
	const both = "10=85 11=7.5"
	for text, want := range map[string]string{
		"email,grade\nana@example.com,85\njose@example.com,7.5":                                          both,
		"E-MAIL;MARK\nANA@Example.com ;85%\nJosé <jose@example.com>;7,5\nsam@example.com;-":              both,
		"Student,Score\n\"Ruiz Gil, Ana\",17/20\njose o’neil,7.5\nAverage,":                              both,
		"Apellido(s);Nombre;Calificación\nRuiz Gil;Ana;85\nO'Neil;José;7,5":                              both,
		"Nome\tSobrenome\tEndereço de e-mail\tNota\nAna\tRuiz\tana@example.com\t85\nJosé\tO'Neil\t\t7,5": both,
		"Full name,Surname,Grade\nAna Ruiz Gil,Ruiz Gil,85\nJosé O'Neil,O'Neil,7.5":                      both,
		"ID number,Grade /20\n7,17\n12,1.5":                                                              both,
		"User ID,Grade (%)\n10,85\n11.0,7.5":                                                             both,
		"Username,ESSAY (DRAFT),Quiz\nana,85,1\nJOSE,7.5,2":                                              both,
		"First name,Last name,ID number,Email address,Assignment: Essay (draft) (Real),Assignment: Essay (draft) (Percentage),Assignment: Other (Real),Course total (Real)\n" +
			"Ana,Ruiz Gil,007,ana@example.com,85.00,85.00 %,1,86\nJosé,O'Neil,12,jose@example.com,7.50,7.50 %,'-,7.5\nLi,Wu,,li1@example.com,'-,'-,'-,'-": both,
		"Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,Feedback comments\n" +
			"Participant 70,Ana Ruiz Gil,ana@example.com,Submitted,85.00,100.00,Yes,\nParticipante71,José O'Neil,jose@example.com,,7.50,100.00,Yes,\n" +
			"Participant 74,Sam Tell,sam@example.com,,60.00,100.00,Yes,Good & clearGo on": both,
		"Name,Email,Grade\nLi Wu,li2@example.com,1":       "13=1",
		"Username,Grade,Comments\nsam,,\"x < 5\n& more\"": "14=60<p>x &lt; 5<br>&amp; more</p>",
		"Username,Feedback\nana,Fine":                     "10=-1<p>Fine</p>",

		"Name,Grade\nLi Wu,1":                                `!line 2: "Li Wu" could be Li Wu (user 12) or Li Wu (user 13)`,
		"ID,Grade\n12,1":                                     "!could be Li Wu (user 12) or José",
		"Student ID,Grade\n007,1\n14,2":                      "!line 3: its number fits only as a user id",
		"Student ID,Grade\n10,1\n14,2":                       "10=1 14=2",
		"Name,Grade\nAna,1":                                  `!"Ana" is not a current student`,
		"Name,Grade\n,1":                                     "!names no student",
		"Student,Grade\nana,1\n\n007,2":                      "!line 4: Ana Ruiz Gil (user 10) also has line 2",
		"Name,Email,Grade\nSam Tell,ana@example.com,1":       "!are different students",
		"Name,Email,Grade\nSam Tell,sam.other@example.com,1": `!"sam.other@example.com" is not theirs`,
		"ID,Name,Grade\n10,Pat Doe,1":                        `!"Pat Doe" is not theirs`,
		"Username,Grade,Feedback\nana,8,5":                   `!"8,5" looks like one grade`,
		"Username,Grade\nana,absent":                         `!line 2: "absent" is not a grade`,
		"Username,Grade,Score\nana,1,2":                      `!"Grade", "Score" could both be meant`,
		"Username,Essay 2,Feedback\nana,1,Fine":              "!name it as gradecolumn",
		"Username,Feedback\nana,<p>Fine</p>":                 "!the feedback is HTML",
	} {
		got, err := readSheet(t, text, importArguments{}, false)
		agree(t, text, got, err, want)
	}

	chosen := importArguments{chosenColumns: chosenColumns{Student: "who", Grade: "week 2", Feedback: "none"}, SkipLines: []int{3}}
	got, err := readSheet(t, "Who,Name,Week 2,Comments\nana,Sam Tell,85,private\ngone,,1,", chosen, false)
	agree(t, "chosen columns", got, err, "10=85")

	for heading, want := range map[string]float64{"Essay (25%)": 0, "Essay 12.5%": 0, "Nota [30 %]": 0, "Quiz 2 %": 100, "Quiz 2 (%)": 100, "Grade (0-100%)": 100} {
		if _, got := unitOf(heading); got != want {
			t.Errorf("%q is out of %v, want %v", heading, got, want)
		}
	}

	for text, want := range map[string]string{
		"Identifier,Grade\nParticipant 70,85": "10=85",
		"Student,Grade\nparticipant 70,85":    "10=85",
		"Student,Grade\nAna Ruiz Gil,85":      "!marked blind",
		"User id,Grade\n10,85":                "!marked blind",
	} {
		got, err := readSheet(t, text, importArguments{}, true)
		agree(t, text, got, err, want)
	}
}

func replaced(source string, args textArguments) (string, error) {
	_, e, err := locate([]storedText{{about: "it", source: source, format: formatHTML}}, args)
	return e.apply(source), err
}

func TestPassages(t *testing.T) {
	const page = "<p dir=ltr>Q&amp;A is on <b>Friday</b>&nbsp;at\r\n 5, in room 2.</p><IMG src='@@PLUGINFILE@@/room.png'>" +
		`<ul><li>Read <a href="https://example.com/a">Ana’s notes</a></li><li>Rest</li></ul>` +
		`<span lang="en" class="multilang">Day 12</span><span lang="es" class="multilang">Día 12</span><script>Rest()</script>`
	for _, c := range [][4]string{
		{"room", "hall", "in room", "in hall"},
		{"Q&A is", "Q&A <5 is", "Q&amp;A is", "Q&amp;A &lt;5 is"},
		{"on Friday at 5", "on Monday at 5", "Friday", "Monday"},
		{"on **Friday** at 5", "on **Friday** at 6", " 5,", " 6,"},
		{"**Friday**", "**Friday** morning", "</b>", "</b> morning"},
		{"Friday", "Friday morning", "Friday", "Friday morning"},
		{"at 5, in", "in", "at\r\n 5, in", "in"},
		{" in room 2", "", " in room 2", ""},
		{"2.\n\n", "3.\n\n", "room 2", "room 3"},
		{"- Read [Ana's notes](https://example.com/a)\n- Rest", "- Read [Ana's notes](https://example.com/a)\n- Sleep", "<li>Rest", "<li>Sleep"},
		{"Rest", "Rest\nwell", "<li>Rest", "<li>Rest<br>well"},
		{"Día 12", "Día 13", "Día 12", "Día 13"},
		{"<b>Friday</b>", "<i>Monday</i>", "<b>Friday</b>", "<i>Monday</i>"},
		{"12", "13", "", "!at least 2 places"},
		{"is on Friday at", "was at", "", "!have tags among them"},
		{"Friday", "**Friday**", "", "!takes HTML"},
		{"**Friday**", "Friday", "", "!takes HTML"},
		{"Friday", "<i>Friday</i>", "", "!takes HTML"},
		{"[Ana's notes](https://example.com/a)", "[Ana's notes](https://example.com/b)", "", "!a link's address"},
		{"example.com/a", "example.com/b", "", "!inside a tag"},
		{"is on Thursday", "x", "", "!the nearest in it: «<p dir=ltr>Q&amp;A is on"},
		{"zzz", "x", "", "!it starts: «<p"},
	} {
		want := c[3]
		if c[2] != "" {
			want = strings.Replace(page, c[2], c[3], 1)
		}
		got, err := replaced(page, textArguments{Find: c[0], Replace: c[1]})
		agree(t, c[0], got, err, want)
	}
	got, err := replaced(page, textArguments{Find: "com/a", Replace: "com/b", HTML: true})
	agree(t, "html", got, err, strings.Replace(page, "com/a", "com/b", 1))
	got, err = replaced("a & b, a &amp; b", textArguments{Find: "a & b", Replace: "c"})
	agree(t, "two spellings", got, err, "!2 places")
}

func TestOnlyTheChangedWordChanges(t *testing.T) {
	between := rapid.SampledFrom([]string{" ", "&nbsp;", "\r\n  ", " <b>", "</b> ", "</p><p class='w1'>", "<br/>", " <!-- w2 --> ", `<img src="@@PLUGINFILE@@/w3.png">`})
	rapid.Check(t, func(t *rapid.T) {
		var source string
		var seen []string
		for i := range 8 {
			source, seen = source+fmt.Sprintf("w%d&eacute;", i)+between.Draw(t, "between"), append(seen, fmt.Sprintf("w%dé", i))
		}
		at := rapid.IntRange(0, 7).Draw(t, "word")
		find := strings.Join(seen[rapid.IntRange(0, at).Draw(t, "from"):rapid.IntRange(at+1, 8).Draw(t, "to")], " ")
		got, err := replaced(source, textArguments{Find: find, Replace: strings.Replace(find, seen[at], "x<y", 1)})
		if want := strings.Replace(source, fmt.Sprintf("w%d&eacute;", at), "x&lt;y", 1); err != nil || got != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func FuzzPassage(f *testing.F) {
	f.Add("<p>a &amp; <b>b</b></p>", "a & **b**", "a & **c**")
	f.Fuzz(func(t *testing.T, source, find, replace string) {
		if strings.TrimSpace(find) == "" {
			return
		}
		for _, m := range findPassage(source, find, replace) {
			if m.err == nil && (m.edit.start > m.edit.end || m.edit.end > len(source)) {
				t.Fatalf("the edit %v does not fit", m.edit)
			}
		}
		nearest(readHTML(source), find)
	})
}
