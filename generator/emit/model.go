package emit

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// sharedPackage holds the shapes that many areas use. The areas are directories below it.
const sharedPackage = "moodle"

//go:embed shapes.txt
var shapesFile string

// wellKnown maps a place, such as "core_course_get_contents result", to its name.
var wellKnown = sync.OnceValue(func() map[string]string {
	names := make(map[string]string)
	for line := range strings.Lines(shapesFile) {
		if cells := strings.Fields(line); len(cells) > 0 && cells[0] != "#" {
			names[strings.Join(cells[1:], " ")] = cells[0]
		}
	}
	return names
})

// wrapper is one function of the output.
type wrapper struct {
	catalog.Entry
	pkg, name string
	selected  bool
	params    *value
	// result is nil if the function returns nothing but an error.
	result *value
}

// value is a parameter, a result or a part of either.
type value struct {
	*catalog.Node
	// goName is set for a field.
	goName string
	// optional is true if the value may be left out of a call, or be missing from a result.
	optional bool
	item     *value
	object   *object
}

// object is one place in a function's definition where there is a struct. Every
// place has a name of its own, made from the path to it, so a name outlives any
// change elsewhere. Of the places that have the same shape, one declares the
// struct and the others are aliases.
type object struct {
	pkg, name string
	owner     *wrapper
	parent    *object
	// suffix is what the name adds to its parent's.
	suffix string
	// path is the place as shapes.txt writes it.
	path   string
	depth  int
	input  bool
	fields []*value
	// shape is the same for objects that can share a struct.
	shape int
	// steps is the distance to the nearest enclosing place that is well known, or -1.
	steps int
	// declaration is the place that declares the struct, which may be this one.
	declaration *object
}

// model is a catalogue with a Go name for everything in it.
type model struct {
	wrappers []*wrapper
	objects  []*object
	shapes   map[string]int
	// taken maps "package.Name" to its shape, or to 0 for a function.
	taken map[string]int
	// renamed explains each name that needed a suffix.
	renamed []string
}

// newModel names the whole catalogue, so that selecting fewer functions renames nothing.
func newModel(c *catalog.Catalog, selected func(name string) bool) *model {
	m := &model{shapes: make(map[string]int), taken: make(map[string]int)}
	for _, entry := range c.Entries() {
		w := &wrapper{Entry: entry, selected: selected(entry.Name)}
		var rest string
		w.pkg, rest = place(entry.Function)
		w.name = goName(rest)
		m.wrappers = append(m.wrappers, w)
	}
	// Where names collide, Moodle's own functions come first, and a function
	// before one whose name extends it or spells it with capitals.
	byPriority := slices.Clone(m.wrappers)
	slices.SortStableFunc(byPriority, func(a, b *wrapper) int {
		return cmp.Or(trueFirst(a.Reviewed, b.Reviewed), len(a.Name)-len(b.Name), trueFirst(isLower(a.Name), isLower(b.Name)))
	})
	for _, w := range byPriority {
		first := len(m.objects)
		w.params = m.value(w.Params, &object{owner: w, suffix: "Params", path: w.Name + " params", input: true})
		if r := w.Returns; r != nil && (r.Kind != catalog.List || !isWarning(r.Item)) {
			w.result = m.value(r, &object{owner: w, suffix: "Result", path: w.Name + " result"})
		}
		w.name = m.claim(w, w.pkg, w.name, w.Name, 0)
		objects := m.objects[first:]
		slices.SortStableFunc(objects, func(a, b *object) int { return a.depth - b.depth })
		for _, o := range objects {
			m.name(o)
		}
	}
	m.chooseDeclarations()
	return m
}

// value models n. If n is an object or a list of them, at becomes that object.
func (m *model) value(n *catalog.Node, at *object) *value {
	v := &value{Node: n}
	switch {
	case n.Kind == catalog.List:
		at.suffix = singular(at.suffix)
		v.item = m.value(n.Item, at)
	case n.Kind == catalog.Object && (at.input || !isWarning(n)):
		v.object = at
		m.objects = append(m.objects, at)
		m.addFields(at, n)
	}
	return v
}

func (m *model) addFields(o *object, n *catalog.Node) {
	taken := map[string]bool{"MarshalJSON": true, "UnmarshalJSON": true, "Unset": !o.input}
	var shape strings.Builder
	fmt.Fprint(&shape, o.input)
	if o.isParams() {
		shape.WriteString(o.path) // A function's parameters are always its own type.
	}
	for _, f := range n.Fields {
		name := goName(f.Name)
		if taken[name] {
			plain := name
			name = distinct(name, f.Name, func(s string) bool { return taken[s] })
			m.noteRename(o.owner, o.path+" "+f.Name, plain, name)
		}
		taken[name] = true
		v := m.value(f, &object{owner: o.owner, parent: o, suffix: name, path: o.path + " " + f.Name, depth: o.depth + 1, input: o.input})
		v.goName = name
		// Moodle passes arguments by position, so leaving out an optional one at
		// the top would shift the rest.
		v.optional = f.Presence == catalog.Defaulted || f.Presence == catalog.Optional && !o.isParams()
		o.fields = append(o.fields, v)
		fmt.Fprintf(&shape, " %q:%s", f.Name, v.signature(o.input))
	}
	if m.shapes[shape.String()] == 0 {
		m.shapes[shape.String()] = len(m.shapes) + 1
	}
	o.shape = m.shapes[shape.String()]
}

