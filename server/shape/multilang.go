package shape

import (
	"regexp"
	"slices"
	"strings"
)

// translation is one language's version of a passage, and where its markup is.
type translation struct {
	start, end int
	langs      []string
	text       string
}

var (
	mlangBlock = regexp.MustCompile(`(?is)\{\s*mlang\s+([a-z0-9_, -]+?)\s*\}(.*?)\{\s*mlang\s*\}`)
	langTag    = regexp.MustCompile(`(?i)</?(?:span|lang)\b[^<>]*>`)
	langAttr   = regexp.MustCompile(`(?i)\slang="([a-z0-9_-]+)"`)
)

// Name returns a name from Moodle's database, such as a course's, as plain text
// in one language.
func Name(stored, lang string) string { return unescape(resolveLanguages(stored, lang)) }

// resolveLanguages keeps one translation of each multilang passage, in the
// markup of Moodle's filter or of the {mlang} filter.
func resolveLanguages(s, lang string) string {
	if strings.Contains(s, "mlang") {
		s = choose(s, mlangTranslations(s), lang)
	}
	if strings.Contains(s, "multilang") || strings.Contains(s, "<lang ") {
		s = choose(s, spanTranslations(s), lang)
	}
	return s
}

func normalLang(lang string) string { return strings.ReplaceAll(strings.ToLower(lang), "-", "_") }

func mlangTranslations(s string) []translation {
	var found []translation
	for _, m := range mlangBlock.FindAllStringSubmatchIndex(s, -1) {
		langs := strings.Fields(strings.ReplaceAll(normalLang(s[m[2]:m[3]]), ",", " "))
		found = append(found, translation{m[0], m[1], langs, s[m[4]:m[5]]})
	}
	return found
}

func spanTranslations(s string) []translation {
	var found []translation
	var open translation
	depth, inner := 0, 0
	for _, m := range langTag.FindAllStringIndex(s, -1) {
		tag := s[m[0]:m[1]]
		switch closing := tag[1] == '/'; {
		case depth > 0 && closing:
			if depth--; depth == 0 {
				open.end, open.text = m[1], s[inner:m[0]]
				found = append(found, open)
			}
		case depth > 0:
			depth++
		case strings.Contains(tag, `class="multilang"`) || strings.HasPrefix(tag, "<lang "):
			if lang := langAttr.FindStringSubmatch(tag); lang != nil {
				open = translation{start: m[0], langs: []string{normalLang(lang[1])}}
				depth, inner = 1, m[1]
			}
		}
	}
	return found
}

// choose replaces each run of adjacent translations with the best of them.
// A language that comes round again starts a new passage.
func choose(s string, all []translation, lang string) string {
	var out strings.Builder
	done := 0
	for len(all) > 0 {
		seen := map[string]bool{}
		n := 0
		for ; n < len(all); n++ {
			t := all[n]
			key := strings.Join(t.langs, ",")
			if n > 0 && (seen[key] || !onlyMarkup(s[all[n-1].end:t.start])) {
				break
			}
			seen[key] = true
		}
		out.WriteString(s[done:all[0].start])
		out.WriteString(best(all[:n], normalLang(lang)))
		done, all = all[n-1].end, all[n:]
	}
	return out.String() + s[done:]
}

// separator is what editors put between the translations of one passage.
var separator = regexp.MustCompile(`^(?:\s|&nbsp;|<br\s*/?>|</p>\s*<p\b[^<>]*>)*$`)

func onlyMarkup(s string) bool { return s == "" || separator.MatchString(s) }

// best prefers the user's language, then its parent, then the fallbacks. It
// never gives nothing: a passage in another language beats a gap.
func best(passage []translation, lang string) string {
	parent, _, _ := strings.Cut(lang, "_")
	for _, want := range []string{lang, parent, "other", "en"} {
		for _, t := range passage {
			if slices.Contains(t.langs, want) {
				return t.text
			}
		}
	}
	return passage[0].text
}
