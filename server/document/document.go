// Package document gets the text out of documents, and makes pictures fit for a
// model. Anyone in a course may have made a file, so all parsing happens in a
// child process with bounded time and memory.
package document

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/bedel-mcp/bedel/server/isolate"
)

// Kind is how a file is read.
type Kind string

// The kinds. A file of kind Other cannot be read.
const (
	Other Kind = ""
	PDF   Kind = "pdf"
	DOCX  Kind = "docx"
	PPTX  Kind = "pptx"
	HTML  Kind = "html"
	Text  Kind = "text"
	Image Kind = "image"
)

var kindByExtension = map[string]Kind{
	".pdf": PDF, ".html": HTML, ".htm": HTML, ".xhtml": HTML,
	".docx": DOCX, ".docm": DOCX, ".dotx": DOCX, ".pptx": PPTX, ".pptm": PPTX, ".ppsx": PPTX, ".potx": PPTX,
}

// KindOf tells the kind of the file at filePath by its first bytes and, where
// those leave it open, by the extension of its name.
func KindOf(filePath, name string) (Kind, error) {
	file, err := os.Open(filePath)
	if err != nil {
		return Other, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 512))
	if err != nil {
		return Other, err
	}
	sniffed, _, _ := strings.Cut(http.DetectContentType(start), ";")
	extension := strings.ToLower(path.Ext(name))
	switch named := kindByExtension[extension]; {
	case sniffed == "application/pdf":
		return PDF, nil
	case sniffed == "image/png", sniffed == "image/jpeg", sniffed == "image/gif", sniffed == "image/webp":
		return Image, nil
	// Office wraps an encrypted document in its older container.
	case (named == DOCX || named == PPTX) && bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		return Other, errors.New("it is protected by a password, or is in Office's older format under a newer name")
	case named != Other:
		return named, nil
	case strings.HasPrefix(sniffed, "text/") && extension != ".rtf":
		return Text, nil
	}
	return Other, nil
}

// Content is what a file holds: text, or else a picture.
type Content struct {
	// Text marks where each page or slide starts.
	Text string
	// Pages counts pages or slides, where the kind has them.
	Pages int
	// Textless lists, from 1, the pages or slides without any text.
	Textless []int

	Image     []byte
	ImageType string
}

// Reader reads documents. Its zero value needs only CacheDir.
type Reader struct {
	// CacheDir is where the compiled PDF engine is kept. It holds machine code,
	// so only the server may be able to write there.
	CacheDir string

	compiling sync.Mutex
	compiled  bool
}

type request struct {
	Path, CacheDir string
	Kind           Kind
}

var readJob = isolate.Register("document", read)

// Read returns the content of the file at filePath. Its errors complete the
// sentence "The file cannot be read: ...".
func (r *Reader) Read(ctx context.Context, filePath string, kind Kind, limits isolate.Limits) (content Content, err error) {
	if kind == PDF {
		if err := r.compile(ctx); err != nil {
			return content, err
		}
	}
	input, err := json.Marshal(request{Path: filePath, CacheDir: r.CacheDir, Kind: kind})
	if err != nil {
		return content, err
	}
	output, err := readJob.Run(ctx, input, limits)
	if errors.Is(err, isolate.ErrTime) || errors.Is(err, isolate.ErrMemory) || errors.Is(err, isolate.ErrOutput) {
		return content, fmt.Errorf("it is too large or too complex: %w", err)
	} else if err != nil {
		return content, err
	}
	return content, gob.NewDecoder(bytes.NewReader(output)).Decode(&content)
}

// read runs in the child.
func read(input []byte) ([]byte, error) {
	var req request
	if err := json.Unmarshal(input, &req); err != nil {
		return nil, err
	}
	content, err := extract(req)
	if err != nil {
		return nil, err
	}
	if content.Image == nil && strings.TrimSpace(content.Text) == "" {
		return nil, errors.New("it has no text, so it is blank, or a scan or pictures that only text recognition (OCR) could read")
	}
	var output bytes.Buffer
	err = gob.NewEncoder(&output).Encode(content)
	return output.Bytes(), err
}

func extract(req request) (Content, error) {
	file, err := os.Open(req.Path)
	if err != nil {
		return Content{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Content{}, err
	}
	data := io.NewSectionReader(file, 0, info.Size())
	switch req.Kind {
	case PDF:
		return readPDF(data, req.CacheDir)
	case DOCX, PPTX:
		return readOffice(data, req.Kind)
	case Image:
		return readImage(data)
	}
	return readText(data, req.Kind)
}

// paged joins the texts of pages, each under a line such as "[Page 3]".
func paged(unit string, texts []string) Content {
	content := Content{Pages: len(texts)}
	var out strings.Builder
	for i, text := range texts {
		if text = strings.TrimSpace(text); text == "" {
			content.Textless = append(content.Textless, i+1)
		} else {
			fmt.Fprintf(&out, "[%s %d]\n%s\n\n", unit, i+1, text)
		}
	}
	content.Text = strings.TrimSpace(out.String())
	return content
}

func damaged(kind Kind) error {
	return fmt.Errorf("it is damaged, or is not really of the kind %s", kind)
}
