package demosite

import (
	"net/url"
	"strconv"
	"strings"
)

// PHP's max_input_vars, at the least that Moodle requires, and max_input_nesting_level.
const (
	maxInputVars = 5000
	maxNesting   = 64
)

// A form is what PHP makes of posted fields: a string, or an array that keeps
// its keys in arrival order.
type form struct {
	text   string
	keys   []string
	values map[string]*form // nil for a string
}

// parseForm reads URL-encoded fields. Like PHP, it silently drops those beyond
// the limits, and lets a later field replace an earlier one.
func parseForm(encoded string) *form {
	root, count := &form{values: map[string]*form{}}, 0
	for field := range strings.SplitSeq(encoded, "&") {
		if field == "" {
			continue
		}
		if count++; count > maxInputVars {
			break
		}
		name, value, _ := strings.Cut(field, "=")
		path := strings.Split(strings.ReplaceAll(unescape(name), "]", ""), "[")
		if path[0] == "" || len(path) > maxNesting+1 {
			continue
		}
		at := root
		for _, key := range path {
			at = at.child(key)
		}
		*at = form{text: unescape(value)}
	}
	return root
}

// unescape leaves text with a malformed escape as it is.
func unescape(s string) string {
	if plain, err := url.QueryUnescape(s); err == nil {
		return plain
	}
	return s
}

func (f *form) child(key string) *form {
	if f.values == nil {
		*f = form{values: map[string]*form{}}
	}
	if key == "" {
		key = strconv.Itoa(len(f.keys))
	}
	if f.values[key] == nil {
		f.values[key] = &form{}
		f.keys = append(f.keys, key)
	}
	return f.values[key]
}

// take removes a field and returns its text.
func (f *form) take(key string) string {
	v := f.values[key]
	if v == nil {
		return ""
	}
	delete(f.values, key)
	return v.text
}
