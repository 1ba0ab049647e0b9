package scope

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A ref is an id, with the place where it was found.
type ref struct {
	thing
	path string
}

// A reader applies rules to fields and gathers the ids in them.
type reader struct {
	// module is the type of the activity instances whose rules name none.
	module string
	viewer viewer
	// edit lets rules change the objects that they are applied to.
	edit bool

	refs []ref
	// problem is the first reason to refuse. Reading goes on past it, since
	// previews and the audit want the ids of calls that no limit applies to.
	problem string
}

func (rd *reader) refuse(path, format string, args ...any) {
	if rd.problem == "" {
		rd.problem = path + ": " + fmt.Sprintf(format, args...)
	}
}

// walk applies the rules below s to an object of arguments.
func (rd *reader) walk(s *step, object map[string]any, prefix string) {
	for _, f := range s.fields {
		path := prefix + f.name
		if f.rule != nil {
			rd.apply(f.rule, field{object, f.name, path, !f.required})
			continue
		}
		if f.list {
			rd.walkList(f, object[f.name], path)
			continue
		}
		// An omitted object is read as an empty one: omission can mean everything.
		inner, _ := object[f.name].(map[string]any)
		if inner == nil {
			inner = map[string]any{}
		}
		rd.walk(f, inner, path+".")
		if rd.edit && len(inner) > 0 {
			object[f.name] = inner
		}
	}
}

func (rd *reader) walkList(s *step, v any, path string) {
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			rd.walkList(s, item, path+"["+strconv.Itoa(i)+"]")
		}
	case map[string]any:
		rd.walk(s, v, path+".")
	}
}

// A field is one member of an object, present or not.
type field struct {
	object map[string]any
	name   string
	path   string
	// omissible is set if Moodle lets a caller leave the field out.
	omissible bool
}

func (f field) value() any { return f.object[f.name] }

// sibling returns another member of the same object. In a flattened document,
// that is one whose name has the same beginning.
func (f field) sibling(name string) any {
	return f.object[f.name[:strings.LastIndexByte(f.name, '.')+1]+name]
}

func (rd *reader) apply(r *rule, f field) {
	if rd.edit {
		maps.Copy(f.object, r.Set)
	}
	v := f.value()
	if blank(v) && (r.Optional || slices.ContainsFunc(r.Or, func(name string) bool { return given(f.sibling(name)) })) {
		return
	}
	for _, also := range r.All {
		rd.apply(also, f)
	}
	switch {
	case r.By != "":
		choice := text(f.sibling(r.By))
		if next := cmp.Or(r.Cases.pick(choice), r.Else); next != nil {
			rd.apply(next, f)
		} else {
			rd.refuse(f.path, "it cannot be tied to a course when %s is %.40q", r.By, choice)
		}
	case r.Only != nil:
		if !r.Only.MatchString(text(v)) {
			rd.refuse(f.path, "%.40q could reach beyond them; %s", text(v), r.Hint)
		}
	case r.Form != nil:
		rd.document(r.Form, f, parseForm)
	case r.JSON != nil:
		rd.document(r.JSON, f, parseJSON)
	case r.kind != nil:
		rd.ids(r, f)
	case r.Kind == drop && rd.edit:
		delete(f.object, f.name)
	case r.Kind == self && text(v) != text(rd.viewer.user):
		rd.refuse(f.path, "give your own user id, %d", rd.viewer.user)
	case r.Kind == unexplained && !blank(v):
		rd.refuse(f.path, "Bedel cannot tell which course it refers to; leave it out")
	}
}

// ids gathers the ids in a field, and deals with their absence.
func (rd *reader) ids(r *rule, f field) {
	c := class{kind: r.kind}
	if r.kind.code == instanceKind {
		c.module = cmp.Or(r.Module, rd.module)
		if r.ModuleFrom != "" {
			c.module = text(f.sibling(r.ModuleFrom))
		}
	}
	if blank(f.value()) {
		switch {
		case r.kind.Minor:
			return
		// An empty list where Moodle needs one is a mistake, not a wish for all.
		case !r.Fill || !f.omissible || !rd.edit:
			rd.refuse(f.path, "say which %s, by its id", c.Noun)
			return
		}
		f.object[f.name] = courseList(rd.viewer.courses, r.List)
	}
	if list, ok := f.value().([]any); ok {
		for i, item := range list {
			rd.value(r, c, item, f.path+"["+strconv.Itoa(i)+"]")
		}
		return
	}
	rd.value(r, c, f.value(), f.path)
}

