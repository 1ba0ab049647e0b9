package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// The factors of a score.
const (
	// otherTerm applies to all of an idea's terms but its first.
	otherTerm = 0.85
	// wholeName is the most that is added for a query that accounts for all of a name.
	wholeName = 0.5

	common      = 1.3
	internal    = 0.55
	deprecated  = 0.6
	wrongEffect = 0.7
	// unaskedWrite applies to tools that write, when a query names no action.
	unaskedWrite = 0.85
	// unaskedLoss applies to tools that delete, when a query does not speak of it.
	unaskedLoss = 0.7
)

// Find returns at most limit entries, best first, among those that allow
// accepts. A nil allow accepts all.
func (ix *Index) Find(query string, limit int, allow func(name string) bool) []catalog.Entry {
	scores := ix.score(ix.understand(query))
	ix.liftNames(query, scores)
	return ix.best(scores, limit, allow)
}

func (ix *Index) score(m meaning) []float64 {
	scores, shares := make([]float64, len(ix.entries)), make([]float64, len(ix.entries))
	held, share := make([]float64, len(ix.entries)), make([]float64, len(ix.entries))
	for _, id := range m.ideas {
		clear(held)
		clear(share)
		holders := 0.0
		for i, term := range id.terms {
			factor := 1.0
			if i > 0 {
				factor = otherTerm
			}
			for _, p := range ix.postings[term] {
				if weight := factor * float64(p.weight); weight > held[p.entry] {
					holders += weight - held[p.entry]
					held[p.entry] = weight
				}
				share[p.entry] = max(share[p.entry], factor*float64(p.share))
			}
		}
		worth := id.weight * ix.rarity(holders)
		for i := range scores {
			scores[i] += worth * held[i]
			shares[i] += share[i]
		}
	}
	removal := slices.ContainsFunc(m.ideas, func(id idea) bool { return slices.ContainsFunc(id.terms, isRemoval) })
	for i, e := range ix.entries {
		scores[i] *= (1 + wholeName*min(shares[i], 1)) * likelihood(e, m)
		if ix.removes[i] && !removal {
			scores[i] *= unaskedLoss
		}
	}
	return scores
}

// likelihood says how readily an entry is what people want, its words aside.
func likelihood(e catalog.Entry, m meaning) float64 {
	factor := 1.0
	switch e.Use {
	case catalog.Common:
		factor = common
	case catalog.Internal:
		factor = internal
	}
	if e.Deprecated {
		factor *= deprecated
	}
	switch reads := e.Effect == catalog.Read; {
	case m.action && reads, m.question && !reads:
		factor *= wrongEffect
	case !m.action && !reads:
		factor *= unaskedWrite
	}
	return factor
}

// liftNames puts first the entry that a query names, and after it those whose
// names hold a query that is one piece of a name, such as "get_user_attempts".
func (ix *Index) liftNames(query string, scores []float64) {
	const exact, ending, within = 3e6, 2e3, 1e3
	if len(query) > maxQueryBytes {
		return
	}
	parts := words(query)
	joined := strings.Join(parts, "")
	piece := len(strings.Fields(query)) == 1 && len(joined) >= minCompoundBytes &&
		(len(parts) > 1 || !ix.isEnglish(joined) && split(joined, ix.isEnglish) != nil)
	for i, name := range ix.joined {
		switch {
		case name == joined:
			scores[i] += exact
		case piece && strings.HasSuffix(name, joined):
			scores[i] += ending
		case piece && strings.Contains(name, joined):
			scores[i] += within
		}
	}
}

// Suggest returns up to three allowed names that an unknown name may have meant:
// those spelt nearly like it, then those that its words describe.
func (ix *Index) Suggest(name string, allow func(name string) bool) []string {
	const most, nearly, maxNameBytes = 3, 1e4, 200
	if len(name) > maxNameBytes {
		return nil
	}
	scores := ix.score(ix.understand(name))
	ix.liftNames(name, scores)
	joined := strings.Join(words(name), "")
	allowed := len(joined) / 8
	for i, known := range ix.joined {
		// Clients put a prefix of their own before a tool's name.
		if strings.HasSuffix(joined, known) {
			scores[i] += nearly * float64(allowed+1)
		} else if max(len(known)-len(joined), len(joined)-len(known)) <= allowed {
			scores[i] += nearly * float64(max(allowed+1-levenshtein.ComputeDistance(joined, known), 0))
		}
	}
	var names []string
	for _, e := range ix.best(scores, most, allow) {
		names = append(names, e.Name)
	}
	return names
}

func (ix *Index) best(scores []float64, limit int, allow func(string) bool) []catalog.Entry {
	var order []int
	for i, score := range scores {
		if score > 0 {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	var found []catalog.Entry
	for _, i := range order {
		if len(found) >= limit {
			break
		}
		if allow == nil || allow(ix.entries[i].Name) {
			found = append(found, ix.entries[i])
		}
	}
	return found
}
