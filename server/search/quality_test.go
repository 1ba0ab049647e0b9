package search_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/search"
)

var extraQueries = flag.String("queries", "", "a further file of labelled queries to measure")

// builtIns stand for Bedel's own tools, which reach the index as ordinary entries.
var builtIns = []struct {
	name    string
	effect  catalog.Effect
	summary string
}{
	{"moodle_missing_submissions", catalog.Read, "List the students who have not submitted assignments that are due"},
	{"moodle_needs_grading", catalog.Read, "List the submissions that are waiting for a grade"},
	{"moodle_grade_summary", catalog.Read, "Summarise a class's grades: averages, and students below a threshold"},
	{"moodle_inactive_students", catalog.Read, "List the students who have not opened a course for some days"},
	{"moodle_upcoming_deadlines", catalog.Read, "List what is due in the next days, across courses"},
	{"moodle_quiz_results", catalog.Read, "See a whole class's scores and attempts in a quiz"},
	{"moodle_completion_summary", catalog.Read, "See each student's progress through a course's activities"},
	{"moodle_read_file", catalog.Read, "Read the text of a course file or a submitted document"},
	{"moodle_file_to_draft", catalog.Write, "Put an uploaded file into a draft area, to attach or submit it"},
	{"moodle_export_csv", catalog.Read, "Save any tool's result as a spreadsheet to download"},
	{"moodle_import_grades", catalog.Write, "Import grades and feedback from a spreadsheet"},
	{"moodle_shift_dates", catalog.Write, "Move the dates of a course's activities by some days"},
	{"moodle_edit_text", catalog.Write, "Replace part of the text of a page, activity or section"},
	{"moodle_undo", catalog.Write, "Undo an earlier change"},
}

var referenceEntries = sync.OnceValue(func() []catalog.Entry {
	cat, err := catalog.Parse(gen.Catalog)
	if err != nil {
		panic(err)
	}
	entries := cat.Entries()
	for _, b := range builtIns {
		entries = append(entries, catalog.Entry{
			Function: &catalog.Function{Name: b.name},
			Review:   catalog.Review{Effect: b.effect, Use: catalog.Common, Summary: b.summary, Reviewed: true},
		})
	}
	return entries
})

var reference = sync.OnceValue(func() *search.Index { return search.New(referenceEntries()) })

func names(entries []catalog.Entry) []string {
	var all []string
	for _, e := range entries {
		all = append(all, e.Name)
	}
	return all
}

type labelled struct {
	language, query string
	right           []string
}

func readQueries(t testing.TB, path string) []labelled {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	known := names(referenceEntries())
	var all []labelled
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 {
			t.Fatalf("%s: want three fields: %q", path, line)
		}
		q := labelled{fields[0], fields[1], strings.Split(fields[2], ",")}
		if !slices.ContainsFunc(q.right, func(name string) bool { return slices.Contains(known, name) }) {
			t.Errorf("%s: none of %v exists", path, q.right)
		}
		all = append(all, q)
	}
	return all
}

// measure fails unless a right answer is first for 70% of the queries, and in
// the first five for 90%.
func measure(t *testing.T, path string, showMisses bool) {
	counts := map[string][3]int{}
	for _, q := range readQueries(t, path) {
		found := names(reference().Find(q.query, 5, nil))
		rank := slices.IndexFunc(found, func(name string) bool { return slices.Contains(q.right, name) })
		if rank != 0 && showMisses {
			t.Logf("%d %q: want %s, got %v", rank+1, q.query, q.right[0], found[:min(len(found), 2)])
		}
		for _, key := range []string{q.language, "all"} {
			c := counts[key]
			c[0]++
			if rank == 0 {
				c[1]++
			}
			if rank >= 0 {
				c[2]++
			}
			counts[key] = c
		}
	}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		c := counts[key]
		t.Logf("%s: %d queries, first %d, first five %d", key, c[0], c[1], c[2])
	}
	if c := counts["all"]; c[1]*100 < c[0]*70 || c[2]*100 < c[0]*90 {
		t.Error("below the targets")
	}
}

func TestQuality(t *testing.T) {
	t.Run("development", func(t *testing.T) { measure(t, "testdata/development.tsv", true) })
	t.Run("held-out", func(t *testing.T) { measure(t, "testdata/held-out.tsv", false) })
	t.Run("independent", func(t *testing.T) { measure(t, "testdata/independent.tsv", false) })
	if *extraQueries != "" {
		t.Run("extra", func(t *testing.T) { measure(t, *extraQueries, false) })
	}
}

func BenchmarkFind(b *testing.B) {
	ix, queries := reference(), readQueries(b, "testdata/development.tsv")
	for i := 0; b.Loop(); i++ {
		ix.Find(queries[i%len(queries)].query, 10, nil)
	}
}

func BenchmarkNew(b *testing.B) {
	entries := referenceEntries()
	b.ReportAllocs()
	for b.Loop() {
		search.New(entries)
	}
}
