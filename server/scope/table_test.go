package scope

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/site"
)

var teaching = regexp.MustCompile(`^(mod|gradereport|core_group|core_enrol|enrol|core_completion)_`)

func checkCoverage(t *testing.T, r *Rules, cat *catalog.Catalog) {
	var served, usable, all int
	var lost []string
	for _, e := range cat.Entries() {
		if e.Effect == catalog.Never {
			continue
		}
		provable := r.Provable(e.Function)
		if provable {
			all++
		}
		if e.Component == "local_mcpconnector" && provable == strings.HasSuffix(e.Name, "_restore_course") {
			t.Errorf("%s: provable is %t", e.Name, provable)
		}
		if e.Reviewed && provable && r.plan(e.Function).args.some(func(r *rule) bool { return r == noRule }) {
			t.Errorf("%s has an argument without a rule", e.Name)
		}
		if !teaching.MatchString(e.Name) {
			continue
		}
		if served++; provable {
			usable++
		} else {
			lost = append(lost, e.Name)
		}
	}
	t.Logf("Moodle %s: %d of %d activity, grade report, group, enrolment and completion functions stay usable (%.1f%%), and %d in all. Hidden: %s",
		cat.Release, usable, served, 100*float64(usable)/float64(served), all, strings.Join(lost, " "))
	if usable*10 < served*9 {
		t.Error("fewer than 90% stay usable")
	}
	for name := range strings.FieldsSeq(`core_webservice_get_site_info core_enrol_get_users_courses core_course_get_courses_by_field
		core_course_get_contents core_enrol_get_enrolled_users gradereport_user_get_grade_items core_calendar_get_calendar_events
		mod_assign_get_assignments mod_forum_get_forum_discussions core_message_get_messages core_group_get_course_groups
		core_user_get_users_by_field`) {
		if !r.Provable(cat.Function(name)) {
			t.Errorf("the curated %s is hidden", name)
		}
	}
}

func TestCoverage(t *testing.T) {
	x := newFixture(t)
	checkCoverage(t, x.Rules, x.catalog)
}

// A misspelt glob would silently leave a function with the rules for its names.
func TestEveryGlobMatchesAFunction(t *testing.T) {
	x := newFixture(t)
	for _, e := range x.table.entries {
		for _, glob := range e.Functions {
			builtin := strings.HasPrefix(glob, "moodle_")
			if !builtin && !slices.ContainsFunc(x.catalog.Functions, func(f *catalog.Function) bool { return matchesAny([]string{glob}, f.Name) }) {
				t.Errorf("no function matches %s", glob)
			}
		}
	}
}

func TestRealSite(t *testing.T) {
	moodle := moodletest.Open(t)
	link, err := site.Connect(t.Context(), site.Config{Dir: moodle.Dir, PHP: moodle.PHP.Command})
	must(t, err)
	t.Cleanup(func() { link.Close() })
	r, err := New(t.Context(), link.DB, link.Catalog())
	must(t, err)
	t.Run("coverage", func(t *testing.T) { checkCoverage(t, r, link.Catalog()) })

	// Previews put up with a failed count, so only this notices a wrong column.
	t.Run("SQL", func(t *testing.T) {
		used := map[string]*kind{}
		for _, f := range link.Catalog().Functions {
			r.plan(f).args.some(func(r *rule) bool {
				if r.kind != nil {
					used[r.Kind] = r.kind
				}
				return false
			})
		}
		for module, counts := range r.table.activities {
			used["mod_"+module] = &kind{Noun: module, Table: module, Counts: counts}
		}
		for name, k := range used {
			columns := slices.Concat([]string{number(k.Course), truth(k.Usable), truth(k.Seen)}, k.Name, slices.Collect(maps.Values(k.Counts)))
			ids, err := moodledb.Collect(t.Context(), link.DB, moodledb.Column[int64], "SELECT id FROM {"+k.Table+"} ORDER BY id DESC LIMIT 3")
			must(t, err)
			for _, column := range columns {
				_, err := selectByID(t.Context(), link.DB, k.query("("+column+")"), class{k, "forum"}, append(ids, 1), viewer{2, []int64{2, 3}}, one[any])
				if err != nil {
					t.Errorf("%s: %s: %v", name, column, err)
				}
			}
		}
	})
}
