package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server/doctor"
	"github.com/spf13/cobra"
)

func doctorCommand() *cobra.Command {
	var state stateFlags
	var publicURL, grantee string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor --moodle DIR",
		Short: "Check each link between an assistant and Moodle, and name the fix",
		Long:  "Check each link between an assistant and Moodle, and name the fix. It changes nothing.\nThe exit code is 1 if a check fails.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := becomeOwner(state.dir); err != nil {
				return err
			}
			config, out := doctor.Config{StateDir: state.dir, Connection: state.site, PublicURL: publicURL}, cmd.OutOrStdout()
			if grantee != "" {
				return doctor.PrintGrants(cmd.Context(), out, config, grantee)
			}
			checks, err := doctor.Run(cmd.Context(), config)
			if err != nil {
				return err
			}
			if !asJSON {
				printChecks(out, checks)
			} else if err := cli.PrintJSON(out, checks); err != nil {
				return err
			}
			var failed []string
			for _, c := range checks {
				if c.Status == doctor.Failed {
					failed = append(failed, c.Name)
				}
			}
			if failed != nil {
				return cli.Finding("failed: " + strings.Join(failed, ", "))
			}
			return nil
		},
	}
	state.addDir(cmd.Flags())
	state.addConnection(cmd.Flags())
	cmd.Flags().StringVar(&publicURL, "public-url", "", "`origin` at which clients reach Bedel (default: the one that was last served)")
	cmd.Flags().StringVar(&grantee, "grants", "", "instead, print the SQL that lets this database `user` read the tables that Bedel needs")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printChecks(w io.Writer, checks []doctor.Check) {
	for _, c := range checks {
		fmt.Fprintf(w, "%-8s %-15s %s\n", c.Status, c.Name, c.Detail)
		if c.Fix != "" {
			fmt.Fprintf(w, "%24s Fix: %s\n", "", c.Fix)
		}
	}
}
