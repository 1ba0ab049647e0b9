package files

import (
	"encoding/csv"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/shape"
)

func TestNames(t *testing.T) {
	for given, want := range map[string]string{
		"notes.pdf": "notes.pdf", ` C:\Users\Zoë\Résumé (v2).DOCX `: "Resume_v2.DOCX", "../../etc/passwd": "passwd",
		"文件.pdf": "file.pdf", ".htaccess": "file.htaccess", "a.tar.gz": "a_tar.gz", "50% #1?.txt": "50_1.txt",
		"": "", "..": "", "dir/": "", "a\r\nb": "", "a\u202efdp.exe": "", strings.Repeat("é", 256): "",
	} {
		got := ""
		if name, err := cleanName(given); err == nil {
			got = plainName(name)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}

func FuzzName(f *testing.F) {
	f.Add("-é/.. x.ＰＤＦ")
	f.Fuzz(func(t *testing.T, given string) {
		if name, err := cleanName(given); err == nil && !filePath.MatchString("/files/token/"+plainName(name)) {
			t.Errorf("%q gives a link that is not recognised: %q", given, plainName(name))
		}
	})
}

func encoded(t *testing.T, sheet shape.Sheet, semicolon bool) []byte {
	t.Helper()
	data, err := encodeCSV(sheet, semicolon, settings.Size{Bytes: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestCSV(t *testing.T) {
	sheet := shape.Sheet{Columns: []string{"=name", "n"}, Rows: [][]any{
		{"Zoë, \"Z\"", -7.5}, {"=1+1", "-3"}, {" @SUM(A1)", int64(-2)}, {"-1+cmd", 1e21}, {"a;=1", []any{"x", nil, "y"}}, {"list:\r\n- one", nil},
	}}
	want := "\ufeff'=name,n\r\n\"Zoë, \"\"Z\"\"\",-7.5\r\n'=1+1,-3\r\n' @SUM(A1),-2\r\n'-1+cmd,1000000000000000000000\r\na;'=1,x; ; y\r\n\"list:\r\n- one\",\r\n"
	if got := string(encoded(t, sheet, false)); got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if got := string(encoded(t, sheet, true)); !strings.Contains(got, "\";-7,5\r\n") {
		t.Errorf("with semicolons: %q", got)
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("=+-@\t\r\n \";,1a")
	number := regexp.MustCompile(`^-[\d,]+$`)
	for range 5000 {
		text := make([]rune, 1+random.IntN(6))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		data := encoded(t, shape.Sheet{Rows: [][]any{{"x", string(text)}}}, false)
		row, err := csv.NewReader(strings.NewReader(string(data[3:]))).Read()
		if err != nil || len(row) != 2 {
			t.Fatalf("%q: %q: %v", string(text), row, err)
		}
		if cell := strings.TrimSpace(row[1]); strings.IndexAny(cell, "=+-@") == 0 && !number.MatchString(cell) {
			t.Fatalf("%q became %q", string(text), cell)
		}
	}
}
