package catalog

import (
	"encoding/json"
	"reflect"
	"strings"
)

// AnyObject is the Type of an argument that is any JSON object, which
// [Function.Check] passes on as it is. Only Bedel's own tools have one.
const AnyObject = "bedel_object"

// NodeOf describes a Go type the way Moodle would, so that Bedel's own tools
// are validated, shaped and documented like any function.
//
// A struct field's json tag gives its name, and omitempty or omitzero makes it
// optional. Its doc tag gives the description. Text has the PARAM type "raw"
// unless a param tag names another. Pointers are nullable, and a map is an
// [AnyObject]. NodeOf panics on any other type that Moodle could not describe.
func NodeOf(t reflect.Type) *Node {
	switch t.Kind() {
	case reflect.Pointer:
		n := NodeOf(t.Elem())
		n.Nullable = true
		return n
	case reflect.Slice:
		return &Node{Kind: List, Item: NodeOf(t.Elem())}
	case reflect.Struct:
		return &Node{Kind: Object, Fields: fieldsOf(t)}
	case reflect.Map:
		return &Node{Kind: Value, Type: AnyObject}
	case reflect.Bool:
		return &Node{Kind: Value, Type: "bool"}
	case reflect.Int, reflect.Int64:
		return &Node{Kind: Value, Type: "int"}
	case reflect.Float64:
		return &Node{Kind: Value, Type: "float"}
	case reflect.String:
		return &Node{Kind: Value, Type: "raw"}
	}
	panic("catalog: cannot describe " + t.String())
}

// ParamsOf is [NodeOf] for a struct of arguments. Moodle lets a top-level
// argument be left out only if it is defaulted.
func ParamsOf(t reflect.Type) *Node {
	params := NodeOf(t)
	for _, field := range params.Fields {
		if field.Presence == Optional {
			field.Presence = Defaulted
		}
	}
	return params
}

func fieldsOf(t reflect.Type) []*Node {
	var fields []*Node
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous || !f.IsExported() || name == "-" {
			continue
		}
		if name == "" {
			panic("catalog: " + t.String() + "." + f.Name + " has no json name")
		}
		n := NodeOf(f.Type)
		n.Name, n.Description = name, f.Tag.Get("doc")
		if strings.HasPrefix(options, "omit") {
			n.Presence = Optional
		}
		if param := f.Tag.Get("param"); param != "" {
			n.Type = param
		}
		fields = append(fields, n)
	}
	return fields
}

// Bind reads checked arguments into the struct that target points to.
func Bind(args map[string]any, target any) error {
	data, err := json.Marshal(args)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}
