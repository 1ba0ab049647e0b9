package shape

import (
	"strings"

	dom "golang.org/x/net/html"
)

const (
	// elementCost is about what an element weighs beside the text of its tag.
	elementCost = 50
	// maxReopening is how many times its own length a text may make the parser copy.
	maxReopening = 64
	// shortText is too short to make the parser copy much.
	shortText = 512
)

var (
	// An HTML parser opens each of these that was left unclosed again in every later block.
	reopened = words("a b big code em font i nobr s small strike strong tt u")
	void     = words("area br col embed hr img input link meta source track wbr")
)

// multiplies reports whether parsing source could take memory out of all proportion
// to it: a few hundred unclosed marks, or one long link, before thousands of
// paragraphs. It takes a mark as closed only if all within it is, so it errs high.
func multiplies(source string) bool {
	if len(source) <= shortText {
		return false
	}
	type element struct {
		name string
		cost int
	}
	var open []element
	var unclosed, copied int
	for tags := dom.NewTokenizer(strings.NewReader(source)); copied <= maxReopening*len(source); {
		kind := tags.Next()
		if kind == dom.ErrorToken {
			return false
		}
		if kind == dom.TextToken {
			copied += unclosed
			continue
		}
		size := len(tags.Raw())
		name, _ := tags.TagName()
		switch last := len(open) - 1; {
		case kind == dom.EndTagToken:
			if last >= 0 && open[last].name == string(name) {
				unclosed, open = unclosed-open[last].cost, open[:last]
			}
		case reopened[string(name)]:
			unclosed, open = unclosed+elementCost+size, append(open, element{string(name), elementCost + size})
			copied += unclosed
		case name != nil:
			if copied += unclosed; !void[string(name)] {
				open = append(open, element{name: string(name)})
			}
			tags.NextIsNotRawText() // Within SVG it is not.
		}
	}
	return true
}
