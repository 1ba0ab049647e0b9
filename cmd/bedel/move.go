package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/spf13/cobra"
)

func stateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "state", Short: "Look after the state database"}
	cmd.AddCommand(moveCommand())
	return cmd
}

func moveCommand() *cobra.Command {
	var state stateFlags
	var to string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "move --to DSN|sqlite",
		Short: "Move the state into an empty database",
		Long: "Move the state into an empty database, and check the copy table by table.\n" +
			"If the copy fails, the state stays where it is. Stop the servers first: one that still\n" +
			"runs on the old database refuses every request until it is restarted.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch strings.ToLower(strings.TrimSpace(to)) {
			case "":
				return errors.New("say where to with --to: a DSN such as postgres://USER:PASSWORD@HOST/NAME, or sqlite")
			case "sqlite":
				to = ""
			}
			return state.withStore(cmd, func(ctx context.Context, st *store.Store, _ *keys.Registry) error {
				tables, err := st.Move(ctx, to)
				if err != nil {
					return err
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "Moved the state out of the %s and checked every table. %s now uses the new database.\n", st, st.Dir)
				if asJSON {
					return cli.PrintJSON(cmd.OutOrStdout(), tables)
				}
				for _, table := range tables {
					fmt.Fprintf(cmd.OutOrStdout(), "%-20s %9d\n", table.Name, table.Rows)
				}
				return nil
			})
		},
	}
	state.add(cmd.Flags())
	cmd.Flags().StringVar(&to, "to", "", "`DSN` of the empty database, or sqlite for a file in the state directory")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the tables and their row counts as JSON")
	return cmd
}
