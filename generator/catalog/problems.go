package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// ArgumentError lists what is wrong with the arguments of a call.
type ArgumentError struct {
	Function string
	Problems []Problem
	// More is set when there are further problems that are not listed.
	More bool
}

// Problem is one fault in the arguments.
type Problem struct {
	// Path is the place, such as "groups[2].name".
	Path string
	// Message follows the path to make a sentence that names the fix.
	Message string
}

func (e *ArgumentError) Error() string {
	lines := make([]string, 0, len(e.Problems)+1)
	for _, p := range e.Problems {
		lines = append(lines, p.Path+" "+p.Message)
	}
	if e.More {
		lines = append(lines, "and there are more")
	}
	return "invalid arguments for " + e.Function + ": " + strings.Join(lines, "; ")
}

const (
	maxProblems = 12
	// maxRepeats keeps a mistake made in every item of a list from hiding the others.
	maxRepeats = 3
	maxEcho    = 40
)

// pathStep is a field's name or, if index is not negative, a place in a list.
type pathStep struct {
	name  string
	index int
}

// reporter collects the problems of one walk over the arguments.
type reporter struct {
	path     []pathStep
	problems []Problem
	more     bool
	// faults counts the problems that are not listed too.
	faults  int
	repeats map[string]int
}

func (r *reporter) enter(name string, index int) { r.path = append(r.path, pathStep{name, index}) }
func (r *reporter) leave()                       { r.path = r.path[:len(r.path)-1] }

// done reports whether looking further could add nothing to the report.
func (r *reporter) done() bool { return r.more && len(r.problems) == maxProblems }

// admit counts a problem at the current path, and reports whether to list it.
func (r *reporter) admit() bool {
	r.faults++
	if len(r.problems) < maxProblems {
		if r.repeats == nil {
			r.repeats = map[string]int{}
		}
		place := r.place(false)
		if r.repeats[place]++; r.repeats[place] <= maxRepeats {
			return true
		}
	}
	r.more = true
	return false
}

func (r *reporter) list(message string) {
	r.problems = append(r.problems, Problem{r.place(true), message})
}

func (r *reporter) report(message string) {
	if r.admit() {
		r.list(message)
	}
}

// secretName includes "value", whose meaning a sibling gives: a quiz's password
// is sent as {"name": "quizpassword", "value": ...}.
var secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|value`)

// reject reports a value that breaks rule, quoting it if it is short and no secret.
func (r *reporter) reject(v any, rule string) {
	if !r.admit() {
		return
	}
	var got string
	switch v := v.(type) {
	case nil:
		got = "null"
	case []any:
		got = "a list"
	case map[string]any:
		got = "an object"
	case string:
		if len(v) <= maxEcho && !r.inSecret() {
			got = strconv.Quote(v)
		}
	case bool, int64, float64:
		if !r.inSecret() {
			got = fmt.Sprint(v)
		}
	}
	if got != "" {
		rule += " (got " + got + ")"
	}
	r.list(rule)
}

// rejectAsObject reports a value that is not the object n. Text is never quoted:
// it may be broken JSON, or a bare value, with a password in it.
func (r *reporter) rejectAsObject(n *Node, v any) {
	if _, isText := v.(string); isText {
		r.report("must be " + n.expected() + " (got text)")
	} else {
		r.reject(v, "must be "+n.expected())
	}
}

func (r *reporter) inSecret() bool {
	return slices.ContainsFunc(r.path, func(s pathStep) bool { return secretName.MatchString(s.name) })
}

func (r *reporter) place(withIndexes bool) string {
	var b strings.Builder
	for i, s := range r.path {
		switch {
		case s.index < 0 && i > 0:
			b.WriteString("." + clip(s.name))
		case s.index < 0:
			b.WriteString(clip(s.name))
		case withIndexes:
			b.WriteString("[" + strconv.Itoa(s.index) + "]")
		}
	}
	if len(r.path) == 0 {
		return "the call"
	}
	return b.String()
}

// clip makes a caller's name fit for a message: short, visible and on one line.
func clip(name string) string {
	const limit = 64
	if len(name) > limit {
		name = strings.ToValidUTF8(name[:limit], "") + "..."
	}
	if quoted := strconv.Quote(name); name == "" || len(quoted) != len(name)+2 {
		return quoted
	}
	return name
}

// suggestion says what to use in place of key, which is no field of object n.
func (n *Node) suggestion(key string) string {
	if len(n.Fields) == 0 {
		return "there are none, so leave it out"
	}
	key = foldName(clip(key))
	best, least := "", len(key)/4+2
	for _, f := range n.Fields {
		name := foldName(f.Name)
		distance := levenshtein.ComputeDistance(key, name)
		if strings.HasSuffix(name, "id") && key == "id" || key == name+"id" || key+"id" == name {
			distance = min(distance, 1)
		}
		if distance < least {
			best, least = f.Name, distance
		}
	}
	if best != "" {
		return "did you mean " + best + "?"
	}
	for _, f := range n.Fields {
		if inner := f.Match(key); inner != nil {
			return "did you mean " + f.Name + "." + inner.Name + "?"
		}
		if inner := f.Item.Match(key); inner != nil {
			return "did you mean " + f.Name + "[0]." + inner.Name + "?"
		}
	}
	return "use " + n.fieldNames()
}

func (n *Node) fieldNames() string {
	names := make([]string, len(n.Fields))
	for i, f := range n.Fields {
		names[i] = f.Name
	}
	return strings.Join(names, ", ")
}

// expected says what n holds, in words.
func (n *Node) expected() string {
	switch n.Kind {
	case List:
		return "a list, each item " + n.Item.expected()
	case Object:
		if len(n.Fields) == 0 {
			return "an object with no fields"
		}
		return "an object with " + n.fieldNames()
	}
	if n.Type == AnyObject {
		return "an object"
	}
	switch params[n.Type].scalar {
	case intScalar:
		return "a whole number"
	case floatScalar:
		return "a number such as 7.5"
	case boolScalar:
		return "true or false"
	}
	return "text"
}
