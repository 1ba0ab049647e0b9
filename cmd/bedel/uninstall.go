package main

import (
	"context"
	"fmt"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server"
	"github.com/spf13/cobra"
)

func uninstallCommand() *cobra.Command {
	var state stateFlags
	var yes bool
	cmd := &cobra.Command{
		Use:   "uninstall --moodle DIR",
		Short: "Remove from Moodle what set-up added",
		Long:  "Remove from Moodle what set-up and `bedel plugin connect` added. Stop the server first.\nThe keys that Bedel made stop working; the state directory is kept.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return state.withServer(cmd, func(ctx context.Context, s *server.Server) error {
				plan, err := s.Site.UninstallPlan(ctx)
				if err != nil {
					return err
				}
				pluginPlan, err := pluginLink(s).DisconnectPlan(ctx)
				if err != nil {
					return err
				}
				if plan = append(pluginPlan, plan...); len(plan) == 0 {
					fmt.Fprintln(cmd.ErrOrStderr(), "There is nothing of Bedel's in", s.Site.URL)
					return nil
				}
				if err := cli.Confirm(cmd, yes, "Bedel will make these changes in "+s.Site.URL, plan); err != nil {
					return err
				}
				// The plugin goes first: its record is among those that Uninstall deletes.
				if err := pluginLink(s).Disconnect(ctx); err != nil {
					return err
				}
				return s.Site.Uninstall(ctx)
			})
		},
	}
	state.addSite(cmd.Flags())
	cmd.Flags().BoolVar(&yes, "yes", false, "make the changes without asking")
	return cmd
}
