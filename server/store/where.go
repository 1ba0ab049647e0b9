package store

import "strings"

// Where gathers the conditions of a listing.
type Where struct {
	conditions []string
	Args       []any
}

// If adds a condition, with its arguments, when wanted is true.
func (w *Where) If(wanted bool, condition string, args ...any) {
	if wanted {
		w.conditions = append(w.conditions, "("+condition+")")
		w.Args = append(w.Args, args...)
	}
}

// String returns the WHERE clause, or nothing if there is no condition.
func (w *Where) String() string {
	if len(w.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.conditions, " AND ")
}
