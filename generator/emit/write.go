package emit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// Drift is how a file on disk differs from the output.
type Drift string

// The ways that a file can differ.
const (
	Missing Drift = "missing"
	Changed Drift = "changed"
	// Stale files were generated before and are no longer wanted.
	Stale Drift = "stale"
)

// Change is one file that differs, by its slash-separated path.
type Change struct {
	Path  string
	Drift Drift
}

// Compare lists, in order of path, what [Output.Write] would change in dir. It
// fails, naming each one, if files that it did not generate are in the way.
func (o *Output) Compare(dir string) ([]Change, error) {
	var changes []Change
	var errs []error
	missing := maps.Clone(o.Files)
	visit := func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		want, wanted := o.Files[name]
		delete(missing, name)
		var have []byte
		if ext := path.Ext(name); entry.Type().IsRegular() && (ext == ".go" || ext == ".json") {
			if have, err = os.ReadFile(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		switch generated := isGenerated(name, have); {
		case wanted && !generated, !entry.IsDir() && o.needsDirectory(name):
			errs = append(errs, fmt.Errorf("%s is in the way and was not generated: move it, or choose another directory", filepath.Join(dir, name)))
		case generated && !wanted:
			changes = append(changes, Change{name, Stale})
		// Git may have checked the file out with Windows line ends.
		case wanted && !bytes.Equal(bytes.ReplaceAll(have, []byte("\r\n"), []byte("\n")), want):
			changes = append(changes, Change{name, Changed})
		}
		return nil
	}
	for _, top := range []string{sharedPackage, "rest", "schemas"} {
		errs = append(errs, fs.WalkDir(os.DirFS(dir), top, visit))
	}
	for name := range missing {
		changes = append(changes, Change{name, Missing})
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, errors.Join(errs...)
}

// needsDirectory reports whether output goes below name.
func (o *Output) needsDirectory(name string) bool {
	if path.Ext(name) != "" {
		return false
	}
	for file := range o.Files {
		if strings.HasPrefix(file, name+"/") {
			return true
		}
	}
	return false
}

func isGenerated(name string, content []byte) bool {
	opening := bytes.TrimLeft(content, "{/ \t\r\n")
	opening = bytes.TrimPrefix(opening, []byte(`"$comment": "`))
	return bytes.HasPrefix(opening, []byte(marker(name)))
}

// Write brings dir up to date and returns what it changed. It touches no file
// that it did not generate, and nothing at all if such a file is in the way.
func (o *Output) Write(dir string) ([]Change, error) {
	changes, err := o.Compare(dir)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		file := filepath.Join(dir, filepath.FromSlash(change.Path))
		if change.Drift == Stale {
			if err := os.Remove(file); err != nil {
				return nil, err
			}
			_ = os.Remove(filepath.Dir(file)) // This only succeeds once it is empty.
		} else if err := writeFile(file, o.Files[change.Path]); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// writeFile renames, since an interrupted write would leave a file that has no
// marker and so blocks the next run.
func writeFile(file string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(file), fmt.Sprintf(".bedel-%d.tmp", os.Getpid()))
	err := os.WriteFile(temporary, content, 0o666)
	if err == nil {
		err = os.Rename(temporary, file)
	}
	if err != nil {
		os.Remove(temporary)
	}
	return err
}

// ImportPath returns the import path that dir has in the module around it. dir
// need not exist yet.
func ImportPath(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for root, below := abs, ""; ; root, below = filepath.Dir(root), path.Join(filepath.Base(root), below) {
		if data, err := os.ReadFile(filepath.Join(root, "go.mod")); err == nil && modfile.ModulePath(data) != "" {
			return path.Join(modfile.ModulePath(data), below), nil
		}
		if root == filepath.Dir(root) {
			return "", fmt.Errorf("%s is not inside a Go module: run `go mod init` there, or give its import path with --package", dir)
		}
	}
}
