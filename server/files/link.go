package files

import (
	"crypto/hmac"
	"encoding/base32"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A link's token is a transfer's id and a signature of 100 bits. Models copy
// links, so it is short and has one letter case.
const (
	idLength    = 10
	tokenLength = idLength + 20
)

// purpose is what a token allows. Neither of a transfer's tokens gives away the other.
type purpose string

const (
	reading purpose = "file download"
	writing purpose = "file upload"
)

func (s *Service) token(p purpose, id string) string {
	return spell(id, s.config.Store.Secret.MACs(string(p), id)[0])
}

func spell(id string, signature []byte) string {
	return id + strings.ToLower(base32.StdEncoding.EncodeToString(signature)[:tokenLength-idLength])
}

func (s *Service) signed(p purpose, token string) bool {
	return len(token) == tokenLength && slices.ContainsFunc(s.config.Store.Secret.MACs(string(p), token[:idLength]), func(signature []byte) bool {
		return hmac.Equal([]byte(token), []byte(spell(token[:idLength], signature)))
	})
}

func (s *Service) uploadURL(t transfer) string {
	return s.config.Origin + "/files/up/" + s.token(writing, t.id)
}

func (s *Service) fileURL(t transfer) string {
	return s.config.Origin + "/files/" + s.token(reading, t.id) + "/" + plainName(t.name)
}

// These allow nothing after the token that an HTTP client could resolve to
// another path.
var (
	uploadPath = regexp.MustCompile(`^/files/up/(\w+)$`)
	filePath   = regexp.MustCompile(`^/files/(\w+)/\w[\w.-]*$`)
)

func (s *Service) parseUploadURL(link string) (token string, ok bool) {
	return s.parse(link, uploadPath)
}

func (s *Service) parseFileURL(link string) (token string, ok bool) { return s.parse(link, filePath) }

func (s *Service) parse(link string, pattern *regexp.Regexp) (string, bool) {
	rest, ours := strings.CutPrefix(link, s.config.Origin)
	if match := pattern.FindStringSubmatch(rest); ours && match != nil {
		return match[1], true
	}
	return "", false
}

// maxFilename is the longest name that Moodle stores, in characters.
const maxFilename = 255

// cleanName returns the name of a file that may be given with its folder.
func cleanName(given string) (string, error) {
	name := norm.NFC.String(strings.TrimSpace(given[strings.LastIndexAny(given, `/\`)+1:]))
	switch {
	case strings.Trim(name, ". ") == "":
		return "", errors.New("filename is empty: give a name with its extension, such as notes.pdf")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }):
		return "", errors.New("filename holds a control character: give a plain name, such as notes.pdf")
	case utf8.RuneCountInString(name) > maxFilename:
		return "", fmt.Errorf("filename is longer than %d characters", maxFilename)
	}
	return name, nil
}

var unplain = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// plainName spells a name so that it needs no escaping: the plugin names a file
// after its URL's last segment, without decoding it.
func plainName(name string) string {
	plain := func(text string, limit int) string {
		text = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Mn, r) {
				return -1
			}
			return r
		}, norm.NFKD.String(text))
		text = strings.Trim(unplain.ReplaceAllString(text, "_"), "_-")
		return text[:min(len(text), limit)]
	}
	extension := path.Ext(name)
	stem := plain(strings.TrimSuffix(name, extension), 48)
	if stem == "" {
		stem = "file"
	}
	return strings.TrimSuffix(stem+"."+plain(extension, 12), ".")
}
