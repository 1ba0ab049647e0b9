package document

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/document/documenttest"
	"github.com/bedel-mcp/bedel/server/isolate"
	"github.com/google/go-cmp/cmp"
)

var limits = isolate.Limits{Time: 20 * time.Second, Output: 8 << 20}

func readBytes(t *testing.T, r *Reader, name string, data []byte, limits isolate.Limits) (Content, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "content")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	kind, err := KindOf(path, name)
	if err != nil || kind == Other {
		return Content{Text: "(other)"}, err
	}
	return r.Read(t.Context(), path, kind, limits)
}

func paragraph(text string) string { return "<w:p><w:r><w:t>" + text + "</w:t></w:r></w:p>" }

func picture(width, height int) []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{color.Transparent}))
	return out.Bytes()
}

const scan = "q 500 0 0 700 50 50 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"

func TestText(t *testing.T) {
	r := &Reader{CacheDir: documenttest.CacheDir(t)}
	padding := strings.Repeat("a", 2000)
	for _, c := range []struct {
		name string
		data []byte
		want Content
	}{
		{"notes.pdf", documenttest.PDF("", documenttest.Line(`Caf\351 cr\350me`), scan, "BT /F1 12 Tf 50 800 Td [(ker)20(ned)-400(words)] TJ 0 -14 Td (next line) Tj ET"),
			Content{Text: "[Page 1]\nCafé crème\n\n[Page 3]\nkerned words\nnext line", Pages: 3, Textless: []int{2}}},
		{"no extension", documenttest.PDF("", documenttest.Line("Hello")), Content{Text: "[Page 1]\nHello", Pages: 1}},
		{"ESSAY.DOCX", documenttest.DOCX(`<w:p><w:pPr><w:pStyle w:val="berschrift2"/><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Wärme</w:t></w:r></w:p>`+
			`<w:p><w:pPr><w:numPr/></w:pPr><w:r><w:t>10</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>2</w:t></w:r>`+
			`<w:del><w:r><w:delText>gone</w:delText></w:r></w:del><w:r><w:footnoteReference w:id="1"/></w:r></w:p>`+
			`<w:tbl><w:tr><w:tc>`+paragraph("a")+paragraph("b")+`</w:tc><w:tc><w:p/></w:tc><w:tc>`+paragraph("c &amp; d")+`</w:tc></w:tr></w:tbl>`+
			`<w:p><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></w:p>`+
			`<mc:Choice>`+paragraph("box")+`</mc:Choice><mc:Fallback>`+paragraph("box")+`</mc:Fallback>`,
			"word/_rels/document.xml.rels", documenttest.Links("styles", "styles.xml", "footnotes", "/word/footnotes.xml"),
			"word/styles.xml", `<w:styles><w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style></w:styles>`,
			"word/footnotes.xml", `<w:footnotes><w:footnote w:type="separator" w:id="0"/><w:footnote w:id="1">`+paragraph(" Source")+`</w:footnote></w:footnotes>`),
			Content{Text: "## Wärme\n- 10<sup>2</sup>[^f1]\n| a b | | c & d |\n(1)/(2)\nbox\n\n[Footnotes]\n[^f1]: Source"}},
		{"slides.pptx", documenttest.Zip("_rels/.rels", documenttest.Links("officeDocument", "ppt/presentation.xml"),
			"ppt/presentation.xml", `<p:presentation xmlns:r="r"><p:sldIdLst><p:sldId id="256" r:id="r1"/><p:sldId r:id="r0" id="257"/></p:sldIdLst></p:presentation>`,
			"ppt/_rels/presentation.xml.rels", documenttest.Links("slide", "slides/slide1.xml", "slide", "slides/slide2.xml"),
			"ppt/slides/slide1.xml", paragraph("Moved last"), "ppt/slides/slide2.xml", paragraph("First"),
			"ppt/slides/_rels/slide2.xml.rels", documenttest.Links("notesSlide", "../notes.xml"),
			"ppt/notes.xml", "<n>"+paragraph("Smile")+`<a:fld type="slidenum"><a:t>1</a:t></a:fld></n>`),
			Content{Text: "[Slide 1]\nFirst\n\n[Notes]\nSmile\n\n[Slide 2]\nMoved last", Pages: 2}},
		{"page.html", []byte("<meta charset=iso-8859-2><style>p{}</style><script>x()</script><h1>\xa3\xf3d\xbc</h1><p>1 &lt; 2"), Content{Text: "# Łódź\n\n1 < 2"}},
		{"late accent.txt", []byte(padding + "é"), Content{Text: padding + "é"}},
		{"bom.txt", []byte("\ufeffé\r\nb"), Content{Text: "é\nb"}},
		{"windows.csv", []byte("caf\xe9;\x80"), Content{Text: "café;€"}},
		{"utf-16.txt", []byte("\xff\xfe\xe9\x00\r\x00\n\x00b\x00"), Content{Text: "é\nb"}},
		{"code.php", []byte("<p><?php echo 1 ?>"), Content{Text: "<p><?php echo 1 ?>"}},
		{"archive.zip", documenttest.Zip("a", "b"), Content{Text: "(other)"}},
		{"small.jpg", picture(2, 2), Content{Image: picture(2, 2), ImageType: "image/png"}},
	} {
		got, err := readBytes(t, r, c.name, c.data, limits)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.name, err, diff)
		}
	}
}

