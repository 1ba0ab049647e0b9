// Package search finds catalogue entries from people's words.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Index searches a fixed list of entries. Any number of goroutines may share it.
type Index struct {
	entries  []catalog.Entry
	postings map[string]map[int]float64
	lengths  []float64
	average  float64
}

// New indexes the entries.
func New(entries []catalog.Entry) *Index {
	ix := &Index{entries: entries, postings: map[string]map[int]float64{}}
	for i, e := range entries {
		all := words(e.Name + " " + e.Name + " " + e.Summary)
		for _, w := range all {
			if ix.postings[w] == nil {
				ix.postings[w] = map[int]float64{}
			}
			ix.postings[w][i]++
		}
		ix.lengths = append(ix.lengths, float64(len(all)))
		ix.average += float64(len(all)) / float64(len(entries))
	}
	return ix
}

// Find returns at most limit entries, best first, among those that allow
// accepts. A nil allow accepts all.
func (ix *Index) Find(query string, limit int, allow func(name string) bool) []catalog.Entry {
	scores := make([]float64, len(ix.entries))
	for _, w := range words(query) {
		n := float64(len(ix.postings[w]))
		idf := math.Log(1 + (float64(len(scores))-n+0.5)/(n+0.5))
		for i, tf := range ix.postings[w] {
			scores[i] += idf * tf / (tf + 0.3 + 0.9*ix.lengths[i]/ix.average)
		}
	}
	return ix.best(scores, limit, allow)
}

// Suggest returns up to three allowed names that an unknown name may have meant.
func (ix *Index) Suggest(name string, allow func(name string) bool) []string {
	if len(name) > 200 {
		return nil
	}
	scores := make([]float64, len(ix.entries))
	for i, e := range ix.entries {
		scores[i] = float64(len(name)/3 - levenshtein.ComputeDistance(name, e.Name))
	}
	var names []string
	for _, e := range ix.best(scores, 3, allow) {
		names = append(names, e.Name)
	}
	return names
}

func (ix *Index) best(scores []float64, limit int, allow func(string) bool) []catalog.Entry {
	var order []int
	for i, s := range scores {
		if s > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	var found []catalog.Entry
	for _, i := range order {
		if len(found) < limit && (allow == nil || allow(ix.entries[i].Name)) {
			found = append(found, ix.entries[i])
		}
	}
	return found
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
