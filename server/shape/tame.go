package shape

import (
	"regexp"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	dom "golang.org/x/net/html"
)

const (
	// maxIndent is how many lists and quotations may nest.
	maxIndent = 8
	// maxPadding is how many Markdown cells a table may take for each of its own.
	maxPadding = 16
)

// tame rewrites, as plain blocks, the structures whose Markdown can be vastly
// longer than their HTML. Any student can post such HTML: lines indented
// hundreds of times, or one cell that spans a million columns. It does the same
// for tables that Markdown cannot express, and rewrites what the converter would
// give another meaning. No text is lost.
func tame(_ converter.Context, doc *dom.Node) { tameBelow(doc, 0, false) }

// plainCell is the tag given to the cells of a table that is written as lines.
const plainCell = "plain-cell"

// tameBelow has plain set inside such a table.
func tameBelow(parent *dom.Node, indent int, plain bool) {
	for n := range parent.ChildNodes() {
		if n.Type == dom.CommentNode || n.Type == dom.ElementNode && unseen[n.Data] {
			// The converter would remove it and join the texts on either side,
			// which takes quadratic time when there are many.
			n.Type, n.Data, n.FirstChild, n.LastChild = dom.ElementNode, "span", nil, nil
		}
		if n.Type == dom.TextNode && strings.TrimSpace(n.Data) == "" {
			n.Data = strings.ReplaceAll(n.Data, "\u00A0", " ") // Editors fill empty paragraphs with it.
		}
		if n.Type != dom.ElementNode {
			continue
		}
		indent, plain := indent, plain
		switch n.Data {
		case "blockquote", "ul", "ol":
			if n.Data == "ol" && isRenumbered(n) {
				writeLabels(n)
				n.Data = "ul"
			}
			if indent++; indent > maxIndent {
				n.Data = "div"
			}
		case "table":
			if plain = indent > 0 || isInline(n) || holdsBlocks(n) || isSparse(n); !plain {
				flattenLists(n)
				squareUp(n)
			}
		case "summary", "center", "legend":
			n.Data = "div" // The converter would join their text to the next word.
		case "a":
			if !has(n, "href") { // The converter would link it to the site.
				n.Data = "span"
			}
		case "span":
			if m := meaningfulStyle.FindStringSubmatch(attribute(n, "style")); m != nil {
				n.Data = styleTags[m[1]+m[2]]
			}
		}
		switch {
		case plain && isCell(n):
			n.Data = plainCell
		case plain && (n.Data == "table" || n.Data == "tr"):
			n.Data = "div"
		}
		tameBelow(n, indent, plain)
	}
}

// Word processors strike out, raise and lower text with these styles.
var (
	meaningfulStyle = regexp.MustCompile(`text-decoration[^;]*(line-through)|vertical-align\s*:\s*(super|sub)\b`)
	styleTags       = map[string]string{"line-through": "del", "super": "sup", "sub": "sub"}
)

// unseen elements hold no text for a reader.
var unseen = words("script style link meta noscript")

// marks cannot be put around a Markdown table.
var marks = words("a b strong i em s del strike")

func isInline(table *dom.Node) bool {
	for n := range table.Ancestors() {
		if marks[n.Data] {
			return true
		}
	}
	return false
}

// blocks cannot be put in the cell of a Markdown table.
var blocks = words("table blockquote hr pre h1 h2 h3 h4 h5 h6")

func holdsBlocks(table *dom.Node) bool {
	for n := range table.Descendants() {
		if n.Type == dom.ElementNode && blocks[n.Data] || isList(n) && slices.ContainsFunc(slices.Collect(n.Descendants()), isList) {
			return true
		}
	}
	return false
}

func isList(n *dom.Node) bool { return n.Type == dom.ElementNode && (n.Data == "ul" || n.Data == "ol") }

// flattenLists rewrites the lists in a table's cells as lines.
func flattenLists(table *dom.Node) {
	for n := range table.Descendants() {
		if isList(n) {
			writeLabels(n)
			for _, item := range itemsOf(n) {
				item.Data = "div"
			}
			n.Data = "div"
		}
	}
}

// isSparse reports whether a table's grid would be mostly padding.
func isSparse(table *dom.Node) bool {
	var rows, cells, widest, spanned int64
	for row := range table.Descendants() {
		if row.Data != "tr" {
			continue
		}
		var width int64
		for cell := range row.ChildNodes() {
			if isCell(cell) {
				columns, down := span(cell, "colspan"), span(cell, "rowspan")
				cells, width, spanned = cells+1, width+columns, spanned+columns*down
			}
		}
		rows, widest = rows+1, max(widest, width)
	}
	return max(rows*widest, spanned) > maxPadding*cells
}
