package catalog_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func schemaDocument(t testing.TB, raw json.RawMessage) map[string]any {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	return doc.(map[string]any)
}

func compileSchema(t testing.TB, raw json.RawMessage) *jsonschema.Schema {
	t.Helper()
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	if err := c.AddResource("urn:schema", schemaDocument(t, raw)); err != nil {
		t.Fatal(err)
	}
	s, err := c.Compile("urn:schema")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEverySchemaIsValidAndPortable(t *testing.T) {
	meta := jsonschema.NewCompiler().MustCompile("https://json-schema.org/draft/2020-12/schema") // Built into the library.
	var portable func(name string, s map[string]any)
	portable = func(name string, s map[string]any) {
		switch s["type"] {
		case "array":
			portable(name, s["items"].(map[string]any))
		case "object":
			for field, sub := range s["properties"].(map[string]any) {
				portable(name+"."+field, sub.(map[string]any))
			}
		case "string", "integer", "number", "boolean":
		default:
			t.Errorf("%s has the type %v", name, s["type"])
		}
	}
	for _, f := range referenceCatalog(t).Functions {
		input, output := schemaDocument(t, f.InputSchema()), schemaDocument(t, f.OutputSchema())
		for _, doc := range []map[string]any{input, output} {
			if err := meta.Validate(doc); err != nil || doc["type"] != "object" {
				t.Errorf("%s: root %v, %v", f.Name, doc["type"], err)
			}
		}
		portable(f.Name, input)
	}
}

func TestInputSchema(t *testing.T) {
	note := optionalNode(valueNode("note", "alpha"))
	note.Description = "A <short> note"
	f := functionOf(note, defaultedNode(listNode("ids", valueNode("", "int")), "[]"), listNode("tags", valueNode("", "raw")),
		defaultedNode(valueNode("all", "bool"), "0"), defaultedNode(valueNode("page", "int"), `"0"`), defaultedNode(valueNode("q", "raw"), "null"))
	want := `{"type":"object","properties":{"note":{"type":"string","description":"A <short> note","pattern":"^[A-Za-z]*$"},` +
		`"ids":{"type":"array","items":{"type":"integer"}},"tags":{"type":"array","items":{"type":"string"},"minItems":1},` +
		`"all":{"type":"boolean","default":false},"page":{"type":"integer","default":0},"q":{"type":"string"}},` +
		`"required":["note","tags"],"additionalProperties":false}`
	if got := string(f.InputSchema()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := string(functionOf().InputSchema()); got != `{"type":"object","properties":{},"additionalProperties":false}` {
		t.Errorf("without parameters: %s", got)
	}
}

func TestResultsAreWrappedInAnObject(t *testing.T) {
	nullable := objectNode("", valueNode("id", "int"))
	nullable.Nullable = true
	for _, tt := range []struct {
		returns     *catalog.Node
		reply, want string
	}{
		{nil, `null`, `{"result":null}`},
		{listNode("", valueNode("", "int")), `[1]`, `{"result":[1]}`},
		{valueNode("", "bool"), `true`, `{"result":true}`},
		{nullable, `null`, `{"result":null}`},
		{objectNode("", valueNode("id", "int")), `{"id":1}`, `{"id":1}`},
	} {
		f := &catalog.Function{Returns: tt.returns}
		v, err := f.Returns.Decode([]byte(tt.reply))
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(f.Wrap(v)); string(got) != tt.want {
			t.Errorf("got %s, want %s", got, tt.want)
		}
		if err := compileSchema(t, f.OutputSchema()).Validate(f.Wrap(v)); err != nil {
			t.Error(err)
		}
	}
}
