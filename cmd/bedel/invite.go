package main

import (
	"context"
	"fmt"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/spf13/cobra"
)

func inviteCommand() *cobra.Command {
	var state stateFlags
	var role, reset string
	cmd := &cobra.Command{
		Use:   "invite (--role ROLE | --reset EMAIL)",
		Short: "Print a one-time link into the panel",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return state.withStore(cmd, func(ctx context.Context, st *store.Store, _ *keys.Registry) error {
				origin, err := server.ServedURL(ctx, st)
				if err != nil {
					return err
				}
				link, err := makeLink(ctx, members.New(st), role, reset)
				if err != nil {
					return err
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "This link works once, until %s:\n", link.Expires.Format("2006-01-02 15:04"))
				_, err = fmt.Fprintln(cmd.OutOrStdout(), link.URL(origin))
				return err
			})
		},
	}
	state.add(cmd.Flags())
	cmd.Flags().StringVar(&role, "role", "", "invite a new owner, admin or member; owners and admins can act as any Moodle user")
	cmd.Flags().StringVar(&reset, "reset", "", "let the member with this `email` address set a new password")
	cmd.MarkFlagsOneRequired("role", "reset")
	cmd.MarkFlagsMutuallyExclusive("role", "reset")
	return cmd
}

func makeLink(ctx context.Context, people *members.Service, roleName, reset string) (members.Link, error) {
	if reset != "" {
		m, err := people.ByEmail(ctx, reset)
		if err != nil {
			return members.Link{}, fmt.Errorf("--reset %s: %w", reset, err)
		}
		return people.LinkFor(ctx, members.Host, m.ID, members.Reset)
	}
	role, err := members.ParseRole(roleName)
	if err != nil {
		return members.Link{}, err
	}
	return people.Invite(ctx, members.Host, role, "")
}
