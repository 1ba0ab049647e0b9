package catalog

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
)

//go:embed reviewed.tsv
var reviewedFile string

var reviews = sync.OnceValue(func() map[string]Review {
	table, err := parseReviews(reviewedFile)
	if err != nil {
		panic("catalog: reviewed.tsv: " + err.Error())
	}
	return table
})

// EntryOf returns f with its row of the reviewed table or, for a function that
// the table does not know, a cautious default.
func EntryOf(f *Function) Entry {
	review, ok := reviews()[f.Name]
	if !ok {
		review = defaultReview(f)
	}
	return Entry{f, review}
}

// Entries returns every function with its review, in the order of c.Functions.
func (c *Catalog) Entries() []Entry {
	entries := make([]Entry, len(c.Functions))
	for i, f := range c.Functions {
		entries[i] = EntryOf(f)
	}
	return entries
}

var uses = map[string]Use{"ordinary": Ordinary, "common": Common, "internal": Internal}

func parseReviews(file string) (map[string]Review, error) {
	table := make(map[string]Review)
	err := eachRow(file, 5, func(cells []string) error {
		if _, ok := table[cells[0]]; ok {
			return fmt.Errorf("%s has a row already", cells[0])
		}
		use, ok := uses[cells[3]]
		if !ok {
			return fmt.Errorf("unknown use %q: use one of common, ordinary, internal", cells[3])
		}
		r := Review{Use: use, Summary: cells[4], Reviewed: true}
		err := errors.Join(r.Effect.UnmarshalText([]byte(cells[1])), r.Role.UnmarshalText([]byte(cells[2])))
		table[cells[0]] = r
		return err
	})
	return table, err
}

// eachRow calls row with the tab-separated cells of each line that is neither
// blank nor a # comment.
func eachRow(file string, columns int, row func(cells []string) error) error {
	for i, line := range strings.Split(file, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		cells := strings.Split(line, "\t")
		if len(cells) != columns {
			return fmt.Errorf("line %d: %d tab-separated columns, want %d", i+1, len(cells), columns)
		}
		if err := row(cells); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}
