package shape

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// maxDescription bounds Moodle's prose about one argument.
const maxDescription = 300

// Describe returns an [Object] that tells a model how to call a function: its
// effect, arguments and options, the fields of its result, and an example.
func Describe(e catalog.Entry) any {
	f := e.Function
	g := guides[f.Name]
	doc := Object{{"name", f.Name}, {"effect", e.Effect.String()}, {"summary", cmp.Or(e.Summary, trimmed(f.Description))}}
	if f.Deprecated {
		doc = append(doc, Member{"deprecated", true})
	}
	arguments := Object{}
	describeArguments(f, f.Params, "", &arguments)
	doc = append(doc, Member{"arguments", arguments})
	if g.list.path != "" {
		doc = append(doc, Member{g.list.path + "[]." + g.list.key + " is one of", g.list.names})
	}
	if notes := notesOn(e); len(notes) > 0 {
		doc = append(doc, Member{"notes", notes})
	}
	doc = append(doc, Member{"returns", outline(f.Returns)})
	if p := defaultPlan(f); f.Name == gradesFunction {
		doc = append(doc, Member{"default_view", "a table of students by grade item; with userid, that student's items and feedback"})
	} else if p.partial {
		doc = append(doc, Member{"default_view", p.root.outline()})
	}
	return append(doc, Member{"example", Object{{"name", f.Name}, {"arguments", Example(f)}}})
}

// required reports whether a field of parent must be given. Moodle passes
// arguments by position, so an optional one at the top cannot be left out.
func required(f *catalog.Function, parent, n *catalog.Node) bool {
	return n.Presence == catalog.Required || n.Presence == catalog.Optional && parent == f.Params
}

// describeArguments appends a line for each field below parent, named by its
// path: "options[].name".
func describeArguments(f *catalog.Function, parent *catalog.Node, prefix string, out *Object) {
	for _, n := range fieldsOf(parent) {
		path := join(prefix, n.Name)
		line := typeName(f, n.Name, n)
		if required(f, parent, n) {
			line += ", required"
		} else if value := string(n.Default); !slices.Contains([]string{"", "null", `""`, "[]", "{}"}, value) && len(value) < 60 {
			line += ", default " + strings.Trim(value, `"`)
		}
		text := guides[f.Name].arguments[path]
		if text == "" && !guides[f.Name].list.covers(path) {
			text = trimmed(n.Description)
		}
		if text != "" && !strings.EqualFold(strings.ReplaceAll(text, " ", ""), n.Name) {
			line += ": " + text
		}
		*out = append(*out, Member{path, line})
		for item := n; item.Kind == catalog.List; item = item.Item {
			path += "[]"
		}
		describeArguments(f, n, path, out)
	}
}

func typeName(f *catalog.Function, name string, n *catalog.Node) string {
	switch {
	case n.Kind == catalog.List:
		return "list of " + typeName(f, name, n.Item)
	case n.Kind == catalog.Object:
		return "object"
	case isTimestamp(f.Name, name, n):
		return "date"
	}
	return jsonType(n)
}

func jsonType(n *catalog.Node) string {
	switch n.Type {
	case "int":
		return "integer"
	case "float":
		return "number"
	case "bool":
		return "boolean"
	case catalog.AnyObject:
		return "object"
	}
	return "string"
}

func trimmed(description string) string {
	text, rest := cut(strings.Join(strings.Fields(description), " "), maxDescription)
	if rest > 0 {
		return text + "…"
	}
	return strings.TrimSuffix(text, ".")
}

// richTexts are the arguments that take HTML even without a format beside them.
var richTexts = words("intro summary content description message questiontext")

// rewrites are the verbs of functions that replace what is stored.
var rewrites = []string{"_update", "_edit", "_save"}

