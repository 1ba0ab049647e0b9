package catalog_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/google/go-cmp/cmp"
)

// generatedTexts joins pieces that sit on the edge of some PARAM rule.
func generatedTexts() []string {
	pieces := []string{
		"", "a", "ab", "Z", "0", "1", "7", "07", "-", "+", "_", "__", ".", "..", ",", "/", "//", ":", "@", "e3", "1.5", "true", "on",
		" ", "\n", "\t", "\r", "\v", "\f", "\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "é", "É", "İ", "ß", "ſ", "\u212a", "名", "😀",
		"<", ">", "< ", "&", `"`, "'", "`", "|", `\`, "%20", "?", "#", "=", "[", "<b>", "</b>", "<!--", "<?",
		`<span lang="en" class="multilang">`, `<span class="multilang" lang="es" >x</span>`, "</span>", `<lang lang="en">x</lang>`, "</lang>",
		"https://example.org", "ana@example.org", "mod_forum", "manual", "boost", "en", "Europe/Madrid", "moodle/course:view",
	}
	texts := slices.Clone(pieces)
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var b strings.Builder
		for range 2 + random.IntN(3) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts = append(texts, b.String())
	}
	for _, piece := range pieces {
		texts = append(texts, "ab"+piece, piece+"ab", "ab"+piece+"cd", "https://example.org/"+piece)
	}
	return texts
}

// validateScript gives, for each type and text, [] if Moodle refuses it and
// [value] if it accepts it. Usernames are tried under their laxest setting.
const validateScript = `<?php
$CFG->extendedusernamechars = true;
$CFG->debug = 0;
$verdicts = [];
foreach ($input['types'] as $type) {
    $description = new core_external\external_value($type, '');
    foreach ($input['texts'] as $text) {
        try {
            $value = core_external\external_api::validate_parameters($description, $text);
            $verdicts[$type][] = is_float($value) && !is_finite($value) ? [] : [$type === PARAM_BOOL ? (bool) $value : $value];
        } catch (invalid_parameter_exception $e) {
            $verdicts[$type][] = [];
        }
    }
}
return $verdicts;`

func TestNothingThatMoodleAcceptsIsRefused(t *testing.T) {
	site := moodletest.Open(t)
	used := map[string]bool{"taglist": true, "permission": true}
	var collect func(nodes ...*catalog.Node)
	collect = func(nodes ...*catalog.Node) {
		for _, n := range nodes {
			if n != nil {
				used[n.Type] = true
				collect(n.Item)
				collect(n.Fields...)
			}
		}
	}
	for _, f := range site.Catalog(t).Functions {
		collect(f.Params, f.Returns)
	}
	delete(used, "")
	types, texts := slices.Sorted(maps.Keys(used)), generatedTexts()
	var verdicts map[string][][]any
	site.Run(t, validateScript, map[string]any{"types": types, "texts": texts}, &verdicts)

	var accepted, refused, caught int
	for _, typ := range types {
		f := functionOf(valueNode("v", typ))
		schema, before := compileSchema(t, f.InputSchema()), accepted
		for i, verdict := range verdicts[typ] {
			sent, err := f.Check(map[string]any{"v": texts[i]})
			if len(verdict) == 0 {
				if refused++; err != nil {
					caught++
				}
				continue
			}
			accepted++
			if err != nil {
				t.Errorf("%s %q: %v", typ, texts[i], err)
				continue
			}
			if i, ok := sent["v"].(int64); ok {
				sent["v"] = float64(i)
			}
			if sent["v"] != verdict[0] {
				t.Errorf("%s %q: Check gives %#v, Moodle %#v", typ, texts[i], sent["v"], verdict[0])
			}
			if err := schema.Validate(map[string]any{"v": verdict[0]}); err != nil {
				t.Errorf("%s %q: %v", typ, texts[i], err)
			}
		}
		if accepted == before {
			t.Errorf("%s: Moodle accepted no value, so nothing was compared", typ)
		}
	}
	t.Logf("%d types, %d values each: Moodle accepted %d and refused %d, of which Check refused %d", len(types), len(texts), accepted, refused, caught)
}

// FuzzCheck holds Check to its promise: the result fits the schema and is final.
func FuzzCheck(f *testing.F) {
	fn := functionOf(defaultedNode(valueNode("courseid", "int"), "0"), defaultedNode(valueNode("all", "bool"), "0"),
		defaultedNode(listNode("names", valueNode("", "text")), "[]"),
		defaultedNode(listNode("options", objectNode("", valueNode("name", "alpha"), optionalNode(valueNode("value", "raw")))), "[]"))
	schema := compileSchema(f, fn.InputSchema())
	f.Add([]byte(`{"courseId":"4","all":1,"options":{"limit":true}}`))
	for _, text := range generatedTexts()[:200] {
		raw, _ := json.Marshal(map[string]any{"names": text})
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		args, err := catalog.ParseArguments(raw)
		if err == nil {
			args, err = fn.Check(args)
		}
		if err != nil {
			return
		}
		if err := schema.Validate(args); err != nil {
			t.Error(err)
		}
		if again, err := fn.Check(args); err != nil || !cmp.Equal(args, again) {
			t.Errorf("%v became %v, %v", args, again, err)
		}
	})
}
