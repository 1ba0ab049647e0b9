package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Only this much of a query is read.
const (
	maxQueryBytes = 1000
	maxQueryWords = 40
)

// understand turns people's words into ideas. Its action or question is that of
// the first word that means anything.
func (ix *Index) understand(query string) meaning {
	all := words(query[:min(len(query), maxQueryBytes)])
	all = all[:min(len(all), maxQueryWords)]
	order := ix.languagesOf(all)
	var tokens []token
	for _, word := range all {
		for _, t := range ix.repair(word, order) {
			if !ix.vocabulary[order[0]].fillers[t.word] {
				tokens = append(tokens, t)
			}
		}
	}
	var whole meaning
	for i := range tokens {
		if tokens[i].used {
			continue
		}
		m := ix.next(tokens[i:], order)
		if len(whole.ideas) == 0 && !whole.question {
			whole.action, whole.question = m.action, m.question
		}
		for _, id := range m.ideas {
			// Saying a thing twice does not make it count twice.
			if j := slices.IndexFunc(whole.ideas, func(seen idea) bool { return seen.terms[0] == id.terms[0] }); j >= 0 {
				whole.ideas[j].weight = max(whole.ideas[j].weight, id.weight)
			} else {
				whole.ideas = append(whole.ideas, id)
			}
		}
	}
	return whole
}

// languagesOf orders the languages by how many of the words each has. It settles
// false friends, such as "data" and "no".
func (ix *Index) languagesOf(all []string) []language {
	var votes [languages]int
	for _, word := range all {
		for l := range languages {
			known := ix.vocabulary[l].words
			if known[word] || known[strings.TrimSuffix(word, "s")] || l == en && ix.words[word] {
				votes[l]++
			}
		}
	}
	order := []language{en, pt, es}
	slices.SortStableFunc(order, func(a, b language) int { return cmp.Compare(votes[b], votes[a]) })
	return order
}

// next reads the phrase or the word at the start of tokens, and marks it used.
func (ix *Index) next(tokens []token, order []language) meaning {
	first := tokens[0]
	literal := first.stems[en]
	for _, l := range order {
		p, covered := ix.vocabulary[l].match(l, tokens)
		for _, i := range covered {
			tokens[i].used = true
		}
		switch {
		case l == en && len(covered) == 1 && len(p.ideas) > 0 && !slices.Contains(p.ideas[0].terms, literal):
			// A plugin may use the very word that the vocabulary translates.
			m := *p.meaning
			m.ideas = slices.Clone(m.ideas)
			for i, id := range m.ideas {
				m.ideas[i].terms = slices.Insert(slices.Clone(id.terms), 1, literal)
			}
			return m
		case covered != nil:
			return *p.meaning
		case l == en && ix.postings[literal] != nil:
			return meaning{ideas: []idea{{terms: []string{literal}, weight: 1}}}
		}
	}
	return meaning{}
}

func newToken(word string) token {
	t := token{word: word}
	for l := range languages {
		t.stems[l] = l.stem(word)
	}
	return t
}

// repair returns a known word as it is, and for an unknown one the words that
// it runs together, misspells or begins.
func (ix *Index) repair(word string, order []language) []token {
	if len(word) > maxWordBytes {
		return nil
	}
	t := newToken(word)
	known := ix.postings[t.stems[en]] != nil || slices.ContainsFunc(order, func(l language) bool {
		return ix.vocabulary[l].words[word] || (l == order[0] || l == en) && ix.vocabulary[l].phrases[t.stems[l]] != nil
	})
	if known {
		return []token{t}
	}
	if meant := ix.spelling(word, order[0]); meant != "" {
		return []token{newToken(meant)}
	}
	var tokens []token
	for _, piece := range split(word, ix.isEnglish) {
		tokens = append(tokens, newToken(piece))
	}
	if tokens == nil {
		return []token{t}
	}
	return tokens
}

// spelling returns the known word closest to an unknown one, or "". It allows one
// slip in a word of five letters, two in one of nine, or a missing end.
func (ix *Index) spelling(word string, likely language) string {
	const missingEnd = 2 // Counts as this many slips.
	if len(word) < 4 {
		return ""
	}
	allowed := min((len(word)-1)/4, 2)
	best, least := "", 0
	for _, candidate := range ix.byInitial[word[0]] {
		var cost int
		if n := slips(word, candidate, allowed); n <= allowed || n == 1 && len(candidate) >= len(word) {
			cost = 2 * n
		} else if strings.HasPrefix(candidate, word) {
			cost = 2 * missingEnd
		} else {
			continue
		}
		if !ix.vocabulary[likely].words[candidate] {
			cost++
		}
		if best == "" || cost < least {
			best, least = candidate, cost
		}
	}
	return best
}

// slips is the edit distance, with a swap of two neighbours counted once. Words
// whose lengths rule out a close match are not compared.
func slips(a, b string, allowed int) int {
	if d := max(len(a)-len(b), len(b)-len(a)); d > max(allowed, 1) {
		return d
	}
	i := commonPrefix(a, b)
	if len(a) == len(b) && i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
		return 1
	}
	return levenshtein.ComputeDistance(a, b)
}
