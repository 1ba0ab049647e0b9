package files

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Handler serves /files/. A link is the only credential: headers such as the
// plugin's placeholder Authorization are ignored.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, p purpose, serve func(http.ResponseWriter, *http.Request, transfer) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			t, err := s.find(r.Context(), p, r.PathValue("token"))
			if err == nil {
				err = serve(w, r, t)
			}
			if err != nil {
				s.fail(w, r, err)
			}
		})
	}
	route("GET /files/up/{token}", writing, s.dropZone)
	route("PUT /files/up/{token}", writing, s.upload)
	route("GET /files/{token}/{name}", reading, s.download)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Robots-Tag", "noindex")
		mux.ServeHTTP(w, r)
	})
}

// fail answers with a page for a browser, and with one line for anything else.
func (s *Service) fail(w http.ResponseWriter, r *http.Request, err error) {
	why, ok := errors.AsType[*refusal](err)
	if !ok {
		s.config.Logger.ErrorContext(r.Context(), "a file transfer failed", "route", r.Pattern, "error", err)
		why = &refusal{http.StatusInternalServerError, "the server could not store or read the file: try again, or tell its administrator"}
	}
	if strings.Contains(r.Header.Get("Accept"), "text/html") {
		render(w, why.status, pageData{Message: why.message})
		return
	}
	if r.ContentLength != 0 {
		// Or the server would wait for the rest of the body before it answered.
		w.Header().Set("Connection", "close")
	}
	http.Error(w, why.message, why.status)
}

func (s *Service) upload(w http.ResponseWriter, r *http.Request, t transfer) error {
	// Each of these would store something other than the file.
	if strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/form-data") ||
		r.Header.Get("Content-Range") != "" || r.Header.Get("Content-Encoding") != "" {
		return refuse(http.StatusBadRequest, "send the whole file, as it is, as the body of the PUT: curl -T FILE URL")
	}
	body := sender{r.Body, http.NewResponseController(w), s.limits.StallTime.Duration}
	if err := s.receive(r.Context(), &t, body, r.ContentLength); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintf(w, "received %s\n", humanize.IBytes(uint64(t.size)))
	return nil
}

// sender is a request's body, which may be slow but must not stall.
type sender struct {
	body       io.Reader
	connection *http.ResponseController
	stall      time.Duration
}

func (s sender) Read(p []byte) (int, error) {
	if err := s.connection.SetReadDeadline(time.Now().Add(s.stall)); err != nil {
		return 0, err
	}
	n, err := s.body.Read(p)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = refuse(http.StatusRequestTimeout, "nothing arrived for %s, so the upload was given up: try again", s.stall)
	case err != nil && !errors.Is(err, io.EOF):
		err = refuse(http.StatusBadRequest, "the upload was cut off: try again")
	}
	return n, err
}

func (s *Service) download(w http.ResponseWriter, r *http.Request, t transfer) error {
	if err := t.readable(); err != nil {
		return err
	}
	file, err := s.open(t)
	if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": t.name}))
	http.ServeContent(receiver{w, s.limits.StallTime.Duration}, r, "", t.finishedAt, file)
	return nil
}

// receiver is a response whose reader may be slow but must not stall.
type receiver struct {
	http.ResponseWriter
	stall time.Duration
}

func (r receiver) Write(p []byte) (int, error) {
	if err := http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(r.stall)); err != nil {
		return 0, err
	}
	return r.ResponseWriter.Write(p)
}
