package document

import (
	"archive/zip"
	"bytes"
	"io"
	"testing"
	"unicode/utf8"
)

func FuzzOffice(f *testing.F) {
	const links = `<Relationships><Relationship Id="s" Type="x/slide" Target="../p/part.xml"/><Relationship Type="x/styles" Target="/p/part.xml"/></Relationships>`
	f.Add(true, links, "<document>"+paragraph("a")+"</document>", `<styles><style styleId="h"><name val="heading 1"/></style></styles>`)
	f.Add(false, links, `<presentation xmlns:r="r"><sldIdLst><sldId id="1" r:id="s"/></sldIdLst></presentation>`, paragraph("a"))
	f.Fuzz(func(t *testing.T, word bool, links, main, part string) {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		for _, entry := range [][2]string{
			{"_rels/.rels", `<Relationships><Relationship Type="x/officeDocument" Target="p/main.xml"/></Relationships>`},
			{"p/_rels/main.xml.rels", links}, {"p/main.xml", main}, {"p/part.xml", part},
		} {
			w, _ := archive.CreateHeader(&zip.FileHeader{Name: entry[0]})
			_, _ = io.WriteString(w, entry[1])
		}
		archive.Close()
		kind := map[bool]Kind{true: DOCX, false: PPTX}[word]
		if content, err := readOffice(io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len())), kind); err == nil && !utf8.ValidString(content.Text) {
			t.Errorf("the text is %q", content.Text)
		}
	})
}
