package moodledb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ErrAmbiguous matches the error of a look-up that fits several users or courses.
var ErrAmbiguous = errors.New("is ambiguous")

// maxText is the length of the longest name that is looked up.
const maxText = 255

// record is a user or a course.
type record interface {
	fmt.Stringer
	id() int64
	// keys are the texts that identify the record; title is what it sorts by.
	keys() []string
	title() string
}

// directory looks records up by text.
//
// Databases disagree on case, accents and trailing spaces. So SQL only narrows
// the rows, by a pattern that is wide enough for all of them, and Go decides.
type directory[T record] struct {
	// query ends where a condition can follow.
	query string
	scan  func(*sql.Rows, *T) error
	// keyColumns hold the record's keys, and titleColumns its title.
	keyColumns, titleColumns []string
}

// find returns the records that text identifies: by id, as "7" or "id:7", or
// by a key in any letter case.
func (d directory[T]) find(ctx context.Context, db *DB, text string) ([]T, error) {
	text = fold(strings.TrimSpace(text))
	if text == "" || !storable(text) {
		return nil, nil
	}
	digits, explicit := strings.CutPrefix(text, "id:")
	id, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || strconv.FormatInt(id, 10) != digits {
		id = 0 // "007" is a name.
	} else if explicit {
		return Collect(ctx, db, d.scan, d.query+"id = ?", id)
	}
	condition, args := like(d.keyColumns, "%"+pattern(text)+"%")
	found, err := Collect(ctx, db, d.scan, d.query+"(id = ? OR "+condition+") ORDER BY id", append([]any{id}, args...)...)
	return slices.DeleteFunc(found, func(r T) bool { return r.id() != id && !hasKey(r, text) }), err
}

// search returns the first limit records that hold every word of text: exact
// matches, then by title.
func (d directory[T]) search(ctx context.Context, db *DB, text string, limit int, keep func(T) bool) ([]T, error) {
	text = fold(strings.TrimSpace(text))
	if limit <= 0 || !storable(text) {
		return nil, nil
	}
	id, _ := strconv.ParseInt(text, 10, 64)
	words := strings.Fields(text)
	conditions, args := []string{"1 = 1"}, []any{id}
	for _, word := range words {
		condition, more := like(slices.Concat(d.keyColumns, d.titleColumns), "%"+pattern(word)+"%")
		conditions, args = append(conditions, condition), append(args, more...)
	}
	rank := func(r T) int {
		if r.id() == id || text != "" && hasKey(r, text) {
			return 0
		}
		return 1
	}
	order := func(a, b T) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(fold(a.title()), fold(b.title())), cmp.Compare(a.id(), b.id()))
	}
	var best []T
	err := each(ctx, db, d.scan, func(r T) {
		all := fold(r.title() + " " + strings.Join(r.keys(), " "))
		lacking := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
		if !keep(r) || lacking && r.id() != id {
			return
		}
		i, _ := slices.BinarySearchFunc(best, r, order)
		best = slices.Insert(best, i, r)
		best = best[:min(len(best), limit)]
	}, d.query+"(id = ? OR "+strings.Join(conditions, " AND ")+")", args...)
	return best, err
}

func (d directory[T]) byID(ctx context.Context, db *DB, ids []int64) (map[int64]T, error) {
	found := make(map[int64]T, len(ids))
	err := each(ctx, db, d.scan, func(r T) { found[r.id()] = r }, d.query+"id IN (?)", ids)
	return found, err
}

func hasKey(r record, folded string) bool {
	return slices.ContainsFunc(r.keys(), func(key string) bool { return fold(strings.TrimSpace(key)) == folded })
}

// ambiguous names the first few candidates, each with the text that picks it.
func ambiguous[T record](text string, found []T) error {
	const shown = 5
	var choices []string
	for _, r := range found[:min(len(found), shown)] {
		choices = append(choices, fmt.Sprintf("id:%d for %s", r.id(), r))
	}
	if len(found) > shown {
		choices = append(choices, fmt.Sprintf("the id of one of %d others", len(found)-shown))
	}
	return fmt.Errorf("%q %w: write %s", text, ErrAmbiguous, strings.Join(choices, ", or "))
}

func like(columns []string, pattern string) (condition string, args []any) {
	var tests []string
	for _, column := range columns {
		tests, args = append(tests, "LOWER("+column+") LIKE ? ESCAPE '!'"), append(args, pattern)
	}
	return "(" + strings.Join(tests, " OR ") + ")", args
}

// pattern escapes folded text for LIKE. Letters beyond ASCII become wildcards,
// because SQLite and PostgreSQL's C locale cannot change their case.
func pattern(folded string) string {
	var b strings.Builder
	wild := false
	for _, r := range folded {
		if r >= utf8.RuneSelf {
			if !wild {
				b.WriteByte('%')
			}
			wild = true
			continue
		}
		if strings.ContainsRune("%_!", r) {
			b.WriteByte('!')
		}
		b.WriteRune(r)
		wild = false
	}
	return b.String()
}

// fold removes letter case. It keeps the few letters beyond ASCII whose other
// case is in ASCII, which [pattern] could not find.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if lower := unicode.ToLower(unicode.ToUpper(r)); r < utf8.RuneSelf || lower >= utf8.RuneSelf {
			return lower
		}
		return r
	}, s)
}

// storable reports whether text could be in a name column. PostgreSQL answers
// a NUL or a broken character with an error, where MySQL finds nothing.
func storable(text string) bool {
	return utf8.ValidString(text) && !strings.Contains(text, "\x00") && utf8.RuneCountInString(text) <= maxText
}
