package files_test

import (
	"fmt"
	"testing"

	"github.com/bedel-mcp/bedel/internal/browsertest"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/chromedp/chromedp"
)

func TestDropZone(t *testing.T) {
	browser := browsertest.Open(t)
	b := servertest.Demo(t, limited(func(f *settings.Files) { f.Size.Bytes = 10 }))
	const name = "<img src=x onerror=alert(1)>.txt"
	s := slot(t, b.Key(t, writer), name)
	// drop drops a file on the page, and returns the state that the page ends in.
	drop := func(filename, content string) string {
		browsertest.Run(browser, chromedp.Evaluate[bool](fmt.Sprintf(`{
			const dataTransfer = new DataTransfer();
			dataTransfer.items.add(new File([%q], %q));
			document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
		}`, content, filename)))
		return browser.Text("main:not([data-state=sending]) #status")
	}
	browser.Visit(s.UploadURL)
	browser.Expect("h1", "Upload "+name)
	contains(t, drop("a.txt", "eleven long"), "larger than the limit of 10 B")
	contains(t, drop("a.txt", ""), "Not uploaded: the file is empty")
	contains(t, drop("<b>a.docx", "hello"), "for a .txt file, and <b>a.docx")
	browser.Click("#anyway")
	browser.Expect("[data-state=done] #status", "Done")
	expect(t, "GET", s.FileURL, nil, 200, "hello")
	browser.Visit(s.UploadURL)
	browser.Expect("main", "has been used")
}
