package search_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/search"
)

func first(ix *search.Index, query string) string {
	return strings.Join(names(ix.Find(query, 1, nil)), "")
}

func TestEveryNameFindsItself(t *testing.T) {
	for _, e := range referenceEntries() {
		if got := first(reference(), " "+strings.ToUpper(e.Name)); got != e.Name {
			t.Errorf("%s found %s", e.Name, got)
		}
	}
}

func TestFind(t *testing.T) {
	for query, want := range map[string]string{
		"get_user_best_grade":      "mod_quiz_get_user_best_grade",
		"getUserBestGrade":         "mod_quiz_get_user_best_grade",
		"inplace editable":         "core_update_inplace_editable",
		"CRIAR QUESTIONÁRIO":       "local_mcpconnector_create_quiz",
		"criar questionario":       "local_mcpconnector_create_quiz",
		"criar questiona\u0301rio": "local_mcpconnector_create_quiz",
		"craete groupings":         "core_group_create_groupings",
		"view a forum":             "mod_forum_get_forums_by_courses",
		"":                         "",
		"the of":                   "",
		"zzqqxx":                   "",
	} {
		if got := first(reference(), query); got != want {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
	}
}

func TestLimitAppliesAfterAllow(t *testing.T) {
	notCore := func(name string) bool { return !strings.HasPrefix(name, "core_") }
	all := names(reference().Find("course", 1000, nil))
	want := slices.DeleteFunc(all, func(name string) bool { return !notCore(name) })[:3]
	if diff := cmp.Diff(want, names(reference().Find("course", 3, notCore))); diff != "" {
		t.Error(diff)
	}
	if found := reference().Find("course", 0, nil); found != nil {
		t.Errorf("limit 0 gave %v", names(found))
	}
}

func TestRanksByUse(t *testing.T) {
	entry := func(name string, use catalog.Use, deprecated bool) catalog.Entry {
		return catalog.Entry{Function: &catalog.Function{Name: name, Deprecated: deprecated}, Review: catalog.Review{Effect: catalog.Read, Use: use}}
	}
	ix := search.New([]catalog.Entry{
		entry("a_kite", catalog.Internal, false), entry("b_kite", catalog.Ordinary, true),
		entry("c_kite", catalog.Ordinary, false), entry("d_kite", catalog.Common, false),
	})
	if diff := cmp.Diff([]string{"d_kite", "c_kite", "b_kite", "a_kite"}, names(ix.Find("kites", 5, nil))); diff != "" {
		t.Error(diff)
	}
}

func TestThirdPartyFunctions(t *testing.T) {
	entries := slices.Clone(referenceEntries())
	for _, f := range []*catalog.Function{
		{Name: "mod_attendance_get_sessions", Label: "read"},
		{Name: "mod_attendance_update_user_status", Description: "Records whether a student was present."},
		{Name: "local_campus_getuserbalance", Label: "read"},
		{Name: "local_campus_lend", Description: "Lends an item. Used for laptops and tablets."},
	} {
		f.Params = &catalog.Node{Kind: catalog.Object}
		entries = append(entries, catalog.EntryOf(f))
	}
	entries = append(entries, catalog.EntryOf(&catalog.Function{Name: "local_fees_balance", Params: &catalog.Node{Kind: catalog.Object}}))
	ix := search.New(entries)
	for query, want := range map[string]string{
		"sesiones de asistencia":      "mod_attendance_get_sessions",
		"alterar a presença do aluno": "mod_attendance_update_user_status",
		"get user balance":            "local_campus_getuserbalance",
		"laptop":                      "local_campus_lend",
	} {
		if got := first(ix, query); got != want {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	for name, want := range map[string]string{
		"core_course_get_content":              "core_course_get_contents",
		"Core-Group-Create-Group":              "core_group_create_groups",
		"mcp__bedel__core_course_get_contents": "core_course_get_contents",
		"core_enroll_get_enroled_users":        "core_enrol_get_enrolled_users",
		"get_assignments":                      "mod_assign_get_assignments",
		"core_course_find_everything":          "core_course_search_courses",
	} {
		if got := reference().Suggest(name, nil); len(got) == 0 || len(got) > 3 || got[0] != want {
			t.Errorf("%q suggested %v, want %s first", name, got, want)
		}
	}
	for _, name := range []string{"", "zzqqxx", strings.Repeat("course_", 1000)} {
		if got := reference().Suggest(name, nil); got != nil {
			t.Errorf("%.20q suggested %v", name, got)
		}
	}
	if got := reference().Suggest("core_user_delete_user", func(string) bool { return false }); got != nil {
		t.Errorf("suggested %v, which are not allowed", got)
	}
}

func TestSuggestMendsAnyDroppedLetter(t *testing.T) {
	random, entries := rand.New(rand.NewPCG(3, 4)), referenceEntries()
	for range 200 {
		name := entries[random.IntN(len(entries))].Name
		i := random.IntN(len(name))
		if got := reference().Suggest(name[:i]+name[i+1:], nil); !slices.Contains(got, name) {
			t.Errorf("%s without letter %d suggested %v", name, i, got)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{"quién no ha entregado", "take .. out", "\xff\xfe", "課程 ção", strings.Repeat("getuser", 500)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		found := names(reference().Find(query, 5, nil))
		if len(found) > 5 || !slices.Equal(found, names(reference().Find(query, 5, nil))) {
			t.Errorf("%q found %v", query, found)
		}
		reference().Suggest(query, nil)
	})
}
