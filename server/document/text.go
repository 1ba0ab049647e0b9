package document

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/bedel-mcp/bedel/server/shape"
	"golang.org/x/net/html/charset"
)

func readText(data io.Reader, kind Kind) (Content, error) {
	raw, err := io.ReadAll(data)
	if err != nil {
		return Content{}, err
	}
	// The library judges by the first kilobyte alone.
	if !utf8.Valid(raw) {
		encoding, _, _ := charset.DetermineEncoding(raw, "")
		if raw, err = encoding.NewDecoder().Bytes(raw); err != nil {
			return Content{}, damaged(kind)
		}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(raw), "\ufeff"))
	if kind == HTML {
		text = shape.Markdown(text)
	}
	return Content{Text: text}, nil
}
