// Package scope keeps a key within its allowed courses.
//
// Embedded rules say what each argument and result field refers to, and Moodle's
// database says which course that belongs to. What cannot be shown to lie in an
// allowed course is refused or left out. The same rules name the things that a
// call touches, for previews and the audit.
package scope

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// Rules applies course limits on one site. It is safe for concurrent use.
type Rules struct {
	db    *moodledb.DB
	table *table
	// plans compiles each function of the catalogue once, when it is first needed.
	plans map[*catalog.Function]func() *plan
	// frontPage is the site's own course. Moodle reads its id as "the whole site",
	// so no key's list can allow it.
	frontPage []int64
}

// New readies the rules for a catalogue. Make new Rules when it changes.
func New(ctx context.Context, db *moodledb.DB, cat *catalog.Catalog) (*Rules, error) {
	t, err := loadTable()
	if err != nil {
		return nil, err
	}
	r := &Rules{db: db, table: t, plans: make(map[*catalog.Function]func() *plan, len(cat.Functions))}
	r.frontPage, err = moodledb.Collect(ctx, db, moodledb.Column[int64], "SELECT id FROM {course} WHERE category = 0")
	if err != nil {
		return nil, fmt.Errorf("finding the front page course: %w", err)
	}
	for _, f := range cat.Functions {
		r.plans[f] = sync.OnceValue(func() *plan { return t.compile(f) })
	}
	return r, nil
}

// plan also serves functions outside the catalogue, such as Bedel's own tools.
func (r *Rules) plan(f *catalog.Function) *plan {
	if p := r.plans[f]; p != nil {
		return p()
	}
	return r.table.compile(f)
}

// A Refusal is the error for a call or an answer that a course limit forbids.
// Its text is meant for the caller, and is the same for an id in another course
// as for one that does not exist. Any other error is a failure to decide.
type Refusal struct {
	allowed []int64
	reason  string
}

// Refuse returns the refusal of something that the rules cannot judge, such as a
// file's link, for a key with those courses.
func Refuse(allowed []int64, reason string) *Refusal { return &Refusal{allowed, reason} }

func (e *Refusal) Error() string {
	const most = 20
	switch n := len(e.allowed); {
	case n == 0:
		return "this key is limited to courses, but has none that it can use; ask an administrator to edit it"
	case n > most:
		return fmt.Sprintf("this key is limited to %d courses: %s", n, e.reason)
	}
	return fmt.Sprintf("this key is limited to certain courses (ids %s): %s", joinIDs(e.allowed, ", "), e.reason)
}

// Provable reports whether calls of f can be kept within a list of courses.
// Other functions are hidden from a course-limited key.
func (r *Rules) Provable(f *catalog.Function) bool { return r.plan(f).why == "" }

// Confine returns the arguments to send for a user whose key allows only some
// courses, or a [*Refusal]. Where leaving something out would mean every course,
// the result names the allowed ones. args must have passed [catalog.Function.Check],
// and is not changed. An empty list allows nothing.
func (r *Rules) Confine(ctx context.Context, f *catalog.Function, args map[string]any, userID int64, allowed []int64) (map[string]any, error) {
	p, v := r.plan(f), r.viewer(userID, allowed)
	refuse := func(format string, a ...any) (map[string]any, error) {
		return nil, &Refusal{v.courses, fmt.Sprintf(format, a...)}
	}
	if p.why != "" || len(v.courses) == 0 {
		return refuse("%s needs a key without that limit, because %s", f.Name, p.why)
	}
	if p.edits {
		args = catalog.CloneArguments(args)
	}
	rd := p.read(args, v, p.edits)
	if rd.problem != "" {
		return refuse("%s", rd.problem)
	}
	standings, err := r.resolve(ctx, rd.refs, v)
	if err != nil {
		return nil, err
	}
	anchored := p.access == open
	for _, ref := range rd.refs {
		s := standings[ref.thing]
		if !v.may(s) {
			return refuse("%s: they hold no %s with the id %d", ref.path, ref.Noun, ref.id)
		}
		anchored = anchored || v.allows(s.course)
	}
	if !anchored {
		return refuse("the call names nothing in them; give the id of one, or of something in one")
	}
	return args, nil
}

// Courses returns, in rising order, the courses that a call of any key names
// directly or through other ids.
func (r *Rules) Courses(ctx context.Context, f *catalog.Function, args map[string]any) ([]int64, error) {
	refs := slices.DeleteFunc(r.plan(f).read(args, viewer{}, false).refs, func(r ref) bool { return r.Course == "" })
	standings, err := r.resolve(ctx, refs, viewer{})
	if err != nil {
		return nil, err
	}
	var courses []int64
	for _, s := range standings {
		if s.course > 0 {
			courses = append(courses, s.course)
		}
	}
	slices.Sort(courses)
	return slices.Compact(courses), nil
}

func (p *plan) read(args map[string]any, v viewer, edit bool) *reader {
	rd := &reader{module: p.module, viewer: v, edit: edit}
	if p.args != nil {
		rd.walk(p.args, args, "")
	}
	return rd
}

func (r *Rules) viewer(userID int64, allowed []int64) viewer {
	courses := slices.DeleteFunc(slices.Clone(allowed), func(id int64) bool { return id <= 0 || slices.Contains(r.frontPage, id) })
	slices.Sort(courses)
	return viewer{userID, slices.Compact(courses)}
}

func (v viewer) allows(course int64) bool {
	_, found := slices.BinarySearch(v.courses, course)
	return found
}

func (v viewer) may(s standing) bool { return s.usable || v.allows(s.course) }
