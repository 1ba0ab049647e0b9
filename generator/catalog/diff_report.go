package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Summary gives the counts in one line.
func (c Changes) Summary() string {
	releases := printable("Moodle " + c.OldRelease + " to " + c.NewRelease)
	if c.Empty() {
		return releases + ": no changes."
	}
	changed := slices.CompactFunc(slices.Clone(c.Changed), func(a, b Change) bool { return a.Function == b.Function })
	return fmt.Sprintf("%s: %d added, %d removed, %d changed. Breaking changes: %d.",
		releases, len(c.Added), len(c.Removed), len(changed), c.Breaking())
}

// Text returns the report for a terminal, with the breaking changes first.
func (c Changes) Text() string {
	return c.report(reportStyle{heading: "\n%s:\n", function: "  %s\n", change: "    %s\n", quote: printable})
}

// Markdown returns the report for a pull request. Whatever a plugin wrote is in
// code spans, where it cannot become markup.
func (c Changes) Markdown() string {
	return c.report(reportStyle{heading: "\n## %s\n\n", function: "- %s\n", change: "  - %s\n", quote: func(s string) string {
		return "`" + strings.ReplaceAll(printable(s), "`", `\x60`) + "`"
	}})
}

type reportStyle struct {
	heading, function, change string
	quote                     func(string) string
}

func (c Changes) report(style reportStyle) string {
	var b strings.Builder
	b.WriteString(c.Summary() + "\n")
	names := func(title string, names []string) {
		if len(names) > 0 {
			fmt.Fprintf(&b, style.heading, title)
		}
		for _, name := range names {
			fmt.Fprintf(&b, style.function, style.quote(name))
		}
	}
	changes := func(title string, changes []Change) {
		if len(changes) > 0 {
			fmt.Fprintf(&b, style.heading, title)
		}
		for i, ch := range changes {
			if i == 0 || changes[i-1].Function != ch.Function {
				fmt.Fprintf(&b, style.function, style.quote(ch.Function))
			}
			fmt.Fprintf(&b, style.change, style.quote(strings.TrimPrefix(ch.Path+": "+ch.Detail, ": ")))
		}
	}
	names("Removed (breaking)", c.Removed)
	changes("Changed (breaking)", c.changed(true))
	names("Added", c.Added)
	changes("Changed (compatible)", c.changed(false))
	return b.String()
}

// printable escapes line breaks and a terminal's control codes.
func printable(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}
