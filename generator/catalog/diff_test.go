package catalog_test

import (
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

func catalogOf(functions ...*catalog.Function) *catalog.Catalog {
	return &catalog.Catalog{Release: "5.1", Functions: functions}
}

func TestDiffFields(t *testing.T) {
	a := func(typ string) *catalog.Node { return valueNode("a", typ) }
	notNull := a("int")
	notNull.Nullable = false
	for _, tt := range []struct {
		old, new                   *catalog.Node
		detail                     string
		breaksParams, breaksResult bool
	}{
		{nil, a("int"), "added (int, required)", true, false},
		{nil, optionalNode(a("int")), "added (int, optional)", false, false},
		{a("int"), nil, "removed", true, true},
		{a("int"), optionalNode(a("int")), "presence was required, now optional", false, true},
		{a("int"), defaultedNode(a("int"), "0"), "presence was required, now defaulted", false, false},
		{optionalNode(a("int")), a("int"), "presence was optional, now required", true, false},
		{a("alpha"), a("text"), "type was alpha, now text", false, false},
		{a("raw"), a("text"), "type was raw, now text", true, false},
		{a("int"), a("raw"), "type was int, now raw", true, true},
		{a("int"), listNode("a", valueNode("", "int")), "type was int, now list", true, true},
		{notNull, a("int"), "may now be null", false, true},
		{defaultedNode(a("int"), "0"), defaultedNode(a("int"), "5"), "default was 0, now 5", true, false},
	} {
		build := func(field *catalog.Node) *catalog.Catalog {
			item := objectNode("")
			if field != nil {
				item = objectNode("", field)
			}
			f := functionOf(listNode("rows", item))
			f.Returns = listNode("", item)
			return catalogOf(f)
		}
		got := catalog.Diff(build(tt.old), build(tt.new)).Changed
		if len(got) != 2 ||
			got[0] != (catalog.Change{Function: "local_demo_do", Path: "params.rows[].a", Detail: tt.detail, Breaking: tt.breaksParams}) ||
			got[1] != (catalog.Change{Function: "local_demo_do", Path: "returns[].a", Detail: tt.detail, Breaking: tt.breaksResult}) {
			t.Errorf("%s: got %+v", tt.detail, got)
		}
	}
}

func TestDiffIgnoresSpellingAndDescriptions(t *testing.T) {
	old, described := functionOf(defaultedNode(valueNode("a", "bool"), "0")), functionOf(defaultedNode(valueNode("a", "bool"), "false"))
	described.Description = "New words."
	if got := catalog.Diff(catalogOf(old), catalogOf(described)); !got.Empty() {
		t.Errorf("got %+v", got)
	}
	if got := catalog.Diff(referenceCatalog(t), referenceCatalog(t)).Text(); !strings.HasSuffix(got, ": no changes.\n") {
		t.Errorf("got %s", got)
	}
}

func TestDiffReport(t *testing.T) {
	named := func(name string) *catalog.Function { return &catalog.Function{Name: name, Params: objectNode("")} }
	changes := catalog.Diff(catalogOf(named("a_gone"), functionOf()), catalogOf(named("b_new"), functionOf(valueNode("x`\n# y", "int"))))
	want := "Moodle 5.1 to 5.1: 1 added, 1 removed, 1 changed. Breaking changes: 2.\n\n## Removed (breaking)\n\n- `a_gone`\n\n" +
		"## Changed (breaking)\n\n- `local_demo_do`\n  - `\"params.x\\x60\\n# y: added (int, required)\"`\n\n## Added\n\n- `b_new`\n"
	if got := changes.Markdown(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
