package pages

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdown turns a model's text into HTML that fetches nothing. Text in Moodle can
// steer a model, and an address can carry data away, so an image is never loaded
// and only a link to a trusted place can be clicked. Any other is shown as text.
type markdown struct {
	trusted *regexp.Regexp
	tools   func() (goldmark.Markdown, *bluemonday.Policy)
}

// newMarkdown trusts the addresses that start with a prefix. Each ends in a slash.
func newMarkdown(prefixes ...string) *markdown {
	for i, prefix := range prefixes {
		prefixes[i] = regexp.QuoteMeta(prefix)
	}
	m := &markdown{trusted: regexp.MustCompile(`^(?:` + strings.Join(prefixes, "|") + `)[^\s\\]*$`)}
	m.tools = sync.OnceValues(func() (goldmark.Markdown, *bluemonday.Policy) { return m.converter(), m.policy() })
	return m
}

func (m *markdown) converter() goldmark.Markdown {
	// Without its parsers, HTML stays visible as the text that it is.
	isHTML := func(p util.PrioritizedValue) bool {
		return p.Value == any(parser.NewHTMLBlockParser()) || p.Value == any(parser.NewRawHTMLParser())
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), isHTML)...),
			parser.WithInlineParsers(slices.DeleteFunc(parser.DefaultInlineParsers(), isHTML)...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
			parser.WithASTTransformers(util.Prioritized(m, 0)),
		)),
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough, extension.Linkify),
		goldmark.WithRendererOptions(html.WithHardWraps()),
	)
}

func (m *markdown) policy() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements("p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "em", "strong", "del", "code", "pre", "blockquote",
		"ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td")
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	p.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("th", "td")
	p.AllowAttrs("href").Matching(m.trusted).OnElements("a")
	return p.AllowURLSchemes("http", "https").RequireNoReferrerOnLinks(true).AddTargetBlankToFullyQualifiedLinks(true)
}

// climbs matches a path that could leave its trusted prefix.
var climbs = regexp.MustCompile(`(?i)/(\.|%2e){2}|&#|&\w+;`)

func (m *markdown) trusts(address []byte) bool {
	return m.trusted.Match(address) && !climbs.Match(address)
}

// Transform writes out the address of each image and untrusted link. An automatic
// link already shows its own.
func (m *markdown) Transform(doc *ast.Document, source text.Reader, _ parser.Context) {
	texts := map[ast.Node]string{}
	_ = ast.Walk(doc, func(n ast.Node, _ bool) (ast.WalkStatus, error) { // The walker returns no error.
		switch n := n.(type) {
		case *ast.Image:
			texts[n] = " (" + string(n.Destination) + ")"
		case *ast.Link:
			if !m.trusts(n.Destination) {
				texts[n] = " (" + string(n.Destination) + ")"
			}
		case *ast.AutoLink:
			if !m.trusts(n.URL(source.Source())) {
				texts[n] = string(n.Label(source.Source()))
			}
		}
		return ast.WalkContinue, nil
	})
	for n, written := range texts {
		parent := n.Parent()
		for n.HasChildren() {
			parent.InsertBefore(parent, n, n.FirstChild())
		}
		parent.ReplaceChild(parent, n, ast.NewString([]byte(written)))
	}
}

func (m *markdown) html(source string) (string, error) {
	converter, policy := m.tools()
	var out bytes.Buffer
	err := converter.Convert([]byte(source), &out)
	return policy.Sanitize(out.String()), err
}
