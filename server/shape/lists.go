package shape

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	dom "golang.org/x/net/html"
)

var (
	listStyle  = regexp.MustCompile(`list-style(?:-type)?\s*:\s*([a-z-]+)`)
	styleTypes = map[string]string{
		"decimal": "1", "lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A", "lower-roman": "i", "upper-roman": "I",
	}
)

// numbering returns how an <ol> counts: "1", "a", "A", "i" or "I".
func numbering(list *dom.Node) string {
	kind := cmp.Or(attribute(list, "type"), "1")
	if m := listStyle.FindStringSubmatch(attribute(list, "style")); m != nil {
		return cmp.Or(styleTypes[m[1]], kind)
	}
	return kind
}

func itemsOf(list *dom.Node) (items []*dom.Node) {
	for n := range list.ChildNodes() {
		if n.Type == dom.ElementNode && n.Data == "li" {
			items = append(items, n)
		}
	}
	return items
}

// isRenumbered reports whether Markdown would give the items of an <ol> other
// labels than the page does. It knows only 1, 2, 3, and skips an empty item.
func isRenumbered(list *dom.Node) bool {
	for _, item := range itemsOf(list) {
		if has(item, "value") || isEmpty(item) {
			return true
		}
	}
	return numbering(list) != "1" || has(list, "reversed")
}

func isEmpty(item *dom.Node) bool {
	for n := range item.Descendants() {
		if n.Type == dom.TextNode && strings.TrimSpace(n.Data) != "" || has(n, "src") {
			return false
		}
	}
	return true
}

// writeLabels starts each item's text with the label that the page gives it.
func writeLabels(list *dom.Node) {
	items, kind := itemsOf(list), numbering(list)
	count, step := 1, 1
	if has(list, "reversed") {
		count, step = len(items), -1
	}
	if start, err := strconv.Atoi(attribute(list, "start")); err == nil {
		count = start
	}
	for _, item := range items {
		if value, err := strconv.Atoi(attribute(item, "value")); err == nil {
			count = value
		}
		label := "- "
		if list.Data == "ol" {
			label = numeral(count, kind) + ". "
		}
		count += step
		for first := firstContent(item); first != nil && first.Type == dom.ElementNode && (first.Data == "p" || first.Data == "div"); first = firstContent(item) {
			item = first
		}
		item.InsertBefore(&dom.Node{Type: dom.TextNode, Data: label}, item.FirstChild)
	}
}

func firstContent(parent *dom.Node) *dom.Node {
	for n := range parent.ChildNodes() {
		if n.Type != dom.TextNode || strings.TrimSpace(n.Data) != "" {
			return n
		}
	}
	return nil
}

func numeral(n int, kind string) (text string) {
	switch lower := strings.ToLower(kind); {
	case lower == "a" && n > 0:
		for ; n > 0; n = (n - 1) / 26 {
			text = string(rune('a'+(n-1)%26)) + text
		}
	case lower == "i" && n > 0 && n < 100:
		text = strings.Split(",x,xx,xxx,xl,l,lx,lxx,lxxx,xc", ",")[n/10] + strings.Split(",i,ii,iii,iv,v,vi,vii,viii,ix", ",")[n%10]
	default:
		return strconv.Itoa(n)
	}
	if kind == "A" || kind == "I" {
		return strings.ToUpper(text)
	}
	return text
}
