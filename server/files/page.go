package files

import (
	"crypto/sha256"
	_ "embed" // The page's parts.
	"encoding/base64"
	"html/template"
	"net/http"
	"strings"
	"sync"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS template.CSS
	//go:embed page/page.js
	pageJS template.JS

	page = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pageHTML)) })
)

// pageData fills either the drop zone or, with Message, a notice.
type pageData struct {
	Message  string
	Filename string
	MaxBytes int64
	MaxSize  string
	Style    template.CSS
	Script   template.JS
}

func (s *Service) dropZone(w http.ResponseWriter, _ *http.Request, t transfer) error {
	if err := t.writable(); err != nil {
		return err
	}
	render(w, http.StatusOK, pageData{Filename: t.name, MaxBytes: s.limits.Size.Bytes, MaxSize: s.limits.Size.String()})
	return nil
}

func render(w http.ResponseWriter, status int, data pageData) {
	data.Style, data.Script = pageCSS, pageJS
	if data.Message != "" {
		data.Message = strings.ToUpper(data.Message[:1]) + data.Message[1:] + "."
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src "+digest(string(pageCSS))+"; script-src "+digest(string(pageJS))+
		"; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = page().Execute(w, data) // It fails only if the browser has gone.
}

func digest(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
