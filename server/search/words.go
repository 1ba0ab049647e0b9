package search

import (
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/spanish"
	"golang.org/x/text/unicode/norm"
)

// A language is a column of the vocabulary.
type language int

const (
	en language = iota
	pt
	es
	languages
)

// words splits text into lower-case words without accents.
func words(text string) []string {
	return strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		case unicode.Is(unicode.Mn, r):
			return -1
		}
		return ' '
	}, norm.NFD.String(text)))
}

// ownStems are English words that stemming would confuse with another of
// Moodle's, or would not join to their singular.
var ownStems = map[string]string{
	"grouping": "grouping", "groupings": "grouping", "recording": "recording", "recordings": "recording",
	"setting": "setting", "settings": "setting", "personal": "personal", "quizzes": "quiz", "mine": "mine",
}

// endings, by language, make irregular plurals singular and put back the
// accents by which the stemmer knows a suffix.
var endings = [languages][][2]string{
	pt: {{"coes", "ção"}, {"cao", "ção"}, {"oes", "ao"}, {"ens", "em"}, {"ais", "al"}, {"eis", "el"}},
	es: {{"ciones", "ción"}, {"cion", "ción"}},
}

var stemmers = [languages]func(*snowballstem.Env) bool{en: english.Stem, pt: portuguese.Stem, es: spanish.Stem}

func (l language) stem(word string) string {
	if stem, ok := ownStems[word]; ok && l == en {
		return stem
	}
	for _, ending := range endings[l] {
		if rest, ok := strings.CutSuffix(word, ending[0]); ok && len(rest) > 2 {
			word = rest + ending[1]
			break
		}
	}
	env := snowballstem.NewEnv(word)
	stemmers[l](env)
	return env.Current()
}

// Limits on what counts as a word, and as run-together words.
const (
	maxWordBytes     = 80
	minCompoundBytes = 7
)

// split takes run-together words apart, into as few known words as it can. It
// returns nil if word is not made of two or more.
func split(word string, known func(string) bool) []string {
	if len(word) < minCompoundBytes || len(word) > maxWordBytes {
		return nil
	}
	// best[i] is the shortest way to make word[:i].
	best := make([][]string, len(word)+1)
	for end := 2; end <= len(word); end++ {
		for start := 0; start <= end-2; start++ {
			piece, before := word[start:end], best[start]
			if start > 0 && before == nil || piece == word || best[end] != nil && len(best[end]) <= len(before)+1 {
				continue
			}
			if piece == "by" || piece == "id" || len(piece) > 2 && known(piece) {
				best[end] = append(before[:len(before):len(before)], piece)
			}
		}
	}
	return best[len(word)]
}

func commonPrefix(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
