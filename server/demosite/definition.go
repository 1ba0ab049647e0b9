package demosite

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// refused matches, by PARAM type, text that Moodle's cleaning would alter.
var refused = map[string]*regexp.Regexp{
	"text":        tags,
	"notags":      tags,
	"alpha":       regexp.MustCompile(`[^a-zA-Z]`),
	"alphaext":    regexp.MustCompile(`[^a-zA-Z_-]`),
	"alphanum":    regexp.MustCompile(`[^a-zA-Z0-9]`),
	"alphanumext": regexp.MustCompile(`[^a-zA-Z0-9_-]`),
}

var (
	tags    = regexp.MustCompile(`<\S`)
	decimal = regexp.MustCompile(`^[+-]?\d*\.?\d+([eE][+-]?\d+)?$`)
)

// validate turns posted fields into arguments, as strictly as Moodle does. It
// shares no code with Bedel's own check, which the simulator is there to test.
func validate(n *catalog.Node, f *form) (any, error) {
	if (n.Kind == catalog.Value) != (f.values == nil) {
		return nil, fmt.Errorf("must be a %s", n.Kind)
	}
	switch n.Kind {
	case catalog.List:
		list := make([]any, len(f.keys))
		for i, key := range f.keys {
			var err error
			if list[i], err = validate(n.Item, f.values[key]); err != nil {
				return nil, err
			}
		}
		return list, nil
	case catalog.Object:
		return validateObject(n, f)
	}
	return validateValue(n.Type, f.text)
}

func validateObject(n *catalog.Node, f *form) (row, error) {
	for key := range f.values {
		if n.Field(key) == nil {
			return nil, fmt.Errorf("%s => unexpected", key)
		}
	}
	object := row{}
	for _, field := range n.Fields {
		given := f.values[field.Name]
		if given == nil {
			if field.Presence == catalog.Required {
				return nil, fmt.Errorf("%s => missing", field.Name)
			}
			if given = defaultOf(field); given == nil {
				continue
			}
		}
		v, err := validate(field, given)
		if err != nil {
			return nil, fmt.Errorf("%s => %w", field.Name, err)
		}
		object[field.Name] = v
	}
	return object, nil
}

// defaultOf returns a field's default as it would be posted, or nil if it has none.
func defaultOf(n *catalog.Node) *form {
	if n.Presence != catalog.Defaulted {
		return nil
	}
	if n.Kind != catalog.Value {
		return &form{values: map[string]*form{}}
	}
	var text string
	switch literal := string(n.Default); literal {
	case "", "null":
		return nil
	case "true":
		text = "1"
	case "false":
		text = "0"
	default:
		if json.Unmarshal(n.Default, &text) != nil {
			text = literal
		}
	}
	return &form{text: text}
}

func validateValue(paramType, text string) (any, error) {
	switch paramType {
	case "int":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
			return n, nil
		}
	case "float":
		if x, err := strconv.ParseFloat(text, 64); err == nil && decimal.MatchString(text) {
			return x, nil
		}
	case "bool":
		if text == "0" || text == "1" {
			return text == "1", nil
		}
	default:
		if re := refused[paramType]; re == nil || !re.MatchString(text) {
			return text, nil
		}
	}
	return nil, fmt.Errorf("not a valid %s", paramType)
}

// encode writes v as the JSON that n describes: undeclared fields go, and
// required ones that the simulator does not keep are written as zero or empty.
func encode(b *bytes.Buffer, n *catalog.Node, v any) {
	switch {
	case n == nil:
		b.WriteString("null")
	case n.Kind == catalog.List:
		items, _ := v.([]any)
		rows, _ := v.([]row)
		for _, r := range rows {
			items = append(items, r)
		}
		b.WriteByte('[')
		for i, item := range items {
			if i > 0 {
				b.WriteByte(',')
			}
			encode(b, n.Item, item)
		}
		b.WriteByte(']')
	case n.Kind == catalog.Object:
		object, _ := v.(row)
		encodeObject(b, n, object)
	default:
		text, _ := json.Marshal(scalar(n.Type, v)) // A scalar of a row always marshals.
		b.Write(text)
	}
}

func encodeObject(b *bytes.Buffer, n *catalog.Node, object row) {
	separator := '{'
	for _, field := range n.Fields {
		v, kept := object[field.Name]
		if !kept && field.Presence != catalog.Required && field.Name != "warnings" {
			continue
		}
		fmt.Fprintf(b, "%c%q:", separator, field.Name)
		separator = ','
		if kept && v == nil && field.Kind == catalog.Value {
			b.WriteString("null")
			continue
		}
		encode(b, field, v)
	}
	if separator == '{' {
		b.WriteString("[]") // PHP cannot tell an empty object from an empty list.
		return
	}
	b.WriteByte('}')
}

func scalar(paramType string, v any) any {
	switch paramType {
	case "bool":
		return number(v) != 0
	case "int":
		return number(v)
	case "float":
		if x, ok := v.(float64); ok {
			return x
		}
		return number(v)
	}
	if v == nil {
		return ""
	}
	return v
}
