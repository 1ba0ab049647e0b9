// Package policy decides which tools a key reaches:
//
//	reach = functions of the token's service − never-served functions,
//	        narrowed by the key's limits
package policy

import (
	"fmt"
	"path"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Limits are what a key may do, within what Moodle lets its user do.
type Limits struct {
	Role catalog.Role `json:"role"`
	// Write allows more than functions whose effect is read.
	Write bool `json:"write"`
	// Tools are names or globs. None allows every tool.
	Tools []string `json:"tools,omitempty"`
	// Courses are course ids. None allows every course.
	Courses []int64 `json:"courses,omitempty"`
}

// Fingerprint is equal for equal limits.
func (l Limits) Fingerprint() string {
	return fmt.Sprintf("%d %t %q %d", l.Role, l.Write, l.Tools, l.Courses)
}

func (l Limits) allowsTool(name string) bool {
	return len(l.Tools) == 0 || slices.ContainsFunc(l.Tools, func(glob string) bool { return matches(glob, name) })
}

func matches(glob, name string) bool {
	ok, _ := path.Match(glob, name) // A malformed glob matches nothing.
	return ok
}

// Permit refuses an effect that the limits do not allow. The gateway also asks
// it of each call, because arguments can raise a function's effect.
func (l Limits) Permit(name string, effect catalog.Effect) error {
	switch {
	case effect == catalog.Never:
		return fmt.Errorf("%s is never served: it could run other functions or issue credentials. Use moodle_find_tools to find a function for the job itself", name)
	case effect != catalog.Read && !l.Write:
		return fmt.Errorf("%s changes Moodle, and this key is read-only: ask the administrator for a key with write access", name)
	}
	return nil
}
