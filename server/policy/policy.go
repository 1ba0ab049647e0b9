package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/scope"
	"github.com/bedel-mcp/bedel/server/search"
	"github.com/bedel-mcp/bedel/server/site"
	lru "github.com/hashicorp/golang-lru/v2"
)

// Builtin is one of Bedel's own tools. It is a catalogue entry like any other.
type Builtin struct {
	catalog.Entry
	// Needs are the Moodle functions that the tool cannot work without. A key
	// has the tool only if it could run them all, its allowed tools aside.
	Needs []string
}

// Config is what a [Policy] adds to the site's catalogue.
type Config struct {
	Builtins []Builtin
	// Withhold, if set, names the functions of a catalogue that cannot work on
	// its site, each with the reason. They are not offered.
	Withhold func(*catalog.Catalog) map[string]string
}

// Policy computes reaches from the site's current catalogue.
type Policy struct {
	site   *site.Site
	config Config

	mu        sync.Mutex
	inventory *Inventory
}

// New returns the policy of a site.
func New(s *site.Site, config Config) *Policy { return &Policy{site: s, config: config} }

// Inventory is everything derived from one catalogue.
type Inventory struct {
	Catalog *catalog.Catalog
	// Entries are the site's functions and the built-in tools, sorted by name.
	Entries []catalog.Entry
	Scope   *scope.Rules
	// Index returns the search index, which is built on first use.
	Index func() *search.Index

	needs    map[string][]string // By built-in tool.
	withheld map[string]string
	reaches  *lru.Cache[reachKey, *Reach]
}

type reachKey struct {
	service int64
	limits  string
}

const (
	cachedReaches = 256
	// reachLife is how long a service's function list is trusted. Moodle checks
	// that list itself on every call, so an old copy allows nothing extra.
	reachLife = 10 * time.Second
)

// Inventory returns the inventory of the site's current catalogue.
func (p *Policy) Inventory(ctx context.Context) (*Inventory, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	cat := p.site.Catalog()
	if p.inventory != nil && p.inventory.Catalog == cat {
		return p.inventory, nil
	}
	inv := &Inventory{Catalog: cat, Entries: Merge(p.site.Entries(cat), p.config.Builtins), needs: map[string][]string{}}
	for _, b := range p.config.Builtins {
		inv.needs[b.Name] = b.Needs
	}
	if p.config.Withhold != nil {
		inv.withheld = p.config.Withhold(cat)
	}
	inv.Index = sync.OnceValue(func() *search.Index { return search.New(inv.Entries) })
	var err error
	if inv.Scope, err = scope.New(ctx, p.site.DB, cat); err != nil {
		return nil, fmt.Errorf("preparing the course rules: %w", err)
	}
	if inv.reaches, err = lru.New[reachKey, *Reach](cachedReaches); err != nil {
		return nil, err
	}
	p.inventory = inv
	return inv, nil
}

// Merge returns a site's entries and the built-in tools, sorted by name. A tool
// hides a function of the same name.
func Merge(entries []catalog.Entry, builtins []Builtin) []catalog.Entry {
	var all []catalog.Entry
	for _, b := range builtins {
		all = append(all, b.Entry)
	}
	all = append(all, entries...)
	slices.SortStableFunc(all, func(a, b catalog.Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b catalog.Entry) bool { return a.Name == b.Name })
}

// Entry returns the entry with that name, whoever may run it.
func (inv *Inventory) Entry(name string) (catalog.Entry, bool) {
	i, found := inv.position(name)
	if !found {
		return catalog.Entry{}, false
	}
	return inv.Entries[i], true
}

func (inv *Inventory) position(name string) (int, bool) {
	return slices.BinarySearchFunc(inv.Entries, name, func(e catalog.Entry, name string) int {
		return strings.Compare(e.Name, name)
	})
}

// IsBuiltin reports whether name is one of Bedel's own tools.
func (inv *Inventory) IsBuiltin(name string) bool {
	_, ok := inv.needs[name]
	return ok
}

// Reach returns what a token of that service reaches under the limits.
func (p *Policy) Reach(ctx context.Context, serviceID int64, limits Limits) (*Reach, error) {
	inv, err := p.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	key := reachKey{serviceID, limits.Fingerprint()}
	if r, ok := inv.reaches.Get(key); ok && time.Since(r.made) < reachLife {
		return r, nil
	}
	names, err := p.site.DB.ServiceFunctions(ctx, serviceID)
	if err != nil {
		return nil, fmt.Errorf("reading the service's functions: %w", err)
	}
	r := inv.reach(names, limits)
	// Just after an upgrade the service may not hold the new functions yet; the
	// short life mends that too.
	inv.reaches.Add(key, r)
	return r, nil
}

// RoleReach returns what a key that Bedel made with these limits would reach.
// It does not need the role's service to exist yet.
func (p *Policy) RoleReach(ctx context.Context, limits Limits) (*Reach, error) {
	inv, err := p.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(inv.Entries))
	for i, e := range inv.Entries {
		names[i] = e.Name
	}
	return inv.reach(names, limits), nil
}
