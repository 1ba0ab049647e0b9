package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Decode reads Moodle's reply as dynamic data with the types that n declares.
// A nil n, the result of a function that returns nothing, gives nil.
//
// It allows for what PHP sends: [] for an empty object, 1 for true, a number as
// text or the reverse. A raw value keeps its own type. Undeclared fields are
// dropped, as Moodle drops them, and a required field that may be null is null
// if it is missing. Errors name the place and never quote a value.
func (n *Node) Decode(raw []byte) (any, error) {
	if n == nil {
		return nil, nil
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true))
	v, err := n.decode(dec)
	if err == nil {
		err = expectEnd(dec)
	}
	if err != nil {
		return nil, fmt.Errorf("the reply does not fit the function's definition (is the catalogue from this site?): %w", err)
	}
	return v, nil
}

func (n *Node) decode(dec *jsontext.Decoder) (any, error) {
	kind := dec.PeekKind()
	if kind != '{' && kind != '[' {
		raw, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		v, _ := scalarOf(raw)
		if v == nil && (n.Nullable || n.Name != "" && n.Presence != Required) {
			return nil, nil
		}
		if v, ok := n.asResult(v); ok {
			return v, nil
		}
		return nil, n.mismatch(dec)
	}
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	var v any
	var err error
	switch {
	case n.Kind == Object && (kind == '{' || dec.PeekKind() == ']'):
		v, err = n.decodeFields(dec)
	case n.Kind == List && (kind == '[' || dec.PeekKind() == '}'):
		v, err = n.decodeItems(dec)
	default:
		err = n.mismatch(dec)
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return v, err
}

// hasMore reports whether the open list or object goes on. After a syntax error
// it does, so that the next read returns the error.
func hasMore(dec *jsontext.Decoder) bool {
	kind := dec.PeekKind()
	return kind != ']' && kind != '}'
}

func (n *Node) decodeItems(dec *jsontext.Decoder) ([]any, error) {
	items := []any{}
	for hasMore(dec) {
		v, err := n.Item.decode(dec)
		if err != nil {
			return nil, err
		}
		items = append(items, v)
	}
	return items, nil
}

func (n *Node) decodeFields(dec *jsontext.Decoder) (map[string]any, error) {
	object := make(map[string]any, len(n.Fields))
	// Moodle writes fields in declared order, so the search for each starts after
	// the last. If that passes over no required field, none is missing.
	next, inOrder := 0, true
	for hasMore(dec) {
		name, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		i := n.indexFrom(next, unquote(name))
		if i < 0 {
			if err := dec.SkipValue(); err != nil {
				return nil, err
			}
			continue
		}
		inOrder = inOrder && i >= next && !anyRequired(n.Fields[next:i])
		next = i + 1
		f := n.Fields[i]
		v, err := f.decode(dec)
		if err != nil {
			return nil, err
		}
		if v != nil || f.Nullable {
			object[f.Name] = v
		}
	}
	if inOrder && !anyRequired(n.Fields[next:]) {
		return object, nil
	}
	return object, n.fillMissing(object)
}

func (n *Node) indexFrom(start int, name []byte) int {
	for i := start; i < len(n.Fields); i++ {
		if n.Fields[i].Name == string(name) {
			return i
		}
	}
	for i, f := range n.Fields[:start] {
		if f.Name == string(name) {
			return i
		}
	}
	return -1
}

func anyRequired(fields []*Node) bool {
	for _, f := range fields {
		if f.Presence == Required {
			return true
		}
	}
	return false
}

func (n *Node) fillMissing(object map[string]any) error {
	// An object with none of the fields is something else, such as an error.
	unrelated := len(object) == 0
	var missing []string
	for _, f := range n.Fields {
		if _, ok := object[f.Name]; ok || f.Presence != Required {
			continue
		}
		if object[f.Name] = nil; unrelated || !f.Nullable {
			missing = append(missing, f.Name)
		}
	}
	if missing != nil {
		return errors.New("an object lacks " + strings.Join(missing, ", "))
	}
	return nil
}

// asResult converts a scalar to the type that n declares.
func (n *Node) asResult(v any) (any, bool) {
	if v == nil || n.Kind != Value {
		return nil, false
	}
	switch params[n.Type].scalar {
	case intScalar:
		if _, ok := v.(int64); ok {
			return v, true
		}
		if i, ok := asInt(v); ok {
			return i, true
		}
		return asFlag(v)
	case floatScalar:
		return asFloat(v)
	case boolScalar:
		return asBool(v)
	case textScalar:
		switch v {
		case false: // As PHP turns booleans into text.
			return "", true
		case true:
			return "1", true
		}
		if _, ok := v.(string); !ok {
			return asText(v)
		}
	}
	return v, true
}

func (n *Node) mismatch(dec *jsontext.Decoder) error {
	return fmt.Errorf("result%s should be %s", dec.StackPointer(), n.expected())
}
