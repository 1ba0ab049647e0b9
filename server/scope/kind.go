package scope

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/moodledb"
)

// Kinds that the code treats specially.
const (
	courseKind   = "course"
	cmKind       = "cm"
	instanceKind = "instance"
	userKind     = "user"
)

// A kind is a sort of id. kinds.yaml describes the fields.
type kind struct {
	Noun   string   `json:"noun"`
	Table  string   `json:"table"`
	Key    string   `json:"key"`
	Where  string   `json:"where"`
	Course string   `json:"course"`
	Parent string   `json:"parent"`
	Module string   `json:"module"`
	Via    string   `json:"via"`
	Usable string   `json:"usable"`
	Minor  bool     `json:"minor"`
	Name   []string `json:"name"`
	Counts counts   `json:"counts"`
	Seen   string   `json:"seen"`

	// code is the name that rules use for the kind.
	code string
	// standing gives each id's course, and whether it is usable without one.
	standing query
}

// counts maps "singular|plural" to the query that counts such things for row t.
type counts map[string]string

var rowAlias = regexp.MustCompile(`\bt\.`)

// prepare derives a kind's SQL from its parents'. It may be called repeatedly.
func (k *kind) prepare(code string, kinds map[string]*kind) error {
	if k.code != "" {
		return nil
	}
	k.code = code
	switch {
	case k.Module != "":
		k.Course = fmt.Sprintf("(SELECT course FROM {%s} WHERE id = t.%s)", k.Module, k.Via)
	case k.Parent != "":
		parent := kinds[k.Parent]
		if parent == nil {
			return fmt.Errorf("scope: kind %s has the unknown parent %s", code, k.Parent)
		}
		if err := parent.prepare(k.Parent, kinds); err != nil {
			return err
		}
		inherit := func(expr string) string {
			if expr == "" {
				return ""
			}
			alias := "p_" + parent.code
			return fmt.Sprintf("(SELECT %s FROM {%s} %s WHERE %[3]s.id = t.%s)",
				rowAlias.ReplaceAllString(expr, alias+"."), parent.Table, alias, k.Via)
		}
		k.Course, k.Usable = inherit(parent.Course), inherit(parent.Usable)
	}
	k.standing = k.query(number(k.Course), truth(k.Usable))
	return nil
}

// number is expr, or zero where that is missing or NULL.
func number(expr string) string { return "COALESCE(" + cmp.Or(expr, "0") + ", 0)" }

// truth is 1 where the condition holds and 0 elsewhere, on every database.
func truth(condition string) string {
	return "CASE WHEN " + cmp.Or(condition, "1 = 0") + " THEN 1 ELSE 0 END"
}

// A query is SQL together with the names of its placeholders, in order.
type query struct {
	text  string
	names []string
}

var placeholder = regexp.MustCompile(`:(ids|courses|user|module)\b`)

// query selects the id and the columns for each of :ids.
func (k *kind) query(columns ...string) query {
	key := cmp.Or(k.Key, "t.id")
	text := fmt.Sprintf("SELECT %s, %s FROM {%s} t WHERE %[1]s IN (:ids)", key, strings.Join(columns, ", "), k.Table)
	if k.Where != "" {
		text += " AND " + k.Where
	}
	return query{placeholder.ReplaceAllString(text, "?"), placeholder.FindAllString(text, -1)}
}

// A class is a kind, together with the module for the ids of activity instances.
type class struct {
	*kind
	module string
}

// A thing is what one id refers to.
type thing struct {
	class
	id int64
}

// A viewer holds the values of the placeholders :user and :courses.
type viewer struct {
	user    int64
	courses []int64
}

// idsPerQuery keeps a statement small whatever a call or a result holds.
const idsPerQuery = 5000

// selectByID runs a query for ids and returns the rows by id. dest gives the
// places of the columns after the id.
func selectByID[T any](ctx context.Context, db *moodledb.DB, q query, c class, ids []int64, v viewer, dest func(*T) []any) (map[int64]T, error) {
	type row struct {
		id    int64
		value T
	}
	scan := func(rows *sql.Rows, r *row) error { return rows.Scan(append([]any{&r.id}, dest(&r.value)...)...) }
	found := make(map[int64]T, len(ids))
	for chunk := range slices.Chunk(ids, idsPerQuery) {
		values := map[string]any{":ids": chunk, ":courses": v.courses, ":user": v.user, ":module": c.module}
		args := make([]any, len(q.names))
		for i, name := range q.names {
			args[i] = values[name]
		}
		rows, err := moodledb.Collect(ctx, db, scan, q.text, args...)
		if err != nil {
			return nil, fmt.Errorf("looking up a %s: %w", c.Noun, err)
		}
		for _, r := range rows {
			found[r.id] = r.value
		}
	}
	return found, nil
}

// A standing is what the database says of a thing. A thing that does not exist
// has the zero standing.
type standing struct {
	course int64
	usable bool
}

// byClass groups the distinct ids of refs.
func byClass(refs []ref) map[class][]int64 {
	ids := map[class][]int64{}
	for _, r := range refs {
		ids[r.class] = append(ids[r.class], r.id)
	}
	for c, list := range ids {
		slices.Sort(list)
		ids[c] = slices.Compact(list)
	}
	return ids
}

// resolve finds where things belong, with one query for each class and none for
// courses. Nothing is cached: questions and groups can move between calls.
func (r *Rules) resolve(ctx context.Context, refs []ref, v viewer) (map[thing]standing, error) {
	all := make(map[thing]standing, len(refs))
	for c, ids := range byClass(refs) {
		switch c.code {
		case courseKind:
			for _, id := range ids {
				all[thing{c, id}] = standing{course: id}
			}
			continue
		case userKind:
			if i, found := slices.BinarySearch(ids, v.user); found {
				all[thing{c, v.user}] = standing{usable: true}
				ids = slices.Delete(ids, i, i+1)
			}
		}
		found, err := selectByID(ctx, r.db, c.standing, c, ids, v, func(s *standing) []any { return []any{&s.course, &s.usable} })
		if err != nil {
			return nil, err
		}
		for id, s := range found {
			all[thing{c, id}] = s
		}
	}
	return all, nil
}
