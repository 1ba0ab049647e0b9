package questions

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

var (
	declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*\?>`)
	encodingOf  = regexp.MustCompile(`^\s*<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]+)`)
)

// declaredEncoding decodes XML that names its encoding. Text that was pasted or
// saved again keeps the declaration, but has become UTF-8.
func declaredEncoding(data []byte) transform.Transformer {
	if match := encodingOf.FindSubmatch(data); match != nil && !utf8.Valid(data) {
		encoding, err := htmlindex.Get(string(match[1]))
		if name, _ := htmlindex.Name(encoding); err == nil && !strings.HasPrefix(name, "utf-") {
			return encoding.NewDecoder()
		}
	}
	return transform.Nop
}

// standardTypes are the question types that come with Moodle, as files name them.
var standardTypes = strings.Fields(`calculated calculatedmulti calculatedsimple cloze ddimageortext ddmarker ddwtos description
	essay gapselect match matching multianswer multichoice numerical ordering randomsamatch shortanswer truefalse`)

func readXML(text string) (set Set, err error) {
	// The declaration may name another encoding, or stand after blank lines.
	head := declaration.FindString(text)
	set.Text = text[len(head):]
	skipped := strings.Count(head, "\n")
	decoder := xml.NewDecoder(strings.NewReader(set.Text))
	depth, roots := 0, 0
	for {
		token, err := decoder.Token()
		line, _ := decoder.InputPos()
		line += skipped
		if errors.Is(err, io.EOF) {
			set.Text = strings.TrimSpace(set.Text) + "\n"
			return set, nil
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; depth == 1 {
				roots++
			}
			err = set.element(token, depth, roots, line)
		case xml.EndElement:
			depth--
		case xml.CharData:
			if depth == 0 && len(bytes.Trim(token, " \t\n")) > 0 {
				line -= bytes.Count(bytes.TrimLeft(token, " \t\n"), []byte("\n"))
				err = errors.New("there is text outside <quiz>")
			}
		case xml.ProcInst:
			if strings.EqualFold(token.Target, "xml") {
				err = errors.New("<?xml ...?> may stand only at the start: import joined files one at a time")
			}
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			err = fmt.Errorf("%.200s (HTML, & and < in a text belong inside <![CDATA[ ]]>)", syntax.Msg)
		}
		if err != nil {
			return Set{}, fmt.Errorf("the XML is malformed at line %d: %w", line, err)
		}
	}
}

const maxDepth = 64

func (s *Set) element(e xml.StartElement, depth, roots, line int) error {
	switch name := e.Name.Local; {
	case depth > maxDepth:
		return fmt.Errorf("elements are nested more than %d deep", maxDepth)
	case depth == 1 && (name != "quiz" || roots > 1):
		return fmt.Errorf("one <quiz> must enclose all the questions, but here is <%.40s>", name)
	case depth == 2 && name == "question":
		kind := attribute(e, "type")
		if kind == "category" {
			break
		}
		s.Count++
		if !slices.Contains(standardTypes, kind) {
			s.Suspects.add(line, "the question type %.40q does not come with Moodle, and this site may lack it", kind)
		}
	case depth == 3 && name == "answer":
		s.checkGrade(line, attribute(e, "fraction"))
	}
	return nil
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
