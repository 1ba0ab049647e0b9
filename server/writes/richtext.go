package writes

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
	"golang.org/x/net/html"
)

const formatHTML = 1

// wantText is [gateway.Plan.Want] for rich text. It asks for confirmation if the
// new text loses something that the old one has.
func wantText(p *gateway.Plan, ref gateway.Ref, field string, before, after gateway.Value) {
	p.Want(ref, field, after)
	switch {
	case before.Stored == after.Stored:
		return
	case strings.TrimSpace(after.Stored) == "" && strings.TrimSpace(before.Stored) != "":
		p.Warn(ref, "this erases the %s %s", field, before.Shown)
		return
	}
	warnOfLoss(p, ref, field, before, after)
	alreadyLiteral := before.Extra == formatHTML && looksLikeMarkdown(before.Stored)
	if after.Extra == formatHTML && looksLikeMarkdown(after.Stored) && !alreadyLiteral {
		p.Warn(ref, "the new %s looks like Markdown, but it is stored as HTML, so readers would see the marks themselves. Send HTML", field)
	}
}

func warnOfLoss(p *gateway.Plan, ref gateway.Ref, field string, before, after gateway.Value) {
	if lost := lostMarkup(before.Stored, after.Stored); lost != nil {
		p.Warn(ref, "the new %s drops %s. To keep them, edit the stored text, which raw shows", field, strings.Join(lost, ", "))
	}
}

var (
	mlang        = regexp.MustCompile(`(?i)\{\s*mlang\s+([a-z0-9_, -]+?)\s*\}`)
	storedFile   = regexp.MustCompile(`@@PLUGINFILE@@/([^\s"'<>?#]+)`)
	code         = regexp.MustCompile(`(?is)<(pre|code)\b.*?</(pre|code)>`)
	markdownMark = regexp.MustCompile("(?m)(^|[\\s>(])\\*\\*[^*\\s][^*\\n]*\\*\\*|^#{1,6} \\S|\\[[^\\]\\n]+\\]\\((https?://|/|@@)[^)\\s]*\\)|^\\s*([-*]|\\d+\\.) \\S.*\\n\\s*([-*]|\\d+\\.) \\S|^\\|? *:?-{3,}:? *\\||^```")
)

func looksLikeMarkdown(s string) bool { return markdownMark.MatchString(code.ReplaceAllString(s, "")) }

// elements names the tags that people know by another word. Tags with the same
// name replace each other without loss, and those with none carry no meaning.
var elements = map[string]string{
	"p": "", "br": "", "span": "", "div": "", "li": "", "tr": "", "td": "", "tbody": "", "thead": "", "source": "", "img": "",
	"b": "bold", "strong": "bold", "i": "italics", "em": "italics", "u": "underlining", "a": "links",
	"ul": "lists", "ol": "numbered lists", "table": "tables", "th": "table headings",
	"h1": "headings", "h2": "headings", "h3": "headings", "h4": "headings", "h5": "headings", "h6": "headings",
}

// markup lists what a text has beside its words. Translations are counted, since
// losing one passage of a language is a loss. All else counts once: removing one
// bold word of several is an ordinary edit.
func markup(s string) map[string]int {
	found := map[string]int{}
	for _, match := range mlang.FindAllStringSubmatch(s, -1) {
		found["text in the language "+strings.ToLower(match[1])]++
	}
	for _, match := range storedFile.FindAllStringSubmatch(s, -1) {
		found["the embedded file "+match[1]] = 1
	}
	for tokens := html.NewTokenizer(strings.NewReader(s)); tokens.Next() != html.ErrorToken; {
		tag := tokens.Token()
		if tag.Type != html.StartTagToken && tag.Type != html.SelfClosingTagToken {
			continue
		}
		if name, known := elements[tag.Data]; !known {
			found["<"+tag.Data+"> elements"] = 1
		} else if name != "" {
			found[name] = 1
		}
		for _, a := range tag.Attr {
			switch {
			case a.Key == "lang":
				found["text in the language "+strings.ToLower(a.Val)]++
			case a.Key == "src" && !storedFile.MatchString(a.Val):
				found["the embedded "+tag.Data+" "+text(a.Val).Shown] = 1
			case a.Key == "class":
				for class := range strings.FieldsSeq(a.Val) {
					found["the class "+class] = 1
				}
			case a.Key == "style":
				for rule := range strings.SplitSeq(strings.ToLower(strings.Join(strings.Fields(a.Val), "")), ";") {
					// Moodle's older editor puts the default alignment on every paragraph.
					if rule != "" && rule != "text-align:left" {
						found["the style "+rule] = 1
					}
				}
			}
		}
	}
	return found
}

const maxLosses = 6

// lostMarkup names what before has and after lacks.
func lostMarkup(before, after string) []string {
	had, has := markup(before), markup(after)
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(had)), func(name string) bool { return has[name] >= had[name] })
	// Files and languages matter most.
	minor := func(name string) int {
		if strings.HasPrefix(name, "the embedded") || strings.HasPrefix(name, "text in") {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(lost, func(a, b string) int { return minor(a) - minor(b) })
	switch more := len(lost) - maxLosses; {
	case len(lost) == 0:
		return nil
	case more > 0:
		return append(lost[:maxLosses], fmt.Sprintf("%d more", more))
	}
	return lost
}
