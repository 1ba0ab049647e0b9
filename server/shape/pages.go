package shape

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Pages splits a document into JSON objects of at most limit characters.
//
// A document that is not an object, or that has a member named "paging" or
// "cursor", is first wrapped as {"result": doc}. If it fits, it is the only
// page. Otherwise every page has the document's structure, holds the next part
// of it, and starts with
//
//	"paging": {"page": 2, "pages": 5, "showing": "rows 311-620 of 1400", "from": ["rows", 310]}
//
// where "from" is the path of the page's first new value: member names, list
// indexes, "cell N" within a row, and last an offset within a string. Tables
// repeat their columns. Each page but the last has "cursor": cursor(i), with i
// the index of the next page in the slice. cursor must have no side effects:
// it may be asked about a page that turns out not to exist.
func Pages(doc any, limit int, cursor func(page int) string) ([][]byte, error) {
	root, err := rooted(doc)
	if err != nil {
		return nil, err
	}
	p := &pager{limit: limit, cursor: cursor}
	if _, ok := p.encode(root, limit); ok {
		return [][]byte{p.scratch}, nil
	}
	p.stack = []*frame{{value: root, length: len(root)}}
	p.open(nil)
	p.fill()
	if p.err != nil {
		return nil, p.err
	}
	p.close()
	return p.finish()
}

func rooted(doc any) (Object, error) {
	v, err := native(doc)
	if err != nil {
		return nil, err
	}
	o, ok := v.(Object)
	if !ok || slices.ContainsFunc(o, func(m Member) bool { return m.Name == keyPaging || m.Name == keyCursor }) {
		return Object{{keyResult, v}}, nil
	}
	return o, nil
}

const (
	// maxCharBytes is the most bytes that one counted character takes.
	maxCharBytes = 3
	// pagingRoom is kept free for "paging" and "cursor", apart from the path
	// and the cursor themselves.
	pagingRoom = 150
	// maxShownName bounds the list's name in "showing".
	maxShownName = 20
	// labelCells and labelBytes bound the leading cells, usually an id and a
	// name, that a row repeats when it runs over to another page.
	labelCells, labelBytes = 3, 60
)

// frame is a container that is open on the current page.
type frame struct {
	value  any // an Object, a Row or a list
	length int
	name   string // of the member that holds it
	next   int    // the child being written
	first  int    // the first child on this page
	comma  bool   // whether the page has a child of it yet
}

type page struct {
	body    []byte // the root object's members and its closing brace
	from    []any
	showing string
	cursor  string
}

// pager walks a document in order. When a page is full it closes the open
// containers, and opens them again on the next.
type pager struct {
	limit   int
	cursor  func(int) string
	stack   []*frame
	pages   []page
	page    page
	room    int  // characters left on the page
	fresh   int  // the room that it started with
	written bool // whether it has anything new
	list    *frame
	scratch []byte
	err     error
}

// encode leaves v's JSON in p.scratch if it takes at most room characters.
func (p *pager) encode(v any, room int) (size int, ok bool) {
	e := encoder{buf: p.scratch[:0], max: min(room, 1<<28) * maxCharBytes}
	ok = e.value(v)
	p.scratch = e.buf
	if e.err != nil {
		p.err = e.err
	}
	if !ok {
		return 0, false
	}
	size = width(e.buf)
	return size, size <= room
}

func (p *pager) write(text []byte) {
	p.page.body = append(p.page.body, text...)
	p.room -= width(text)
}

// lead returns what precedes the child of f at index i: a comma and a name.
func (f *frame) lead(i int) []byte {
	var e encoder
	if f.comma {
		e.buf = append(e.buf, ',')
	}
	if o, ok := f.value.(Object); ok {
		e.quote(o[i].Name)
		e.buf = append(e.buf, ':')
	}
	return e.buf
}

func (f *frame) child(i int) (name string, value any) {
	switch v := f.value.(type) {
	case Object:
		return v[i].Name, v[i].Value
	case Row:
		return "", v[i]
	default:
		return "", v.([]any)[i]
	}
}

func (f *frame) brackets() string {
	if _, ok := f.value.(Object); ok {
		return "{}"
	}
	return "[]"
}

// step is f's part of the path to the value being written.
func (f *frame) step() any {
	switch v := f.value.(type) {
	case Object:
		return v[f.next].Name
	case Row:
		return "cell " + strconv.Itoa(f.next)
	default:
		return f.next
	}
}

// put writes v as the child of f at index i, if it fits in room.
func (p *pager) put(f *frame, i int, v any, room int) bool {
	lead := f.lead(i)
	if _, ok := p.encode(v, room-width(lead)); !ok {
		return false
	}
	p.write(lead)
	p.write(p.scratch)
	f.comma = true
	return true
}

// fill writes the children of the innermost open container.
func (p *pager) fill() {
	f := p.stack[len(p.stack)-1]
	for ; f.next < f.length && p.err == nil; f.next++ {
		name, v := f.child(f.next)
		if !p.put(f, f.next, v, p.room) {
			p.overflow(f, name, v)
		}
		p.written = true
	}
}

// overflow writes a child that is too long for the rest of the page.
func (p *pager) overflow(f *frame, name string, child any) {
	v, err := native(child)
	if err != nil {
		p.err = err
		return
	}
	if p.written && p.worthTurning(f, v) {
		p.turn(nil)
		if p.put(f, f.next, v, p.room) {
			return
		}
	}
	inner := &frame{value: v, name: name}
	switch v := v.(type) {
	case string:
		p.text(f, v)
		return
	case Object:
		inner.length = len(v)
	case []any:
		inner.length = len(v)
	case Row:
		inner.length = len(v)
		if len(v)*len("null,") > p.fresh/2 {
			inner.value = []any(v) // too wide to keep its cells in place
		}
	}
	if inner.length == 0 {
		p.tooSmall()
		return
	}
	p.enter(f, inner)
	p.stack = append(p.stack, inner)
	p.fill()
	p.stack = p.stack[:len(p.stack)-1]
	p.page.body = append(p.page.body, inner.brackets()[1])
}

