// Package shape turns Moodle's results into documents that a model can read
// cheaply and correctly, and a model's dates into Moodle's timestamps.
//
// Everything is driven by a function's schema, so it works for functions that
// Bedel has never seen. Nothing here changes the data that it is given.
package shape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Object is a JSON object that keeps the order of its members.
type Object []Member

// Member is one name and value of an [Object]. Value is dynamic data, an
// Object, a [Row] or anything else that encoding/json can marshal.
type Member struct {
	Name  string
	Value any
}

// Row is a row of a table. Unlike the elements of a list, its cells are known
// by position, and [Pages] keeps them there.
type Row []any

// The members that shaping adds to a document.
const (
	keyColumns  = "columns"
	keyEveryRow = "every_row"
	keyRows     = "rows"
	keyTimesIn  = "times_in"
	keyResult   = "result"
	keyPaging   = "paging"
	keyCursor   = "cursor"
	keyWarnings = "warnings"
)

// Get returns the value of the member with that name, or nil.
func (o Object) Get(name string) any {
	for _, m := range o {
		if m.Name == name {
			return m.Value
		}
	}
	return nil
}

// MarshalJSON implements [json.Marshaler].
func (o Object) MarshalJSON() ([]byte, error) { return Marshal(o) }

// Marshal encodes a document as compact JSON with HTML left unescaped.
func Marshal(doc any) ([]byte, error) {
	e := encoder{max: math.MaxInt}
	e.value(doc)
	return e.buf, e.err
}

// encoder writes JSON, and gives up once buf is longer than max. That makes
// "does this fit?" cost no more than the room there is.
type encoder struct {
	buf []byte
	max int
	err error
}

// value appends v and reports whether it did so completely.
func (e *encoder) value(v any) bool {
	switch v := v.(type) {
	case nil:
		e.buf = append(e.buf, "null"...)
	case bool:
		e.buf = strconv.AppendBool(e.buf, v)
	case int64:
		e.buf = strconv.AppendInt(e.buf, v, 10)
	case int:
		e.buf = strconv.AppendInt(e.buf, int64(v), 10)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			e.err = fmt.Errorf("the result holds %v, which JSON cannot express", v)
			return false
		}
		e.buf = jsontext.AppendFloat(e.buf, v, 64)
	case json.Number:
		e.buf = append(e.buf, v...)
	case string:
		if len(v) > e.max-len(e.buf) {
			return false
		}
		e.quote(v)
	case []any:
		return e.list(v)
	case Row:
		return e.list(v)
	case Object:
		return e.object(v)
	case map[string]any:
		return len(v) <= e.max-len(e.buf) && e.object(sorted(v))
	default:
		return e.foreign(v)
	}
	return len(e.buf) <= e.max
}

func (e *encoder) quote(s string) {
	// The only error is for invalid UTF-8, which is replaced all the same.
	e.buf, _ = jsontext.AppendQuote(e.buf, s)
}

func (e *encoder) list(list []any) bool {
	e.buf = append(e.buf, '[')
	for i, v := range list {
		if i > 0 {
			e.buf = append(e.buf, ',')
		}
		if !e.value(v) {
			return false
		}
	}
	e.buf = append(e.buf, ']')
	return len(e.buf) <= e.max
}

func (e *encoder) object(o Object) bool {
	e.buf = append(e.buf, '{')
	for i, m := range o {
		if i > 0 {
			e.buf = append(e.buf, ',')
		}
		e.quote(m.Name)
		e.buf = append(e.buf, ':')
		if !e.value(m.Value) {
			return false
		}
	}
	e.buf = append(e.buf, '}')
	return len(e.buf) <= e.max
}

// foreign appends a value of a type that only encoding/json knows.
func (e *encoder) foreign(v any) bool {
	out := bytes.NewBuffer(e.buf)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	if e.err = enc.Encode(v); e.err != nil {
		return false
	}
	e.buf = bytes.TrimSuffix(out.Bytes(), []byte("\n"))
	return len(e.buf) <= e.max
}

// native returns v as one of the types that [Pages] can look inside: an
// Object, a Row, a list or a scalar.
func native(v any) (any, error) {
	switch v := v.(type) {
	case nil, bool, int, int64, float64, json.Number, string, []any, Row, Object:
		return v, nil
	case map[string]any:
		return sorted(v), nil
	}
	data, err := Marshal(v)
	if err != nil {
		return nil, err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var out any
	if err := dec.Decode(&out); err != nil {
		return nil, err
	}
	return native(out)
}

func sorted(m map[string]any) Object {
	o := make(Object, 0, len(m))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		o = append(o, Member{name, m[name]})
	}
	return o
}

// width counts the characters of valid UTF-8 as JavaScript clients do, which
// is the stricter way: one beyond the Basic Multilingual Plane counts twice.
func width(text []byte) int {
	n := 0
	for _, b := range text {
		if utf8.RuneStart(b) {
			n++
			if b >= 0xF0 {
				n++
			}
		}
	}
	return n
}
