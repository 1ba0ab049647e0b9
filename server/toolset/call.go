package toolset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/shape"
)

// Call is a call of a meta-tool, or of any function in the manner of a curated
// tool: with its own arguments, plus select and cursor.
type Call struct {
	Name      string
	Arguments json.RawMessage
	// Confirm is a preview's token that reached the caller by another way than
	// the arguments.
	Confirm string
	// Progress is [gateway.Request.Progress].
	Progress func(gateway.Progress)
}

// Do makes the call as a session.
func (c Call) Do(ctx context.Context, s *gateway.Session) (gateway.Result, error) {
	args, err := catalog.ParseArguments(c.Arguments)
	if err != nil {
		return gateway.Result{}, err
	}
	switch c.Name {
	case Find:
		return document(find(s, args))
	case Schema:
		return document(describe(s, args))
	}
	req, err := c.request(s, args)
	if err != nil {
		return gateway.Result{}, err
	}
	return s.Run(ctx, req)
}

// Preview is [gateway.Session.Preview] for the call. To run exactly what it
// shows, set Confirm to its token.
func (c Call) Preview(ctx context.Context, s *gateway.Session) (*gateway.Preview, error) {
	if c.Name == Find || c.Name == Schema {
		return &gateway.Preview{Action: "Look in the catalogue.", Effect: catalog.Read}, nil
	}
	args, err := catalog.ParseArguments(c.Arguments)
	if err != nil {
		return nil, err
	}
	req, err := c.request(s, args)
	if err != nil {
		return nil, err
	}
	return s.Preview(ctx, req)
}

func (c Call) request(s *gateway.Session, args map[string]any) (req gateway.Request, err error) {
	if c.Name == Run {
		req, err = runRequest(args)
	} else {
		entry, _ := s.Reach.Inventory.Entry(c.Name)
		req, err = directRequest(c.Name, entry, args)
	}
	req.Confirm, req.Progress = cmp.Or(c.Confirm, req.Confirm), c.Progress
	return req, err
}

func document(doc any, err error) (gateway.Result, error) {
	if err != nil {
		return gateway.Result{}, err
	}
	data, err := shape.Marshal(doc)
	return gateway.Result{JSON: data}, err
}

const (
	defaultMatches = 10
	maxMatches     = 25
)

func find(s *gateway.Session, args map[string]any) (any, error) {
	a, err := findDefinition.read(args)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(a.Query) == "" {
		return nil, errors.New("query is empty: say in a few words what you want to do")
	}
	matches, err := s.Find(a.Query, min(cmp.Or(max(a.Limit, 0), defaultMatches), maxMatches))
	if err != nil {
		return nil, err
	}
	rows := make([]any, len(matches))
	for i, e := range matches {
		rows[i] = shape.Row{e.Name, e.Effect.String(), shape.Signature(e.Function), e.Summary}
	}
	doc := shape.Object{{Name: "columns", Value: []string{"name", "effect", "required", "summary"}}, {Name: "rows", Value: rows}}
	if !s.Key.Write {
		doc = append(doc, shape.Member{Name: "note", Value: "This key is read-only, so functions that change Moodle are not shown."})
	}
	return doc, nil
}

func describe(s *gateway.Session, args map[string]any) (any, error) {
	a, err := schemaDefinition.read(args)
	if err != nil {
		return nil, err
	}
	entry, err := s.Describe(a.Name)
	if err != nil {
		return nil, err
	}
	doc, _ := shape.Describe(entry).(shape.Object)
	if pitfalls := s.Pitfalls(entry.Name); pitfalls != nil {
		doc = append(doc, shape.Member{Name: "pitfalls", Value: pitfalls})
	}
	return doc, nil
}

func runRequest(args map[string]any) (req gateway.Request, err error) {
	arguments, each := take(args, "arguments"), take(args, "each")
	a, err := runDefinition.read(args)
	if err != nil {
		return req, fmt.Errorf("%w\nThe function's own arguments go inside \"arguments\"", err)
	}
	req = gateway.Request{Tool: a.Name, Select: a.Select, Cursor: a.Cursor, JQ: a.JQ, Raw: a.Raw, Confirm: a.Confirm}
	// PHP and Lua clients cannot tell an empty object from an empty list.
	if list, isList := arguments.([]any); arguments != nil && (!isList || len(list) > 0) {
		if req.Arguments, err = object("arguments", arguments); err != nil {
			return req, err
		}
	}
	if each == nil {
		return req, nil
	}
	items, ok := each.([]any)
	if !ok {
		return req, errors.New(`each must be a list of argument objects, such as [{"courseid":4},{"courseid":5}]`)
	}
	req.Each = make([]map[string]any, len(items))
	for i, item := range items {
		if req.Each[i], err = object(fmt.Sprintf("each[%d]", i), item); err != nil {
			return req, err
		}
	}
	return req, nil
}

// object also reads an object that a model wrote as a string of JSON.
func object(path string, value any) (map[string]any, error) {
	switch value := value.(type) {
	case map[string]any:
		return value, nil
	case string:
		if parsed, err := catalog.ParseArguments([]byte(value)); err == nil {
			return parsed, nil
		}
	}
	return nil, fmt.Errorf(`%s must be an object, such as {"courseid":4}`, path)
}

// directRequest takes the options out of a function's own arguments.
func directRequest(name string, entry catalog.Entry, args map[string]any) (gateway.Request, error) {
	options := map[string]any{}
	for _, option := range directDefinition.Params.Fields {
		if entry.Function == nil || entry.Params.Field(option.Name) == nil {
			options[option.Name] = take(args, option.Name)
		}
	}
	a, err := directDefinition.read(options)
	return gateway.Request{Tool: name, Arguments: args, Select: a.Select, Cursor: a.Cursor}, err
}

func take(args map[string]any, name string) any {
	value := args[name]
	delete(args, name)
	return value
}
