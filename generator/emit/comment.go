package emit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/dave/jennifer/jen"
)

// comment adds a doc comment of the paragraphs that are not empty. It is the
// only way that text reaches a comment. Each paragraph must start with our own
// words, so that a plugin's cannot pass for "Deprecated:".
func comment(g *jen.Group, paragraphs ...string) {
	first := true
	for _, paragraph := range paragraphs {
		// This covers line ends, byte order marks and changes of writing direction.
		text := strings.FieldsFunc(strings.ToValidUTF8(paragraph, " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
		if len(text) > 0 && !first {
			g.Comment("//")
		}
		for len(text) > 0 {
			n, width := 1, len(text[0])
			// No line may start like a directive, such as "+build" or "nolint:all".
			for n < len(text) && (width+1+len(text[n]) <= 77 || strings.HasPrefix(text[n], "+") || strings.Contains(text[n], "lint")) {
				width += 1 + len(text[n])
				n++
			}
			g.Comment("// " + strings.Join(text[:n], " "))
			text, first = text[n:], false
		}
	}
}

var effectNotes = map[catalog.Effect]string{
	catalog.Read:        "read",
	catalog.Write:       "write",
	catalog.Destructive: "destructive",
	catalog.Never:       "never served to assistants",
}

func (w *wrapper) doc() []string {
	opening := fmt.Sprintf("%s calls %s.", w.name, w.Name)
	effect := "Effect: " + effectNotes[w.Effect]
	if w.Reviewed {
		opening += " " + sentence(w.Summary)
	} else {
		effect += " (assumed, as the function is not reviewed)"
	}
	if len(w.Actions()) > 0 {
		effect += " or more, depending on the action"
	}
	effect += "."
	if len(w.Capabilities) > 0 {
		effect += " Capabilities: " + strings.Join(w.Capabilities, ", ") + "."
	}
	doc := []string{opening, described("Description: ", w.Description), effect}
	switch {
	case w.Returns != nil && w.result == nil:
		doc = append(doc, "Moodle reports failure as a list of warnings, which is returned as a [rest.Error].")
	case w.result != nil && w.result.object == nil:
		doc = append(doc, described("Result: ", w.Returns.Description))
	}
	if w.Deprecated {
		doc = append(doc, "Deprecated: Moodle has deprecated this function, and a later release will remove it.")
	}
	return doc
}

func (o *object) doc() string {
	if o.isParams() {
		return fmt.Sprintf("%s holds the arguments of [%s].", o.name, o.owner.name)
	}
	function, rest, _ := strings.Cut(o.path, " ")
	side, path, _ := strings.Cut(rest, " ")
	if path == "" {
		return fmt.Sprintf("%s is returned by %s.", o.name, function)
	}
	return fmt.Sprintf("%s is found at %s in the %s of %s.", o.name, strings.ReplaceAll(path, " ", "."), side, function)
}

// doc is empty where the declaration says all that is known.
func (v *value) doc(input bool) string {
	var notes []string
	if input {
		var compact bytes.Buffer
		switch {
		case !v.optional:
			notes = append(notes, "Required.")
		case json.Compact(&compact, v.Default) == nil && compact.String() != "null":
			notes = append(notes, "Default: "+compact.String()+".")
		default:
			notes = append(notes, "Optional.")
		}
		scalar := v
		for scalar.item != nil {
			scalar = scalar.item
		}
		if scalar.Kind == catalog.Value && scalar.scalarType() == "string" && scalar.Type != "raw" && scalar.Type != "" {
			notes = append(notes, "PARAM_"+strings.ToUpper(scalar.Type)+".")
		}
	}
	return strings.Join(append(notes, described(v.goName+": ", v.Description)), " ")
}

func described(label, description string) string {
	if strings.TrimSpace(description) == "" {
		return ""
	}
	return label + sentence(description)
}

func sentence(text string) string {
	text = strings.TrimSpace(text)
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".?!") {
		return text
	}
	return text + "."
}
