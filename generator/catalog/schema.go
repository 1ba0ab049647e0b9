package catalog

import (
	"bytes"
	"encoding/json"
	"strings"
)

// ResultField holds a result that is not an object. See [Function.Wrap].
const ResultField = "result"

// InputSchema returns the JSON Schema (2020-12) of the function's arguments. It
// keeps to what every MCP client accepts: one type for each value, and no
// unions or references. It names no $schema, since MCP defaults to that dialect
// and some clients refuse the keyword.
func (f *Function) InputSchema() json.RawMessage {
	return marshalSchema(f.Params.inputSchema(true, false))
}

// OutputSchema returns the JSON Schema (2020-12) of the function's result as
// [Node.Decode] and then [Function.Wrap] give it. Its root is an object.
func (f *Function) OutputSchema() json.RawMessage {
	s := f.Returns.outputSchema()
	if f.wraps() {
		s = &schema{Type: "object", Properties: properties{{ResultField, s}}, Required: []string{ResultField}}
	}
	return marshalSchema(s)
}

// Wrap returns a decoded result in the shape of [Function.OutputSchema]. MCP
// clients require an object, so a result that is declared as anything else, or
// may be null, goes in the field [ResultField].
func (f *Function) Wrap(result any) any {
	if f.wraps() {
		return map[string]any{ResultField: result}
	}
	return result
}

func (f *Function) wraps() bool {
	return f.Returns == nil || f.Returns.Kind != Object || f.Returns.Nullable
}

type schema struct {
	// Type is a name, or in an output schema possibly a list of them.
	Type                 any        `json:"type"`
	Description          string     `json:"description,omitempty"`
	Default              any        `json:"default,omitzero"`
	Pattern              string     `json:"pattern,omitempty"`
	Items                *schema    `json:"items,omitempty"`
	MinItems             int        `json:"minItems,omitempty"`
	Properties           properties `json:"properties,omitzero"`
	Required             []string   `json:"required,omitempty"`
	AdditionalProperties *bool      `json:"additionalProperties,omitempty"`
}

// properties keeps the declared order, which puts the fields that matter first.
type properties []property

type property struct {
	name   string
	schema *schema
}

func (p properties) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(p))
	for i, prop := range p {
		members[i] = append(append(marshalSchema(prop.name), ':'), marshalSchema(prop.schema)...)
	}
	return append(append([]byte{'{'}, bytes.Join(members, []byte{','})...), '}'), nil
}

func marshalSchema(v any) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // A schema holds only text, booleans and finite numbers.
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

var jsonTypes = [...]string{anyScalar: "string", textScalar: "string", intScalar: "integer", floatScalar: "number", boolScalar: "boolean"}

func (n *Node) inputSchema(root, needed bool) *schema {
	s := &schema{Description: strings.TrimSpace(n.Description)}
	switch n.Kind {
	case Object:
		s.Type, s.Properties, s.AdditionalProperties = "object", properties{}, new(false)
		for _, f := range n.Fields {
			s.Properties = append(s.Properties, property{f.Name, f.inputSchema(false, f.needed(root))})
			if f.needed(root) {
				s.Required = append(s.Required, f.Name)
			}
		}
	case List:
		s.Type, s.Items = "array", n.Item.inputSchema(false, true)
		if needed {
			s.MinItems = 1
		}
	default:
		p := params[n.Type]
		if s.Type = jsonTypes[p.scalar]; n.Type == AnyObject {
			s.Type = "object"
		}
		if p.pattern != nil {
			s.Pattern = p.pattern.String()
		}
	}
	if !needed {
		s.Default = n.sendableDefault()
	}
	return s
}

// sendableDefault returns n's default in its declared type, or nil if it has
// none that a caller could send.
func (n *Node) sendableDefault() any {
	if n.Default == nil {
		return nil
	}
	v, err := parseJSON(n.Default)
	if err != nil {
		return nil
	}
	var c checker
	c.enter(n.Name, -1)
	if v = c.node(n, v, true); c.faults > 0 {
		return nil
	}
	return v
}

func (n *Node) outputSchema() *schema {
	if n == nil {
		return &schema{Type: "null"}
	}
	s := &schema{Description: strings.TrimSpace(n.Description)}
	var types []string
	switch n.Kind {
	case Object:
		types, s.Properties = []string{"object"}, properties{}
		for _, f := range n.Fields {
			s.Properties = append(s.Properties, property{f.Name, f.outputSchema()})
			if f.Presence == Required {
				s.Required = append(s.Required, f.Name)
			}
		}
	case List:
		types, s.Items = []string{"array"}, n.Item.outputSchema()
	default:
		scalar := params[n.Type].scalar
		types = []string{jsonTypes[scalar]}
		if scalar == anyScalar {
			types = append(types, "number", "boolean")
		}
	}
	if n.Nullable {
		types = append(types, "null")
	}
	if s.Type = types; len(types) == 1 {
		s.Type = types[0]
	}
	return s
}
