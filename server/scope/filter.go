package scope

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Filter returns a decoded result without what lies outside the allowed courses.
// The row to go is the nearest list element around the field that betrays it; if
// there is none, the error is a [*Refusal]. result is not changed, and may share
// parts with what is returned.
func (r *Rules) Filter(ctx context.Context, f *catalog.Function, result any, allowed []int64) (any, error) {
	p := r.plan(f)
	if p.result == nil {
		return result, nil
	}
	// The first pass only gathers ids, so that each kind costs one query.
	s := sieve{viewer: r.viewer(0, allowed)}
	s.sift(p.result, result, new(row))
	var err error
	if s.standings, err = r.resolve(ctx, s.refs, s.viewer); err != nil {
		return nil, err
	}
	var top row
	result, _ = s.sift(p.result, result, &top)
	if !top.stays() {
		s.problem = "the answer belongs to none of them, and is withheld"
	}
	if s.problem != "" {
		return nil, &Refusal{s.viewer.courses, s.problem}
	}
	return result, nil
}

// A sieve takes rows out of a result.
type sieve struct {
	viewer viewer
	// refs is gathered while standings is nil.
	refs      []ref
	standings map[thing]standing
	// problem is a reason to withhold the whole result.
	problem string
}

// A row is the evidence on one list element.
type row struct {
	// doubted is set if the row must show where it belongs, and shown if it did.
	doubted, shown bool
	outside        bool
}

func (r row) stays() bool { return !r.outside && (r.shown || !r.doubted) }

// sift returns v as it may be shown, and whether that is a changed copy.
func (s *sieve) sift(st *step, v any, in *row) (any, bool) {
	switch v := v.(type) {
	case []any:
		return s.list(st, v)
	case map[string]any:
		return s.object(st, v, in)
	}
	// A missing object cannot vouch for its row.
	if !st.list {
		s.object(st, nil, in)
	}
	return v, false
}

func (s *sieve) list(st *step, list []any) (any, bool) {
	kept, changed := list, false
	for i, item := range list {
		var evidence row
		item, edited := s.sift(st, item, &evidence)
		stays := evidence.stays() || s.standings == nil
		if !changed && (edited || !stays) {
			kept, changed = append(make([]any, 0, len(list)), list[:i]...), true
		}
		if changed && stays {
			kept = append(kept, item)
		}
	}
	return kept, changed
}

func (s *sieve) object(st *step, object map[string]any, in *row) (any, bool) {
	changed := false
	edit := func() map[string]any {
		if !changed {
			object, changed = maps.Clone(object), true
		}
		return object
	}
	editable := object != nil && s.standings != nil
	for _, f := range st.fields {
		before := object[f.name]
		if f.fields != nil {
			if after, edited := s.sift(f, before, in); edited {
				edit()[f.name] = after
			}
		}
		switch r := f.rule; {
		case r == nil || r.Count != "":
		case r.Kind == drop:
			if editable {
				delete(edit(), f.name)
			}
		case r.Full > 0:
			// What is left of a full page would pass for all that there is.
			if n := length(before); n >= r.Full && length(object[f.name]) < n {
				s.problem = "other courses fill part of the longest list that Moodle gives; " + r.Hint
			}
		default:
			s.weigh(r, object, f.name, in)
		}
	}
	for _, f := range st.fields {
		if editable && f.rule != nil && f.rule.Count != "" {
			edit()[f.name] = int64(length(object[f.rule.Count]))
		}
	}
	return object, changed
}

// weigh adds what one field says to the evidence on its row.
func (s *sieve) weigh(r *rule, object map[string]any, name string, in *row) {
	if r.By != "" {
		if next := cmp.Or(r.Cases.pick(text(object[r.By])), r.Else); next != nil {
			s.weigh(next, object, name, in)
		}
	}
	for _, also := range r.All {
		s.weigh(also, object, name, in)
	}
	if r.kind == nil {
		return
	}
	in.doubted = in.doubted || !r.Optional
	ids, _ := r.read(object[name])
	for _, id := range slices.DeleteFunc(ids, func(id int64) bool { return id <= 0 }) {
		t := thing{class{kind: r.kind}, id}
		switch {
		case s.standings == nil:
			s.refs = append(s.refs, ref{thing: t})
		case s.viewer.may(s.standings[t]):
			in.shown = true
		default:
			in.outside = true
		}
	}
}

func length(v any) int {
	list, _ := v.([]any)
	return len(list)
}
