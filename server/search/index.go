// Package search finds catalogue entries from people's words, in English,
// Portuguese or Spanish.
//
// A vocabulary turns a query into ideas, each a few catalogue words. An entry
// scores for every idea that it holds, by how rare the idea is and where it
// stands, and for how much of its own name the query accounts for.
package search

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// How much a term counts, by where it stands in an entry.
const (
	inName        = 0.9
	inSummary     = 0.75
	inBoth        = 1.0
	inDescription = 0.3
	inArguments   = 0.25
)

// unsaid are the parts of names that tell nothing of what a function does.
var unsaid = strings.Fields("core mod local tool moodle mcpconnector manual get list by for to in from of")

var removals = []string{en.stem("delete"), en.stem("remove"), en.stem("purge"), en.stem("unenrol"), en.stem("unassign")}

func isRemoval(term string) bool { return slices.Contains(removals, term) }

// Index searches a fixed list of entries. Any number of goroutines may share it.
type Index struct {
	entries    []catalog.Entry
	vocabulary *vocabulary
	// postings lists, for each English stem, the entries that hold it.
	postings map[string][]posting
	// joined holds each name in lower case, without separators.
	joined []string
	// removes marks the entries whose names say that they delete something.
	removes []bool
	// words holds the whole words of names and summaries.
	words map[string]bool
	// byInitial holds those and the vocabulary's words, sorted, to correct spelling by.
	byInitial map[byte][]string
}

type posting struct {
	entry  int32
	weight float32
	// share is the part of the entry's name that the term makes up, by rarity.
	share float32
}

// New indexes the entries.
func New(entries []catalog.Entry) *Index {
	ix := &Index{entries: entries, vocabulary: loadVocabulary(), postings: map[string][]posting{}, words: map[string]bool{}}
	// Reviewed summaries are ordinary English, whose words must not be taken apart.
	plain := maps.Clone(ix.vocabulary[en].words)
	for _, e := range entries {
		for _, word := range words(e.Name) {
			ix.words[word] = true
		}
		for _, word := range words(e.Summary) {
			ix.words[word] = true
			plain[word] = plain[word] || e.Reviewed
		}
	}
	cache := map[string][]string{}
	terms := func(text string) (all []string) {
		for _, word := range words(text) {
			if cache[word] == nil {
				cache[word] = []string{en.stem(word)}
				if !plain[word] {
					for _, piece := range split(word, ix.isEnglish) {
						cache[word] = append(cache[word], en.stem(piece))
					}
				}
			}
			all = append(all, cache[word]...)
		}
		return all
	}
	names := make([][]string, len(entries))
	for i, e := range entries {
		names[i] = terms(e.Name)
		ix.joined = append(ix.joined, strings.Join(words(e.Name), ""))
		ix.removes = append(ix.removes, slices.ContainsFunc(names[i], isRemoval))
		for term, weight := range weigh(e, names[i], terms) {
			ix.postings[term] = append(ix.postings[term], posting{entry: int32(i), weight: weight})
		}
	}
	ix.shareNames(names)
	ix.listSpellings()
	return ix
}

func (ix *Index) isEnglish(word string) bool { return ix.words[word] || ix.vocabulary[en].words[word] }

func weigh(e catalog.Entry, name []string, terms func(string) []string) map[string]float32 {
	weights := map[string]float32{}
	set := func(terms []string, weight float32) {
		for _, term := range terms {
			weights[term] = weight
		}
	}
	if e.Params != nil {
		for _, field := range e.Params.Fields {
			set(terms(field.Name), inArguments)
		}
	}
	set(terms(e.Description), inDescription)
	summary := terms(e.Summary)
	set(summary, inSummary)
	set(name, inName)
	set(slices.DeleteFunc(summary, func(term string) bool { return !slices.Contains(name, term) }), inBoth)
	return weights
}

// rarity is the inverse document frequency of something that n entries hold.
func (ix *Index) rarity(n float64) float64 {
	return math.Log(1 + (float64(len(ix.entries))+1)/(n+rarest))
}

// rarest stops a word that one entry happens to use from outweighing the rest of a query.
const rarest = 8

func (ix *Index) shareNames(names [][]string) {
	shares := make([]map[string]float64, len(names))
	for i, name := range names {
		shares[i] = map[string]float64{}
		total := 0.0
		for _, term := range name {
			if _, seen := shares[i][term]; !seen && !slices.Contains(unsaid, term) {
				shares[i][term] = ix.rarity(float64(len(ix.postings[term])))
				total += shares[i][term]
			}
		}
		for term := range shares[i] {
			shares[i][term] /= total
		}
	}
	for term, postings := range ix.postings {
		for i, p := range postings {
			postings[i].share = float32(shares[p.entry][term])
		}
	}
}

func (ix *Index) listSpellings() {
	all := maps.Clone(ix.words)
	for _, d := range ix.vocabulary {
		maps.Copy(all, d.words)
	}
	ix.byInitial = map[byte][]string{}
	for _, word := range slices.Sorted(maps.Keys(all)) {
		ix.byInitial[word[0]] = append(ix.byInitial[word[0]], word)
	}
}