// worthTurning reports whether v had better start on a new page than be split.
func (p *pager) worthTurning(f *frame, v any) bool {
	if p.room-width(f.lead(f.next)) < p.fresh/4 {
		return true
	}
	_, inList := f.value.([]any)
	_, isText := v.(string)
	if !isText && (!inList || !f.comma) {
		return false
	}
	_, fits := p.encode(v, p.fresh)
	return fits
}

// enter opens inner as the current child of f, and pays for both brackets.
func (p *pager) enter(f, inner *frame) {
	p.write(append(f.lead(f.next), inner.brackets()[0]))
	p.room--
	f.comma = true
	if p.room < 0 {
		p.tooSmall()
	}
	if _, ok := inner.value.([]any); ok && (p.list == nil || !slices.Contains(p.stack, p.list)) {
		p.list = inner
	}
}

// text writes a string over as many pages as it needs.
func (p *pager) text(f *frame, s string) {
	for offset := 0; p.err == nil; {
		n := fitting(s, p.room-width(f.lead(f.next))-len(`""`))
		if n == 0 || !p.put(f, f.next, s[:n], p.room) {
			p.tooSmall()
			return
		}
		offset += utf8.RuneCountInString(s[:n])
		if s = s[n:]; s == "" {
			return
		}
		p.turn(offset)
	}
}

// fitting returns the length of the longest start of s that takes at most
// room characters as JSON.
func fitting(s string, room int) int {
	for i, r := range s {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\r' || r == '\t' || r > 0xFFFF:
			room -= 2
		case r < ' ':
			room -= len(`\u0000`)
		default:
			room--
		}
		if room < 0 {
			return i
		}
	}
	return len(s)
}

func (p *pager) tooSmall() {
	if p.err == nil {
		p.err = fmt.Errorf("the result has a name too long, or nesting too deep, for a page of %d characters: ask for less of it", p.limit)
	}
}

// turn starts a new page. offset is not nil in the middle of a string.
func (p *pager) turn(offset any) {
	if p.list != nil && offset == nil && p.list == p.stack[len(p.stack)-1] {
		p.show(p.list.next)
	}
	p.close()
	from := make([]any, 0, len(p.stack)+1)
	for _, f := range p.stack {
		from = append(from, f.step())
	}
	if offset != nil {
		from = append(from, offset)
	}
	p.open(from)
}

// show says which elements of the page's outermost list it holds.
func (p *pager) show(last int) {
	name := p.list.name
	if name == "" || len(name) > maxShownName || fitting(name, len(name)) < len(name) {
		name = "items"
	}
	if last > p.list.first {
		p.page.showing = fmt.Sprintf("%s %d-%d of %d", name, p.list.first+1, last, p.list.length)
	}
	p.list = nil
}

func (p *pager) close() {
	if p.list != nil {
		p.show(min(p.list.next+1, p.list.length))
	}
	for _, f := range slices.Backward(p.stack) {
		p.page.body = append(p.page.body, f.brackets()[1])
	}
	p.pages = append(p.pages, p.page)
}

func (p *pager) open(from []any) {
	p.page = page{from: from, cursor: p.cursor(len(p.pages) + 1)}
	size, ok := p.encode([]any{from, p.page.cursor}, p.limit)
	if !ok {
		p.tooSmall()
	}
	p.room = p.limit - pagingRoom - size
	for i, f := range p.stack {
		f.first, f.comma = f.next, false
		if i > 0 {
			p.enter(p.stack[i-1], f)
		}
		p.repeat(f)
	}
	p.fresh, p.written = p.room, false
}

// repeat writes again what the rest of f cannot be read without, as long as
// that leaves at least half of the page.
func (p *pager) repeat(f *frame) {
	switch v := f.value.(type) {
	case Object:
		if f.next >= len(v) {
			return
		}
		inRows := v[f.next].Name == keyRows
		for i, m := range v[:min(f.next, 16)] {
			if m.Name == keyTimesIn || inRows && (m.Name == keyColumns || m.Name == keyEveryRow) {
				p.put(f, i, m.Value, p.room-p.limit/3)
			}
		}
	case Row:
		for i, cell := range v[:f.next] {
			if (i >= labelCells || !p.put(f, i, cell, min(labelBytes, p.room-p.limit/2))) && !p.put(f, i, nil, p.room) {
				p.tooSmall()
			}
		}
	}
}

func (p *pager) finish() ([][]byte, error) {
	out := make([][]byte, len(p.pages))
	for i, pg := range p.pages {
		paging := Object{{"page", i + 1}, {"pages", len(p.pages)}}
		if pg.showing != "" {
			paging = append(paging, Member{"showing", pg.showing})
		}
		if pg.from != nil {
			paging = append(paging, Member{"from", pg.from})
		}
		head := Object{{keyPaging, paging}}
		if i+1 < len(p.pages) {
			head = append(head, Member{keyCursor, pg.cursor})
		}
		text, err := Marshal(head)
		if err != nil {
			return nil, err
		}
		out[i] = slices.Concat(bytes.TrimSuffix(text, []byte("}")), []byte(","), pg.body)
		if width(out[i]) > p.limit {
			return nil, errors.New("a page outgrew its limit: ask for less of the result")
		}
	}
	return out, nil
}
