package gateway

import (
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/google/go-cmp/cmp"
)

func TestPrunedResultsAreStillRedacted(t *testing.T) {
	text := func(name string) *catalog.Node { return &catalog.Node{Name: name, Kind: catalog.Value, Type: "raw"} }
	pair := &catalog.Node{Kind: catalog.Object, Fields: []*catalog.Node{text("plugin"), text("name"), text("value")}}
	f := &catalog.Function{Name: "local_test_get", Returns: &catalog.Node{Kind: catalog.Object, Fields: []*catalog.Node{
		text("title"), {Name: "configs", Kind: catalog.List, Item: pair}, {Name: "others", Kind: catalog.List, Item: pair},
	}}}
	result, err := prune(f.Returns, []string{"configs.value"}).Decode([]byte(`{"title": "x", "others": [],
		"configs": [{"plugin": "a", "name": "password", "value": "hunter2"}, {"plugin": "a", "name": "colour", "value": "red"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]any{"configs": []any{map[string]any{"name": "password"}, map[string]any{"name": "colour", "value": "red"}}}
	if diff := cmp.Diff(want, redact.Result(f, result)); diff != "" {
		t.Error(diff)
	}
	if len(f.Returns.Fields) != 3 || len(pair.Fields) != 3 {
		t.Error("prune changed the catalogue")
	}
}
