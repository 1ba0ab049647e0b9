package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/spf13/cobra"
)

func uninstallCommand() *cobra.Command {
	var state stateFlags
	var yes bool
	cmd := &cobra.Command{
		Use:   "uninstall --moodle DIR",
		Short: "Remove from Moodle what set-up added",
		Long:  "Remove from Moodle what set-up and `bedel plugin connect` added. Stop the server first.\nThe keys that Bedel made are revoked; the state directory is kept.",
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
				ending, err := keysOfServices(ctx, s)
				if err != nil {
					return err
				}
				if len(ending) > 0 {
					plan = append(plan, fmt.Sprintf("Revoke the keys of those tokens (%d)", len(ending)))
				}
				if err := cli.Confirm(cmd, yes, "Bedel will make these changes in "+s.Site.URL, plan); err != nil {
					return err
				}
				// The plugin goes first: its record is among those that Uninstall deletes.
				if err := pluginLink(s).Disconnect(ctx); err != nil {
					return err
				}
				if err := s.Site.Uninstall(ctx); err != nil {
					return err
				}
				for _, id := range ending {
					if _, err := s.Keys.Registry.Revoke(ctx, id); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	state.addSite(cmd.Flags())
	cmd.Flags().BoolVar(&yes, "yes", false, "make the changes without asking")
	return cmd
}

// keysOfServices returns the ids of the keys whose tokens go with Bedel's
// services. The site decides, because the state may be another site's.
func keysOfServices(ctx context.Context, s *server.Server) (ids []string, err error) {
	byRole, err := s.Site.Services(ctx)
	if err != nil && !errors.Is(err, site.ErrNotSetUp) {
		return nil, err
	}
	services := slices.Collect(maps.Values(byRole))
	all, err := s.Keys.List(ctx, keys.Filter{})
	for _, k := range all {
		if k.Status == keys.Revoked {
			continue
		}
		text, err := s.Keys.MoodleToken(k)
		if err != nil {
			return nil, err
		}
		token, err := s.Site.DB.Token(ctx, text)
		if err != nil && !errors.Is(err, moodledb.ErrNotFound) {
			return nil, err
		}
		if err == nil && slices.Contains(services, token.ServiceID) {
			ids = append(ids, k.ID)
		}
	}
	return ids, err
}
