package gateway

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Check declares how one of Moodle's write functions is checked. From it the
// gateway gets the refusal, the preview, the read-back, the record and undo,
// whether a client makes the write or a built-in tool does.
type Check struct {
	Function string
	// Pitfalls are shown with the function's schema.
	Pitfalls []string
	// Kinds are the kinds of thing that Plan reads.
	Kinds []*Kind
	// Uses are the functions that Plan calls, beside those of its Kinds.
	Uses []string
	// Plan reads what the call affects and says what it should become. It cannot
	// write. An error stops the call, unless it is [Unverifiable].
	Plan func(ctx context.Context, c *Call, p *Plan) error
	// Unchecked, if set, says what can be lost when the call cannot be checked.
	// It then needs confirmation.
	Unchecked string
}

// Extension returns the check in the form that [Config] takes.
func (k Check) Extension() Extension {
	uses := slices.Clone(k.Uses)
	for _, kind := range k.Kinds {
		uses = append(uses, kind.Uses...)
	}
	return Extension{Name: k.Function, Uses: uses, check: &k}
}

func (g *Gateway) checkOf(function string) *Check {
	for _, x := range g.extensions[function] {
		if x.check != nil {
			return x.check
		}
	}
	return nil
}

// Pitfalls returns what is known to go wrong with a function.
func (s *Session) Pitfalls(function string) []string {
	if check := s.gateway.checkOf(function); check != nil {
		return check.Pitfalls
	}
	return nil
}

// Kind is a sort of thing whose values can be read and perhaps put back, such as
// a student's grade in an assignment.
type Kind struct {
	// Name is stored with each change, so it must stay the same.
	Name string
	// Noun says what [Ref.ID] or [Ref.Key] is, such as "user".
	Noun string
	// Uses are the functions that Read calls.
	Uses []string
	// Read returns the things as they are now. All refs have the same In. It
	// leaves out what the key's user could not see in Moodle.
	Read func(ctx context.Context, c *Call, refs []Ref) (map[Ref]Thing, error)
	// Restore returns the writes that give the things those values. All have the
	// same In. It is nil if there is no way.
	Restore func(c *Call, targets []Target) []Write
	// Late kinds are restored after the others, on which they depend.
	Late bool
}

// Ref identifies a thing. What its fields mean is up to the kind.
type Ref struct {
	Kind string
	// In is what holds the thing, such as an assignment or a course.
	In   int64
	ID   int64  `json:",omitzero"`
	Part int64  `json:",omitzero"`
	Key  string `json:",omitzero"`
}

// Ref returns the reference to a thing of this kind.
func (k *Kind) Ref(in, id int64) Ref { return Ref{Kind: k.Name, In: in, ID: id} }

// Thing is what a [Kind] reads.
type Thing struct {
	// Name and Within are for people: "Ana Ruiz" and "Essay 1". Within may be empty.
	Name, Within string
	Cells        []Cell
}

// Value returns the value of a field, which is zero if the thing has no such field.
func (t Thing) Value(field string) Value {
	for _, cell := range t.Cells {
		if cell.Field == field {
			return cell.Value
		}
	}
	return Value{}
}

// Cell is one named value of a thing.
type Cell struct {
	Field string
	Value Value
	Mode  Mode
}

// Mode says how a cell is treated when it changes.
type Mode int

const (
	// Restorable cells are put back by their kind's Restore.
	Restorable Mode = iota
	// Derived cells follow from others. They are neither reported nor written
	// back, but an undo is complete only if they too are as they were.
	Derived
	// Context cells are facts that a check or Restore needs. Nothing is made of
	// their changes.
	Context
	// Permanent cells cannot be put back.
	Permanent
)

// Value is the content of a cell. Two values are equal if Stored is.
type Value struct {
	// Stored is exact. It is shown only if the value is Long.
	Stored string
	// Shown is short, for people.
	Shown string
	// Long is set for a text of which Shown is only the start.
	Long bool `json:",omitzero"`
	// Extra is whatever else restoring needs, such as a text's format.
	Extra int64 `json:",omitzero"`
}

// Target is a thing and the values to give it.
type Target struct {
	Ref Ref
	Now Thing
	// To holds only the fields that must change.
	To map[string]Value
}

// Value returns what a field is to be: its new value, or else its present one.
func (t Target) Value(field string) Value {
	if v, ok := t.To[field]; ok {
		return v
	}
	return t.Now.Value(field)
}

// Write is one request to Moodle.
type Write struct {
	Function string
	Args     map[string]any
}

// Unverifiable is the error of a check that cannot work for this key or site.
// The write is then sent, and reported as not verified for this reason.
type Unverifiable string

func (u Unverifiable) Error() string { return string(u) }

// read reads things of any kinds, with one Read for each holder.
func (c *Call) read(ctx context.Context, refs []Ref) (map[Ref]Thing, error) {
	things := make(map[Ref]Thing, len(refs))
	for _, group := range byHolder(refs, func(r Ref) Ref { return r }) {
		kind := c.Session.gateway.kinds[group[0].Kind]
		if kind == nil {
			return nil, fmt.Errorf("this version of Bedel cannot read a %s", group[0].Kind)
		}
		found, err := kind.Read(ctx, c, group)
		if err != nil {
			return nil, err
		}
		for _, ref := range group {
			if thing, ok := found[ref]; ok {
				things[ref] = thing
			}
		}
	}
	return things, nil
}

func byHolder[T any](items []T, refOf func(T) Ref) [][]T {
	return groupBy(items, func(item T) Ref { return Ref{Kind: refOf(item).Kind, In: refOf(item).In} })
}

// groupBy keeps the order in which the keys first appear.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		i, ok := index[key]
		if !ok {
			i, index[key] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Once does work once for a key in the whole request, however many items and
// batches ask. It suits what no write of the request changes, such as whom the
// user may grade.
func Once[T any](c *Call, key string, work func() (T, error)) (T, error) {
	once, _ := c.job.memo.LoadOrStore(key, sync.OnceValues(work))
	return once.(func() (T, error))()
}