func (rd *reader) value(r *rule, c class, v any, path string) {
	ids, ok := r.read(v)
	if !ok {
		rd.refuse(path, "no %s id can be read in %.40q; write it as Moodle does", c.Noun, text(v))
	}
	for _, id := range ids {
		if r.Negated {
			id = -id
		}
		// Zero and below select nothing by id: "no group", "the next page".
		if id > 0 || !r.kind.Minor && !r.Optional {
			rd.refs = append(rd.refs, ref{thing{c, id}, path})
		}
	}
}

// read returns the ids in a value. It takes only text that PHP cannot read as
// any other number: Moodle would turn "7x", "7.0" and "1e1" into ids of its own.
func (r *rule) read(v any) (ids []int64, ok bool) {
	if id, ok := v.(int64); ok {
		return []int64{id}, true
	}
	s := text(v)
	parts := []string{s}
	switch {
	case r.Find != nil:
		parts = nil
		for _, match := range r.Find.FindAllStringSubmatch(s, -1) {
			parts = append(parts, match[1])
		}
	case r.List:
		parts = strings.FieldsFunc(s, func(c rune) bool { return c == ',' })
	}
	for _, part := range parts {
		part = strings.Trim(part, " ")
		id, err := strconv.ParseInt(part, 10, 64)
		// Moodle strips the sign from the members of a list.
		if err != nil || strconv.FormatInt(id, 10) != part || r.List && id < 0 {
			return nil, false
		}
		ids = append(ids, id)
	}
	return ids, ids != nil
}

// document applies rules to the fields that a text encodes. A field without a
// rule is refused, which also shuts out the names that PHP would rewrite.
func (rd *reader) document(rules choices, f field, parse func(string) (map[string]any, bool)) {
	fields, ok := parse(text(f.value()))
	if !ok {
		rd.refuse(f.path, "it is malformed, or has a field twice")
		return
	}
	for _, c := range rules {
		if _, present := fields[c.literal]; c.pattern == nil && !present {
			fields[c.literal] = nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		r := rules.pick(name)
		if r == nil {
			rd.refuse(f.path, "Bedel cannot tell what its field %.40q refers to; leave that out", name)
			continue
		}
		rd.apply(r, field{object: fields, name: name, path: f.path + "." + name})
	}
}

// parseForm reads URL-encoded fields. Only a list's name, as in tags[], may repeat.
func parseForm(s string) (map[string]any, bool) {
	values, err := url.ParseQuery(s)
	fields := make(map[string]any, len(values))
	for name, list := range values {
		if len(list) > 1 && !strings.HasSuffix(name, "[]") {
			return nil, false
		}
		fields[name] = list[0]
	}
	return fields, err == nil
}

// parseJSON flattens a JSON object into fields with dotted names.
func parseJSON(s string) (map[string]any, bool) {
	dec := json.NewDecoder(strings.NewReader(s))
	dec.UseNumber()
	var object map[string]any
	fields := map[string]any{}
	return fields, json.Valid([]byte(s)) && dec.Decode(&object) == nil && flatten(fields, "", object, maxDepth)
}

// Flattening repeats a name for each value below it, so both are kept short.
const maxDepth, maxName = 16, 64

func flatten(fields map[string]any, prefix string, v any, depth int) bool {
	if depth == 0 {
		return false
	}
	switch v := v.(type) {
	case map[string]any:
		for name, member := range v {
			if len(name) > maxName || strings.Contains(name, ".") || !flatten(fields, prefix+name+".", member, depth-1) {
				return false
			}
		}
	case []any:
		for i, item := range v {
			if !flatten(fields, prefix+strconv.Itoa(i)+".", item, depth-1) {
				return false
			}
		}
	default:
		fields[strings.TrimSuffix(prefix, ".")] = v
	}
	return true
}

// courseList writes the allowed courses as an argument.
func courseList(courses []int64, asText bool) any {
	if asText {
		return joinIDs(courses, ",")
	}
	list := make([]any, len(courses))
	for i, id := range courses {
		list[i] = id
	}
	return list
}

func joinIDs(ids []int64, separator string) string {
	parts := make([]string, len(ids))
	for i, id := range ids {
		parts[i] = text(id)
	}
	return strings.Join(parts, separator)
}

// text is a value as Moodle receives it.
func text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case bool:
		if v {
			return "1"
		}
		return "0"
	}
	return fmt.Sprint(v)
}

// blank reports whether PHP takes a value for empty.
func blank(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) == 0
	case int64:
		return v == 0
	}
	s := text(v)
	return s == "" || s == "0"
}

// given reports whether a value can stand in for another argument.
func given(v any) bool {
	n, isNumber := v.(int64)
	return !blank(v) && (!isNumber || n > 0)
}
