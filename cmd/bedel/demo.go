package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/clients"
	"github.com/bedel-mcp/bedel/server/demosite"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/spf13/cobra"
)

func demoCommand() *cobra.Command {
	var web listenFlags
	var model modelFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Serve a small simulated school, and print a key and a link into its panel",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			listener, address, err := web.open()
			if err != nil {
				return err
			}
			defer listener.Close()
			dir, err := os.MkdirTemp("", "bedel-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			st, err := store.Open(ctx, dir)
			if err != nil {
				return err
			}
			defer st.Close()
			school, err := demosite.Start(ctx)
			if err != nil {
				return err
			}
			defer school.Close()
			s, err := server.New(ctx, server.Config{Store: st, Site: school.Site, Settings: settings.Default(), Address: address, Logger: logger(cmd), Simulated: true})
			if err != nil {
				return err
			}
			defer s.Close()
			issued, err := s.Keys.Create(ctx, keys.Spec{User: "teacher", Name: "Demo", Write: true})
			if err != nil {
				return err
			}
			panel, err := demoPanel(ctx, s)
			if err != nil {
				return err
			}
			chat, err := model.apply(ctx, s, issued.ID)
			if err != nil {
				return err
			}
			w := cmd.ErrOrStderr()
			fmt.Fprintf(w, "Serving a SIMULATED school at %s/mcp. There is no Moodle behind it, and changes last until you stop it.\n\n%s\n\n%s\n\nA teacher's key, with write access:\n", address.URL, panel, chat)
			fmt.Fprintln(cmd.OutOrStdout(), issued.JWT)
			fmt.Fprintln(w)
			clients.Print(w, address.URL+"/mcp", issued.JWT)
			fmt.Fprintln(w, "\nThen ask: \"Who has not handed in their assignments?\"")
			return s.Serve(ctx, listener)
		},
	}
	web.add(cmd.Flags())
	model.add(cmd.Flags())
	return cmd
}

// demoPanel makes the demo's owner, and says how to sign in.
func demoPanel(ctx context.Context, s *server.Server) (string, error) {
	profile := members.Profile{Name: "Demo owner", Email: "owner@example.org", Password: rand.Text()}
	owner, err := s.Members.Add(ctx, members.RoleOwner, profile)
	if err != nil {
		return "", err
	}
	link, err := s.Members.LinkFor(ctx, members.Host, owner.ID, members.Entry)
	return fmt.Sprintf("Open the panel; this link signs you in:\n  %s\nLater, sign in as %s with the password %s",
		link.URL(s.Address.URL), profile.Email, profile.Password), err
}
