// Package reference writes the catalogue for people to read.
package reference

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/shape"
)

// Item is a function's line in a listing.
type Item struct {
	Name       string         `json:"name"`
	Effect     catalog.Effect `json:"effect"`
	Role       catalog.Role   `json:"role"`
	Summary    string         `json:"summary"`
	Required   string         `json:"required,omitempty"`
	Reviewed   bool           `json:"reviewed"`
	Deprecated bool           `json:"deprecated,omitempty"`
}

// Items returns the entries' lines.
func Items(entries []catalog.Entry) []Item {
	items := make([]Item, len(entries))
	for i, e := range entries {
		items[i] = Item{e.Name, e.Effect, e.Role, e.Summary, shape.Signature(e.Function), e.Reviewed, e.Deprecated}
	}
	return items
}

// area is "core_course" for core_course_get_contents, and a plugin's own name.
func area(e catalog.Entry) string {
	if words := strings.SplitN(e.Name, "_", 3); e.Component == "moodle" && len(words) == 3 {
		return words[0] + "_" + words[1]
	}
	return e.Component
}

// WriteMarkdown writes a reference with one table for each area.
func WriteMarkdown(w io.Writer, entries []catalog.Entry) error {
	var b bytes.Buffer
	fmt.Fprintf(&b, "# Function reference\n\n%d functions. The role is the lowest that gets a function.\n", len(entries))
	entries = slices.SortedStableFunc(slices.Values(entries), func(x, y catalog.Entry) int { return cmp.Compare(area(x), area(y)) })
	for i, e := range entries {
		if i == 0 || area(e) != area(entries[i-1]) {
			fmt.Fprintf(&b, "\n## %s\n\n| Function | Effect | Role | What it does | Required arguments |\n|---|---|---|---|---|\n", markdownText(area(e)))
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", markdownText(e.Name), e.Effect, e.Role,
			markdownText(e.Summary+remarks(e)), markdownText(shape.Signature(e.Function)))
	}
	_, err := b.WriteTo(w)
	return err
}

// Underscores within words are left alone: Markdown gives them no meaning.
var markdownSyntax = regexp.MustCompile("[\\\\`*\\[\\]<>|&~]|\\b_|_\\b")

// markdownText keeps a plugin's text from becoming markup or ending its cell.
func markdownText(text string) string {
	return markdownSyntax.ReplaceAllString(oneLine(text), `\$0`)
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func remarks(e catalog.Entry) string {
	var text string
	if e.Deprecated {
		text += " (deprecated)"
	}
	if !e.Reviewed {
		text += " (not reviewed)"
	}
	return text
}

// WriteEntry writes one function in full, as plain text.
func WriteEntry(w io.Writer, e catalog.Entry) error {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s\n%s\n\nEffect: %s\nLowest role: %s\n", oneLine(e.Name), oneLine(e.Summary+remarks(e)), e.Effect, e.Role)
	if len(e.Capabilities) > 0 {
		fmt.Fprintf(&b, "Capabilities: %s\n", oneLine(strings.Join(e.Capabilities, ", ")))
	}
	b.WriteByte('\n')
	writeNode(&b, "Arguments", e.Params, "")
	b.WriteByte('\n')
	writeNode(&b, "Result", e.Returns, "")
	_, err := b.WriteTo(w)
	return err
}

func writeNode(b *bytes.Buffer, name string, n *catalog.Node, indent string) {
	if n == nil || n.Kind == catalog.Object && len(n.Fields) == 0 {
		fmt.Fprintf(b, "%s%s: none\n", indent, name)
		return
	}
	kind, inner := "", n
	for ; inner.Kind == catalog.List; inner = inner.Item {
		kind += "list of "
	}
	line := name + ": " + kind + cmp.Or(inner.Type, string(inner.Kind))
	if len(n.Default) > 0 && string(n.Default) != "null" {
		line += ", default " + string(n.Default)
	} else if n.Presence != catalog.Required {
		line += ", optional"
	}
	if n.Description != "" {
		line += ". " + n.Description
	}
	fmt.Fprintf(b, "%s%s\n", indent, oneLine(line))
	for _, field := range inner.Fields {
		writeNode(b, field.Name, field, indent+"  ")
	}
}
