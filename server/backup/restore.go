package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
)

// Hold keeps [Restore] out of a state directory until the result is closed or
// the process ends.
func Hold(dir string) (io.Closer, error) { return lock(dir, syscall.LOCK_SH) }

func lock(dir string, how int) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the state directory: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the state in %s: %w", dir, err)
	}
	if err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = fmt.Errorf("another Bedel is using %s: stop it first", dir)
		}
		return nil, err
	}
	return file, nil
}

// Restore makes dir the state in an archive from [Write], once that has proved
// whole. It refuses a directory that has any part of a state, unless replace is
// set: those files then move into a new subdirectory, which it returns.
func Restore(ctx context.Context, r io.Reader, dir string, replace bool) (kept string, err error) {
	alone, err := lock(dir, syscall.LOCK_EX)
	if err != nil {
		return "", err
	}
	defer alone.Close()
	// Another database's journal would be played into the restored one.
	existing := present(dir, append([]string{"state-db", databaseName + "-wal", databaseName + "-shm"}, members...))
	if len(existing) > 0 && !replace {
		return "", fmt.Errorf("%s already has %s: give another --state, or --replace to set them aside", dir, strings.Join(existing, ", "))
	}
	scratch, err := os.MkdirTemp(dir, ".restore-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := unpack(r, scratch); err != nil {
		return "", fmt.Errorf("this is not a whole archive from `bedel backup`, and nothing was changed: %w", err)
	}
	if err := verify(ctx, scratch); err != nil {
		return "", fmt.Errorf("the backup cannot be used, and nothing was changed: %w", err)
	}
	if len(existing) > 0 {
		if kept, err = os.MkdirTemp(dir, time.Now().UTC().Format("replaced-2006-01-02-")); err != nil {
			return "", err
		}
		if err := move(existing, dir, kept); err != nil {
			return kept, err
		}
	}
	return kept, move(present(scratch, members), scratch, dir)
}

func present(dir string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return errors.Is(err, os.ErrNotExist)
	})
}

func move(names []string, from, to string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	dir, err := os.Open(to)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func unpack(r io.Reader, dir string) error {
	packed, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(packed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg || !slices.Contains(members, header.Name) {
			return fmt.Errorf("it holds %q", header.Name)
		}
		file, err := os.OpenFile(filepath.Join(dir, header.Name), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, archive)
		if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	if len(present(dir, []string{secretName, databaseName})) < 2 {
		return errors.New("it lacks the secret or the database")
	}
	_, err = io.Copy(io.Discard, packed) // The checksum comes last.
	return err
}

// verify opens the unpacked state, which refuses a newer version's or one with
// the wrong secret, and migrates an older one.
func verify(ctx context.Context, dir string) error {
	st, err := store.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer st.Close()
	var verdict string
	if err := st.QueryRowContext(ctx, "PRAGMA quick_check").Scan(&verdict); err != nil {
		return err
	} else if verdict != "ok" {
		return errors.New("its database is damaged: " + verdict)
	}
	return st.Close()
}
