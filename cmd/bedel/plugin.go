package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/pluginsite"
	"github.com/spf13/cobra"
)

func pluginCommand() *cobra.Command {
	var state stateFlags
	var yes bool
	connect := &cobra.Command{
		Use:   "connect --moodle DIR",
		Short: "Point local_mcpconnector at this server",
		Long:  "Point local_mcpconnector at this server, which should be running.\nIt shows what it will change in Moodle, asks, does it, and has the plugin verify its licence.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return state.withServer(cmd, func(ctx context.Context, s *server.Server) error {
				link := pluginLink(s)
				plan, err := link.Plan(ctx)
				if err != nil {
					return err
				}
				for _, note := range plan.Notes {
					fmt.Fprintf(cmd.ErrOrStderr(), "Note: %s.\n", note)
				}
				if len(plan.Steps) > 0 {
					if err := cli.Confirm(cmd, yes, "Bedel will make these changes in "+s.Site.URL, plan.Steps); err != nil {
						return err
					}
					if err := link.Connect(ctx); err != nil {
						return err
					}
				}
				if len(plan.Obstacles) > 0 {
					return fmt.Errorf("the plugin is set up, but Moodle's guard on outbound requests keeps it from calling %s:\n  - %s\nBedel does not loosen that guard. Serve Bedel at an address that it allows, or change the setting yourself; then connect again",
						link.URL, strings.Join(plan.Obstacles, "\n  - "))
				}
				if err := link.Verify(ctx); err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "The plugin is connected to %s. Assign users at %s/local/mcpconnector/users.php\n", link.URL, s.Site.URL)
				return nil
			})
		},
	}
	state.addSite(connect.Flags())
	connect.Flags().BoolVar(&yes, "yes", false, "make the changes in Moodle without asking")
	cmd := &cobra.Command{Use: "plugin", Short: "Be the panel of the Moodle plugin local_mcpconnector"}
	cmd.AddCommand(connect)
	return cmd
}

func pluginLink(s *server.Server) pluginsite.Link {
	return pluginsite.Link{Panel: s.Plugin, URL: s.Address.URL}
}