// signature is the same for values that have the same Go type and doc comment.
func (v *value) signature(input bool) string {
	s := fmt.Sprint(v.isPointer(input))
	if input {
		s += fmt.Sprintf("%t %q %q", v.optional, v.Type, v.Default)
	}
	switch {
	case v.item != nil:
		return s + "[]" + v.item.signature(input)
	case v.object != nil:
		return s + fmt.Sprint(v.object.shape)
	}
	return s + string(v.Kind) + v.scalarType()
}

func (v *value) scalarType() string {
	switch v.Type {
	case "int":
		return "int64"
	case "float":
		return "float64"
	case "bool":
		return "bool"
	}
	return "string"
}

// isPointer reports whether the value needs nil. A parameter does if it can be
// left out. In a result, a missing object does, and so does a missing decimal:
// those are grades and percentages, where none must never read as zero.
func (v *value) isPointer(input bool) bool {
	if input {
		return v.optional && v.Kind != catalog.List
	}
	return (v.optional || v.Nullable) && (v.Kind == catalog.Object || v.Type == "float")
}

func (o *object) isParams() bool { return o.input && o.depth == 0 }

// isWarning reports whether n is Moodle's standard warning, which is rest.Warning.
func isWarning(n *catalog.Node) bool {
	return slices.EqualFunc(n.Fields, []string{"item", "itemid", "warningcode", "message"}, func(f *catalog.Node, name string) bool {
		return f.Name == name && f.Kind == catalog.Value && (f.Type == "int") == (name == "itemid")
	})
}

// name gives o its package and name. Its parent already has them.
func (m *model) name(o *object) {
	o.pkg, o.name, o.steps = o.owner.pkg, o.owner.name+o.suffix, -1
	if p := o.parent; p != nil {
		o.pkg, o.name = p.pkg, p.name+o.suffix
		if p.steps >= 0 {
			o.steps = p.steps + 1
		}
	}
	if known, ok := wellKnown()[o.path]; ok {
		o.name, o.steps = known, 0
		if name, shared := strings.CutPrefix(known, sharedPackage+"."); shared {
			o.pkg, o.name = sharedPackage, name
		}
	}
	o.name = m.claim(o.owner, o.pkg, o.name, o.path, o.shape)
}

// claim returns name or, if something else in the package has it, a variant.
// Two places of one shape, such as "attempt" and "attempts", can share a name.
func (m *model) claim(w *wrapper, pkg, name, moodleName string, shape int) string {
	taken := func(name string) bool {
		holder, ok := m.taken[pkg+"."+name]
		return ok && (shape == 0 || holder != shape)
	}
	if plain := name; taken(name) {
		name = distinct(name, moodleName, taken)
		m.noteRename(w, moodleName, plain, name)
	}
	m.taken[pkg+"."+name] = shape
	return name
}

func (m *model) noteRename(w *wrapper, moodleName, plain, name string) {
	if w.selected {
		m.renamed = append(m.renamed, fmt.Sprintf("%q is %s, because %s is taken", moodleName, name, plain))
	}
}

// chooseDeclarations picks, for each shape in each package, the place with the best name.
func (m *model) chooseDeclarations() {
	type key struct {
		pkg   string
		shape int
	}
	ranked := slices.Clone(m.objects)
	slices.SortStableFunc(ranked, func(a, b *object) int {
		return cmp.Or(trueFirst(a.steps >= 0, b.steps >= 0), a.steps-b.steps, trueFirst(a.owner.selected, b.owner.selected), len(a.name)-len(b.name))
	})
	best := make(map[key]*object)
	for _, o := range ranked {
		k := key{o.pkg, o.shape}
		best[k] = cmp.Or(best[k], o)
	}
	for _, o := range m.objects {
		o.declaration = cmp.Or(best[key{sharedPackage, o.shape}], best[key{o.pkg, o.shape}])
	}
}

// reference returns the place whose name stands for o in signatures and fields.
func (o *object) reference() *object {
	if o.steps != 0 && o.declaration.steps == 0 {
		return o.declaration
	}
	return o
}

// needed returns the places that the selected functions use, directly or not,
// one for each name, sorted by name.
func (m *model) needed() []*object {
	seen := make(map[*object]bool)
	var objects []*object
	var visit func(o *object)
	visit = func(o *object) {
		if o == nil || seen[o] {
			return
		}
		seen[o] = true
		objects = append(objects, o)
		visit(o.declaration)
		for _, f := range o.fields {
			for f.item != nil {
				f = f.item
			}
			visit(f.object)
		}
	}
	for _, o := range m.objects {
		if o.owner.selected {
			visit(o)
		}
	}
	slices.SortStableFunc(objects, func(a, b *object) int {
		return cmp.Or(strings.Compare(a.pkg, b.pkg), strings.Compare(a.name, b.name), trueFirst(a.declaration == a, b.declaration == b))
	})
	return slices.CompactFunc(objects, func(a, b *object) bool { return a.pkg == b.pkg && a.name == b.name })
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func isLower(s string) bool { return s == strings.ToLower(s) }
