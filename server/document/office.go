package document

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// maxUnpacked bounds the XML that is read from one document. Pictures and other
// media are never unpacked.
const maxUnpacked = 128 << 20

var errUnpacked = fmt.Errorf("its text unpacks to more than the limit of %d MiB", maxUnpacked>>20)

// office is an Office Open XML package. After its first error it reads nothing.
type office struct {
	parts    map[string]*zip.File
	unpacked uint64
	err      error
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
	Mode   string `xml:"TargetMode,attr"`
}

func readOffice(data *io.SectionReader, kind Kind) (Content, error) {
	archive, err := zip.NewReader(data, data.Size())
	if err != nil {
		return Content{}, damaged(kind)
	}
	o := &office{parts: map[string]*zip.File{}}
	for _, file := range archive.File {
		o.parts[strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/"))] = file
	}
	main := targets(o.relationships(""), "officeDocument")
	if len(main) != 1 {
		return Content{}, damaged(kind)
	}
	var content Content
	if kind == DOCX {
		content = o.word(main[0])
	} else {
		content = o.slides(main[0])
	}
	if o.err != nil && !errors.Is(o.err, errUnpacked) {
		return Content{}, damaged(kind)
	}
	return content, o.err
}

// parse hands a part to read. The zip reader holds a part to its declared size.
func (o *office) parse(name string, read func(*xml.Decoder) error) {
	file := o.parts[strings.ToLower(name)]
	switch {
	case o.err != nil:
	case file == nil:
		o.err = errors.New("a part is missing")
	case file.UncompressedSize64 > maxUnpacked-o.unpacked:
		o.err = errUnpacked
	default:
		o.unpacked += file.UncompressedSize64
		var part io.ReadCloser
		if part, o.err = file.Open(); o.err == nil {
			defer part.Close()
			o.err = read(xml.NewDecoder(part))
		}
	}
}

// relationships returns a part's links to other parts, with their full names.
func (o *office) relationships(part string) []relationship {
	dir, base := path.Split(part)
	name := dir + "_rels/" + base + ".rels"
	if o.parts[strings.ToLower(name)] == nil {
		return nil
	}
	var list struct{ Relationship []relationship }
	o.parse(name, func(d *xml.Decoder) error { return d.Decode(&list) })
	links := slices.DeleteFunc(list.Relationship, func(r relationship) bool { return r.Mode == "External" })
	for i, r := range links {
		if !path.IsAbs(r.Target) {
			r.Target = dir + r.Target
		}
		links[i].Target = path.Clean("/" + r.Target)[1:]
	}
	return links
}

func targets(links []relationship, kind string) (parts []string) {
	for _, r := range links {
		if path.Base(r.Type) == kind {
			parts = append(parts, r.Target)
		}
	}
	return parts
}

func (o *office) text(part string, headings map[string]int) (text string) {
	o.parse(part, func(d *xml.Decoder) (err error) {
		text, err = markup(d, headings)
		return err
	})
	return text
}

// sections returns the texts of the linked parts of some kinds, each under its title.
func (o *office) sections(links []relationship, kinds ...[2]string) string {
	var out strings.Builder
	seen := map[string]bool{"": true}
	for _, kind := range kinds {
		for _, part := range targets(links, kind[0]) {
			if text := o.text(part, nil); !seen[text] {
				seen[text] = true
				fmt.Fprintf(&out, "\n\n[%s]\n%s", kind[1], text)
			}
		}
	}
	return out.String()
}

func (o *office) word(main string) Content {
	links := o.relationships(main)
	// A style's id is in the author's language, and its name is not.
	headings := map[string]int{}
	for _, part := range targets(links, "styles") {
		var styles struct {
			Style []struct {
				ID   string `xml:"styleId,attr"`
				Name struct {
					Value string `xml:"val,attr"`
				} `xml:"name"`
			} `xml:"style"`
		}
		o.parse(part, func(d *xml.Decoder) error { return d.Decode(&styles) })
		for _, style := range styles.Style {
			var level int
			if _, err := fmt.Sscanf(strings.ToLower(style.Name.Value), "heading %1d", &level); err == nil {
				headings[style.ID] = level
			}
		}
	}
	return Content{Text: strings.TrimSpace(o.text(main, headings) + o.sections(links,
		[2]string{"diagramData", "Diagram"}, [2]string{"footnotes", "Footnotes"}, [2]string{"endnotes", "Endnotes"},
		[2]string{"comments", "Comments"}, [2]string{"header", "Header"}, [2]string{"footer", "Footer"}))}
}

func (o *office) slides(main string) Content {
	var presentation struct {
		XMLName xml.Name `xml:"presentation"`
		Slides  []struct {
			Attributes []xml.Attr `xml:",any,attr"`
		} `xml:"sldIdLst>sldId"`
	}
	o.parse(main, func(d *xml.Decoder) error { return d.Decode(&presentation) })
	parts := map[string]string{}
	for _, r := range o.relationships(main) {
		parts[r.ID] = r.Target
	}
	var texts []string
	for _, slide := range presentation.Slides {
		// A slide has two ids. The one in a namespace is its relationship's.
		for _, a := range slide.Attributes {
			if part := parts[a.Value]; a.Name.Local == "id" && a.Name.Space != "" {
				texts = append(texts, o.text(part, nil)+o.sections(o.relationships(part), [2]string{"diagramData", "Diagram"}, [2]string{"notesSlide", "Notes"}))
			}
		}
	}
	return paged("Slide", texts)
}
