package moodletest

import (
	_ "embed" // For the rules.
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Arguments returns valid arguments for the administrator to call f with,
// built from the course's ids. Optional arguments are left out unless the call
// needs them. It returns false if they cannot be built, or if the call would
// contact another host or reconfigure the site.
//
// Arguments of a write really change or delete things of the course.
func (c Course) Arguments(f *catalog.Function) (map[string]any, bool) {
	return (&builder{course: c, f: f}).build()
}

// AllArguments is [Course.Arguments] with the optional ids filled in too.
// Moodle refuses some of these combinations.
func (c Course) AllArguments(f *catalog.Function) (map[string]any, bool) {
	return (&builder{course: c, f: f, optionalIDs: true}).build()
}

// IDArgument is an argument that holds an id.
type IDArgument struct {
	// Path leads to it through objects and lists, as in "members.groupid".
	Path string
	// Kind is what it names, as in [Course.ByKind].
	Kind string
	// IDs holds all of the course's ids of that kind.
	IDs []int64
}

// IDArguments lists the ids in [Course.AllArguments], in declared order.
func (c Course) IDArguments(f *catalog.Function) []IDArgument {
	b := &builder{course: c, f: f, optionalIDs: true}
	if _, ok := b.build(); !ok {
		return nil
	}
	return b.ids
}

// ArgumentsWith is [Course.Arguments] with one of [Course.IDArguments] set to
// id, even if it is optional. It mixes one course's ids with another's.
func (c Course) ArgumentsWith(f *catalog.Function, path string, id int64) (map[string]any, bool) {
	return (&builder{course: c, f: f, swapPath: path, swapID: id}).build()
}

//go:embed arguments.yaml
var rulesFile []byte

// A ruleSet gives values to the arguments of some functions. arguments.yaml
// explains the notation.
type ruleSet struct {
	functions []string
	// values is nil for functions that get no arguments.
	values map[string]any
}

var ruleSets = sync.OnceValue(func() []ruleSet {
	var order yaml.MapSlice
	var values map[string]map[string]any
	for _, into := range []any{&order, &values} {
		if err := yaml.Unmarshal(rulesFile, into); err != nil {
			panic(fmt.Sprintf("arguments.yaml: %v", err))
		}
	}
	sets := make([]ruleSet, len(order))
	for i, item := range order {
		key := fmt.Sprint(item.Key)
		sets[i] = ruleSet{functions: strings.Fields(key), values: values[key]}
	}
	return sets
})

func (s ruleSet) covers(function string) bool {
	return slices.ContainsFunc(s.functions, func(pattern string) bool {
		ok, _ := path.Match(pattern, function) // A test checks the patterns.
		return ok
	})
}

// A rule is the value of one argument. A nil value leaves the argument out.
type rule struct {
	value  any
	always bool
}

// byRules is the value that asks for an argument to be built as if it had no rule.
const byRules = "..."

type builder struct {
	course      Course
	f           *catalog.Function
	optionalIDs bool
	swapPath    string
	swapID      int64

	sets []ruleSet // Those that cover f, strongest first.
	ids  []IDArgument
}

func (b *builder) build() (map[string]any, bool) {
	for _, set := range slices.Backward(ruleSets()) {
		if set.covers(b.f.Name) {
			if set.values == nil {
				return nil, false
			}
			b.sets = append(b.sets, set)
		}
	}
	return b.object(b.f.Params, "")
}

// rule finds the strongest rule for the longest ending of the path.
func (b *builder) rule(path string) (rule, bool) {
	for _, set := range b.sets {
		for ending, more := path, true; more; _, ending, more = strings.Cut(ending, ".") {
			if v, ok := set.values["+"+ending]; ok {
				return rule{value: v, always: true}, true
			}
			if v, ok := set.values[ending]; ok {
				return rule{value: v}, true
			}
		}
	}
	return rule{}, false
}

func (b *builder) object(n *catalog.Node, at string) (map[string]any, bool) {
	args := map[string]any{}
	for _, field := range n.Fields {
		path := strings.TrimPrefix(at+"."+field.Name, ".")
		// Moodle passes a function's own arguments by position, so it cannot skip one.
		required := field.Presence == catalog.Required || at == "" && field.Presence == catalog.Optional
		r, _ := b.rule(path)
		before := len(b.ids)
		v, ok := b.value(field, path)
		wanted := b.optionalIDs && len(b.ids) > before || strings.HasPrefix(b.swapPath+".", path+".")
		switch {
		case ok && (required || r.always || wanted):
			args[field.Name] = v
		case required:
			return nil, false
		default:
			b.ids = b.ids[:before]
		}
	}
	return args, true
}

func (b *builder) value(n *catalog.Node, path string) (any, bool) {
	r, ruled := b.rule(path)
	switch {
	case ruled && r.value != byRules:
		return b.literal(n, path, r.value)
	case n.Kind == catalog.Object:
		return b.object(n, path)
	case n.Kind == catalog.List:
		item, ok := b.value(n.Item, path)
		return []any{item}, ok
	}
	switch n.Type {
	case "int":
		// An id without a rule is unknown, not zero.
		return int64(0), !strings.HasSuffix(path, "id") && !strings.HasSuffix(path, "ids")
	case "float":
		return 1.0, true
	case "bool":
		return false, true
	case "url":
		return "http://127.0.0.1:9/", true
	}
	return probe(b.f.Name), true
}

// probe is a word that suits any kind of text and differs between functions, so
// that the names they create do not clash.
func probe(function string) string {
	digits := strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(function))), 10)
	return "probe" + strings.Map(func(r rune) rune { return r - '0' + 'a' }, digits)
}

