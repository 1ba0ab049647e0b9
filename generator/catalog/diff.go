package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Changes is what differs between two catalogues, in order of function name.
// Descriptions are not compared.
type Changes struct {
	OldRelease string `json:"old_release"`
	NewRelease string `json:"new_release"`
	// Added functions are compatible, and Removed ones are breaking. A function
	// that the new site had to skip counts as removed.
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Changed []Change `json:"changed"`
}

// Change is one difference in a function that both catalogues have.
type Change struct {
	Function string `json:"function"`
	// Path is a field such as "params.users[].id" or "returns[].name". It is empty
	// for the function itself.
	Path   string `json:"path,omitempty"`
	Detail string `json:"detail"`
	// Breaking is set if a call that worked may now be refused or mean something
	// else, or if a result may lack what a caller could rely on.
	Breaking bool `json:"breaking"`
}

// Empty reports whether the catalogues have the same signatures.
func (c Changes) Empty() bool { return len(c.Added)+len(c.Removed)+len(c.Changed) == 0 }

// Breaking returns the number of breaking changes.
func (c Changes) Breaking() int { return len(c.Removed) + len(c.changed(true)) }

func (c Changes) changed(breaking bool) []Change {
	return slices.DeleteFunc(slices.Clone(c.Changed), func(ch Change) bool { return ch.Breaking != breaking })
}

// Diff compares two catalogues down to the field.
func Diff(old, new *Catalog) Changes {
	c := Changes{OldRelease: old.Release, NewRelease: new.Release, Added: []string{}, Removed: []string{}, Changed: []Change{}}
	for _, f := range new.Functions {
		if old.Function(f.Name) == nil {
			c.Added = append(c.Added, f.Name)
		}
	}
	for _, f := range old.Functions {
		if g := new.Function(f.Name); g == nil {
			c.Removed = append(c.Removed, f.Name)
		} else {
			c.Changed = append(c.Changed, diffFunction(f, g)...)
		}
	}
	return c
}

type differ struct {
	function string
	// input is set among the parameters, where narrowing breaks callers. In a
	// result, widening does.
	input   bool
	changes []Change
}

func (d *differ) add(path string, breaking bool, detail string) {
	d.changes = append(d.changes, Change{d.function, path, detail, breaking})
}

func (d *differ) compare(path string, breaking bool, what, old, new string) {
	if old != new {
		d.add(path, breaking, fmt.Sprintf("%s was %s, now %s", what, cmp.Or(old, "none"), cmp.Or(new, "none")))
	}
}

func diffFunction(old, new *Function) []Change {
	d := differ{function: old.Name, input: true}
	d.compare("", false, "component", old.Component, new.Component)
	d.compare("", false, "label", old.Label, new.Label)
	d.compare("", false, "capability list", sortedList(old.Capabilities), sortedList(new.Capabilities))
	if new.Deprecated && !old.Deprecated {
		d.add("", false, "now deprecated")
	} else if old.Deprecated && !new.Deprecated {
		d.add("", false, "no longer deprecated")
	}
	d.node("params", old.Params, new.Params)
	d.input = false
	if old.Returns == nil || new.Returns == nil {
		d.compare("returns", old.Returns != nil, "type", old.Returns.typeName(), new.Returns.typeName())
	} else {
		d.node("returns", old.Returns, new.Returns)
	}
	return d.changes
}

func sortedList(items []string) string {
	return strings.Join(slices.Sorted(slices.Values(items)), ", ")
}

func (n *Node) typeName() string {
	if n == nil {
		return ""
	}
	return cmp.Or(n.Type, string(n.Kind))
}

func (d *differ) node(path string, old, new *Node) {
	if old.Kind != new.Kind {
		d.add(path, true, fmt.Sprintf("type was %s, now %s", old.typeName(), new.typeName()))
		return
	}
	d.compare(path, d.typeBreaks(old.Type, new.Type), "type", old.Type, new.Type)
	// Null cannot be sent, so in a parameter it changes nothing.
	if new.Nullable && !old.Nullable {
		d.add(path, !d.input, "may now be null")
	} else if old.Nullable && !new.Nullable {
		d.add(path, false, "may no longer be null")
	}
	if old.Kind == List {
		d.node(path+"[]", old.Item, new.Item)
	}
	topLevel := path == "params"
	for _, f := range old.Fields {
		if g := new.Field(f.Name); g == nil {
			d.add(path+"."+f.Name, true, "removed")
		} else {
			d.presence(path+"."+f.Name, f, g, topLevel)
			d.node(path+"."+f.Name, f, g)
		}
	}
	for _, g := range new.Fields {
		if old.Field(g.Name) == nil {
			d.add(path+"."+g.Name, d.input && g.needed(topLevel), fmt.Sprintf("added (%s, %s)", g.typeName(), g.Presence.word()))
		}
	}
}

func (p Presence) word() string {
	if p == Defaulted {
		return "defaulted"
	}
	return cmp.Or(string(p), "required")
}

func (d *differ) presence(path string, old, new *Node, topLevel bool) {
	breaking := old.alwaysReturned() && !new.alwaysReturned()
	if d.input {
		breaking = new.needed(topLevel) && !old.needed(topLevel)
	}
	d.compare(path, breaking, "presence", old.Presence.word(), new.Presence.word())
	if old.Presence == Defaulted && new.Presence == Defaulted {
		// Moodle spells one default in several ways: 0, "0" and false.
		respelt := old.sendableDefault() != nil && fmt.Sprint(old.sendableDefault()) == fmt.Sprint(new.sendableDefault())
		known := old.Default != nil && new.Default != nil
		if !respelt {
			d.compare(path, d.input && known, "default", cmp.Or(string(old.Default), "computed"), cmp.Or(string(new.Default), "computed"))
		}
	}
}

func (n *Node) alwaysReturned() bool {
	return n.Presence == Required || n.Presence == Defaulted && n.Kind == Value
}

// widening lists text types so that each accepts all that those before it do.
var widening = [][]string{
	{"alpha", "alphaext", "alphanumext", "safedir", "safepath", "notags", "text"},
	{"alpha", "alphanum", "alphanumext", "safedir", "safepath", "notags", "text"},
	{"lang", "safedir", "alphanumext", "notags", "text"},
	{"localurl", "url", "notags", "text"},
}

func (d *differ) typeBreaks(old, new string) bool {
	if jsonTypes[params[old].scalar] != jsonTypes[params[new].scalar] {
		return true
	}
	if !d.input || new == "raw" {
		return false
	}
	return !slices.ContainsFunc(widening, func(chain []string) bool {
		i := slices.Index(chain, old)
		return i >= 0 && slices.Index(chain, new) > i
	})
}
