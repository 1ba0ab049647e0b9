package shape

import "strings"

// guide is what a model needs to know about a function and cannot learn from
// its schema.
type guide struct {
	// arguments replaces Moodle's descriptions, by path.
	arguments map[string]string
	// hints are the few words that an argument gets in the tool list, by path.
	hints   map[string]string
	lists   []optionList
	note    string
	example string
}

// optionList spells out the names that a name/value argument accepts.
type optionList struct {
	// title starts with the argument's path.
	title string
	// options alternates names and meanings.
	options []string
}

// replaces reports whether the list makes Moodle's prose about path needless.
func (l optionList) replaces(path string) bool {
	argument, _, _ := strings.Cut(l.title, " ")
	return path == argument || strings.HasPrefix(path, argument+"[]")
}

var guides = map[string]guide{}
