package shape

import "github.com/bedel-mcp/bedel/generator/catalog"

// Readable returns a result in Moodle's own structure, as dynamic data with all
// its fields or the selected ones. Texts are Markdown, and timestamps are
// RFC 3339 in the user's zone, or nil when unset. Empty values stay.
func Readable(f *catalog.Function, result any, opts Options) (any, error) {
	if len(selection(opts.Select)) == 0 {
		opts.Select = []string{"*"}
	}
	p, err := planFor(f, opts.Select)
	if err != nil {
		return nil, err
	}
	v := newViewer(opts)
	return project(p.root, result, nil, func(f *field, data any, siblings map[string]any) any {
		switch data := data.(type) {
		case int64:
			if f.timestamp {
				return v.clock.full(data)
			}
		case string:
			if text := v.text(f, data, siblings); text != data {
				return text
			}
		}
		return data
	}), nil
}

// Stored returns a result with its values unchanged, for editing. A selection
// keeps only those fields, the formats of their texts, and the warnings.
func Stored(f *catalog.Function, result any, sel []string) (any, error) {
	if len(selection(sel)) == 0 {
		return result, nil
	}
	p, err := planFor(f, sel)
	if err != nil {
		return nil, err
	}
	p.addFormats(p.root)
	return project(p.root, result, nil, func(_ *field, data any, _ map[string]any) any { return data }), nil
}

// project copies the parts of data that f shows, with each value passed
// through leaf.
func project(f *field, data any, siblings map[string]any, leaf func(*field, any, map[string]any) any) any {
	switch data := data.(type) {
	case map[string]any:
		if len(f.fields) == 0 {
			return data
		}
		out := make(map[string]any, min(len(f.fields), len(data)))
		for _, c := range f.fields {
			if value, ok := data[c.node.Name]; ok {
				out[c.node.Name] = project(c, value, data, leaf)
			}
		}
		return out
	case []any:
		out := make([]any, len(data))
		for i, item := range data {
			out[i] = project(f, item, nil, leaf)
		}
		return out
	}
	return leaf(f, data, siblings)
}

// Warnings returns Moodle's warnings from wherever they are in a result, as
// [View] shows them.
func Warnings(f *catalog.Function, result any) []any {
	p := newPlan(f)
	p.addAll(p.root)
	v := newViewer(Options{})
	var found []any
	var search func(at *field, data any)
	search = func(at *field, data any) {
		switch data := data.(type) {
		case map[string]any:
			for _, c := range at.fields {
				if c.node.Kind != catalog.Value {
					search(c, data[c.node.Name])
				}
			}
		case []any:
			for _, item := range data {
				if isWarnings(at.node) || at.node != nil && at.node.Name == keyWarnings {
					found = append(found, v.value(at, element(at.node), item, nil))
				} else {
					search(at, item)
				}
			}
		}
	}
	search(p.root, result)
	return found
}
