// Package documenttest makes small documents for tests.
package documenttest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// CacheDir returns a directory for the compiled PDF engine that outlives the
// test, so that only the first run on a machine waits for it.
func CacheDir(t testing.TB) string {
	t.Helper()
	dir, err := os.UserCacheDir()
	if err != nil {
		return t.TempDir()
	}
	dir = filepath.Join(dir, "bedel-tests", "pdf-engine")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	return dir
}

// PDF returns a document with a page for each content stream, in which /F1 is
// Helvetica in Windows' encoding. trailer is added to the trailer's entries.
func PDF(trailer string, pages ...string) []byte {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"}
	var kids strings.Builder
	for _, content := range pages {
		fmt.Fprintf(&kids, "%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F1 3 0 R>>>>/Contents %d 0 R>>", len(objects)+2),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(pages), &kids)
	out, offsets := bytes.NewBufferString("%PDF-1.4\n"), bytes.NewBufferString("0000000000 65535 f \n")
	for i, object := range objects {
		fmt.Fprintf(offsets, "%010d 00000 n \n", out.Len())
		fmt.Fprintf(out, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(out, "xref\n0 %[1]d\n%[2]strailer\n<</Size %[1]d/Root 1 0 R%[3]s>>\nstartxref\n%[4]d\n%%%%EOF\n", len(objects)+1, offsets, trailer, out.Len())
	return out.Bytes()
}

// Line is a page of [PDF] with one line of text.
func Line(text string) string { return "BT /F1 12 Tf 50 800 Td (" + text + ") Tj ET" }

// Zip returns an archive of names and contents, given in turns.
func Zip(parts ...string) []byte {
	var out bytes.Buffer // Writing to it cannot fail.
	archive := zip.NewWriter(&out)
	for i := 0; i < len(parts); i += 2 {
		part, _ := archive.Create(parts[i])
		_, _ = part.Write([]byte(parts[i+1]))
	}
	_ = archive.Close()
	return out.Bytes()
}

// Links returns a relationships part of kinds and targets, given in turns. Their
// ids are r0, r1 and so on.
func Links(links ...string) string {
	var out strings.Builder
	for i := 0; i < len(links); i += 2 {
		fmt.Fprintf(&out, `<Relationship Id="r%d" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%s" Target="%s"/>`, i/2, links[i], links[i+1])
	}
	return "<Relationships>" + out.String() + "</Relationships>"
}

// DOCX returns a Word document with that body, and further parts as for [Zip].
func DOCX(body string, parts ...string) []byte {
	return Zip(append(parts, "_rels/.rels", Links("officeDocument", "word/document.xml"),
		"word/document.xml", `<w:document xmlns:w="w"><w:body>`+body+`</w:body></w:document>`)...)
}
