package redact

import (
	"regexp"
	"slices"
	"strings"
)

// Text masks whatever looks like a credential in a message, such as an error or
// a log line: Moodle's own, secret parameters of any link or form, passwords in
// URLs, and bearer tokens. It is too eager for text that will be written back.
func Text(s string) string { return replace(scrub(s, true), eagerPatterns) }

// pattern replaces a credential of fixed shape. Its expression runs only on
// the few strings that hold its clue.
type pattern struct {
	clue string
	re   *regexp.Regexp
	with string
}

// slash is a path separator: plain, escaped in JSON, or encoded in another URL.
const slash = `(?:\\*/|%2[Ff])`

var moodlePatterns = []pattern{
	// Without its key this is the same file's ordinary address, which still works.
	{"tokenpluginfile.php", regexp.MustCompile(`tokenpluginfile\.php` + slash + `\w+`), "pluginfile.php"},
	{"rss", regexp.MustCompile(`(rss` + slash + `file\.php` + slash + `\d+` + slash + `)\w+`), "${1}" + Mask},
	{"sesskey", regexp.MustCompile(`(sesskey\\*["'](?:\s*:\s*|[^<>]*?\svalue=)\\*["']|data-sesskey=\\*["']|sesskey%3[Dd])\w+`), "${1}" + Mask},
	{"sesskey", regexp.MustCompile(`(\svalue=\\*["'])\w+(\\*["'][^<>]*?\sname=\\*["']sesskey)`), "${1}" + Mask + "${2}"},
	{"token%3", regexp.MustCompile(`((?:wstoken|pluginfile\.php[^\s"'<>&]*?token)%3[Dd])\w+`), "${1}" + Mask},
}

var eagerPatterns = []pattern{
	{"@", regexp.MustCompile(`(://[^\s/:@]*:)[^\s/]+@`), "${1}" + Mask + "@"},
	{"earer ", regexp.MustCompile(`([Bb]earer )[\w.~+/=-]{16,}`), "${1}" + Mask},
	{"eyJ", regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*`), Mask},
	// The random part of a transfer link is all that guards it.
	{"/files/", regexp.MustCompile(`((?:^|[\s"=]|://[^/\s]+)/files/(?:\w{1,12}/)?)[\w-]{20,}`), "${1}" + Mask},
	{`":`, regexp.MustCompile(`(?i)((?:password|secret|token|(?:api|access|enrolment|license)_?key)":\s*")(?:[^"\\]|\\.)+`), "${1}" + Mask},
}

// credentialScripts are Moodle's scripts that take a credential in a parameter
// whose name other sites use too.
var credentialScripts = map[string][]string{
	"token": {
		"pluginfile.php", "draftfile.php", "webservice/upload.php", "login/forgot_password.php",
		"login/set_password.php", "mod/lti/openid-registration.php", "enrol/lti/register.php",
	},
	"authtoken": {"calendar/export_execute.php"},
	"key":       {"mobile/autologin.php", "user/emailupdate.php", "auth/userkey/login.php", "grade/export/", "grade/import/xml/fetch.php"},
	"data":      {"login/confirm.php"},
	"s":         {"login/unlock_account.php"},
}

const (
	// shortestSecret is the length of the shortest text that any rule matches: "pwd=x".
	shortestSecret = 5
	// longestLink bounds the search for the script that a parameter belongs to.
	longestLink = 2048
	linkEnds    = " \t\r\n\"'<>"
)

// scrub masks Moodle's own credentials in s and, if eager, every secret parameter.
func scrub(s string, eager bool) string {
	if len(s) < shortestSecret {
		return s
	}
	return replace(maskParameters(s, eager), moodlePatterns)
}

func replace(s string, patterns []pattern) string {
	for _, p := range patterns {
		if strings.Contains(s, p.clue) {
			s = p.re.ReplaceAllString(s, p.with)
		}
	}
	return s
}

// maskParameters masks the value of each secret name=value in s.
func maskParameters(s string, eager bool) string {
	var out strings.Builder
	copied := 0
	for at := 0; ; {
		i := strings.IndexByte(s[at:], '=')
		if i < 0 {
			break
		}
		start := at + i
		for start > at && isWordByte(s[start-1]) {
			start--
		}
		name := s[start : at+i]
		at += i + 1
		secret := moodleParameter(name, s[:start]) || eager && anyParameter(name)
		if !secret {
			continue
		}
		if n := valueLength(s[at:], eager); n > 0 {
			out.WriteString(s[copied:at])
			out.WriteString(Mask)
			at += n
			copied = at
		}
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

// moodleParameter reports whether the named parameter, which follows before,
// carries one of Moodle's credentials.
func moodleParameter(name, before string) bool {
	// An ampersand, escaped in JSON, runs into the name.
	switch name = strings.TrimPrefix(name, "u0026"); name {
	case "wstoken", "sesskey", "privatetoken", "qrlogin":
		return true
	}
	scripts := credentialScripts[name]
	if scripts == nil {
		return false
	}
	link := before[max(0, len(before)-longestLink):]
	link = strings.ReplaceAll(link[strings.LastIndexAny(link, linkEnds)+1:], `\`, "")
	return slices.ContainsFunc(scripts, func(script string) bool { return strings.Contains(link, script) })
}

func anyParameter(name string) bool {
	return secretEndings.end(name) || slices.Contains([]string{"key", "sig", "zak", "checksum"}, name)
}

// valueLength measures the parameter value that s starts with. Moodle's
// credentials are letters and digits, so punctuation after a link survives.
func valueLength(s string, eager bool) int {
	for i := range len(s) {
		c := s[i]
		if eager && strings.IndexByte(linkEnds+`&\`, c) >= 0 || !eager && !isWordByte(c) {
			return i
		}
	}
	return len(s)
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_'
}
