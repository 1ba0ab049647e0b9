package edits

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A span is a range of bytes.
type span struct{ start, end int }

// A reading is a text as a reader takes it in: entities decoded, white space
// collapsed and markup gone. Each rune knows the bytes that it came from.
type reading struct {
	text []rune
	from []span
}

var straightQuotes = map[rune]rune{'‘': '\'', '’': '\'', '“': '"', '”': '"'}

func (r *reading) add(c rune, from span) {
	if unicode.IsSpace(c) {
		last := len(r.text) - 1
		if last < 0 {
			return
		} else if c = ' '; r.text[last] == ' ' {
			if at := &r.from[last]; at.start < at.end && at.end == from.start {
				at.end = from.end
			}
			return
		}
	} else if straight, ok := straightQuotes[c]; ok {
		c = straight
	}
	r.text, r.from = append(r.text, c), append(r.from, from)
}

// addText adds source[start:end], in which anything may be an entity if it is HTML.
func (r *reading) addText(source string, part span, isHTML bool) {
	for at := part.start; at < part.end; {
		c, size := utf8.DecodeRuneInString(source[at:part.end])
		text := string(c)
		if isHTML && c == '&' {
			if name := entity.FindString(source[at:part.end]); name != "" && utf8.RuneCountInString(html.UnescapeString(name)) == 1 {
				text, size = html.UnescapeString(name), len(name)
			}
		}
		for _, c := range text {
			r.add(c, span{at, at + size})
		}
		at += size
	}
}

var (
	entity = regexp.MustCompile(`^&#?\w{1,32};`)
	// inline elements do not part the words around them.
	inline = []atom.Atom{
		atom.A, atom.Abbr, atom.B, atom.Cite, atom.Code, atom.Del, atom.Em, atom.Font, atom.I, atom.Ins, atom.Kbd, atom.Mark,
		atom.S, atom.Small, atom.Span, atom.Strike, atom.Strong, atom.Sub, atom.Sup, atom.U, atom.Var, atom.Wbr,
	}
)

func readHTML(source string) (r reading) {
	tokens := html.NewTokenizer(strings.NewReader(source))
	for at, hidden := 0, false; ; {
		kind := tokens.Next()
		part := span{at, at + len(tokens.Raw())}
		switch at = part.end; kind {
		case html.ErrorToken:
			return r
		case html.TextToken:
			if !hidden {
				r.addText(source, part, true)
			}
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			name, _ := tokens.TagName()
			tag := atom.Lookup(name)
			if hidden = kind != html.EndTagToken && (tag == atom.Script || tag == atom.Style); !slices.Contains(inline, tag) {
				r.add(' ', span{part.start, part.start})
			}
		}
	}
}

func readPlain(text string) (r reading) {
	r.addText(text, span{0, len(text)}, false)
	return r
}

// markdownMarks are what results show in place of tags.
var markdownMarks = regexp.MustCompile("(?m)!\\[[^\\]]*\\]\\([^)]*\\)|\\]\\([^)]*\\)|^[ \\t]*(?:#{1,6}|[-*>]|\\d+\\.) |</?su[bp]>|~~|[*`\\[]")

func readMarkdown(text string) (r reading) {
	at := 0
	for _, mark := range markdownMarks.FindAllStringIndex(text, -1) {
		r.addText(text, span{at, mark[0]}, false)
		at = mark[1]
	}
	r.addText(text, span{at, len(text)}, false)
	return r
}

// trimmed drops the space at the end. There is none at the start.
func (r reading) trimmed() reading {
	if n := len(r.text); n > 0 && r.text[n-1] == ' ' {
		return reading{r.text[:n-1], r.from[:n-1]}
	}
	return r
}

// maxMatches are counted. More say nothing new, and take time.
const maxMatches = 100

// offsets returns where part starts in whole, overlaps included.
func offsets(whole, part string) (found []int) {
	for at := 0; part != "" && len(found) < maxMatches; at++ {
		i := strings.Index(whole[at:], part)
		if i < 0 {
			break
		}
		at += i
		found = append(found, at)
	}
	return found
}

// search returns the runes at which a passage starts.
func (r reading) search(passage []rune) []int {
	whole := string(r.text)
	found := offsets(whole, string(passage))
	for i, at := range found {
		found[i] = utf8.RuneCountInString(whole[:at])
	}
	return found
}

// An edit replaces bytes of a stored text.
type edit struct {
	span
	with string
}

func (e edit) apply(source string) string { return source[:e.start] + e.with + source[e.end:] }

// A match is a place where a passage stands. Its edit may be impossible.
type match struct {
	span
	edit edit
	err  error
}

// findExact returns the places where find stands in the stored bytes.
func findExact(source, find, replace string) (matches []match) {
	// No result shows the carriage returns that a browser saves.
	if !strings.Contains(source, find) && !strings.Contains(find, "\r") {
		find, replace = strings.ReplaceAll(find, "\n", "\r\n"), lineBreak.ReplaceAllString(replace, "\r\n")
	}
	for _, at := range offsets(source, find) {
		place := span{at, at + len(find)}
		matches = append(matches, match{span: place, edit: edit{place, replace}})
	}
	return matches
}

var (
	markup = regexp.MustCompile(`</?[a-zA-Z][^<>]*>|&#?\w+;`)
	// newMarkup would surely be meant as formatting, not as the characters.
	newMarkup = regexp.MustCompile(`(?i)</[a-z][a-z0-9]*>|<(?:br|hr|img)\b[^<>]*>|&(?:amp|nbsp|lt|gt|quot);|\*\*\S.*\*\*|\]\([^)\s]+\)`)
)

