package toolset

import (
	"encoding/json"
	"reflect"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/shape"
)

type findArguments struct {
	Query string `json:"query"`
	Limit int    `json:"limit,omitempty" doc:"Default 10, at most 25"`
}

type schemaArguments struct {
	Name string `json:"name"`
}

// options are what any function takes beside its own arguments.
type options struct {
	Select []string `json:"select,omitempty" doc:"Result fields in place of the default view; * for all"`
	Cursor string   `json:"cursor,omitempty" doc:"From the previous page"`
}

// runArguments leaves out arguments and each, whose shape is the function's.
type runArguments struct {
	Name string `json:"name"`
	options
	JQ      string `json:"jq,omitempty" doc:"jq program over the whole result, in Moodle's structure: filter, count, sort, group"`
	Raw     bool   `json:"raw,omitempty" doc:"Moodle's JSON with stored HTML. Read with this before editing text"`
	Confirm string `json:"confirm,omitempty" doc:"A preview's token, once the person has agreed"`
}

var (
	findDefinition   = define[findArguments](Find)
	schemaDefinition = define[schemaArguments](Schema)
	runDefinition    = define[runArguments](Run)
	directDefinition = define[options]("the tool")
)

// A definition validates a meta-tool's arguments as any function's are.
type definition[T any] struct{ *catalog.Function }

func define[T any](name string) definition[T] {
	return definition[T]{&catalog.Function{Name: name, Component: "bedel", Params: catalog.ParamsOf(reflect.TypeFor[T]())}}
}

func (d definition[T]) read(args map[string]any) (typed T, err error) {
	// Some clients fill every optional argument with an empty value.
	for name, value := range args {
		if list, ok := value.([]any); value == nil || ok && len(list) == 0 {
			delete(args, name)
		}
	}
	if args, err = d.Check(args); err != nil {
		return typed, err
	}
	return typed, catalog.Bind(args, &typed)
}

type objectSchema struct {
	Type       string       `json:"type"`
	Properties shape.Object `json:"properties"`
	Required   []string     `json:"required,omitempty"`
}

type propertySchema struct {
	Type        string          `json:"type"`
	Items       *propertySchema `json:"items,omitempty"`
	Description string          `json:"description,omitempty"`
}

func propertyOf(n *catalog.Node) *propertySchema {
	if n.Kind == catalog.List {
		return &propertySchema{Type: "array", Items: propertyOf(n.Item)}
	}
	return &propertySchema{Type: map[string]string{"int": "integer", "bool": "boolean", "raw": "string"}[n.Type]}
}

// schema puts any extra properties after the first.
func (d definition[T]) schema(extra ...shape.Member) json.RawMessage {
	schema := objectSchema{Type: "object"}
	for i, field := range d.Params.Fields {
		property := propertyOf(field)
		property.Description = field.Description
		schema.Properties = append(schema.Properties, shape.Member{Name: field.Name, Value: property})
		if field.Presence == catalog.Required {
			schema.Required = append(schema.Required, field.Name)
		}
		if i == 0 {
			schema.Properties = append(schema.Properties, extra...)
		}
	}
	return must(json.Marshal(schema))
}

func runSchema() json.RawMessage {
	return runDefinition.schema(
		shape.Member{Name: "arguments", Value: propertySchema{Type: "object"}},
		shape.Member{Name: "each", Value: propertySchema{Type: "array", Items: &propertySchema{Type: "object"},
			Description: "Run once per item, each laid over arguments"}},
	)
}

// curatedSchema leaves the options undescribed: the instructions do that once.
func curatedSchema(entry catalog.Entry) json.RawMessage {
	var extra []shape.Member
	for _, option := range directDefinition.Params.Fields {
		extra = append(extra, shape.Member{Name: option.Name, Value: propertyOf(option)})
	}
	return must(shape.InputSchema(entry.Function, extra...))
}

// must is for encoding schemas, which hold nothing that JSON cannot express.
func must(data []byte, err error) json.RawMessage {
	if err != nil {
		panic(err)
	}
	return data
}