func notesOn(e catalog.Entry) []any {
	var notes []any
	for _, note := range []string{viewNotes[e.Name], guides[e.Name].note} {
		if note != "" {
			notes = append(notes, note)
		}
	}
	var dates bool
	var ends, texts []string
	var visit func(parent *catalog.Node)
	visit = func(parent *catalog.Node) {
		for _, n := range fieldsOf(parent) {
			switch leaf := element(n); {
			case isTimestamp(e.Name, n.Name, leaf):
				dates = true
				if endsDay(n.Name) && !slices.Contains(ends, n.Name) {
					ends = append(ends, n.Name)
				}
			case leaf.Type != "raw" && leaf.Type != "cleanhtml" || slices.Contains(texts, n.Name):
			case richTexts[n.Name] || formatOf(element(parent), n.Name) != "":
				texts = append(texts, n.Name)
			}
			visit(n)
		}
	}
	visit(e.Params)
	if dates {
		note := "A date is ISO 8601 (2027-01-31T17:00) in the user's time zone, or 0 for none. Without a time it is the start of that day"
		if len(ends) > 0 {
			note += ", but the end of it for " + strings.Join(ends, ", ")
		}
		notes = append(notes, note+".")
	}
	if len(texts) > 0 && e.Effect > catalog.Read {
		note := fmt.Sprintf("Write %s in HTML, not Markdown.", strings.Join(texts, ", "))
		if slices.ContainsFunc(rewrites, func(verb string) bool { return strings.Contains(e.Name, verb) }) {
			note += " This replaces the stored text: to edit it, first read it with raw:true, or its formatting and embedded files are lost."
		}
		notes = append(notes, note)
	}
	return notes
}

// outline writes the fields of a result: "[{id name roles[{id}]}]".
func outline(n *catalog.Node) string {
	switch {
	case n == nil:
		return "nothing"
	case isWarnings(n) && n.Name != "":
		return "[]"
	case n.Kind == catalog.List:
		return "[" + outline(n.Item) + "]"
	case n.Kind == catalog.Value:
		return jsonType(n)
	}
	names := make([]string, len(n.Fields))
	for i, c := range n.Fields {
		if names[i] = c.Name; c.Kind != catalog.Value {
			names[i] += outline(c)
		}
	}
	return "{" + strings.Join(names, " ") + "}"
}

func (f *field) outline() string {
	var names []string
	for _, c := range f.fields {
		switch {
		case c.node.Name == keyWarnings:
		case len(c.fields) > 0:
			names = append(names, c.node.Name+"{"+c.outline()+"}")
		default:
			names = append(names, c.node.Name)
		}
	}
	return strings.Join(names, " ")
}

// Signature returns a function's required arguments in one line, such as
// "courseid, grades[{userid, grade:number}]". Names without a type are integer
// ids. A function that requires nothing gives "".
func Signature(f *catalog.Function) string { return signature(f, f.Params) }

func signature(f *catalog.Function, parent *catalog.Node) string {
	var parts []string
	for _, n := range parent.Fields {
		if required(f, parent, n) {
			parts = append(parts, n.Name+suffix(f, n.Name, n))
		}
	}
	return strings.Join(parts, ", ")
}

func suffix(f *catalog.Function, name string, n *catalog.Node) string {
	switch n.Kind {
	case catalog.List:
		return "[" + strings.TrimPrefix(suffix(f, name, n.Item), ":") + "]"
	case catalog.Object:
		return "{" + cmp.Or(signature(f, n), "…") + "}"
	}
	if n.Type == "int" && strings.HasSuffix(strings.TrimSuffix(name, "s"), "id") {
		return ""
	}
	return ":" + typeName(f, name, n)
}

// InputSchema returns the JSON Schema of f's arguments for a tool list. It has
// none of Moodle's prose, dates are strings, and each type is a single one, as
// the strictest clients demand. extra holds further properties, as schemas.
func InputSchema(f *catalog.Function, extra ...Member) (json.RawMessage, error) {
	root := schemaOf(f, "", f.Params)
	root[1].Value = append(root[1].Value.(Object), extra...)
	return Marshal(root)
}

// schemaOf gives an object's "properties" as its second member.
func schemaOf(f *catalog.Function, path string, n *catalog.Node) Object {
	switch {
	case n.Kind == catalog.List:
		return Object{{"type", "array"}, {"items", schemaOf(f, path+"[]", n.Item)}}
	case n.Kind == catalog.Value && isTimestamp(f.Name, strings.TrimRight(base(path), "[]"), n):
		return Object{{"type", "string"}, {"description", "ISO date"}}
	case n.Kind == catalog.Value:
		return Object{{"type", jsonType(n)}}
	}
	properties := Object{}
	var names []any
	for _, c := range n.Fields {
		schema := schemaOf(f, join(path, c.Name), c)
		if hint := guides[f.Name].hints[join(path, c.Name)]; hint != "" {
			schema = append(slices.DeleteFunc(schema, func(m Member) bool { return m.Name == "description" }), Member{"description", hint})
		}
		properties = append(properties, Member{c.Name, schema})
		if required(f, n, c) {
			names = append(names, c.Name)
		}
	}
	schema := Object{{"type", "object"}, {"properties", properties}}
	if len(names) > 0 {
		schema = append(schema, Member{"required", names})
	}
	return schema
}
