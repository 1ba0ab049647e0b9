package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// Effect is what a call can do to a site. A greater effect needs more trust.
type Effect int

// The effects, in rising order.
const (
	// Read changes nothing but logs, access times and caches.
	Read Effect = iota + 1
	// Write adds or edits something.
	Write
	// Destructive loses data or access in a way that is hard to take back.
	Destructive
	// Never dispatches other functions or issues credentials, and is not served.
	Never
)

var effectNames = []string{"read", "write", "destructive", "never"}

func (e Effect) String() string { return nameOf(effectNames, int(e)) }

// MarshalText implements [encoding.TextMarshaler].
func (e Effect) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads an effect's name in any letter case.
func (e *Effect) UnmarshalText(text []byte) error {
	n, err := numberOf(effectNames, "effect", string(text))
	*e = Effect(n)
	return err
}

// Role picks a key's tools. Each role has the tools of those below it.
type Role int

// The roles, in rising order.
const (
	User Role = iota + 1
	Student
	Teacher
	EditingTeacher
	Manager
	Admin
)

// Roles lists the six roles from lowest to highest.
var Roles = []Role{User, Student, Teacher, EditingTeacher, Manager, Admin}

var roleNames = []string{"user", "student", "teacher", "editingteacher", "manager", "admin"}

func (r Role) String() string { return nameOf(roleNames, int(r)) }

// MarshalText implements [encoding.TextMarshaler].
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a role's name in any letter case.
func (r *Role) UnmarshalText(text []byte) error {
	n, err := numberOf(roleNames, "role", string(text))
	*r = Role(n)
	return err
}

// Use says how likely it is that a person wants a function. Search ranks by it.
type Use int

// The uses.
const (
	Ordinary Use = iota
	// Common functions answer everyday requests.
	Common
	// Internal functions serve Moodle's own pages or only log a view.
	Internal
)

// Review is Bedel's judgement of a function.
type Review struct {
	// Effect is the least that a call can do. See [Entry.EffectOf].
	Effect Effect
	// Role is the lowest role that gets the function.
	Role    Role
	Use     Use
	Summary string
	// Reviewed is false when the judgement is the default for an unknown function.
	Reviewed bool
}

// Entry is a function together with its review.
type Entry struct {
	*Function
	Review
}

func nameOf(names []string, n int) string {
	if n < 1 || n > len(names) {
		return ""
	}
	return names[n-1]
}

func numberOf(names []string, what, name string) (int, error) {
	i := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
	if i < 0 {
		return 0, fmt.Errorf("unknown %s %q: use one of %s", what, name, strings.Join(names, ", "))
	}
	return i + 1, nil
}
