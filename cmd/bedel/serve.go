package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/clients"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func serveCommand() *cobra.Command {
	var state stateFlags
	var web listenFlags
	var watch observeFlags
	var yes bool
	cmd := &cobra.Command{
		Use:   "serve --moodle DIR",
		Short: "Serve a Moodle site to assistants",
		Long:  "Serve a Moodle site to assistants.\nThe first run shows what it will enable in Moodle, asks, and does it.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, address, err := web.open()
			if err != nil {
				return err
			}
			defer listener.Close()
			return state.withServerAt(cmd, address, func(ctx context.Context, s *server.Server) error {
				plan, err := s.Site.Plan(ctx)
				if err != nil {
					return err
				}
				if len(plan) > 0 {
					if err := cli.Confirm(cmd, yes, "Bedel will make these changes in "+s.Site.URL, plan); err != nil {
						return err
					}
					if err := s.Site.SetUp(ctx); err != nil {
						return err
					}
				}
				if err := s.Remember(ctx); err != nil {
					return err
				}
				return watch.serve(ctx, s, listener, func() error { return welcome(ctx, cmd, s) })
			})
		},
	}
	state.addSite(cmd.Flags())
	web.add(cmd.Flags())
	watch.add(cmd.Flags())
	cmd.Flags().BoolVar(&yes, "yes", false, "make the changes in Moodle without asking")
	return cmd
}

func welcome(ctx context.Context, cmd *cobra.Command, s *server.Server) error {
	if unattended(cmd) {
		cat := s.Site.Catalog()
		s.Logger.InfoContext(ctx, "serving", "version", server.Version, "url", s.Address.URL, "moodle", s.Site.URL,
			"release", cat.Release, "functions", len(cat.Functions), "skipped", len(cat.Skipped))
		return nil
	}
	founding, err := s.Members.Found(ctx)
	if err == nil {
		printWelcome(cmd.ErrOrStderr(), s, founding)
	}
	return err
}

func printWelcome(w io.Writer, s *server.Server, founding members.Link) {
	cat := s.Site.Catalog()
	fmt.Fprintf(w, "Serving %s (Moodle %s, %d functions) at %s/mcp\n", s.Site.URL, cat.Release, len(cat.Functions), s.Address.URL)
	for _, skipped := range cat.Skipped {
		fmt.Fprintf(w, "Skipped %s: %s\n", skipped.Name, skipped.Reason)
	}
	if founding.Secret == "" {
		fmt.Fprintf(w, "The panel is at %s\n", s.Address.URL)
	} else {
		fmt.Fprintf(w, "\nBecome the panel's first owner; this link works once, for a day:\n  %s\n", founding.URL(s.Address.URL))
	}
	stateFlag := ""
	if s.Store.Dir != store.DefaultDir() {
		stateFlag = " --state " + s.Store.Dir
	}
	fmt.Fprintf(w, "\nMake a key; it is read-only unless you add --write:\n  bedel key create%s --user USERNAME\n\n", stateFlag)
	clients.Print(w, s.Address.URL+"/mcp", "KEY")
}

// listenFlags say where a server listens and how it is reached.
type listenFlags struct {
	listen, publicURL string
	trustedProxies    []string
}

func (f *listenFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8700", "`address` to listen on")
	flags.StringVar(&f.publicURL, "public-url", "", "`origin` at which clients reach this server, such as https://bedel.example.edu")
	flags.StringSliceVar(&f.trustedProxies, "trusted-proxies", server.Loopback, "`addresses` and networks whose X-Forwarded-For names the caller")
}

func (f *listenFlags) open() (net.Listener, server.Address, error) {
	listener, err := net.Listen("tcp", f.listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, server.Address{}, fmt.Errorf("%s is already in use: stop what is listening there, or choose another port with --listen", f.listen)
	} else if err != nil {
		return nil, server.Address{}, fmt.Errorf("--listen takes an address of this machine, such as 127.0.0.1:8700: %w", err)
	}
	address, err := server.NewAddress(listener.Addr(), f.publicURL, f.trustedProxies)
	if err != nil {
		listener.Close()
	}
	return listener, address, err
}
