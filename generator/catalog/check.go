package catalog

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Check validates args and returns them exactly as they will be sent, for
// policy to inspect. args is not changed. The error is an [*ArgumentError].
//
// In the result every key is a declared name; every value has its declared
// type (int64, float64, bool, otherwise string); and there is no nil, empty list
// or empty object, none of which a form can carry. Defaults are left to Moodle.
// Checking the result again gives the same result.
//
// Any spelling with one meaning is accepted: "4" for 4, courseId for courseid,
// a lone value for a list. docs/schemas.md lists them.
func (f *Function) Check(args map[string]any) (map[string]any, error) {
	c := checker{reporter{path: make([]pathStep, 0, 8)}}
	out := c.fields(f.Params, args)
	if c.faults > 0 {
		return nil, &ArgumentError{Function: f.Name, Problems: c.problems, More: c.more}
	}
	return out, nil
}

// Match returns the field of object n that [Function.Check] takes key for, or
// nil: the one with that name, or else the only one that differs from it in
// nothing but letter case and separators. n may be nil.
func (n *Node) Match(key string) *Node {
	match := n.Field(key)
	if match != nil || n == nil {
		return match
	}
	key = foldName(key)
	for _, f := range n.Fields {
		if foldName(f.Name) == key {
			if match != nil {
				return nil
			}
			match = f
		}
	}
	return match
}

func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '_' || r == '-' || r == ' ':
			return -1
		case 'A' <= r && r <= 'Z':
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// needed reports whether a call must give field n. Moodle passes top-level
// arguments by position, so leaving out an optional one would shift the rest.
func (n *Node) needed(topLevel bool) bool {
	return n.Presence == Required || topLevel && n.Presence == Optional
}

type checker struct{ reporter }

// node returns what to send for v, or nil if there is nothing to send. If
// needed is set, nil comes with a problem.
func (c *checker) node(n *Node, v any, needed bool) any {
	switch {
	case v == nil:
		if needed {
			c.reject(v, "must be "+n.expected())
		}
		return nil
	case n.Kind == Object:
		return c.object(n, v, needed)
	case n.Kind == List:
		return c.items(n, v, needed)
	case n.Type == AnyObject:
		if object, ok := asObject(v); ok {
			return object
		}
		c.rejectAsObject(n, v)
		return nil
	}
	return c.value(n, v)
}

func (c *checker) object(n *Node, v any, needed bool) any {
	given, ok := asObject(v)
	if !ok {
		c.rejectAsObject(n, v)
		return nil
	}
	before := c.faults
	if out := c.fields(n, given); len(out) > 0 {
		return out
	}
	// Left out, the object would take its default, which may not be empty.
	hasDefault := n.Presence == Defaulted && string(n.Default) != "[]" && string(n.Default) != "null"
	if (needed || hasDefault) && c.faults == before {
		c.report("is empty, which cannot be sent to Moodle: it must be " + n.expected() + ", with at least one set")
	}
	return nil
}

func (c *checker) fields(n *Node, given map[string]any) map[string]any {
	topLevel := len(c.path) == 0
	given = c.declared(n, given)
	out := make(map[string]any, len(given))
	for _, f := range n.Fields {
		v, present := given[f.Name]
		needed := f.needed(topLevel)
		if !present && !needed {
			continue
		}
		c.enter(f.Name, -1)
		if !present {
			c.report("is required: give " + f.expected())
		} else if v = c.node(f, v, needed); v != nil {
			out[f.Name] = v
		}
		c.leave()
	}
	return out
}

