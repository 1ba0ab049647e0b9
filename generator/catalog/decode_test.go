package catalog_test

import (
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/google/go-cmp/cmp"
)

func looseResult() *catalog.Node {
	return objectNode("", valueNode("done", "bool"), valueNode("extra", "raw"), valueNode("count", "int"),
		objectNode("meta", optionalNode(valueNode("name", "text")), optionalNode(valueNode("grade", "float")),
			optionalNode(listNode("ids", valueNode("", "int")))))
}

func TestDecode(t *testing.T) {
	f := &catalog.Function{Returns: looseResult()}
	schema := compileSchema(t, f.OutputSchema())
	for in, want := range map[string]string{
		`{"done":1,"extra":false,"count":null,"meta":[]}`:                          `{"done":true,"extra":false,"count":null,"meta":{}}`,
		`{"meta":{"grade":7,"name":12},"count":"3","extra":1.5,"done":"0"}`:        `{"done":false,"extra":1.5,"count":3,"meta":{"name":"12","grade":7.0}}`,
		`{"d\u006fne":true,"new":[{}],"extra":"\/\u00e9","meta":{"ids":null}}`:     `{"done":true,"extra":"/é","count":null,"meta":{}}`,
		`{"done":true,"extra":99999999999999999999,"count":true,"meta":{}}`:        `{"done":true,"extra":"99999999999999999999","count":1,"meta":{}}`,
		`{"count":9007199254740993,"meta":{"name":false,"grade":"7.50","ids":{}}}`: `{"done":null,"extra":null,"count":9007199254740993,"meta":{"name":"","grade":7.5,"ids":[]}}`,
	} {
		got, err := f.Returns.Decode([]byte(in))
		if err != nil {
			t.Errorf("%s: %v", in, err)
			continue
		}
		if diff := cmp.Diff(any(mustParse(t, want)), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", in, diff)
		}
		if err := schema.Validate(f.Wrap(got)); err != nil {
			t.Errorf("%s: %v", in, err)
		}
	}
	if got, err := (*catalog.Node)(nil).Decode([]byte("null")); got != nil || err != nil {
		t.Errorf("no result: got %v, %v", got, err)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for in, want := range map[string]string{
		`{"exception":"x","errorcode":"invalidparameter","message":"m"}`: "lacks done",
		`{"done":true}`:                  "lacks meta",
		`{"meta":{"ids":[1,"hunter2"]}}`: "result/meta/ids/1 should be a whole number",
		`{"count":1.5,"meta":[]}`:        "result/count should be",
		`{"extra":[],"meta":[]}`:         "result/extra should be",
		`{"meta":[1]}`:                   "result/meta should be an object",
		`{"meta":[]} x`:                  "more text",
		`{"meta":{]}`:                    "invalid character",
		`{"meta":{"ids":[1`:              "EOF",
		`null`:                           "result should be an object",
		``:                               "EOF",
	} {
		_, err := looseResult().Decode([]byte(in))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error with %q", in, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	fn := &catalog.Function{Returns: looseResult()}
	schema := compileSchema(f, fn.OutputSchema())
	f.Add([]byte(`{"done":1,"extra":false,"count":null,"meta":[]}`))
	f.Add([]byte(`{"meta":{"grade":7,"name":12,"ids":["1"]},"count":"3","extra":1.5,"done":"0"}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if v, err := fn.Returns.Decode(raw); err == nil {
			if err := schema.Validate(fn.Wrap(v)); err != nil {
				t.Error(err)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	returns := referenceCatalog(b).Function("core_enrol_get_enrolled_users").Returns
	const user = `{"id":1234,"username":"ana","firstname":"Ana","lastname":"Ruiz","fullname":"Ana Ruiz","email":"ana@example.org","department":"",
		"firstaccess":1700000000,"lastaccess":1700000000,"profileimageurl":"https:\/\/example.org\/u\/f1","groups":[],"roles":[{"roleid":5,"name":"","shortname":"student","sortorder":0}]}`
	raw := []byte("[" + strings.Repeat(user+",", 99) + user + "]")
	b.SetBytes(int64(len(raw)))
	for b.Loop() {
		if _, err := returns.Decode(raw); err != nil {
			b.Fatal(err)
		}
	}
}
