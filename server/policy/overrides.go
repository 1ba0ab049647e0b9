package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Overrides are the effects that an administrator gives functions, by name.
type Overrides map[string]catalog.Effect

// Entries returns a catalogue's entries with the overrides in place. Arguments
// can still raise an effect, as [catalog.Entry.EffectOf] says.
func (o Overrides) Entries(c *catalog.Catalog) []catalog.Entry {
	entries := c.Entries()
	for i, e := range entries {
		if effect, ok := o[e.Name]; ok && !final(e) {
			entries[i].Effect = effect
		}
	}
	return entries
}

// final is true of functions known to get round a key's limits.
func final(e catalog.Entry) bool { return e.Reviewed && e.Effect == catalog.Never }

// Check reports each override that would have no effect, since the
// administrator counts on it.
func (o Overrides) Check(c *catalog.Catalog) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if f := c.Function(name); f == nil {
			errs = append(errs, fmt.Errorf("effects.%s: this site has no such function", name))
		} else if final(catalog.EntryOf(f)) && o[name] != catalog.Never {
			errs = append(errs, fmt.Errorf("effects.%s: it runs other functions or issues credentials, so it stays \"never\"", name))
		}
	}
	return errors.Join(errs...)
}
