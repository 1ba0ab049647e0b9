package sweep_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
)

// A courseProbe is one call of the course sweep.
type courseProbe struct {
	catalog.Entry
	args map[string]any
	// foreign is set if an argument names something of the forbidden course.
	foreign bool
	// valid is set on the plain call with the allowed course's ids.
	valid bool
}

func (p courseProbe) String() string {
	args, _ := json.Marshal(p.args)
	return p.Name + " " + string(args)
}

// Ids that the fixtures make for one course, but that a limited key may use. They
// are matched as "function path". The marker must stay away all the same.
var courseFreeIDs = regexp.MustCompile(strings.Join([]string{
	// Tags belong to the site.
	` tagids$`,
	// Anyone can be enrolled, and an author only selects entries or labels a rating.
	`^enrol_manual_enrol_users enrolments.userid$`, ` (authorid|rateduserid)$`,
	// A row's student is looked for among the activity's own, like a name.
	`^moodle_import_grades rows.student$`,
	// These are searches: the answer is filtered, and looks as if nothing matched.
	`^core_user_get_users(_by_field values| criteria.value)$`, `^core_course_get_categories criteria.value$`,
	// Moodle reads these only within the attempt or assessment, which is checked.
	`^core_question_update_flag questionid$`, `^mod_quiz_save_attempt data.name$`, `^mod_workshop_update_assessment data.value$`,
	// The questions of surveys belong to the site.
	`^mod_survey_submit_answers `,
}, "|"))

// courseProbes builds the calls of one function from the two courses' ids.
type courseProbes struct {
	entry      catalog.Entry
	own, other moodletest.Course
	seen       map[string]bool
	list       []courseProbe
}

func (b *courseProbes) add(p courseProbe) {
	p.Entry = b.entry
	if p.args != nil && !b.seen[p.String()] {
		b.seen[p.String()] = true
		b.list = append(b.list, p)
	}
}

// build returns the plain call; the calls with the forbidden course's ids, alone
// and mixed in; and those with ids that are zero, negative, empty or left out.
func (b *courseProbes) build() []courseProbe {
	f := b.entry.Function
	b.seen = map[string]bool{}
	valid, ok := b.own.Arguments(f)
	if !ok {
		return nil
	}
	full, _ := b.own.AllArguments(f)
	b.add(courseProbe{args: valid, valid: true})
	b.add(courseProbe{args: full})

	anyForeign := false
	for _, id := range b.other.IDArguments(f) {
		// The last id of a kind as well as the first: they differ in sort, as users do.
		for i, theirs := range []int64{id.IDs[0], id.IDs[len(id.IDs)-1]} {
			foreign := !slices.Contains(b.own.IDs(id.Kind), theirs) && !courseFreeIDs.MatchString(f.Name+" "+id.Path)
			if i > 0 && !foreign {
				continue
			}
			anyForeign = anyForeign || foreign
			mixed, _ := b.own.ArgumentsWith(f, id.Path, theirs)
			b.add(courseProbe{args: mixed, foreign: foreign})
			// An allowed id beside it in a list, before or after, must not vouch for it.
			if beside, _ := b.own.ArgumentsWith(f, id.Path, b.own.ID(id.Kind)); mixed != nil && beside != nil {
				b.add(courseProbe{args: courseJoin(beside, mixed, mixed).(map[string]any), foreign: foreign})
				b.add(courseProbe{args: courseJoin(mixed, beside, mixed).(map[string]any), foreign: foreign})
			}
		}
	}
	theirs, _ := b.other.Arguments(f)
	allTheirs, _ := b.other.AllArguments(f)
	b.add(courseProbe{args: allTheirs, foreign: anyForeign})
	b.add(courseProbe{args: theirs})

	for _, id := range b.own.IDArguments(f) {
		// 1 is the front page course and the system context.
		specials := []int64{0, -1, 1}
		if id.Kind == "questioncategory" { // The top ones of all courses are siblings.
			specials = append(specials, b.own.ID("questioncategory:top"))
		}
		for _, special := range specials {
			args, _ := b.own.ArgumentsWith(f, id.Path, special)
			b.add(courseProbe{args: args})
		}
		for _, args := range []map[string]any{valid, theirs} {
			for _, empty := range []any{nil, []any{}, ""} {
				changed, _ := courseSet(args, strings.Split(id.Path, "."), empty).(map[string]any)
				b.add(courseProbe{args: changed})
			}
		}
	}
	for _, args := range []map[string]any{valid, theirs} {
		bare := maps.Clone(args)
		maps.DeleteFunc(bare, func(name string, _ any) bool { return f.Params.Field(name).Presence == catalog.Defaulted })
		b.add(courseProbe{args: bare})
	}
	return b.list
}

// courseJoin returns base with its lists replaced by those of a and b together.
func courseJoin(a, b, base any) any {
	switch base := base.(type) {
	case []any:
		first, _ := a.([]any)
		second, _ := b.([]any)
		return slices.Concat(first, second)
	case map[string]any:
		first, _ := a.(map[string]any)
		second, _ := b.(map[string]any)
		joined := map[string]any{}
		for name, v := range base {
			joined[name] = courseJoin(first[name], second[name], v)
		}
		return joined
	}
	return base
}

// courseSet returns v with the value at a path replaced, or removed for nil.
func courseSet(v any, path []string, to any) any {
	switch v := v.(type) {
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = courseSet(item, path, to)
		}
		return list
	case map[string]any:
		object := maps.Clone(v)
		switch _, present := v[path[0]]; {
		case !present:
		case len(path) > 1:
			object[path[0]] = courseSet(v[path[0]], path[1:], to)
		case to == nil:
			delete(object, path[0])
		default:
			object[path[0]] = to
		}
		return object
	}
	return v
}
