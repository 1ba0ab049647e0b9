package document

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// markup returns the text of a part of a Word or PowerPoint document, which
// name their paragraphs, runs and tables alike. headings gives styles' levels.
func markup(d *xml.Decoder, headings map[string]int) (string, error) {
	w := writer{headings: headings}
	for {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return string(bytes.TrimSpace(w.out)), nil
		}
		switch t := token.(type) {
		case xml.StartElement:
			if unseen(t) {
				err = d.Skip()
			} else {
				w.start(t)
			}
		case xml.EndElement:
			w.end(t.Name.Local)
		case xml.CharData:
			if w.inText {
				w.write(string(t))
			}
		}
		if err != nil {
			return "", err
		}
	}
}

// unseen reports whether an element holds nothing that a reader would see once.
func unseen(e xml.StartElement) bool {
	switch e.Name.Local {
	case "Fallback", "del", "moveFrom", "pPrChange", "rPrChange", "tabs", "tabLst":
		return true
	case "fld":
		return attribute(e, "type") == "slidenum"
	case "footnote", "endnote":
		return attribute(e, "type") != "" // A separator line.
	}
	return false
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

type writer struct {
	headings map[string]int
	out      []byte
	// lead goes before the paragraph's first text.
	lead string
	// script is "sup" or "sub" in a raised or lowered run.
	script string
	inText bool
	cells  int // How deep in table cells.
}

func (w *writer) write(text string) {
	if w.script != "" {
		text = "<" + w.script + ">" + text + "</" + w.script + ">"
	}
	w.out, w.lead = append(append(w.out, w.lead...), text...), ""
}

// separate ends a line, or within a table's cell a word.
func (w *writer) separate() {
	end := byte('\n')
	if w.cells > 0 {
		end = ' '
	}
	if len(w.out) > 0 && w.out[len(w.out)-1] != end {
		w.out = append(w.out, end)
	}
}

// mathBrackets keep an equation's parts from running together: ½ is not 12.
var mathBrackets = map[string][2]string{
	"num": {"(", ")"}, "den": {"/(", ")"}, "sup": {"^(", ")"}, "sub": {"_(", ")"}, "rad": {"√(", ")"}, "d": {"(", ")"}, "deg": {"", " "},
}

func (w *writer) start(e xml.StartElement) {
	switch name := e.Name.Local; name {
	case "t":
		w.inText = true
	case "r":
		w.script = ""
	case "tab":
		w.write("\t")
	case "noBreakHyphen":
		w.write("-")
	case "br", "cr", "txbxContent":
		w.separate()
	case "pStyle":
		if level := w.headings[attribute(e, "val")]; level > 0 && w.cells == 0 {
			w.lead = strings.Repeat("#", level) + " "
		}
	case "numPr":
		if w.lead == "" {
			w.lead = "- "
		}
	case "vertAlign":
		w.script = map[string]string{"superscript": "sup", "subscript": "sub"}[attribute(e, "val")]
	case "rPr":
		if shift := attribute(e, "baseline"); strings.HasPrefix(shift, "-") {
			w.script = "sub"
		} else if strings.Trim(shift, "0%") != "" {
			w.script = "sup"
		}
	case "footnoteReference", "endnoteReference":
		w.script = ""
		w.write("[^" + name[:1] + attribute(e, "id") + "]")
	case "footnote", "endnote":
		w.out = append(w.out, "[^"+name[:1]+attribute(e, "id")+"]:"...)
	case "tc":
		w.out = append(w.out, "| "...)
		w.cells++
	default:
		w.out = append(w.out, mathBrackets[name][0]...)
	}
}

func (w *writer) end(name string) {
	switch name {
	case "t":
		w.inText = false
	case "r":
		w.script = ""
	case "p":
		w.lead = ""
		w.separate()
	case "tc":
		w.cells--
	case "tr":
		w.out = append(w.out, '|')
		w.separate()
	default:
		w.out = append(w.out, mathBrackets[name][1]...)
	}
}
