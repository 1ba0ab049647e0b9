package scope

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// A plan is the rules of one function, laid over its signature.
type plan struct {
	access access
	// why says what keeps the function from a limited key, if anything does.
	why string
	// module is the activity type that the function's component stands for.
	module string
	// args and result are nil if no rule applies within them.
	args, result *step
	// edits is set if a rule may change the arguments.
	edits bool
}

// A step is a field with a rule, or one that holds such fields.
type step struct {
	name     string
	required bool
	list     bool
	rule     *rule
	fields   []*step
}

// some reports whether is holds for any rule at or below s.
func (s *step) some(is func(*rule) bool) bool {
	return s != nil && (s.rule.some(is) || slices.ContainsFunc(s.fields, func(f *step) bool { return f.some(is) }))
}

// mustGive returns the name of an unexplained argument that no call can leave out.
func (s *step) mustGive() string {
	if s == nil || !s.required {
		return ""
	}
	if s.rule == noRule {
		return s.name
	}
	for _, f := range s.fields {
		if name := f.mustGive(); name != "" {
			return name
		}
	}
	return ""
}

func (t *table) compile(f *catalog.Function) *plan {
	p := new(plan)
	if module, ok := strings.CutPrefix(f.Component, "mod_"); ok {
		p.module = module
	}
	args, results := compiler{module: p.module, suspicious: true}, compiler{}
	for _, e := range t.entries {
		if !e.matches(f) {
			continue
		}
		if e.Access != "" {
			p.access = e.Access
		}
		args.rules, results.rules = append(args.rules, e.Args), append(results.rules, e.Results)
	}
	p.args, p.result = args.step(f.Params, ""), results.step(f.Returns, "")
	p.edits = p.args.some(func(r *rule) bool { return r.Fill || r.Set != nil || r.Kind == drop })

	switch name := p.args.mustGive(); {
	case p.access == hidden:
		p.why = "it works across the whole site"
	case name != "":
		p.why = "Bedel cannot tell which course its argument " + name + " refers to"
	case p.access == proven && !p.args.some(func(r *rule) bool { return r.kind != nil && r.kind.Course != "" }):
		p.why = "none of its arguments names a course or a part of one"
	}
	return p
}

// A compiler lays the rules of the matching entries over a node.
type compiler struct {
	rules  []map[string]*rule
	module string
	// suspicious gives noRule to the id-like fields that have no rule.
	suspicious bool
}

var noRule = &rule{Kind: unexplained}

func (c compiler) step(n *catalog.Node, path string) *step {
	if n == nil {
		return nil
	}
	s := &step{name: n.Name, required: n.Presence == catalog.Required}
	item := n
	for item.Kind == catalog.List && item.Item != nil {
		s.list, item = true, item.Item
	}
	s.rule = c.find(path)
	if item.Kind == catalog.Object {
		if s.rule != nil && s.rule.Kind != drop && s.rule.Full == 0 {
			s.rule = nil // meant for a value of the same name
		}
		for _, f := range item.Fields {
			if sub := c.step(f, strings.TrimPrefix(path+"."+f.Name, ".")); sub != nil {
				s.fields = append(s.fields, sub)
			}
		}
	} else {
		if item.Type == "bool" && s.rule != nil && s.rule.kind != nil {
			s.rule = nil
		}
		if s.rule == nil && c.suspicious && c.idLike(n.Name, item.Type, s.list) {
			s.rule = noRule
		}
	}
	if s.rule != nil && s.rule.Kind == plain && s.rule.Set == nil {
		s.rule = nil
	}
	if s.rule == nil && s.fields == nil {
		return nil
	}
	return s
}

// find returns the rule of the last entry that has one for the path. Within an
// entry, the longest key wins.
func (c compiler) find(path string) *rule {
	keys := []string{"/" + path}
	for rest, more := path, path != ""; more; _, rest, more = strings.Cut(rest, ".") {
		keys = append(keys, rest)
	}
	if ending, ok := strings.CutPrefix(keys[len(keys)-1], c.module); ok && c.module != "" {
		keys = append(keys, "$module"+ending)
	}
	for _, rules := range slices.Backward(c.rules) {
		for _, key := range keys {
			if r := rules[key]; r != nil {
				return r
			}
		}
	}
	return nil
}

var (
	// idName matches the names of ids, and of text that commonly carries some.
	idName = regexp.MustCompile(`(?i)ids?(from|to|list)?$|^id_|.idnumbers?$|shortnames?$|^values?$|json|formdata|^(args|params|parameters|filters|courses?|coursenames?|cms?|contexts?)$`)
	// idNoun matches the further names that are ids when they hold a number.
	idNoun = regexp.MustCompile(`(?i)(course|coursemodule|context|instance)s?$|^(module|activity|assignment|group|grouping|user|category|discussion|post|entry|submission|session|question|item|event|parent)s?$`)
)

// idLike reports whether an argument looks as if it could refer to something.
func (c compiler) idLike(name, paramType string, list bool) bool {
	if paramType == "bool" {
		return false
	}
	return idName.MatchString(name) || paramType == "sequence" ||
		paramType == "int" && (list || name == c.module || idNoun.MatchString(name))
}
