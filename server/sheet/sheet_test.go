package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

var byEmail = Options{IsKey: func(cell string) bool { return strings.EqualFold(cell, "email") }}

func show(t *Table) string {
	lines := []string{strings.Join(t.Headings, "|")}
	for _, row := range t.Rows {
		lines = append(lines, fmt.Sprint(row.Line, ":", row.Cell(0), "|", row.Cell(1)))
	}
	return strings.Join(lines, " ")
}

func check(t *testing.T, name string, data []byte, options Options, want string) {
	t.Helper()
	table, err := Read(t.Context(), data, options)
	if fault, ok := strings.CutPrefix(want, "!"); ok {
		if err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%s: got the error %v, want %q", name, err, fault)
		}
	} else if err != nil {
		t.Errorf("%s: %v", name, err)
	} else if got := show(table); got != want {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestText(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Email\tGrade\r\né\t8,5\r\n")
	for text, want := range map[string]string{
		"Email,Grade\na,8.5":                               "Email|Grade 2:a|8.5",
		"\uFEFFEmail;Grade\r\na;8,5\r\n":                   "Email|Grade 2:a|8,5",
		"sep=;\nEmail;Grade, final\na;8,5":                 "Email|Grade, final 3:a|8,5",
		"Email|Grade\ra|1\r":                               "Email|Grade 2:a|1",
		"Marks, term 1;;\n;;\nEmail;Grade\n\n;\na;1":       "Email|Grade 6:a|1",
		"Email,x@y\nEmail,Grade,More\na,1":                 "Email|Grade|More 3:a|1",
		" Email , Grade\n a, \"1,5\"\nEmail,Grade":         "Email|Grade 2:a|1,5",
		"Email,Note\na,\"two\nlines\"\nb,c":                "Email|Note 2:a|two\nlines 4:b|c",
		"Email,Note\na,a \"good\" one":                     `Email|Note 2:a|a "good" one`,
		wide:                                               "Email|Grade 2:é|8,5",
		"Email,Grade\na,8,5":                               `!line 2 has more cells than there are headings, ending in "5"`,
		"Email,Note\na,\"open\nb,c":                        "!line 2 has a quotation mark",
		"Email,Note\nx,5\" disk\na,\"open\nb,c":            "!has a quotation mark",
		"Email,Grade\nJos\xe9,1":                           "!line 2 is not UTF-8",
		"a,1\nb,2":                                         `!no row of headings was found: line 1 has "a", "1"`,
		"\n,,\n":                                           "!empty",
		"\xD0\xCF\x11\xE0":                                 "!.xls",
		"Email,Grade\n" + strings.Repeat("a,1\n", MaxRows): "!at most",
		strings.Repeat(",", 1<<20):                         "!at most",
	} {
		check(t, Quote(text), []byte(text), byEmail, want)
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	cell := rapid.StringMatching(`[a-zé0-9][a-z0-9,;|"\t\n ]{0,8}[a-z"]`)
	rapid.Check(t, func(r *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 5).Draw(r, "rows")
		var file bytes.Buffer
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(r, "separator"), rapid.Bool().Draw(r, "crlf")
		if err := w.WriteAll(append([][]string{{"Name", "Email", "Grade"}}, rows...)); err != nil {
			r.Fatal(err)
		}
		table, err := Read(t.Context(), file.Bytes(), byEmail)
		if err != nil {
			r.Fatal(err)
		}
		var got [][]string
		for _, row := range table.Rows {
			got = append(got, row.Cells)
		}
		if diff := cmp.Diff(rows, got); diff != "" {
			r.Fatal(diff)
		}
	})
}

// workbook has a sheet S1, S2, ... for each text of rows. One that starts with ~
// is hidden. Style 1 is a percentage, 2 a date and 3 a number with a % after it.
func workbook(sheets ...string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	add := func(name, content string) {
		w, _ := archive.Create("xl/" + name)
		_, _ = w.Write([]byte(content))
	}
	var index, links string
	for i, rows := range sheets {
		rows, hidden := strings.CutPrefix(rows, "~")
		index += fmt.Sprintf(`<sheet name="S%[1]d" r:id="r%[1]d" state="%s"/>`, i+1, map[bool]string{true: "hidden"}[hidden])
		links += fmt.Sprintf(`<Relationship Id="r%[1]d" Target="%[1]d.xml"/>`, i+1)
		add(fmt.Sprint(i+1, ".xml"), "<worksheet><sheetData>"+rows+"</sheetData></worksheet>")
	}
	add("workbook.xml", `<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets>`+index+`</sheets></workbook>`)
	add("_rels/workbook.xml.rels", "<Relationships>"+links+"</Relationships>")
	add("sharedStrings.xml", `<sst><si><t>Email</t></si><si><r><t>Gra</t></r><r><t>de</t></r></si><si><t>a</t></si></sst>`)
	add("styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="0&quot;%&quot;"/></numFmts>
		<cellXfs><xf numFmtId="0"/><xf numFmtId="9"/><xf numFmtId="16"/><xf numFmtId="164"/></cellXfs></styleSheet>`)
	archive.Close()
	return file.Bytes()
}

func withCell(cell string) string {
	return `<row r="2"><c r="A2" t="s"><v>0</v></c><c r="B2" t="s"><v>1</v></c></row><row r="5"><c r="A5" t="s"><v>2</v></c><c r="B5" ` + cell + `</c></row>`
}

func TestWorkbook(t *testing.T) {
	for cell, want := range map[string]string{
		`><v>8.1999999999999993</v>`: "8.2",
		`><v>1.125</v>`:              "1.1250",
		`s="1"><v>0.57</v>`:          "57%",
		`s="3"><v>57</v>`:            "57",
		`s="2"><v>46000</v>`:         "2025-12-09",
		`t="b"><v>1</v>`:             "TRUE",
		`t="e"><v>#N/A</v>`:          "#N/A",
		`><f>1+1</f><v>2</v>`:        "2",
		`t="str"><f>""</f><v></v>`:   "",
		`t="inlineStr"><is><r><t xml:space="preserve">very </t></r><r><t>good</t></r></is>`: "very good",
	} {
		check(t, cell, workbook(withCell(cell)), byEmail, "Email|Grade 5:a|"+want)
	}
	one, two := withCell(`><v>1</v>`), withCell(`><v>2</v>`)
	named := byEmail
	named.Sheet = "s2"
	check(t, "a cover sheet", workbook("", two), byEmail, "Email|Grade 5:a|2")
	check(t, "a hidden sheet", workbook("~"+one, two), byEmail, "Email|Grade 5:a|2")
	check(t, "two sheets", workbook(one, two), byEmail, `!"S1", "S2" all have`)
	check(t, "a named sheet", workbook(one, two), named, "Email|Grade 5:a|2")
	check(t, "a wrong name", workbook(one), named, `!only "S1"`)
	check(t, "no result", workbook(withCell(`><f>1+1</f>`)), byEmail, "!B5 has never been calculated")
	check(t, "damaged", workbook(one+"<"), byEmail, "!cannot be read")
	check(t, "cut short", workbook(one)[:200], byEmail, "!cannot be read")
	small := byEmail
	small.Limits.Memory = 32 << 20
	check(t, "too large once unpacked", workbook(withCell(`t="inlineStr"><is><t>`+strings.Repeat("a", 24<<20)+`</t></is>`)), small, "!limit")
}

func FuzzText(f *testing.F) {
	f.Add("sep=;\nEmail;Grade\n\"a\";1")
	f.Fuzz(func(t *testing.T, text string) {
		table, err := readText([]byte(text), byEmail)
		if err != nil {
			return
		}
		line := 0
		for _, row := range table.Rows {
			if row.Line <= line || filled(row.Cells) == 0 {
				t.Fatalf("after line %d comes %v", line, row)
			}
			line = row.Line
		}
	})
}

func FuzzWorkbook(f *testing.F) {
	f.Add(withCell(`s="1"><v>0.57</v>`))
	f.Add(withCell(`t="inlineStr"><is><r><t>very </t></r><r><t>good</t></r></is>`))
	f.Fuzz(func(t *testing.T, rows string) {
		sheets, err := worksheets(workbook(rows))
		if err != nil {
			return
		}
		for _, row := range sheets[0].Rows {
			if filled(row.Cells) == 0 || len(row.Cells) > maxColumns {
				t.Errorf("%q gave the row %v", rows, row)
			}
		}
	})
}
