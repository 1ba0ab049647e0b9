package shape

import (
	"slices"
	"strings"
	"sync"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	basic "github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	dom "golang.org/x/net/html"
)

// The converter writes < and > as entities, for the sake of browsers. Models
// read "x < 5" better, so the two pass through it as Unicode noncharacters.
var (
	hideAngles = strings.NewReplacer("<", "\uFDD0", ">", "\uFDD1")
	showAngles = strings.NewReplacer("\uFDD0", "<", "\uFDD1", ">", "\u00A0", " ", "  \n", "\n")
)

var htmlConverter = sync.OnceValue(func() *converter.Converter {
	c := converter.NewConverter(
		converter.WithEscapeMode(converter.EscapeModeDisabled),
		converter.WithPlugins(
			basic.NewBasePlugin(),
			commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false)),
			strikethrough.NewStrikethroughPlugin(),
			table.NewTablePlugin(
				table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
				table.WithHeaderPromotion(true),
				table.WithPresentationTables(true),
			),
		),
	)
	c.Register.PreRenderer(tame, converter.PriorityEarly-1)
	c.Register.TextTransformer(func(_ converter.Context, s string) string { return hideAngles.Replace(s) }, converter.PriorityEarly)
	for _, tag := range []string{"sup", "sub"} {
		c.Register.RendererFor(tag, converter.TagTypeInline, renderTag, converter.PriorityEarly)
	}
	for _, tag := range []string{"iframe", "video", "audio", "embed", "object"} {
		c.Register.RendererFor(tag, converter.TagTypeInline, renderMedia, converter.PriorityEarly)
	}
	for _, tag := range []string{plainCell, "option"} {
		c.Register.RendererFor(tag, converter.TagTypeInline, renderSpaced, converter.PriorityLate)
	}
	c.Register.Renderer(renderMath, converter.PriorityEarly)
	c.Register.RendererFor("td", converter.TagTypeBlock, renderCell, converter.PriorityEarly)
	c.Register.TagType("textarea", converter.TagTypeBlock, converter.PriorityEarly)
	c.Register.RendererFor("input", converter.TagTypeInline, renderInput, converter.PriorityEarly)
	c.Register.RendererFor("img", converter.TagTypeInline, renderInlineImage, converter.PriorityEarly)
	return c
})

// Markdown converts a whole HTML document as [View] converts a text.
func Markdown(document string) string { return convert(document, "") }

// markdown converts HTML. What the converter cannot read is returned as it is.
func markdown(source, siteURL string) string {
	if text, ok := simpleMarkdown(source); ok {
		return text
	}
	return convert(source, siteURL)
}

func convert(source, siteURL string) string {
	if multiplies(source) {
		return source
	}
	text, err := htmlConverter().ConvertString(source, converter.WithDomain(siteURL))
	if err != nil {
		return source
	}
	return strings.TrimSpace(showAngles.Replace(text))
}

// renderTag keeps a tag that Markdown lacks: without it, 10<sup>2</sup> is 102.
func renderTag(ctx converter.Context, w converter.Writer, n *dom.Node) converter.RenderStatus {
	_, _ = w.WriteString("<" + n.Data + ">")
	ctx.RenderChildNodes(ctx, w, n)
	_, _ = w.WriteString("</" + n.Data + ">")
	return converter.RenderSuccess
}

// renderMath keeps MathML's tags: without them, a half is 12.
func renderMath(ctx converter.Context, w converter.Writer, n *dom.Node) converter.RenderStatus {
	if n.Type != dom.ElementNode || n.Namespace != "math" {
		return converter.RenderTryNext
	}
	return renderTag(ctx, w, n)
}

// renderSpaced keeps apart the choices of a menu, and the cells of a table that
// is too intricate for Markdown.
func renderSpaced(ctx converter.Context, w converter.Writer, n *dom.Node) converter.RenderStatus {
	if has(n, "selected") {
		_, _ = w.WriteString("[x] ")
	}
	ctx.RenderChildNodes(ctx, w, n)
	if n.NextSibling != nil {
		_, _ = w.WriteString(" | ")
	}
	return converter.RenderSuccess
}

// renderInput shows what a form holds: in a quiz attempt, the student's answer.
func renderInput(_ converter.Context, w converter.Writer, n *dom.Node) converter.RenderStatus {
	switch attribute(n, "type") {
	case "radio", "checkbox":
		if has(n, "checked") {
			_, _ = w.WriteString("[x] ")
		} else {
			_, _ = w.WriteString("[ ] ")
		}
	case "", "text", "number":
		_, _ = w.WriteString("[" + attribute(n, "value") + "]")
	}
	return converter.RenderSuccess
}

// renderMedia links to an embedded video or page, which would otherwise vanish.
func renderMedia(ctx converter.Context, w converter.Writer, n *dom.Node) converter.RenderStatus {
	address := sourceOf(n)
	for child := n.FirstChild; child != nil && address == ""; child = child.NextSibling {
		if child.Data != "track" { // That is its subtitles.
			address = sourceOf(child)
		}
	}
	if address == "" {
		return converter.RenderTryNext
	}
	if strings.HasPrefix(address, "data:") {
		_, _ = w.WriteString("[embedded " + n.Data + "]")
	} else {
		_, _ = w.WriteString("[embedded " + n.Data + "](" + ctx.AssembleAbsoluteURL(ctx, n.Data, address) + ")")
	}
	return converter.RenderSuccess
}

// renderInlineImage names an image that was pasted in as data, in place of
// pages of base64.
func renderInlineImage(_ converter.Context, w converter.Writer, n *dom.Node) converter.RenderStatus {
	if !strings.HasPrefix(sourceOf(n), "data:") {
		return converter.RenderTryNext
	}
	_, _ = w.WriteString(strings.TrimSpace("[embedded image "+attribute(n, "alt")) + "]")
	return converter.RenderSuccess
}

func sourceOf(n *dom.Node) string {
	if src := attribute(n, "src"); src != "" {
		return src
	}
	return attribute(n, "data")
}

func has(n *dom.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a dom.Attribute) bool { return a.Key == name })
}

func attribute(n *dom.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}
