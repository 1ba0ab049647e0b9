package gateway

import (
	"context"
	"maps"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Default returns the value of an argument that was left out, or nil to leave
// it out. It can read through c, whose Args are not set yet. The value is then
// checked like any that a caller gave.
type Default func(ctx context.Context, c *Call) (any, error)

func (s *Session) withDefaults(ctx context.Context, entry catalog.Entry, args map[string]any, req *Request, j *job) (map[string]any, error) {
	for _, x := range s.gateway.extensions[entry.Name] {
		for name, value := range x.Defaults {
			if given(entry.Params, name, args) {
				continue
			}
			v, err := value(ctx, &Call{Session: s, Entry: entry, Request: req, job: j})
			if err != nil {
				return nil, err
			}
			if v != nil {
				filled := map[string]any{}
				maps.Copy(filled, args)
				filled[name], args = v, filled
			}
		}
	}
	return args, nil
}

// given reports whether args has the parameter in any spelling that Check reads.
func given(params *catalog.Node, name string, args map[string]any) bool {
	for key, value := range args {
		if field := params.Match(key); value != nil && field != nil && field.Name == name {
			return true
		}
	}
	return false
}
