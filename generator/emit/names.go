package emit

import (
	_ "embed"
	"fmt"
	"go/token"
	"go/types"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// wordsFile is the vocabulary of Moodle's names. A word with capitals is spelt
// that way in Go. Adding a word can rename what users have already generated.
//
//go:embed words.txt
var wordsFile string

// maxWord is the length of the longest word, which bounds segmentation's work.
const maxWord = 20

// words maps each word, in lower case, to its Go spelling.
var words = sync.OnceValue(func() map[string]string {
	table := make(map[string]string)
	for _, word := range strings.Fields(wordsFile) {
		table[strings.ToLower(word)] = capitalise(word)
	}
	return table
})

// runs matches the parts of a name that separators, digits or capitals mark out.
var runs = regexp.MustCompile(`[A-Z]*[a-z]+|[A-Z]+|[0-9]+`)

// goName returns the exported Go identifier for a Moodle name. It depends on
// nothing but name, so no other function or field can change it.
func goName(name string) string {
	var b strings.Builder
	for i, part := range strings.Split(name, "h5p") {
		if i > 0 {
			b.WriteString("H5P")
		}
		for _, run := range runs.FindAllString(part, -1) {
			b.WriteString(segment(run))
		}
	}
	if s := b.String(); s != "" && s[0] >= 'A' {
		return s
	}
	return "X" + b.String()
}

// segment splits a run of letters into the fewest known words and joins their
// Go spellings. A run that has an unknown word stays whole, as guessing at it
// would make "AtTendance" of "attendance".
func segment(run string) string {
	type split struct {
		cost, start int
		word        string
	}
	lower := strings.ToLower(run)
	best := make([]split, len(lower)+1) // best[i] ends the cheapest split of lower[:i].
	for end := 1; end <= len(lower); end++ {
		for start := max(0, end-maxWord); start < end; start++ {
			word, cost := lookUp(lower[start:end])
			if word == "" || start > 0 && best[start].word == "" {
				continue
			}
			if cost += best[start].cost; best[end].word == "" || cost < best[end].cost {
				best[end] = split{cost, start, word}
			}
		}
	}
	if best[len(lower)].word == "" {
		return capitalise(run)
	}
	var parts []string
	for end := len(lower); end > 0; end = best[end].start {
		parts = append(parts, best[end].word)
	}
	slices.Reverse(parts)
	return strings.Join(parts, "")
}

// lookUp returns a word's Go spelling and its cost. A plural costs a little
// more, so that "timestart" is not "times" and "tart".
func lookUp(word string) (spelling string, cost int) {
	if spelling, ok := words()[word]; ok {
		return spelling, 10
	}
	if stem, ok := strings.CutSuffix(word, "s"); ok && len(stem) > 1 && words()[stem] != "" {
		return words()[stem] + "s", 11
	}
	return "", 0
}

func capitalise(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

// singular names one item of the list with that Go name.
func singular(name string) string {
	for _, ending := range [][2]string{
		{"Criteria", "Criterion"}, {"Quizzes", "Quiz"}, {"Scoes", "SCO"}, {"Statuses", "Status"},
		{"ies", "y"}, {"sses", "ss"}, {"ches", "ch"}, {"xes", "x"},
		{"ss", "ssItem"}, {"us", "usItem"}, {"is", "isItem"}, {"s", ""},
	} {
		if stem, ok := strings.CutSuffix(name, ending[0]); ok {
			return stem + ending[1]
		}
	}
	return name + "Item"
}

// distinct returns name with a suffix that depends only on the Moodle name that
// it stands for. taken says whether a name is in use.
func distinct(name, moodleName string, taken func(string) bool) string {
	name = fmt.Sprintf("%s_%04x", name, crc32.ChecksumIEEE([]byte(moodleName))&0xffff)
	for taken(name) {
		name += "_"
	}
	return name
}

// coreVerbs follow "core_" in the functions that belong to no area.
var coreVerbs = []string{"change", "create", "dynamic", "fetch", "get", "update"}

// reservedPackages mean something to the go command or to Windows, or would
// shadow an import that every caller needs.
var reservedPackages = regexp.MustCompile(`^(main|init|internal|vendor|testdata|documentation|context|rest|moodle|con|prn|aux|nul|com\d|lpt\d|\d.*|)$`)

var notPackageLetter = regexp.MustCompile(`[^a-z0-9]`)

// place returns a function's package and what is left of its name.
func place(f *catalog.Function) (pkg, rest string) {
	component := f.Component
	if component == "moodle" || component == "core" || component == "" {
		component = "core"
		if parts := strings.SplitN(f.Name, "_", 3); len(parts) == 3 && !slices.Contains(coreVerbs, parts[1]) {
			component = parts[0] + "_" + parts[1]
		}
	}
	rest = strings.TrimPrefix(f.Name, component+"_")
	clean := func(s string) string { return notPackageLetter.ReplaceAllString(strings.ToLower(s), "") }
	candidates := []string{clean(component), "x" + clean(component)}
	if kind, area, _ := strings.Cut(component, "_"); kind == "core" || kind == "mod" || kind == "local" {
		candidates = slices.Insert(candidates, 0, clean(area))
	}
	i := slices.IndexFunc(candidates, func(name string) bool {
		return !reservedPackages.MatchString(name) && !token.IsKeyword(name) && types.Universe.Lookup(name) == nil
	})
	return candidates[i], rest
}
