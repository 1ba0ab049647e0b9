package shape

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
)

func call(t *testing.T, client *rest.Client, f *catalog.Function, args string) (reply []byte, result any) {
	t.Helper()
	r, err := client.Call(t.Context(), rest.Request{Function: f.Name, Args: data(t, args)})
	if err != nil {
		t.Fatal(err)
	}
	if result, err = f.Returns.Decode(r.JSON); err != nil {
		t.Fatal(err)
	}
	return r.JSON, result
}

func TestExamplesSuitTheSite(t *testing.T) { checkExamples(t, moodletest.Open(t).Catalog(t)) }

// TestTokensOnTheReferenceSchool compares the default views, all pages together,
// with Moodle's JSON. Run it with -v for the figures.
func TestTokensOnTheReferenceSchool(t *testing.T) {
	site := moodletest.Open(t)
	school, cat, client := site.School(t), site.Catalog(t), site.Client(t, "teacher1")
	courses := []any{school.Large.ID}
	for _, c := range school.Small {
		courses = append(courses, c.ID)
	}
	small, large := fmt.Sprintf(`{"courseid":%d}`, school.Small[0].ID), fmt.Sprintf(`{"courseid":%d}`, school.Large.ID)
	calls := [][2]string{
		{"core_webservice_get_site_info", `{}`},
		{"core_enrol_get_users_courses", fmt.Sprintf(`{"userid":%d}`, school.Teacher)},
		{"core_course_get_contents", small}, {"core_course_get_contents", large},
		{"core_enrol_get_enrolled_users", small}, {"core_enrol_get_enrolled_users", large},
		{gradesFunction, small}, {gradesFunction, large},
		{"core_calendar_get_calendar_events", `{"events":{"courseids":` + marshal(t, courses) + `}}`},
		{"mod_assign_get_assignments", `{}`},
		{"mod_forum_get_forum_discussions", fmt.Sprintf(`{"forumid":%d}`, school.Large.Forum.ID)},
	}
	o200k := codec.NewO200kBase()
	// Past this many bytes, tokens are extrapolated.
	const sample = 400_000
	tokens := func(text []byte) float64 {
		start := text[:min(len(text), sample)]
		n, err := o200k.Count(string(start))
		if err != nil {
			t.Fatal(err)
		}
		return float64(n) * float64(len(text)) / float64(len(start))
	}
	logSum := 0.0
	for _, c := range calls {
		f := cat.Function(c[0])
		reply, result := call(t, client, f, c[1])
		doc, err := View(f, result, Options{Location: time.UTC, Lang: "en", SiteURL: site.URL})
		if err != nil {
			t.Fatal(err)
		}
		pages := checkPages(t, doc, 24000)
		before, after := tokens(reply), 0.0
		for _, page := range pages {
			after += tokens(page)
		}
		logSum += math.Log(before / after)
		t.Logf("%s: %.0f to %.0f tokens in %d pages, %.1fx\n%.1100s", f.Name, before, after, len(pages), before/after, pages[0])
	}
	mean := math.Exp(logSum / float64(len(calls)))
	t.Logf("geometric mean %.1fx", mean)
	if mean < 10 {
		t.Error("the target is 10x")
	}
}
