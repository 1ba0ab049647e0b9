// Package catalog is the model of a Moodle site's web service functions.
// Wrappers, schemas, validation, search and policy all derive from it.
package catalog

import (
	"encoding/json"
	"slices"
	"strings"
)

// Catalog holds the external functions of one site. It is not changed once
// loaded, so any number of goroutines may share it.
type Catalog struct {
	// Format is the version of the file format.
	Format int `json:"format"`
	// Release is Moodle's release, such as "5.1.6".
	Release string `json:"release"`
	// Functions is sorted by name.
	Functions []*Function `json:"functions"`
	// Skipped lists the functions whose definitions Moodle could not load.
	Skipped []Skipped `json:"skipped,omitempty"`
}

// Skipped is a function that the site declares but cannot describe.
type Skipped struct {
	Name      string `json:"name"`
	Component string `json:"component"`
	Reason    string `json:"reason"`
}

// Function returns the function with that name, or nil.
func (c *Catalog) Function(name string) *Function {
	i, found := slices.BinarySearchFunc(c.Functions, name, func(f *Function, name string) int {
		return strings.Compare(f.Name, name)
	})
	if !found {
		return nil
	}
	return c.Functions[i]
}

// Function is one external function as its component declares it.
type Function struct {
	Name string `json:"name"`
	// Component is "moodle" for core, otherwise the plugin, such as "mod_quiz".
	Component string `json:"component"`
	// Description is the component's own text. Signature-only catalogues have none.
	Description string `json:"description,omitempty"`
	// Label is Moodle's "read" or "write". Moodle does not enforce it and it is
	// wrong in places: decide by the function's [Review].
	Label        string   `json:"label,omitempty"`
	Capabilities []string `json:"capabilities,omitempty"`
	Deprecated   bool     `json:"deprecated,omitempty"`
	// Params is always an object.
	Params *Node `json:"params"`
	// Returns is nil for a function that answers null.
	Returns *Node `json:"returns,omitempty"`
}

// Kind is the structure of a [Node].
type Kind string

// The three structures that Moodle can describe.
const (
	Value  Kind = "value"
	Object Kind = "object"
	List   Kind = "list"
)

// Presence says what happens when a field is left out.
type Presence string

// Moodle's VALUE_REQUIRED, VALUE_OPTIONAL and VALUE_DEFAULT.
const (
	Required  Presence = ""
	Optional  Presence = "optional"
	Defaulted Presence = "default"
)

// Node describes a parameter, a result, or a part of either.
//
// The data that a Node describes is held as nil, bool, int64, float64, string,
// []any and map[string]any.
type Node struct {
	// Name is set on the fields of an object.
	Name string `json:"name,omitempty"`
	Kind Kind   `json:"kind"`
	// Type is a value's PARAM type as Moodle spells it: "int", "raw", "alphanumext".
	Type     string   `json:"type,omitempty"`
	Presence Presence `json:"presence,omitempty"`
	// Default is what Moodle uses for a Defaulted field that is left out.
	Default     json.RawMessage `json:"default,omitempty"`
	Nullable    bool            `json:"nullable,omitempty"`
	Description string          `json:"description,omitempty"`
	// Fields are an object's fields, in declared order.
	Fields []*Node `json:"fields,omitempty"`
	// Item describes a list's elements.
	Item *Node `json:"item,omitempty"`
}

// Field returns the object's field with that name, or nil. n may be nil.
func (n *Node) Field(name string) *Node {
	if n == nil {
		return nil
	}
	for _, f := range n.Fields {
		if f.Name == name {
			return f
		}
	}
	return nil
}
