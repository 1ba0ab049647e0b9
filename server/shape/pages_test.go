package shape

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/server/shape/shapetest"
)

func testCursor(page int) string { return "abcdefghijkl-" + strconv.Itoa(page) }

// decoded returns v as a client would read it.
func decoded(t testing.TB, v any) map[string]any {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	var out map[string]any
	if err := json.Unmarshal(data, &out); err != nil {
		t.Fatal(err)
	}
	return out
}

// checkPages checks all that Pages promises, and returns the pages.
func checkPages(t testing.TB, doc any, limit int) [][]byte {
	t.Helper()
	pages, err := Pages(doc, limit, testCursor)
	if err != nil {
		t.Fatal(err)
	}
	for i, data := range pages {
		if n := len(utf16.Encode([]rune(string(data)))); n > limit {
			t.Fatalf("page %d has %d characters, over %d", i, n, limit)
		}
		var head struct {
			Paging struct{ Page, Pages int }
			Cursor string
		}
		if err := json.Unmarshal(data, &head); err != nil {
			t.Fatalf("page %d: %v\n%s", i, err, data)
		}
		if last := i == len(pages)-1; last && head.Cursor != "" || !last && head.Cursor != testCursor(i+1) {
			t.Fatalf("page %d of %d has cursor %q", i, len(pages), head.Cursor)
		}
		if len(pages) > 1 && (head.Paging.Page != i+1 || head.Paging.Pages != len(pages)) {
			t.Fatalf("page %d of %d says %+v", i, len(pages), head.Paging)
		}
	}
	got, err := shapetest.Join(pages)
	if err != nil {
		t.Fatal(err)
	}
	root, _ := rooted(doc)
	if want := decoded(t, root); marshal(t, want) != marshal(t, got) {
		t.Fatalf("the pages differ from the whole (-want +got):\n%.3000s", cmp.Diff(want, got))
	}
	return pages
}