// declared returns given under the names that object n declares, and reports
// the keys that are left over.
func (c *checker) declared(n *Node, given map[string]any) map[string]any {
	exact := 0
	for _, f := range n.Fields {
		if _, ok := given[f.Name]; ok {
			exact++
		}
	}
	if exact == len(given) {
		return given
	}
	renamed := make(map[string]any, len(n.Fields))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if c.done() {
			break
		}
		c.enter(key, -1)
		if f := n.Match(key); f == nil {
			if c.admit() {
				c.list("is not a known field: " + n.suggestion(key))
			}
		} else if _, twice := renamed[f.Name]; twice {
			c.report("is given twice, in different spellings: keep only " + f.Name)
		} else {
			renamed[f.Name] = given[key]
		}
		c.leave()
	}
	return renamed
}

func (c *checker) items(n *Node, v any, needed bool) any {
	given := n.asList(v)
	if len(given) == 0 {
		if needed {
			c.report("is empty, which cannot be sent to Moodle: give at least one item")
		} else if !n.emptyIsOmitted() {
			c.report("is empty, which Moodle would take as not given, and that often means everything: give at least one item, or leave it out if you mean that")
		}
		return nil
	}
	out := make([]any, len(given))
	for i := 0; i < len(given) && !c.done(); i++ {
		c.enter("", i)
		out[i] = c.node(n.Item, given[i], true)
		c.leave()
	}
	return out
}

// emptyIsOmitted reports whether a caller who sends list n empty means the same
// as one who leaves it out. That holds for settings and conditions. A list of
// plain values is a filter, where none is the opposite of all.
func (n *Node) emptyIsOmitted() bool {
	isFilter := n.Item.Kind != Object && !strings.HasSuffix(n.Name, "capabilities")
	return !isFilter && (n.Presence == Optional || string(n.Default) == "[]")
}

// asList returns the items that v stands for in list n.
func (n *Node) asList(v any) []any {
	switch v := unwrapJSON(v).(type) {
	case []any:
		return v
	case map[string]any:
		if pairs, ok := n.Item.asPairs(v); ok {
			return pairs
		}
		return []any{v}
	}
	return []any{v}
}

// asPairs turns {"limit": 5} into [{"name": "limit", "value": 5}], if n is such
// a pair and the object is not itself an attempt at one.
func (n *Node) asPairs(object map[string]any) ([]any, bool) {
	if len(n.Fields) != 2 || n.Fields[1].Name != "value" {
		return nil, false
	}
	pairs := make([]any, 0, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if n.Match(key) != nil {
			return nil, false
		}
		pairs = append(pairs, map[string]any{n.Fields[0].Name: key, "value": object[key]})
	}
	return pairs, true
}

// notAFlag matches the integer fields for which true or false is a mistake, and
// 1 or 0 would name the site course, every user or the year 1970. The empty name
// is a list's item.
var notAFlag = regexp.MustCompile(`^$|id$|date$|^time|^(course|user|category|group|parent|instance|section|grade)$|^userid`)

func (c *checker) value(n *Node, v any) any {
	p := params[n.Type]
	switch p.scalar {
	case intScalar:
		if i, ok := asInt(v); ok {
			return i
		}
		if i, ok := asFlag(v); ok && !isNumeric(v) && !notAFlag.MatchString(n.Name) {
			return i
		}
	case floatScalar:
		if f, ok := asFloat(v); ok {
			return f
		}
	case boolScalar:
		if b, ok := asBool(v); ok {
			return b
		}
	default:
		if s, ok := n.asArgumentText(v); ok {
			if !isStorable(s) {
				c.report("holds a NUL character or invalid UTF-8, which Moodle refuses: remove it")
			} else if !p.allows(s) {
				c.reject(v, p.rule)
			}
			return s
		}
	}
	c.reject(v, "must be "+n.expected())
	return nil
}

func isNumeric(v any) bool {
	_, ok := asFloat(v)
	return ok
}

func (n *Node) asArgumentText(v any) (string, bool) {
	// An option's value is declared as text whatever it holds, and PHP would take
	// "false" for true.
	if _, isBool := v.(bool); isBool && n.Name == "value" {
		flag, _ := asFlag(v)
		return strconv.FormatInt(flag, 10), true
	}
	return asText(v)
}
