package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply arguments may nest.
const MaxDepth = 64

// ParseArguments reads a JSON object as dynamic data. Integers are exact. No
// input and null are the empty object, and an object that a model has encoded
// twice, as a JSON string, is unwrapped. A repeated key is refused, since two
// readers could each see a different value.
func ParseArguments(raw []byte) (map[string]any, error) {
	if len(bytes.TrimSpace(raw)) == 0 {
		return map[string]any{}, nil
	}
	v, err := parseJSON(raw)
	if err != nil {
		return nil, fmt.Errorf("the arguments cannot be read as JSON: %w", err)
	}
	if v == nil {
		return map[string]any{}, nil
	}
	args, ok := asObject(v)
	if !ok {
		return nil, errors.New(`the arguments must be a JSON object, such as {"courseid": 4}`)
	}
	return args, nil
}

func parseJSON(raw []byte) (any, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw))
	v, err := readAny(dec)
	if err != nil {
		return nil, err
	}
	return v, expectEnd(dec)
}

func expectEnd(dec *jsontext.Decoder) error {
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("there is more text after the end of the value")
	}
	return nil
}

func readAny(dec *jsontext.Decoder) (any, error) {
	kind := dec.PeekKind()
	if kind != '{' && kind != '[' {
		raw, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		v, exact := scalarOf(raw)
		if !exact {
			return nil, fmt.Errorf("the number at %s is too large to keep exactly: if it is text, put it in quotes", clip(string(dec.StackPointer())))
		}
		return v, nil
	}
	if dec.StackDepth() >= MaxDepth {
		return nil, fmt.Errorf("nesting is limited to %d levels", MaxDepth)
	}
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	if kind == '[' {
		list := []any{}
		for dec.PeekKind() != ']' {
			v, err := readAny(dec)
			if err != nil {
				return nil, err
			}
			list = append(list, v)
		}
		_, err := dec.ReadToken()
		return list, err
	}
	object := map[string]any{}
	for dec.PeekKind() != '}' {
		name, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		key := string(unquote(name))
		if object[key], err = readAny(dec); err != nil {
			return nil, err
		}
	}
	_, err := dec.ReadToken()
	return object, err
}

// scalarOf converts a valid JSON scalar. A number that fits neither int64 nor,
// if it has a fraction or an exponent, float64 is not exact and comes as its text.
func scalarOf(raw jsontext.Value) (v any, exact bool) {
	switch raw[0] {
	case 'n':
		return nil, true
	case 't', 'f':
		return raw[0] == 't', true
	case '"':
		return string(unquote(raw)), true
	}
	if !bytes.ContainsAny(raw, ".eE") {
		if i, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
			return i, true
		}
	} else if f, err := strconv.ParseFloat(string(raw), 64); err == nil {
		return f, true
	}
	return string(raw), false
}

// unquote returns the text of a JSON string that a decoder has accepted. The
// result may share its memory.
func unquote(raw jsontext.Value) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw) // It cannot fail on such a string.
	return text
}

// CloneArguments returns a deep copy of dynamic data. It is never nil.
func CloneArguments(args map[string]any) map[string]any {
	copied := make(map[string]any, len(args))
	for name, value := range args {
		copied[name] = cloneValue(value)
	}
	return copied
}

func cloneValue(v any) any {
	switch v := v.(type) {
	case map[string]any:
		return CloneArguments(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = cloneValue(item)
		}
		return list
	}
	return v
}
