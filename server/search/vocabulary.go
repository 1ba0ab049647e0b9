package search

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"
)

//go:embed vocabulary.txt
var vocabularyText string

var loadVocabulary = sync.OnceValue(func() *vocabulary {
	v, err := parseVocabulary(vocabularyText)
	if err != nil {
		panic(err) // The text is embedded, and tested.
	}
	return v
})

// An idea is one thing that a query asks for.
type idea struct {
	// terms are the English stems that express it, the best first.
	terms  []string
	weight float64
}

// A meaning is what a word or a phrase stands for.
type meaning struct {
	ideas []idea
	// action and question hint that a tool which writes, or one which reads, is wanted.
	action, question bool
}

// A phrase is one or more words of a language, with their stems.
type phrase struct {
	words, stems []string
	*meaning
}

// gap stands in a phrase for up to maxGap other words.
const (
	gap    = ".."
	maxGap = 4
)

// A dictionary is one language's part of the vocabulary.
type dictionary struct {
	// phrases is keyed by the stem of the first word.
	phrases map[string][]phrase
	// fillers are left out before phrases are matched.
	fillers map[string]bool
	// words holds every word of the phrases and the fillers.
	words map[string]bool
}

type vocabulary [languages]dictionary

// parseVocabulary reads the format that vocabulary.txt describes.
func parseVocabulary(text string) (*vocabulary, error) {
	var v vocabulary
	for l := range v {
		v[l] = dictionary{phrases: map[string][]phrase{}, fillers: map[string]bool{}, words: map[string]bool{}}
	}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		left, right, _ := strings.Cut(line, ":")
		columns := strings.Split(right, "|")
		if len(columns) != int(languages) {
			return nil, fmt.Errorf("vocabulary line %d: want a meaning, a colon and %d columns", i+1, languages)
		}
		m := parseMeaning(left)
		for l := range languages {
			for text := range strings.SplitSeq(columns[l], ",") {
				v[l].add(l, text, m)
			}
		}
	}
	return &v, nil
}

// parseMeaning returns nil for fillers.
func parseMeaning(text string) *meaning {
	if text == "-" {
		return nil
	}
	m := &meaning{}
	text, m.action = strings.CutPrefix(text, "!")
	for _, field := range strings.Fields(text) {
		switch field {
		case "0":
		case "@read":
			m.question = true
		default:
			id := idea{weight: 1}
			if strings.Contains(field, "?") {
				id.weight = 0.5
			}
			for _, word := range words(field) {
				id.terms = append(id.terms, en.stem(word))
			}
			if id.terms != nil {
				m.ideas = append(m.ideas, id)
			}
		}
	}
	return m
}

func (d dictionary) add(l language, text string, m *meaning) {
	p := phrase{meaning: m}
	for i, part := range strings.Split(text, gap) {
		if i > 0 {
			p.words, p.stems = append(p.words, gap), append(p.stems, gap)
		}
		for _, word := range words(part) {
			d.words[word] = true
			if m == nil {
				d.fillers[word] = true
			} else if !d.fillers[word] {
				p.words, p.stems = append(p.words, word), append(p.stems, l.stem(word))
			}
		}
	}
	if len(p.words) > 0 {
		d.phrases[p.stems[0]] = append(d.phrases[p.stems[0]], p)
	}
}

// A token is a word of a query.
type token struct {
	word  string
	stems [languages]string
	used  bool
}

// match returns the phrase that best fits the start of tokens, and the positions
// that it covers. More words win, then the phrase that is spelt most alike.
func (d dictionary) match(l language, tokens []token) (best phrase, covered []int) {
	nearest := 0
	for _, p := range d.phrases[tokens[0].stems[l]] {
		at, distance := p.fit(l, tokens)
		if len(at) > len(covered) || len(at) == len(covered) && distance < nearest {
			best, covered, nearest = p, at, distance
		}
	}
	return best, covered
}

// minStemmedBytes keeps short words, whose stems collide, to their very form.
const minStemmedBytes = 3

func (p phrase) fit(l language, tokens []token) (covered []int, distance int) {
	next, slack := 0, 0
	for i, word := range p.words {
		if word == gap {
			slack = maxGap
			continue
		}
		found := slices.IndexFunc(tokens[next:min(next+slack+1, len(tokens))], func(t token) bool {
			return !t.used && (t.word == word || t.stems[l] == p.stems[i] && min(len(word), len(t.word)) >= minStemmedBytes)
		})
		if found < 0 {
			return nil, 0
		}
		given := tokens[next+found].word
		distance += len(word) - 3*commonPrefix(word, given)
		covered = append(covered, next+found)
		next, slack = next+found+1, 0
	}
	return covered, distance
}
