package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// The meta-tools. Every key has them, so they are no part of a reach.
const (
	FindTool   = "moodle_find_tools"
	SchemaTool = "moodle_tool_schema"
	RunTool    = "moodle_run_tool"
)

func isMetaTool(name string) bool { return name == FindTool || name == SchemaTool || name == RunTool }

// Reach is the set of tools that a key may use.
type Reach struct {
	Inventory *Inventory
	limits    Limits
	verdicts  []verdict // One for each of Inventory.Entries.
	made      time.Time
}

// A verdict is the first reason that puts a tool out of reach.
type verdict uint8

const (
	allowed verdict = iota
	notAmongTools
	forbiddenEffect
	withheld
	aboveRole
	notInService
	unscoped
	lacksNeeds
)

func (inv *Inventory) reach(service []string, limits Limits) *Reach {
	r := &Reach{Inventory: inv, limits: limits, verdicts: make([]verdict, len(inv.Entries)), made: time.Now()}
	inService := make(map[string]bool, len(service))
	for _, name := range service {
		inService[name] = true
	}
	for i, e := range inv.Entries {
		builtin := inv.IsBuiltin(e.Name)
		switch {
		case limits.Permit(e.Name, e.Effect) != nil:
			r.verdicts[i] = forbiddenEffect
		case inv.withheld[e.Name] != "":
			r.verdicts[i] = withheld
		case e.Role > limits.Role:
			r.verdicts[i] = aboveRole
		case !builtin && !inService[e.Name]:
			r.verdicts[i] = notInService
		// A built-in tool is confined through each Moodle call that it makes.
		case !builtin && len(limits.Courses) > 0 && !inv.Scope.Provable(e.Function):
			r.verdicts[i] = unscoped
		case !limits.allowsTool(e.Name):
			r.verdicts[i] = notAmongTools
		}
	}
	for name, needs := range inv.needs {
		i, _ := inv.position(name)
		if r.verdicts[i] <= notAmongTools && slices.ContainsFunc(needs, func(need string) bool { return !r.Supports(need) }) {
			r.verdicts[i] = lacksNeeds
		}
	}
	return r
}

// Has reports whether the key may use the tool.
func (r *Reach) Has(name string) bool {
	i, found := r.Inventory.position(name)
	return found && r.verdicts[i] == allowed
}

// Supports reports whether a tool that the key may use can call this function
// for its work. That takes every limit but the allowed tools.
func (r *Reach) Supports(name string) bool {
	i, found := r.Inventory.position(name)
	return found && r.verdicts[i] <= notAmongTools
}

// Entries returns the tools in reach, sorted by name.
func (r *Reach) Entries() []catalog.Entry {
	var entries []catalog.Entry
	for i, e := range r.Inventory.Entries {
		if r.verdicts[i] == allowed {
			entries = append(entries, e)
		}
	}
	return entries
}

// Lookup returns a tool in reach, or an error that says why it is not.
func (r *Reach) Lookup(name string) (catalog.Entry, error) {
	i, found := r.Inventory.position(name)
	if !found {
		return catalog.Entry{}, r.unknown(name)
	}
	e := r.Inventory.Entries[i]
	var why string
	switch r.verdicts[i] {
	case allowed:
		return e, nil
	case forbiddenEffect:
		return catalog.Entry{}, r.limits.Permit(name, e.Effect)
	case notAmongTools:
		why = "is not among this key's allowed tools"
	case withheld:
		why = "is not available on this site: " + r.Inventory.withheld[name]
	case aboveRole:
		why = fmt.Sprintf("needs the role %s, and this key has the role %s", e.Role, r.limits.Role)
	case notInService:
		why = "is not in the Moodle service of this key's token"
	case unscoped:
		why = "cannot be confined to this key's allowed courses"
	case lacksNeeds:
		why = "needs Moodle functions that this site or this key lacks"
	}
	return catalog.Entry{}, fmt.Errorf("%s %s. moodle_find_tools shows what the key can use", name, why)
}

const maxEchoedName = 100

func (r *Reach) unknown(name string) error {
	if isMetaTool(name) {
		return fmt.Errorf("%s is a listed tool, not a function: call it directly", name)
	}
	for _, s := range r.Inventory.Catalog.Skipped {
		if s.Name == name {
			return fmt.Errorf("%s is broken on this site, so it is not offered: `bedel introspect` shows the administrator why", name)
		}
	}
	if len(name) > maxEchoedName {
		return errors.New("unknown function: that name is too long. Search with moodle_find_tools")
	}
	if near := r.Inventory.Index().Suggest(name, r.Has); len(near) > 0 {
		return fmt.Errorf("unknown function %q: did you mean %s? Or search with moodle_find_tools", name, strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown function %q: search with moodle_find_tools", name)
}

// CheckTools returns an error for each allowed tool that matches nothing in reach.
func (r *Reach) CheckTools() error {
	var errs []error
	inReach := r.Entries()
	for _, glob := range r.limits.Tools {
		match := func(e catalog.Entry) bool { return matches(glob, e.Name) }
		if slices.ContainsFunc(inReach, match) {
			continue
		}
		if i := slices.IndexFunc(r.Inventory.Entries, match); i >= 0 {
			_, why := r.Lookup(r.Inventory.Entries[i].Name)
			errs = append(errs, fmt.Errorf("%q matches no tool that this key could use: %w", glob, why))
		} else if isMetaTool(glob) {
			errs = append(errs, fmt.Errorf("every key has %s: leave it out, and name the functions that the key may find and run", glob))
		} else {
			errs = append(errs, fmt.Errorf("%q matches no tool: `bedel catalog` lists them", glob))
		}
	}
	return errors.Join(errs...)
}

// Builtins returns the sorted names of the built-in tools in reach.
func (r *Reach) Builtins() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Inventory.needs)), func(name string) bool { return !r.Has(name) })
}
