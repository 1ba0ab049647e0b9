package main

import (
	"fmt"

	"github.com/bedel-mcp/bedel/generator/introspect"
	"github.com/spf13/cobra"
)

func introspectCommand() *cobra.Command {
	var (
		php        introspect.PHP
		output     string
		signatures bool
	)
	cmd := &cobra.Command{
		Use:   "introspect --moodle DIR [-o FILE]",
		Short: "Save a site's web service functions as a catalogue",
		Example: `  bedel introspect --moodle /var/www/moodle -o catalog.json
  bedel introspect --moodle /var/www/moodle --php "ssh lms php" -o catalog.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := introspect.Catalog(cmd.Context(), &php)
			if err != nil {
				return err
			}
			if signatures {
				c = c.Signatures()
			}
			if output != "-" {
				err = c.Save(output)
			} else {
				err = c.Write(cmd.OutOrStdout())
			}
			if err != nil {
				return err
			}
			introspect.ReportSkipped(cmd.ErrOrStderr(), c)
			fmt.Fprintf(cmd.ErrOrStderr(), "Read %d functions from Moodle %s.\n", len(c.Functions), c.Release)
			return nil
		},
	}
	php.AddFlags(cmd.Flags())
	cmd.Flags().StringVarP(&output, "output", "o", "-", "the `file` to write; - is standard output")
	cmd.Flags().BoolVar(&signatures, "signatures", false, "leave out descriptions, which are GPL text")
	return cmd
}
