package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/isolate"
	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// The engine is PDFium as WebAssembly. Compiling it takes more than a document
// may, so a job of its own does that once and leaves the result in the cache.
var compileJob = isolate.Register("pdf-engine", func(cacheDir []byte) ([]byte, error) {
	_, err := startEngine(string(cacheDir))
	return nil, err
})

func (r *Reader) compile(ctx context.Context) error {
	r.compiling.Lock()
	defer r.compiling.Unlock()
	if _, err := os.Stat(r.CacheDir); r.compiled && err == nil {
		return nil
	}
	// The work is not thrown away if this caller leaves.
	if _, err := compileJob.Run(context.WithoutCancel(ctx), []byte(r.CacheDir), isolate.Limits{Time: 2 * time.Minute, Memory: 512 << 20}); err != nil {
		return fmt.Errorf("the PDF engine did not start: %w", err)
	}
	r.compiled = true
	return nil
}

// startEngine returns a PDFium that sees no files. It ends with the process.
func startEngine(cacheDir string) (pdfium.Pdfium, error) {
	cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
	if err != nil {
		return nil, err
	}
	pool, err := webassembly.Init(webassembly.Config{
		MaxTotal: 1, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().WithCompilationCache(cache).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
	if err != nil {
		return nil, err
	}
	return pool.GetInstance(time.Minute)
}

func readPDF(data *io.SectionReader, cacheDir string) (Content, error) {
	engine, err := startEngine(cacheDir)
	if err != nil {
		return Content{}, err
	}
	doc, err := engine.OpenDocument(&requests.OpenDocument{FileReader: data, FileReaderSize: data.Size()})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return Content{}, errors.New("it is encrypted, and opens only with a password")
	} else if err != nil {
		return Content{}, damaged(PDF)
	}
	count, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: doc.Document})
	if err != nil {
		return Content{}, damaged(PDF)
	}
	// PDFium joins a word that was split across lines, and marks the place.
	plain := strings.NewReplacer("\r", "", "\x02", "-", "\ufffe", "-", "\x00", "")
	texts := make([]string, count.PageCount)
	for i := range texts {
		page, err := engine.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: doc.Document, Index: i}}})
		if err != nil {
			return Content{}, fmt.Errorf("its page %d is damaged", i+1)
		}
		texts[i] = plain.Replace(page.Text)
	}
	return paged("Page", texts), nil
}
