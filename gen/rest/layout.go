package rest

import (
	"cmp"
	"reflect"
	"strings"
	"sync"
)

// layout maps a struct's fields to Moodle's names. A name comes from the json
// tag or, if that cannot spell it, from a moodle tag.
type layout struct {
	fields []field
	// unset is the index of the struct's [Unset], or nil.
	unset []int
}

type field struct {
	name     string
	index    []int
	omitZero bool
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{}
	l.add(t, nil)
	layouts.Store(t, l)
	return l
}

func (l *layout) add(t reflect.Type, parent []int) {
	for i := range t.NumField() {
		f := t.Field(i)
		index := append(parent[:len(parent):len(parent)], i)
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Type == reflect.TypeFor[Unset]() && f.IsExported():
			l.unset = index
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct:
			l.add(f.Type, index)
		case f.IsExported() && f.Tag.Get("json") != "-":
			if exact, ok := f.Tag.Lookup("moodle"); ok {
				name = exact
			} else {
				name = cmp.Or(name, strings.ToLower(f.Name))
			}
			l.fields = append(l.fields, field{name, index, strings.Contains(options, "omit")})
		}
	}
}
