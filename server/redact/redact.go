// Package redact takes secrets out of what Bedel shows to models and keeps in
// its records. Its rules go by the names of fields and the shapes of links, so
// they also cover functions that nobody has reviewed.
package redact

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Mask stands where a secret was. It is valid in a URL and in an HTML attribute.
const Mask = "REDACTED"

// Result removes the secrets from f's decoded result, in place, and returns it.
//
// A secret field is deleted, not masked: a result that is edited and written
// back must not set a password to the mask. For the same reason, text loses
// only Moodle's own credentials, and links to other sites stay as they are.
func Result(f *catalog.Function, v any) any {
	w := walker{verdicts: exceptions[f.Name], unreviewed: !catalog.EntryOf(f).Reviewed}
	return w.value("", v)
}

// Arguments returns a copy of a call's arguments that is fit for a record:
// secret fields hold [Mask], and strings have been through [Text].
func Arguments(args map[string]any) map[string]any {
	w := walker{record: true}
	copied := catalog.CloneArguments(args)
	w.object(copied)
	return copied
}

type walker struct {
	// verdicts overrule the name rules for one function; true is secret.
	verdicts map[string]bool
	// record is set for data that nobody writes back, where too much may go.
	record bool
	// unreviewed functions may build links with credentials of any shape.
	unreviewed bool
	// edits counts the changes made so far.
	edits int
}

// value cleans v, which is held in the named field or in a list there.
func (w *walker) value(name string, v any) any {
	switch t := v.(type) {
	case map[string]any:
		w.object(t)
	case []any:
		for i, item := range t {
			t[i] = w.value(name, item)
		}
	case string:
		before := w.edits
		if s := w.text(name, t); w.edits != before {
			return s
		}
	}
	return v
}

func (w *walker) object(object map[string]any) {
	for name, v := range object {
		if w.secret(object, name, v) {
			w.edits++
			if w.record {
				object[name] = Mask
			} else {
				delete(object, name)
			}
			continue
		}
		before := w.edits
		if v = w.value(name, v); w.edits != before {
			object[name] = v
		}
	}
}

func (w *walker) secret(object map[string]any, name string, v any) bool {
	if verdict, ok := w.verdicts[name]; ok {
		return verdict
	}
	switch v {
	case nil, true, false, int64(0), int64(1), json.Number("0"), json.Number("1"):
		// A flag, such as usepassword.
		return false
	}
	switch name {
	case "value", "valueraw", "displayvalue":
		return v != "0" && v != "1" && secretPair(object)
	case "configdata":
		// Moodle's usual encoding, serialised PHP in base64, cannot be looked into.
		s, ok := v.(string)
		return ok && s != "" && !json.Valid([]byte(s))
	}
	return secretField(name, v)
}

func (w *walker) text(name, s string) string {
	if looksLikeJSON(s) && (w.record || !prose(name)) {
		if cleaned, ok := w.embedded(s); ok {
			return cleaned
		}
	}
	var cleaned string
	if w.record {
		cleaned = Text(s)
	} else {
		cleaned = scrub(s, w.unreviewed && generatedLink(name))
	}
	if cleaned != s {
		w.edits++
	}
	return cleaned
}

func looksLikeJSON(s string) bool {
	s = strings.TrimLeft(s, " \t\r\n")
	return len(s) > 2 && (s[0] == '{' || s[0] == '[' || s[0] == '"')
}

// embedded cleans JSON that is held in a string, and reports whether it was
// JSON. A string without secrets keeps its exact bytes.
func (w *walker) embedded(s string) (string, bool) {
	dec := json.NewDecoder(strings.NewReader(s))
	dec.UseNumber()
	var v any
	if dec.Decode(&v) != nil {
		return s, false
	}
	if _, err := dec.Token(); err != io.EOF {
		return s, false
	}
	before := w.edits
	if v = w.value("", v); w.edits == before {
		return s, true
	}
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if enc.Encode(v) != nil {
		return Mask, true
	}
	return strings.TrimSuffix(out.String(), "\n"), true
}
