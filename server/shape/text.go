package shape

import (
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// textKind says whether a string may hold markup.
type textKind int

const (
	// literal strings are identifiers, addresses and data: every byte counts.
	literal textKind = iota
	// prose is for people, and Moodle may have rendered it as HTML.
	prose
)

// Moodle's FORMAT_ constants.
const (
	formatAuto     = 0
	formatHTML     = 1
	formatPlain    = 2
	formatMarkdown = 4
	formatUnknown  = -1
)

// literalEndings end the names of fields that Moodle declares as text but that
// are compared or passed back byte for byte.
var literalEndings = []string{
	"idnumber", "username", "email", "password", "token", "key", "hash", "url", "filename", "filepath", "raw", "rawname",
}

func textKindOf(n *catalog.Node, name string) textKind {
	switch n.Type {
	case "raw", "raw_trimmed", "text", "notags", "cleanhtml", "clean", "multilang":
	default:
		return literal
	}
	for _, ending := range literalEndings {
		if strings.HasSuffix(name, ending) {
			return literal
		}
	}
	return prose
}

// formatOf returns the field of object that gives the format of its field name.
func formatOf(object *catalog.Node, name string) string {
	if n := object.Field(name + "format"); n != nil && n.Kind == catalog.Value {
		return n.Name
	}
	if n := object.Field("format"); n != nil && n.Type == "int" && (name == "text" || name == "content" || name == "description") {
		return n.Name
	}
	return ""
}

var (
	// htmlTag tells markup from comparisons such as "a<b and c>d".
	htmlTag = regexp.MustCompile(`(?i)</[a-z][a-z0-9]*>|<(?:br|hr|p)\s*/?>|<[a-z][a-z0-9]*\s+[a-z-]+=["']`)
	entity  = regexp.MustCompile(`&(?:[a-zA-Z][a-zA-Z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});`)
)

// text returns a string of field f as Markdown in the user's language.
func (v *viewer) text(f *field, s string, siblings map[string]any) string {
	if f.text == literal || !strings.ContainsAny(s, "<&{") {
		return s
	}
	format := formatUnknown
	switch n := siblings[f.format].(type) {
	case int64:
		format = int(n)
	case string:
		if len(n) == 1 && n[0] >= '0' && n[0] <= '4' {
			format = int(n[0] - '0')
		}
	}
	if format == formatUnknown && (s[0] == '{' || s[0] == '[') && json.Valid([]byte(s)) {
		return s
	}
	s = resolveLanguages(s, v.Lang)
	switch {
	case format == formatPlain || format == formatMarkdown:
		return s
	case !strings.Contains(s, "<") || !strings.HasPrefix(s, "<p>") && !htmlTag.MatchString(s):
		return unescape(s)
	case format == formatAuto:
		s = strings.ReplaceAll(strings.ReplaceAll(s, ">\n", "> "), "\n", "<br>")
	}
	return markdown(s, v.SiteURL)
}

// unescape decodes complete entities only, so "?a=1&copy=2" stays as it is.
func unescape(s string) string {
	if !strings.Contains(s, "&") {
		return s
	}
	return entity.ReplaceAllStringFunc(s, func(name string) string {
		// A semicolon that is left over means that only a prefix was an entity.
		if text := html.UnescapeString(name); text == ";" || !strings.HasSuffix(text, ";") {
			return text
		}
		return name
	})
}

// cut returns at most the first n characters of s, ending at a word if one is
// near, and how many characters are left.
func cut(s string, n int) (start string, rest int) {
	for i := range s {
		if n--; n < 0 {
			if space := strings.LastIndexFunc(s[:i], unicode.IsSpace); space > 0 && i-space < 20 {
				i = space
			}
			return s[:i], utf8.RuneCountInString(s[i:])
		}
	}
	return s, 0
}
