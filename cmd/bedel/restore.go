package main

import (
	"fmt"
	"os"

	"github.com/bedel-mcp/bedel/server/backup"
	"github.com/spf13/cobra"
)

func restoreCommand() *cobra.Command {
	var state stateFlags
	var replace bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a state directory from a backup",
		Long:  "Make a state directory from a backup, or with - from standard input. Stop the server first.\nThe restored state is in SQLite, wherever it was before.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			archive := cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				archive = file
			}
			if err := becomeOwner(state.dir); err != nil {
				return err
			}
			kept, err := backup.Restore(cmd.Context(), archive, state.dir, replace)
			if kept != "" {
				fmt.Fprintln(cmd.ErrOrStderr(), "The earlier state is in", kept)
			}
			if err == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "Restored into %s. Keys and members are as they were then: repeat any later revocation, suspension, edit or removal.\n", state.dir)
			}
			return err
		},
	}
	state.addDir(cmd.Flags())
	cmd.Flags().BoolVar(&replace, "replace", false, "move an existing state into a subdirectory")
	return cmd
}
