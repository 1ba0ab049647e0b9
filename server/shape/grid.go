package shape

import (
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	dom "golang.org/x/net/html"
)

// These stand where a merged cell continues. A blank would read as an empty cell.
const (
	sameAsLeft  = "←"
	sameAsAbove = "↑"
)

func isCell(n *dom.Node) bool {
	return n.Type == dom.ElementNode && (n.Data == "td" || n.Data == "th")
}

func span(cell *dom.Node, name string) int64 {
	n, _ := strconv.ParseInt(attribute(cell, name), 10, 32)
	return min(max(n, 1), 1<<20)
}

// squareUp gives a table one plain cell for each place in its grid. The converter
// misplaces the cells around merged ones, and moves any row with a <th> to the top.
func squareUp(table *dom.Node) {
	for section := range table.ChildNodes() {
		var covered []int64 // for each column, how many rows a cell above has yet to fill
		for row := range section.ChildNodes() {
			if row.Type == dom.ElementNode && row.Data == "tr" {
				covered = squareUpRow(row, covered)
			}
		}
	}
}

func squareUpRow(row *dom.Node, covered []int64) []int64 {
	column := 0
	fill := func(mark string, before *dom.Node) {
		cell := &dom.Node{Type: dom.ElementNode, Data: "td"}
		cell.AppendChild(&dom.Node{Type: dom.TextNode, Data: mark})
		row.InsertBefore(cell, before)
	}
	for _, cell := range slices.Collect(row.ChildNodes()) {
		if !isCell(cell) {
			continue
		}
		for ; column < len(covered) && covered[column] > 0; column++ {
			covered[column]--
			fill(sameAsAbove, cell)
		}
		for i := range span(cell, "colspan") {
			if i > 0 {
				fill(sameAsLeft, cell.NextSibling)
			}
			if column == len(covered) {
				covered = append(covered, 0)
			}
			covered[column] = span(cell, "rowspan") - 1
			column++
		}
		cell.Data, cell.Attr = "td", nil
	}
	for next := column; next < len(covered); next++ {
		if covered[next] == 0 {
			continue
		}
		for ; column < next; column++ {
			fill("", nil)
		}
		covered[next]--
		fill(sameAsAbove, nil)
		column++
	}
	return covered
}

// renderCell keeps a cell on one line, and its own bars from ending it.
func renderCell(ctx converter.Context, w converter.Writer, n *dom.Node) converter.RenderStatus {
	var content strings.Builder
	ctx.RenderChildNodes(ctx, &content, n)
	var lines []string
	for line := range strings.Lines(content.String()) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, strings.ReplaceAll(line, "|", `\|`))
		}
	}
	_, _ = w.WriteString(strings.Join(lines, "<br>"))
	return converter.RenderSuccess
}
