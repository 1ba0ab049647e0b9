package secret

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

func randomText() string { return rand.Text() + rand.Text() }

// Create writes a new secret that only its owner can read. It leaves an
// existing file alone, and never leaves half of one.
func Create(path string) error {
	err := write(path, randomText()+"\n", os.Link)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// write has place put a finished file at path, and makes that durable: values
// are about to be sealed with what it holds.
func write(path, text string, place func(finished, path string) error) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	tmp, err := os.CreateTemp(dir.Name(), ".secret-*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	_, err = tmp.WriteString(text)
	if err := errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	if err := place(tmp.Name(), path); err != nil {
		return err
	}
	return dir.Sync()
}

// Prepare adds a [Next] generation, unless there is one.
func (s *Secret) Prepare() error { return s.change(withNext) }

// Rotate makes the prepared generation, or else a new one, the current one.
func (s *Secret) Rotate() error {
	return s.change(func(r ring) (ring, error) {
		r, err := withNext(r)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(r, isNext)
		next := r[i]
		next.Stage = Current
		return slices.Insert(slices.Delete(r, i, i+1), 0, next), nil
	})
}

// Retire forgets those of the generations that are [Old]. What they signed or
// sealed is no longer accepted.
func (s *Secret) Retire(generations []Generation) error {
	return s.change(func(r ring) (ring, error) {
		return slices.DeleteFunc(r, func(g generation) bool { return g.Stage == Old && slices.Contains(generations, g.Generation) }), nil
	})
}

func isNext(g generation) bool { return g.Stage == Next }

func withNext(r ring) (ring, error) {
	if slices.ContainsFunc(r, isNext) {
		return r, nil
	}
	next, err := derive(randomText(), Next)
	return append(r, next), err
}

// change rewrites the file, one process at a time. A file that replicas share
// through a link stays shared, and keeps its owner and mode.
func (s *Secret) change(edit func(ring) (ring, error)) error {
	path, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return err
	}
	lock, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	was, err := read(path)
	if err != nil {
		return err
	}
	r, err := edit(was.ring)
	if err != nil {
		return err
	}
	return write(path, r.file(), func(finished, path string) error {
		owner := was.file.Sys().(*syscall.Stat_t)
		if err := errors.Join(os.Chown(finished, int(owner.Uid), int(owner.Gid)), os.Chmod(finished, was.file.Mode())); err != nil {
			return err
		}
		return os.Rename(finished, path)
	})
}
