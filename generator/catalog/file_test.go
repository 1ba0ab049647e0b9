package catalog_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
)

func TestReferenceIsCanonicalAndHoldsSignaturesOnly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "catalog.json")
	if err := referenceCatalog(t).Signatures().Save(path); err != nil {
		t.Fatal(err)
	}
	if saved, err := os.ReadFile(path); err != nil || !bytes.Equal(saved, gen.Catalog) {
		t.Errorf("gen/catalog.json is not what `bedel introspect --signatures` writes (%v)", err)
	}
}

func TestParseRefuses(t *testing.T) {
	const f = `{"name":"f","params":{"kind":"object"}}`
	for in, want := range map[string]string{
		`{"functions":{"f":1},"format":2}`:               "upgrade Bedel",
		`{"name":"package"}`:                             "not a Bedel catalogue",
		`<html>`:                                         "not a Bedel catalogue",
		`{"format":1,"functions":[null]}`:                "no name",
		`{"format":1,"functions":[{"name":"f"}]}`:        "f: params",
		`{"format":1,"functions":[` + f + `,` + f + `]}`: "twice",
		`{"format":1,"functions":[{"name":"f","params":{"kind":"object","fields":[{"kind":"list"}]}}]}`: "no definition",
	} {
		if _, err := catalog.Parse([]byte(in)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", in, err, want)
		}
	}
}

func FuzzParseCatalog(f *testing.F) {
	f.Add([]byte(`{"format":1,"functions":[{"name":"f","params":{"kind":"object","fields":[{"name":"a","kind":"value","presence":"default","default":1}]}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := catalog.Parse(data)
		if err != nil {
			return
		}
		if changes := catalog.Diff(c, c.Signatures()); !changes.Empty() {
			t.Error(changes.Text())
		}
		for _, fn := range c.Functions {
			schemaDocument(t, fn.InputSchema())
			schemaDocument(t, fn.OutputSchema())
		}
	})
}
