package shape

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// simpleMarkdown converts HTML that has nothing but paragraphs and flat lists of
// plain, bold and italic text. That is most of what Moodle holds, and needs no
// parse tree. It gives what the converter would, or false.
func simpleMarkdown(source string) (string, bool) {
	var blocks []string
	afterList := false
	for source != "" {
		text, tag, rest, ok := inline(source)
		if text != "" {
			blocks, afterList = append(blocks, text), false
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(tag, "/"), " ")
		switch {
		case !ok:
		case tag == "":
		case (tag == "ul" || tag == "ol") && !afterList:
			text, rest, ok = flatList(tag, rest)
			blocks, afterList = append(blocks, text), true
		default:
			ok = (name == "p" || name == "div") && strings.Count(tag, `"`)%2 == 0 && !strings.Contains(tag, "'")
		}
		if !ok {
			return "", false
		}
		source = rest
	}
	return strings.Join(blocks, "\n\n"), true
}

var emphasis = map[string]string{"b": "**", "strong": "**", "i": "*", "em": "*"}

// inline converts the text up to the first tag that is not emphasis. It returns
// that tag without its brackets, or "" at the end, and what follows.
func inline(source string) (text, tag, rest string, ok bool) {
	var line strings.Builder
	for marked := false; ; marked = true {
		before, after, found := strings.Cut(source, "<")
		line.WriteString(html.UnescapeString(before))
		tag, rest, ok = strings.Cut(after, ">")
		mark := emphasis[tag]
		if !ok || mark == "" {
			ok = (!found || ok && tag != "") && !strings.ContainsFunc(line.String(), unusual)
			return strings.Join(strings.Fields(line.String()), " "), tag, rest, ok
		}
		inner, after, _ := strings.Cut(rest, "<")
		inner = html.UnescapeString(inner)
		source, ok = strings.CutPrefix(after, "/"+tag+">")
		// The converter joins marks that touch, and moves spaces out of them.
		if !ok || marked && strings.TrimSpace(html.UnescapeString(before)) == "" || inner == "" || inner != strings.TrimSpace(inner) {
			return "", "", "", false
		}
		line.WriteString(mark + inner + mark)
	}
}

// unusual characters are those that the parser drops, that the converter uses as
// marks, or that it does not take for white space.
func unusual(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r'
	}
	return unicode.IsSpace(r) || r == '\uF002' || r == '\uFDD0' || r == '\uFDD1'
}

// flatList converts the items that follow a list's opening tag.
func flatList(kind, source string) (text, rest string, ok bool) {
	var items []string
	for {
		source = strings.TrimSpace(source)
		if rest, ok := strings.CutPrefix(source, "</"+kind+">"); ok {
			// The converter pads the numbers of a longer list.
			return strings.Join(items, "\n"), rest, len(items) > 0 && (kind == "ul" || len(items) < 10)
		}
		if source, ok = strings.CutPrefix(source, "<li>"); !ok {
			return "", "", false
		}
		var tag string
		if text, tag, source, ok = inline(source); !ok || text == "" || tag != "/li" {
			return "", "", false
		}
		bullet := "- "
		if kind == "ol" {
			bullet = strconv.Itoa(len(items)+1) + ". "
		}
		items = append(items, bullet+text)
	}
}
