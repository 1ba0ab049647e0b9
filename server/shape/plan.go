package shape

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// field is a part of a result that is to be shown. Lists are transparent: the
// fields of a list are those of its elements.
type field struct {
	node   *catalog.Node
	path   string
	fields []*field
	// named fields were asked for by name, so they get a column even when they
	// are empty or constant.
	named bool
	// clip is the most characters of text to show, or 0 for all.
	clip int
	// pooled marks a list of which a default view shows only inner lists. Its
	// elements are then told apart by nothing, so each inner list is shown as one.
	pooled    bool
	timestamp bool
	text      textKind
	// format is the sibling that gives the format of text, if there is one.
	format string
}

// element returns what n holds once its lists are unwrapped.
func element(n *catalog.Node) *catalog.Node {
	for n != nil && n.Kind == catalog.List {
		n = n.Item
	}
	return n
}

func fieldsOf(n *catalog.Node) []*catalog.Node {
	if n = element(n); n == nil {
		return nil
	}
	return n.Fields
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// walk visits every field below n, parents first.
func walk(n *catalog.Node, path string, visit func(path string, n *catalog.Node)) {
	for _, c := range fieldsOf(n) {
		visit(join(path, c.Name), c)
		walk(c, join(path, c.Name), visit)
	}
}

// plan says which fields of a function's result are shown, and how.
type plan struct {
	function string
	root     *field
	// partial is true for a default view, which leaves fields out unasked.
	partial bool
}

func newPlan(f *catalog.Function) *plan {
	root := &field{node: f.Returns}
	if n := element(f.Returns); n != nil {
		root.text = textKindOf(n, "")
	}
	return &plan{function: f.Name, root: root}
}

// child returns the field of parent that n describes, adding it if need be.
func (p *plan) child(parent *field, n *catalog.Node) *field {
	for _, c := range parent.fields {
		if c.node == n {
			return c
		}
	}
	c := &field{node: n, path: join(parent.path, n.Name)}
	if leaf := element(n); leaf != nil && leaf.Kind == catalog.Value {
		c.timestamp = isTimestamp(p.function, n.Name, leaf)
		c.text = textKindOf(leaf, n.Name)
		if c.text != literal {
			c.format = formatOf(element(parent.node), n.Name)
		}
	}
	parent.fields = append(parent.fields, c)
	return c
}

// add shows the field at path with everything below it. It returns nil if
// this site's version of the function has no such field.
func (p *plan) add(path string) *field {
	names := strings.Split(path, ".")
	nodes := make([]*catalog.Node, len(names))
	n := p.root.node
	for i, name := range names {
		if n = element(n).Field(name); n == nil {
			return nil
		}
		nodes[i] = n
	}
	at := p.root
	for _, n := range nodes {
		at = p.child(at, n)
	}
	p.addAll(at)
	return at
}

func (p *plan) addAll(at *field) {
	for _, n := range fieldsOf(at.node) {
		p.addAll(p.child(at, n))
	}
}

// addWarnings shows Moodle's warnings in every object that is shown.
func (p *plan) addWarnings(at *field) {
	for _, c := range at.fields {
		p.addWarnings(c)
	}
	if n := element(at.node).Field(keyWarnings); n != nil {
		p.addAll(p.child(at, n))
	} else if isWarnings(at.node) {
		at.fields = nil // whole, and in Moodle's order
		p.addAll(at)
	}
}

func isWarnings(n *catalog.Node) bool {
	return n != nil && n.Kind == catalog.List && n.Item.Field("warningcode") != nil
}

// addFormats shows the format of every text that is shown.
func (p *plan) addFormats(at *field) {
	for _, c := range at.fields {
		p.addFormats(c)
		if c.format != "" {
			p.child(at, element(at.node).Field(c.format))
		}
	}
}

// dropFormats removes the fields that give a text's format: once the text is
// Markdown they would mislead.
func dropFormats(at *field) {
	var formats []string
	for _, c := range at.fields {
		dropFormats(c)
		if c.format != "" {
			formats = append(formats, c.format)
		}
	}
	at.fields = slices.DeleteFunc(at.fields, func(c *field) bool { return slices.Contains(formats, c.node.Name) })
}

func markPooled(at *field) {
	at.pooled = isTable(at.node)
	for _, c := range at.fields {
		markPooled(c)
		at.pooled = at.pooled && isTable(c.node)
	}
}

// defaultPlan is the function's default view, or else all that it returns.
func defaultPlan(f *catalog.Function) *plan {
	p := newPlan(f)
	for _, part := range defaultViews[f.Name] {
		for name := range strings.FieldsSeq(part.names) {
			name, clip, _ := strings.Cut(name, "~")
			if c := p.add(join(part.under, name)); c != nil {
				c.clip, _ = strconv.Atoi(clip)
				p.partial = true
			}
		}
	}
	if !p.partial {
		p.addAll(p.root)
	} else {
		markPooled(p.root)
	}
	dropFormats(p.root)
	p.addWarnings(p.root)
	return p
}

// maxSelect bounds the names in one selection.
const maxSelect = 500

// selection returns the names in sel, which people also write as one string
// with commas, or in jq's manner.
func selection(sel []string) []string {
	var names []string
	for _, s := range sel {
		for name := range strings.FieldsFuncSeq(s, func(r rune) bool { return strings.ContainsRune(",; \t\n", r) }) {
			name = strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "[]", ""), "[*]", "")
			names = append(names, strings.TrimSuffix(strings.TrimLeft(name, "."), ".*"))
		}
	}
	return names
}