// literal fits a rule's value to the argument's type.
func (b *builder) literal(n *catalog.Node, path string, v any) (any, bool) {
	switch {
	case v == nil || n == nil:
		return nil, false
	case n.Kind == catalog.List:
		given, isList := v.([]any)
		if !isList {
			given = []any{v}
		}
		items := make([]any, len(given))
		for i, item := range given {
			var ok bool
			if items[i], ok = b.literal(n.Item, path, item); !ok {
				return nil, false
			}
		}
		return items, true
	case n.Kind == catalog.Object:
		given, ok := v.(map[string]any)
		fields := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if fields[name], ok = b.literal(n.Field(name), path+"."+name, given[name]); !ok {
				break
			}
		}
		return fields, ok
	}
	text, ok := b.expand(path, fmt.Sprint(v))
	if !ok {
		return nil, false
	}
	var err error
	switch n.Type {
	case "int":
		v, err = strconv.ParseInt(text, 10, 64)
	case "float":
		v, err = strconv.ParseFloat(text, 64)
	case "bool":
		v, err = strconv.ParseBool(text)
	default:
		v = text
	}
	return v, err == nil
}

var placeholder = regexp.MustCompile(`<([a-z0-9_:*]+)(?:/([1-9]))?>`)

// expand fills in a text's placeholders, or reports that the course lacks one.
func (b *builder) expand(path, text string) (string, bool) {
	complete := true
	text = placeholder.ReplaceAllStringFunc(text, func(match string) string {
		parts := placeholder.FindStringSubmatch(match)
		kind := strings.ReplaceAll(parts[1], "*", strings.TrimPrefix(b.f.Component, "mod_"))
		if word, ok := b.word(kind); ok {
			return word
		}
		ids := b.course.IDs(kind)
		nth, _ := strconv.Atoi(parts[2])
		i := max(nth-1, 0)
		if i >= len(ids) {
			complete = false
			return ""
		}
		if !slices.ContainsFunc(b.ids, func(a IDArgument) bool { return a.Path == path }) {
			b.ids = append(b.ids, IDArgument{Path: path, Kind: kind, IDs: ids})
		}
		if path == b.swapPath {
			return strconv.FormatInt(b.swapID, 10)
		}
		return strconv.FormatInt(ids[i], 10)
	})
	return text, complete
}

// word gives the placeholders that are not ids.
func (b *builder) word(name string) (string, bool) {
	tomorrow := time.Now().AddDate(0, 0, 1)
	switch name {
	case "marker":
		return b.course.Marker, true
	case "search":
		// It finds marked text, yet a reply that only echoes it holds no marker.
		return b.course.Marker[:len(b.course.Marker)-1], true
	case "secret":
		return Secret, true
	case "tomorrow":
		return strconv.FormatInt(tomorrow.Truncate(time.Hour).Unix(), 10), true
	case "year":
		return strconv.Itoa(tomorrow.Year()), true
	case "month":
		return strconv.Itoa(int(tomorrow.Month())), true
	case "day":
		return strconv.Itoa(tomorrow.Day()), true
	}
	word, ok := b.course.Texts[name]
	return word, ok
}

// AsksConferenceServer reports whether a function can make Moodle contact its
// BigBlueButton server. Call it only after pointing that at a server of the test.
func AsksConferenceServer(function string) bool {
	name, ok := strings.CutPrefix(function, "mod_bigbluebuttonbn_")
	return ok && name != "get_bigbluebuttonbns_by_courses" && name != "view_bigbluebuttonbn"
}
