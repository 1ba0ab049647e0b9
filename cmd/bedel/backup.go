package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/bedel-mcp/bedel/server/backup"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func backupCommand() *cobra.Command {
	var state stateFlags
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the database, the secret and the settings into one archive",
		Long: "Write the database, the secret and the settings into a new .tar.gz file, or with - to standard output.\n" +
			"The server can go on running. The archive gives access to Moodle: guard it like a password.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			write := func(w io.Writer) error {
				return state.withStore(cmd, func(ctx context.Context, st *store.Store, _ *keys.Registry) error { return backup.Write(ctx, w, st) })
			}
			if args[0] != "-" {
				return writeNew(args[0], write)
			}
			if out, ok := cmd.OutOrStdout().(*os.File); ok && term.IsTerminal(int(out.Fd())) {
				return errors.New("standard output is a terminal: redirect it, or give a file")
			}
			return write(cmd.OutOrStdout())
		},
	}
	state.add(cmd.Flags())
	return cmd
}

// writeNew makes a private file. It is opened first, since write may give up
// root; a failure then leaves it empty if it can no longer be removed, and the
// next attempt takes its place.
func writeNew(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		_ = os.Remove(path) // If it stays, it is refused below.
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists: give a new file's name, such as %s", path, filepath.Join(filepath.Dir(path), "bedel-$(date +%F).tar.gz"))
	} else if err != nil {
		return err
	}
	defer file.Close()
	if err = errors.Join(write(file), file.Sync()); err != nil {
		_, _ = file.Truncate(0), os.Remove(path) // The first error is the cause.
		return err
	}
	return file.Close()
}
