package shape

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Options say what to show and for whom.
type Options struct {
	// Select names the fields to show in place of the default view.
	Select []string
	// Location is the user's time zone. Nil means UTC.
	Location *time.Location
	// Lang is the user's Moodle language, such as "pt_br", for multilang text.
	Lang string
	// SiteURL makes the relative links in texts absolute.
	SiteURL string
	// ForSheet makes [View] show everything whole, for [SheetOf].
	ForSheet bool
}

const moreFields = `name them in select, or "*" for all`

// viewer builds one document.
type viewer struct {
	Options
	clock clock
	// clipped holds the paths of the texts that were shortened.
	clipped []string
}

func newViewer(opts Options) *viewer {
	v := &viewer{Options: opts, clock: newClock(opts.Location)}
	v.clock.spaced = opts.ForSheet
	return v
}

// View returns the compact document that a model reads for a result of f,
// which must be dynamic data. The document is always an [Object].
func View(f *catalog.Function, result any, opts Options) (any, error) {
	p, err := planFor(f, opts.Select)
	if err != nil {
		return nil, err
	}
	v := newViewer(opts)
	body := v.body(p, result)

	// Warnings come first, so that they are on the first page.
	doc := make(Object, 0, len(body)+3)
	if i := slices.IndexFunc(body, func(m Member) bool { return m.Name == keyWarnings }); i >= 0 {
		doc = append(doc, body[i])
		body = slices.Delete(body, i, i+1)
	}
	if v.clock.used {
		doc = append(doc, Member{keyTimesIn, v.clock.loc.String()})
	}
	if len(v.clipped) > 0 {
		doc = append(doc, Member{"shortened", "select " + strings.Join(v.clipped, ", ") + " for the whole text"})
	}
	if note := viewNotes[f.Name]; note != "" && p.partial {
		doc = append(doc, Member{"note", note})
	}
	doc = append(doc, body...)
	if p.partial {
		doc = append(doc, Member{"more_fields", moreFields})
	}
	return doc, nil
}

// Hints takes out of a view what [View] says about the function's default view
// in general, which is the same for every result.
func Hints(view Object) (rest, hints Object) {
	for _, m := range view {
		text, _ := m.Value.(string)
		if m.Name == "more_fields" && text == moreFields || m.Name == "note" && slices.Contains(slices.Collect(maps.Values(viewNotes)), text) {
			hints = append(hints, m)
		} else {
			rest = append(rest, m)
		}
	}
	return rest, hints
}

// body returns the members that hold the result itself.
func (v *viewer) body(p *plan, result any) Object {
	n := p.root.node
	done := Object{{"done", true}}
	switch result := result.(type) {
	case nil:
		if n == nil {
			return done
		}
	case []any:
		switch {
		case isWarnings(n) && len(result) == 0:
			return done
		case isWarnings(n):
			return Object{{keyWarnings, v.value(p.root, n, result, nil)}}
		case len(result) == 0:
			return Object{{keyRows, result}}
		}
	case map[string]any:
		if n == nil || n.Kind != catalog.Object {
			break
		}
		if students, _ := result["usergrades"].([]any); p.function == gradesFunction && p.partial && len(students) > 0 {
			return append(v.object(p.root, map[string]any{keyWarnings: result[keyWarnings]}), v.grades(students)...)
		}
		o := v.object(p.root, result)
		if len(o) == 0 && len(n.Fields) == 1 && n.Fields[0].Name == keyWarnings {
			return done
		}
		// "None" is an answer, so an outermost empty list stays.
		for _, c := range p.root.fields {
			if list, ok := result[c.node.Name].([]any); ok && len(list) == 0 && c.node.Name != keyWarnings && !c.named {
				o = append(o, Member{c.node.Name, list})
			}
		}
		if len(o) == 0 {
			return Object{{keyResult, nil}}
		}
		return o
	}
	shown := v.value(p.root, n, result, nil)
	if table, ok := shown.(Object); ok {
		return table
	}
	return Object{{keyResult, shown}}
}

// value returns what to show for data that n describes, or nil if it is empty.
// Data that does not fit n is shown as it is. siblings is the object around it.
func (v *viewer) value(f *field, n *catalog.Node, data any, siblings map[string]any) any {
	if n == nil {
		return data
	}
	switch data := data.(type) {
	case map[string]any:
		if n.Kind != catalog.Object {
			return data
		}
		if o := v.object(f, data); len(o) > 0 {
			return o
		}
		return nil
	case []any:
		switch {
		case len(data) == 0:
			return nil
		case n.Kind != catalog.List:
			return data
		case isTable(n) && allObjects(data):
			return v.table(f, data)
		}
		list := make([]any, len(data))
		for i, item := range data {
			list[i] = v.value(f, n.Item, item, nil)
		}
		return list
	case int64:
		if f.timestamp {
			return v.clock.brief(data)
		}
	case string:
		return v.shorten(f, v.text(f, data, siblings))
	}
	return data
}

func (v *viewer) object(f *field, data map[string]any) Object {
	var o Object
	for _, c := range f.fields {
		name := c.node.Name
		shown := v.value(c, c.node, data[name], data)
		if shown == nil && c.named && c.node.Kind == catalog.List && data[name] != nil {
			shown = []any{}
		}
		if shown != nil || c.named {
			o = append(o, Member{name, shown})
		}
	}
	return o
}

// shorten clips a default view's long text, and says so in place.
func (v *viewer) shorten(f *field, text string) any {
	if text == "" {
		return nil
	}
	// A clip that saves little is not worth a second call.
	if f.clip == 0 || v.ForSheet || len(text) <= f.clip+f.clip/4 {
		return text
	}
	start, rest := cut(text, f.clip)
	if rest <= f.clip/4 {
		return text
	}
	if !slices.Contains(v.clipped, f.path) {
		v.clipped = append(v.clipped, f.path)
	}
	return fmt.Sprintf("%s…[+%d characters]", start, rest)
}