func marshal(t testing.TB, v any) string {
	t.Helper()
	data, err := Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func randomText(r *rand.Rand, n int) string {
	pieces := []string{"a", "word ", "é", "漢", "😀", `"`, `\`, "\n", "\x01", "\b", "<&>", "\u2028", "\xff"}
	var b strings.Builder
	for range n {
		b.WriteString(pieces[r.IntN(len(pieces))])
	}
	return b.String()
}

func randomDocument(r *rand.Rand, depth int) any {
	n := r.IntN(3 + 3*depth)
	list := func(n int) []any {
		items := make([]any, n)
		for i := range items {
			items[i] = randomDocument(r, r.IntN(depth))
		}
		return items
	}
	if depth == 0 {
		return []any{nil, true, r.Int64N(1 << 40), r.NormFloat64(), randomText(r, r.IntN(12)), randomText(r, r.IntN(1+r.IntN(900)))}[r.IntN(6)]
	}
	switch r.IntN(4) {
	case 0:
		return list(n)
	case 1:
		rows := make([]any, n)
		for i := range rows {
			rows[i] = Row(list(r.IntN(6)))
		}
		return Object{{keyTimesIn, "UTC"}, {keyColumns, []any{"a", "b"}}, {keyEveryRow, Object{{"c", 1}}}, {keyRows, rows}}
	case 2:
		object := map[string]any{}
		for _, v := range list(n) {
			object[[]string{"cursor", "paging", "rows", "result", "cell 1", "", "é\"", "x"}[r.IntN(8)]] = v
		}
		return object
	}
	var object Object
	for i, v := range list(n) {
		object = append(object, Member{"k" + strconv.Itoa(i), v})
	}
	return object
}

func TestPagesEqualTheWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 1))
	split := 0
	for range 600 {
		if len(checkPages(t, randomDocument(r, r.IntN(5)), 600+r.IntN(1500))) > 1 {
			split++
		}
	}
	if split < 150 {
		t.Errorf("only %d documents needed more than a page", split)
	}
}

func numberedRows(n int) Object {
	rows := make([]any, n)
	for i := range rows {
		rows[i] = Row{int64(i), fmt.Sprintf("Student %d", i), fmt.Sprintf("s%d@example.com", i)}
	}
	return Object{{keyTimesIn, "UTC"}, {keyColumns, []any{"id", "name", "email"}}, {keyEveryRow, Object{{"role", "student"}}}, {keyRows, rows}}
}

func TestEachPageOfATableStandsAlone(t *testing.T) {
	pages := checkPages(t, numberedRows(1000), 5000)
	seen := 0
	for i, data := range pages {
		page := decoded(t, json.RawMessage(data))
		rows := shapetest.Records(page)
		if rows[0]["id"] != float64(seen) || rows[0]["role"] != "student" || page[keyTimesIn] != "UTC" {
			t.Errorf("page %d starts with %v", i, rows[0])
		}
		want := fmt.Sprintf("rows %d-%d of 1000", seen+1, seen+len(rows))
		if got := page[keyPaging].(map[string]any)["showing"]; got != want {
			t.Errorf("page %d shows %q, want %q", i, got, want)
		}
		if i < len(pages)-1 && len(data) < 4700 {
			t.Errorf("page %d has only %d characters", i, len(data))
		}
		seen += len(rows)
	}
}

func TestASplitRowKeepsItsIDAndPositions(t *testing.T) {
	doc := Object{{keyColumns, []any{"id", "intro", "text"}}, {keyRows, []any{Row{7, strings.Repeat("i", 200), strings.Repeat("x", 3000)}}}}
	for _, data := range checkPages(t, doc, 1000)[1:] {
		row := shapetest.Records(decoded(t, json.RawMessage(data)))[0]
		if row["id"] != 7.0 || row["intro"] != nil || !strings.HasPrefix(row["text"].(string), "xxx") {
			t.Errorf("row = %v", row)
		}
	}
}

func TestPagesOfOddDocuments(t *testing.T) {
	wide := make(Row, 5000)
	for name, doc := range map[string]any{
		"null":           nil,
		"empty":          Object{},
		"huge string":    strings.Repeat("😀\"", 20000),
		"wide row":       Object{{keyColumns, []any(wide)}, {keyRows, []any{wide, wide}}},
		"foreign types":  struct{ Names []string }{strings.Fields(strings.Repeat("name ", 2000))},
		"its own cursor": map[string]any{"cursor": "mine", "paging": strings.Repeat("x", 3000)},
	} {
		t.Run(name, func(t *testing.T) { checkPages(t, doc, 1000) })
	}
	if got := string(checkPages(t, "<b>&", 100)[0]); got != `{"result":"<b>&"}` {
		t.Errorf("got %s", got)
	}
}

func TestPagesRefuseWhatCannotBeSplit(t *testing.T) {
	deep := any(strings.Repeat("x", 2000))
	for range 600 {
		deep = []any{deep}
	}
	for name, doc := range map[string]any{
		"long name": map[string]any{"a": 1, strings.Repeat("k", 2000): 1},
		"deep":      deep,
		"infinity":  []any{math.Inf(1)},
	} {
		if _, err := Pages(doc, 1000, testCursor); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	for limit := -1; limit < 300; limit++ {
		if _, err := Pages(numberedRows(20), limit, testCursor); err == nil {
			checkPages(t, numberedRows(20), limit)
		}
	}
}

func FuzzPages(f *testing.F) {
	f.Add(`{"rows":[[1,"a"],[2,"`+strings.Repeat("é", 900)+`"]]}`, uint16(400))
	f.Fuzz(func(t *testing.T, text string, limit uint16) {
		var doc any
		if json.Unmarshal([]byte(text), &doc) != nil {
			return
		}
		if _, err := Pages(doc, int(limit), testCursor); err == nil {
			checkPages(t, doc, int(limit))
		}
	})
}

func BenchmarkPages(b *testing.B) {
	for _, n := range []int{30, 10_000, 100_000} {
		doc := numberedRows(n)
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Pages(doc, 24000, testCursor); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
