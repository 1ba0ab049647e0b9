// Package backup writes a state into one archive, and puts it back.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/store"
)

// The files of a state directory that an archive holds.
const (
	databaseName = "bedel.db"
	secretName   = "secret"
)

// members ends with the database, whose presence makes a directory a state.
var members = []string{secretName, settings.FileName, databaseName}

// Write writes a gzipped tar archive of the state as it is at one moment, while
// servers go on using it. Whatever the engine, the archive holds a SQLite file.
func Write(ctx context.Context, w io.Writer, st *store.Store) error {
	generations := st.Secret.Generations()
	database, err := snapshot(ctx, st)
	if err != nil {
		return err
	}
	defer database.Close()
	packed := gzip.NewWriter(w)
	archive := tar.NewWriter(packed)
	if err := addPath(archive, st.Secret.Path()); err != nil {
		return err
	}
	if !slices.Equal(generations, st.Secret.Generations()) {
		return errors.New("the secret changed during the backup: try again")
	}
	if err := addPath(archive, filepath.Join(st.Dir, settings.FileName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := add(archive, database); err != nil {
		return err
	}
	return errors.Join(archive.Close(), packed.Close())
}

// snapshot returns a copy of the database that has no name any more, so that
// nothing is left if a closed pipe ends the process.
func snapshot(ctx context.Context, st *store.Store) (*os.File, error) {
	scratch, err := os.MkdirTemp(st.Dir, ".backup-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, databaseName)
	if _, err := st.CopyToFile(ctx, path); err != nil {
		return nil, err
	}
	return os.Open(path)
}

func addPath(archive *tar.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return add(archive, file)
}

func add(archive *tar.Writer, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: info.Name(), Mode: 0o600, Size: info.Size(), ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}
