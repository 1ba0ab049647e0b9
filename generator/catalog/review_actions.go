package catalog

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"
)

//go:embed actions.tsv
var actionsFile string

var actionRules = sync.OnceValue(func() map[string]ruleSet {
	rules, err := parseRules(actionsFile)
	if err != nil {
		panic("catalog: actions.tsv: " + err.Error())
	}
	return rules
})

// ruleSet holds one function's rows of actions.tsv, whose header gives their meaning.
type ruleSet struct{ allow, raise []rule }

type rule struct {
	text       string
	conditions []condition
	effect     Effect
}

// condition tests the values at a path through the arguments.
type condition struct {
	path []string
	// values is empty when any value will do.
	values []string
	negate bool
}

// EffectOf returns what a call with these arguments can do, which is at least
// e.Effect. A multi-action function gives [Never] for an action that is not
// known; [Entry.Actions] lists those that are. args must be what
// [Function.Check] returned.
func (e Entry) EffectOf(args map[string]any) Effect {
	rules := actionRules()[e.Name]
	effect := e.Effect
	if len(rules.allow) > 0 {
		i := slices.IndexFunc(rules.allow, func(r rule) bool { return r.matches(args, exactly) })
		if i < 0 {
			return Never
		}
		effect = max(effect, rules.allow[i].effect)
	}
	for _, r := range rules.raise {
		if r.matches(args, loosely) {
			effect = max(effect, r.effect)
		}
	}
	return effect
}

// Actions lists the arguments with which a multi-action function is served, as
// lines such as "action=hide|show". It is empty for any other function.
func (e Entry) Actions() []string {
	var lines []string
	for _, r := range actionRules()[e.Name].allow {
		lines = append(lines, r.text)
	}
	return lines
}

// Moodle trims some names, lowers their case or leaves the comparison to the
// database. So what permits a call is compared exactly, and what raises its
// effect loosely.
func exactly(a, b string) bool { return a == b }
func loosely(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), b) }

func (r rule) matches(args map[string]any, equal func(a, b string) bool) bool {
	for _, c := range r.conditions {
		if !c.holds(args, c.path, equal) {
			return false
		}
	}
	return true
}

// holds reports whether any value at path below v meets the condition.
func (c condition) holds(v any, path []string, equal func(a, b string) bool) bool {
	if list, ok := v.([]any); ok {
		return slices.ContainsFunc(list, func(item any) bool { return c.holds(item, path, equal) })
	}
	if v == nil {
		return false
	}
	if len(path) == 0 {
		if c.negate {
			return !slices.Contains(c.values, formValue(v))
		}
		return len(c.values) == 0 || slices.ContainsFunc(c.values, func(want string) bool { return equal(formValue(v), want) })
	}
	object, _ := v.(map[string]any)
	return c.holds(object[path[0]], path[1:], equal)
}

// formValue is a scalar as Moodle receives it.
func formValue(v any) string {
	switch v {
	case true:
		return "1"
	case false:
		return "0"
	}
	return fmt.Sprint(v)
}

func parseRules(file string) (map[string]ruleSet, error) {
	sets := make(map[string]ruleSet)
	err := eachRow(file, 4, func(cells []string) error {
		r := rule{text: cells[3]}
		if err := r.effect.UnmarshalText([]byte(cells[2])); err != nil {
			return err
		}
		for _, text := range strings.Fields(r.text) {
			c, err := parseCondition(text)
			if err != nil {
				return err
			}
			r.conditions = append(r.conditions, c)
		}
		set := sets[cells[0]]
		switch cells[1] {
		case "allow":
			set.allow = append(set.allow, r)
		case "raise":
			set.raise = append(set.raise, r)
		default:
			return fmt.Errorf("unknown kind of rule %q: use allow or raise", cells[1])
		}
		sets[cells[0]] = set
		return nil
	})
	return sets, err
}

func parseCondition(text string) (condition, error) {
	var c condition
	path, values, compares := strings.Cut(text, "=")
	if compares {
		path, c.negate = strings.CutSuffix(path, "!")
		c.values = strings.Split(values, "|")
	}
	if c.path = strings.Split(path, "."); slices.Contains(c.path, "") {
		return c, fmt.Errorf("bad path in %q: write it like users.suspended", text)
	}
	return c, nil
}