func TestUnreadableFilesAreExplained(t *testing.T) {
	r := &Reader{CacheDir: documenttest.CacheDir(t)}
	hash := "<" + strings.Repeat("ab", 32) + ">"
	claiming := func(size uint64) []byte {
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		links, _ := archive.Create("_rels/.rels")
		_, _ = links.Write([]byte(documenttest.Links("officeDocument", "d.xml")))
		part, _ := archive.CreateRaw(&zip.FileHeader{Name: "d.xml", UncompressedSize64: size, CompressedSize64: 12})
		_, _ = part.Write([]byte("<t>hello</t>"))
		_ = archive.Close()
		return out.Bytes()
	}
	huge := picture(1, 1)
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"scan.pdf", documenttest.PDF("", scan), "a scan"},
		{"locked.pdf", documenttest.PDF("/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O"+hash+"/U"+hash+">>", documenttest.Line("x")), "password"},
		{"cut.pdf", documenttest.PDF("", documenttest.Line("x"))[:40], "damaged"},
		{"text.pdf", []byte("not one"), "damaged"},
		{"locked.docx", []byte("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), "password"},
		{"cut.docx", documenttest.DOCX(paragraph("x"))[:100], "damaged"},
		{"unclosed.docx", documenttest.DOCX("<w:p>"), "damaged"},
		{"word.pptx", documenttest.DOCX(paragraph("x")), "damaged"},
		{"bomb.docx", claiming(4 << 30), "unpacks to more than the limit"},
		{"lying.docx", claiming(3), "damaged"},
		{"long.docx", documenttest.DOCX(paragraph(strings.Repeat("x", 9<<20))), "too large"},
		{"cut.png", huge[:len(huge)-20], "damaged"},
	} {
		if _, err := readBytes(t, r, c.name, c.data, limits); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
	_, err := readBytes(t, r, "bomb.png", picture(6000, 6000), isolate.Limits{Time: limits.Time, Memory: 32 << 20})
	if err == nil || !strings.Contains(err.Error(), "memory limit") {
		t.Errorf("a picture past the memory limit: %v", err)
	}
}

func TestLargePictureIsShrunk(t *testing.T) {
	got, err := readBytes(t, &Reader{}, "wide.png", picture(4000, 100), limits)
	if err != nil {
		t.Fatal(err)
	}
	small, format, err := image.Decode(bytes.NewReader(got.Image))
	if err != nil || "image/"+format != got.ImageType || small.Bounds().Size() != image.Pt(2000, 50) {
		t.Fatalf("got %s of %v: %v", got.ImageType, small.Bounds(), err)
	}
	if red, _, _, _ := small.At(5, 5).RGBA(); red < 0xf000 {
		t.Error("transparency did not become white")
	}
}

func FuzzMarkup(f *testing.F) {
	f.Add(paragraph("a") + "<tc><p/></tc><tr/><footnote id='1'/>")
	f.Fuzz(func(t *testing.T, part string) {
		if text, _ := markup(xml.NewDecoder(strings.NewReader(part)), nil); len(text) > 4*len(part) {
			t.Errorf("%d bytes gave %d", len(part), len(text))
		}
	})
}
