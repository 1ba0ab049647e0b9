package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Format is the version of the file format that this package reads and writes.
const Format = 1

var errNotCatalog = errors.New("not a Bedel catalogue (make one with `bedel introspect`)")

// Load reads a catalogue file.
func Load(path string) (*Catalog, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the catalogue: %w", err)
	}
	c, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Parse reads a catalogue from its JSON, whatever its layout and order.
func Parse(data []byte) (*Catalog, error) {
	var c Catalog
	// Unmarshal carries on past a value of the wrong type, so a later format is
	// recognised even if its shapes have changed.
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &c)
	switch {
	case c.Format > Format:
		return nil, fmt.Errorf("the catalogue has format %d and this Bedel reads format %d: upgrade Bedel, or run `bedel introspect` again", c.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errNotCatalog, err)
	case c.Format < 1 || c.Functions == nil:
		return nil, errNotCatalog
	}
	return New(c.Release, c.Functions, c.Skipped)
}

// New returns a catalogue of the functions, which it sorts in place. It reports
// every definition that is malformed.
func New(release string, functions []*Function, skipped []Skipped) (*Catalog, error) {
	if slices.ContainsFunc(functions, func(f *Function) bool { return f == nil || f.Name == "" }) {
		return nil, errors.New("a function has no name")
	}
	slices.SortFunc(functions, func(a, b *Function) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(skipped, func(a, b Skipped) int { return strings.Compare(a.Name, b.Name) })
	var errs []error
	for i, f := range functions {
		if i > 0 && functions[i-1].Name == f.Name {
			errs = append(errs, fmt.Errorf("%s is defined twice", f.Name))
		} else if err := f.wellFormed(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", f.Name, err))
		}
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return &Catalog{Format: Format, Release: release, Functions: functions, Skipped: skipped}, nil
}

func (f *Function) wellFormed() error {
	if f.Params == nil || f.Params.Kind != Object {
		return errors.New("params is not an object")
	}
	if err := f.Params.wellFormed(); err != nil || f.Returns == nil {
		return err
	}
	return f.Returns.wellFormed()
}

func (n *Node) wellFormed() error {
	if n == nil {
		return errors.New("a field or a list's item has no definition")
	}
	if n.Presence != Required && n.Presence != Optional && n.Presence != Defaulted {
		return fmt.Errorf("field %q has the unknown presence %q", n.Name, n.Presence)
	}
	if n.Kind != Object && len(n.Fields) > 0 || n.Kind != List && n.Item != nil {
		return fmt.Errorf("field %q has parts that its kind %q cannot have", n.Name, n.Kind)
	}
	switch n.Kind {
	case Value:
		return nil
	case List:
		return n.Item.wellFormed()
	case Object:
		seen := make(map[string]bool, len(n.Fields))
		for _, f := range n.Fields {
			if err := f.wellFormed(); err != nil {
				return err
			}
			if seen[f.Name] {
				return fmt.Errorf("field %q is defined twice", f.Name)
			}
			seen[f.Name] = true
		}
		return nil
	}
	return fmt.Errorf("field %q has the unknown kind %q", n.Name, n.Kind)
}

// Marshal returns the catalogue's file: JSON with one function on each line, so
// that a line diff names what changed. Equal catalogues give equal bytes.
func (c *Catalog) Marshal() ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	var errs []error
	put := func(before string, v any) {
		buf.WriteString(before)
		errs = append(errs, enc.Encode(v))
		buf.Truncate(len(bytes.TrimSuffix(buf.Bytes(), []byte("\n"))))
	}
	put(`{"format":`, Format)
	put(`,"release":`, c.Release)
	if len(c.Skipped) > 0 {
		put(",\n\"skipped\":", c.Skipped)
	}
	buf.WriteString(",\n\"functions\":[")
	separator := "\n"
	for _, f := range c.Functions {
		put(separator, f)
		separator = ",\n"
	}
	buf.WriteString("\n]}\n")
	return buf.Bytes(), errors.Join(errs...)
}

// Write writes the catalogue's file to w.
func (c *Catalog) Write(w io.Writer) error {
	data, err := c.Marshal()
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// Save writes the catalogue to path. A regular file is replaced in one step, so
// a reader never sees half of it.
func (c *Catalog) Save(path string) error {
	data, err := c.Marshal()
	if err == nil {
		err = replaceFile(path, data)
	}
	if err != nil {
		return fmt.Errorf("saving the catalogue to %s: %w", path, err)
	}
	return nil
}

func replaceFile(path string, data []byte) error {
	mode := os.FileMode(0o644)
	if info, err := os.Lstat(path); err == nil {
		if !info.Mode().IsRegular() {
			return os.WriteFile(path, data, mode) // Renaming would replace the link or device itself.
		}
		mode = info.Mode().Perm()
	}
	tmp, err := os.CreateTemp(filepath.Dir(path), ".catalog-*")
	if err != nil {
		return errors.Unwrap(err) // The temporary name would only confuse.
	}
	defer os.Remove(tmp.Name())
	_, err = tmp.Write(data)
	if err := errors.Join(err, tmp.Chmod(mode), tmp.Close()); err != nil {
		return err
	}
	return os.Rename(tmp.Name(), path)
}

// Signatures returns a copy without descriptions, which are their authors'
// GPL text.
func (c *Catalog) Signatures() *Catalog {
	out := *c
	out.Functions = make([]*Function, len(c.Functions))
	for i, f := range c.Functions {
		bare := *f
		bare.Description, bare.Params, bare.Returns = "", f.Params.signature(), f.Returns.signature()
		out.Functions[i] = &bare
	}
	return &out
}

func (n *Node) signature() *Node {
	if n == nil {
		return nil
	}
	bare := *n
	bare.Description, bare.Item, bare.Fields = "", n.Item.signature(), slices.Clone(n.Fields)
	for i, f := range n.Fields {
		bare.Fields[i] = f.signature()
	}
	return &bare
}
