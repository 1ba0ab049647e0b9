package scope

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

//go:embed kinds.yaml activities.yaml rules/*.yaml
var files embed.FS

// table is the content of the embedded files.
type table struct {
	kinds      map[string]*kind
	activities map[string]counts
	entries    []*entry
}

// access says what a function needs before a course-limited key may call it.
type access string

const (
	// proven calls must name something in an allowed course.
	proven access = "proven"
	// open calls need not: their answers are filtered, or hold nothing of a course.
	open   access = "open"
	hidden access = "hidden"
)

// An entry gives rules to the functions that match one of its globs.
type entry struct {
	Components []string `json:"components"`
	Functions  []string `json:"functions"`
	Access     access   `json:"access"`
	// Args and Results are keyed by the end of a field's dotted path, or by "/" and
	// all of it. In the files, one key may list several paths.
	Args    map[string]*rule `json:"args"`
	Results map[string]*rule `json:"results"`
}

func (e *entry) matches(f *catalog.Function) bool {
	return matchesAny(e.Components, f.Component) || matchesAny(e.Functions, f.Name)
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}

// Words that a rule may have in place of a kind.
const (
	// plain values refer to nothing in another course.
	plain = "plain"
	// drop removes the field.
	drop = "drop"
	// self is the id of the key's own user.
	self = "self"
	// unexplained stands for the rule that an id-like argument lacks.
	unexplained = "unexplained"
)

// A rule says what one field refers to. docs/courses.md describes each setting.
type rule struct {
	Kind       string `json:"kind"`
	Module     string `json:"module"`
	ModuleFrom string `json:"moduleFrom"`

	// What happens when the field is omitted, empty or zero.
	Optional bool           `json:"optional"`
	Or       []string       `json:"or"`
	Fill     bool           `json:"fill"`
	Set      map[string]any `json:"set"`

	// How ids are written in the value.
	List    bool           `json:"list"`
	Negated bool           `json:"negated"`
	Find    *regexp.Regexp `json:"find"`
	Form    choices        `json:"form"`
	JSON    choices        `json:"json"`

	By    string  `json:"by"`
	Cases choices `json:"cases"`
	Else  *rule   `json:"else"`
	All   []*rule `json:"all"`

	Only *whole `json:"only"`
	Hint string `json:"hint"`

	// For results only.
	Count string `json:"count"`
	Full  int    `json:"full"`

	kind *kind
}

// UnmarshalJSON also reads the short forms "kind" and "kind?".
func (r *rule) UnmarshalJSON(data []byte) error {
	var short string
	if json.Unmarshal(data, &short) == nil {
		r.Kind, r.Optional = strings.CutSuffix(short, "?")
		return nil
	}
	type long rule
	return decodeStrictly(data, (*long)(r))
}

// some reports whether is holds for r or a rule within it.
func (r *rule) some(is func(*rule) bool) bool {
	if r == nil {
		return false
	}
	if is(r) || r.Else.some(is) || slices.ContainsFunc(r.All, func(r *rule) bool { return r.some(is) }) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(r.Cases, r.Form, r.JSON), func(c choice) bool { return c.rule.some(is) })
}

// whole is a regular expression that must match all of a text.
type whole struct{ *regexp.Regexp }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (w *whole) UnmarshalText(text []byte) (err error) {
	w.Regexp, err = regexp.Compile(`(?s)^(?:` + string(text) + `)$`)
	return err
}

// choices picks a rule by a name or a value. No text matches two of them.
type choices []choice

type choice struct {
	// literal is set if the key is a single name, and pattern otherwise.
	literal string
	pattern *whole
	rule    *rule
}

// UnmarshalJSON reads an object whose keys are names or regular expressions.
func (c *choices) UnmarshalJSON(data []byte) error {
	var rules map[string]*rule
	if err := json.Unmarshal(data, &rules); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		one := choice{literal: key, rule: rules[key]}
		if strings.ContainsAny(key, `\|*(`) {
			one.literal, one.pattern = "", new(whole)
			if err := one.pattern.UnmarshalText([]byte(key)); err != nil {
				return err
			}
		}
		*c = append(*c, one)
	}
	return nil
}

func (c choices) pick(text string) *rule {
	for _, one := range c {
		if one.pattern == nil && one.literal == text || one.pattern != nil && one.pattern.MatchString(text) {
			return one.rule
		}
	}
	return nil
}

var loadTable = sync.OnceValues(func() (*table, error) {
	t := new(table)
	if err := readFile("kinds.yaml", &t.kinds); err != nil {
		return nil, err
	}
	if err := readFile("activities.yaml", &t.activities); err != nil {
		return nil, err
	}
	for name, k := range t.kinds {
		if err := k.prepare(name, t.kinds); err != nil {
			return nil, err
		}
	}
	names, err := fs.Glob(files, "rules/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		var entries []*entry
		if err := readFile(name, &entries); err != nil {
			return nil, err
		}
		for _, e := range entries {
			if err := t.add(e); err != nil {
				return nil, fmt.Errorf("scope: %s: %w", name, err)
			}
		}
	}
	return t, nil
})

// add appends an entry, with one path for each key and with its kinds looked up.
func (t *table) add(e *entry) error {
	if !slices.Contains([]access{"", proven, open, hidden}, e.Access) {
		return fmt.Errorf("unknown access %q", e.Access)
	}
	for _, rules := range []*map[string]*rule{&e.Args, &e.Results} {
		split := map[string]*rule{}
		for paths, r := range *rules {
			if r.some(func(r *rule) bool { return !t.link(r) }) {
				return fmt.Errorf("the rule for %s has an unknown kind", paths)
			}
			for p := range strings.FieldsSeq(paths) {
				split[p] = r
			}
		}
		*rules = split
	}
	t.entries = append(t.entries, e)
	return nil
}

// link readies one rule for use, and reports whether its kind is known.
func (t *table) link(r *rule) bool {
	for name, v := range r.Set {
		if n, ok := v.(float64); ok {
			r.Set[name] = int64(n)
		}
	}
	r.kind = t.kinds[r.Kind]
	return r.kind != nil || slices.Contains([]string{"", plain, drop, self}, r.Kind)
}

func readFile(name string, v any) error {
	data, err := files.ReadFile(name)
	if err == nil {
		data, err = yaml.YAMLToJSON(data)
	}
	if err == nil {
		err = decodeStrictly(data, v)
	}
	if err != nil {
		return fmt.Errorf("scope: %s: %w", name, err)
	}
	return nil
}

func decodeStrictly(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	return dec.Decode(v)
}