// planFor returns the plan for a selection; an empty one gives the default.
func planFor(f *catalog.Function, sel []string) (*plan, error) {
	names := selection(sel)
	if len(names) == 0 {
		return defaultPlan(f), nil
	}
	if len(names) > maxSelect {
		return nil, fmt.Errorf(`select has %d names and the limit is %d: use "*" for all fields`, len(names), maxSelect)
	}
	p := newPlan(f)
	if slices.Contains(names, "*") {
		p.addAll(p.root)
		if names = slices.DeleteFunc(names, func(name string) bool { return name == "*" }); len(names) == 0 {
			return p, nil
		}
	}
	var paths []string
	walk(f.Returns, "", func(path string, _ *catalog.Node) { paths = append(paths, path) })

	// A bare name may occur at several depths. It means the shallowest, and also
	// those in the default view or beside another selected field, so that
	// ["name","url"] of a course's contents names the activities too.
	matches := make([][]string, len(names))
	parents := map[string]bool{}
	for i, name := range names {
		if matches[i] = matching(paths, name); len(matches[i]) == 0 {
			return nil, unknownField(f, name, paths)
		}
		for _, path := range matches[i] {
			if depth(path) == depth(matches[i][0]) {
				parents[parent(path)] = true
			}
		}
	}
	var usual []string
	if view := defaultPlan(f); view.partial {
		usual = view.root.leaves(nil)
	}
	for _, found := range matches {
		for _, path := range found {
			if parents[parent(path)] || slices.Contains(usual, path) {
				p.add(path).named = true
			}
		}
	}
	p.addWarnings(p.root)
	return p, nil
}

// leaves appends the paths of the values that are shown below f.
func (f *field) leaves(paths []string) []string {
	for _, c := range f.fields {
		if len(c.fields) == 0 {
			paths = append(paths, c.path)
		}
		paths = c.leaves(paths)
	}
	return paths
}

func depth(path string) int { return strings.Count(path, ".") }

func parent(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

func base(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// matching returns the paths that end in name, shallowest first. A dotted name
// that is a whole path means only that path.
func matching(paths []string, name string) []string {
	var found []string
	for _, path := range paths {
		lower := strings.ToLower(path)
		if lower == name && depth(name) > 0 {
			return []string{path}
		}
		if rest, ok := strings.CutSuffix(lower, name); ok && (rest == "" || strings.HasSuffix(rest, ".")) {
			found = append(found, path)
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return depth(a) - depth(b) })
	return found
}

func unknownField(f *catalog.Function, name string, paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("%s returns no fields to select: leave select out", f.Name)
	}
	name, _ = cut(name, 80)
	want := base(name)
	distance := make(map[string]int, len(paths))
	for _, path := range paths {
		have := strings.ToLower(base(path))
		d := 2 * levenshtein.ComputeDistance(want, have)
		if len(have) > 3 && strings.Contains(want, have) || len(want) > 3 && strings.Contains(have, want) {
			d = min(d, 3)
		}
		distance[path] = d
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Or(distance[a]-distance[b], depth(a)-depth(b)) })
	return fmt.Errorf("select: the result of %s has no field %q; the nearest are %s (moodle_tool_schema lists them all)",
		f.Name, name, strings.Join(paths[:min(len(paths), 5)], ", "))
}

// CheckSelect reports whether every name in sel is a field of f's result.
func CheckSelect(f *catalog.Function, sel []string) error {
	if len(sel) == 0 {
		return nil
	}
	_, err := planFor(f, sel)
	return err
}

// Fields returns the dotted paths of the values that [View] reads for a
// selection, including the format fields of its texts. Lists add nothing to a
// path: "roles.shortname". A result that holds only these gives the same view.
// Fields returns nil for a selection that [CheckSelect] refuses.
func Fields(f *catalog.Function, sel []string) []string {
	p, err := planFor(f, sel)
	if err != nil {
		return nil
	}
	p.addFormats(p.root)
	return p.root.leaves(nil)
}

// Selects reports whether sel names anything. One that does not is no selection.
func Selects(sel []string) bool { return len(selection(sel)) > 0 }