// findPassage returns the places where HTML reads as find, which may be plain
// text or Markdown. If there are none, find may be a piece of the HTML itself.
func findPassage(source, find, replace string) (matches []match) {
	page := readHTML(source)
	for _, read := range []func(string) reading{readPlain, readMarkdown} {
		passage := read(find).trimmed()
		for _, at := range page.search(passage.text) {
			from := page.from[at : at+len(passage.text)]
			m := match{span: span{from[0].start, from[len(from)-1].end}}
			m.edit, m.err = narrow(source, page, at, passage, find, replace)
			matches = append(matches, m)
		}
		if matches != nil {
			return matches
		}
	}
	matches = findExact(source, find, replace)
	if !markup.MatchString(find) { // It is inside a tag, as a link's address is.
		for i := range matches {
			matches[i].err = errors.New("the passage stands inside a tag, not in the text")
		}
	}
	return matches
}

// differing returns the part of find that replace changes, in whole words, and
// what takes its place.
func differing(find, replace string) (span, string) {
	old, new := words.FindAllString(find, -1), words.FindAllString(replace, -1)
	part := span{0, len(find)}
	for len(old) > 0 && len(new) > 0 && old[0] == new[0] {
		part.start += len(old[0])
		old, new = old[1:], new[1:]
	}
	for len(old) > 0 && len(new) > 0 && old[len(old)-1] == new[len(new)-1] {
		part.end -= len(old[len(old)-1])
		old, new = old[:len(old)-1], new[:len(new)-1]
	}
	return part, strings.Join(new, "")
}

var words = regexp.MustCompile(`(?s)[\pL\pN\pM]+|\s+|.`)

// narrow returns the edit for a passage that starts at a rune of the page. Only
// the words that differ are replaced, so that the tags among the others stay.
func narrow(source string, page reading, at int, passage reading, find, replace string) (edit, error) {
	part, with := differing(find, replace)
	if newMarkup.MatchString(with) || len(markdownMarks.FindAllString(replace, -1)) != len(markdownMarks.FindAllString(find, -1)) && passage.lacks(find) {
		return edit{}, errors.New("the replacement changes the formatting, which takes HTML")
	}
	first, _ := slices.BinarySearchFunc(passage.from, part.start, func(s span, offset int) int { return s.start - offset })
	end, _ := slices.BinarySearchFunc(passage.from, part.end, func(s span, offset int) int { return s.start - offset })
	changed := page.from[at+first : at+end]
	if strings.Join(strings.Fields(string(passage.text[first:end])), "") != strings.Join(strings.Fields(string(readPlain(find[part.start:part.end]).text)), "") {
		return edit{}, errors.New("the words that change include formatting or a link's address")
	}
	e := edit{with: textToHTML(with)}
	switch afterMark := first == 0 || passage.from[first-1].end < part.start && strings.TrimSpace(find[passage.from[first-1].end:part.start]) != ""; {
	case len(changed) > 0:
		e.span = span{changed[0].start, changed[len(changed)-1].end}
	case afterMark && at+first < len(page.from):
		e.span = span{page.from[at+first].start, page.from[at+first].start}
	case afterMark:
		e.span = span{len(source), len(source)}
	default:
		e.span = span{page.from[at+first-1].end, page.from[at+first-1].end}
	}
	for i, from := range changed {
		if from.start == from.end || i > 0 && from.start != changed[i-1].end {
			return edit{}, errors.New("the words that change have tags among them, which would be lost")
		}
	}
	// Space at the passage's ends was not matched, but goes if it is among what changes.
	if part.start == 0 && part.end > 0 && strings.TrimLeftFunc(find, unicode.IsSpace) != find && e.start > 0 && source[e.start-1] == ' ' {
		e.start--
	}
	if part.end == len(find) && part.start < part.end && strings.TrimRightFunc(find, unicode.IsSpace) != find && strings.HasPrefix(source[e.end:], " ") {
		e.end++
	}
	return e, nil
}

// lacks reports whether the reading has left out marks of the text that it is from.
func (r reading) lacks(text string) bool {
	return !slices.Equal(r.text, readPlain(text).trimmed().text)
}

// nearest returns the place of the longest start or end of find that the text has.
func nearest(page reading, find string) (place span, ok bool) {
	const shortest = 6
	passage, whole := readMarkdown(strings.ToLower(find)).trimmed().text, strings.Map(unicode.ToLower, string(page.text))
	best := shortest - 1
	for _, cut := range []func(n int) []rune{func(n int) []rune { return passage[:n] }, func(n int) []rune { return passage[len(passage)-n:] }} {
		low, high := 0, len(passage)
		for low < high {
			if middle := (low + high + 1) / 2; strings.Contains(whole, string(cut(middle))) {
				low = middle
			} else {
				high = middle - 1
			}
		}
		if low > best {
			at := utf8.RuneCountInString(whole[:strings.Index(whole, string(cut(low)))])
			best, place, ok = low, span{page.from[at].start, page.from[at+low-1].end}, true
		}
	}
	return place, ok
}

// excerpt quotes a place in a stored text with some of what is around it.
func excerpt(source string, place span, around int) string {
	start, end := max(place.start-around, 0), min(place.end+around, len(source))
	text := strings.ToValidUTF8(source[start:end], "")
	if start > 0 {
		text = "…" + text
	}
	if end < len(source) {
		text += "…"
	}
	return fmt.Sprintf("«%s»", text)
}
