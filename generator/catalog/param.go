package catalog

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scalar is the JSON type that holds a PARAM type's values.
type scalar int

const (
	// anyScalar is sent as text, and comes back as whichever type PHP held.
	anyScalar scalar = iota
	textScalar
	intScalar
	floatScalar
	boolScalar
)

// param is what Bedel knows of one PARAM type. Moodle refuses any value that
// its cleaning would alter. A rule here refuses only what every supported
// release refuses under every setting, and leaves the rest to Moodle.
type param struct {
	scalar scalar
	// pattern means the same in RE2 and ECMA-262, and is published in schemas.
	pattern *regexp.Regexp
	// accepts replaces pattern in Check, where it can be more exact.
	accepts func(string) bool
	// rule completes the sentence "<field> ...".
	rule string
}

// textParam is a type whose whole value matches pattern.
func textParam(pattern, rule string) param {
	return param{scalar: textScalar, pattern: regexp.MustCompile("^" + pattern + "$"), rule: rule}
}

func (p param) checkedBy(accepts func(string) bool) param {
	p.accepts = accepts
	return p
}

func (p param) allows(s string) bool {
	if p.accepts != nil {
		return p.accepts(s)
	}
	return p.pattern == nil || p.pattern.MatchString(s)
}

const (
	controlClass = `\x00-\x1f\x7f-\x9f`
	phpSpace     = " \t\n\r\v" // What trim() removes.
	tagRule      = `is plain text, in which Moodle takes "<" for the start of a tag: remove the HTML, or put a space after "<"`
)

// A pattern that ends in \n? does so because PCRE's $ lets a last newline through.
var (
	wordParam    = textParam(`[A-Za-z0-9_-]*`, "may hold only the letters A to Z, digits, _ and -")
	pluginParam  = textParam(`([a-z][a-z0-9_]*[a-z0-9]\n?)?`, "must be a name in lower-case letters, digits and _, such as forum or mod_forum")
	urlParam     = textParam(`[!#-;=?-~]*\n?`, "must be a URL, with spaces, quotes, <, > and accented letters percent-encoded")
	trimmedParam = textParam(`([^ \t\n\r\v]([\s\S]*[^ \t\n\r\v])?)?`, "may not begin or end with a space or a line break").checkedBy(isTrimmed)
	fileParam    = textParam(`[^`+controlClass+"&<>\"`|':\\\\/]*", "must be a file name without any of & < > \" ` | ' : \\ /")
	pathParam    = textParam(`[^`+controlClass+"&<>\"`|':\\\\]*", "must be a path such as /week1/, without //, .. or any of & < > \" ` | ' : \\")
	tagParam     = textParam(`[^`+controlClass+"<>`]*", "must be a tag without <, >, ` or spare spaces")
)

// params is keyed by [Node.Type]. The zero param, for raw and for unknown
// types, accepts any text.
var params = map[string]param{
	"int":         {scalar: intScalar},
	"permission":  {scalar: intScalar},
	"float":       {scalar: floatScalar},
	"bool":        {scalar: boolScalar},
	"clean":       {scalar: textScalar},
	"capability":  {scalar: textScalar},
	"raw_trimmed": trimmedParam,
	"cleanhtml":   trimmedParam,
	"alpha":       textParam(`[A-Za-z]*`, "may hold only the letters A to Z"),
	"alphaext":    textParam(`[A-Za-z_-]*`, "may hold only the letters A to Z, _ and -"),
	"alphanum":    textParam(`[A-Za-z0-9]*`, "may hold only the letters A to Z and digits"),
	"alphanumext": wordParam,
	"safedir":     wordParam,
	"lang":        textParam(`[A-Za-z0-9_-]*`, "must be the code of an installed language, such as en or pt_br"),
	"safepath":    textParam(`[A-Za-z0-9/_-]*`, "may hold only the letters A to Z, digits, /, _ and -"),
	"sequence":    textParam(`[0-9,]*`, `must be numbers joined by commas with no spaces, such as "3,5,8"`),
	"notags":      textParam(`[^<]*(<[\s\v][^<]*)*`, tagRule).checkedBy(hasNoTags),
	"text":        textParam(`[^<]*(<([\s\v]|/?lang|/?span)[^<]*)*`, tagRule).checkedBy(isText),
	"component":   pluginParam,
	"plugin":      pluginParam,
	"area":        pluginParam,
	"auth":        pluginParam,
	"theme":       pluginParam,
	"url":         urlParam,
	"localurl":    urlParam,
	"file":        fileParam.checkedBy(isFileName),
	"path":        pathParam.checkedBy(isPath),
	"tag":         tagParam.checkedBy(isTag),
	"taglist":     tagParam,
	"username":    textParam(`[^A-Z]*`, "must be in lower case, with no space at either end").checkedBy(isUsername),
	"email":       textParam(`([^<>]+@[^<>]+)?`, "must be an email address alone, such as ana@example.org"),
	"stringid":    textParam(`([A-Za-z][A-Za-z0-9.:/_-]*\n?)?`, "must be a language string's identifier, such as pluginname"),
	"timezone":    textParam(`[A-Za-z0-9/_.|+-]*\n?`, "must be a time zone such as Europe/Madrid, or 99 for the site's"),
}

func isTrimmed(s string) bool { return s == strings.Trim(s, phpSpace) }

// isUsername leaves other characters to Moodle, where a setting decides.
func isUsername(s string) bool { return isTrimmed(s) && !strings.ContainsFunc(s, isCapital) }

// isCapital is limited to the Latin, Greek and Cyrillic blocks, on which every
// PHP's Unicode tables agree with Go's.
func isCapital(r rune) bool { return r < 0x530 && unicode.ToLower(r) != r }

func isFileName(s string) bool { return s != "." && s != ".." && fileParam.allows(s) }

func isPath(s string) bool {
	parts := strings.Split(s, "/")
	return pathParam.allows(s) && !strings.Contains(s, "//") && !slices.Contains(parts, "..") && !slices.Contains(parts[1:], ".")
}

func isTag(s string) bool { return tagParam.allows(s) && isTrimmed(s) && !strings.Contains(s, "  ") }

// hasNoTags reports whether PHP's strip_tags would leave s alone: to it, every
// "<" that no space follows opens a tag.
func hasNoTags(s string) bool {
	for {
		_, after, found := strings.Cut(s, "<")
		if !found {
			return true
		}
		if after == "" || strings.IndexByte(phpSpace+"\f", after[0]) < 0 {
			return false
		}
		s = after
	}
}

const unicodeSpace = `[\s\v\pZ\x{85}\x{180e}]`

var (
	langMarkup = multilangMarkup(`<lang lang="[\w-]+"`, `</lang>`)
	spanMarkup = multilangMarkup(`<span(`+unicodeSpace+`+(lang="[\w-]+"|class="multilang")){2}`, `</span>`)
)

func multilangMarkup(opening, closing string) *regexp.Regexp {
	return regexp.MustCompile(`^[^<]*((` + opening + unicodeSpace + `*>[^<]*)+` + closing + `[^<]*)+(<[\s\v][^<>]*)*$`)
}

// isText allows no tags but those that mark the translations of a text.
func isText(s string) bool {
	return hasNoTags(s) || langMarkup.MatchString(s) || spanMarkup.MatchString(s)
}

// isStorable reports whether any type can hold s.
func isStorable(s string) bool { return strings.IndexByte(s, 0) < 0 && utf8.ValidString(s) }
